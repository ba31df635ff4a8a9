"""Sets sampled time against clocks that owe nothing to the sampler."""

import os
import re
from typing import NamedTuple

from harness.needs import perf_event_paranoid
from samples import Profile

# These make sure that each method is what its name says by the time that it is measured.
SHARES_FLAGS = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=inline,Shares::inlined*",
                "-XX:CompileCommand=dontinline,Shares::called*"]
# Without the agent or these, the JVM does not record which inlined method an instruction is from.
FINE_INLINING = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


class TimedRun:
    """A collection, and the kernel's account of its JVM as wait4 gave it to the JVM's parent."""

    def __init__(self, prof, workloads, command, *, agent, interval_ms):
        # The JVM is not prof's own child, so the agent is loaded only on request.
        knobs = {"sampling-interval": interval_ms, "java-agent": "on" if agent else "off"}
        self.result = prof.collect([workloads.program("resource_usage.c"), *command], "-q",
                                   knobs=knobs)
        self.profile = Profile.read(self.result.path)
        assert (self.profile.facts.get("jvm.agent") == "loaded") == agent, self.profile.facts

        pid, user, kernel = self.result.process.wait_for(r"usage (\d+) (\S+) (\S+)").groups()
        sees_kernel = (os.geteuid() == 0 and not prof.user) or perf_event_paranoid() < 2
        self.accounted_seconds = float(user) + float(kernel) * sees_kernel
        self.sampled_seconds = sum(sample.weight for sample in self.profile.samples
                                   if self.profile.threads[sample.thread]["pid"] == int(pid)) / 1e9

    @property
    def time_error(self):
        return self.sampled_seconds / self.accounted_seconds - 1


class Share(NamedTuple):
    """A method's part of the time, by the workload's clock and by prof."""
    method: str
    measured: float
    reported: float

    @property
    def error(self):
        return abs(self.reported - self.measured)


class Shares:
    """For a TimedRun of Shares.java. The reported shares are those that a user gets."""

    def __init__(self, run):
        stacks = run.result.stacks().through("Shares.measure")
        printed = re.findall(r"share (\S+) (\S+)", run.result.process.stdout)
        shares = [Share(method, float(measured), stacks.through(method).share_of(stacks))
                  for method, measured in printed]
        self.called = [share for share in shares if ".called" in share.method]
        self.inlined = [share for share in shares if ".inlined" in share.method]
        assert self.called and self.inlined, run.result.process

        self.samples = self.inlined_samples = 0
        for sample in run.profile.samples:
            frames = run.profile.frames_of(sample.stack)
            if any(frame.name == "Shares.measure" for frame in frames):
                self.samples += sample.count
                self.inlined_samples += sample.count * any(
                    frame.inlined and frame.name.startswith("Shares.inlined") for frame in frames)

    def __repr__(self):
        return "\n".join([f"{self.samples} samples, {self.inlined_samples} in inlined methods",
                          *(f"  {method}: measured {measured:.2%}, reported {reported:.2%}"
                            for method, measured, reported in self.called + self.inlined)])


def measure_shares(prof, workloads, jdk, seconds, flags=(), *, agent, interval_ms):
    """Returns the TimedRun and its Shares."""
    flags = [*flags, *SHARES_FLAGS, *([] if agent else FINE_INLINING)]
    run = TimedRun(prof, workloads, workloads.java(jdk, "Shares", seconds, flags=flags),
                   agent=agent, interval_ms=interval_ms)
    return run, Shares(run)
