"""Collections and targets that end at awkward moments."""

import os
import signal

from harness.checks import OFTEN, assert_share, finished, stopped
from harness.margins import time_margin
from harness.needs import require_perf_event
from harness.process import Process, is_alive, wait_until


def test_ctrl_c_is_no_failure_of_a_target_that_dies_of_it_first(prof, workloads):
    result = prof.start_collection([workloads.program("spin.c"), 0.05, "forever"])
    target = int(result.process.wait_for(r"spun (\d+)")[1])
    with stopped(result.process):
        os.killpg(result.process.pid, signal.SIGINT)
        wait_until(lambda: not is_alive(target), "the target to end")
    result.process.wait(0)
    result.assert_whole()


def test_attach_to_a_process_whose_main_thread_has_ended(prof, workloads):
    require_perf_event()
    with Process([workloads.program("awkward_host.c"), "leaderless"]) as target:
        target.wait_for("started")
        prof.run("-collect", "hotspots", "-r", "r", "-d", 1, "-target-pid", target.pid,
                 "-knob", f"sampling-interval={OFTEN['sampling-interval']}")
    stacks = prof.open("r").stacks()
    assert_share(finished(stacks).through("outlive_main"), stacks, 0.99)


def test_a_ring_buffer_counts_no_time_from_before_its_window(prof, workloads):
    result = prof.collect([workloads.program("spin.c"), 2.3], "-ring-buffer", 1, knobs=OFTEN)
    assert result.json("summary")["overview"]["cpu-time"]["value"] <= 1 + time_margin(1, 0.5)


def test_a_result_of_a_moment_pushes_no_whole_one_out(prof):
    require_perf_event()
    collector = prof.start("-collect", "hotspots", "-r", "r{pid}", "-rotate", 3, "-keep", 1,
                           "--", "sleep", 1000)
    wait_until(lambda: list(prof.cwd.glob("r*-001")), "the second result")
    collector.send_signal(signal.SIGTERM)
    collector.wait(0)
    assert sorted(path.name[-3:] for path in prof.cwd.glob("r*")) == ["000", "001"]


def test_the_default_result_is_the_running_one_and_then_the_finished_one(prof):
    running = prof.start_collection(["sleep", 1000])
    wait_until((running.path / "control").exists, "the first collection")
    killed = prof.start_collection(["sleep", 1000])
    wait_until((killed.path / "control").exists, "the second collection")
    killed.process.send_signal(signal.SIGKILL)
    killed.process.wait(None)

    assert f"{running.path.name}-snapshot" in prof.run("-command", "snapshot").stdout
    prof.run("-command", "stop")
    running.process.wait(0)
    summary = prof.run("-report", "summary").stdout
    assert running.path.name in summary and "snapshot" not in summary


def test_threads_and_programs_that_are_just_starting_are_not_broken(prof, workloads):
    script = '"$0" brief 0.1 1000; for i in $(seq 300); do /bin/true; done'
    result = prof.collect(["sh", "-c", script, workloads.program("cpu_users.c")],
                          knobs={"sampling-interval": 0.05})
    quality = result.json("summary")["quality"]
    assert quality["broken"]["percent"] < 0.5, result.stacks().through("[broken]")
