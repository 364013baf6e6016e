"""The frame around every page."""

from collections.abc import Mapping

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from components.theme import FONT

NAME = "Constraint Atlas"
THEME = {"fontFamily": FONT, "primaryColor": "blue", "primaryShade": 9, "defaultRadius": "sm"}


def shell() -> Component:
    parts = [
        dcc.Location(id="url"),
        # Above the pages, so that an analysis outlives a visit to another page.
        dcc.Store(id="denovo-analysed"),
        html.Nav(id="nav", className="top"),
        html.Main([html.Div(id="fault"), html.Div(id="page", className="stack")], className="stack"),
    ]
    return dmc.MantineProvider(parts, theme=THEME, forceColorScheme="light")


def navigation(titles: Mapping[str, str], current: str) -> list[Component]:
    links = [
        html.A(title, className="current") if path == current else dcc.Link(title, href=path)
        for path, title in titles.items()
    ]
    return [html.Span(NAME, className="brand"), *links]


def heading(title: str, purpose: str) -> Component:
    return html.Div([html.H1(title), html.P(purpose)], className="heading")
