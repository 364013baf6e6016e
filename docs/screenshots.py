"""Retake the manual's screenshots. All but the QQ plot, which needs CONATLAS_MIRROR, show bundled data."""

import os
import tempfile
from pathlib import Path

from tests.dashboard import Visitor, chromium, serving

# Each page's view, and its height.
VIEWS = {
    "home": ("", 750),
    "gene": ("gene/SCN2A?residue=853", 790),
    "states": ("states?model=ztritici-13way", 900),
    "region": ("region?at=AXIN1", 850),
    "changes": ("changes", 850),
    "constraint": ("constraint", 745),
    "denovo": ("denovo?cohort=example-simulated", 1330),
    "scores": ("scores", 790),
    "board": ("board", 1070),
    "data": ("data", 760),
}
PINNED = ("constraint", "denovo")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as store, serving(store) as (address, _), chromium() as browser:
        user = Visitor(browser, address)
        for name, (path, height) in VIEWS.items():
            user.page.set_viewport_size({"width": 1280, "height": height})
            user.open(path).page.screenshot(path=Path(__file__).parent / f"images/{name}.png")
            if name in PINNED:
                user.page.get_by_text("Pin", exact=True).nth(1).click()
                user.page.mouse.move(0, 0)
                user.settle()
    if mirror := os.environ.get("CONATLAS_MIRROR"):
        with (
            tempfile.TemporaryDirectory() as store,
            serving(store, CONATLAS_MIRROR=mirror) as (address, _),
            chromium() as browser,
        ):
            user = Visitor(browser, address).open("denovo?cohort=dd-2020&tab=classes&class=syn")
            user.chart("qq-syn").screenshot(path=Path(__file__).parent / "images/synonymous-qq.png")
