"""Install a wheel in a new environment, and use it with no mirror, in a folder that has its own `data`.

With an argument, such as git+file:///path/to/checkout, that is installed instead.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run(*command: object, folder: Path) -> None:
    subprocess.run([str(part) for part in command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def check(folder: Path, package: str | None) -> None:
    run(sys.executable, "-m", "venv", "env", folder=folder)
    if package is None:
        # From a copy, so that it leaves nothing in the checkout and can run beside another install.
        shutil.copytree(
            ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"), symlinks=True
        )
        run(folder / "env/bin/pip", "wheel", "--no-deps", "--disable-pip-version-check", "./source", folder=folder)
        package = str(next(folder.glob("*.whl")))
        with zipfile.ZipFile(package) as wheel:
            top_names = {name.partition("/")[0] for name in wheel.namelist() if ".dist-info/" not in name}
        assert top_names == {"conatlas"}, top_names
    (folder / "data.py").write_text("raise SystemExit('this is the user\\'s own module')")
    (folder / "pipeline").mkdir()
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
    in_python = "import conatlas; assert conatlas.dnm('calls.tsv', trios=1).by_class['observed'].max() == 1"
    run(folder / "env/bin/python", "-c", in_python, folder=folder)
    print(f"{Path(package).name} builds its store, serves, writes a report and can be imported.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), next(iter(sys.argv[1:]), None))
