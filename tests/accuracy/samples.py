"""A result's samples, frame by frame, as tests/tools/dump_samples.c prints them."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional

BUILD = Path(os.environ.get("PROF_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()

UNKNOWN = "[unknown]"
HEAP_FRAMES = "[frames on heap]"


class Frame(NamedTuple):
    kind: str
    name: str
    full_name: str
    module: str = ""
    tier: Optional[str] = None
    inlined: bool = False
    line: int = 0
    bytecode_index: Optional[int] = None
    address: str = "0x0"

    def __str__(self):
        if self.kind == "java":
            index = "?" if self.bytecode_index is None else self.bytecode_index
            words = [f"{self.full_name} @{index}", f"line {self.line}", f"[{self.tier}]"]
        else:
            words = [self.name, f"[{self.kind}]", Path(self.module).name]
        return " ".join(words + ["inlined"] * self.inlined
                        + [self.address] * (self.address != "0x0"))


class Sample(NamedTuple):
    """`count` samples that agree in all else. `weight` is their sum."""
    stack: int
    thread: int
    metric: str
    flags: list
    count: int
    weight: int


class Profile:
    """`stacks` holds (caller's stack, frame) pairs. An id is an index, and 0 means none."""

    def __init__(self, dump):
        self.facts = dump["facts"]
        self.counts = dump["counts"]
        self.threads = dump["threads"]
        self.frames = [frame and Frame(**frame) for frame in dump["frames"]]
        self.stacks = dump["stacks"]
        self.samples = [Sample(**sample) for sample in dump["samples"]]

    @classmethod
    def read(cls, result):
        command = [BUILD / "tests/tools/dump_samples", result]
        return cls(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))

    def frames_of(self, stack):
        """From root to leaf."""
        frames = []
        while stack:
            stack, frame = self.stacks[stack]
            frames.append(self.frames[frame])
        return frames[::-1]

    def fold(self, start, step):
        """Folds every stack from its root with step(value, frame). Returns the values by id."""
        values = [start]
        for caller, frame in self.stacks[1:]:
            values.append(step(values[caller], self.frames[frame]))
        return values

    def describe(self, sample, marked=()):
        """The whole stack from its leaf, with an arrow at the `marked` frames."""
        thread = self.threads[sample.thread]
        lines = [f"  thread {thread and thread['name']}, flags: {' '.join(sample.flags) or 'none'}"]
        lines += [f"  {'->' if frame in marked else '  '} {frame}"
                  for frame in reversed(self.frames_of(sample.stack))]
        return "\n".join(lines)
