#!/usr/bin/env python3
"""Measures how true prof's stacks and times are, and prints the table of docs/accuracy.md.

Runs the build in $PROF_BUILD. Exits with 1 if a limit fails, and with 2 if it cannot measure.
"""

import argparse
import collections
import gc
import itertools
import os
import pwd
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from class_path import ClassPath  # noqa: E402
from clocks import TimedRun, measure_shares  # noqa: E402
from edges import Findings  # noqa: E402
from harness import BUILD, jdks  # noqa: E402
from harness.profiler import Prof  # noqa: E402
from harness.workloads import Workloads  # noqa: E402
from programs import Programs  # noqa: E402
from wholeness import Wholeness  # noqa: E402

MAX_TURNS = 5

# A column of the table. A limit that is None does not apply.
Column = collections.namedtuple("Column", "title format value least most", defaults=[None, None])


class Row:
    """All that was measured on one JDK, with or without the agent."""

    def __init__(self, jdk, agent):
        self.jdk = jdk
        self.agent = agent
        self.counts = collections.Counter()
        self.time_errors = []
        self.user_time_error = None
        self.shares = None

    def __str__(self):
        return f"JDK {self.jdk.version}, agent {'on' if self.agent else 'off'}"

    def add(self, wholeness, findings):
        self.counts.update(
            samples=wholeness.samples, whole=wholeness.whole, unnamed=wholeness.unnamed,
            scanned=wholeness.scanned, live_read=wholeness.live_read,
            impossible=findings.impossible, wrong_lines=findings.wrong_lines, edges=findings.edges,
            unchecked=findings.unchecked_edges)

    def part(self, name, whole="samples"):
        return self.counts[name] / self.counts[whole] if self.counts[whole] else None

    def share_error(self):
        """In percentage points."""
        return self.shares and 100 * max(share.error
                                         for share in self.shares.called + self.shares.inlined)


def columns(least_samples):
    return [
        Column("Samples", ",", lambda row: row.counts["samples"], least=least_samples),
        Column("Reach the root", ".3%", lambda row: row.part("whole"), least=0.999),
        Column("Impossible edge", ".3%", lambda row: row.part("impossible"), most=0.0005),
        Column("Wrong line", ".3%", lambda row: row.part("wrong_lines"), most=0.0005),
        Column("Unnamed", ".3%", lambda row: row.part("unnamed"), most=0.0005),
        Column("Scanned", ".3%", lambda row: row.part("scanned")),
        Column("Live read", ".3%", lambda row: row.part("live_read")),
        Column("Edges unchecked", ".1%", lambda row: row.part("unchecked", "edges")),
        Column("Share error, points", ".2f", Row.share_error, most=1.5),
        Column("Time error", "+.1%", lambda row: max(row.time_errors, key=abs), -0.05, 0.05),
        Column("As a user", "+.1%", lambda row: row.user_time_error, -0.05, 0.05),
    ]


