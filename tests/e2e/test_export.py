"""Each export, read back by the tool that it is for."""

import base64
import gzip
import json
import re
from collections import Counter

import pytest

from harness import CHECKOUT, jdks, recordings
from harness.browser import chromium
from harness.needs import require, require_tool
from harness.process import run, wait_until
from harness.workloads import SOURCES

FORMATS = ("collapsed", "jfr", "pprof", "speedscope", "callgrind", "trace")


class Profile:
    """A result, with what its hotspots report says."""

    def __init__(self, result):
        self.result = result
        rows = result.rows()
        self.top = rows[0]["Function"]
        self.top_ns, self.top_total_ns = (round(float(rows[0][column]) * 1e9)
                                          for column in ("CPU Time", "Total Time"))
        self.total_ns = 1000 * sum(result.stacks().weights.values())

    def export(self, name, *arguments):
        return export(self.result, name, *arguments)


def export(result, name, *arguments):
    path = result.prof.cwd / f"export{len(list(result.prof.cwd.iterdir()))}.{name}"
    result.prof.run("-export", name, "-r", result.path, "-report-output", path, *arguments)
    return path


@pytest.fixture(scope="module")
def java(module_prof, workloads):
    result = module_prof.collect(workloads.java(jdks.find_jdk(17), "Spin", 0.8), "-label", "run=7",
                                 knobs={"sampling-interval": 2})
    profile = Profile(result)
    assert profile.top == "Spin.spin"
    return profile


@pytest.fixture(scope="module")
def tasks(module_prof, workloads):
    program = workloads.program("requests.c")
    return module_prof.collect([program, "begin=outer", "first", "mark=half", "begin=inner",
                                "second", "end", "end", "third"])


def hot_lines():
    lines = (SOURCES / "Spin.java").read_text().splitlines()
    return [number for number, line in enumerate(lines, 1)
            if "state * " in line or "1_000_" in line]


def jfr(version, *arguments):
    tool = jdks.find_jdk(version).home / "bin/jfr"
    return run([tool, "-J-XX:TieredStopAtLevel=1", *arguments]).stdout


def printed_events(path, version=17):
    events = json.loads(jfr(version, "print", "--json", "--stack-depth", 1, path))
    return [{"type": event["type"], **event["values"]} for event in events["recording"]["events"]]


@pytest.mark.parametrize("version", [8, 25])
def test_jfr_print_reads_the_recording(java, version):
    events = printed_events(java.export("jfr"), version)
    settings = {event["name"]: event["value"] for event in events if "Setting" in event["type"]}
    interval_ns = int(settings["interval"])
    leaves = [event["stackTrace"]["frames"][0]["method"] for event in events
              if event["type"] == "jdk.ExecutionSample"]
    [(top, count)] = Counter(f"{leaf['type']['name']}.{leaf['name']}{leaf['descriptor']}"
                             for leaf in leaves).most_common(1)
    assert (top, count * interval_ns) == ("Spin.spin(D)V", java.top_ns)
    assert len(leaves) * interval_ns == java.total_ns
    assert [(event["key"], event["value"]) for event in events if "Label" in event["type"]] == [
        ("run", "7")]


def test_the_consumer_api_reads_threads_lines_and_standard_frame_types(java, workloads):
    events = recordings.read_events(workloads, java.export("jfr"))
    assert {event.type for event in events} == {"jdk.ExecutionSample"}
    assert {frame.type for event in events for frame in event.frames} <= {
        "Interpreted", "JIT compiled", "Inlined", "Native"}
    hot = [event for event in events if event.frames[-1][:2] == ("Spin", "spin")]
    assert len(hot) * java.total_ns == len(events) * java.top_ns
    assert {event.thread for event in hot} == {"main"}
    assert int(Counter(event.frames[-1].line for event in hot).most_common(1)[0][0]) in hot_lines()


