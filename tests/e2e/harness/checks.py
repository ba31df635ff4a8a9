"""What the tests of stacks, names and loss ask of a result, and do to a collector."""

import contextlib
import re
import shlex
import signal

from harness.margins import least_share
from harness.process import state_of, wait_until
from harness.stacks import Stacks
from harness.workloads import SOURCES

INTERVAL_MS = 0.5
OFTEN = {"sampling-interval": INTERVAL_MS}


def sample_count(stacks):
    """Of a collection with the knobs OFTEN."""
    return round(stacks.seconds * 1000 / INTERVAL_MS)


def without(stacks, part):
    return stacks.where(lambda frames: frames not in part.weights)


def assert_share(part, whole, share):
    """That `part` is at least this share of `whole`, within sampling error."""
    assert sample_count(whole) >= 30, f"too few samples: {whole}"
    assert part.share_of(whole) >= least_share(share, sample_count(whole)), (
        f"{part.share_of(whole):.2%} of {sample_count(whole)} samples, and the rest is "
        f"{without(whole, part)}")


def calling(stacks, *names):
    """The stacks in which these frames call each other directly."""
    chain = ";".join("[^;]*".join(map(re.escape, name.split("*"))) for name in names)
    pattern = re.compile(f"(^|;){chain}(;|$)")
    return stacks.where(lambda frames: pattern.search(";".join(frames)))


def finished(stacks):
    return without(stacks, stacks.unfinished())


def thread_name(title):
    return re.fullmatch(r"(.*) \(TID: \d+\)", title, re.DOTALL)[1]


def stacks_by_thread(result):
    """Threads that share a name are taken together."""
    threads = {}
    for (title, *frames), weight in result.stacks("-group-by", "thread").weights.items():
        weights = threads.setdefault(thread_name(title), Stacks({})).weights
        weights[tuple(frames)] = weights.get(tuple(frames), 0) + weight
    return threads


def marked_line(source, mark):
    """The number of the workload's line that ends in the comment `mark`."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
    return number


@contextlib.contextmanager
def stopped(collector):
    """Holds prof still, while its target runs on."""
    collector.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(collector.pid) == "T", "prof to stop")
    try:
        yield
    finally:
        collector.send_signal(signal.SIGCONT)


def run_under(prof, *launcher):
    """From now on, runs prof as the last arguments of this command."""
    script = prof.cwd / f"launch-{prof.path.name}"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*launcher, prof.path]))} "$@"\n')
    script.chmod(0o755)
    prof.path = script


def set_ulimit(prof, limits):
    run_under(prof, "bash", "-c", f'ulimit {limits} && exec "$@"', "bash")
