"""Background jobs in a corner of every page, and the buttons that download. assets/jobs.js hears the buttons."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from conatlas.components.blocks import Note
from conatlas.components.panels import as_controls, note
from conatlas.data.messages import worded

TICK_MS = 1000
FOR_EVER = -1  # as an Interval's number of ticks


def tray() -> list[Component]:
    """The place for the jobs' cards, and a clock that stands still until one is active."""
    return [
        html.Aside(id="jobs"),
        dcc.Interval(id="jobs-clock", interval=TICK_MS, max_intervals=0),
        dcc.Store(id="jobs-active", data=[]),
        *(dcc.Store(id=f"jobs-{name}") for name in ("pressed", "changed", "ended")),
    ]


def _button(text: str, action: str, subject: str, *, label: str, style: str) -> Component:
    attributes: dict[str, Any] = {"data-job-action": action, "data-subject": subject, "aria-label": label}
    return html.Button(text, className=style, **attributes)


def under_way(job_id: str, title: str, step: str, *, fraction: float | None) -> Component:
    """A job that is queued or running. Without a `fraction`, its bar only shows that it is alive."""
    cancel = _button("Cancel", "cancel", job_id, label=f"Cancel {title}", style="chart-button")
    bar = html.Progress(value=None if fraction is None else f"{fraction:.3f}", title=title)
    parts = [html.Strong(title), cancel, bar, html.P(worded(step, as_controls), className="hint")]
    return html.Div(parts, id=f"job-{job_id}", className="job card busy")


def ended(job_id: str, outcome: Note) -> Component:
    """A job's outcome, with a button that dismisses it."""
    dismiss = _button("×", "dismiss", job_id, label=f"Dismiss {outcome.title}", style="file-remove")
    return html.Div([note(outcome), dismiss], id=f"job-{job_id}", className="job")


def size(megabytes: float) -> str:
    """A download's size, such as 780 MB or 3.1 GB."""
    if megabytes >= 1000:
        return f"{megabytes / 1000:.1f} GB"
    return f"{max(megabytes, 1):.0f} MB"


def fetch_button(name: str, label: str, *, brief: bool) -> Component:
    """Starts the download of that name. A `brief` one has its label for screen readers only."""
    return _button("Fetch" if brief else label, "fetch", name, label=label, style="fetch")


def advice(text: str) -> Component:
    """What stands in place of a button."""
    return html.Span(text)
