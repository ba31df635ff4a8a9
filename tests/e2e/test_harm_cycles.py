"""Attaches again and again to a JVM that churns classes. `make soak` does it for longer."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest

from harness.attaching import (Resident, agent_copies, agent_state, start_attach, stop,
                               thread_names, wait_for_cpu, wait_for_idle_agent, wait_for_start)
from harness.jdks import find_jdk
from harness.process import wait_until

CYCLES = int(os.environ.get("SOAK_CYCLES", 20))
VERSIONS = [int(version) for version in os.environ.get("SOAK_JDKS", "17").split()]

# What would grow by itself is fixed, or is touched at the start.
FLAGS = ["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:ReservedCodeCacheSize=16m",
         "-XX:InitialCodeCacheSize=16m", "-XX:+IgnoreUnrecognizedVMOptions",
         "-XX:-UseDynamicNumberOfCompilerThreads", "-XX:-UseDynamicNumberOfGCThreads",
         "-XX:+EnableDynamicAgentLoading"]

# With no prof near it, a JVM that churns classes grows by up to 10 MB. A quiet one shows far less.
CHURN_MARGIN_KB = 20 << 10
QUIET_MARGIN_KB = 1 << 10


def least(measure):
    """The JVM holds a file or some memory for a moment now and then."""
    return min(time.sleep(0.02) or measure() for _ in range(10))


def resources(pid):
    def status(*keys):
        text = Path(f"/proc/{pid}/status").read_text()
        return sum(int(re.search(rf"{key}:\s+(\d+)", text)[1]) for key in keys)
    wait_for_idle_agent(pid)
    return {"threads": least(lambda: len(thread_names(pid))),
            "descriptors": least(lambda: len(os.listdir(f"/proc/{pid}/fd"))),
            "copies of the agent": agent_copies(pid),
            "resident KB": least(lambda: status("RssAnon", "RssShmem")),
            "mapped KB": least(lambda: status("VmData"))}


def cycle(prof, jvm, number, chance):
    result = start_attach(prof, jvm.pid, agent="on")
    if number % 4 == 1:  # at any point of attaching
        time.sleep(chance.uniform(0, 0.1))
    else:
        wait_for_start(result)
        wait_for_cpu(jvm.pid, 0.1)
    if number % 2:
        result.process.send_signal(signal.SIGKILL)
        result.process.wait(-signal.SIGKILL)
    else:
        assert agent_state(stop(result)) == "loaded"
        assert result.stacks().through("*.main").seconds > 0


def assert_no_growth(prof, jvm, margin_kb):
    chance = random.Random(1)
    for number in range(4):
        cycle(prof, jvm, number + 1, chance)
    before = resources(jvm.pid)
    for number in range(CYCLES):
        cycle(prof, jvm, number + 1, chance)
        assert jvm.status is None, jvm
    after = resources(jvm.pid)
    print(f"\n{jvm.command[0]}, {CYCLES} cycles")
    for name in before:
        print(f"  {name}: {before[name]} -> {after[name]}")
    jvm.assert_unharmed()
    assert not jvm.trigger.exists()
    for name in before:
        assert after[name] <= before[name] + margin_kb * name.endswith("KB"), name


@pytest.mark.parametrize("version", VERSIONS, ids="jdk{}".format)
def test_a_jvm_under_class_churn(prof, workloads, version):
    progress = prof.cwd / "unloaded"

    def unloaded():
        return int(wait_until(progress.read_text, "the JVM's progress"))

    with Resident(workloads.java(find_jdk(version), "Churn", progress, flags=FLAGS),
                  cwd=prof.cwd) as jvm:
        assert_no_growth(prof, jvm, CHURN_MARGIN_KB)
        so_far = unloaded()
        print(f"  unloaded classes: {so_far}")
        wait_until(lambda: unloaded() > so_far, "the JVM to go on unloading classes")


@pytest.mark.parametrize("version", VERSIONS, ids="jdk{}".format)
def test_a_quiet_jvm(prof, workloads, version):
    with Resident(workloads.java(find_jdk(version), "Resident", flags=FLAGS), cwd=prof.cwd) as jvm:
        assert_no_growth(prof, jvm, QUIET_MARGIN_KB)
