"""Threads have their full Java names, and the JVM's own are told from the application's."""

import pytest

from harness.checks import OFTEN, assert_share, stacks_by_thread
from harness.jdks import find_jdk

NAMES = {
    "ThreadNames.keepsItsName": "a-pool-with-a-long-name-1",
    "ThreadNames.renamesItself": "a-pool-with-a-long-name-renamed-by-itself",
    "ThreadNames.isRenamed": "a-pool-with-a-long-name-renamed-by-αnother",
}


def assert_full_names(prof, command, agent):
    threads = stacks_by_thread(prof.collect(command, knobs={**OFTEN, "java-agent": agent}))
    found = {method: [name for name, stacks in threads.items() if stacks.through(method).seconds]
             for method in NAMES}
    assert found == {method: [name] for method, name in NAMES.items()}


@pytest.mark.parametrize("agent", ["auto", "off"])
def test_full_names_also_after_a_rename(prof, every_jdk, workloads, agent):
    assert_full_names(prof, workloads.java(every_jdk, "ThreadNames"), agent)


@pytest.mark.parametrize("version, flags", [
    (17, "-XX:+UseZGC"), (21, "-XX:+UseZGC -XX:+ZGenerational"), (25, "-XX:+UseZGC"),
    (17, "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers"),
    (25, "-XX:+UseCompactObjectHeaders"),
])
def test_full_names_in_other_heap_layouts(prof, workloads, version, flags):
    assert_full_names(prof, workloads.java(find_jdk(version), "ThreadNames", flags=flags.split()),
                      "off")


def assert_kinds(result):
    stacks = result.stacks("-group-by", "thread-kind")
    workers = stacks.where(lambda frames: any(
        frame in ("GangWorker::loop", "GCTaskThread::run", "WorkerThread::run",
                  "ConcurrentGCThread::run") for frame in frames))
    for kind, known in (("JIT", stacks.through("CompileBroker::compiler_thread_loop")),
                        ("GC", workers), ("application", stacks.through("Garbage.churn"))):
        assert_share(known.where(lambda frames: frames[0] == kind), known, 1)


@pytest.mark.parametrize("agent", ["auto", "off"])
def test_thread_kinds(prof, every_jdk, workloads, agent):
    assert_kinds(prof.collect(workloads.java(every_jdk, "Garbage", flags=["-XX:+UseG1GC"]),
                              knobs={**OFTEN, "java-agent": agent}))


@pytest.mark.parametrize("version, collector", [
    (8, "Parallel"), (17, "Parallel"), (17, "Z"), (25, "Z"), (25, "Shenandoah"),
])
def test_thread_kinds_with_other_collectors(prof, workloads, version, collector):
    assert_kinds(prof.collect(workloads.java(find_jdk(version), "Garbage",
                                             flags=[f"-XX:+Use{collector}GC"]), knobs=OFTEN))
