"""-analyze-system. The tests look only at the processes that they started."""

import contextlib
import re

import pytest

from harness import jdks
from harness.checks import assert_share, finished
from harness.needs import perf_event_paranoid, require, require_perf_event, require_root
from harness.process import Process, is_alive, wait_until
from harness.stacks import Stacks
from harness.steering import cpu_seconds

OFTEN = ("-knob", "sampling-interval=0.5")


@pytest.fixture
def root_prof(prof):
    require_root()
    require_perf_event()
    return prof


def stacks_of(result, pid):
    """Of the thread that has the most time in a process."""
    rows = result.rows("hotspots", "-group-by", "thread")
    thread = next(row for row in rows if row["PID"] == str(pid))
    weights = result.stacks("-group-by", "thread").weights
    return thread["Process"], Stacks({frames[1:]: weight for frames, weight in weights.items()
                                      if frames[0] == thread["Thread"]})


def test_two_jvms_and_a_c_program_are_resolved(root_prof, workloads):
    commands = [workloads.java(jdks.find_jdk(17), "Spin", 0.3, "forever"),
                workloads.java(jdks.find_jdk(25), "Spin", 0.3, "forever"),
                [workloads.program("spin.c"), 0, "forever"]]
    with contextlib.ExitStack() as started:
        programs = [started.enter_context(Process(command)) for command in commands]
        for program in programs:
            program.wait_for("spun")
        collector = root_prof.start("-collect", "hotspots", "-analyze-system", "-r", "all", *OFTEN)
        wait_until(lambda: "every process" in collector.stderr or collector.status, "the start")
        goals = {program.pid: cpu_seconds(program.pid) + 0.4 for program in programs}
        wait_until(lambda: all(cpu_seconds(pid) >= goal for pid, goal in goals.items()), "work")
        root_prof.run("-command", "stop")
        collector.wait()
        for program in programs:
            assert is_alive(program.pid) and program.stderr == ""
            assert program.stdout == f"spun {program.pid}\n"

    result = root_prof.open("all")
    java = ("java Spin", ["JavaMain", "Spin.main", "Spin.spin"])
    for program, (name, frames) in zip(programs, [java, java, ("spin", ["main", "spin"])]):
        process_name, stacks = stacks_of(result, program.pid)
        assert process_name == name
        assert_share(finished(stacks).through(*frames), stacks, 0.98)

    summary = result.xml("summary", "-limit", 10_000)
    counts = {row.get("name"): int(row.get("count")) for row in summary.find("top-processes")}
    assert counts["java Spin"] >= 2 and counts["spin"] >= 1
    platform = {item.get("id"): item.get("value") for item in summary.find("platform")}
    jvms = {value: key for key, value in platform.items()}
    for program, version in zip(programs, ("17", "25")):
        assert platform[jvms[f"java Spin (PID: {program.pid})"] + ".version"].startswith(version)
    assert platform["target"] == "the whole system" and "command" not in platform


def test_a_program_sets_the_length_and_the_exit_status(root_prof, workloads):
    result = root_prof.collect(["sh", "-c", '"$0" 0.2; exit 7', workloads.program("spin.c")],
                               "-analyze-system", *OFTEN, status=4)
    _, stacks = stacks_of(result, re.search(r"spun (\d+)", result.process.stdout)[1])
    assert_share(stacks.through("main", "spin"), stacks, 0.9)


def test_a_duration_without_a_target_means_the_system(root_prof):
    process = root_prof.run("-collect", "hotspots", "-duration", 0.2)
    assert "as with -analyze-system" in process.stderr and "the whole system" in process.stdout


def test_an_ordinary_user_is_told_what_it_takes(user_prof):
    require(perf_event_paranoid() > 0, "every user may sample the system here")
    process = user_prof.run("-collect", "hotspots", "-analyze-system", "touch", "ran", status=2)
    assert "perf_event_paranoid" in process.stderr and "root" in process.stderr, process
    assert list(user_prof.cwd.iterdir()) == []
