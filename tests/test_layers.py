"""Imports point one way: each line of an order imports only from the lines above it."""

import ast
from functools import cache

import pytest

from tests.dashboard import ROOT

TOP_LEVEL = [["data"], ["components", "pipeline"], ["api"], ["callbacks"], ["cli"]]
PIPELINE = [
    ["core", "stats"],
    ["io"],
    ["genome"],
    ["mutability", "conshmm"],
    ["constraint", "scores"],
    ["denovo"],
    ["datasets"],
]


@cache
def imports_of_file(file):
    """Every dotted name that a module imports, at its top or within a function."""
    names = []
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names += [name.name for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{name.name}" for name in node.names]
    return names


def imports(folder):
    return [name for file in folder.rglob("*.py") for name in imports_of_file(file)]


def parts_imported(folder, package):
    return {name.removeprefix(package).split(".")[0] for name in imports(folder) if name.startswith(package)}


def with_allowed(order):
    return [(part, {part}.union(*order[:line])) for line, parts in enumerate(order) for part in parts]


@pytest.mark.parametrize(("folder", "allowed"), with_allowed(TOP_LEVEL))
def test_the_top_level_folders(folder, allowed):
    assert folder in (imported := parts_imported(ROOT / folder, "conatlas."))
    assert imported <= allowed


@pytest.mark.parametrize(("folder", "allowed"), with_allowed(PIPELINE))
def test_the_subpackages_of_pipeline(folder, allowed):
    assert parts_imported(ROOT / "pipeline" / folder, "conatlas.pipeline.") <= allowed


def test_every_subpackage_has_its_place():
    found = {path.parent.name for path in (ROOT / "pipeline").glob("*/__init__.py")}
    assert found == set().union(*PIPELINE)


@pytest.mark.parametrize("folder", ["data", "pipeline"])
def test_the_science_does_not_import_dash(folder):
    assert not any(name.startswith(("dash", "flask")) for name in imports(ROOT / folder))


def test_callbacks_compute_no_statistics():
    assert not [name for name in imports(ROOT / "callbacks") if name.startswith(("conatlas.pipeline.stats", "scipy"))]
