"""How many samples of Java threads reach their thread's root, and have all their names."""

import collections
import functools
import re
import struct
from pathlib import Path
from typing import NamedTuple

from samples import UNKNOWN

THREAD_ENTRY = re.compile(r"(__GI_)?_*clone3?|_start")
PT_LOAD = 1
CLEAR_FRAME_POINTER = b"\x31\xed"  # xor %ebp, %ebp


def code_before(path, address, size):
    image = Path(path).read_bytes()
    table, entry_size, count = struct.unpack_from("<32xQ14xHH", image)
    for entry in range(table, table + count * entry_size, entry_size):
        kind, offset, start, length = struct.unpack_from("<I4xQQ8xQ", image, entry)
        if kind == PT_LOAD and start + size <= address < start + length:
            return image[offset + address - start - size:offset + address - start]
    return b""


@functools.cache
def is_thread_entry(frame):
    """Where clone or _start has no symbol, it is known by how the ABI has it mark its frame."""
    if frame.kind != "native":
        return False
    if frame.name.startswith("func@") and Path(frame.module).is_file():
        return CLEAR_FRAME_POINTER in code_before(frame.module, int(frame.address, 16), 40)
    return bool(THREAD_ENTRY.fullmatch(frame.name))


class Traits(NamedTuple):
    is_whole: bool
    has_java: bool = False
    has_unnamed_java: bool = False


def add_frame(traits, frame):
    traits = traits or Traits(is_thread_entry(frame))
    is_java = frame.kind == "java"
    return Traits(traits.is_whole and frame.kind != "marker", traits.has_java or is_java,
                  traits.has_unnamed_java or (is_java and frame.name == UNKNOWN))


class Wholeness:
    """Counts every sample of each thread that was ever seen in Java code, whatever its leaf."""

    def __init__(self, profile):
        self._profile = profile
        self.samples = self.whole = self.unnamed = self.scanned = self.live_read = 0
        self.faults = collections.Counter()
        self._examples = {}
        traits = profile.fold(None, add_frame)
        traits[0] = Traits(is_whole=False)
        java_threads = {sample.thread for sample in profile.samples
                        if traits[sample.stack].has_java}
        for sample in profile.samples:
            if sample.thread in java_threads:
                self._add(sample, traits[sample.stack])

    def _add(self, sample, traits):
        self.samples += sample.count
        self.whole += sample.count * traits.is_whole
        self.unnamed += sample.count * traits.has_unnamed_java
        self.scanned += sample.count * ("scanned" in sample.flags)
        self.live_read += sample.count * ("live-read" in sample.flags)
        if traits.has_unnamed_java or not traits.is_whole:
            root = " > ".join(f"{frame.tier} Java code" if frame.kind == "java" else frame.name
                              for frame in self._profile.frames_of(sample.stack)[:2])
            text = "an unnamed Java frame" if traits.is_whole else f"no root: {root}"
            text += f" ({' '.join(sample.flags) or 'no flags'})"
            self.faults[text] += sample.count
            self._examples.setdefault(text, sample)

    def __repr__(self):
        return (f"{self.samples} samples of Java threads: {self.samples - self.whole} without a "
                f"root, {self.unnamed} with an unnamed Java frame")

    def details(self, limit=None):
        """Each kind of fault, the commonest first, with one of its stacks."""
        return "".join(f"{count} x {text}\n{self._profile.describe(self._examples[text])}\n\n"
                       for text, count in self.faults.most_common(limit))
