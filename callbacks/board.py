"""The Board page. The browser keeps the board and draws its slides; the server only packs them, in memory."""

import base64
from typing import Any

import pandas as pd
from dash import Dash, html
from dash.development.base_component import Component
from flask import Response, jsonify, request

from conatlas.callbacks.site import Site
from conatlas.callbacks.views import Visit
from conatlas.components.deck import Arrangement, Box, Slide, Text, archive, deck
from conatlas.pipeline.genome.genes.resolve import gene_index

MOST_PINS = 50
MOST_TEXTS = 4  # on a slide
MOST_HIGHLIGHTS = 40
PACKERS = {"pptx": (deck, ["png"]), "zip": (archive, ["png", "svg", "tsv"])}


def page(site: Site, visit: Visit) -> list[Component]:
    """An empty place, which assets/board.js fills."""
    # Not a Div: React would reuse the element on the next page, with what board.js drew still in it.
    return [html.Section(id="board", className="stack")]


def _slide(given: dict[str, Any], extensions: list[str]) -> Slide:
    files = {extension: base64.b64decode(given[extension], validate=True) for extension in extensions}
    if not files["png"].startswith(b"\x89PNG\r\n"):
        raise ValueError
    arrangement = _arrangement(given["arrangement"]) if "arrangement" in given else None
    return Slide(str(given["name"]), str(given["title"]), str(given["notes"]), files, arrangement)


def _arrangement(given: dict[str, Any]) -> Arrangement:
    texts = [
        Text(str(text["role"]), str(text["words"]), _box(text["box"]), float(text["size"]), str(text["colour"]))
        for text in given["texts"][:MOST_TEXTS]
    ]
    return Arrangement(str(given["background"]), _box(given["picture"]), texts)


def _box(given: list[float]) -> Box:
    return Box(*map(float, given))


def register(app: Dash, site: Site) -> None:
    """Add the route that packs the browser's slides into a deck or a zip, and the one that its highlights ask."""

    @app.server.post("/symbols")
    def current_symbols() -> Response:
        """Answers a list of names with those that are a gene's former symbol or ID, and that gene."""
        names = pd.Series(request.get_data(as_text=True).split()[:MOST_HIGHLIGHTS], dtype="str")
        found = gene_index(site.store).resolve(names)
        is_former = found["match"].isin(["id", "recent", "previous"])
        return jsonify(dict(zip(names[is_former], found["gene"][is_former].str.upper(), strict=True)))

    @app.server.post("/board.<any(pptx, zip):kind>")
    def pack(kind: str) -> Response:
        make, extensions = PACKERS[kind]
        try:
            # As JSON, since a form's larger files would go through temporary files.
            pins = request.get_json(cache=False)
            if 0 < len(pins) <= MOST_PINS:
                slides = [_slide(pin, extensions) for pin in pins]
                return Response(make(slides), mimetype="application/octet-stream")
        except (KeyError, TypeError, ValueError, OverflowError, OSError, RecursionError):
            pass
        return Response(f"A board is 1 to {MOST_PINS} slides, as its page sends them.", 400, mimetype="text/plain")
