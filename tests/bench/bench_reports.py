"""Time and memory of reports on a very large result. Usage: bench_reports.py [SAMPLES [STACKS]]"""

import subprocess
import sys
import tempfile
from pathlib import Path

from peers import BUILD
from timing import cost_of, median_cost

ROUNDS = 5
MOST_SECONDS = 1.2
MOST_MEGABYTES = 500
MOST_GROWTH = 10  # from a tenth of the samples
LIMITED = ["hotspots", "hotspots -filter thread=odd", "hotspots -filter stack=app.Class1*",
           "hotspots -time-filter 1:"]
OTHERS = ["hotspots -inline-mode off -call-stack-mode user-only", "summary", "timeline",
          "top-down -limit 1000", "callstacks -limit 20", "gprof-cc -limit 100"]


def make_result(path, samples, stacks):
    subprocess.run([BUILD / "tests/tools/make_large_result", path, str(samples), str(stacks)],
                   check=True)
    return path


def measure(result, report, rounds):
    command = [BUILD / "bin/prof", "-r", result, "-R", *report.split()]
    return median_cost([cost_of(command) for _ in range(rounds)])


def main():
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000_000
    stacks = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
    print(f"{samples:,} samples over {stacks:,} stacks; limits {MOST_SECONDS} s and "
          f"{MOST_MEGABYTES} MB for the first {len(LIMITED)}, which are medians of {ROUNDS} runs")
    has_missed = False
    with tempfile.TemporaryDirectory() as folder:
        large = make_result(Path(folder) / "large", samples, stacks)
        tenth = make_result(Path(folder) / "tenth", samples // 10, stacks)
        for report in LIMITED:
            cost = measure(large, report, ROUNDS)
            growth = cost.seconds / measure(tenth, report, ROUNDS).seconds
            is_miss = (cost.seconds > MOST_SECONDS or cost.megabytes > MOST_MEGABYTES
                       or growth > MOST_GROWTH)
            has_missed |= is_miss
            print(f"{report:53} {cost}  {growth:.1f} times a tenth's{'  MISSED' * is_miss}")
        for report in OTHERS:
            print(f"{report:53} {measure(large, report, 1)}")
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
