"""The three checks of truth of docs/accuracy.md, in short, and checks of the checkers."""

import re
import sys
from typing import NamedTuple

import pytest

from harness import CHECKOUT, jdks
from harness.margins import share_margin, time_margin
from harness.process import run

sys.path.append(str(CHECKOUT / "tests/accuracy"))

from class_path import ClassPath  # noqa: E402
from clocks import TimedRun, measure_shares  # noqa: E402
from edges import Checker, Findings  # noqa: E402
from programs import Programs  # noqa: E402
from samples import HEAP_FRAMES, UNKNOWN, Frame, Profile  # noqa: E402
from wholeness import Wholeness  # noqa: E402

INTERVAL_MS = 0.5

COLLECTORS = {
    "serial": ["-XX:+UseSerialGC"],
    "parallel": ["-XX:+UseParallelGC"],
    "g1": ["-XX:+UseG1GC"],
    "zgc": ["-XX:+UseZGC"],  # generational from JDK 23 on
    "generational-zgc": ["-XX:+UseZGC", "-XX:+ZGenerational"],
    "shenandoah": ["-XX:+UseShenandoahGC"],
}


class Setting(NamedTuple):
    version: int
    collector: str
    agent: bool

    def __str__(self):
        return f"jdk{self.version}-{self.collector}-{'agent' if self.agent else 'outside'}"

    @property
    def jdk(self):
        return jdks.find_jdk(self.version)

    @property
    def flags(self):
        """The heap is small, so that the collector runs and its barriers take their slow paths."""
        return [*COLLECTORS[self.collector], "-Xmx128m"]


# Each JDK with and without the agent, and each collector.
SETTINGS = [
    Setting(8, "parallel", True), Setting(8, "g1", False),
    Setting(11, "g1", True), Setting(11, "serial", False),
    Setting(17, "shenandoah", True), Setting(17, "zgc", False),
    Setting(21, "generational-zgc", True), Setting(21, "parallel", False),
    Setting(25, "serial", True), Setting(25, "zgc", False),
]
WITH_AGENT = [setting for setting in SETTINGS if setting.agent]
# One of each JDK, by turns with and without the agent.
ALTERNATING = [SETTINGS[index] for index in (0, 3, 5, 6, 9)]


@pytest.fixture(scope="module")
def programs(tmp_path_factory, workloads):
    return Programs(tmp_path_factory.mktemp("programs"), workloads)


def is_rare(count, samples, share):
    """Whether `count` of `samples` can come by chance from a true share of at most `share`."""
    return count / samples <= share + share_margin(share, samples)


def assert_true_stacks(profile, jdk, program):
    wholeness = Wholeness(profile)
    assert wholeness.samples > 1000, wholeness
    findings = Findings(profile, ClassPath(jdk.home, program.class_path))
    assert findings.edges > 5 * wholeness.samples, findings
    assert findings.unchecked_edges < 0.2 * findings.edges, findings
    assert is_rare(findings.impossible, wholeness.samples, 0.002), findings.details(3)
    assert is_rare(findings.wrong_lines, wholeness.samples, 0.002), findings.details(3)
    assert is_rare(wholeness.unnamed, wholeness.samples, 0.002), wholeness.details(3)
    return wholeness


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_edges_and_lines_fit_the_bytecode(prof, workloads, programs, setting):
    program = programs.sql(setting.jdk, 1.5, setting.flags)
    timed = TimedRun(prof, workloads, program.command, agent=setting.agent, interval_ms=INTERVAL_MS)
    wholeness = assert_true_stacks(timed.profile, setting.jdk, program)
    assert is_rare(wholeness.samples - wholeness.whole, wholeness.samples, 0.01), \
        wholeness.details(3)


