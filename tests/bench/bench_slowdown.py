"""How much each profiler slows a busy Java thread, 60 calls deep: the median time of a slice of
work of about 10 ms, over the same without a profiler. Beside it, "interruptions" compares each
slice with its own pace, so it is blind to a CPU that changes its speed, and to slower code too.
Usage: bench_slowdown.py [ROUNDS]"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from peers import (ASYNC_PROFILER, NONE, PROF, command_under, contestants, in_turn,
                   median_ratio, newest_jdk)

PROGRAM = Path(__file__).with_name("Slices.java")
SLICE_NS = 10_000_000
WARM_SLICES = 250
MOST_OF_ASYNC_PROFILERS_AT_1_MS = 0.6
MOST_WITH_COLLECTOR_AT_10_MS = 0.01

# `cpu_share` is of one CPU, for the process that was started: under prof, the collector.
Run = namedtuple("Run", "slice_ns stretch cpu_share")


def cpu_ns(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def run_of(command, is_collector=False):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        def cpu_and_time():
            return cpu_ns(process.pid) if is_collector else 0, time.monotonic_ns()
        is_warm = "warm\n" in process.stdout
        before = cpu_and_time()
        figures = process.stdout.readline().split()
        after = cpu_and_time()
        _, errors = process.communicate("")
    if process.returncode or not is_warm:
        sys.exit(f"{command[0]} failed: {errors}")
    return Run(*map(float, figures), (after[0] - before[0]) / (after[1] - before[1]))


class Workload:
    def __init__(self, jdk, classes):
        subprocess.run([jdk.javac, "-d", classes, PROGRAM], check=True)
        self.java, self.classes, self.descents = jdk.java, classes, 200
        trial = run_of(self.command([], 100))
        self.descents = round(self.descents * SLICE_NS / trial.slice_ns)

    def command(self, flags, slices):
        return [self.java, *flags, "-cp", self.classes, PROGRAM.stem, WARM_SLICES, slices,
                self.descents]


def compare(workload, names, interval_ms, slices, rounds):
    """Prints and returns each profiler's slowdown, and the collector's share of a CPU."""
    runs = in_turn(names, rounds, lambda name, output: run_of(
        command_under(name, lambda flags: workload.command(flags, slices), interval_ms, output),
        is_collector=name == PROF))

    def excess(name, figure):
        return median_ratio(*([getattr(run, figure) for run in runs[each]]
                              for each in (name, NONE))) - 1
    slowdowns = {name: excess(name, "slice_ns") for name in names if name != NONE}
    collector = statistics.median(run.cpu_share for run in runs[PROF])
    alone_ms = statistics.median(run.slice_ns for run in runs[NONE]) / 1e6
    print(f"Every {interval_ms} ms; alone a slice takes {alone_ms:.2f} ms")
    for name, slowdown in slowdowns.items():
        beside = f"   the collector takes {collector:.2%} of a CPU" if name == PROF else ""
        print(f"  {name:15} {slowdown:6.2%}   interruptions {excess(name, 'stretch'):6.2%}{beside}")
    return slowdowns, collector


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 7
    jdk, names, missed = newest_jdk(), contestants(), []
    print(f"JDK {jdk.version}, medians of {rounds} rounds")
    with tempfile.TemporaryDirectory() as classes:
        workload = Workload(jdk, classes)
        slowdowns, _ = compare(workload, names, 1, 100, rounds)
        if ASYNC_PROFILER in slowdowns:
            print(f"  prof's is {slowdowns[PROF] / slowdowns[ASYNC_PROFILER]:.2f} of "
                  f"{ASYNC_PROFILER}'s")
            if slowdowns[PROF] > MOST_OF_ASYNC_PROFILERS_AT_1_MS * slowdowns[ASYNC_PROFILER]:
                missed.append(f"at 1 ms the limit is {MOST_OF_ASYNC_PROFILERS_AT_1_MS} of "
                              f"{ASYNC_PROFILER}'s")

        # Long enough for all that the collector does from time to time.
        closest = [name for name in names if name in (NONE, PROF, ASYNC_PROFILER)]
        slowdowns, collector = compare(workload, closest, 10, 200, rounds)
        print(f"  prof's with its collector is {slowdowns[PROF] + collector:.2%}")
        if slowdowns[PROF] + collector >= MOST_WITH_COLLECTOR_AT_10_MS:
            missed.append(f"at 10 ms the limit is {MOST_WITH_COLLECTOR_AT_10_MS:.0%}")
    for limit in missed:
        print(f"MISSED: {limit}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
