"""prof's reports of a javac profile against perf's of the same work, and against the tools for
flight recordings, which get prof's own samples. Usage: bench_report_peers.py [SAMPLES [ROUNDS]]"""

import shutil
import sys
import tempfile
from pathlib import Path

from javac_result import javac_perf_data, javac_result, perf_sample_count, sample_count
from peers import BUILD, async_profiler_home, in_turn, median_ratio, newest_jdk
from timing import cost_of, median_cost

from harness.profiler import Prof

HOTSPOTS, TOP_DOWN = "prof -report hotspots", "prof -report top-down"
PERF_FLAT, PERF_TREE = "perf report --no-children -g none", "perf report"
LEAST_SPEEDUP = {PERF_FLAT: 5, PERF_TREE: 50}


def recording_readers(prof, result):
    recording = prof.cwd / "javac.jfr"
    prof.run("-export", "jfr", "-r", result.path, "-report-output", recording)
    jdk, async_profiler = newest_jdk(), async_profiler_home()
    commands = {}
    if jdk.version >= 21:
        commands["jfr view hot-methods"] = [jdk.home / "bin/jfr", "view", "hot-methods", recording]
    if async_profiler:
        commands["jfrconv -o collapsed"] = [async_profiler / "bin/jfrconv", "-o", "collapsed",
                                            recording, prof.cwd / "javac.collapsed"]
    return commands


def measure(prof, samples, rounds):
    """Each command's costs, and the samples that it read. The slow ones run once."""
    result = javac_result(prof, samples)
    quick = {name: [BUILD / "bin/prof", *name.split()[1:], "-r", result.path]
             for name in (HOTSPOTS, TOP_DOWN)}
    slow = recording_readers(prof, result)
    counts = dict.fromkeys([*quick, *slow], sample_count(result))
    with javac_perf_data(samples) as data:
        counts[PERF_FLAT] = counts[PERF_TREE] = perf_sample_count(data)
        quick[PERF_FLAT] = [*PERF_FLAT.split(), "--stdio", "-i", data]
        slow[PERF_TREE] = [*PERF_TREE.split(), "--stdio", "-i", data]
        costs = in_turn(list(quick), rounds, lambda name, _: cost_of(quick[name]))
        costs.update((name, [cost_of(command)]) for name, command in slow.items())
    return costs, counts


def main():
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 7
    if not shutil.which("perf"):
        sys.exit("perf is not installed; on Debian its package is linux-perf")
    with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as prof:
        costs, counts = measure(prof, samples, rounds)

    def seconds_a_sample(name):
        return [cost.seconds / counts[name] for cost in costs[name]] * (rounds // len(costs[name]))
    has_missed = False
    for name, runs in costs.items():
        cost = median_cost(runs)
        line = f"{name:34} {counts[name]:8,} samples {cost} {counts[name] / cost.seconds:10,.0f}/s"
        if name not in (HOTSPOTS, TOP_DOWN):
            ours = TOP_DOWN if name == PERF_TREE else HOTSPOTS
            speedup = median_ratio(seconds_a_sample(name), seconds_a_sample(ours))
            is_miss = speedup < LEAST_SPEEDUP.get(name, 0)
            has_missed |= is_miss
            line += f"   {ours.split()[-1]} is {speedup:.1f} times as fast{'  MISSED' * is_miss}"
        print(line)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
