"""The options that narrow a collection, and those that contradict each other."""

import os

import pytest

from harness.checks import OFTEN
from harness.margins import time_margin
from harness.needs import require, require_tool
from harness.steering import summary_value


def processes_in(result):
    return {row["Process"]: float(row["CPU Time"])
            for row in result.rows("hotspots", "-group-by", "process")}


def test_cpu_mask(prof, workloads):
    cpus = sorted(os.sched_getaffinity(0))
    require(len(cpus) >= 2, "needs two CPUs")
    script = '"$0" -c "$1" "$2" 0.3 && "$0" -c "$3" "$4" 0.3'
    result = prof.collect(["sh", "-c", script, require_tool("taskset"),
                           cpus[0], workloads.program("spin.c", output="outside"),
                           cpus[1], workloads.program("spin.c", output="inside")],
                          "-cpu-mask", cpus[1], knobs=OFTEN)
    processes = processes_in(result)
    assert processes["inside"] == pytest.approx(0.3, abs=time_margin(0.3, 0.5))
    assert "outside" not in processes
    assert summary_value(result, "platform", "sampling.cpus") == str(cpus[1])
    assert summary_value(result, "overview", "unsampled-time") == 0


@pytest.mark.parametrize("options, follows", [((), True), (("-no-follow-child",), False)])
def test_follow_child(prof, workloads, options, follows):
    script = '"$0" 0.2 && exec "$1" 0.2'
    result = prof.collect(["sh", "-c", script, workloads.program("spin.c", output="child"),
                           workloads.program("spin.c")], *options, knobs=OFTEN)
    processes = processes_in(result)
    assert "spin" in processes and ("child" in processes) == follows
    assert summary_value(result, "overview", "cpu-time") == pytest.approx(
        0.4 if follows else 0.2, abs=time_margin(0.4, 0.5))


@pytest.mark.parametrize("mode, has_java, has_native", [
    ("auto", True, True), ("mixed", True, True), ("native", False, True), ("managed", True, False)])
def test_mrte_mode(prof, jdk, workloads, mode, has_java, has_native):
    result = prof.collect(workloads.java(jdk, "Spin", 0.2), "-mrte-mode", mode, knobs=OFTEN)
    stacks = result.stacks()
    assert stacks.seconds > 0.15
    assert bool(stacks.through("Spin.main", "Spin.spin").seconds) == has_java, stacks
    assert bool(stacks.through("JavaMain").seconds) == has_native, stacks
    assert all(summary_value(result, "split", activity) for activity in ("java", "native"))


@pytest.mark.parametrize("options, has_summary", [
    ("full", True), ("fast", True), ("deferred", False), ("none", False), ("none -summary", True)])
def test_finalization_mode_only_decides_on_the_summary(prof, workloads, options, has_summary):
    result = prof.collect([workloads.program("spin.c"), 0.1], "-finalization-mode",
                          *options.split(), knobs=OFTEN)
    assert ("Elapsed Time" in result.process.stdout) == has_summary
    assert result.stacks().through("main", "spin").seconds == pytest.approx(
        0.1, abs=time_margin(0.1, 0.5))


# No process has this id, so a refusal that fails attaches to nothing.
NO_PID = "2147483647"


@pytest.mark.parametrize("options, cause, remedy", [
    (f"-target-pid {NO_PID} true", "-target-pid and a program", "leave one out"),
    (f"-target-pid {NO_PID} -target-pid {NO_PID}", "one target at a time", "leave one out"),
    (f"-target-pid {NO_PID} -target-process absent-name", "and -target-process", "leave one out"),
    ("-target-process absent-name -analyze-system", "and -analyze-system", "leave one out"),
    ("-target-pid java", "whole number", "-target-process NAME"),
    (NO_PID, "looks like a process id", f"-target-pid {NO_PID}"),
    ("-no-analyze-system -duration 1", "no program given", "-target-pid"),
    (f"-target-pid {NO_PID} -app-working-dir /", "-app-working-dir is for a", "leave it out"),
    (f"-target-pid {NO_PID} -on-stop terminate", "-on-stop terminate is for a", "leave it out"),
    (f"-target-pid {NO_PID} -kill-after 1", "-kill-after is for a", "leave it out"),
    ("-d 0.01 -return-app-exitcode", "-return-app-exitcode is for a", "leave it out"),
    ("-analyze-system -k java-agent=on true", "java-agent=on does not go", "-target-pid"),
    ("-analyze-system -no-follow-child true", "-no-follow-child does not go", "leave one"),
    ("-keep 3 true", "-keep counts", "add -rotate"),
    ("-rotate 1 -keep 0 true", "-keep takes", "from 1"),
    ("-rotate 1 -ring-buffer 1 true", "does not go with -rotate", "with -keep N"),
    ("-ring-buffer 0 true", "-ring-buffer takes", "in seconds"),
    ("-rotate 1h true", "not '1h'", "in seconds"),
    ("-resume-after 5 -duration 5 true", "over before -resume-after", "add the pause"),
    ("-data-limit 1GB true", "not '1GB'", "in megabytes"),
    ("-label name true", "not 'name'", "KEY=VALUE"),
    ("-label =value true", "not '=value'", "KEY=VALUE"),
    ("-label a=1 -label a=2 true", "the label a", "given twice"),
    *((f"-cpu-mask={mask} true", f"not '{mask}'", "such as 0,2-5")
      for mask in ("0x3", "1-0", "0,", "0-", "-1", "0,,1", "0-1-1")),
    ("-cpu-mask 0-99999999999999999999 true", "does not have", "its CPUs are 0 to"),
    ("-mrte-mode manged true", "unknown -mrte-mode", "did you mean managed?"),
    ("-finalization-mode later true", "unknown -finalization-mode", "deferred"),
    ("-agent-token t true", "-agent-token", "-target-pid"),
    (f"-target-pid {NO_PID} -agent-tok t", "unknown option -agent-tok", "-help"),
])
def test_what_makes_no_sense_is_refused(prof, options, cause, remedy):
    process = prof.run("-collect", "hotspots", *options.split(), status=1)
    assert cause in process.stderr and remedy in process.stderr, process
    assert process.stdout == "" and list(prof.cwd.iterdir()) == []
