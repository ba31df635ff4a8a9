"""-import of real files, against the tools that wrote them."""

import gzip
import re
import shutil
import signal
from collections import Counter

import pytest

from harness import jdks, recordings
from harness.needs import require_perf_event, require_tool
from harness.process import run, wait_until

PERIOD_US = 1000
RECORD = ("record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-c", PERIOD_US * 1000)


def imported(prof, path, *arguments, **options):
    directory = prof.cwd / f"{path.name}-{len(list(prof.cwd.iterdir()))}"
    process = prof.run("-import", path, "-r", directory, "-no-summary", *arguments, **options)
    result = prof.open(directory)
    result.process = process
    return result


def leaves(stacks, per=1):
    counts = Counter()
    for frames, weight in stacks.weights.items():
        counts[frames[-1]] += weight
    return {name: weight / per for name, weight in counts.items()}


def perf(prof, *arguments):
    """In a home folder of its own, without the user's settings and cached files."""
    require_perf_event()
    return run([require_tool("perf"), *arguments], cwd=prof.cwd, env={"HOME": prof.cwd})


def perf_record(prof, command, *options):
    path = prof.cwd / "perf.data"
    process = perf(prof, *RECORD, "-o", path, *options, "--", *command)
    if "-" in options:
        path.write_bytes(process.output(1))
    return path


def perf_counts(prof, path):
    """For each event, the samples by function. Each compilation of a method has its own row."""
    text = perf(prof, "report", "-i", path, "--stdio", "--no-children", "-g", "none",
                "-F", "sample,sym").stdout
    return [sum((Counter({name: int(count)}) for count, name in
                 re.findall(r"^ +(\d+) +\[.\] (\S.*?) *$", section, re.MULTILINE)), Counter())
            for section in text.split("# Samples:")[1:]]


@pytest.fixture(scope="module")
def chain(workloads):
    return workloads.program("call_chain.c", "-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")


@pytest.mark.parametrize("options", ["-g", "", "--call-graph dwarf", "-g -z", "-g -o -"])
def test_perf_data_has_the_counts_of_perf_report(prof, chain, options):
    path = perf_record(prof, [chain], *options.split())
    [expected] = perf_counts(prof, path)
    found = leaves(imported(prof, path).stacks("-inline-mode", "off"), PERIOD_US)
    assert sum(found.values()) == sum(expected.values()) > 100
    assert max(found, key=found.get) == expected.most_common(1)[0][0] == "heavy"
    for name in ("heavy", "light", "frameless"):
        assert found[name] == expected[name] > 0


def test_frame_pointer_chains_show_where_they_skip_a_caller(prof, chain):
    result = imported(prof, perf_record(prof, [chain], "-g"))
    stacks = result.stacks()
    heavy = stacks.ending_in("heavy")
    # A sample may fall on the few instructions at which even this function has no frame.
    assert heavy.where(lambda frames: frames[-3:-1] == ("main", "outer")).share_of(heavy) > 0.95
    assert {frames[-3:] for frames in stacks.ending_in("frameless").weights} == {
        ("main", "[missing callers]", "frameless")}
    assert "--call-graph dwarf" in result.process.stderr


def test_dwarf_stacks_are_whole(prof, chain):
    stacks = imported(prof, perf_record(prof, [chain], "--call-graph", "dwarf")).stacks()
    leaf = stacks.ending_in("frameless")
    assert leaf.through("_start", "main", "outer", "frameless").share_of(leaf) == 1


def test_each_event_is_a_metric(prof, chain):
    path = perf_record(prof, [chain], "-g", "-e", "page-faults/period=1,name=faults/")
    clock, faults = perf_counts(prof, path)
    result = imported(prof, path)
    assert sum(result.stacks().weights.values()) == PERIOD_US * sum(clock.values())
    assert sum(result.stacks("-metric", "faults").weights.values()) == sum(faults.values()) > 0


def test_a_program_that_was_replaced_names_nothing_until_a_copy_is_found(prof, chain, workloads):
    program = shutil.copy(chain, prof.cwd / "program")
    path = perf_record(prof, [program])
    (prof.cwd / "copies").mkdir()
    shutil.copy(program, prof.cwd / "copies")
    shutil.copy(workloads.program("spin.c"), program)
    nameless = imported(prof, path)
    assert f"no names for {program}" in nameless.process.stderr
    assert list(leaves(nameless.stacks("-filter", "module=program"))) == ["[unknown]"]
    assert "heavy" in leaves(imported(prof, path, "-search-dir", "copies").stacks())


