import ast

import pytest

from tests.dashboard import ROOT

FORBIDDEN = {
    "data": {"pipeline", "components", "callbacks", "app", "cli", "dash"},
    "pipeline": {"components", "callbacks", "app", "cli", "dash"},
    "components": {"pipeline", "callbacks", "app", "cli"},
    "callbacks": {"app", "cli"},
}


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_one_way(layer):
    imported = set()
    for file in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {(getattr(node, "module", None) or name.name).split(".")[0] for name in node.names}
    assert layer in imported and not imported & FORBIDDEN[layer]
