"""A large real profile for benchmarks: javac, collected once and kept in the build folder."""

import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "e2e"), str(TESTS / "accuracy")]

from harness import BUILD, jdks  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from programs import Programs  # noqa: E402

FIRST_INTERVAL_MS = 0.1
TIMEOUT = 1800


def sample_count(result):
    return result.json("summary")["quality"]["samples"]["value"]


def javac_result(prof, samples=300_000):
    """A Result of at least so many samples, of javac compiling the JDK's XML library."""
    path = BUILD / f"tests/bench/javac-{samples}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder, Prof(BUILD, Path(folder)) as collector:
            javac = Programs(Path(folder), None).javac(jdks.find_jdk(21)).command
            interval, count = FIRST_INTERVAL_MS * 300_000 / samples, 0
            while count < samples:
                interval *= 0.95 * count / samples if count else 1
                result = collector.start_collection(
                    javac, "-no-summary", knobs={"sampling-interval": f"{interval:.3f}"})
                result.process.wait(timeout=TIMEOUT)
                count = sample_count(result)
            shutil.move(result.path, path)
    return prof.open(path)
