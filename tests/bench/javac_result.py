"""Large real profiles for benchmarks: javac, recorded once and kept in the build folder."""

import contextlib
import itertools
import re
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "e2e"), str(TESTS / "accuracy")]

from harness import BUILD, jdks  # noqa: E402
from harness.process import run  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from programs import Programs  # noqa: E402

CACHE = BUILD / "tests/bench"
FIRST_INTERVAL_MS = 0.1
TIMEOUT = 1800
PERF_FLAGS = ["-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
              "-XX:+DumpPerfMapAtExit"]


def sample_count(result):
    return result.json("summary")["quality"]["samples"]["value"]


def recorded(path, samples, record, flags=()):
    """Makes `path` unless it exists, from javac compiling the JDK's XML library. The interval
    changes until `record(command, interval_ms, folder)` returns an output of so many samples, and
    if a few attempts can see to it, not many more."""
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        javac = Programs(Path(folder), None).javac(jdks.find_jdk(21), flags=flags).command
        interval = FIRST_INTERVAL_MS * 300_000 / samples
        for attempt in itertools.count(1):
            output, count = record(javac, interval, Path(tempfile.mkdtemp(dir=folder)))
            if count >= samples and (count <= 1.06 * samples or attempt >= 6):
                break
            interval *= max(count, 1) / (1.03 * samples)
        shutil.move(output, path)
    return path


def record_with_prof(command, interval_ms, folder):
    with Prof(BUILD, folder) as prof:
        result = prof.start_collection(command, "-no-summary",
                                       knobs={"sampling-interval": f"{interval_ms:.3f}"})
        result.process.wait(timeout=TIMEOUT)
        return result.path, sample_count(result)


def javac_result(prof, samples=300_000):
    """A Result of at least so many samples."""
    return prof.open(recorded(CACHE / f"javac-{samples}", samples, record_with_prof))


def perf_sample_count(data):
    return int(re.search(r"SAMPLE events: +(\d+)",
                         run(["perf", "report", "--stats", "-i", data]).stdout)[1])


def record_with_perf(command, interval_ms, folder):
    output = folder / "output"
    output.mkdir()
    data = output / "perf.data"
    # The shell says its id, which becomes the JVM's and names its map.
    pid = run(["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-c",
               round(interval_ms * 1e6), "-o", data, "--", "sh", "-c", 'echo $$; exec "$@"', "sh",
               *command], cwd=folder, timeout=TIMEOUT).stdout.split()[0]
    shutil.move(f"/tmp/perf-{pid}.map", output)
    return output, perf_sample_count(data)


@contextlib.contextmanager
def javac_perf_data(samples=300_000):
    """perf's recording of the same work. Meanwhile the JVM's map is where perf looks for it."""
    folder = recorded(CACHE / f"javac-perf-{samples}", samples, record_with_perf, PERF_FLAGS)
    kept = next(folder.glob("perf-*.map"))
    lent = Path("/tmp") / kept.name
    if lent.exists():
        sys.exit(f"{lent} is in the way of the recorded map; remove it, or {folder}")
    try:
        shutil.copy(kept, lent)
        yield folder / "perf.data"
    finally:
        lent.unlink(missing_ok=True)
