"""The web server, set up so that a request never touches the disk and memory stays bounded."""

import logging
from typing import Any
from weakref import WeakKeyDictionary

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser, ParsingError
from waitress.server import BaseWSGIServer, create_server

from conatlas.callbacks.access import Access
from conatlas.data.errors import InputError
from conatlas.pipeline.io.source import MAX_FILE_BYTES, MB

LARGEST_REQUEST = MAX_FILE_BYTES + MB
ARRIVING_BYTES = 400 * MB
CONNECTIONS = 400  # a browser keeps up to six open
_arriving: WeakKeyDictionary[HTTPRequestParser, int] = WeakKeyDictionary()


class _Parser(HTTPRequestParser):
    """Waitress holds a whole body before the app sees it, so the sum of the large ones is limited here."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        size = LARGEST_REQUEST if self.chunked else self.content_length
        if MB < size <= LARGEST_REQUEST:
            if sum(_arriving.values()) + size > ARRIVING_BYTES:
                raise ParsingError("Too many large uploads are arriving at once. Try again in a moment.")
            _arriving[self] = size

    def close(self) -> None:
        if self in _arriving:
            _arriving[self] = 0
        super().close()


class _Channel(HTTPChannel):
    parser_class = _Parser

    def handle_close(self) -> None:
        if self.request:
            self.request.close()  # the sender gave up
        super().handle_close()


def listen(server: Flask, access: Access, port: int) -> tuple[Any, int]:
    """The listener, and the port that it got."""
    sockets: dict[int, Any] = {}
    # Above the overflow sizes waitress would put a request or an answer in a temporary file.
    options: dict[str, Any] = {
        "inbuf_overflow": 2 * LARGEST_REQUEST,
        "outbuf_overflow": 2**40,
        "max_request_body_size": LARGEST_REQUEST,
        "connection_limit": CONNECTIONS,
        "asyncore_use_poll": True,
        "url_prefix": access.prefix,
        "clear_untrusted_proxy_headers": False,
    }
    try:
        listener = create_server(server, sockets, host=access.host, port=port, **options)
    except (OSError, ValueError) as error:
        where = f"{access.address}:{port}"
        raise InputError(f"Cannot serve on {where} ({error}). Choose another --port or --host.") from error
    for dispatcher in sockets.values():
        if isinstance(dispatcher, BaseWSGIServer):
            dispatcher.channel_class = _Channel
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return listener, getattr(listener, "effective_port", port)
