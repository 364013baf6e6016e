"""Users' files, held in memory under a random token that only their browser knows."""

import hashlib
import time
from typing import Any
from urllib.parse import unquote

from dash import Dash, Input, Output, State
from flask import Response, jsonify, request

from conatlas.callbacks.presses import stop_if_redraw
from conatlas.callbacks.site import HOLD_HOURS, Site
from conatlas.data.errors import InputError
from conatlas.pipeline.io.source import MAX_FILE_BYTES, MB, Source

Receipt = dict[str, Any]  # name, and either error or token and digest


def hold(site: Site, source: Source) -> Receipt:
    """Keep a file in memory. The browser shows the receipt to use it again."""
    token = site.uploads.put(source, len(source.data) + 1000)
    return {"name": source.name, "token": token, "digest": hashlib.sha256(source.data).hexdigest(), "at": time.time()}


def held(site: Site, receipt: Receipt) -> Source:
    """The file of a receipt, or an error that says why it is not there."""
    if "error" in receipt:
        raise InputError(receipt["error"], receipt["name"])
    if (source := site.uploads.get(receipt["token"])) is None:
        raise InputError(
            f"is no longer in memory: uploads are dropped after {HOLD_HOURS} idle hours, at a restart, "
            "or to make room. Upload it again.",
            receipt["name"],
        )
    return source


def register(app: Dash, site: Site) -> None:
    """Add the route that takes a file's bytes and answers with a receipt."""

    @app.server.post("/upload")
    def upload() -> tuple[Response, int]:
        # Another site's page cannot set this header, so it cannot post here.
        name = unquote(request.headers.get("X-File-Name", ""))[:200]
        if not name:
            return jsonify(error="has no name."), 400
        if (request.content_length or 0) > MAX_FILE_BYTES:
            return jsonify(error=f"is over the limit of {MAX_FILE_BYTES // MB} MB. Compress it with gzip."), 413
        return jsonify(hold(site, Source(name, request.get_data(cache=False)))), 200


def register_zone(app: Dash, site: Site, store: str) -> None:
    """Show the name of a zone's file, and forget the file on request."""
    app.clientside_callback(
        "(file) => file?.name ?? null",
        Output(f"{store}-name", "children"),
        Input(store, "data"),
        prevent_initial_call=True,
    )

    @app.callback(
        Output(store, "data", allow_duplicate=True),
        Input(f"{store}-remove", "n_clicks"),
        State(store, "data"),
        prevent_initial_call=True,
    )
    def remove(_: int, receipt: Receipt | None) -> None:
        stop_if_redraw()
        # Only a whole token will do: a part of one would match other visitors' keys.
        if receipt and site.uploads.get(receipt.get("token", "")):
            for memory in site.memories:
                memory.drop(receipt["token"])
