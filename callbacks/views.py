"""A page's view: the values of its controls, kept in the URL."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from dash import Dash, Input

from conatlas.components.pages.controls import View
from conatlas.data.errors import InputError

SWITCHES = ("published", "calibrate", "intersect", "keep_order", "replace", "no_limits")
FILES: tuple[str, ...] = ("file", "children", "own_rates", "sets_file", "callable", "annotation", "scores_file")
FILES += ("elements", "informative", "model_file", "tree", "enrichments", "segmentation", "pedigree")
# A place in the genome, and what a drawer shows. Back undoes a change of these.
STEPS = ("at", "cell", "state")


def prop(key: str) -> str:
    """The property in which a control keeps its value."""
    if key in SWITCHES:
        return "checked"
    if key in FILES:
        return "data"
    return "value"


def wires(kind: type, page: str, keys: Iterable[str]) -> dict[str, Any]:
    """An Input, State or Output for each of a page's controls."""
    return {key: kind(f"{page}-{key}", prop(key)) for key in keys}


class Visit(NamedTuple):
    """What a page opens with."""

    search: str  # the URL's query
    kept: View  # the controls that never go into a URL, as they were when the visitor left the page
    analysed: View | None  # the De novo page's form

    def view(self, defaults: View) -> dict[str, Any]:
        """The page's defaults, overruled by the URL. A value takes the type of its default."""
        query = parse_qs(self.search.lstrip("?"))
        view = {**self.kept, **defaults}
        for key in query.keys() & defaults.keys():
            values = query[key]
            if isinstance(defaults[key], list):
                view[key] = values
            elif defaults[key] is False:
                view[key] = values[0] == "1"
            else:
                view[key] = values[0]
        return view


def remember(app: Dash, page: str, defaults: View, kept: Sequence[str] = ()) -> None:
    """The controls of `defaults` go into the URL. Those `kept` stay in the browser's tab."""
    arguments = ", ".join(json.dumps(names) for names in (defaults, kept, STEPS))
    app.clientside_callback(
        f"(...values) => atlas.remember('{page}', values, {arguments})",
        *wires(Input, page, [*defaults, *kept]).values(),
    )


def number(value: Any) -> Any:
    """An empty box gives "" or None, and one being typed in or restored from a link gives text."""
    if not isinstance(value, str):
        return value
    if not value:
        return None
    try:
        typed = float(value.replace(",", ""))
    except ValueError as error:
        raise InputError(f"“{value[:40]}” is not a number.") from error
    return int(typed) if typed.is_integer() else typed
