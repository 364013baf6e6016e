"""Retake the README's screenshots, from a store that holds the published data."""

from pathlib import Path

from data.store import Store
from pipeline.datasets.first_start import prepare
from tests.dashboard import Visitor, chromium, serving

VIEWS = {"denovo": ("denovo?cohort=asd-2014&published=1", 820), "states": ("states?model=hg19-100way", 1480)}

if __name__ == "__main__":
    prepare(store := Store())
    with serving(store.root) as (address, _), chromium() as browser:
        for name, (path, height) in VIEWS.items():
            Visitor(browser, address, 1440, height).open(path).page.screenshot(
                path=Path(__file__).parent / f"{name}.png"
            )
