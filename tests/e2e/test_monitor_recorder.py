"""The flight recorder: `prof -monitor -collect`."""

import signal
from pathlib import Path

from harness import jdks
from harness.attaching import unique_name
from harness.monitoring import Monitor, own_disk
from harness.needs import require_perf_event, require_tool
from harness.process import wait_until


def recorder(prof, seconds, *arguments):
    require_perf_event()
    return Monitor(prof, "-collect", "hotspots", "-r", "flight", "-ring-buffer", seconds,
                   *arguments)


def captures_of(monitor):
    return monitor.samples(2**62)["recorder"]["captures"]


def test_a_burst_of_writes_trips_the_trigger_and_the_capture_shows_the_writer(
        prof, workloads, tmp_path):
    with own_disk(tmp_path, 64) as device:
        trigger = f"disk.write:{Path(device).name}>1MB/s"
        monitor = recorder(prof, 4, "-knob", "sampling-interval=1", "-trigger", trigger, "--",
                           *workloads.java(jdks.find_jdk(17), "DiskBurst", "cue", device))
        monitor.wait_for("ready")
        monitor.wait_for_samples(3)
        assert captures_of(monitor) == []
        (tmp_path / "cue").touch()
        capture = prof.open(monitor.wait_for(r"saved the capture in (.*)\n")[1])

        capture.assert_whole()
        stacks = capture.stacks()
        assert stacks.through("DiskBurst.main", "DiskBurst.writeBurst").seconds > 0, stacks
        assert f"capture for {trigger}" in capture.report("summary")
        assert "State: collecting" in prof.run("-command", "status", "-r", "flight").stdout
        monitor.process.send_signal(signal.SIGINT)
        monitor.process.wait()
    prof.open("flight").assert_whole()


def test_a_trigger_sees_a_process_that_is_idle_and_small(prof):
    program = prof.cwd / unique_name("idle-")
    program.symlink_to(require_tool("sleep"))
    trigger = f"process.cpu:{program.name}<0.001% for 1s"
    monitor = recorder(prof, 0.2, "-trigger", trigger, "--", program, 1000)
    monitor.wait_for("saved the capture")
    assert captures_of(monitor)[0]["reason"].startswith(f"{trigger}, on {program.name} (")


def test_captures_are_limited_in_rate_and_in_number(prof):
    monitor = recorder(prof, 0.2, "-max-captures", 2, "-min-capture-gap", 1000, "-trigger",
                       "memory.used>0", "-trigger", "memory.used>1", "--", "sleep", 1000)
    monitor.wait_for("saved the capture")
    monitor.wait_for_samples(5)
    assert [capture["reason"] for capture in captures_of(monitor)] == ["memory.used>0"]

    assert monitor.request("capture")[0] == 405
    assert monitor.request("capture", "POST")[0] == 200
    monitor.wait_for("the last capture that -max-captures allows")
    wait_until(lambda: captures_of(monitor)[1]["path"], "the capture to be listed")
    status, reason = monitor.request("capture", "POST")
    assert status == 429 and "-max-captures" in reason
    assert len(list(prof.cwd.glob("flight-snapshot-*"))) == 2
    for path in ("captures/2/", "captures/-1/", "captures/0", "captures/"):
        assert monitor.request(path)[0] == 404


def test_the_target_keeps_its_output_and_its_status_and_ends_the_monitor(prof):
    script = "until [ -e cue ]; do sleep 0.05; done; ls /proc/$$/fd; exit 3"
    monitor = recorder(prof, 60, "-no-summary", "-trigger", "memory.used>0", "-trigger",
                       "disk.write:none>0", "--", "sh", "-c", script)
    monitor.wait_for("taking a capture")
    (prof.cwd / "cue").touch()
    process = monitor.process.wait(4)
    assert process.stdout.split() == ["0", "1", "2"]
    assert "'disk.write:none>0' has nothing to watch" in process.stderr
    assert "capture for memory.used>0" in prof.open("flight").report("summary")
