"""The unwinder at each single instruction of a JVM's thread, where sampling rarely lands."""

import json

import pytest

from harness import jdks
from harness.process import run

SHAPING = ["-Xmx32m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::interpreted*",
           "-XX:CompileCommand=dontinline,*::apart*"]
BURSTS, STEPS = 80, 400


def step_through(build, folder, command):
    """A fault leaves a snapshot in `folder`, which `step_jvm SNAPSHOT` unwinds again."""
    stepping = run([build / "tests/tools/step_jvm", BURSTS, STEPS, folder, *command])
    totals = json.loads(stepping.stdout)
    assert totals["steps"] == BURSTS * STEPS, stepping
    # The JVM's other threads may change its code between two unwindings.
    assert totals["trailed"] > 0 and totals["misled"] <= 2, stepping
    return totals, stepping


@pytest.mark.parametrize("version, flags", [
    (8, "-XX:+UseParallelGC"),
    (8, "-Xint"),
    (11, "-XX:TieredStopAtLevel=1"),
    (17, "-XX:+UseZGC"),
    (17, "-XX:-TieredCompilation -XX:+UseSerialGC"),
    (21, "-XX:+UseZGC -XX:+ZGenerational"),
    (25, "-XX:+UseG1GC"),
    (25, "-XX:+UseShenandoahGC -XX:+PreserveFramePointer"),
])
def test_calls_stubs_and_exceptions(build, workloads, tmp_path, version, flags):
    command = workloads.java(jdks.find_jdk(version), "Transitions",
                             flags=[*SHAPING, *flags.split()])
    totals, stepping = step_through(build, tmp_path, command)
    assert totals["generated"] > 0, stepping
    # A burst may land in a deoptimisation, whose frames are not yet filled in.
    assert totals["broken"] + totals["unnamed"] <= 3 * STEPS, stepping
    assert totals["broken"] <= STEPS // 4 and totals["jumps"] <= 2, stepping


def test_deoptimised_frames_keep_their_callers(build, workloads, tmp_path, jdk):
    command = workloads.java(jdk, "Deoptimize", flags=[
        *SHAPING, "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=1000"])
    totals, stepping = step_through(build, tmp_path, command)
    assert totals["broken"] <= totals["steps"] // 100 and totals["jumps"] <= 2, stepping