def test_generated_code_is_named_by_its_perf_map(prof, workloads):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    command = workloads.java(jdks.find_jdk(17), "Spin", 0.5, flags=flags)
    path = prof.cwd / "perf.data"
    pid = perf(prof, *RECORD, "-g", "-o", path, "--", *command).stdout.split()[-1]
    try:
        [expected] = perf_counts(prof, path)
        result = imported(prof, path)
        assert "-XX:+PreserveFramePointer" in result.process.stderr
    finally:
        shutil.move(f"/tmp/perf-{pid}.map", prof.cwd)
    found = leaves(result.stacks(), PERIOD_US)
    assert found["Spin.spin"] == expected["void Spin.spin(double)"] > 50
    assert "Spin.spin" not in leaves(imported(prof, path).stacks())
    assert "Spin.spin" in leaves(imported(prof, path, "-search-dir", ".").stacks())


@pytest.fixture(scope="module")
def flights(module_prof, workloads):
    """A recording of each JDK, and all their events."""
    paths = {version: recordings.record(workloads, jdks.find_jdk(version),
                                        module_prof.cwd / f"jdk{version}.jfr")
             for version in jdks.ALL_VERSIONS}
    return paths, recordings.read_events(workloads, *paths.values(), reader=jdks.find_jdk(25))


def stack_of(event):
    names = (re.sub(r"(\$\$Lambda).*|[+./]0x.*|[./]\d+$", r"\1", frame.holder) + "." + frame.method
             for frame in event.frames)
    return ("[truncated]",) * event.is_truncated + tuple(names)


@pytest.mark.parametrize("version", jdks.ALL_VERSIONS)
def test_a_recording_has_the_stacks_that_the_jdk_reads(prof, flights, version):
    paths, all_events = flights
    events = [event for event in all_events if event.file == str(paths[version])]
    result = imported(prof, paths[version])
    stacks = result.stacks()
    assert stacks.weights == Counter(stack_of(event) for event in events
                                     if event.type == "jdk.ExecutionSample")
    assert stacks.through("Recorded.compute").weights
    summary = run([jdks.find_jdk(17).home / "bin/jfr", "summary", paths[version]]).stdout
    assert int(re.search(r"Chunks: (\d+)", summary)[1]) > 1
    assert int(re.search(r"jdk.ExecutionSample +(\d+)", summary)[1]) == sum(stacks.weights.values())

    [blocked] = [event for event in events
                 if event.type == "jdk.JavaMonitorEnter" and event.thread == "wäiter 日本"
                 and event.frames[-1].holder == "Recorded"]
    waits = result.stacks("-metric", "wait-time", "-filter", "sync-obj=Recorded$Gate", "-filter",
                          "thread=wäiter 日本", "-filter", "holder=main")
    assert waits.weights == {stack_of(blocked): pytest.approx(blocked.amount / 1000, rel=1e-3)}
    allocated = sum(event.amount for event in events if "Allocation" in event.type
                    and event.type.startswith("jdk.Object") and event.frames)
    own = result.stacks("-metric", "allocated").where(lambda frames: frames != ("[unknown]",))
    assert sum(own.weights.values()) == allocated > 0
    assert result.stacks("-metric", "written", "-filter", "file=written").seconds * 1e6 == 1000


def test_recordings_that_were_joined_and_gzipped_add_up(prof, flights):
    paths, events = flights
    joined = prof.cwd / "joined"
    joined.write_bytes(b"".join(gzip.compress(path.read_bytes(), 1) for path in paths.values()))
    assert imported(prof, joined).stacks().weights == Counter(
        stack_of(event) for event in events if event.type == "jdk.ExecutionSample")


def test_the_interval_of_one_recording_does_not_weigh_the_next(prof, flights):
    prof.run("-import", "-", "-r", "timed", "-metric", "cpu-time", input=b"main 5000\n")
    joined = prof.cwd / "joined"
    joined.write_bytes(prof.run("-export", "jfr", "-r", "timed").output(1)
                       + flights[0][17].read_bytes())
    result = imported(prof, joined)
    assert result.stacks("-metric", "cpu-time").weights == {("main",): 5000}
    assert result.stacks("-metric", "samples").through("Recorded.compute").weights


