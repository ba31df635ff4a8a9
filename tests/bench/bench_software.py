"""How much each sampler slows a busy thread: the time for which it keeps it from its own code."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD  # noqa: E402
from harness.needs import perf_event_refusal  # noqa: E402
from harness.process import run  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from harness.software import sample_count_of  # noqa: E402
from harness.workloads import Workloads  # noqa: E402

SAMPLERS = {"signals": ("sw", "auto"), "ptrace": ("sw", "off"), "hw": ("hw", "auto")}
LIMIT_PERCENT = {10: 2, 1: 10}  # by the interval in ms


def measure(prof, command, sampler, interval_ms):
    """The share of the thread's time that was taken from it, and the number of samples."""
    mode, agent = SAMPLERS[sampler]
    path = Path(tempfile.mkdtemp(dir=prof.cwd)) / "result"
    process = prof.run("-collect", "hotspots", "-q", "-r", path, f"-knob=sampling-mode={mode}",
                       f"-knob=java-agent={agent}", f"-knob=sampling-interval={interval_ms}",
                       "--", *command)
    return float(process.stdout), sample_count_of(prof.open(path))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each run")
    parser.add_argument("--runs", type=int, default=3, help="of which the least disturbed counts")
    arguments = parser.parse_args()
    samplers = [name for name in SAMPLERS if name != "hw" or not perf_event_refusal()]
    runs, is_met = range(arguments.runs), True
    with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as prof:
        command = [Workloads(Path(folder)).program("stolen_time.c"), arguments.seconds]
        alone = min(float(run(command).stdout) for _ in runs)
        print(f"alone, the machine takes {alone:.2%} of a busy thread's time")
        for interval_ms, limit in LIMIT_PERCENT.items():
            for sampler in samplers:
                stolen, samples = min(measure(prof, command, sampler, interval_ms) for _ in runs)
                percent = 100 * ((1 - alone) / (1 - stolen) - 1)
                print(f"{sampler} at {interval_ms} ms: {percent:.2f}% slower (limit {limit}%), "
                      f"{samples / arguments.seconds:.0f} samples a second")
                is_met &= percent <= limit and samples > 0
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
