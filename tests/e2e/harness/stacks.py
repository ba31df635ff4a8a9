"""Collapsed stacks, and questions about them. Frames match by whole name; `*` is a wildcard."""

import re


def has_in_order(frames, patterns):
    """Whether the patterns match frames in this order, with any others between them."""
    remaining = iter(frames)
    return all(any(pattern.fullmatch(frame) for frame in remaining) for pattern in patterns)


def compile_name(name):
    return re.compile(".*".join(map(re.escape, name.split("*"))))


class Stacks:
    """`weights` maps a tuple of frames, root first, to microseconds."""

    def __init__(self, weights):
        self.weights = weights

    @classmethod
    def parse(cls, text):
        weights = {}
        for line in text.splitlines():
            names, _, weight = line.rpartition(" ")
            frames = tuple(names.split(";"))
            weights[frames] = weights.get(frames, 0) + int(weight)
        return cls(weights)

    def __repr__(self):
        heaviest = sorted(self.weights.items(), key=lambda item: -item[1])[:12]
        return "\n".join([f"{self.seconds} s, of which:",
                          *(f"{weight:>9} {';'.join(frames)}" for frames, weight in heaviest)])

    @property
    def seconds(self):
        return sum(self.weights.values()) / 1e6

    def where(self, predicate):
        return Stacks({frames: weight for frames, weight in self.weights.items()
                       if predicate(frames)})

    def through(self, *names):
        """The stacks that have these frames in this order, from root to leaf."""
        patterns = [compile_name(name) for name in names]
        return self.where(lambda frames: has_in_order(frames, patterns))

    def ending_in(self, name):
        return self.where(lambda frames: compile_name(name).fullmatch(frames[-1]))

    def unfinished(self):
        return self.where(lambda frames: "[truncated]" in frames or "[broken]" in frames)

    def share_of(self, whole):
        assert whole.seconds > 0, "no samples to take a share of"
        return self.seconds / whole.seconds
