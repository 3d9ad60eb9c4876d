"""Headless Chromium and Firefox, driven with a real pointer and keyboard."""

from contextlib import contextmanager

import pytest

from listeners import eventually
from support import tool

DESK, PHONE = (1300, 1000), (390, 800)


@contextmanager
def started(name, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location, program = tool("chromium"), tool("chromedriver")
        for word in "--headless", "--no-sandbox", "--disable-dev-shm-usage":
            options.add_argument(word)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        kind, service = webdriver.Chrome, webdriver.ChromeService(program)
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location, program = tool("firefox-esr"), tool("geckodriver")
        options.add_argument("--headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        kind, service = webdriver.Firefox, webdriver.FirefoxService(program)
    options.enable_bidi = True
    with kind(options, service) as driver:
        yield Page(driver, downloads)


class Page:
    """`faults` gets the errors of its scripts."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.faults = driver, downloads, []
        driver.script.add_javascript_error_handler(lambda error: self.faults.append(error.text))

    def open(self, address, size=DESK):
        self.driver.get("about:blank")
        viewport = {"width": size[0], "height": size[1]}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        self.driver.get(address if isinstance(address, str) else address.as_uri())
        return self

    def value(self, expression):
        """As the page's own scripts would see it, so with their constants."""
        return self.driver.execute_script("return window.eval(arguments[0])", expression)

    def wait(self, expression):
        eventually(lambda: self.value(f"Boolean({expression})"))

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def text(self, selector):
        return self.texts(selector)[0]

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def box(self, selector):
        return self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def place(self, selector, x=None, y=None):
        """Scrolls to it, and gives a point of it in the window: by default, its middle."""
        self.value(f"document.querySelector({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        x, y = box["width"] / 2 if x is None else x, box["height"] / 2 if y is None else y
        return round(box["x"] + x), round(box["y"] + y)

    def click(self, selector, x=None, y=None):
        self.drag([self.place(selector, x, y)])

    def drag(self, *paths, kind="mouse"):
        """Each path is of one finger, and they move together."""
        moves = [[{"type": "pointerMove", "x": x, "y": y} for x, y in path] for path in paths]
        down, up = ({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up"))
        sources = [
            {"type": "pointer", "id": f"{kind}{number}", "parameters": {"pointerType": kind}}
            | {"actions": [first, down, *rest, up]}
            for number, (first, *rest) in enumerate(moves)
        ]
        self.driver.execute("actions", {"actions": sources})

    def press(self, *keys):
        """Characters, or Selenium's names such as TAB."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver, 0).send_keys(*(getattr(Keys, k, k) for k in keys)).perform()

    def choose(self, selector, value):
        self.find(f"{selector} option[value='{value}']").click()
