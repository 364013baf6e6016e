"""Builds the dashboard. `python app.py` serves it."""

import ipaddress
import logging
import threading
import traceback
from typing import Any

import dash
import pyarrow
from flask import Response, send_file
from waitress.server import create_server

from callbacks import changes, data, paging, routing, states, uploads
from callbacks.constraint import page as constraint
from callbacks.denovo import page as denovo
from callbacks.region import page as region
from callbacks.scores import page as scores
from callbacks.site import Site, problem
from components.blocks import Note
from components.pages.shell import NAME, shell
from components.panels import note
from components.report import ASSETS, plotly_script
from data.errors import InputError
from data.store import Store
from pipeline.genes.resolve import gene_index
from pipeline.io.source import MAX_FILE_BYTES, MB

REACT = "19.2.4"  # Mantine's components draw nothing on Dash's default
LARGEST_REQUEST = MAX_FILE_BYTES + MB
HEADERS = {
    # The browser itself refuses any request to another host.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
FAULT = "Something went wrong in Constraint Atlas, and part of this page may be out of date. Reload it."


def _on_error(error: Exception) -> None:
    """An exception's message can quote an upload, so only its type and place are logged."""
    if not isinstance(error, InputError):
        frames = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("conatlas").error("%s in a callback\n%s", type(error).__name__, frames)
    shown = problem(error) if isinstance(error, InputError) else Note(FAULT, "error")
    dash.set_props("fault", {"children": note(shown)})


def create_app(site: Site) -> dash.Dash:
    dash._dash_renderer._set_react_version(REACT)
    app = dash.Dash(
        __name__,
        title=NAME,
        update_title="",
        assets_folder=str(ASSETS),
        external_scripts=["/plotly.min.js"],
        suppress_callback_exceptions=True,
        on_error=_on_error,
        shared_storage=None,
        enable_mcp=False,
    )
    app.layout = shell()
    app.server.add_url_rule("/plotly.min.js", "plotly", lambda: send_file(plotly_script()))

    @app.server.after_request
    def secure(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.server.teardown_request
    def release(_: BaseException | None) -> None:
        pyarrow.default_memory_pool().release_unused()

    uploads.register_route(app, site)
    for module in (routing, paging, states, region, changes, constraint, denovo, scores, data):
        module.register(app, site)
    return app


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(store: Store, host: str, port: int) -> None:
    site = Site(store)
    server = create_app(site).server
    address = f"[{host}]" if ":" in host else host
    if is_loopback(host):
        # Otherwise a web page could reach this server under a name of its own.
        server.config["TRUSTED_HOSTS"] = ["localhost", "127.0.0.1", address]
    try:
        # Above these sizes waitress would put a request or an answer in a temporary file.
        limits: dict[str, Any] = {"max_request_body_size": LARGEST_REQUEST, "inbuf_overflow": 2 * LARGEST_REQUEST}
        listener = create_server(server, host=host, port=port, outbuf_overflow=2**40, **limits)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot serve on {address}:{port} ({error}). Choose another --port or --host.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    threading.Thread(target=site.forget_unused, daemon=True).start()
    threading.Thread(target=gene_index, args=[store], daemon=True).start()
    if not is_loopback(host):
        print("There is no login or encryption: anyone who can reach this address sees the stored cohorts.")
    print(f"{NAME} is at http://{address}:{getattr(listener, 'effective_port', port)}/ (Ctrl+C stops it)", flush=True)
    listener.run()


if __name__ == "__main__":
    import sys

    from cli.main import main

    main(["serve", *sys.argv[1:]])
