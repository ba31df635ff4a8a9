"""Java stacks in each mode of the JVM, through its stubs, virtual threads and foreign calls."""

import collections

import pytest

from harness.checks import (OFTEN, assert_share, calling, finished, marked_line, sample_count,
                            stacks_by_thread)
from harness.jdks import find_jdk
from harness.margins import share_margin
from harness.process import run
from harness.workloads import SOURCES

# -Xbatch waits for each compilation, so that a loaded machine runs the same code.
MODES = {
    "default": ([], None),
    "interpreted": (["-Xint"], "interpreted"),
    "C1": (["-XX:TieredStopAtLevel=1", "-Xbatch"], "C1"),
    "C2": (["-XX:-TieredCompilation", "-Xbatch"], "C2"),
}


def seconds_by(result, key, column, function):
    seconds = collections.Counter()
    for row in result.rows("hotspots", "-group-by", f"function,{key}"):
        if row["Function"] == function:
            seconds[row[column]] += float(row["CPU Time"])
    return seconds


def assert_stages(result):
    main = stacks_by_thread(result)["main"]
    inner = main.ending_in("Stages.inner")
    assert inner.seconds > 0.1 and main.ending_in("Stages.main").seconds > 0.1, main
    chain = ["call_stub", "Stages.main", "Stages.outer", "Stages.middle", "Stages.inner"]
    assert_share(calling(finished(inner), *chain), inner, 0.999)
    assert_share(calling(finished(main), *chain[:2]), main.through("Stages.*"), 0.99)
    assert not main.ending_in("Interpreter").seconds, main

    lines = seconds_by(result, "source-line", "Source Line", "Stages.inner")
    for mark, share in (("heavy", 0.75), ("light", 0.25)):
        assert lines[str(marked_line("Stages.java", mark))] / inner.seconds == pytest.approx(
            share, abs=share_margin(share, sample_count(inner))), lines
    lines = seconds_by(result, "source-line", "Source Line", "Stages.main")
    assert lines[str(marked_line("Stages.java", "long"))] > 0.9 * lines.total(), lines


@pytest.mark.parametrize("mode", MODES)
def test_stacks_and_lines_in_each_mode(prof, every_jdk, workloads, mode):
    flags, tier = MODES[mode]
    result = prof.collect(workloads.java(every_jdk, "Stages", 0.2, flags=flags), knobs=OFTEN)
    assert_stages(result)
    # main() is called once, so any compiled code of it was entered on the stack.
    for function in ("Stages.main", "Stages.inner") if tier else ():
        tiers = seconds_by(result, "tier", "Tier", function)
        assert tiers[tier] > 0.8 * tiers.total(), tiers


def test_stacks_and_lines_when_everything_is_compiled(prof, jdk, workloads):
    flags = ["-Xcomp", "-XX:TieredStopAtLevel=3"]
    assert_stages(prof.collect(workloads.java(jdk, "Stages", 0.2, flags=flags), knobs=OFTEN))


def test_interpreted_leaves_are_named_without_stacks(prof, every_jdk, workloads):
    result = prof.collect(workloads.java(every_jdk, "Stages", 0.15, flags=["-Xint"]),
                          knobs={**OFTEN, "enable-stack-collection": "false"})
    stacks = result.stacks()
    for function in ("Stages.main", "Stages.inner"):
        assert stacks.weights.get((function,), 0) > 0.1e6, stacks
    assert "enable-stack-collection" in result.json("summary")["advice"]["partial-stacks"]["detail"]


