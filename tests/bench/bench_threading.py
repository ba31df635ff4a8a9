"""What -collect threading costs a target that switches 100,000 times a second, and the size of its
results. Usage: bench_threading.py [SECONDS [RUNS [IDLE_THREADS]]]"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PROF = Path(os.environ.get("PROF_BUILD", CHECKOUT / "build")) / "bin/prof"
SWITCH_RATE = 100_000
MOST_SLOWDOWN = 1.10
MOST_KILOBYTES_A_SECOND = 50
MODES = ["hw", "sw"]


def compile_workload(folder, name):
    subprocess.run(["cc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{CHECKOUT}", "-o",
                    folder / name, CHECKOUT / f"tests/e2e/workloads/{name}.c"], check=True)
    return folder / name


def output_of(command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout


def collect(folder, mode, command):
    """The command's output, and the kilobytes of the result."""
    result = folder / "result"
    output = output_of([PROF, "-q", "-collect", "threading", "-r", result,
                        f"-knob=sampling-mode={mode}", "--", *command])
    size = sum(path.stat().st_size for path in result.rglob("*") if path.is_file())
    shutil.rmtree(result)
    return output, size / 1000


def attached_seconds(folder, mode, command):
    """Of the whole command, to which prof attaches as soon as both threads are there."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as target:
        while len(os.listdir(f"/proc/{target.pid}/task")) < 2:
            time.sleep(0.001)
        output_of([PROF, "-q", "-collect", "threading", "-r", folder / "result",
                   f"-knob=sampling-mode={mode}", "-target-pid", target.pid])
        shutil.rmtree(folder / "result")
        return float(target.stdout.read().split()[0])


def switching_command(program, seconds):
    """Both threads share a CPU, so that each wait is one switch and no wake-up from idle."""
    pinned = ["taskset", "-c", max(os.sched_getaffinity(0)), program]
    work = 3000
    for _ in range(4):
        rate = float(output_of([*pinned, 10_000, work]).split()[1])
        work = max(1, round(work * rate / SWITCH_RATE))
    elapsed = float(output_of([*pinned, 10_000, work]).split()[0])
    return [*pinned, round(10_000 * seconds / elapsed), work]


def report(title, value, unit, limit):
    print(f"{title:44} {value:8.3f} {unit}{'  MISSED' * (value > limit)}")
    return value > limit


def main():
    given = [float(argument) for argument in sys.argv[1:]]
    seconds, runs, idle_threads = given + [3, 25, 2000][len(given):]
    has_missed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = switching_command(compile_workload(folder, "ping_pong"), seconds)
        rates, ratios, sizes = [], {mode: [] for mode in MODES}, {}
        attached = {mode: [] for mode in MODES}
        for _ in range(int(runs)):
            alone, rate = map(float, output_of(command).split())
            rates.append(rate)
            for mode in MODES:
                output, sizes[mode] = collect(folder, mode, command)
                ratios[mode].append(float(output.split()[0]) / alone)
                attached[mode].append(attached_seconds(folder, mode, command) / alone)
        print(f"{statistics.median(rates):,.0f} switches a second")
        idle = [compile_workload(folder, "waits"), "idle", int(idle_threads), 5 * seconds]
        for mode in MODES:
            has_missed |= report(f"{mode}: time, against the target alone",
                                 statistics.median(ratios[mode]), "x", MOST_SLOWDOWN)
            has_missed |= report(f"{mode}: the same, attached",
                                 statistics.median(attached[mode]), "x", MOST_SLOWDOWN)
            has_missed |= report(f"{mode}: its result", sizes[mode] / seconds, "KB/s",
                                 MOST_KILOBYTES_A_SECOND)
            has_missed |= report(f"{mode}: the result of {idle_threads:.0f} idle threads",
                                 collect(folder, mode, idle)[1] / idle[-1], "KB/s",
                                 MOST_KILOBYTES_A_SECOND)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
