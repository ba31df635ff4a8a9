"""The collector's CPU time a sample and its memory, while javac compiles again and again."""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from recompiling import Quality, recompiling

from harness import BUILD
from harness.profiler import Prof

MOST_MICROSECONDS = 20
MOST_MEGABYTES = 100


class Mark(NamedTuple):
    samples: int
    cpu_seconds: float
    megabytes: float


def cpu_seconds(pid):
    """Of all its threads, and none of its children. This is clock_getcpuclockid()."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid):
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def watch(result):
    """Returns a Mark after each compilation but the last, the CPU time at the end, and the peak of
    memory. The ended collector is not waited for until its clock has been read."""
    pid, marks, megabytes, compilations = result.process.pid, [], 0, 0
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        megabytes = max(megabytes, peak_megabytes(pid))
        if (count := result.process.stdout.count("compiled ")) > compilations:
            compilations = count
            status = result.prof.run("-command", "status", "-r", result.path, status=None).stdout
            if found := re.search(r"^Samples: (\d+)", status, re.MULTILINE):
                marks.append(Mark(int(found[1]), cpu_seconds(pid), megabytes))
        time.sleep(0.02)
    seconds = cpu_seconds(pid)
    result.process.wait()
    return marks[:compilations - 1], seconds, megabytes


def print_cost(name, start, end):
    samples = end.samples - start.samples
    microseconds = (end.cpu_seconds - start.cpu_seconds) * 1e6 / samples
    print(f"{name:<18} {samples:7} samples, {microseconds:5.1f} µs each, "
          f"{end.megabytes:.0f} MB at most")
    return microseconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name, Prof(BUILD, Path(name)) as prof:
        result = prof.start_collection(recompiling(prof.cwd, seconds), "-no-summary",
                                       knobs={"sampling-interval": 1})
        marks, collector_seconds, megabytes = watch(result)
        quality = Quality.of(result)
    start, end = Mark(0, 0, 0), Mark(quality.samples, collector_seconds, megabytes)
    print_cost("first compilation", start, marks[0])
    middle = min(marks, key=lambda mark: abs(mark.samples - end.samples / 2))
    print_cost("second half", middle, end)
    microseconds = print_cost("whole run", start, end)
    print(quality)
    print(f"limits: {MOST_MICROSECONDS} µs for the whole run, {MOST_MEGABYTES} MB")
    return microseconds > MOST_MICROSECONDS or megabytes >= MOST_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
