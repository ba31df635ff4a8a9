"""A running collection of the workload phases.c, which the test moves from phase to phase."""

import os
import re
import signal
import time
from pathlib import Path

from harness.process import wait_until

PHASES = ["first", "second", "third", "end"]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def phases_in(result):
    stacks = result.stacks()
    return [phase for phase in PHASES if stacks.through("main", phase).seconds]


def summary_value(result, section, key):
    return result.json("summary")[section][key]["value"]


class Steered:
    def __init__(self, prof, workloads, *options, interval_ms=1):
        self.prof = prof
        self.result = prof.start_collection([workloads.program("phases.c")], *options,
                                            knobs={"sampling-interval": interval_ms})
        self.process = self.result.process
        self.pid = int(self.process.wait_for(r"first (\d+) ")[1])
        self._phases_to_come = iter(PHASES[1:])

    def command(self, verb, *words, **options):
        return self.prof.run("-command", verb, "-r", self.result.path, *words, **options)

    def status(self):
        return dict(line.split(": ", 1) for line in self.command("status").stdout.splitlines())

    def work(self, seconds=0.15):
        """Waits until the program has used this much more CPU time."""
        goal = cpu_seconds(self.pid) + seconds
        wait_until(lambda: cpu_seconds(self.pid) >= goal, "the program to work")

    def move_on(self):
        """Returns the CPU time that the program had used when the next phase began."""
        os.kill(self.pid, signal.SIGUSR1)
        line = re.compile(rf"{next(self._phases_to_come)} \d+ (\S+)\n")
        return float(wait_until(lambda: line.search(self.process.stdout), "the next phase")[1])

    def let_elapse(self, seconds):
        """By the collection's clock."""
        while (left := seconds - float(self.status()["Elapsed Time"].rstrip("s"))) > 0:
            time.sleep(left)

    def stop(self):
        self.command("stop")
        self.process.wait()
        return self.result
