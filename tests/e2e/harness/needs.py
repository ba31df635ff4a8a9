"""What a test needs of the machine. If it is not there the test skips, but fails under CI=true."""

import ctypes
import functools
import os
import shutil
import struct
from pathlib import Path

import pytest

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}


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
def perf_event_refusal():
    """Asks the kernel rather than prof, so that a broken prof cannot make its tests skip."""
    software, cpu_clock, size, exclude_kernel_and_hypervisor = 1, 0, 64, 0b11 << 5
    attributes = struct.pack("IIQ24xQ16x", software, size, cpu_clock, exclude_kernel_and_hypervisor)
    libc = ctypes.CDLL(None, use_errno=True)
    fd = libc.syscall(PERF_EVENT_OPEN[os.uname().machine], attributes, 0, -1, -1, ctypes.c_long(0))
    if fd < 0:
        return os.strerror(ctypes.get_errno())
    os.close(fd)
    return None


def require_perf_event():
    require(not perf_event_refusal(), f"perf_event_open: {perf_event_refusal()}; run as root, or "
            "after sysctl kernel.perf_event_paranoid=2")
