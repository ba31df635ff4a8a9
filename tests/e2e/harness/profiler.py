"""Runs prof, and reads its results as a user's script would."""

import contextlib
import csv
import io
import itertools
import json
from xml.etree import ElementTree

from harness.needs import require_perf_event, require_tool
from harness.process import Process, run
from harness.stacks import Stacks


class Prof:
    """One installation, run in the folder `cwd` as `user`. Leaving `with` ends what it started."""

    def __init__(self, root, cwd, user=None):
        self.root = root
        self.path = root / "bin/prof"
        self.samples = root / "share/prof/samples"
        self.cwd = cwd
        self.user = user
        self._started = contextlib.ExitStack()
        self._result_numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._started.close()

    def start(self, *arguments, **options):
        """Starts prof and returns its Process, whose options these are."""
        options = {"cwd": self.cwd, "user": self.user, **options}
        return self._started.enter_context(Process([self.path, *arguments], **options))

    def run(self, *arguments, status=0, **options):
        return self.start(*arguments, **options).wait(status)

    def start_collection(self, target, *arguments, analysis="hotspots", knobs=None, **options):
        """Starts profiling the command `target`. Returns its Result, whose `process` is prof."""
        require_perf_event()
        path = self.cwd / f"result{next(self._result_numbers)}"
        settings = [f"-knob={name}={value}" for name, value in (knobs or {}).items()]
        process = self.start("-collect", analysis, "-r", path, *settings, *arguments, "--", *target,
                             **options)
        return Result(self, path, process)

    def collect(self, target, *arguments, status=0, **options):
        result = self.start_collection(target, *arguments, **options)
        result.process.wait(status)
        return result

    def open(self, path):
        return Result(self, self.cwd / path)


class Result:
    def __init__(self, prof, path, process=None):
        self.prof = prof
        self.path = path
        self.process = process

    def report(self, name, *arguments):
        """The report's text, which must be valid UTF-8."""
        return self.prof.run("-report", name, "-r", self.path, *arguments).output(1).decode()

    def rows(self, name="hotspots", *arguments):
        """The CSV report, as a dict a row."""
        text = self.report(name, "-format", "csv", *arguments)
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def json(self, name, *arguments):
        return json.loads(self.report(name, "-format", "json", *arguments))

    def xml(self, name, *arguments):
        """The XML report's root element, once it has been validated against the schema."""
        document = self.report(name, "-format", "xml", *arguments).encode()
        run([require_tool("xmllint"), "--noout", "--nonet", "--schema",
             self.prof.root / "share/prof/report.xsd", "-"], input=document)
        return ElementTree.fromstring(document)

    def stacks(self, *arguments):
        export = self.prof.run("-export", "collapsed", "-r", self.path, *arguments)
        return Stacks.parse(export.output(1).decode())

    def assert_whole(self):
        """A result that was not closed, or is damaged, opens with a warning."""
        summary = self.prof.run("-report", "summary", "-q", "-r", self.path)
        assert summary.stderr == "" and "Elapsed Time" in summary.stdout, summary
