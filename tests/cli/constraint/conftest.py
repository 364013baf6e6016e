"""The tests of one module share a simulation's files, and the runs on them."""

import io
import shutil
from contextlib import chdir, redirect_stdout

import pandas as pd
import pytest

from conatlas.cli.main import main
from conatlas.data.store import Store


class Lab:
    """A folder and a store that several tests run commands in."""

    def __init__(self, folder, bundled):
        self.folder = folder
        self.store = Store(shutil.copytree(bundled.root, folder / "store"))

    def run(self, line):
        """What the command printed, or its error."""
        with chdir(self.folder), redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit) as ended:
            main([*line.split(), "--store", str(self.store.root)])
        return str(ended.value.code or printed.getvalue())

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def read(self, name, index="gene"):
        return pd.read_csv(self.folder / name, sep="\t", index_col=index)


@pytest.fixture(scope="session")
def new_lab(store, tmp_path_factory):
    return lambda: Lab(tmp_path_factory.mktemp("lab"), store)


@pytest.fixture(scope="module")
def lab(new_lab):
    return new_lab()
