"""Tracks as files, whether they were given as paths or as data frames."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from conatlas.api.inputs import FRAME_NAME, TableLike

Tables: TypeAlias = TableLike | Sequence[TableLike]


def as_list(tables: Tables) -> list[TableLike]:
    """One table or several."""
    if isinstance(tables, str | os.PathLike | pd.DataFrame):
        return [tables]
    return list(tables)


class FrameFiles(ExitStack):
    """Data frames as files, for the readers that take only paths. They are private, and go when the block ends."""

    count = 0  # of the frames so far

    def path_of(self, table: TableLike) -> str:
        """What is not a data frame stays as it is, and may be a data set's name."""
        if not isinstance(table, pd.DataFrame):
            return os.fspath(table)
        self.count += 1
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        path = folder / f"{FRAME_NAME}-{self.count}"  # checksums go by file name, so no two may share one
        # These readers would take an empty last cell for a line that was cut short.
        table.to_csv(path, sep="\t", index=False, na_rep="NA")
        return str(path)
