"""Measures the viewer on 300,000 samples of javac: the file's size, loading, zooming, filtering."""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote, urlsplit

from javac_result import javac_result, sample_count

from harness import BUILD
from harness.browser import chromium
from harness.profiler import Prof
from harness.viewer import WAYS, Page, open_viewer

MAX_FILE_MB = 5
MAX_LOAD_MS = 1000
MAX_STEP_MS = 200
VIEWS = ("summary", "bottom-up", "top-down", "callers", "flame", "source", "timeline")

# Runs in every page, and notes when the frame after a spell of work has been drawn.
STOPWATCH = """
    window.whenIdle = () => new Promise((resolve) => {
        const observer = new MutationObserver(() => {
            if (document.body?.ariaBusy !== "false") return;
            requestAnimationFrame(() => setTimeout(() => {
                if (document.body.ariaBusy !== "false") return;
                observer.disconnect();
                resolve(performance.now());
            }));
        });
        observer.observe(document, {subtree: true, attributeFilter: ["aria-busy"]});
    });
    window.loaded = whenIdle();"""


def load_ms(page, url):
    page.open(url)
    return page.driver.execute_async_script("loaded.then(arguments[0])")


def step_ms(page, fragment):
    """From a change of the state to the frame that shows it."""
    return page.driver.execute_async_script(
        """const start = performance.now();
        whenIdle().then((end) => arguments[1](end - start));
        location.hash = arguments[0];""", fragment)


def measure_steps(page, result):
    """Yields what was done and its median time. Each filter keeps most of the work."""
    elapsed = result.json("summary")["overview"]["elapsed-time"]["value"]
    thread = next(row["Thread"] for row in result.rows("hotspots", "-group-by", "thread")
                  if row["Thread"].startswith("main "))
    filters = [f"time={elapsed * share:.2f}:{elapsed:.2f}" for share in (0.05, 0.1, 0.15)]
    filters += [f"thread={quote(thread)}", "module=libjvm.so"]
    for view in VIEWS:
        step_ms(page, f"view={view}&search=")
        yield f"filter {view}", statistics.median(
            step_ms(page, f"view={view}&{chosen}") for chosen in filters)

    zooms = []
    for row in (4, 9, 14):
        step_ms(page, f"view=flame&thread={quote(thread)}")
        zooms.append(page.click_at(".flame canvas", 0.1, 19 * row + 9).fragment)
    step_ms(page, "view=flame")
    yield "zoom flame graph", statistics.median(step_ms(page, zoom) for zoom in zooms)
    step_ms(page, "view=timeline")
    yield "zoom timeline", statistics.median(
        step_ms(page, f"view=timeline&window=0:{elapsed * share:.2f}") for share in (0.8, 0.5, 0.2))


def report(what, value, unit, limit=None):
    is_missed = limit is not None and value >= limit
    verdict = "" if limit is None else f"  limit {limit}{'  MISSED' if is_missed else ''}"
    print(f"{what:<32}{value:>9.1f} {unit}{verdict}", flush=True)
    return is_missed


def main():
    missed = False
    with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as prof, \
            chromium() as driver:
        result = javac_result(prof)
        print(f"javac, {sample_count(result):,} samples")
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": STOPWATCH})
        page = Page(driver)
        for way in WAYS:
            start = time.monotonic()
            url = open_viewer(prof, way, "-r", result.path)
            report(f"{way}: prepared by prof", 1000 * (time.monotonic() - start), "ms")
            if way == "file":
                size = Path(urlsplit(url).path).stat().st_size / 1e6
                missed |= report("file: size", size, "MB", MAX_FILE_MB)
            missed |= report(f"{way}: first load", load_ms(page, url), "ms", MAX_LOAD_MS)
            print(f"{way}: {page.texts('.caveat')[0] or 'no detail is left out'}")
            for what, ms in measure_steps(page, result):
                missed |= report(f"{way}: {what}", ms, "ms", MAX_STEP_MS)
            page.assert_clean()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