@pytest.mark.parametrize("agent, flags, is_coarse", [
    ("off", [], True),
    ("off", ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"], False),
    ("auto", [], False),
], ids=["outside", "outside-with-the-flag", "agent"])
def test_coarse_inlining_is_reported(prof, jdk, workloads, agent, flags, is_coarse):
    result = prof.collect(workloads.java(jdk, "Stages", 0.15, flags=["-Xbatch", *flags]),
                          knobs={**OFTEN, "java-agent": agent})
    coarse = result.json("summary")["quality"]["coarse-inlining"]
    if is_coarse:
        assert coarse["value"] > 300, coarse
        assert "-XX:+DebugNonSafepoints" in result.process.stdout
    else:
        assert coarse["percent"] < 1, coarse


@pytest.fixture(scope="module")
def stub_threads(module_prof, every_jdk, workloads):
    flags = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Stubs::fail"]
    return stacks_by_thread(
        module_prof.collect(workloads.java(every_jdk, "Stubs", 0.25, flags=flags), knobs=OFTEN))


@pytest.mark.parametrize("method, callees", [
    ("copy", ["*arraycopy*"]),
    ("checksum", ["java.util.zip.CRC32.update", "updateBytesCRC32"]),
    ("digest", ["java.security.MessageDigest.update", "*implCompress*"]),
    ("power", ["java.math.BigInteger.modPow", "*montgomery_*"]),
    ("clock", ["*clock_gettime*"]),
    ("dispatch", ["*table*"]),
    ("raise", ["Stubs.fail", "java.lang.Throwable.fillInStackTrace", "JVM_FillInStackTrace"]),
])
def test_stubs_are_under_their_java_callers(stub_threads, method, callees):
    thread = stub_threads[method]
    assert_share(finished(thread).through("java.lang.Thread.run", "Stubs.lambda$repeat$*"),
                 thread, 0.98)
    # The thread also reads its CPU clock.
    in_callee = thread.through(callees[-1]).where(lambda frames: "Budget.remains" not in frames)
    assert_share(finished(in_callee).through(f"Stubs.{method}", *callees), in_callee, 0.99)


@pytest.mark.parametrize("version", [21, 25])
@pytest.mark.parametrize("flags", [[], ["-XX:TieredStopAtLevel=1"]], ids=["default", "C1"])
def test_virtual_threads_reach_their_carrier(prof, workloads, version, flags):
    jdk = find_jdk(version)
    result = prof.collect([jdk.java, *flags, "-cp", workloads.classes("VirtualThreads", jdk),
                           "VirtualThreads"], knobs=OFTEN)
    working = result.stacks().ending_in("VirtualThreads.work")
    carried = finished(working).through("java.util.concurrent.ForkJoinWorkerThread.run",
                                        "jdk.internal.vm.Continuation.run")
    assert_share(carried, working, 0.999)

    steady = carried.through("VirtualThreads.steady")
    assert_share(steady.through("java.lang.VirtualThread.run"), steady, 1)
    assert not steady.through("[frames on heap]").seconds, steady

    resumed = carried.where(lambda frames: "VirtualThreads.steady" not in frames)
    with_gap = resumed.through("jdk.internal.vm.Continuation.run", "[frames on heap]")
    assert_share(with_gap.through("[frames on heap]", "VirtualThreads.resumed"), resumed, 0.9)
    assert_share(resumed.where(lambda frames: frames in with_gap.weights
                               or frames.count("VirtualThreads.descend") == 100), resumed, 1)
    assert result.json("summary")["quality"]["heap-frames"]["value"] >= sample_count(with_gap)


@pytest.mark.parametrize("version", [21, 25])
def test_foreign_downcalls_and_upcalls(prof, workloads, tmp_path, version):
    jdk = find_jdk(version)
    run([jdk.javac, "--enable-preview", "--release", version, "-sourcepath", SOURCES,
         "-d", tmp_path, SOURCES / "Foreign.java"])
    threads = stacks_by_thread(prof.collect(
        [jdk.java, "--enable-preview", "--enable-native-access=ALL-UNNAMED", "-cp", tmp_path,
         f"-Dforeign.library={workloads.library('foreign.c')}", "Foreign", 0.4], knobs=OFTEN))
    for name, chain in (("down", ["Foreign.down", "foreign_work"]),
                        ("up", ["Foreign.up", "foreign_call_back", "Foreign.calledBack"])):
        thread = threads[name]
        whole = finished(thread).through("java.lang.Thread.run", "Foreign.repeat")
        assert_share(whole, thread, 0.98)
        assert_share(whole.through(*chain), thread.through(chain[-1]), 0.999)


def test_a_jvm_that_writes_a_class_archive_still_does(prof, jdk, workloads, tmp_path):
    jar, archive = tmp_path / "stages.jar", tmp_path / "stages.jsa"
    run([jdk.home / "bin/jar", "cf", jar, "-C", workloads.classes("Stages"), "."])
    result = prof.collect([jdk.java, f"-XX:ArchiveClassesAtExit={archive}", "-cp", jar, "Stages",
                           0.1], knobs=OFTEN)
    run([jdk.java, "-Xshare:on", f"-XX:SharedArchiveFile={archive}", "-cp", jar, "Stages", 0])
    assert result.stacks().through("Stages.main", "Stages.inner").seconds > 0.05
    assert "class data archive" in result.json("summary")["platform"]["jvm.1.agent"]["value"]
