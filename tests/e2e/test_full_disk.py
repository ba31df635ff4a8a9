"""A full disk ends a collection cleanly, keeps what was written, and leaves the target alone."""

import errno
import os
from pathlib import Path

import pytest

from harness.attaching import Resident, start_attach, wait_for_cpu, wait_for_start
from harness.checks import run_under
from harness.jdks import system_jdk
from harness.made_results import make_result
from harness.needs import require_root, require_tool
from harness.process import Process, is_alive, wait_until
from harness.profiler import Prof
from harness.steering import Steered, phases_in

FULL = os.strerror(errno.ENOSPC)
PAGE = os.sysconf("SC_PAGE_SIZE")


class Disk:
    """A small file system in a mount namespace of its own. Its `prof` runs in there, and on it."""

    def __init__(self, holder, prof, mount_point):
        self.enter = [require_tool("nsenter"), f"--mount=/proc/{holder.pid}/ns/mnt", "--"]
        self.files = Path(f"/proc/{holder.pid}/root{mount_point}")
        run_under(prof, *self.enter, "env", "-C", mount_point)
        prof.cwd, self.prof = mount_point, prof

    def fill(self, spare_pages=0):
        """Returns once it is full, even if something else is writing too."""
        with open(self.files / "filler", "wb", buffering=0) as filler:
            with pytest.raises(OSError, match=FULL):
                while True:
                    filler.write(bytes(64 * PAGE))
            filler.truncate(filler.tell() - spare_pages * PAGE)

    def names(self):
        return sorted(path.name for path in self.files.iterdir())


@pytest.fixture
def disk(build, tmp_path):
    require_root()
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    script = 'mount -t tmpfs -o size=2m none "$0" && echo mounted && exec sleep infinity'
    with (Process([require_tool("unshare"), "--mount", "sh", "-c", script, mount_point]) as holder,
          Prof(build, tmp_path) as prof):
        holder.wait_for("mounted")
        yield Disk(holder, prof, mount_point)


def wait_until_written(result, *frames):
    wait_until(lambda: result.stacks().through(*frames).seconds, "samples on the disk")


def assert_failed_for_room(process):
    [error] = [line for line in process.wait(2).stderr.splitlines() if "error:" in line]
    assert FULL in error and "make room" in process.stderr, process


def assert_opens_with_warning(result, *frames):
    assert result.stacks().through(*frames).seconds
    assert "ran out of disk space" in result.prof.run("-R", "summary", "-r", result.path).stderr


@pytest.mark.parametrize("mode", ["hw", "sw"])
def test_a_launched_program_runs_to_its_end(disk, workloads, mode):
    run = Steered(disk.prof, workloads, f"-knob=sampling-mode={mode}", interval_ms=0.1)
    wait_until_written(run.result, "main", "first")
    disk.fill()
    wait_until(lambda: f"{FULL}, so the collection stops" in run.process.stderr, "the warning")
    run.move_on()
    run.work(0.05)
    assert is_alive(run.process.pid)  # in a container, our exit would take the program along
    run.move_on()
    run.move_on()
    assert_failed_for_room(run.process)
    assert f"before the failure is in {run.result.path}" in run.process.stderr
    assert_opens_with_warning(run.result, "main", "first")
    assert phases_in(run.result) == ["first"]


def test_an_attached_jvm_is_let_go(disk, workloads):
    with Resident([*disk.enter, *workloads.java(system_jdk(), "Resident")]) as jvm:
        result = wait_for_start(start_attach(disk.prof, jvm.pid, interval_ms=0.1))
        wait_until_written(result, "Resident.main")
        disk.fill()
        assert_failed_for_room(result.process)
        jvm.assert_unharmed()
        assert_opens_with_warning(result, "Resident.main")


@pytest.mark.parametrize("spare_pages", [0, 1])
def test_a_rotation_leaves_no_result_that_does_not_open(disk, workloads, spare_pages):
    """A result takes a page for its format file and one for its segment."""
    run = Steered(disk.prof, workloads, "-rotate", 0.2, interval_ms=10)
    wait_for_cpu(run.pid, 0.1)
    disk.fill(spare_pages)
    wait_until(lambda: "the collection stops" in run.process.stderr, "the warning")
    for _ in range(3):
        run.move_on()
    assert_failed_for_room(run.process)
    _, *results = disk.names()
    assert f"before the failure is in {disk.prof.cwd / results[-1]}" in run.process.stderr
    for name in results:
        disk.prof.run("-report", "summary", "-r", name)


@pytest.mark.parametrize("spare_pages", [0, 1])
def test_a_collection_without_room_does_not_start(disk, spare_pages):
    disk.fill(spare_pages)
    process = disk.prof.start_collection(["echo", "started"]).process
    assert_failed_for_room(process)
    assert process.stdout == "" and disk.names() == ["filler"]


def test_a_snapshot_without_room_does_not_end_the_collection(disk, workloads):
    run = Steered(disk.prof, workloads, "-start-paused")
    disk.fill(spare_pages=1)
    assert FULL in run.command("snapshot", status=2).stderr
    (disk.files / "filler").unlink()
    run.stop().assert_whole()
    assert disk.names() == [run.result.path.name]


@pytest.mark.parametrize("action", [
    "-report hotspots", "-report summary -format html", "-export collapsed", "-export pprof",
    "-archive"])
def test_an_output_is_written_whole_or_not_at_all(disk, prof, action):
    result = make_result(prof, ["work"], [(10, 0)])
    (disk.files / "out").write_text("earlier")
    disk.fill()
    process = disk.prof.start(*action.split(), "-r", result.path, "-report-output=out")
    assert_failed_for_room(process)
    assert (disk.files / "out").read_text() == "earlier" and disk.names() == ["filler", "out"]


def test_an_import_leaves_no_half_result(disk, prof):
    stacks = prof.cwd / "stacks.txt"
    stacks.write_text("".join(f"main;f{number * 7919 % 100003} 1\n" for number in range(20000)))
    disk.fill(spare_pages=2)
    assert_failed_for_room(disk.prof.start("-import", stacks))
    assert disk.names() == ["filler"]