@pytest.mark.parametrize("setting", ALTERNATING, ids=str)
def test_shares_and_time_match_independent_clocks(prof, workloads, setting):
    timed, shares = measure_shares(prof, workloads, setting.jdk, 1.5, setting.flags,
                                   agent=setting.agent, interval_ms=INTERVAL_MS)
    assert shares.samples > 1500, shares
    for share in shares.called + shares.inlined:
        assert share.error < 0.015 + share_margin(share.measured, shares.samples), shares
    assert shares.inlined_samples > 0.5 * shares.samples * sum(share.measured
                                                               for share in shares.inlined), shares
    seconds = timed.accounted_seconds
    assert timed.sampled_seconds == pytest.approx(
        seconds, abs=0.05 * seconds + time_margin(seconds, INTERVAL_MS))


@pytest.mark.parametrize("setting", WITH_AGENT, ids=str)
def test_agent_and_code_heap_agree(build, programs, tmp_path, setting):
    command = programs.sql(setting.jdk, 1, setting.flags).command
    comparison = run([build / "tests/tools/compare_code_maps", build / "lib/libprofagent.so",
                      *command, "wait"], cwd=tmp_path)
    counts = {name: int(value) for name, value in
              re.findall(r"([a-z-]+)=(\d+)", comparison.stdout.splitlines()[-1])}
    assert counts["differences"] == 0, comparison
    if 9 <= setting.version <= 16:
        assert counts["reports-methods"] == counts["methods"] == 0, comparison
    else:
        assert counts["methods"] > 500, comparison
        assert counts["inlined-frames"] > 5000 and counts["lines"] > 5000, comparison


@pytest.mark.parametrize("version", [17, 25], ids="jdk{}".format)
def test_javac_stacks_reach_the_root(prof, programs, version):
    jdk = jdks.find_jdk(version)
    program = programs.javac(jdk)
    result = prof.collect(program.command, "-q", knobs={"sampling-interval": 2})
    wholeness = assert_true_stacks(Profile.read(result.path), jdk, program)
    assert wholeness.whole >= 0.99 * wholeness.samples, wholeness.details(3)


STUB = Frame("stub", "itable stub", "itable stub")
CALL_STUB = Frame("stub", "call_stub", "call_stub")
NATIVE = Frame("native", "JavaCalls::call_helper", "JavaCalls::call_helper")
GAP = Frame("marker", HEAP_FRAMES, HEAP_FRAMES)
BROKEN = Frame("marker", "[broken]", "[broken]")


class TrueStack:
    """A real stack: `root`, then main, measure, round, calledLookUp and TreeMap.get."""

    def __init__(self, frames, classes):
        main = [frame.name for frame in frames].index("Shares.main")
        self.root = frames[:main]
        self.main, self.measure, self.round, self.look_up, self.get = frames[main:main + 5]
        self.classes = classes

    def java(self, **replacements):
        """Its Java frames, with a list of frames in place of some."""
        return [frame for name in ("main", "measure", "round", "look_up", "get")
                for frame in replacements.get(name, [getattr(self, name)])]


@pytest.fixture(scope="module")
def true_stack(module_prof, workloads):
    jdk = jdks.find_jdk(jdks.main_versions()[0])
    # Once it is inlined, the JVM credits nearly all of its code to the caller.
    flags = ["-XX:CompileCommand=dontinline,java.util.TreeMap::get"]
    profile = measure_shares(module_prof, workloads, jdk, 0.3, flags, agent=True,
                             interval_ms=INTERVAL_MS)[0].profile
    wanted = {"Shares.main", "Shares.measure", "java.util.TreeMap.get"}
    frames = next(frames for frames in (profile.frames_of(sample.stack) for sample in
                                        sorted(profile.samples, key=lambda sample: -sample.count))
                  if wanted <= {frame.name for frame in frames})
    return TrueStack(frames, ClassPath(jdk.home, [workloads.classes("Shares")]))


