"""What sampling cannot see, or loses, is counted and shown."""

import os
import re
import time

import pytest

from harness.checks import INTERVAL_MS, OFTEN, assert_share, finished, set_ulimit, stopped
from harness.margins import time_margin
from harness.needs import perf_event_paranoid, require, require_root
from harness.process import Process


@pytest.fixture
def cpu_users(workloads):
    return workloads.program("cpu_users.c")


def used(result):
    """The user and the kernel seconds by the target's own account."""
    return map(float, re.search(r"used (\S+) (\S+)", result.process.stdout).groups())


def close_to(seconds, interval_ms=INTERVAL_MS):
    return pytest.approx(seconds, abs=time_margin(seconds, interval_ms))


def test_an_ordinary_users_kernel_time_is_shown_as_unsampled(user_prof, cpu_users):
    require(perf_event_paranoid() == 2, "this user may sample the kernel")
    result = user_prof.collect([cpu_users, "reading", 1], knobs=OFTEN)
    summary = result.json("summary")
    assert summary["overview"]["cpu-time"]["value"] == close_to(sum(used(result)))
    unsampled = summary["quality"]["unsampled.kernel"]
    assert unsampled["value"] == close_to(0.5)
    assert "perf_event_paranoid" in unsampled["detail"]
    assert summary["advice"]["hidden-kernel"]["name"] in result.process.stdout
    assert unsampled["name"] in result.process.stdout


def test_root_sees_the_kernel_time_under_its_caller(prof, cpu_users):
    require_root()
    result = prof.collect([cpu_users, "reading", 0.6], knobs=OFTEN)
    assert result.stacks().through("read_zeroes", "*read", "vfs_read").seconds == close_to(0.3)
    assert result.json("summary")["quality"]["unsampled.kernel"]["value"] == 0


def test_short_threads_leave_a_gap_with_advice(prof, cpu_users):
    result = prof.collect([cpu_users, "brief", 1, 2000])
    summary = result.json("summary")
    assert summary["overview"]["cpu-time"]["value"] == pytest.approx(sum(used(result)), rel=0.1)
    assert summary["overview"]["thread-count"]["value"] == 2001
    assert summary["quality"]["unsampled.other"]["percent"] > 25
    assert "per-cpu=true" in summary["advice"]["short-threads"]["detail"]
    assert "per-cpu=true" in result.process.stdout


def test_per_cpu_sees_short_threads_and_only_the_targets(prof, cpu_users):
    require_root()
    interval_ms = 2  # in step with the scheduler's tick, on which a busy CPU switches
    with Process([cpu_users, "reading", 1000]) as bystander:
        bystander.wait_for("started")
        result = prof.collect([cpu_users, "brief", 1, 2000],
                              knobs={"per-cpu": "true", "sampling-interval": interval_ms})
    stacks = result.stacks()
    assert stacks.seconds == close_to(sum(used(result)), interval_ms), stacks
    assert finished(stacks).through("compute").seconds > 1 - time_margin(1, interval_ms), stacks
    assert not stacks.through("read_zeroes").seconds
    assert len(result.rows("hotspots", "-group-by", "process")) == 1
    assert "short-threads" not in result.json("summary")["advice"]


def test_per_cpu_is_refused_with_the_remedy(user_prof, cpu_users):
    require(perf_event_paranoid() > 0, "this user may sample whole CPUs")
    result = user_prof.collect([cpu_users, "steady", 0], knobs={"per-cpu": "true"}, status=2)
    assert f"perf_event_paranoid is {perf_event_paranoid()}" in result.process.stderr
    assert "sysctl kernel.perf_event_paranoid=0" in result.process.stderr
    assert result.process.stdout == "" and not result.path.exists()


@pytest.mark.parametrize("seconds", [2.5, 0.5], ids=["the-target-goes-on", "the-target-ends"])
def test_a_stopped_collector_counts_what_it_lost(prof, cpu_users, seconds):
    result = prof.start_collection([cpu_users, "steady", seconds], knobs=OFTEN)
    result.process.wait_for("started")
    with stopped(result.process):
        if seconds > 2:
            time.sleep(2)
        else:
            result.process.wait_for("used")
    result.process.wait()
    summary = result.json("summary")
    quality = summary["quality"]
    lost = quality["lost.ring-full"]["value"]
    assert lost > 0
    assert (lost + quality["samples"]["value"]) * INTERVAL_MS / 1000 == close_to(seconds)
    assert summary["overview"]["cpu-time"]["value"] == close_to(seconds)
    assert summary["advice"]["lost-samples"]["name"] in result.process.stdout
    assert "short-threads" not in summary["advice"]
    stacks = result.stacks()
    assert_share(finished(stacks).through("main", "compute"), stacks, 0.9)


def test_per_cpu_finds_a_child_whose_fork_was_lost(prof, cpu_users):
    require_root()
    # The first program fills its CPU's ring. The second starts while that is still full.
    command = ["taskset", "-c", min(os.sched_getaffinity(0)),
               "sh", "-c", '"$0" steady 2; "$0" reading 3; true', cpu_users]
    result = prof.start_collection(command, knobs={**OFTEN, "per-cpu": "true"})
    result.process.wait_for("started")
    with stopped(result.process):
        result.process.wait_for("\nstarted")
    result.process.wait()
    assert result.json("summary")["quality"]["lost.ring-full"]["value"] > 0
    assert result.stacks().through("read_zeroes").seconds > 0.5


def test_at_the_shortest_interval_all_time_is_accounted_for(prof, cpu_users):
    result = prof.collect([cpu_users, "steady", 0.3], knobs={"sampling-interval": 0.01})
    summary = result.json("summary")
    assert summary["overview"]["cpu-time"]["value"] == pytest.approx(sum(used(result)), rel=0.2)


def test_two_collectors_under_tight_limits(user_prof, cpu_users):
    set_ulimit(user_prof, "-l 64 -n 256")
    results = [user_prof.start_collection([cpu_users, "crowd", 0.5, 2000], knobs=OFTEN)
               for _ in range(2)]
    for result in results:
        result.process.wait()
        summary = result.json("summary")
        if summary["platform"]["sampling.mode"]["value"] == "sw":
            assert "(64 KB)" in summary["platform"]["sampling.reason"]["value"]
        lost = summary["quality"]["lost"]["value"] * INTERVAL_MS / 1000
        assert finished(result.stacks()).through("main", "compute").seconds + lost > 0.4
        assert summary["overview"]["cpu-time"]["value"] >= 0.45
