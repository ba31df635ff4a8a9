"""Whether the collector keeps up with 64 busy CPUs at 1 ms, by a replay of javac's raw samples."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from recompiling import Quality, recompiling

from harness import BUILD
from harness.process import run
from harness.profiler import Prof

LEAST_RATE = 64_000
MOST_FLAWED = 0.01
TIMEOUT = 900
# The code and the classes of a sample must still be there when it is replayed.
KEEP_CODE = ["-XX:-MethodFlushing", "-XX:-UseCodeCacheFlushing", "-Xnoclassgc"]


def print_phase(name, phase):
    """Returns whether the collector kept up."""
    unwinding, recording, delivered = (phase["samples"] * 1e9 / phase[key]
                                       for key in ("unwinding_ns", "recording_ns", "wall_ns"))
    print(f"{name:<10} {phase['samples']:7} {unwinding:10.0f} {recording:10.0f} {delivered:10.0f} "
          f"{phase['lost']:6}")
    return min(unwinding, recording) > LEAST_RATE and not phase["lost"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warm", type=int, default=30_000, help="samples before the recording")
    parser.add_argument("--kept", type=int, default=25_600, help="samples in the recording")
    parser.add_argument("--passes", type=int, default=12)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Prof(BUILD, Path(name)) as prof:
        result = prof.open("result")
        replay = run([BUILD / "tests/tools/replay_samples", BUILD / "lib/libprofagent.so",
                      result.path, options.warm, options.kept, options.passes,
                      *recompiling(prof.cwd, TIMEOUT, KEEP_CODE)], cwd=prof.cwd, timeout=TIMEOUT)
        quality = Quality.of(result)
    phases = [json.loads(line) for line in replay.stdout.splitlines() if line.startswith("{")]
    print("Samples a second: of each thread's CPU time, and as delivered in wall time")
    print(f"{'':<10} samples  unwinding  recording  delivered   lost")
    kept_up = [print_phase(*pair) for pair in zip(("first pass", "the others"), phases)]
    print(f"the result, with the warm-up: {quality.samples} samples, {quality}")
    print(f"limits: {LEAST_RATE} for each thread, none lost, {MOST_FLAWED:.0%} flawed stacks")
    # The warm-up's flaws count against the replay too.
    replayed = sum(phase["samples"] for phase in phases)
    flawed = quality.samples - quality.whole + quality.unnamed
    return (not all(kept_up) or quality.samples < options.warm + replayed
            or flawed > MOST_FLAWED * replayed)


if __name__ == "__main__":
    sys.exit(main())
