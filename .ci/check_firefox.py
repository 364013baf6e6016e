"""The main uses in Firefox. Playwright cannot drive Debian's build, so this needs geckodriver on the PATH."""

import os
import shutil
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

from tests.dashboard import QUIET, serving

CALLS = "child\tgene\tclass\nA\tSCN2A\tframeshift\nB\tCHD8\tmissense\nC\tTTN\tsynonymous\n"
PATIENCE = 60


class User:
    """One tab, which saves its downloads in `folder`."""

    def __init__(self, firefox: Firefox, folder: Path) -> None:
        self.firefox = firefox
        self.folder = folder
        self.wait = WebDriverWait(firefox, PATIENCE)

    def find(self, selector: str) -> WebElement:
        return self.wait.until(lambda firefox: firefox.find_element(By.CSS_SELECTOR, selector))

    def sees(self, text: str) -> None:
        self.wait.until(lambda _: text in self.find("main").text, f"the page does not say {text}")
        time.sleep(1)  # one callback may start another
        self.wait.until(lambda firefox: firefox.execute_script(f"return ({QUIET})()"))

    def press(self, label: str) -> None:
        self.firefox.find_element(By.XPATH, f"//*[self::a or self::button][normalize-space()='{label}']").click()

    def download(self, label: str, pattern: str) -> Path:
        self.press(label)
        self.wait.until(lambda _: any(file.stat().st_size for file in self.folder.glob(pattern)))
        self.wait.until(lambda _: not any(self.folder.glob("*.part")))
        return next(self.folder.glob(pattern))


def main_uses(user: User) -> None:
    user.sees("What data is here")
    user.find("#home-search").send_keys("SCN2A R853Q", Keys.ENTER)
    user.sees("Arg853")
    user.press("Pin")

    user.press("Conservation states")
    user.sees("Model details")
    assert user.download("PNG", "*.png").read_bytes().startswith(b"\x89PNG")
    user.press("Pin")
    user.press("Region")
    user.sees("Single bases")

    user.press("De novo")
    user.sees("Trios")
    (user.folder / "calls.tsv").write_text(CALLS)
    user.find("#denovo-trios").send_keys("3")
    user.find('[data-store="denovo-file"] input').send_keys(str(user.folder / "calls.tsv"))
    user.sees("calls.tsv: 3 trios")
    user.firefox.refresh()
    user.sees("calls.tsv: 3 trios")
    assert "SCN2A" in user.download("Report", "*.html").read_text("utf-8")
    user.press("Pin")

    user.press("Board")
    user.sees("Download PowerPoint")
    deck = zipfile.ZipFile(user.download("Download PowerPoint", "*.pptx"))
    assert sum(name.startswith("ppt/slides/slide") for name in deck.namelist()) == 3


def check(folder: Path) -> None:
    options = FirefoxOptions()
    options.add_argument("--headless")
    options.enable_bidi = True
    options.set_preference("browser.download.folderList", 2)  # the folder that is named next
    options.set_preference("browser.download.dir", str(folder))
    driver = shutil.which("geckodriver") or sys.exit("Put geckodriver on the PATH.")
    with serving(folder / "store") as (link, _), Firefox(options, FirefoxService(driver)) as firefox:
        errors = []
        firefox.script.add_javascript_error_handler(errors.append)
        firefox.set_window_size(1366, 860)
        firefox.get(link)
        main_uses(User(firefox, folder))
        assert not errors, errors
        print(f"The main uses work in Firefox {firefox.capabilities['browserVersion']}.")


if __name__ == "__main__":
    os.environ["SE_OFFLINE"] = "true"  # or Selenium may look for drivers online
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
