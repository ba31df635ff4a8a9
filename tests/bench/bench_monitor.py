"""What `prof -monitor` costs: its share of one core, and whether its memory grows."""

import argparse
import contextlib
import ctypes
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD  # noqa: E402
from harness.checks import run_under  # noqa: E402
from harness.monitoring import Monitor  # noqa: E402
from harness.process import Process, children_of, resident_kb  # noqa: E402
from harness.profiler import Prof  # noqa: E402

CPU_LIMIT_PERCENT = 0.5
GROWTH_LIMIT_KB = 256
HISTORY_LENGTH = 1800  # samples, after which the monitor forgets as much as it learns
FASTEST_INTERVAL_MS = 50
CROWD = ["sh", "-c", "for i in $(seq 500); do sleep 1000 & done; echo up; wait"]
AMID_NEW_NAMES = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "sh", "-c",
                  'while :; do sleep 0.1; done & exec "$@"', "-"]


def cpu_seconds(pid):
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def watch(monitor, seconds, pause):
    """Asks for the new samples as the page does."""
    deadline, start = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        start = monitor.samples(start)["next"]
        time.sleep(pause)


def cpu_percent(monitor, wait, seconds):
    before, start = cpu_seconds(monitor.process.pid), time.monotonic()
    wait(seconds)
    return 100 * (cpu_seconds(monitor.process.pid) - before) / (time.monotonic() - start)


@contextlib.contextmanager
def started(interval_ms, *launcher):
    with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as prof:
        if launcher:
            run_under(prof, *launcher)
        monitor = Monitor(prof, interval_ms=interval_ms)
        monitor.wait_for_samples(2)
        yield monitor


def measure_cpu(seconds):
    with started(1000) as monitor:
        shares = {
            "alone": cpu_percent(monitor, time.sleep, seconds),
            "with a page open": cpu_percent(monitor, lambda s: watch(monitor, s, 0.5), seconds),
        }
        with Process(CROWD) as crowd:
            crowd.wait_for("up")
            monitor.wait_for_samples(3)
            shares["with 500 more processes"] = cpu_percent(monitor, time.sleep, seconds)
    for case, share in shares.items():
        print(f"monitor {case}: {share:.3f}% of one core (limit {CPU_LIMIT_PERCENT}%)")
    return max(shares.values()) < CPU_LIMIT_PERCENT


def measure_memory(samples):
    """The history holds each name in it, so the monitor is alone with a steady supply of them."""
    with started(FASTEST_INTERVAL_MS, *AMID_NEW_NAMES) as monitor:
        [pid] = children_of(monitor.process.pid)
        sizes = []
        for goal in (samples, 2 * samples):
            while monitor.samples(2**62)["next"] < goal:
                watch(monitor, 1, 0.1)
            sizes.append(resident_kb(pid))
    print(f"monitor memory: {sizes[0]} kB after {samples} samples, {sizes[1]} kB after twice as "
          f"many (limit +{GROWTH_LIMIT_KB} kB)")
    return sizes[1] - sizes[0] <= GROWTH_LIMIT_KB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each CPU figure")
    parser.add_argument("--samples", type=int, default=HISTORY_LENGTH, help="for each memory size")
    arguments = parser.parse_args()
    return 0 if all([measure_cpu(arguments.seconds), measure_memory(arguments.samples)]) else 1


if __name__ == "__main__":
    sys.exit(main())
