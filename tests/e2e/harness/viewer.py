"""Opens the viewer in a browser, served or as one file, and uses it as a person would."""

import json
from urllib.parse import urlsplit

from harness.process import wait_until

WAYS = ("served", "file")
SHOWN = ".stage > :not([inert], [hidden])"
GRID = ".grid:not([inert], [inert] *)"


def open_viewer(prof, way, *arguments):
    """The viewer's URL. A server runs until `prof` is left."""
    if way == "served":
        return prof.start("-view", *arguments).wait_for(r"http://\S+/\n")[0].strip()
    path = prof.cwd / f"page{len(list(prof.cwd.glob('page*.html')))}.html"
    prof.run("-report", "summary", "-format", "html", "-report-output", path, *arguments)
    return path.as_uri()


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.url = None

    def open(self, url, fragment=""):
        self.url = url
        self.driver.get("about:blank")
        self.driver.get(f"{url}#{fragment}")
        return self.settle()

    def settle(self):
        """Waits until the page has been idle for a whole frame, as resizing is noticed by then."""
        script = """const done = arguments[0], isIdle = () => document.body.ariaBusy === "false";
            const wasIdle = isIdle();
            requestAnimationFrame(() => setTimeout(() => done(wasIdle && isIdle())));"""
        wait_until(lambda: self.driver.execute_async_script(script), "the page to be idle")
        return self

    def find(self, selector, text=None):
        """The first element that matches, and that contains the text."""
        found = self.driver.execute_script(
            """return [...document.querySelectorAll(arguments[0])].find(
                (element) => element.textContent.includes(arguments[1]))""", selector, text or "")
        assert found, f"no {selector} with {text!r} among {self.texts(selector)}"
        return found

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def rows(self, selector=f"{GRID} .row"):
        """The texts of the children of each element that matches."""
        return self.driver.execute_script(
            """return [...document.querySelectorAll(arguments[0])].map(
                (row) => [...row.children].map((cell) => cell.textContent))""", selector)

    def _perform(self, build):
        from selenium.webdriver import ActionChains
        build(ActionChains(self.driver, duration=0)).perform()
        return self.settle()

    def click(self, selector, text=None):
        self.find(selector, text).click()
        return self.settle()

    def press(self, *keys):
        """A key is a text, or in capitals the name of one of Selenium's Keys."""
        from selenium.webdriver import Keys
        for key in keys:
            self._perform(lambda actions: actions.send_keys(getattr(Keys, key, key)))
        return self

    def choose(self, label, text):
        return self.click(f"select[aria-label='{label}'] option", text)

    def _move(self, actions, selector, across, down):
        """`across` is a share of the width, and `down` in pixels or else the middle."""
        element = self.find(selector)
        size = element.size
        return actions.move_to_element_with_offset(
            element, round((across - 0.5) * size["width"]),
            0 if down is None else round(down - size["height"] / 2))

    def point(self, selector, across, down=None):
        return self._perform(lambda actions: self._move(actions, selector, across, down))

    def click_at(self, selector, across, down=None):
        return self._perform(lambda actions: self._move(actions, selector, across, down).click())

    def drag(self, selector, start, end):
        def build(actions):
            self._move(actions, selector, start, None).click_and_hold()
            return self._move(actions, selector, end, None).release()
        return self._perform(build)

    @property
    def fragment(self):
        return urlsplit(self.driver.current_url).fragment

    def resize(self, width, height, scheme="light", scale=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def assert_clean(self):
        """Since the last call, nothing was logged, and no request went to another origin."""
        assert not (messages := self.driver.get_log("browser")), messages
        assert not any(failures := self.texts(".failure")), failures
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"
                and event["params"]["documentURL"].startswith(self.url)]
        assert urls, "the browser's requests were not logged"
        assert all(url.startswith((self.url, "blob:", "data:")) for url in urls), urls
