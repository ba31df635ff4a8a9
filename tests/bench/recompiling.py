"""javac kept busy in one JVM, and how good the stacks of its profile are."""

from typing import NamedTuple

from peers import newest_jdk

from harness.workloads import Workloads
from programs import Programs


def recompiling(folder, seconds, flags=()):
    """The command that compiles the JDK's XML library for so long, printing "compiled N"."""
    jdk = newest_jdk()
    options = Programs(folder, None).javac(jdk).command[1:]
    return Workloads(folder).java(jdk, "Recompile", seconds, *options, flags=flags)


class Quality(NamedTuple):
    samples: int
    whole: int
    unnamed: int
    lost: int

    @classmethod
    def of(cls, result):
        quality = result.json("summary")["quality"]
        return cls(*(quality[name]["value"] for name in cls._fields))

    def __str__(self):
        return (f"{self.whole / self.samples:.2%} whole stacks, "
                f"{self.unnamed / self.samples:.2%} with an unnamed frame, {self.lost} lost")
