"""The monitor's page, in Chromium."""

import contextlib
import csv
import socket
import threading

import pytest

from harness.browser import chromium
from harness.monitoring import Monitor
from harness.needs import require_perf_event
from harness.process import Process, wait_until

ENTER, DOWN = "\ue007", "\ue015"  # WebDriver's codes
INTERVAL_MS = 300


class Tunnel:
    """Forwards a port of its own to the monitor's, as ssh would, and can be cut."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.is_cut = False
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        with contextlib.suppress(OSError):
            while True:
                ends = [self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))]
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self.is_cut:
                sink.sendall(data)
        with contextlib.suppress(OSError), source:
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class Page:
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads

    def open(self, url):
        self.driver.get(url)
        self.find(".graph")

    def find(self, selector):
        return wait_until(lambda: self.driver.find_elements("css selector", selector), selector)[0]

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def drag(self, metric, target):
        handle = self.find(f'.metric[title="{metric}"]')
        self.actions().click_and_hold(handle).move_by_offset(10, 0) \
            .move_to_element(self.find(target)).release().perform()

    def picture(self):
        return self.driver.execute_script("return document.querySelector('.chart').toDataURL()")

    def export(self):
        self.find('[title="Save what the graphs show"]').click()
        file = wait_until(lambda: [file for file in self.downloads.glob("monitor-*.csv")
                                   if file.stat().st_size], "the download")[0]
        with file.open(newline="") as text:
            rows = list(csv.reader(text))
        file.unlink()
        return rows

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with chromium(downloads, size=(1366, 900)) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser):
    browser.driver.get("about:blank")
    browser.complaints()
    return browser


def test_graphs_are_arranged_watched_and_exported_across_a_dropped_connection(prof, page):
    monitor = Monitor(prof, interval_ms=INTERVAL_MS)
    with contextlib.closing(Tunnel(monitor.port)) as tunnel:
        page.open(f"http://127.0.0.1:{tunnel.port}{monitor.prefix}")
        page.driver.execute_script(
            "for (const each of document.querySelectorAll('.graph header button')) each.click()")
        page.drag("cpu.switches", ".new-graph")
        page.drag("memory.used", ".graph")
        page.drag("cpu.use", ".graph")  # a third unit, for which there is no axis
        assert page.texts(".key .ellipsis") == ["Context switches", "Memory used"]

        page.find('.metric[title="cpu.runnable"]').send_keys(ENTER)
        assert page.texts(".menu button") == ["New graph"]
        page.actions().send_keys(DOWN, ENTER).perform()
        page.open(page.driver.current_url)
        assert page.texts(".graph h2") == ["CPU + Memory", "Runnable threads"]
        picture = page.picture()
        wait_until(lambda: page.picture() != picture, "the graph to move")
        assert page.complaints() == []

        page.actions().send_keys("----").perform()
        tunnel.is_cut = True
        page.find(".notice:not([hidden])")
        monitor.wait_for_samples(2)
        missed = monitor.samples()
        tunnel.is_cut = False
        page.find(".notice[hidden]")
        header, *rows = page.export()

    assert header == ["Time", "cpu.switches (/s)", "memory.used (B)", "cpu.runnable"]
    [used] = [series["values"] for series in missed["series"] if series["metric"] == "memory.used"]
    assert [float(row[2]) for row in rows[:len(used)]] == used


def test_a_pause_holds_the_graphs_and_dragging_zooms(prof, page):
    monitor = Monitor(prof, interval_ms=INTERVAL_MS)
    page.open(monitor.url)
    page.actions().send_keys("p").perform()
    picture = page.picture()
    monitor.wait_for_samples(3)
    assert page.picture() == picture and page.texts(".pause, .span") == ["Go live", "30 s"]
    page.find(".pause").click()
    wait_until(lambda: page.picture() != picture, "the graph to move")

    chart = page.find(".chart")
    page.actions().click_and_hold(chart).move_by_offset(chart.size["width"] // 4, 0).release() \
        .perform()
    pause, span = page.texts(".pause, .span")
    assert pause == "Go live" and 7 < float(span.removesuffix(" s")) < 10
    assert page.complaints() == []


def test_what_the_machine_lacks_is_marked_and_a_name_stays_text(prof, page, tmp_path):
    program = tmp_path / "<img src=x>"
    program.symlink_to("/bin/sh")
    with Process([program, "-c", "while :; do :; done"]) as spinner:
        monitor = Monitor(prof, interval_ms=INTERVAL_MS)
        page.open(monitor.url)
        page.find('[aria-label="Processes by CPU, by process"]').click()
        wait_until(lambda: f"<img src=x> ({spinner.pid})" in page.texts(".metric .ellipsis"),
                   "the process to be listed")
    assert page.texts("img") == [] and page.complaints() == []
    has_gpu = any(series["metric"] == "gpu.use" for series in monitor.samples()["series"])
    assert ("GPU usenot available" in page.texts(".metric:disabled")) != has_gpu


def test_the_button_takes_a_capture_that_opens_in_the_viewer(prof, page, workloads):
    require_perf_event()
    monitor = Monitor(prof, "-collect", "hotspots", "-ring-buffer", 2, "--",
                      workloads.program("phases.c"), interval_ms=INTERVAL_MS)
    page.open(monitor.url)
    page.find(".recorder button").click()
    page.driver.get(page.find(".captures a").get_attribute("href"))
    wait_until(lambda: "Top Hotspots".lower() in page.texts("body")[0].lower(), "the summary")
    assert "first" in page.texts("body")[0] and page.complaints() == []
