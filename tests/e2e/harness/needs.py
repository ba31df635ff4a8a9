"""What a test needs of the machine. If it is not there the test skips, but fails under CI=true."""

import ctypes
import functools
import os
import shutil
import struct
from pathlib import Path

import pytest

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
HARDWARE, SOFTWARE = 0, 1


def require(condition, reason):
    """Returns `condition` if it is true."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return condition


def require_tool(name):
    return require(shutil.which(name), f"{name} is not installed; run make test-deps")


def require_root():
    require(os.geteuid() == 0, "needs root")


def perf_event_paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@functools.cache
def perf_event_refusal(event_type=SOFTWARE):
    """Asks the kernel rather than prof, so that a broken prof cannot make its tests skip."""
    clock_or_cycles, size, period, exclude_kernel = 0, 64, 10**9, 1 << 5
    attributes = struct.pack("IIQQ16xQ16x", event_type, size, clock_or_cycles, period,
                             exclude_kernel)
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.syscall(PERF_EVENT_OPEN[os.uname().machine], attributes, 0, -1, -1, ctypes.c_long(0))
    if fd < 0:
        return os.strerror(ctypes.get_errno())
    os.close(fd)
    return None


def has_pmu():
    return not perf_event_refusal(HARDWARE)


def require_perf_event():
    require(not perf_event_refusal(), f"perf_event_open: {perf_event_refusal()}; run as root, or "
            "after sysctl kernel.perf_event_paranoid=2")