def profile_of(*stacks):
    """One sample of each stack, all of one thread."""
    frames, rows, samples = [None], [None], []
    for stack in stacks:
        for depth, frame in enumerate(stack):
            rows.append([len(rows) - 1 if depth else 0, len(frames)])
            frames.append(frame._asdict())
        samples.append(dict(stack=len(rows) - 1, thread=1, metric="", flags=[], count=1, weight=1))
    return Profile(dict(facts={}, counts={}, threads=[None, {"name": "main"}], frames=frames,
                        stacks=rows, samples=samples))


def renamed(frame, old, new):
    assert old in frame.full_name
    return frame._replace(name=frame.name.replace(old, new),
                          full_name=frame.full_name.replace(old, new))


def without_index(frame):
    return frame._replace(bytecode_index=None)


IMPOSSIBLE = {
    "skipped frame": lambda s: s.java(round=[]),
    "doubled frame": lambda s: s.java(round=[s.round, s.round]),
    "swapped callers": lambda s: s.java(measure=[s.round], round=[s.measure]),
    "stub for a frame": lambda s: s.java(round=[STUB]),
    "call stub alone for a frame": lambda s: s.java(round=[CALL_STUB]),
    "native code without a call stub": lambda s: s.java(round=[s.round, NATIVE]),
    "skipped frame below an unknown index":
        lambda s: s.java(measure=[without_index(s.measure)], round=[]),
    "index of no invoke": lambda s: s.java(round=[s.round._replace(bytecode_index=0)]),
    "callee of another call site":
        lambda s: s.java(look_up=[without_index(renamed(s.look_up, "LookUp", "Chase"))], get=[]),
    "another overload": lambda s: s.java(get=[renamed(s.get, "java.lang.Object", "int")]),
    "unrelated receiver": lambda s: s.java(get=[renamed(s.get, "TreeMap", "HashMap")]),
    "static method of another class":
        lambda s: s.java(look_up=[renamed(s.look_up, "Shares.", "Other.")], get=[]),
}
POSSIBLE = {
    "as sampled": lambda s: s.java(),
    "unknown index": lambda s: s.java(round=[without_index(s.round)]),
    "stub between": lambda s: s.java(round=[s.round, STUB]),
    "call by the VM": lambda s: s.java(round=[NATIVE, CALL_STUB]),
    "marked gap": lambda s: s.java(round=[GAP]),
}


@pytest.mark.parametrize("name", IMPOSSIBLE)
def test_checker_catches(true_stack, name):
    profile = profile_of(true_stack.root + IMPOSSIBLE[name](true_stack))
    assert Findings(profile, true_stack.classes).impossible == 1


@pytest.mark.parametrize("name", POSSIBLE)
def test_checker_accepts(true_stack, name):
    findings = Findings(profile_of(true_stack.root + POSSIBLE[name](true_stack)),
                        true_stack.classes)
    assert findings.edges >= 2 and not findings.unchecked_edges, findings
    assert not findings.faults, findings.details()


def test_checker_catches_a_wrong_line(true_stack):
    frames = true_stack.java(round=[true_stack.round._replace(line=true_stack.round.line + 1)])
    faults = Checker(true_stack.classes).faults_of(true_stack.root + frames)
    assert [(fault.frame.name, fault.callee) for fault in faults] == [("Shares.round", None)]


def test_checker_counts_what_it_cannot_check(true_stack):
    hidden = renamed(true_stack.get, "java.util.TreeMap", "Shares$$Lambda")
    profile = profile_of(true_stack.root + true_stack.java(get=[hidden, true_stack.main]))
    findings = Findings(profile, true_stack.classes)
    assert (findings.edges, findings.unchecked_edges, findings.impossible) == (5, 1, 0)


def test_false_roots_and_missing_names_are_counted(true_stack):
    root, java = true_stack.root, true_stack.java()
    unnamed = Frame("java", UNKNOWN, UNKNOWN)
    wholeness = Wholeness(profile_of(root + java, root, root + java + [unnamed], root[2:] + java,
                                     java, [BROKEN] + java, root + [GAP] + java))
    assert (wholeness.samples, wholeness.whole, wholeness.unnamed) == (7, 3, 1)
