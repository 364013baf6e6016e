"""`import conatlas`, as the manual describes it."""

import inspect
import re
import subprocess
import sys

import pandas as pd
import pytest

import conatlas
from conatlas.cli.wording import as_options
from conatlas.components.panels import as_controls
from conatlas.data.messages import as_keywords, hint, setting, worded
from tests.dashboard import ROOT

MANUAL = (ROOT / "docs/api.md").read_text()
FUNCTIONS = [name for name in conatlas.__all__ if name != "InputError"]


def test_the_manuals_example_runs(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONATLAS_STORE", str(store.root))
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    names = {}
    exec(example, names)
    written = pd.read_csv("results/by_class.tsv", sep="\t")
    pd.testing.assert_frame_equal(names["result"].by_class, written, check_dtype=False)
    assert len(names["significant"]) > 0
    assert "Simulated" in names["figure"].layout.title.text


def test_the_manual_lists_every_function():
    assert sorted(re.findall(r"^\| `(\w+)\(", MANUAL, re.MULTILINE)) == sorted(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_typed_and_described(name):
    function = getattr(conatlas, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"^    (\w+, )*{parameter.name}\b", function.__doc__, re.MULTILINE), parameter.name


@pytest.mark.parametrize("module", ["conatlas", "conatlas.cli.main"])
def test_starting_loads_no_large_library(module):
    code = f"import sys, {module}; print(*{{'numpy', 'pandas', 'dash'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == []


def test_a_store_lists_and_reads_its_data_sets(store):
    opened = conatlas.open_store(store.root)
    assert opened.contents().set_index("name").loc["gnomad-2.1", "kind"] == "constraint"
    assert len(opened.read("exac-constraint")) == len(opened.read("exac-constraint", "mutability")) == 18_225


@pytest.mark.parametrize(("arguments", "cause"), [(["gone"], "no data set named"), (["exac", "x"], "It has: rates")])
def test_reading_what_is_not_there_says_what_is(store, arguments, cause):
    with pytest.raises(conatlas.InputError, match=cause):
        conatlas.open_store(store.root).read(*arguments)


def test_a_fetch_that_fails_names_the_cause(own_store, tmp_path):
    with pytest.raises(conatlas.InputError, match="Not added: samocha2014"):
        conatlas.fetch(mirror=tmp_path, store=own_store)


@pytest.mark.parametrize(
    ("wording", "text"),
    [
        (as_options, "Pool them (--controls none), or give --control-trios."),
        (as_keywords, "Pool them (`controls`: none), or give `control_trios`."),
        (as_controls, "Pool them, or give control trios."),
    ],
)
def test_each_front_end_words_a_setting(wording, text):
    assert worded(f"Pool them{hint('controls', value='none')}, or give {setting('control_trios')}.", wording) == text


def test_an_error_in_python_names_the_keyword(store):
    with pytest.raises(conatlas.InputError, match=r"trios sequenced \(`trios`\)"):
        conatlas.dnm(pd.DataFrame({"gene": ["SCN2A"], "class": ["lof"]}), store=store)
