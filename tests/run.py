"""Runs the unit test programs and then pytest, and ends with one count over all of them."""

import argparse
import collections
import concurrent.futures
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

UNIT_TIMEOUT = 300
PYTEST_TIMEOUT = 3600
# A test keeps about one core busy. More than a few at once would only disturb each other.
WORKERS = min(len(os.sched_getaffinity(0)), 4)


def describe(counts):
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def fixed_layout_prefix():
    """ASan before GCC 14 crashes at random on kernels that randomise 32 address bits."""
    prefix = ["setarch", os.uname().machine, "--addr-no-randomize"]
    try:
        subprocess.run([*prefix, "true"], check=True, capture_output=True, timeout=UNIT_TIMEOUT)
    except (OSError, subprocess.SubprocessError):
        return []
    return prefix


def count_tap(output):
    counts = collections.Counter()
    for line in re.findall(r"^(?:not )?ok \d+.*", output, re.MULTILINE):
        counts["skipped" if "# SKIP" in line else "passed" if line[0] == "o" else "failed"] += 1
    return counts


def run_unit(command, label):
    environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ,
                   "CMOCKA_MESSAGE_OUTPUT": "TAP"}
    try:
        process = subprocess.run(command, env=environment, timeout=UNIT_TIMEOUT,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT)
        output, status = process.stdout, process.returncode
    except subprocess.TimeoutExpired as timeout:
        output, status = timeout.stdout or b"", "timed out"
    output = output.decode(errors="replace")

    counts = count_tap(output)
    planned = sum(map(int, re.findall(r"^1\.\.(\d+)$", output, re.MULTILINE)))
    ended_well = status == 0 and 0 < planned <= sum(counts.values())
    if not ended_well and not counts["failed"]:
        counts["failed"] = 1
    if counts["failed"]:
        print(f"{output}\nexit status: {status}")
    print(f"  {label:<44} {describe(counts)}", flush=True)
    return counts


def run_pytest():
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = [sys.executable, "-m", "pytest", "tests/e2e", f"--junitxml={report}"]
        if importlib.util.find_spec("xdist"):
            command += [f"--numprocesses={WORKERS}", "--dist=loadfile"]
        status = subprocess.run(command, timeout=PYTEST_TIMEOUT).returncode
        for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
            tags = {child.tag for child in case}
            failed = tags & {"failure", "error"}
            counts["failed" if failed else "skipped" if "skipped" in tags else "passed"] += 1
    if status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="cmocka programs")
    parser.add_argument("--sanitized", nargs="*", default=[], help="those built with sanitizers")
    arguments = parser.parse_args()

    prefix = fixed_layout_prefix()
    units = [([program], Path(program).name) for program in arguments.programs]
    units += [([*prefix, program], f"{Path(program).name} (ASan, UBSan)")
              for program in arguments.sanitized]
    with concurrent.futures.ThreadPoolExecutor(WORKERS) as pool:
        counts = sum(pool.map(lambda unit: run_unit(*unit), units), collections.Counter())
    counts += run_pytest()
    print(describe(counts))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
