"""The wall time that each profiler adds to a Java program of 0.1 s, at its default interval of
10 ms. prof's includes its summary. Usage: bench_start.py [ROUNDS]"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import ASYNC_PROFILER, NONE, PROF, command_under, contestants, in_turn, newest_jdk
from timing import cost_of

INTERVAL_MS = 10
MOST_OF_ASYNC_PROFILERS = 0.5
PROGRAM = Path(__file__).with_name("Brief.java")


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 15
    jdk = newest_jdk()
    with tempfile.TemporaryDirectory() as classes:
        subprocess.run([jdk.javac, "-d", classes, PROGRAM], check=True)

        def measure(name, output):
            return cost_of(command_under(
                name, lambda flags: [jdk.java, *flags, "-cp", classes, PROGRAM.stem], INTERVAL_MS,
                output)).seconds
        seconds = in_turn(contestants(), rounds, measure)

    bare = seconds.pop(NONE)
    print(f"JDK {jdk.version}, medians of {rounds} rounds; alone the program takes "
          f"{statistics.median(bare):.3f} s")
    added = {name: statistics.median(under - alone for under, alone in zip(times, bare))
             for name, times in seconds.items()}
    for name, more in added.items():
        share = f"   prof adds {added[PROF] / more:.2f} of that" if name != PROF else ""
        print(f"{name:15} adds {more:.3f} s{share}")
    if ASYNC_PROFILER in added and added[PROF] > MOST_OF_ASYNC_PROFILERS * added[ASYNC_PROFILER]:
        print(f"MISSED: the limit is {MOST_OF_ASYNC_PROFILERS} of what {ASYNC_PROFILER} adds")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
