"""Install a wheel in a new environment, and serve from it in an empty folder with no mirror.

With an argument, such as git+file:///path/to/checkout, that is installed instead.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run(*command: object, folder: Path) -> None:
    subprocess.run([str(part) for part in command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def check(folder: Path, package: str | None) -> None:
    run(sys.executable, "-m", "venv", "env", folder=folder)
    if package is None:
        # From a copy, so that it leaves nothing in the checkout and can run beside another install.
        shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
        run(folder / "env/bin/pip", "wheel", "--no-deps", "--disable-pip-version-check", "./source", folder=folder)
        package = str(next(folder.glob("*.whl")))
    run(folder / "env/bin/pip", "install", "--disable-pip-version-check", "--no-compile", package, folder=folder)
    os.environ.update(CONATLAS_STORE=str(folder / "store"), CONATLAS_MIRROR="", PYTHONPATH="")
    conatlas = folder / "env/bin/conatlas"
    with subprocess.Popen([conatlas, "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = re.findall(r"http://[^\s#]+", server.stdout.readline())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            for path, wanted in {"": b"chart.js", "assets/chart.js": b"atlas", "plotly.min.js": b"Plotly"}.items():
                assert wanted in direct.open(address + path).read(), path
        finally:
            server.terminate()
    (folder / "calls.tsv").write_text("gene\tclass\nSCN2A\tlof\n")
    run(conatlas, "dnm", "calls.tsv", "--trios", 1, "--out", "out", folder=folder)
    assert "SCN2A" in (folder / "out/report.html").read_text("utf-8")
    print(f"{Path(package).name} builds its store, serves and writes a report.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), next(iter(sys.argv[1:]), None))
