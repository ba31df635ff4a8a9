"""Margins that follow from sample counts. At five sigma, chance fails one check in a million."""

import math

SIGMAS = 5


def share_margin(share, samples):
    """How far a sampled share may lie from the true `share`."""
    return SIGMAS * math.sqrt(share * (1 - share) / samples) + 1 / samples


def least_share(share, samples):
    return share - share_margin(share, samples)


def time_margin(seconds, interval_ms):
    """How far sampled time may lie from the true CPU time, were the samples taken at random."""
    interval = interval_ms / 1000
    return (SIGMAS * math.sqrt(seconds / interval) + 1) * interval
