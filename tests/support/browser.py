"""A report's page in headless Chromium, opened from its file and used as a reader would."""
import contextlib
import json
import shutil
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE_SECONDS = 120

# Counts the separate runs of pixel rows in which a canvas has a colour.
COUNT_STRIPES = """
    const [canvas, [red, green, blue]] = arguments, { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d"); // Chromium warns of rereading
    copy.drawImage(canvas, 0, 0);
    const pixels = copy.getImageData(0, 0, width, height).data;
    let stripes = 0, before = false;
    for (let y = 0; y < height; y++) {
        let found = false;
        for (let i = 4 * y * width; i < 4 * (y + 1) * width && !found; i += 4)
            found = pixels[i] === red && pixels[i + 1] === green && pixels[i + 2] === blue;
        stripes += found && !before;
        before = found;
    }
    return stripes;
"""


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        # Chromium's sandbox does not start as root. No name resolves, whoever asks.
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                     "--window-size=1280,1000", "--host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def open(self, path, fragment=""):
        """Loads the page anew, even if only the fragment differs."""
        if fragment:
            self.driver.get("about:blank")
        self.driver.get(Path(path).resolve().as_uri() + fragment)
        self.await_page()

    def reload(self):
        self.driver.refresh()
        self.await_page()

    def await_page(self):
        self.wait_until(lambda: self.all("main > *"))
        self.settle()

    def fragment(self):
        return self.driver.execute_script("return location.hash")

    @contextlib.contextmanager
    def phone(self):
        """A touch screen that is 390 px wide."""
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    dict(width=390, height=844, deviceScaleFactor=1, mobile=True))
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", dict(enabled=True))
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", dict(enabled=False))
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def box(self, selector):
        """In the window."""
        return self.driver.execute_script("return arguments[0].getBoundingClientRect().toJSON()",
                                          self.one(selector))

    def middle(self, selector):
        """Scrolls to something, and says where it then is."""
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})",
                                   self.one(selector))
        self.settle()
        box = self.box(selector)
        return dict(x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)

    def tap(self, point):
        for kind, points in ("touchStart", [point]), ("touchEnd", []):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                        dict(type=kind, touchPoints=points))

    def overflows(self, selector):
        """Whether any of its content must be scrolled to sideways."""
        return self.driver.execute_script(
            "return arguments[0].scrollWidth > arguments[0].clientWidth", self.one(selector))

    def details(self):
        """The lines of the tooltip, if it is shown."""
        return self.texts("#tooltip:not([hidden]) > *")

    def wait_until(self, condition):
        WebDriverWait(self.driver, PATIENCE_SECONDS, 0.05).until(lambda _: condition())

    def settle(self):
        """Charts are drawn in the frame after they appear."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)",
            selector)

    def press(self, within, label):
        self.all(f"{within} button")[self.texts(f"{within} button").index(label)].send_keys("\n")
        self.settle()

    def table(self, within):
        """The rows of the first table in a section, as dictionaries."""
        titles = self.texts(f"{within} > .table:first-of-type th")
        cells = self.texts(f"{within} > .table:first-of-type td")
        return [dict(zip(titles, cells[i:])) for i in range(0, len(cells), len(titles))]

    def picture(self, selector):
        return self.driver.execute_script("return arguments[0].toDataURL()", self.one(selector))

    def stripes(self, selector, colour):
        return self.driver.execute_script(COUNT_STRIPES, self.one(selector),
                                          list(bytes.fromhex(colour)))

    def complaints(self):
        """What reached the console, and every request for anything but a page, since last asked."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        addresses = [event["params"]["request"]["url"] for event in events
                     if event["method"] == "Network.requestWillBeSent"
                     and event["params"]["documentURL"].startswith("file:")
                     and event["params"]["type"] != "Document"]
        return self.driver.get_log("browser") + [one for one in addresses if one != "data:,"]


class BrowserTest(unittest.TestCase):
    """Tests that share one browser, `page`, and fail if it has any complaint."""

    @classmethod
    def setUpClass(cls):
        cls.page = Browser()
        cls.addClassCleanup(cls.page.driver.quit)

    def tearDown(self):
        self.assertEqual(self.page.complaints(), [])
