"""-collect io: bytes by stack and by file, and the machine's readings."""

import re
from pathlib import Path

import pytest

from harness import attaching, jdks
from harness.browser import chromium
from harness.needs import require_perf_event, require_root
from harness.process import Process
from harness.viewer import Page, open_viewer

CLOSED = "[closed before it was named]"
NO_BYTES = "bytes are not counted"


def start_io(prof, *arguments, analysis="io"):
    require_root()
    require_perf_event()
    result = prof.open(attaching.unique_name("io-"))
    result.process = prof.start("-collect", analysis, "-r", result.path, *arguments)
    return attaching.wait_for_start(result)


def let_work(prof, target):
    """Returns what the workload says that it moved: function, direction, bytes and file."""
    (prof.cwd / "go").touch()
    target.wait_for("done\n")
    return re.findall(r"^(\S+) (read|written) (\d+) (.*)$", target.stdout, re.MULTILINE)


def by_file(result, direction, *arguments):
    """Bytes and calls."""
    rows = result.rows("hotspots", "-metric", direction, "-group-by", "file", *arguments)
    return {row["File"]: (int(row[direction.title()]), int(row["Calls"])) for row in rows}


def assert_moved(result, moves):
    assert len(moves) >= 6
    for function, direction, size, file in moves:
        name = file if file.startswith("tcp") else result.prof.cwd / file
        stacks = result.stacks("-metric", direction, "-filter", f"file={name}")
        credited = sum(stacks.through(function).weights.values())
        assert credited == pytest.approx(int(size), rel=0.02), (function, file, stacks)


def launch(prof, command, analysis="io"):
    result = start_io(prof, "--", *command, analysis=analysis)
    moves = let_work(prof, result.process)
    return attaching.stop(result), moves


def system_items(result):
    return {item.get("id"): item for item in result.xml("summary").find("system")}


@pytest.fixture(scope="module")
def native(module_prof, workloads):
    return launch(module_prof, [workloads.program("transfers.c")])


def test_native_bytes_land_on_their_stacks_and_files(native):
    assert_moved(*native)


def test_totals_by_file_are_exact_and_the_result_is_small(native):
    result, _ = native
    assert by_file(result, "written")[str(result.prof.cwd / "records")] == (20000 * 2012, 40000)
    assert sum(path.stat().st_size for path in result.path.rglob("*.seg")) < 200_000
    assert re.search(r"Top Files Written\n.*\n.*\n.*/records +40.2 MB", result.process.stdout)


def test_a_brief_file_has_its_own_name_or_none(native):
    result, _ = native
    files = by_file(result, "written")
    brief = {name: moved for name, moved in files.items() if "/brief-" in name}
    assert brief and not any(name.endswith("/decoy") for name in files)
    assert all(moved == (int(name.rpartition("-")[2]), 1) for name, moved in brief.items())
    assert sum(size for size, _ in [*brief.values(), files.get(CLOSED, (0, 0))]) == sum(range(301))


def test_java_bytes_land_on_their_stacks_and_files(prof, jdk, workloads):
    assert_moved(*launch(prof, workloads.java(jdk, "Transfers"), analysis="hotspots,io"))


def test_attach(prof, workloads):
    with Process(workloads.java(jdks.system_jdk(), "Transfers"), cwd=prof.cwd) as target:
        target.wait_for("ready\n")
        result = start_io(prof, "-target-pid", target.pid, analysis="io,threading")
        moves = let_work(prof, target)
        assert_moved(attaching.stop(result), moves)


def test_the_bytes_of_threads_that_outran_the_attach_count_once(prof, workloads):
    # Each thread takes six descriptors for each CPU.
    with attaching.Resident([workloads.program("nursery.c"), 450, 20_000]) as nursery:
        attaching.delay_thread_lists(prof, nursery.pid, 50_000)
        result = start_io(prof, "-target-pid", nursery.pid)
        lines = attaching.let_nursery_work(nursery, result)
    rows = result.rows("hotspots", "-metric", "written", "-group-by", "thread")
    assert len(lines) > 200
    assert ({row["TID"]: int(row["Written"]) for row in rows} ==
            {line.split()[0]: len(line) for line in lines})


