"""-collect-with runsa and uarch-exploration."""

import os

import pytest

from harness import attaching, jdks
from harness.needs import (has_pmu, perf_event_paranoid, require, require_perf_event, require_root,
                           require_tool)
from harness.process import Process, run

WRITE = "syscalls:sys_enter_write"
WRITES, NAPS = 100, 60


def start_runsa(prof, events, *arguments):
    require_perf_event()
    result = prof.open(attaching.unique_name("events-"))
    result.process = prof.start("-collect-with", "runsa", "-r", result.path,
                                f"-knob=event-config={events}", *arguments)
    return result


def runsa(prof, events, command):
    result = start_runsa(prof, events, "--", *command)
    result.process.wait()
    return result


def count(result, event, *frames):
    return sum(result.stacks("-metric", event).through(*frames).weights.values())


def lost_samples(result):
    lines = [line for line in result.report("summary").splitlines() if "Lost" in line]
    return int(lines[0].split()[1].replace(",", "")) if lines else 0


def assert_known_events(result):
    lost = lost_samples(result)
    writes = count(result, WRITE, "Events.main", "Events.writeOften", "*write")
    assert max(WRITES - lost, 1) <= writes <= WRITES
    # Preemption adds to these, and a stall longer than the nap can take one away.
    naps = count(result, "context-switches", "Events.main", "Events.nap", "*schedule")
    assert naps >= max(0.9 * NAPS - lost, 1)
    assert count(result, WRITE, "Events.nap") == 0


def test_several_events_land_on_their_java_stacks(prof, jdk, workloads):
    require_root()
    result = runsa(prof, f"{WRITE},context-switches", workloads.java(jdk, "Events", WRITES, NAPS))
    assert_known_events(result)
    assert list(result.rows("hw-events")[0])[:3] == [
        "Function", f"Hardware Event Count:{WRITE}", "Hardware Event Count:context-switches"]
    result.xml("hw-events")
    assert WRITE in result.report("summary")


def test_events_of_a_running_jvm(prof, workloads):
    require_root()
    gate = prof.cwd / "gate"
    with Process(workloads.java(jdks.system_jdk(), "Events", WRITES, NAPS, gate)) as jvm:
        jvm.wait_for("ready")
        result = start_runsa(prof, f"{WRITE},context-switches", "-target-pid", jvm.pid)
        attaching.wait_for_start(result)
        gate.touch()
        result.process.wait()
    assert_known_events(result)


@pytest.mark.parametrize("who", ["prof", "user_prof"])
def test_a_sample_weighs_its_period(request, who, workloads):
    pages, period = 5000, 100
    result = runsa(request.getfixturevalue(who), f"page-faults:sa={period}",
                   [workloads.program("page_toucher.c"), pages])
    # Each CPU counts towards a sample of its own.
    margin = period * (os.cpu_count() + 1 + lost_samples(result))
    assert count(result, "page-faults", "main", "touch_few") == pytest.approx(pages, abs=margin)
    assert count(result, "page-faults", "main", "touch_many") == pytest.approx(3 * pages,
                                                                               abs=margin)


def test_tracefs_is_not_left_mounted(prof):
    require_root()
    script = '"$@" -- grep -c tracefs /proc/self/mounts; grep -c tracefs /proc/self/mounts'
    unmount = "umount -a -l -t tracefs,debugfs; "
    command = [prof.path, "-q", "-collect-with", "runsa", f"-knob=event-config={WRITE}"]
    process = run([require_tool("unshare"), "--mount", "sh", "-c", unmount + script, "-", *command],
                  cwd=prof.cwd, status=1)
    assert process.stdout.split() == ["0", "0"], process
    assert count(prof.open("r000runsa"), WRITE) == 1


@pytest.mark.parametrize("event, remedy", [
    (WRITE, "run prof as root"), ("context-switches", "kernel.perf_event_paranoid=1")])
def test_a_missing_permission_is_named_before_the_target_starts(user_prof, event, remedy):
    require(perf_event_paranoid() == 2, "perf_event_paranoid is not 2")
    process = start_runsa(user_prof, event, "--", "touch", "started").process.wait(2)
    assert event in process.stderr and remedy in process.stderr
    assert not list(user_prof.cwd.iterdir())


@pytest.mark.parametrize("arguments, message", [
    ("-collect-with runsa", "runsa needs the events"),
    ("-collect-with runsa -k event-config=cycels", "no event 'cycels'"),
    ("-collect-with runsa -k event-config=page-faults:sa=0", "sa"),
    ("-collect-with runsa -k event-config=page-faults,page-faults:sa=5", "twice"),
    ("-collect-with runsa -k event-config=page-faults,", "no event ''"),
    ("-collect hotspots -k event-config=page-faults", "use -collect-with runsa"),
    ("-collect runsa", "unknown analysis type"),
])
def test_wrong_events_are_usage_errors(prof, arguments, message):
    assert message in prof.run(*arguments.split(), "--", "true", status=1).stderr
    assert not list(prof.cwd.iterdir())


@pytest.mark.parametrize("arguments", [
    "-collect uarch-exploration", "-collect general-exploration",
    "-collect-with runsa -k event-config=page-faults,r00c0"])
def test_without_a_pmu_prof_names_what_works(prof, arguments):
    require_perf_event()
    if has_pmu():
        pytest.skip("needs a machine without hardware counters")
    process = prof.run(*arguments.split(), "--", "touch", "started", status=2)
    assert "no hardware counters" in process.stderr and "page-faults" in process.stderr
    assert not list(prof.cwd.iterdir())


def test_real_counters_tell_two_walks_apart(prof):
    if not has_pmu():
        pytest.skip("needs hardware counters (a PMU)")
    result = prof.collect([jdks.system_jdk().java, "-cp", prof.samples, "Locality", 10],
                          analysis="uarch-exploration")
    cpi = {row["Function"]: row["CPI Rate"] for row in result.rows("hw-events")}
    assert float(cpi["Locality.sumByColumns"]) > float(cpi["Locality.keepFromSorted"]) > 0