def test_other_metrics_become_the_events_that_they_came_from(prof, workloads):
    original = recordings.record(workloads, jdks.find_jdk(17), prof.cwd / "original.jfr", 0.2)
    prof.run("-import", original, "-r", "imported")
    paths = {kind: export(prof.open("imported"), "jfr", "-metric", metric) for kind, metric in {
        "JavaMonitorEnter": "wait-time", "ThreadSleep": "wait-time",
        "ObjectAllocationSample": "allocated", "FileWrite": "written"}.items()}
    events = recordings.read_events(workloads, original, *paths.values())
    for kind, path in paths.items():
        before, after = (sum(event.amount for event in events if event.frames
                             and event.frames[-1].method != "[unknown]"
                             and (event.file, event.type) == (str(file), f"jdk.{kind}"))
                         for file in (original, path))
        assert after == pytest.approx(before, rel=1e-4) and before > 0, kind


def pprof(*arguments):
    return run([jdks.fetched_tool("pprof", "bin/go"), "tool", "pprof", "-unit=ns",
                *arguments]).stdout


def test_go_tool_pprof_reads_the_profile(java):
    path = java.export("pprof")
    top = pprof("-top", path)
    assert f"of {java.total_ns}ns total" in top and "Type: cpu" in top and "label.run=7" in top
    assert re.search(r"cum%\n *(\d+)ns +\S+ +\S+ +(\d+)ns +\S+ +(\S+)", top).groups() == (
        str(java.top_ns), str(java.top_total_ns), java.top)
    line = re.search(r"cum%\n.* Spin.spin Spin.java:(\d+)", pprof("-top", "-lines", path))
    assert int(line[1]) in hot_lines()
    assert java.top not in pprof("-top", "-tagignore=thread=^main$", path)


def test_a_profile_that_pprof_wrote_imports(java):
    prof, merged = java.result.prof, java.result.prof.cwd / "merged.pb.gz"
    path = java.export("pprof")
    pprof("-proto", f"-output={merged}", path, path)
    prof.run("-import", merged, "-r", "merged")
    assert prof.open("merged").stacks("-group-by", "thread").weights == {
        frames: 2 * weight
        for frames, weight in java.result.stacks("-group-by", "thread").weights.items()}


def test_pprof_leaves_our_names_as_they_are(prof):
    names = ["non-virtual thunk to Walker::visit(Block*)", "Table<int>::find", "operator[]"]
    prof.run("-import", "-", "-r", "stacks", input=f"{';'.join(names)} 5\n".encode())
    pprof("-proto", f"-output={prof.cwd}/again.pb.gz", export(prof.open("stacks"), "pprof"))
    prof.run("-import", "again.pb.gz", "-r", "again")
    assert list(prof.open("again").stacks().weights) == [tuple(names)]


def annotate(*arguments):
    process = run([require_tool("callgrind_annotate"), "--threshold=100", *arguments])
    assert not process.stderr
    return [(name, int(cost.replace(",", ""))) for cost, name in
            re.findall(r"^ *([\d,]+) \(.{6}\) +(.*?)(?: \[[^]]*\])?$", process.stdout, re.M)]


def test_callgrind_annotate_reads_the_profile(java):
    path = java.export("callgrind")
    total, *functions = annotate("--auto=no", path)
    assert total == ("PROGRAM TOTALS", java.total_ns)
    assert functions[0] == (f"Spin.java:{java.top}", java.top_ns)
    assert sum(cost for _, cost in functions) == java.total_ns
    inclusive = dict(annotate("--auto=no", "--inclusive=yes", path))
    assert inclusive[f"Spin.java:{java.top}"] == java.top_total_ns
    assert max(inclusive.values()) == java.total_ns


def test_callgrind_counts_a_recursion_once(prof):
    prof.run("-import", "-", "-r", "stacks", input=b"a;b;a;b 5\na;a 2\nc;a 1\n")
    inclusive = annotate("--auto=no", "--inclusive=yes", export(prof.open("stacks"), "callgrind"))
    assert dict(inclusive).items() >= {"???:a": 8, "???:b": 5, "???:c": 1}.items()


