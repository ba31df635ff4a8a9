"""What -collect io costs programs that only write or start threads, and how large its result is."""

import sys
import tempfile
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import BUILD  # noqa: E402
from harness.process import run  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from harness.workloads import Workloads  # noqa: E402

MOST_MICROSECONDS_A_CALL = 5
MOST_RESULT_BYTES = 100_000
THREADS = 40_000


def measure(prof, program, calls, size):
    command = [program, prof.cwd / "file", calls, size]
    alone = min(float(run(command).stdout) for _ in range(2))
    results = [prof.collect(command, "-q", analysis="io") for _ in range(2)]
    profiled = min(float(result.process.stdout) for result in results)
    cost = (profiled - alone) / calls * 1e6
    counted = sum(results[0].stacks("-metric", "written").through("pwrite*").weights.values())
    stored = sum(path.stat().st_size for path in results[0].path.rglob("*.seg"))
    print(f"{calls} writes of {size} bytes: {profiled / alone:.2f} times the CPU time, "
          f"{cost:.1f} us more a call (limit {MOST_MICROSECONDS_A_CALL}), "
          f"{counted / calls / size:.2%} of the bytes on their stack, a result of {stored} bytes")
    return (cost <= MOST_MICROSECONDS_A_CALL and counted >= 0.98 * calls * size
            and stored <= MOST_RESULT_BYTES)


def measure_thread_starts(prof, program):
    command = [program, "brief", 0, THREADS]

    def least_seconds(work):
        return min(timeit.repeat(work, number=1, repeat=3))
    alone = least_seconds(lambda: run(command))
    for per_cpu in ("false", "true"):
        profiled = least_seconds(lambda: prof.collect(command, "-q", analysis="io",
                                                      knobs={"per-cpu": per_cpu}))
        print(f"{THREADS} threads with per-cpu={per_cpu}: "
              f"{(profiled - alone) / THREADS * 1e6:.0f} us more each, all told")


def main():
    calls = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as name, Prof(BUILD, Path(name)) as prof:
        workloads = Workloads(prof.cwd)
        measure_thread_starts(prof, workloads.program("cpu_users.c"))
        program = workloads.program("small_writes.c")
        return not all([measure(prof, program, calls, size) for size in (10, 8192)])


if __name__ == "__main__":
    sys.exit(main())
