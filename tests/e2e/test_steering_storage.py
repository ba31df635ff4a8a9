"""How much of a collection is kept, and where: ring buffers, rotation, limits and folders."""

import contextlib
import re
import statistics
import time

import pytest

from harness.process import is_alive, resident_kb, wait_until
from harness.steering import Steered, phases_in, summary_value


def size_of(folder):
    """The collector may be deleting files meanwhile."""
    size = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size if path.is_file() else 0
    return size


def results_in(prof):
    return [prof.open(path) for path in sorted(prof.cwd.iterdir())]


def test_a_ring_buffer_holds_the_last_phase_only(prof, workloads):
    run = Steered(prof, workloads, "-ring-buffer", 2, "-duration", "unlimited")
    run.work()
    run.command("mark", "early")
    run.move_on()
    run.work()
    run.move_on()
    run.work(2.1)
    run.command("mark", "late")
    snapshot = prof.open(run.command("snapshot").stdout.strip())
    for result in (snapshot, run.stop()):
        assert phases_in(result) == ["third"]
        summary = result.json("summary")
        assert summary["overview"]["elapsed-time"]["value"] == 2
        assert summary["overview"]["sampled-time"]["value"] <= 2.01
        assert [mark["name"] for mark in summary["marks"].values()] == ["late", "Mark Count"]


def test_a_ring_buffer_grows_neither_on_disk_nor_in_memory(prof, workloads):
    run = Steered(prof, workloads, "-ring-buffer", 2, interval_ms=0.05)

    def samples():
        return int(run.status()["Samples"])

    def measure():
        """Lets the buffer turn over, and says how many samples that took: load changes the rate."""
        before, sizes, heaps = samples(), [], []
        time.sleep(2.5)
        for _ in range(10):
            sizes.append(size_of(run.result.path))
            heaps.append(1024 * resident_kb(run.process.pid))
            time.sleep(0.1)
        return statistics.mean(sizes), min(heaps), samples() - before

    early_size, early_heap, early_count = measure()
    # The heap grows in steps of some 100 KB, which only many samples tell from a leak.
    wait_until(lambda: time.sleep(0.3) or samples() >= max(3 * early_count, 150_000), "samples")
    late_size, late_heap, late_count = measure()
    assert late_size < 2 * early_size * max(1, late_count / early_count)
    assert late_heap - early_heap < 8 * (samples() - early_count)


def test_rotation_loses_and_doubles_no_sample(prof, workloads):
    run = Steered(prof, workloads, "-rotate", 0.3, "-label", "service=a b=c", "-label", "empty=")
    for _ in range(3):
        run.work(0.4)
        cpu_time = run.move_on()
    taken = int(re.search(r"took (\d+) samples", run.process.wait().stderr)[1])

    results = results_in(prof)
    assert len(results) >= 3
    assert [result.path.name for result in results] == [
        f"result0-{number:03}" for number in range(len(results))]
    summaries = [result.json("summary") for result in results]
    for result, summary in zip(results, summaries):
        result.assert_whole()
        assert summary["platform"]["label.service"]["value"] == "a b=c"
        assert "label.empty" in summary["platform"]
    assert sum(summary["quality"]["samples"]["value"] for summary in summaries) == taken
    assert taken / 1000 == pytest.approx(cpu_time, rel=0.1)
    phases = [phase for result in results for phase in phases_in(result)]
    assert phases == sorted(phases) and set(phases) == {"first", "second", "third"}


def test_no_command_is_lost_or_doubled_while_the_result_rotates(prof, workloads):
    run = Steered(prof, workloads, "-rotate", 0.1)
    names = [str(number) for number in range(60)]
    for name in names:
        run.command("mark", name)
    run.stop()
    marks = [result.json("summary")["marks"] for result in results_in(prof)]
    assert len(marks) >= 3
    assert [mark["name"] for section in marks for key, mark in section.items()
            if key != "count"] == names


def test_keep_leaves_the_last_results(prof, workloads):
    (prof.cwd / "result0-notes").mkdir()
    run = Steered(prof, workloads, "-rotate", 0.2, "-keep", 2)
    wait_until(lambda: int(run.status()["Result"][-3:]) >= 4, "the fifth result")
    run.stop()
    last = int(re.search(r"the last result is .*-(\d+)", run.process.stderr)[1])
    *kept, notes = results_in(prof)
    count = 3 if summary_value(kept[-1], "overview", "elapsed-time") < 0.1 else 2
    assert [result.path.name for result in kept] == [
        f"result0-{number:03}" for number in range(last + 1)][-count:]
    assert notes.path.name == "result0-notes"
    for result in kept:
        result.assert_whole()
    assert summary_value(run.result, "platform", "result") == str(kept[-1].path)


def test_at_the_data_limit_the_result_is_closed_and_the_program_runs_on(prof, workloads):
    run = Steered(prof, workloads, "-data-limit", 0.02, interval_ms=0.1)
    wait_until(lambda: "reached the data limit" in run.process.stderr, "the warning")
    wait_until(lambda: not (run.result.path / "control").exists(), "the result to be closed")
    run.result.assert_whole()
    run.move_on()
    run.work()
    assert is_alive(run.process.pid)
    run.move_on()
    run.move_on()
    assert "the data limit was reached" in run.process.wait().stdout
    assert phases_in(run.result) == ["first"]
    assert 20_000 <= size_of(run.result.path) < 200_000


def test_at_the_data_limit_a_rotating_collection_goes_on(prof, workloads):
    run = Steered(prof, workloads, "-data-limit", 0.02, "-rotate", 1000, interval_ms=0.1)
    wait_until(lambda: "the next result begins early" in run.process.stderr, "the warning")
    wait_until(lambda: (prof.cwd / "result0-001/control").exists(), "the next result")
    run.move_on()
    run.work()
    run.stop()
    first, *later = results_in(prof)
    assert phases_in(first) == ["first"] and any("second" in phases_in(each) for each in later)


def test_user_data_dir_holds_the_results_of_every_action(prof, workloads):
    inside = ("-user-data-dir", "data/new")
    process = prof.start("-collect", "hotspots", *inside, "-knob", "sampling-interval=1",
                         workloads.program("spin.c"), 0.1, "forever")
    process.wait_for("spun")
    prof.run("-command", "status", *inside, "-r", "r000hs")
    prof.run("-command", "stop", *inside)
    process.wait()
    assert "spin" in prof.run("-report", "hotspots", *inside).stdout
    assert "spin" in prof.run("-export", "collapsed", *inside, "-r", "r@@@{at}").stdout

    prof.run("-collect", "hotspots", *inside, "-r", prof.cwd / "absolute", "true")
    prof.run("-collect", "hotspots", *inside, "-r", "named", "true")
    assert sorted(str(path.parent.relative_to(prof.cwd)) for path in prof.cwd.rglob("part-*")) == [
        "absolute", "data/new/named", "data/new/r000hs"]
