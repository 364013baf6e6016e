"""Form controls that start from a page's view. A control's ID is the page's name and the view's key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

View = Mapping[str, Any]
Options = Sequence[Any]
TYPING_MS = 600


def options(labels: Mapping[str, str]) -> list[dict[str, str]]:
    """Labels by value, as a drop-down list takes them."""
    return [{"value": value, "label": label} for value, label in labels.items()]


def hint(text: str) -> Component:
    """Small print beside a control."""
    return html.P(text, className="hint")


def row(*controls: Component, **more: Any) -> Component:
    """Controls side by side, which wrap on a narrow screen."""
    return html.Div(list(controls), className="controls", **more)


def stack(*parts: Component, **more: Any) -> Component:
    """Parts one above the other."""
    return html.Div(list(parts), className="stack", **more)


@dataclass(frozen=True)
class Form:
    """Makes a page's controls. Further keywords go to the Mantine component."""

    page: str
    view: View
    upload_limit: int = 0

    def id(self, key: str) -> str:
        """The ID by which callbacks know the control."""
        return f"{self.page}-{key}"

    def select(self, key: str, label: str, data: Options = (), **more: Any) -> Component:
        """A drop-down list with one choice."""
        more.setdefault("allowDeselect", False)
        return dmc.Select(id=self.id(key), label=label, data=data, value=self.view.get(key) or None, **more)

    def several(self, key: str, label: str, data: Options = (), **more: Any) -> Component:
        """A drop-down list with any number of choices."""
        more |= {"searchable": True, "clearable": True}
        return dmc.MultiSelect(id=self.id(key), label=label, data=data, value=self.view.get(key) or [], **more)

    def either(self, key: str, label: str, labels: Mapping[str, str]) -> Component:
        """A few choices, all in view."""
        choice = dmc.SegmentedControl(id=self.id(key), data=options(labels), value=self.view[key], color="blue")
        return dmc.InputWrapper(html.Div(choice), label=label)

    def tabs(self, labels: Mapping[str, str], least_width: str) -> Component:
        """The page's tabs, whose key is `tab`."""
        tabs = dmc.TabsList([dmc.TabsTab(title, value=key, px=9) for key, title in labels.items()])
        return dmc.Tabs(tabs, id=self.id("tab"), value=self.view["tab"], flex=1, miw=least_width)

    def switch(self, key: str, label: str, **more: Any) -> Component:
        """On or off."""
        return dmc.Switch(id=self.id(key), label=label, checked=bool(self.view.get(key)), **more)

    def text(self, key: str, label: str, **more: Any) -> Component:
        """One line of text, sent when the typing stops."""
        more = {"debounce": TYPING_MS, "spellCheck": False} | more
        return dmc.TextInput(id=self.id(key), label=label, value=self.view.get(key) or "", **more)

    def lines(self, key: str, label: str, **more: Any) -> Component:
        """A box that grows, for a pasted list."""
        # Some browsers' spelling checks send the text away.
        more = {"debounce": TYPING_MS, "autosize": True, "maxRows": 4, "spellCheck": False} | more
        return dmc.Textarea(id=self.id(key), label=label, value=self.view.get(key) or "", **more)

    def number(self, key: str, label: str, **more: Any) -> Component:
        """Any number, or none."""
        value = "" if self.view.get(key) is None else self.view[key]
        return dmc.NumberInput(id=self.id(key), label=label, value=value, debounce=TYPING_MS, hideControls=True, **more)

    def count(self, key: str, label: str, **more: Any) -> Component:
        """A number that cannot be negative, with commas between thousands."""
        return self.number(key, label, thousandSeparator=",", allowNegative=False, **more)

    def button(self, key: str, label: str, variant: str = "default", **more: Any) -> Component:
        """`variant` is "filled" for the main action."""
        return dmc.Button(label, id=self.id(key), variant=variant, **more)

    def file(self, key: str, prompt: str, *, large: bool = False) -> Component:
        """assets/uploads.js sends the file, and puts the server's receipt in the store."""
        attributes: dict[str, Any] = {"data-store": self.id(key), "data-limit": self.upload_limit}
        receipt = self.view.get(key)
        name = html.Div(receipt["name"] if receipt else None, id=self.id(f"{key}-name"), className="file-name")
        target = html.Div([prompt, name], className="drop large" if large else "drop")
        zone = html.Label(dcc.Upload(target, disable_click=True))
        remove = html.Button("×", id=self.id(f"{key}-remove"), className="file-remove", title="Remove this file")
        return html.Div([zone, remove, dcc.Store(id=self.id(key), data=receipt)], className="file", **attributes)
