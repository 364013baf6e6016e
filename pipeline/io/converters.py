"""Binary formats into text. `isolated.py` runs this file as a program, from standard input to standard output.

It imports nothing of the project, so that it starts at once and its memory limit goes to the file alone.
"""

import datetime
import io
import json
import resource
import sys
from contextlib import suppress

DAMAGED = 3  # the exit status for a file that the library refuses


def bcf_as_vcf() -> None:
    """Write the text that `bcftools view --no-version` would."""
    import pysam

    with pysam.VariantFile("-") as bcf, pysam.VariantFile("-", "w", header=bcf.header) as vcf:
        for record in bcf:
            vcf.write(record)


def workbook_as_json(sheet_name: str | None = None) -> None:
    """Write a JSON list for each row of the sheet or, without a sheet, one list of the sheets' names."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    if sheet_name is None:
        print(json.dumps(book.sheet_names))
        return
    sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=True)
    rows = sheet.to_python(skip_empty_area=False)
    width = len(rows[0]) if rows else 0
    # A child's ID or a gene is often merged down over its rows, and only the top cell holds it.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if column < width:
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    for row in rows:
        print(json.dumps([_text(cell) for cell in row]))


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.date):
        return f"{cell:%Y-%m-%d}"
    return str(cell)


def main(kind: str, memory: str, *arguments: str) -> None:
    """Convert a "bcf" or a "workbook" within `memory` bytes."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would put patients' data on disk
    with suppress(ValueError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory), int(memory)))
    try:
        if kind == "bcf":
            bcf_as_vcf()
        else:
            workbook_as_json(*arguments)
    except MemoryError:
        raise
    except Exception as error:
        if "limit exceeded" in str(error):  # calamine's own, on a sheet's cells
            raise
        sys.exit(DAMAGED)


if __name__ == "__main__":
    main(*sys.argv[1:])
