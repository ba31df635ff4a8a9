"""prof and its peers, each set up to sample a JVM as its users would."""

import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "e2e"), str(TESTS / "accuracy")]

from harness import BUILD, jdks  # noqa: E402

NONE, PROF, PERF, JFR, ASYNC_PROFILER = "no profiler", "prof", "perf", "JFR", "async-profiler"


def newest_jdk():
    return max(jdks.installed_jdks(), key=lambda jdk: jdk.version)


def async_profiler_home():
    home = os.environ.get("ASPROF_HOME")
    if home and not (Path(home) / "lib/libasyncProfiler.so").exists():
        sys.exit(f"ASPROF_HOME is {home}, which has no lib/libasyncProfiler.so; "
                 "set it to the folder that holds async-profiler's bin and lib")
    return home and Path(home)


def contestants():
    """Those that this machine has. Says which it lacks."""
    lacking = {PERF: not shutil.which("perf") and "perf is not installed",
               ASYNC_PROFILER: not async_profiler_home() and "ASPROF_HOME is not set"}
    for reason in filter(None, lacking.values()):
        print(f"left out: {reason}")
    return [name for name in (NONE, PROF, PERF, JFR, ASYNC_PROFILER) if not lacking.get(name)]


def command_under(name, command_with, interval_ms, output):
    """`command_with(flags)` is the command of a JVM with those flags. The profile goes to
    `output`, which must not exist."""
    interval_ns = round(interval_ms * 1e6)
    if name == PROF:
        return [BUILD / "bin/prof", "-collect", "hotspots", "-r", output,
                f"-knob=sampling-interval={interval_ms:g}", "--", *command_with([])]
    if name == PERF:
        return ["perf", "record", "-q", "-g", "-e", "cpu-clock", "-c", interval_ns, "-o", output,
                "--", *command_with(["-XX:+PreserveFramePointer"])]
    if name == JFR:
        return command_with(["-Xlog:jfr+startup=off", f"-XX:StartFlightRecording:filename={output},"
                             f"jdk.ExecutionSample#period={interval_ns}ns"])
    if name == ASYNC_PROFILER:
        return command_with([f"-agentpath:{async_profiler_home()}/lib/libasyncProfiler.so=start,"
                             f"event=cpu,cstack=vmx,interval={interval_ns},loglevel=error,jfr,"
                             f"file={output}"])
    return command_with([])


def in_turn(names, rounds, measure):
    """Each name's list of `measure(name, output)`, a figure a round. Times drift, so the
    contestants alternate, and each round begins with another."""
    figures = {name: [] for name in names}
    for first in range(rounds):
        for i in range(len(names)):
            name = names[(first + i) % len(names)]
            with tempfile.TemporaryDirectory() as folder:
                figures[name].append(measure(name, Path(folder) / "profile"))
    return figures


def median_ratio(figures, bases):
    return statistics.median(figure / base for figure, base in zip(figures, bases))
