"""Metrics, filters, columns and sorting on the command line, and the recipes of VTune's users."""

import csv
import io

import pytest

from harness.made_results import make_result

FRAMES = [{"name": name, "module": "/app", "full_name": f"{name}(int, int)"}
          for name in ("main", "load", "pair<a,-1>", "save")]
LOCK, IO, IDLE = 1, 3, 5


@pytest.fixture
def result(prof):
    return make_result(prof, FRAMES, [(5, 0), (10, 0, 1), (50, 0, 1, 2)],
                       [{"time_us": 600_000}, (35, 0, 3)])


def names(rows, title="Function"):
    return [row[title] for row in rows]


def test_the_flame_graph_recipe_of_vtune(prof, result):
    prof.run("-R", "top-down", "-call-stack-mode", "all", "-column=CPU Time:Self,Module",
             "-report-out", "r.csv", "-filter", "Function Stack", "-format", "csv",
             "-csv-delimiter", "comma")
    assert (prof.cwd / "r.csv").read_text().splitlines() == [
        "Function Stack,CPU Time:Self,Module", "Total,0.000000,", " main,0.005000,app",
        "  load,0.010000,app", '"   pair<a,-1>",0.050000,app', "  save,0.035000,app"]


def test_vtune_csv(result):
    arguments = ("top-down", "-format", "vtune-csv", "-column", "Self,(Full)")
    assert result.report(*arguments).split("\n")[:3] == [
        "Function Stack\tCPU Time:Self\tFunction (Full)", "Total\t0.000000\t",
        " main\t0.005000\tmain(int, int)"]
    text = result.report(*arguments, "-csv-delimiter", "comma")
    assert '\n  load,0.010000,"load(int, int)"\n   "pair<a,' in text
    assert not [field for row in csv.reader(io.StringIO(text)) for field in row
                if field.startswith("-")]


def test_columns(result):
    assert list(result.rows("hotspots", "-column", "kind,total")[0]) == [
        "Function", "Kind", "Total Time"]
    assert result.report("hotspots", "-column", "(full)").split()[:3] == [
        "Function", "Function", "(Full)"]
    assert result.xml("top-down", "-column", "Module").find("*/node[2]").attrib == {
        "name": "main", "depth": "1", "module": "app"}
    assert "% of CPU Time" in result.report("hotspots", "-column=?").splitlines()


def test_sorting_comes_before_the_limit(result):
    assert names(result.rows("hotspots", "-S", "Total", "-limit", "2")) == ["main", "load"]
    assert names(result.rows("hotspots", "-s", "Module,CPU Time:Self"))[0] == "main"
    assert names(result.rows("top-down", "-S", "Function Stack"), "Function Stack") == [
        "Total", " main", "  save", "  load", "   pair<a,-1>"]
    [function] = result.json("hotspots", "-s", "Function", "-limit", "1")["hotspots"]["rows"]
    assert function["name"] == "load"


@pytest.mark.parametrize("percent, shares", [(50, [50]), (51, [50, 85]), (100, [50, 85, 95, 100])])
def test_the_cumulative_threshold(result, percent, shares):
    functions = result.xml("hotspots", "-cumulative-threshold-percent", percent).iter("function")
    assert [float(function.get("cumulative-percent")) for function in functions] == shares


def test_filters_reach_every_report(result):
    for report in ("hotspots", "top-down", "callstacks", "gprof-cc", "timeline"):
        for option in ("-filter=thread=101", "-filter=stack!=load(*",
                       "-time-filter=0.5:"):
            total = result.json(report, option)[report]["total"]
            assert total == (0.04 if "stack" in option else 0.035), (report, option)
    assert "No sample passes" in result.report("hotspots", "-filter", "function=absent")
    summary = result.json("summary", "-filter", "function=save")
    assert names(summary["top-hotspots"]["rows"], "name") == ["save"]
    assert summary["metrics"]["cpu-time"]["value"] == 0.035
    assert summary["overview"]["cpu-time"]["value"] == 0.1


@pytest.fixture
def everything(prof):
    def wait(kind, subject):
        return {"metric": "wait-time", "wait": kind, "object": subject, "count": 2}

    return make_result(prof, FRAMES, [
        (10, 0), wait(LOCK, "=Queue"), (30, 0, 1), wait(IO, "/data"), (20, 0, 3),
        wait(IDLE, ""), (900, 0), {"metric": "allocated", "unit": "bytes", "object": "int[]"},
        (3, 0, 1), {"metric": "read", "unit": "bytes", "object": "/data"}, (4, 0, 3),
        {"metric": "page-faults", "unit": "events"}, (1, 0, 3)],
        facts={"analysis": "threading,hotspots", "sampling.events": "page-faults:sa=9,none:sa=1"})


@pytest.mark.parametrize("metric, unit, total, title", [
    ("cpu-time", "s", 0.01, "CPU Time"), ("wait-time", "s", 0.05, "Wait Time"),
    ("wall-time", "s", 0.06, "Wall Time"), ("allocated", "bytes", 3e6, "Allocated"),
    ("page-faults", "events", 1e6, "page-faults")])
def test_every_report_has_every_metric(everything, metric, unit, total, title):
    for report in ("hotspots", "top-down", "callstacks", "gprof-cc", "timeline"):
        table = everything.xml(report, "-metric", metric).find(report)
        assert (table.get("unit"), float(table.get("total"))) == (unit, total)
        assert title in everything.report(report, "-metric", metric).splitlines()[0]
    functions = everything.xml("summary", "-metric", metric).find("top-hotspots")
    assert sum(float(function.get("self")) for function in functions) == pytest.approx(total)


def test_waits(prof, everything):
    assert [(row["Sync Object"], row["Wait Time"], row["Wait Count"])
            for row in everything.rows("hotspots", "-group-by", "sync-obj")] == [
        ("'=Queue", "0.030000", "2"), ("/data", "0.020000", "2")]
    assert "Idle waits are left out" in everything.report("hotspots")
    assert "note" not in everything.json("hotspots", "-group-by", "wait-kind")
    assert everything.json("hotspots", "-filter", "wait-kind=*")["hotspots"]["total"] == 0.95
    refusal = prof.run("-R", "hotspots", "-metric", "live", status=1).stderr
    assert "has no metric 'live'" in refusal and "wait-time, page-faults, none" in refusal


def test_the_summary_covers_every_metric(everything):
    summary = everything.json("summary")
    assert {name: item["value"] for name, item in summary["metrics"].items()} == {
        "wait-time": 0.05, "cpu-time": 0.01, "allocated": 3e6, "read": 4e6, "page-faults": 1e6,
        "none": 0}
    for section, key, expected in [
            ("top-running", "function", ["main"]), ("top-waiting", "function", ["load", "save"]),
            ("wait-kinds", "wait-kind", ["idle", "lock", "io"]),
            ("top-sync-objects", "sync-obj", ["=Queue"]), ("top-files-read", "io-file", ["/data"]),
            ("top-object-types", "object-type", ["int[]"])]:
        assert names(summary[section]["rows"], key) == expected
    assert "3.0 MB" in everything.report("summary")


def test_hw_events_has_a_column_for_each_event(everything):
    [row] = everything.rows("hw-events")
    assert list(row.items())[:3] == [
        ("Function", "save"), ("Hardware Event Count:page-faults", "1000000"),
        ("Hardware Event Count:none", "0")]
    assert [event.attrib for event in everything.xml("hw-events").iter("event")] == [
        {"name": "page-faults", "self": "1000000"}, {"name": "none", "self": "0"}]
