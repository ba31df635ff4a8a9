"""Reports on a large MPI job and on a quarter of it. Usage: bench_ranks.py [RANKS]"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from bench_reports import BUILD, measure

DESCRIPTORS = 16
MOST_MEGABYTES = 300
MOST_GROWTH = 6  # for four times the ranks; quadratic would be 16
REPORTS = ["summary", "hotspots", "hotspots -group-by rank", "hotspots -filter rank=2",
           "top-down -group-by rank -limit 1000", "timeline"]


def main():
    ranks = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"{ranks // 4:,} and {ranks:,} ranks of 5,000 samples, with {DESCRIPTORS} descriptors")
    has_missed = False
    with tempfile.TemporaryDirectory() as folder:
        results = [Path(folder) / str(count) for count in (ranks // 4, ranks)]
        for result in results:
            subprocess.run([BUILD / "tests/tools/make_job_result", result, result.name], check=True)
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
        for report in REPORTS:
            (small, _, _), (large, _, megabytes) = (measure(result, report, 3)
                                                    for result in results)
            is_miss = large > MOST_GROWTH * small or megabytes > MOST_MEGABYTES
            has_missed |= is_miss
            print(f"{report:40} {small:6.2f} s {large:6.2f} s {large / small:4.1f}x "
                  f"{megabytes:5.0f} MB{'  MISSED' * is_miss}")
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
