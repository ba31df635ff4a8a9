"""sampling-mode=sw: when it is chosen, whole stacks by each sampler, and right totals."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import jdks
from harness.attaching import (MATRIX_CALLS, Resident, agent_state, assert_spinning, profile,
                               thread_names)
from harness.checks import calling, finished, run_under, set_ulimit, stacks_by_thread, stopped
from harness.needs import require_perf_event, require_root, require_tool
from harness.process import Process, children_of, run, wait_until
from harness.software import SAMPLERS, also_without, assert_whole, knobs, samplers_of
from harness.software import sw_fixture  # noqa: F401
from harness.steering import Steered, phases_in, summary_value

each_sampler = pytest.mark.parametrize("sampler", SAMPLERS)
# A thread's time since its last sample is in no sample. On a busy machine that can be a few ticks.
TAIL_SECONDS = 0.06


def matrix(prof, *flags, jdk=None):
    return [(jdk or jdks.system_jdk()).java, *flags, "-cp", prof.samples, "MatrixMultiplication",
            *[700] * 4]


def assert_matrix(result):
    stacks = result.stacks()
    assert calling(stacks, *MATRIX_CALLS).share_of(stacks) > 0.2, stacks
    assert_whole(result)


@each_sampler
def test_a_launched_jvm(sw, jdk, sampler):
    result = sw.collect(matrix(sw, jdk=jdk), knobs=knobs(sampler))
    assert_matrix(result)
    assert re.search(rf"sw, every 1 ms, by {sampler} \(perf_event is refused",
                     result.process.stdout)
    assert "main" in stacks_by_thread(result)


def test_a_jvm_behind_a_shell(sw):
    result = sw.collect(["sh", "-c", '"$@"; true', "sh", *matrix(sw)], knobs=knobs())
    assert_matrix(result)
    assert agent_state(result) == "another program started this JVM"
    assert "signals" in samplers_of(result)


def test_the_agent_alone(sw, workloads):
    agent = f"-agentpath:{sw.root}/lib/libprofagent.so=result-dir=r,sampling-interval=1"
    jvm = run([workloads.program("without_call.c"), *matrix(sw, agent)], cwd=sw.cwd)
    assert jvm.stderr == "" and "signals" in samplers_of(sw.open("r"))
    assert_matrix(sw.open("r"))


@each_sampler
def test_attach(sw, workloads, sampler):
    with Resident(workloads.java(jdks.find_jdk(17), "Resident")) as jvm:
        result = profile(sw, jvm.pid, agent=SAMPLERS[sampler], seconds=0.3)
        assert_spinning(result)
        assert_whole(result)
        assert samplers_of(result) == sampler
        jvm.assert_unharmed()


@each_sampler
def test_attach_into_another_pid_namespace(sw, workloads, sampler):
    require_root()
    command = [require_tool("unshare"), "--pid", "--mount-proc", "--kill-child", "sh", "-c",
               'mount --bind "$0" /tmp && cd /tmp && exec "$@"', sw.cwd,
               jdks.find_jdk(17).java, "-cp", "classes", "Resident"]
    shutil.copytree(workloads.classes("Resident"), sw.cwd / "classes")
    with Resident(command) as outer:
        [pid] = children_of(outer.pid)
        result = profile(sw, pid, agent=SAMPLERS[sampler], seconds=0.3)
        assert_spinning(result)
        assert samplers_of(result) == sampler
        [title] = {frames[0] for frames in
                   result.stacks("-group-by", "thread").through("Resident.spin").weights}
        tid = re.fullmatch(r"main \(TID: (\d+)\)", title)[1]
        assert f"Tgid:\t{pid}\n" in Path(f"/proc/{tid}/status").read_text()


def test_an_attach_with_too_few_descriptors(prof, workloads):
    require_perf_event()
    set_ulimit(prof, "-n 128")
    with Process([workloads.program("cpu_users.c"), "crowd", 1000, 200]) as target:
        wait_until(lambda: len(thread_names(target.pid)) > 200, "its threads")
        result = profile(prof, target.pid)
    assert re.search("by ptrace .*descriptors than the limit of 128", result.process.stdout)
    assert result.stacks().through("main", "compute").seconds > 0.1


def test_sw_never_asks_for_perf_event(prof, workloads, monkeypatch):
    monkeypatch.setattr("harness.needs.perf_event_refusal", lambda: None)
    run_under(prof, require_tool("strace"), "-o", "calls", "-e", "trace=perf_event_open")
    result = prof.collect([workloads.program("spin.c"), 0.1], knobs={"sampling-mode": "sw"})
    assert "by signals (asked for)" in result.process.stdout
    assert "perf_event_open" not in (prof.cwd / "calls").read_text()


@pytest.mark.parametrize("arguments, status, words", [
    ("-knob sampling-mode=hw", 2, "perf_event is refused"),
    ("-knob per-cpu=true", 2, "per-cpu=true needs perf_event: perf_event is refused"),
    ("-analyze-system", 2, "-analyze-system needs perf_event: perf_event is refused"),
    ("-analyze-system -knob sampling-mode=sw", 1, "which sampling-mode=sw never uses"),
])
def test_what_needs_perf_event_says_so(sw, arguments, status, words):
    result = sw.collect(["touch", "ran"], *arguments.split(), status=status)
    assert words in result.process.stderr and "hint: " in result.process.stderr
    assert not result.path.exists() and not (sw.cwd / "ran").exists()


def test_each_process_gets_the_sampler_that_fits(sw, workloads):
    static = shutil.copy(workloads.program("spin.c", "-static"), sw.cwd / "static")
    result = sw.collect(["sh", "-c", '"$0" 0.4 & "$1" 0.2; wait', static,
                         workloads.program("spin.c")], knobs=knobs())
    assert samplers_of(result) == "signals and ptrace"
    stacks = result.stacks("-group-by", "process")
    assert 0.2 < stacks.through("static*", "main", "spin").seconds < 0.45, stacks
    assert 0.2 - TAIL_SECONDS < stacks.through("spin*", "main", "spin").seconds < 0.25, stacks
    assert_whole(result)


@each_sampler
def test_no_follow_child(sw, workloads, sampler):
    result = sw.collect(["sh", "-c", '"$0" 0.1; exec "$1" twins', workloads.program("spin.c"),
                         workloads.program("signal_habits.c")], "-no-follow-child",
                        knobs=knobs(sampler))
    stacks = result.stacks()
    assert stacks.through("twin").seconds > 0.1 and not stacks.through("spin").seconds, stacks


@also_without("ptrace")
def test_with_neither_sampler_the_remedy_is_named(sw, workloads):
    static = workloads.program("spin.c", "-static")
    result = sw.collect([static, 0.5])
    assert re.search(r"warning: process \d+ \(spin\) is not sampled: ptrace is refused.*as root",
                     result.process.stderr)
    assert "ptrace is refused" in summary_value(result, "platform", "sampling.unsampled")
    with Process([static, 0, "forever"]) as target:
        refused = sw.run("-collect", "hotspots", "-target-pid", target.pid, status=2).stderr
    assert re.search("perf_event is refused.* no agent.* ptrace is refused.*\n.*hint: ", refused)


@also_without("process_vm_readv")
def test_signals_need_no_leave_to_read_memory(sw, workloads):
    assert_whole(sw.collect([workloads.program("signal_habits.c"), "twins"], knobs=knobs()))


@each_sampler
def test_two_equal_spinners_have_equal_shares_and_the_right_total(sw, workloads, sampler):
    stacks = sw.collect([workloads.program("signal_habits.c"), "twins"],
                        knobs=knobs(sampler)).stacks()
    for function in ("work", "twin"):
        assert 0.2 - TAIL_SECONDS < stacks.through(function).seconds < 0.22, stacks


def test_kernel_time_lands_on_the_system_call(sw, workloads):
    stacks = sw.collect([workloads.program("cpu_users.c"), "reading", 0.4], knobs=knobs()).stacks()
    assert stacks.ending_in("*read").seconds == pytest.approx(0.2, abs=TAIL_SECONDS), stacks


def test_a_stopped_collector_counts_what_it_lost(sw, workloads):
    command = workloads.java(jdks.system_jdk(), "Recursion", 8000, 1, 0.5, 0,
                             flags=["-Xint", "-Xss4m"])
    result = sw.start_collection(
        ["sh", "-c", 'echo ready; until [ -e go ]; do sleep 0.01; done; "$@"; echo over', "sh",
         *command], knobs=knobs())
    result.process.wait_for("ready")
    with stopped(result.process):
        (sw.cwd / "go").touch()
        result.process.wait_for("over")
    result.process.wait()
    assert summary_value(result, "quality", "lost") > 0
    assert "lost samples" in result.json("summary")["quality"]["unsampled.other"]["detail"]


@each_sampler
def test_3000_calls_are_whole(sw, workloads, sampler):
    result = sw.collect(workloads.java(jdks.system_jdk(), "Recursion", 3000, 20, 0.01, 0.01,
                                       flags=["-Xint"]), knobs=knobs(sampler))
    stacks = stacks_by_thread(result)["deep"].through("Recursion.under*")
    assert stacks.seconds > 0.2
    for frames in stacks.weights:
        root = "Recursion.left" if "Recursion.underLeft" in frames else "Recursion.right"
        assert frames.count("Recursion.descend") == 3000 and root in frames
    assert_whole(result, stacks)


def test_libraries_that_take_turns_at_one_address(sw, workloads):
    pattern = workloads.library("plugin.c", "-g0", "-Wl,--build-id=none").read_bytes()
    names = [f"{number:04}" for number in range(60)]
    for name in names:
        (sw.cwd / f"{name}.so").write_bytes(pattern.replace(b"work_0000", f"work_{name}".encode()))
    steps = [step for name in names for step in (f"open:{name}", "run", "close")]
    result = sw.collect([workloads.program("plugin_host.c"), 0.008, *steps], knobs=knobs())
    stacks = result.stacks("-group-by", "thread").through("work_*")
    assert stacks.seconds > 0.1 and finished(stacks).share_of(stacks) == 1
    assert all(f"work_{frames[0][:4]}" in frames for frames in stacks.weights), stacks
    assert_whole(result)


@each_sampler
def test_a_programs_own_pause_is_exact(sw, workloads, sampler):
    result = sw.collect([workloads.program("requests.c"),
                         *"begin=task first end pause second resume third".split()],
                        knobs=knobs(sampler))
    stacks = result.stacks("-group-by", "task")
    assert stacks.through("task", "first").seconds == stacks.through("first").seconds > 0, stacks
    assert stacks.through("third").seconds and not stacks.through("second").seconds, stacks


@each_sampler
def test_no_sample_slips_out_of_a_short_pause(sw, workloads, sampler):
    require_root()
    # So a thread that is let go runs far ahead of the sampler.
    run_under(sw, "taskset", "-c", min(os.sched_getaffinity(0)), "nice", "-n", 19)
    stacks = sw.collect(["nice", "-n", -19, workloads.program("requests.c"), "first", "alternate"],
                        knobs=knobs(sampler)).stacks()
    assert stacks.through("third").seconds and not stacks.through("second").seconds, stacks


def test_pause_and_resume(sw, workloads):
    steered = Steered(sw, workloads)
    steered.work()
    steered.command("pause")
    steered.move_on()
    steered.work()
    steered.move_on()
    steered.command("resume")
    steered.work()
    assert phases_in(steered.stop()) == ["first", "third"]


def test_a_ring_buffer_forgets_the_start(sw, workloads):
    steered = Steered(sw, workloads, "-ring-buffer", 1)
    steered.work(0.05)
    steered.move_on()
    steered.let_elapse(float(steered.status()["Elapsed Time"].rstrip("s")) + 1.2)
    result = steered.stop()
    assert phases_in(result) == ["second"] and samplers_of(result) == "signals"


def test_each_rotated_result_is_whole(sw, workloads):
    collector = sw.start("-collect", "hotspots", "-r", "r@@@", "-rotate", 1, "--",
                         workloads.program("spin.c"), 0, "forever")
    wait_until((sw.cwd / "r002").exists, "the third result")
    collector.send_signal(signal.SIGINT)
    collector.wait()
    second = sw.open("r001")
    second.assert_whole()
    assert second.stacks().through("main", "spin").seconds and samplers_of(second) == "signals"
