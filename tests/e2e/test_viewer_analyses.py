"""One real run under every analysis at once: each metric in the viewer and in the exports."""

import pytest

from harness import jdks
from harness.browser import chromium
from harness.needs import require_root
from harness.viewer import WAYS, Page, open_viewer

METRICS = {"cpu-time": "CPU Time", "wait-time": "Wait Time", "allocated": "Allocated",
           "live": "Live", "read": "Read", "written": "Written"}


@pytest.fixture(scope="module")
def sessions(module_prof):
    require_root()  # for the bytes of I/O calls
    java = [jdks.system_jdk().java, "-Xmx200m", "-cp", module_prof.samples, "Sessions"]
    return module_prof.collect(java, analysis="hotspots,threading,io,memory-consumption")


@pytest.fixture(scope="module")
def totals(sessions):
    """As the text of the summary has them, by title."""
    lines = sessions.report("summary").split("Totals of the Samples\n")[1].split("\n\n")[0]
    return dict([cell.strip() for cell in line.split("  ") if cell.strip()][:2]
                for line in lines.splitlines())


@pytest.fixture(scope="module")
def page():
    with chromium(size=(1366, 1200)) as driver:
        yield Page(driver)


@pytest.mark.parametrize("way", WAYS)
def test_the_viewer_has_every_metric(page, sessions, totals, way):
    prof = sessions.prof
    page.open(open_viewer(prof, way, "-r", sessions.path, "-source-search-dir", prof.samples))
    for title in METRICS.values():
        [amount] = page.choose("Metric", title).texts(".amount")
        assert amount.startswith(f"{title} {totals[title]}")
        assert ("sample" in amount) == (title == "CPU Time")

    page.choose("Metric", "Live").click("[data-id=top-application] a")
    assert page.texts("h2.subject") == ["Sessions.openSession"]
    assert "sessions.put(" in page.texts(".listing [aria-selected=true]")[0]

    labels = page.click("nav a", "Timeline").texts(".tracks .row .ellipsis")
    assert {"CPU use", "Memory used", "GC and safepoints", "main"} <= set(labels)
    assert "Idle" not in page.texts(".timeline .legend")[0]
    assert "Idle" in page.choose("Metric", "Wait Time").texts(".timeline .legend")[0]
    page.assert_clean()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("form", ["jfr", "pprof"])
def test_every_metric_comes_back_from_an_export(prof, sessions, metric, form):
    prof.run("-export", form, "-r", sessions.path, "-metric", metric, "-report-output", "exported")
    prof.run("-import", "exported", "-r", "back", "-q")
    there, back = (sum(result.stacks("-metric", metric).weights.values())
                   for result in (sessions, prof.open("back")))
    # Each line of collapsed stacks is rounded to a microsecond.
    assert back == pytest.approx(there, rel=1e-3) and there > 0