def test_speedscope_shows_its_own_format_and_the_trace(java):
    page = CHECKOUT / "node_modules/speedscope/dist/release/index.html"
    require(page.exists(), "speedscope is not installed; run npm ci")
    main_ns = 1000 * sum(java.result.stacks("-filter", "thread=main").weights.values())
    with chromium() as browser:
        for name in ("speedscope", "trace"):
            content = base64.b64encode(java.export(name, "-filter", "thread=main").read_bytes())
            script = java.result.prof.cwd / f"{name}.js"
            script.write_text(f"speedscope.loadFileFromBase64('profile', '{content.decode()}')")
            browser.get("about:blank")
            browser.get(f"{page.as_uri()}#localProfilePath={script}&view=sandwich")
            row = wait_until(lambda: browser.execute_script(
                "return document.querySelectorAll('tr')[1]?.innerText"), "speedscope's table")
            total, own, share = re.search(
                r"([\d.]+)ms.*?([\d.]+)ms \(([\d.]+)%\)", row, re.DOTALL).groups()
            assert java.top in row
            assert float(own) * 1e6 == pytest.approx(java.top_ns, abs=1e4)
            assert float(total) * 1e6 == pytest.approx(java.top_total_ns, abs=1e4)
            assert float(share) == pytest.approx(100 * java.top_ns / main_ns, abs=1)
    profiles = json.loads(java.export("speedscope").read_text())["profiles"]
    assert sum(profile["endValue"] for profile in profiles) == java.total_ns


def test_no_call_in_a_trace_ends_when_another_begins(java):
    events = json.loads(java.export("trace").read_text())["traceEvents"]
    begins, ends = ({(event["tid"], event["ts"]) for event in events if event["ph"] == phase}
                    for phase in "BE")
    assert begins and not begins & ends


def test_tasks_and_marks_go_where_a_format_has_them(tasks):
    events = json.loads(export(tasks, "trace").read_text())["traceEvents"]
    times = {(event["ph"], event["name"]): event["ts"] for event in events}
    order = [("b", "outer"), ("i", "half"), ("b", "inner"), ("e", "inner"), ("e", "outer")]
    assert [times[key] for key in order] == sorted(times[key] for key in order)
    assert {(event["type"], event["name"]) for event in printed_events(export(tasks, "jfr"))
            if event["type"].startswith("prof.")} == {
        ("prof.Task", "outer"), ("prof.Task", "inner"), ("prof.Mark", "half")}
    inner = pprof("-top", "-tagfocus=task=inner", export(tasks, "pprof"))
    assert "second" in inner and "first" not in inner


@pytest.mark.parametrize("thread, is_empty", [("main", False), ("no such thread", True)])
def test_an_export_says_when_the_filters_leave_nothing(java, thread, is_empty):
    process = java.result.prof.run("-export", "collapsed", "-r", java.result.path,
                                   "-filter", f"thread={thread}")
    assert ("no sample passes the filters" in process.stderr) == is_empty == (not process.stdout)


@pytest.mark.parametrize("name", FORMATS)
def test_filters_and_modes_apply(java, name):
    def content(*arguments):
        data = java.export(name, *arguments).read_bytes()
        return gzip.decompress(data) if name == "pprof" else data
    assert b"JavaMain" in content()
    assert b"JavaMain" not in content("-filter", "thread!=main", "-filter", "thread!=java",
                                      "-filter", "thread!=DestroyJavaVM")
    assert b"JavaCalls::call_helper" not in content("-call-stack-mode", "user-only")
    assert b"JavaMain" not in content("-time-filter", "1000:")
    java.result.prof.run("-export", name, "-r", java.result.path, "-metric", "live", status=1)
