"""The bytes a sample of a javac profile, which has the most code and stacks for its samples."""

import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / part) for part in ("e2e", "accuracy")]

from harness import BUILD  # noqa: E402
from harness.jdks import system_jdk  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from programs import Programs  # noqa: E402

MOST_BYTES_A_SAMPLE = 30


def main():
    with tempfile.TemporaryDirectory() as name, Prof(BUILD, Path(name)) as prof:
        javac = Programs(prof.cwd, None).javac(system_jdk())
        result = prof.collect(javac.command, knobs={"sampling-interval": 1})
        samples = result.stacks().seconds * 1000
        size = sum(path.stat().st_size for path in result.path.rglob("*.seg"))
    print(f"{samples:.0f} samples, {size / samples:.1f} bytes each (limit {MOST_BYTES_A_SAMPLE})")
    return size > MOST_BYTES_A_SAMPLE * samples


if __name__ == "__main__":
    sys.exit(main())
