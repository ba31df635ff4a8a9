"""Time and memory of reports on a very large result. Usage: bench_reports.py [SAMPLES [STACKS]]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("PROF_BUILD", Path(__file__).resolve().parents[2] / "build"))
MOST_SECONDS = 2
MOST_MEGABYTES = 500
LIMITED = ["hotspots", "hotspots -filter thread=odd", "hotspots -filter stack=app.Class1*",
           "hotspots -time-filter 1:"]
OTHERS = ["hotspots -inline-mode off -call-stack-mode user-only", "summary", "timeline",
          "top-down -limit 1000", "callstacks -limit 20", "gprof-cc -limit 100"]


def measure(result, report):
    """Seconds and megabytes."""
    start = time.monotonic()
    process = subprocess.Popen([BUILD / "bin/prof", "-r", result, "-R", *report.split()],
                               stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"-report {report} failed")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def main():
    samples = sys.argv[1] if len(sys.argv) > 1 else "30000000"
    stacks = sys.argv[2] if len(sys.argv) > 2 else "1000000"
    print(f"{int(samples):,} samples over {int(stacks):,} stacks")
    has_missed = False
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "large"
        subprocess.run([BUILD / "tests/tools/make_large_result", result, samples, stacks],
                       check=True)
        for report in LIMITED + OTHERS:
            seconds, megabytes = measure(result, report)
            is_miss = report in LIMITED and (seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES)
            has_missed |= is_miss
            print(f"{report:55} {seconds:6.2f} s {megabytes:5.0f} MB{'  MISSED' * is_miss}")
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
