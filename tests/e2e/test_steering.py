"""-command, and collections that start paused."""

import pwd
import signal

import pytest

from harness.needs import require_root
from harness.process import is_alive, wait_until
from harness.steering import Steered, phases_in, summary_value


def test_a_paused_phase_is_left_out(prof, workloads):
    run = Steered(prof, workloads)
    run.work()
    assert run.command("pause").stdout == ""
    run.move_on()
    before = run.status()
    run.work(0.3)
    run.command("pause")
    after = run.status()
    assert before["State"] == after["State"] == "paused" and before["Samples"] == after["Samples"]
    run.move_on()
    run.command("resume")
    run.work()
    assert run.status()["State"] == "collecting"

    result = run.stop()
    assert phases_in(result) == ["first", "third"]
    overview = result.json("summary")["overview"]
    assert 0.28 <= overview["paused-time"]["value"] <= overview["elapsed-time"]["value"] - 0.28


def test_start_paused_waits_for_resume(prof, workloads):
    run = Steered(prof, workloads, "-start-paused")
    run.work()
    assert (run.status()["State"], run.status()["Samples"]) == ("paused", "0")
    run.move_on()
    run.command("resume")
    run.work()
    assert phases_in(run.stop()) == ["second"]


def test_a_collection_that_was_never_resumed_says_so(prof, workloads):
    result = prof.collect([workloads.program("spin.c"), 1.1], "-start-paused")
    advice = result.json("summary")["advice"]
    assert list(advice) == ["few-samples"] and "-command resume" in advice["few-samples"]["detail"]


def test_resume_after(prof, workloads):
    run = Steered(prof, workloads, "-resume-after", 0.7)
    run.let_elapse(0.7)
    run.work()
    overview = run.stop().json("summary")["overview"]
    assert overview["paused-time"]["value"] == pytest.approx(0.7, abs=0.001)
    assert 0 < overview["sampled-time"]["value"] <= overview["elapsed-time"]["value"] - 0.7 + 0.005


def test_status(prof, workloads):
    run = Steered(prof, workloads)
    run.work()
    status = run.status()
    assert status["Result"] == str(run.result.path.resolve())
    assert (status["Target PID"], status["Collector PID"]) == (str(run.pid), str(run.process.pid))
    assert 0 < int(status["Samples"]) <= summary_value(run.stop(), "quality", "samples")


def test_stop_saves_the_result_and_ends_the_program(prof, workloads):
    run = Steered(prof, workloads)
    run.work()
    run.command("stop")
    run.result.assert_whole()
    assert "-command stop" in run.process.wait().stdout
    assert not is_alive(run.pid) and phases_in(run.result) == ["first"]
    assert "is running" in run.command("status", status=1).stderr


def test_detach_leaves_the_program_running(prof, workloads):
    run = Steered(prof, workloads)
    run.work()
    run.command("detach")
    run.result.assert_whole()
    assert f"process {run.pid} is left running" in run.process.wait().stderr
    run.move_on()
    assert phases_in(run.result) == ["first"]


def test_marks_are_in_the_summary_in_order(prof, workloads):
    run = Steered(prof, workloads)
    run.command("mark", "cache <is> warm\033")
    run.work()
    run.command("mark")
    result = run.stop()
    named, unnamed, count = result.xml("summary").find("marks")
    assert (named.get("name"), unnamed.get("name")) == (r"cache <is> warm\u001b", "[unnamed]")
    assert float(unnamed.get("value")) - float(named.get("value")) >= 0.13
    assert count.get("value") == "2" and "cache <is> warm" in run.process.stdout


def test_a_snapshot_is_whole_and_the_collection_goes_on(prof, workloads):
    run = Steered(prof, workloads)
    snapshots = []
    for number in range(2):
        run.work()
        path = run.command("snapshot").stdout
        assert path == f"{run.result.path.resolve()}-snapshot-{number:03}\n"
        snapshots.append(prof.open(path.strip()))
        snapshots[-1].assert_whole()
        run.move_on()
    run.work()
    result = run.stop()
    assert [phases_in(each) for each in [*snapshots, result]] == [
        ["first"], ["first", "second"], ["first", "second", "third"]]
    assert "third" in prof.run("-export", "collapsed").stdout


def test_without_a_name_the_running_collection_is_steered(prof, workloads):
    run = Steered(prof, workloads)
    prof.collect(["true"])
    prof.run("-command", "stop")
    run.process.wait()
    assert "no collection is running" in prof.run("-command", "stop", status=1).stderr


def test_a_killed_collection_is_not_running(prof, workloads):
    run = Steered(prof, workloads)
    run.process.send_signal(signal.SIGKILL)
    wait_until(lambda: run.process.status, "prof to end")
    assert "is running" in run.command("status", status=1).stderr


def test_only_the_owner_and_root_can_steer(user_prof, workloads):
    require_root()
    user_prof.cwd.chmod(0o755)
    run = Steered(user_prof, workloads)
    for verb in ("pause", "stop", "detach", "mark", "status", "snapshot"):
        refusal = run.command(verb, user=pwd.getpwnam("daemon"), status=2)
        assert "only its owner and root" in refusal.stderr and refusal.stdout == ""
    assert run.status()["State"] == "collecting"
    run.command("pause", user=None)
    assert run.status()["State"] == "paused"
    assert summary_value(run.stop(), "marks", "count") == 0
    assert list(user_prof.cwd.iterdir()) == [run.result.path]


@pytest.mark.parametrize("words, message", [
    (["paus"], "did you mean pause?"),
    (["stop", "r000hs"], "name the collection with -r"),
    (["mark", "two", "words"], "quote a name"),
    (["mark", "x" * 4096], "4095 bytes at most"),
    (["stop", "-r", "a", "-r", "b"], "given twice"),
    (["stop", "-r", "absent"], "no collection into absent is running"),
    (["stop", "-user-data-dir", "absent"], "no collection is running in absent"),
], ids=lambda value: str(value)[:30])
def test_a_bad_command_is_refused(prof, words, message):
    process = prof.run("-command", *words, status=1)
    assert message in process.stderr and process.stdout == ""
