"""Results with known contents, by way of tests/tools/make_result."""

import json

from harness.process import run

MS = 1_000_000


def make_result(prof, frames, *stacks, name="r000hs", thread="main", facts=None, closed=True):
    """`stacks` has a list of (milliseconds, root, ..., leaf) for each thread.

    A text in such a list is the task of the samples after it, and a dict their other fields.
    """
    def encode(sample):
        return [sample[0] * MS, *sample[1:]] if isinstance(sample, tuple) else sample

    description = {
        "closed": closed,
        "facts": facts or {},
        "frames": [{"name": frame} if isinstance(frame, str) else frame for frame in frames],
        "threads": [{"name": thread, "samples": list(map(encode, samples))} for samples in stacks],
    }
    run([prof.root / "tests/tools/make_result", prof.cwd / name],
        input=json.dumps(description).encode())
    return prof.open(name)
