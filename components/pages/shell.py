"""The frame around every page."""

from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.pages.guide import PAGES, TASKS
from conatlas.components.pages.jobs import tray
from conatlas.components.theme import FONT

NAME = "Constraint Atlas"
THEME = {"fontFamily": FONT, "primaryColor": "blue", "primaryShade": 9, "defaultRadius": "sm"}
CLOSE: Any = {"closeButtonProps": {"aria-label": "Close"}}
# Takes the token out of the link that `serve` prints, and posts it to the same page, which answers with a cookie.
SEND_TOKEN = """
(onhashchange = () => {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = Object.assign(document.createElement("form"), { method: "post", hidden: true });
  form.append(Object.assign(document.createElement("input"), { name: "token", value: token }));
  document.documentElement.append(form);
  form.submit();
})();"""


def document(prefix: str) -> str:
    """Dash's template. The scripts learn the path prefix from it. A <base> would break Plotly's gradients."""
    return (
        f'<!DOCTYPE html><html lang="en"><head><meta name="root" content="{prefix}/"><script>{SEND_TOKEN}</script>'
        "{%metas%}<title>{%title%}</title>{%favicon%}{%css%}</head>"
        "<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body></html>"
    )


def shell() -> Component:
    """The top bar with the search box, the place for a page, and the background jobs."""
    top = [
        html.A(NAME, href="home", className="brand"),
        html.Nav(id="nav"),
        search_box("search", "Gene, region, variant or state", size="xs"),
    ]
    parts = [
        *(dcc.Store(id=name) for name in ("url", "go")),
        # Above the pages, so that an analysis outlives a visit to another page, and a reload.
        dcc.Store(id="denovo-analysed", storage_type="session"),
        html.Header(top, className="top"),
        html.Main([html.Div(id="fault"), html.Div(id="page", className="stack")], className="stack"),
        *tray(),
    ]
    return dmc.MantineProvider(parts, theme=THEME, forceColorScheme="light")


def search_box(identity: str, placeholder: str, *, size: str) -> Component:
    """A box, and under it the place for its hits, whose ID ends in "-hits"."""
    label: dict[str, Any] = {"aria-label": "Search", "spellCheck": False, "autoComplete": "off"}
    box = dmc.TextInput(id=identity, value="", placeholder=placeholder, size=size, debounce=True, **label)
    hits = html.Div(id=f"{identity}-hits", className="hits")
    about: dict[str, Any] = {"aria-label": placeholder}
    return html.Div([box, hits], className="search", role="search", **about)


def navigation(current: str, *, signed_in: bool) -> list[Component]:
    """The pages by task, with the current one marked."""
    marks: dict[str, Any] = {"aria-current": "page", "data-page": current}
    groups: list[Component] = []
    for task, names in TASKS.items():
        links = [html.A(PAGES[name].title, href=name, **(marks if name == current else {})) for name in names]
        groups.append(html.Div([html.Span(task), *links], className="task"))
    if signed_in:
        groups.append(html.Button("Sign out", id="sign-out", title="Forget the token and this tab's uploads"))
    return groups


def drawer(content: Component, identity: str, width: int) -> Component:
    """A panel that slides in from the right, at most `width` pixels wide."""
    return dmc.Drawer(content, id=identity, position="right", size=f"min({width}px, 92%)", **CLOSE)


def dialog(content: Component, identity: str, title: str, size: str = "md") -> Component:
    """A box in front of the page."""
    return dmc.Modal(content, id=identity, title=title, size=size, **CLOSE)
