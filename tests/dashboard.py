"""A running dashboard and a browser on it, for the tests, the benchmarks and the screenshots."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

CONATLAS = (sys.executable, "-m", "conatlas")
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # the first is lighter
ROOT = Path(__file__).parents[1]
QUIET = """() => (window.atlas?.isSettled?.() ?? true) && !document.querySelector('._dash-loading')
    && [...document.querySelectorAll('.listing')].every((l) => l.querySelector('table, .ag-root') || !l.offsetParent)
    && [...document.querySelectorAll('[data-chart]')].every((c) => c.classList.contains('drawn') || !c.offsetParent)"""


@contextmanager
def serving(store, command=(*CONATLAS, "serve"), folder=ROOT, log=None, **environment):
    """Yields the link that it prints, with its token, and the process."""
    env = os.environ | {"CONATLAS_STORE": str(store), "CONATLAS_MIRROR": ""} | environment
    with subprocess.Popen(
        [*command, "--port", "0"], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=log, text=True
    ) as process:
        try:
            found = re.search(r"http://\S+", line := process.stdout.readline())
            assert found, f"the server did not start: {line}"
            yield found[0], process
        finally:
            process.terminate()


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader", *flags])


class Visitor:
    """One person's browser tab. `faults` collects console errors and requests to other hosts.

    Given a link with a token, it is the owner's. Without a `profile` to open the tab in, it gets a new one.
    """

    def __init__(self, browser, link, width=1440, height=900, *, profile=None):
        self.address, _, token = link.partition("#token=")
        self.faults, self.pending = [], set()
        self.page = page = (profile or browser.new_context()).new_page()
        page.set_viewport_size({"width": width, "height": height})
        if token:
            page.request.post(self.address, form={"token": token})
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", self._started)
        for event in ("requestfinished", "requestfailed"):
            page.on(event, lambda request: self.pending.discard(request))

    def _started(self, request):
        if request.url.startswith(self.address):
            self.pending.add(request)
        elif not request.url.startswith(("data:", "blob:", "file:")):
            self.faults.append(f"request to {request.url}")

    def settle(self):
        """Wait until no callback is running and every chart is drawn."""
        calm = 0
        for _ in range(1200):
            self.page.wait_for_timeout(50)
            calm = calm + 1 if not self.pending and self.page.evaluate(QUIET) else 0
            if calm == 5:
                return self
        raise TimeoutError(f"the page is still busy; faults: {self.faults}")

    def open(self, path):
        self.pending.clear()
        self.page.goto(self.address + path)
        self.page.wait_for_selector("#page > *")
        return self.settle()

    def type(self, control, text):
        self.page.fill(f"#{control}", str(text))
        return self.settle()

    def choose(self, control, label):
        self.page.locator(f"#{control}").click(force=True)
        self.page.get_by_role("option", name=label, exact=True).click()
        self.page.evaluate("document.activeElement.blur()")
        return self.settle()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()
        return self.settle()

    def view(self, label):
        """One of the open De novo tab's views."""
        self.page.locator("#denovo-views").get_by_text(label, exact=True).click()
        return self.settle()

    def upload(self, zone, name, data):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        self.page.set_input_files(f'[data-store="{zone}"] input', file)
        return self.settle()

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    def chart(self, name):
        return self.page.locator(f'[data-name="{name}"]')

    def download(self, button):
        with self.page.expect_download(timeout=60_000) as started:
            button.click()
        return started.value.path().read_bytes()
