"""Collections on a machine that refuses perf_event, so that `auto` takes signals or ptrace."""

from pathlib import Path

import pytest

from harness.checks import finished, run_under
from harness.margins import least_share
from harness.process import wait_until

SAMPLERS = {"signals": "auto", "ptrace": "off"}  # and the value of java-agent that gets each
READING_CALLS = ("process_vm_readv", "preadv")  # the second is of /proc/PID/mem


def refusing(workloads, *calls):
    """The start of a command that runs under a seccomp filter against these system calls."""
    return [workloads.program("without_call.c", f"-DCALL=SYS_{call}") for call in calls]


@pytest.fixture(name="sw")
def sw_fixture(prof, workloads, monkeypatch, request):
    """prof without perf_event, nor the calls that are its parameter. No test skips for that."""
    monkeypatch.setattr("harness.needs.perf_event_refusal", lambda: None)
    run_under(prof, *refusing(workloads, "perf_event_open", *getattr(request, "param", ())))
    return prof


def also_without(*calls):
    return pytest.mark.parametrize("sw", [calls], indirect=True, ids=["-".join(calls)])


def knobs(sampler="signals"):
    return {"sampling-interval": 1, "java-agent": SAMPLERS[sampler]}


def samplers_of(result):
    return result.json("summary")["platform"]["sampling.samplers"]["value"]


def assert_whole(result, stacks=None):
    """That 99% of the stacks reach their root."""
    stacks = stacks or result.stacks()
    samples = sample_count_of(result) * stacks.share_of(result.stacks())
    assert samples >= 30, stacks
    assert finished(stacks).share_of(stacks) >= least_share(0.99, samples), stacks.unfinished()


def sample_count_of(result):
    return result.json("summary")["quality"]["samples"]["value"]


def wait_for_idle_sampler(pid):
    wait_until(lambda: "prof-samples-" not in Path(f"/proc/{pid}/maps").read_text()
               and not Path(f"/proc/{pid}/timers").read_text(),
               "the sampler to delete its timers and free its buffer")
