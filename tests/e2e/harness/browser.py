"""A headless Chromium that reaches nothing but loopback."""

import contextlib
import os

from harness.needs import require, require_tool

FLAGS = ["--headless=new", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"]


@contextlib.contextmanager
def chromium(downloads=None, size=(1366, 768)):
    """Yields a Selenium driver, whose logs "browser" and "performance" are kept."""
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        require(False, "Selenium is not installed; run make test-deps")
    options = webdriver.ChromeOptions()
    options.binary_location = require_tool("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, "--window-size={},{}".format(*size)]:
        options.add_argument(flag)
    if downloads:
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(require_tool("chromedriver")), options=options)
    try:
        yield driver
    finally:
        driver.quit()
