"""Blocks as one HTML file that opens offline."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from importlib.util import find_spec
from pathlib import Path

from conatlas.components.blocks import Block, Chart, Listing, Note
from conatlas.components.theme import FONT
from conatlas.data.messages import FETCH, Mention, Wording, worded

ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("chart", "drawing", "export", "options", "restyle")
MOST_ROWS = 30
# Scripts, styles and images of the file's own, and no request to anywhere.
POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"


def plotly_script() -> Path:
    """The copy of plotly.js that comes with Plotly, found without the slow import."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def report_parts(title: str, sections: Mapping[str, Sequence[Block]], wording: Wording) -> Iterator[str]:
    """One page, with a heading for each section that has blocks. `wording` words the settings that notes name."""
    yield (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f"<style>{(ASSETS / 'blocks.css').read_text('utf-8')}"
        f"body {{ max-width: 1240px; margin: 24px auto; padding: 0 20px; font-family: {FONT}; "
        "color: var(--ink); background: var(--page); }</style>"
    )
    for path in (plotly_script(), *(ASSETS / f"{name}.js" for name in SCRIPTS)):
        yield f"<script>{path.read_text('utf-8')}</script>"
    yield f"</head>\n<body><h1>{escape(title)}</h1>\n"
    for heading, blocks in sections.items():
        if blocks:
            yield f'<h2>{escape(heading)}</h2><div class="blocks">'
            yield from (_block(block, wording) for block in blocks)
            yield "</div>\n"
    yield "</body></html>\n"


def _block(block: Block, wording: Wording) -> str:
    if isinstance(block, Chart):
        return f'<div class="{block.css_classes}" data-chart="{escape(block.json)}"></div>'
    if isinstance(block, Note):
        return _note(block, wording)
    return _listing(block)


def _note(block: Note, wording: Wording) -> str:
    def without_fetch_hint(mention: Mention) -> str:
        return "" if block.fetch and mention.names == [FETCH] else wording(mention)

    message = worded(block.text, without_fetch_hint)
    if block.fetch:  # a file has no button, and its reader may use either front end
        message += f" Run `conatlas fetch {block.fetch}`, or fetch it on the Data page, and make this report again."
    title = f"<strong>{escape(block.title)}</strong>" if block.title else ""
    return f'<div class="note {block.tone}">{title}{escape(message)}</div>'


def _beneath(words: str) -> str:
    return f'<div class="beneath">{escape(words)}</div>'


def _listing(block: Listing) -> str:
    align = {column.field: ' class="numeric"' if column.numeric else "" for column in block.columns}
    head = "".join(
        f'<th{align[column.field]} title="{escape(column.meaning)}">{escape(column.heading)}'
        f"{_beneath(column.under.heading) if column.under else ''}</th>"
        for column in block.columns
    )
    shown = block.table.head(MOST_ROWS) if block.paged else block.table
    rows = ""
    for row in block.cells(shown):
        cells = ""
        for column in block.columns:
            beneath = _beneath(row[column.under.field]) if column.under else ""
            cells += f"<td{align[column.field]}>{escape(row[column.field])}{beneath}</td>"
        rows += f"<tr>{cells}</tr>"
    note = block.note
    if len(shown) < len(block.table):
        note += f" The first {len(shown)} of {len(block.table):,} rows; {block.paged}.tsv has all."
    return (
        f'<div class="card listing wide"><h3 class="chart-title">{escape(block.title)}</h3>'
        f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
        f'<p class="chart-footnote">{escape(note)}</p></div>'
    )
