"""Each sample has the Java names that were true at its time, while classes come and go."""

import collections
import re
import zipfile

import pytest

from harness.checks import (OFTEN, assert_share, calling, marked_line, stacks_by_thread, stopped,
                            thread_name)
from harness.stacks import Stacks

GUESTS = 120
CHURN = ["-Dguest.seconds=0.01", "-XX:ReservedCodeCacheSize=3m", "-Xmx32m"]


def frames_in_guest(frames):
    """A broken stack counts against us, since it may have been in the guest."""
    if "Unloading.host" in frames:
        return frames[frames.index("Unloading.host") + 1:]
    return frames if frames[0] == "[broken]" else ()


def guest_stacks(result):
    """The samples in guests, and those of them with the right names. None may have a wrong one."""
    assert int(re.search(r"unloaded (\d+)", result.process.stdout)[1]) > GUESTS // 2
    in_guests, named = {}, {}
    for thread, stacks in stacks_by_thread(result).items():
        for frames, weight in stacks.weights.items() if thread.startswith("Guest") else ():
            classes = {frame.split(".")[0] for frame in frames if frame.startswith("Guest")}
            assert classes <= {thread}, f"on the thread {thread}: {frames}"
            callees = frames_in_guest(frames)
            if callees and not re.match("Guest|\\[", callees[0]):
                assert "." not in callees[0], f"another class's method on {thread}: {frames}"
            elif callees:
                in_guests[thread, *frames] = weight
                if callees[0] == f"{thread}.run" and "[unknown]" not in callees:
                    named[thread, *frames] = weight
    return Stacks(in_guests), Stacks(named)


def assert_guests_named(prof, command, agent="auto"):
    in_guests, named = guest_stacks(prof.collect(command, knobs={**OFTEN, "java-agent": agent}))
    assert_share(named, in_guests, 0.99)


def test_unloaded_classes_keep_their_names(prof, every_jdk, workloads):
    assert_guests_named(prof, workloads.java(every_jdk, "Unloading", GUESTS, flags=CHURN))


@pytest.mark.parametrize("flag, agent", [
    ("-XX:-UsePerfData", "auto"), ("-Xint", "auto"), ("-XX:+UseZGC", "off"),
])
def test_unloaded_classes_keep_their_names_with(prof, jdk, workloads, flag, agent):
    assert_guests_named(prof, workloads.java(jdk, "Unloading", GUESTS, flags=[*CHURN, flag]), agent)


@pytest.mark.parametrize("flag", ["-XX:+UsePerfData", "-XX:-UsePerfData"])
def test_a_late_collector_gives_no_name_rather_than_a_wrong_one(prof, jdk, workloads, flag):
    result = prof.start_collection(workloads.java(jdk, "Unloading", GUESTS, flags=[*CHURN, flag]),
                                   knobs=OFTEN)
    for count in (12, 36, 60, 84):
        result.process.wait_for(f"ran {count}\n")
        with stopped(result.process):
            result.process.wait_for(f"ran {count + 12}\n")
    result.process.wait()
    in_guests, named = guest_stacks(result)
    assert_share(named, in_guests, 0.3)
    quality = result.json("summary")["quality"]
    assert quality["unnamed"]["value"] + quality["broken"]["value"] > 0


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_code_at_a_freed_address_has_its_own_name(prof, every_jdk, workloads, collector):
    # The threshold keeps each method's first code in use for long enough to be sampled.
    flags = [f"-XX:+Use{collector}GC", "-Xbatch", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=dontinline,Flushing::work*", "-XX:Tier4InvocationThreshold=500000",
             "-XX:Tier4MinInvocationThreshold=500000"]
    result = prof.collect(workloads.java(every_jdk, "Flushing", flags=flags), knobs=OFTEN)
    named = {thread: {frame for frames in stacks.weights for frame in frames
                      if frame.startswith("Flushing.work")}
             for thread, stacks in stacks_by_thread(result).items() if thread.startswith("work")}
    assert named == {f"work{number}": {f"Flushing.work{number}"} for number in range(8)}


def test_a_sample_is_not_named_after_code_that_came_later(prof, every_jdk, workloads):
    flags = ["-XX:+UseSerialGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=20",
             "-XX:-UseOnStackReplacement", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=compileonly,Replacing::work*",
             "-XX:CompileCommand=compileonly,java.lang.invoke.*::*"]
    stacks = prof.collect(workloads.java(every_jdk, "Replacing", flags=flags), knobs=OFTEN).stacks()
    for caller, own, other in (("left", "Left", "Right"), ("right", "Right", "Left")):
        called = stacks.through(f"Replacing.{caller}")
        assert not called.through(f"Replacing.work{other}").seconds, called
        assert_share(called.through(f"Replacing.work{own}"), called, 0.7)


def test_a_redefined_class_has_the_names_and_lines_of_its_time(prof, every_jdk, workloads):
    jar = prof.cwd / "agent.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF",
                         "Premain-Class: Redefine\nCan-Redefine-Classes: true\n")
    result = prof.collect(workloads.java(every_jdk, "Redefine", 30, 0.02,
                                         flags=[f"-javaagent:{jar}"]), knobs=OFTEN)
    threads = stacks_by_thread(result)
    lines = collections.defaultdict(collections.Counter)
    for row in result.rows("hotspots", "-group-by", "thread,function,source-line"):
        lines[thread_name(row["Thread"]), row["Function"]][row["Source Line"]] += float(
            row["CPU Time"])

    for version, other in (("first", "second"), ("second", "first")):
        stacks, method = threads[version], f"Redefine$Hot.{version}"
        assert not stacks.through(f"Redefine$Hot.{other}").seconds, stacks
        assert_share(calling(stacks, "Redefine.use", "Redefine$Hot.work", method), stacks, 0.9)
        loop = marked_line("Redefine.java", version)
        assert set(lines[version, method]) <= {"", str(loop), str(loop + 1)}
        assert lines[version, method].most_common(1)[0][0] == str(loop)


def test_a_lambda_has_the_same_name_in_every_run(prof, every_jdk, workloads):
    for arguments in ([], ["after-others"]):
        result = prof.collect(workloads.java(every_jdk, "Lambdas", *arguments), knobs=OFTEN)
        burning = result.stacks().ending_in("Budget.burn")
        assert_share(calling(burning, "Lambdas.main", "Lambdas$$Lambda.run",
                             "Lambdas.lambda$main$0", "Budget.burn"), burning, 0.99)