def table(rows, shown):
    lines = [["JDK", "Agent", *(column.title for column in shown)],
             ["---", "---", *["---:"] * len(shown)]]
    for row in rows:
        lines.append([str(row.jdk.version), "on" if row.agent else "off",
                      *("-" if (value := column.value(row)) is None
                        else format(value, column.format) for column in shown)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def failures(row, shown):
    for title, spec, value_of, least, most in shown:
        value = value_of(row)
        if None not in (value, least) and value < least:
            yield f"{row}: {title} is {value:{spec}}, below {least:{spec}}"
        if None not in (value, most) and value > most:
            yield f"{row}: {title} is {value:{spec}}, above {most:{spec}}"
    if row.shares and not row.shares.inlined_samples:
        yield f"{row}: no sample of the share workload has an inlined frame"


class Bench:
    """Works in `folder`, which every user can read."""

    def __init__(self, folder, options):
        self._folder = folder
        self._options = options
        self._workloads = Workloads(folder)
        self._programs = Programs(folder, self._workloads)
        self._installation = folder / "installation"
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, self._installation / part)
        for path in self._installation.rglob("*"):
            path.chmod(0o755)

    def _prof(self, row, name, user=None):
        home = self._folder / f"jdk{row.jdk.version}-{'on' if row.agent else 'off'}-{name}"
        home.mkdir()
        if user:
            os.chown(home, user.pw_uid, user.pw_gid)
        return Prof(self._installation, home, user)

    def _run(self, row, name, program, user=None):
        with self._prof(row, name, user) as prof:
            run = TimedRun(prof, self._workloads, program.command, agent=row.agent,
                           interval_ms=self._options.interval)
        print(f"{row}, {name}: {run.sampled_seconds:.2f} s sampled of {run.accounted_seconds:.2f}",
              file=sys.stderr)
        return run

    def _measure_stacks(self, row, name, turn):
        program = getattr(self._programs, name)(row.jdk, self._options.seconds)
        run = self._run(row, f"{name}-again{turn}" if turn else name, program)
        wholeness = Wholeness(run.profile)
        findings = Findings(run.profile, ClassPath(row.jdk.home, program.class_path))
        for report in (wholeness, findings):
            print(report.details() if self._options.verbose else "", report, sep="  ",
                  file=sys.stderr)
        row.add(wholeness, findings)
        row.time_errors.append(run.time_error)

    def measure(self, jdk, agent):
        row, seconds = Row(jdk, agent), self._options.seconds
        # A fast machine needs more than one turn of each program for enough samples.
        for turn, name in itertools.product(range(MAX_TURNS), self._options.programs):
            if turn == 0 or row.counts["samples"] < self._options.least_samples:
                self._measure_stacks(row, name, turn)
                gc.collect()
        with self._prof(row, "shares") as prof:
            run, row.shares = measure_shares(prof, self._workloads, jdk, seconds, agent=agent,
                                             interval_ms=self._options.interval)
        print(f"{row}, shares: {row.shares}", file=sys.stderr)
        row.time_errors.append(run.time_error)
        if os.geteuid() == 0:
            row.user_time_error = self._run(row, "sql-as-nobody",
                                            self._programs.sql(jdk, seconds / 2),
                                            pwd.getpwnam("nobody")).time_error
        return row


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--jdks", nargs="+", type=int, default=jdks.ALL_VERSIONS, metavar="N",
                        help="feature versions")
    parser.add_argument("--programs", nargs="+", choices=Programs.NAMES, default=Programs.NAMES,
                        help="whose stacks are checked")
    parser.add_argument("--agent", nargs="+", choices=("on", "off"), default=("on", "off"),
                        help="a row for each")
    parser.add_argument("--seconds", type=float, default=4,
                        help="CPU time of the main thread of each program but javac")
    parser.add_argument("--interval", type=float, default=0.5, metavar="MS", help="between samples")
    parser.add_argument("--least-samples", type=int, default=30_000, metavar="N",
                        help="for a row; the programs run again until it has them")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="work in this new folder, and leave the results there")
    parser.add_argument("-v", "--verbose", action="store_true",
                        help="print each fault, with a whole stack")
    return parser.parse_args()


def measure(options):
    chosen = [jdks.find_jdk(version) for version in options.jdks]
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="prof-accuracy-") as scratch:
        os.chmod(scratch, 0o755)
        if options.keep:
            options.keep.mkdir(parents=True)
        bench = Bench(Path(options.keep or scratch).resolve(), options)
        return [bench.measure(jdk, agent == "on") for jdk in chosen for agent in options.agent]


def main():
    options = parse_options()
    # Python would spend most of its time looking for cycles among a million stacks.
    gc.disable()
    try:
        rows = measure(options)
    except (AssertionError, OSError, pytest.skip.Exception, pytest.fail.Exception) as trouble:
        print(f"cannot measure: {trouble}", file=sys.stderr)
        return 2
    shown = columns(options.least_samples)
    print(table(rows, shown), flush=True)
    failed = [failure for row in rows for failure in failures(row, shown)]
    print("\n".join(failed) or "Every limit holds.", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
