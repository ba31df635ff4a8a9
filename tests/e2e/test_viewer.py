"""The viewer in a real browser, served and as one file. Its figures must be the command line's."""

import json
from urllib.parse import parse_qs

import pytest

from harness import jdks
from harness.browser import chromium
from harness.process import run, wait_until
from harness.viewer import GRID, SHOWN, WAYS, Page, open_viewer

MARKUP = "</script><img src=x onerror=\"document.title='hacked'\">"
VIEWS = ("Summary", "Bottom-up", "Top-down", "Caller/callee", "Flame graph", "Source", "Timeline")
ROW_OF_FLAMES = 19
both_ways = pytest.mark.parametrize("way", WAYS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield Page(driver)


@pytest.fixture
def page(browser):
    browser.resize(1366, 1000)
    yield browser
    browser.assert_clean()


def planted(prof, name, *arguments):
    run([prof.root / "tests/tools/make_viewer_result", prof.cwd / name, *arguments])
    return prof.open(name)


@pytest.fixture(scope="module")
def shop(module_prof):
    return planted(module_prof, "shop")


@pytest.fixture(scope="module", params=WAYS)
def shop_url(request, shop):
    return open_viewer(shop.prof, request.param, "-r", shop.path)


@pytest.fixture(scope="module")
def matrices(module_prof):
    java = [jdks.system_jdk().java, "-cp", module_prof.samples, "MatrixMultiplication"]
    return module_prof.collect([*java, *["700"] * 4], knobs={"sampling-interval": 1})


def seconds(text):
    return 0 if text in ("", "<0.001s") else float(text.removesuffix("s").replace("−", "-"))


def to_the_millisecond(expected):
    return pytest.approx(expected, abs=0.00051)


def assert_same_functions(page, result, *arguments):
    """The rows of bottom-up that are in sight, and the total, are those of `-report hotspots`."""
    report = result.json("hotspots", *arguments)["hotspots"]
    shown = page.rows()
    titles = page.driver.execute_script(
        f"return [...document.querySelectorAll('{GRID} .function')].map((e) => e.title)")
    assert seconds(page.texts(".amount strong")[0]) == to_the_millisecond(report["total"])
    assert len(shown) >= min(len(report["rows"]), 5) > 0
    assert [seconds(row[0]) for row in shown] == to_the_millisecond(
        [row["self"] for row in report["rows"][:len(shown)]])
    for title, (own, _, total, _, module) in zip(titles, shown, strict=True):
        assert any([seconds(own), seconds(total)] == to_the_millisecond([row["self"], row["total"]])
                   and (module == row.get("module", "") or row["kind"] == "java")
                   for row in report["rows"] if row["full-name"] == title), title


@both_ways
def test_from_the_summary_to_the_hot_line_and_a_filter_by_time(page, matrices, way):
    prof = matrices.prof
    page.open(open_viewer(prof, way, "-r", matrices.path, "-source-search-dir", prof.samples))
    summary, hottest = matrices.json("summary"), matrices.json("hotspots")["hotspots"]["rows"][0]
    assert hottest["name"] == "MatrixMultiplication.multiplyNaive"
    assert seconds(page.texts(".tile strong")[0]) == to_the_millisecond(
        summary["overview"]["elapsed-time"]["value"])
    split = {item["name"]: item["value"] for item in summary["split"].values() if item["value"]}
    assert {row[0]: seconds(row[1]) for row in page.rows("[data-id=split] a")} == \
        to_the_millisecond(split)
    assert [seconds(row[1]) for row in page.rows("[data-id=top-application] a")] == \
        to_the_millisecond([row["total"] for row in summary["top-application"]["rows"]])
    assert page.rows("[data-id=quality] [data-id=samples]")[0][1] == \
        f"{summary['quality']['samples']['value']:,}"

    page.click("[data-id=top-hotspots] a").click(".segments button", "Both")
    lines = {int(row[2]): seconds(row[1]) for row in page.rows(".source .row") if row[1] and row[2]}
    assert lines == to_the_millisecond({line["number"]: line["self"] for line in hottest["lines"]})
    [[_, _, number, code]] = page.rows(".source [aria-selected=true]")
    source = (prof.samples / "MatrixMultiplication.java").read_text().splitlines()
    assert code == source[int(number) - 1] and "k" in code
    # Until a line is chosen, each pane shows its own hottest row, and they can be of two lines.
    page.click(".source [aria-selected=true]")
    instructions = [row for row in matrices.rows("hotspots", "-group-by", "address,source-line",
                                                 "-filter", f"function={hottest['name']}")
                    if row["Source Line"] == number]
    wait_until(lambda: page.rows(".assembly [aria-selected=true]")[0][2] == number, page.rows)
    [[weight, _, _, _, instruction]] = page.rows(".assembly [aria-selected=true]")
    assert seconds(weight) == to_the_millisecond(float(instructions[0]["CPU Time"]))
    assert instruction.strip()

    page.click("nav a", "Bottom-up")
    assert_same_functions(page, matrices)
    assert page.rows()[0][4] == hottest["module"]
    page.drag(".overview", 0.1, 0.6)
    [time] = parse_qs(page.fragment)["time"]
    assert_same_functions(page, matrices, "-time-filter", time)
    page.choose("Thread", "main (").choose("Module", "[Compiled Java code]")
    assert_same_functions(page, matrices, "-time-filter", time, "-filter", "thread=main",
                          "-filter", "module=[Compiled Java code]")


@pytest.mark.parametrize("fragment, arguments", [
    ("metric=wait-time&time=0.45:1.07", "-metric wait-time -time-filter 0.45:1.07"),
    ("metric=wall-time&rank=1", "-metric wall-time -filter rank=1"),
    ("metric=wait-time&wait-kind=idle&wait-kind=io",
     "-metric wait-time -filter wait-kind=idle -filter wait-kind=io"),
    ("task=checkout&module=libc.so.6", "-filter task=checkout -filter module=libc.so.6"),
])
def test_metrics_and_filters_in_the_url(page, shop, shop_url, fragment, arguments):
    page.open(shop_url, f"view=bottom-up&{fragment}")
    assert_same_functions(page, shop, *arguments.split())


def test_names_stay_text_in_every_view(page, shop_url):
    page.open(shop_url).click("[data-id=top-hotspots] a", MARKUP)
    for view in VIEWS:
        page.click("nav a", view)
        assert MARKUP in page.texts(".details" if view == "Flame graph" else SHOWN)[0], view
    assert MARKUP in page.texts(".track-label .ellipsis")
    assert MARKUP in page.point(".track.other canvas", 0.6).texts(".tooltip strong")
    page.choose("Thread", MARKUP)
    assert [row[3] for row in page.rows()] == [MARKUP]
    assert page.texts("img") == [] and "hacked" not in page.driver.title


def test_trees_by_keyboard(page, shop_url):
    def tree(grid=GRID):
        return [(row[-2], seconds(row[0])) for row in page.rows(f"{grid} .row")]

    page.open(shop_url).press("3")
    assert tree() == [("Total", 2.5), ("shop.Server.serve", 2.5), ("shop.Cart.total", 1.4),
                      (MARKUP, 0.6), ("G1Evacuate", 0.3), ("memcpy", 0.2)]
    page.press("DOWN", "DOWN", "LEFT")
    assert len(tree()) == 2
    page.press("RIGHT", "END", "c")
    assert tree("[aria-label=Callers]") == [("memcpy", 0.2), ("shop.Server.serve", 0.2)]
    page.press("f", "2", "RIGHT")
    assert tree() == [("memcpy", 0.2), ("shop.Server.serve", 0.2)]

    page.press("x", "/", "cart", "ENTER")
    assert tree() == [("shop.Cart.total", 1.4)]
    page.open(shop_url, page.fragment)
    assert tree() == [("shop.Cart.total", 1.4)]
    page.press("/", "ESCAPE").choose("Metric", "Allocated").choose("Group by", "Object")
    assert [(row[-2], row[0]) for row in page.rows()] == [("byte[]", "6.0 MB"), (MARKUP, "1.0 MB")]
    page.driver.back()
    wait_until(lambda: [row[-2] for row in page.rows()] == ["shop.Cart.add"], page.rows)


def flame_at(page, across, row):
    """The name and the first figure in the tooltip of a box, and its colour."""
    page.point(".flame canvas", across, ROW_OF_FLAMES * row + 9)
    colour = page.driver.execute_script(
        """const canvas = document.querySelector(".flame canvas");
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.floor(canvas.width * arguments[0]), -arguments[1]);
        return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];""",
        across, ROW_OF_FLAMES * row + 2)
    return page.texts(".tooltip strong")[0], page.texts(".tooltip .number")[0], tuple(colour)


def test_the_flame_graph_zooms_searches_and_inverts(page, shop_url):
    page.open(shop_url, "view=flame")
    java, native = flame_at(page, 0.3, 2), flame_at(page, 0.97, 2)
    assert (java[:2], native[:2]) == (("Cart.total", "1.400s"), ("memcpy", "0.200s"))
    assert java[2] != native[2]
    page.click_at(".flame canvas", 0.97, ROW_OF_FLAMES * 2 + 9)
    assert flame_at(page, 0.3, 2) == native
    page.press("ESCAPE", "i")
    assert flame_at(page, 0.3, 1) == java
    assert flame_at(page, 0.3, 2)[:2] == ("Server.serve", "1.400s")
    page.press("t")
    assert flame_at(page, 0.3, 1)[2] != java[2]
    page.press("t", "/", "CART")
    assert page.texts(".matched") == ["Matched 1.400s, 56.0%"]
    assert flame_at(page, 0.3, 1)[2] != java[2]


def test_the_timeline_has_waits_spans_and_readings(page, shop, shop_url):
    def tooltip(row, time):
        page.point(f".tracks .row:nth-child({labels.index(row) + 1}) canvas", time / 2)
        return page.texts(".tooltip")[0]

    labels = page.open(shop_url, "view=timeline").texts(".tracks .row .ellipsis")
    assert labels[:10] == ["Marks", "System", "CPU use", "Disk writes", "Rank 0: java shop.Server",
                           "GC and safepoints", "worker", "Tasks", MARKUP, "GC Thread#0"]
    assert tooltip("worker", 0.22).endswith("Java100%")
    assert tooltip("worker", 0.26).endswith("Lock wait100%")
    assert tooltip("worker", 0.36).endswith("Idle100%")
    assert tooltip("GC and safepoints", 0.37) == "GC pauseGC pause at 0.35s for 50ms"
    assert tooltip("Disk writes", 0.55).endswith("90 MB/s")
    assert tooltip("Marks", 0.5).startswith("warmed up")

    page.click_at(f".tracks .row:nth-child({labels.index('Tasks') + 1}) canvas", 0.25 / 2)
    page.click(".track-label", "Rank 1")
    assert_same_functions(page, shop, "-time-filter", "0.2:0.32", "-filter", "rank=1")
    page.click("button", "Zoom to filter")
    assert tooltip("worker", 1).endswith("Lock wait100%")


@both_ways
def test_the_difference_of_two_results(page, prof, way):
    frames = [{"name": name, "module": "/app"} for name in ("main", "parse", "gone", "same")]
    for name, counts in (("new", (900, 0, 200)), ("old", (300, 200, 205))):
        samples = [[10 ** 6, 0, leaf] for leaf, count in enumerate(counts, 1) for _ in range(count)]
        description = {"closed": True, "facts": {}, "frames": frames,
                       "threads": [{"name": "main", "samples": samples}]}
        run([prof.root / "tests/tools/make_result", prof.cwd / name],
            input=json.dumps(description).encode())
    page.open(open_viewer(prof, way, "-r", "new", "-r", "old"), "view=bottom-up")
    expected = prof.open("new").rows("hotspots", "-r", "old")
    assert {row[3]: seconds(row[0]) for row in page.rows()} == to_the_millisecond(
        {row["Function"]: float(row["Difference:CPU Time"]) for row in expected})

    page.press("5")
    more, same, less = (flame_at(page, across, 2) for across in (0.4, 0.8, 0.97))
    assert [box[0] for box in (more, same, less)] == ["parse", "same", "gone"]
    red_over_blue = [box[2][0] - box[2][2] for box in (more, same, less)]
    assert red_over_blue[0] > 50 and abs(red_over_blue[1]) < 20 and red_over_blue[2] < -50
    page.click_at(".flame canvas", 0.97, ROW_OF_FLAMES * 2 + 9).press("s")
    page.click(".segments button", "Both")
    assert page.texts("h2.subject") == ["gone"]
    for view in ("Summary", "Top-down", "Caller/callee", "Timeline"):
        assert "−0.200s" in page.click("nav a", view).texts(SHOWN)[0], view


def test_no_view_is_wider_than_a_phone(page, shop_url):
    page.resize(400, 800, "dark")
    page.open(shop_url, "metric=wall-time&time=0.2:1.5&fn=1&code=both")
    for number in "1234567":
        widths = page.press(number).driver.execute_script(
            f"return [document.body, document.querySelector('{SHOWN}')].map((e) => e.scrollWidth)")
        assert max(widths) == 400, number


def test_nonsense_in_the_url_and_an_empty_selection(page, shop_url):
    page.open(shop_url, "view=constructor&metric=no&fn=99999&zoom=a.-1&time=9:1&stack=1e3&line=x")
    assert page.texts("nav [aria-current]") == ["Summary"]
    assert page.texts(".amount strong") == ["2.500s"]
    page.open(shop_url, "thread=nobody&time=5:6")
    for number in "1234567":
        assert page.press(number).texts(".amount strong") == ["0.000s"]


@both_ways
def test_an_imported_line_counts_as_all_its_samples(page, prof, way):
    prof.run("-import", "-", "-r", "stacks", "-q", input=b"main;work 1200\nmain 34\n")
    page.open(open_viewer(prof, way, "-r", "stacks"))
    assert page.texts(".amount")[0].endswith(" in 1,234 samples")


@both_ways
def test_a_result_without_samples(page, prof, way):
    page.open(open_viewer(prof, way, "-r", planted(prof, "empty", "0").path))
    assert page.texts(".tile strong")[:2] == ["2.000s", "0.000s"]
    for number in "234567":
        assert page.press(number).texts(".amount") == ["CPU Time 0.000s in 0 samples"]


@pytest.fixture(scope="module")
def tangle(module_prof):
    """More call paths than either way takes at once."""
    return planted(module_prof, "tangle", "32000")


@both_ways
def test_a_page_says_when_it_shortens_call_paths(page, tangle, way):
    page.open(open_viewer(tangle.prof, way, "-r", tangle.path), "view=bottom-up")
    assert "[rare callers] in 100.0% of the samples" in page.texts(".caveat")[0]
    expected = {row["Function"]: float(row["CPU Time"]) for row in tangle.rows()}
    assert all(seconds(row[0]) == to_the_millisecond(expected[row[3]]) for row in page.rows())
    if way == "served":
        page.drag(".overview", 0.4, 0.45)
        assert page.texts(".caveat") == [""]
        assert_same_functions(page, tangle, "-time-filter", parse_qs(page.fragment)["time"][0])


def test_the_summary_shows_the_ranks(page, shop, shop_url):
    ranks = shop.json("summary")["ranks"]["rows"]
    shown = page.open(shop_url).rows("[data-id=ranks] tr")[1:]
    assert [int(row[0]) for row in shown] == [rank["rank"] for rank in ranks] and len(ranks) == 2
    assert page.rows("[data-id=job] [data-id=slowest-rank]")[0][1] == shown[0][0]