def test_bytes_before_an_exec_and_an_exit_are_kept(prof):
    script = "printf 12345; exec head -c 700 /dev/zero"
    result = start_io(prof, "--", "sh", "-c", script)
    result.process.wait()
    assert sum(result.stacks("-metric", "written").weights.values()) == 705


def test_a_pause_leaves_bytes_out(prof, workloads):
    result = start_io(prof, "-start-paused", "--", workloads.program("transfers.c"))
    let_work(prof, result.process)
    prof.run("-command", "resume", "-r", result.path)
    assert "Written" not in attaching.stop(result).report("summary").partition("Machine")[0]


def test_readings_are_in_the_summary_and_on_the_timeline(native):
    result, _ = native
    items = system_items(result)
    assert float(items["cpu.use"].get("value")) > 0
    assert int(items["memory.used"].get("value")) > 1 << 20
    assert int(items["net.send.lo"].get("value")) > 0
    with chromium() as driver:
        page = Page(driver).open(open_viewer(result.prof, "file", "-r", result.path),
                                 "view=timeline")
        labels = " ".join(page.texts(".tracks .row .ellipsis"))
        assert all(name in labels for name in ("System", "CPU use", "Memory used", "Network out"))
        page.assert_clean()


@pytest.mark.parametrize("mode", ["auto", "sw"])
def test_an_ordinary_user_gets_waits_and_readings_and_is_told_of_bytes(user_prof, mode):
    script = "echo started >&2; sleep 0.5 | cat"
    result = user_prof.collect(["sh", "-c", script], analysis="io", knobs={"sampling-mode": mode})
    assert re.search(f"{NO_BYTES}.*as root.*started", result.process.stderr, re.DOTALL)
    assert "cpu.use" in system_items(result)
    assert result.stacks("-filter", "file=pipe").seconds > 0.1


def test_the_whole_system_with_bandwidth_in_a_ring_buffer(prof, workloads):
    result = start_io(prof, "-knob", "collect-memory-bandwidth=true", "-ring-buffer=20",
                      "--duration", "unlimited")
    with Process([workloads.program("transfers.c")], cwd=prof.cwd) as target:
        moves = let_work(prof, target)
        attaching.stop(result)
    written = by_file(result, "written", "-filter", f"process={target.pid}")
    assert written[str(prof.cwd / "records")][0] == sum(
        int(size) for _, _, size, file in moves if file == "records")
    has_uncore = any(Path("/sys/bus/event_source/devices").glob("uncore_imc*/events"))
    assert result.process.stderr.count("no uncore counters") == (not has_uncore)
    assert ("memory.read" in system_items(result)) == has_uncore


def test_bandwidth_needs_the_io_analysis(prof):
    refused = prof.run("-collect", "hotspots", "-knob", "collect-memory-bandwidth=true", "--",
                       "true", status=1)
    assert "-collect hotspots,io" in refused.stderr


def test_the_sample_shows_its_many_small_writes(prof):
    result = start_io(prof, "--", jdks.system_jdk().java, "-cp", prof.samples, "Journal", 100)
    result.process.wait()
    rows = result.rows("hotspots", "-metric", "written", "-call-stack-mode", "user-only")
    calls = {row["Function"]: int(row["Calls"]) for row in rows}
    assert calls["Journal.append"] >= 100 * len("order accepted\n")


@pytest.mark.parametrize("work, per_cpu, warnings", [
    (["brief", 0.1, 6000], "false", 1),
    (["brief", 0.1, 6000], "true", 0),
    (["brief", 2, 20], "false", 0)])
def test_a_slowed_start_of_many_threads_is_warned_of(prof, workloads, work, per_cpu, warnings):
    require_root()
    require_perf_event()
    # They are counted once a second.
    command = ["sh", "-c", '"$@" && sleep 1.5', "sh", workloads.program("cpu_users.c"), *work]
    result = prof.collect(command, analysis="io", knobs={"per-cpu": per_cpu})
    assert result.process.stderr.count("slows each start") == warnings