CLEAN = "main;read file;größe 7\nmain;operator new(unsigned long) 5\nmain 1\n"


@pytest.mark.parametrize("content", [
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.replace("\n", "\r").encode(),
    CLEAN.encode("utf-8-sig"),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    ("\ufeff" + CLEAN).encode("utf-16-be"),
    ("\n# a comment\n" + CLEAN.replace("\n", " \n\t\n")).encode(),
    CLEAN.rstrip().encode(),
    CLEAN.replace(" 7", "\t3\nmain;read file;größe   4.0").encode(),
    gzip.compress(CLEAN.encode()),
], ids="crlf cr bom utf16 utf16be blanks unended repeated gzip".split())
def test_collapsed_stacks_as_people_have_them(prof, content):
    prof.run("-import", "-", "-r", "stacks", input=content)
    exported = prof.run("-export", "collapsed", "-r", "stacks").stdout
    assert sorted(exported.splitlines()) == sorted(CLEAN.splitlines())


def test_collapsed_counts_are_no_time_unless_the_user_says_so(prof):
    path = prof.cwd / "stacks.txt"
    path.write_text("[pool 1 tid=42];java/lang/Thread.run_[0];a/B.f_[j];write;vfs_write_[k] 2500\n")
    [row] = imported(prof, path).rows("hotspots", "-group-by", "thread,module")
    assert (row["samples"], row["TID"], row["Module"]) == ("2500", "42", "vmlinux")
    timed = imported(prof, path, "-metric", "cpu-time")
    assert timed.rows()[0]["CPU Time"] == "0.002500"
    assert list(timed.stacks().weights) == [("java.lang.Thread.run", "a.B.f", "write", "vfs_write")]


def refusal(prof, content):
    (prof.cwd / "input").write_bytes(content)
    before = set(prof.cwd.iterdir())
    process = prof.run("-import", "input", status=2)
    assert set(prof.cwd.iterdir()) == before and not process.stdout
    assert "cannot import input" in process.stderr
    return process.stderr


@pytest.mark.parametrize("content, cause", [
    (b"", "empty"),
    (b"\x7fELF\x02\x01\x01\x00", "a program or a library"),
    (b"PK\x03\x04\x14\x00", "zip archive"),
    (b'{"traceEvents": []}', "JSON"),
    (b"<!DOCTYPE html>\n<html>", "HTML"),
    (b"Function,CPU Time\nmain,1.5\n", "first line is not a collapsed stack"),
    (bytes(range(255, -1, -1)), "no known format"),
    (b"a;b 1\na;b", "line 2: it is cut short"),
    (b"a;b 1\n\nTotal\na 2\n", "line 3: `Total` does not end in a space and a count"),
    (b"a;b 1.5\n", "1.5 is not a whole number"),
    (b"a;b 1.000\n", "1.000 is not a whole number"),
    (b"a;b -3\n", "-3 is not a whole number"),
    (b"a;b 0\n", "holds no samples"),
    (gzip.compress(CLEAN.encode())[:-6], "cut short"),
    (CLEAN.encode("utf-16")[:-1], "cut short"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_foreign_and_damaged_files_are_named_and_leave_nothing(prof, content, cause):
    assert cause in refusal(prof, content)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_import_that_is_ended_leaves_nothing(prof, number):
    lines = gzip.compress(b"a;b;c;d;e;f;g;h 1\n" * 200_000)
    (prof.cwd / "long").write_bytes(lines * 25)
    process = prof.start("-import", "long", "-r", "half")
    wait_until(lambda: list(prof.cwd.glob("half/*/*")), "the first samples")
    process.send_signal(number)
    process.wait(-number)
    wait_until(lambda: not (prof.cwd / "half").exists(), "the result to be removed")


def test_real_files_that_were_cut_short_leave_nothing(prof, chain, flights):
    perf_data = perf_record(prof, [chain], "-g")
    result = imported(prof, perf_data)
    pprof = prof.run("-export", "pprof", "-r", result.path).output(1)
    for whole in (perf_data.read_bytes(), flights[0][17].read_bytes(), pprof,
                  gzip.decompress(pprof)):
        for size in (40, len(whole) // 2, len(whole) - 1):
            assert "cut short" in refusal(prof, whole[:size])
