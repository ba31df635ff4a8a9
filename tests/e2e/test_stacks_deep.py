"""A deep stack is whole, or marked [truncated]. It never has a false root."""

import pytest

from harness.checks import OFTEN, assert_share, finished, sample_count, stacks_by_thread, without
from harness.jdks import find_jdk

# Inlining would halve the frames, and compiling a root would make the two differ in size.
MODES = {
    "interpreted": ["-Xint"],
    "compiled": ["-Xbatch", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=dontinline,Recursion::descend"],
}


def collect(prof, command):
    result = prof.collect(command, knobs=OFTEN)
    return result, stacks_by_thread(result)["deep"].through("Recursion.under*")


def assert_no_false_root(stacks, depth):
    def is_true(frames):
        root = "Recursion.left" if "Recursion.underLeft" in frames else "Recursion.right"
        return ("java.lang.Thread.run" in frames and root in frames
                and frames.count("Recursion.descend") == depth)

    false = finished(stacks).where(lambda frames: not is_true(frames))
    assert not false.seconds, (sample_count(false), sample_count(finished(stacks)), [
        [frame for frame in frames if frame != "Recursion.descend"] for frames in false.weights])
    assert_share(without(stacks, stacks.through("[broken]")), stacks, 0.995)


@pytest.mark.parametrize("mode", MODES)
def test_200_calls_fit_in_the_copy(prof, jdk, workloads, mode):
    _, stacks = collect(prof, workloads.java(jdk, "Recursion", 200, 50, 0.002, 0.002,
                                             flags=MODES[mode]))
    assert_no_false_root(stacks, 200)
    assert_share(finished(stacks), stacks, 0.99)


@pytest.mark.parametrize("mode", MODES)
def test_3000_calls_are_finished_by_the_live_read(prof, jdk, workloads, mode):
    # Trust grows with each drain, so prof must keep up, and the run must last for many drains.
    interval_ms = 4
    result = prof.collect(workloads.java(jdk, "Recursion", 3000, 1, 2, 0, flags=MODES[mode]),
                          knobs={"sampling-interval": interval_ms})
    stacks = stacks_by_thread(result)["deep"].through("Recursion.under*")
    assert_no_false_root(stacks, 3000)
    assert finished(stacks).share_of(stacks) > 0.25
    quality = result.json("summary")["quality"]
    for row, part in ("live-read", finished(stacks)), ("truncated", stacks.through("[truncated]")):
        assert quality[row]["value"] >= round(part.seconds * 1000 / interval_ms)


@pytest.mark.parametrize("turns, left, right", [
    (400, 0.001, 0.001), (30, 0.013, 0.013), (3, 0.15, 0.15), (8, 0.1, 0.003),
], ids=["quick", "about-a-drain", "slow", "uneven"])
@pytest.mark.parametrize("mode", MODES)
def test_two_roots_in_turn_are_never_confused(prof, workloads, mode, turns, left, right):
    _, stacks = collect(prof, workloads.java(find_jdk(17), "Recursion", 3000, turns, left, right,
                                             flags=MODES[mode]))
    assert_no_false_root(stacks, 3000)
