"""The Board page. The browser keeps the board and draws its slides; the server only packs them, in memory."""

import base64
from typing import Any

from dash import Dash, html
from dash.development.base_component import Component
from flask import Response, request

from conatlas.callbacks.site import Site
from conatlas.callbacks.views import Visit
from conatlas.components.deck import Slide, archive, deck

MOST_PINS = 50
PACKERS = {"pptx": (deck, ["png"]), "zip": (archive, ["png", "svg", "tsv"])}


def page(site: Site, visit: Visit) -> list[Component]:
    """An empty place, which assets/board.js fills."""
    # Not a Div: React would reuse the element on the next page, with what board.js drew still in it.
    return [html.Section(id="board", className="stack")]


def _slide(given: dict[str, Any], extensions: list[str]) -> Slide:
    files = {extension: base64.b64decode(given[extension], validate=True) for extension in extensions}
    if not files["png"].startswith(b"\x89PNG\r\n"):
        raise ValueError
    return Slide(str(given["name"]), str(given["title"]), str(given["notes"]), files)


def register(app: Dash, site: Site) -> None:
    """Add the route that packs the browser's slides into a deck or a zip."""

    @app.server.post("/board.<any(pptx, zip):kind>")
    def pack(kind: str) -> Response:
        make, extensions = PACKERS[kind]
        try:
            # As JSON, since a form's larger files would go through temporary files.
            pins = request.get_json(cache=False)
            if 0 < len(pins) <= MOST_PINS:
                slides = [_slide(pin, extensions) for pin in pins]
                return Response(make(slides), mimetype="application/octet-stream")
        except (KeyError, TypeError, ValueError, OSError, RecursionError):
            pass
        return Response(f"A board is 1 to {MOST_PINS} slides, as its page sends them.", 400, mimetype="text/plain")
