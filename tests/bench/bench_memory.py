"""How much memory-consumption slows down programs that do little but allocate."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD  # noqa: E402
from harness.jdks import system_jdk  # noqa: E402
from harness.process import run  # noqa: E402
from harness.workloads import Workloads  # noqa: E402


def median_seconds(command, runs, folder):
    def once():
        start = time.monotonic()
        run(command, cwd=folder)
        return time.monotonic() - start
    return statistics.median(once() for _ in range(runs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    collect = [BUILD / "bin/prof", "-collect", "memory-consumption", "-q", "--"]
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        churn = Workloads(Path(folder)).program("allocating.c")
        java = [system_jdk().java, "-Xmn64m", "-cp", BUILD / "share/prof/samples", "Sessions"]
        for name, command, limit in [("malloc and free of 48 bytes", [churn, 8000, "churn"], 2),
                                     ("the sample Sessions", java, 1.5)]:
            alone = median_seconds(command, runs, folder)
            ratio = median_seconds(collect + command, runs, folder) / alone
            print(f"{name}: {alone:.2f} s alone, {ratio:.2f} times that with prof (limit {limit})")
            missed |= ratio > limit
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
