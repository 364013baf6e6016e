"""Writes store-columns.md from the store's schemas. Run it with `make docs`."""

from pathlib import Path

import pyarrow as pa

from conatlas.data.schemas import SCHEMAS, Column, Table

PAGE = Path(__file__).with_name("store-columns.md")
OPENING = """\
<!-- Generated from data/schemas.py by docs/store_columns.py. Edit those, then run `make docs`. -->

# Store columns

Every table of the [store](store.md#format), under its data set's kind. "null" marks a column that may be empty.
Positions are 0-based and half-open."""


def page_text() -> str:
    """A section for each kind of data set, and in it one for each table."""
    paragraphs = [OPENING]
    for kind, tables in SCHEMAS.items():
        paragraphs.append(f"## {kind}")
        for name, table in tables.items():
            paragraphs += _section(f"{kind}: {name}", table)
    return "\n\n".join(paragraphs) + "\n"


def _section(heading: str, table: Table) -> list[str]:
    paragraphs = [f"### {heading}"]
    facts = []
    if table.optional:
        facts.append("Optional.")
    if table.key:
        facts.append("Key: " + ", ".join(f"`{name}`" for name in table.key) + ".")
    if facts:
        paragraphs.append(" ".join(facts))
    rows = [f"| `{column.name}` | {_type_text(column)} | {column.doc} |" for column in table.columns]
    paragraphs.append("\n".join(["| column | type | meaning |", "| --- | --- | --- |", *rows]))
    return paragraphs


def _type_text(column: Column) -> str:
    text = f"list of {column.type.value_type}" if pa.types.is_list(column.type) else str(column.type)
    return f"{text}, null" if column.nullable else text


if __name__ == "__main__":
    PAGE.write_text(page_text(), encoding="utf-8")
