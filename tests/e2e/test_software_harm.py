"""A target behaves the same under the signal sampler and the ptrace sampler, and outlives them."""

import os
import signal
from pathlib import Path

import pytest

from harness import jdks
from harness.attaching import (Resident, cpu_seconds, private_installation, profile, start_attach,
                               stop, wait_for_cpu, wait_for_start)
from harness.checks import stopped
from harness.needs import require_root, require_tool
from harness.process import Process, is_alive, run, state_of, wait_until
from harness.software import SAMPLERS, knobs, samplers_of, wait_for_idle_sampler
from harness.software import sw_fixture  # noqa: F401
from harness.steering import summary_value
from harness.workloads import SOURCES

# Those after which the agent must leave the process to ptrace.
HANDED_OVER = ["own_sigurg", "resets_past_libc", "sandboxes_itself", "tiny_signal_stack",
               "own_sigurg_the_old_way"]
HABITS = ["waits", "own_sigprof", "blocks_all", "resets_all", "execs", "forks", "looks_around",
          "switches_stacks", "gets_signals"]


def collect_habit(prof, workloads, habit, sampler):
    result = prof.collect([workloads.program("signal_habits.c"), habit], "-q", knobs=knobs(sampler))
    assert (result.process.stdout, result.process.stderr) == ("fine\n", "")
    stacks = result.stacks()
    assert stacks.through("work").seconds > 0.04, stacks
    return result


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("habit", HABITS)
def test_a_program_notices_nothing(sw, workloads, habit, sampler):
    assert sampler in samplers_of(collect_habit(sw, workloads, habit, sampler))


@pytest.mark.parametrize("habit", HANDED_OVER)
def test_ptrace_takes_over_from_signals(sw, workloads, habit):
    assert samplers_of(collect_habit(sw, workloads, habit, "signals")) == "signals and ptrace"


@pytest.mark.parametrize("habit, sampler", [
    ("tiny_stacks", "signals"), ("many_threads", "signals"), ("reads_devices", "ptrace")])
def test_what_only_one_sampler_could_disturb(sw, workloads, habit, sampler):
    assert sampler in samplers_of(collect_habit(sw, workloads, habit, sampler))


def test_a_sandbox_is_seen_behind_a_long_list_of_groups(sw, workloads):
    require_root()
    collect_habit(sw, workloads, "sandboxes_with_many_groups", "signals")


def test_a_program_whose_handlers_are_wrapped_is_left_to_ptrace(sw, workloads):
    result = sw.collect([workloads.program("spin.c"), 0.3], knobs=knobs(),
                        env={"LD_PRELOAD": workloads.library("wrap_handlers.c")})
    assert samplers_of(result) == "ptrace"


def test_a_program_with_address_sanitizer_starts(sw, workloads):
    result = sw.collect([workloads.program("spin.c", "-fsanitize=address"), 0.2], knobs=knobs())
    assert result.stacks().through("main", "spin").seconds > 0.1


def test_a_musl_program_is_sampled_by_signals(sw):
    run([require_tool("musl-gcc"), "-O2", "-g", SOURCES / "spin.c", "-o", sw.cwd / "spin"])
    result = sw.collect(["./spin", 0.2], knobs=knobs())
    assert result.stacks().through("main", "spin").seconds > 0.1
    assert "signals" in samplers_of(result)


def test_the_users_own_preload_stays(sw, workloads):
    library = workloads.library("plugin.c")
    result = sw.collect(["grep", "-c", library, "/proc/self/maps"], "-q",
                        env={"LD_PRELOAD": library})
    assert int(result.process.stdout) > 0


def test_a_child_that_cannot_read_the_agent_prints_no_warning(prof, workloads):
    require_root()
    prof.path = private_installation(prof)
    library = workloads.library("plugin.c")
    process = prof.run("-collect", "hotspots", "-q", "-knob=sampling-mode=sw", "--",
                       require_tool("setpriv"), "--reuid=65534", "printenv", "LD_PRELOAD",
                       env={"LD_PRELOAD": library})
    assert (process.stdout, process.stderr) == (f"{library}\n", "")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_exit_status_is_the_targets(sw, workloads, sampler):
    sw.collect([workloads.program("spin.c"), 0.1, "crash"], "-return-app-exitcode",
               knobs=knobs(sampler), status=128 + signal.SIGSEGV)


@pytest.mark.parametrize("ending", ["killed", "detached"])
def test_a_preloaded_sampler_goes_idle(sw, workloads, ending):
    result = sw.start_collection([workloads.program("spin.c"), 0.05, "forever"], knobs=knobs())
    pid = int(result.process.wait_for(r"spun (\d+)")[1])
    assert "prof-samples-" in Path(f"/proc/{pid}/maps").read_text()
    if ending == "killed":
        result.process.send_signal(signal.SIGKILL)
    else:
        sw.run("-command", "detach", "-r", result.path)
    result.process.wait(None)
    wait_for_idle_sampler(pid)
    wait_for_cpu(pid, 0.05)


def test_a_jvm_outlives_a_killed_collector_and_is_sampled_again(sw, workloads):
    with Resident(workloads.java(jdks.find_jdk(17), "Resident")) as jvm:
        result = wait_for_start(start_attach(sw, jvm.pid))
        wait_until(Path(f"/proc/{jvm.pid}/timers").read_text, "the timers")
        result.process.send_signal(signal.SIGKILL)
        wait_for_idle_sampler(jvm.pid)
        assert samplers_of(profile(sw, jvm.pid, seconds=0.1)) == "signals"
        wait_for_idle_sampler(jvm.pid)
        jvm.assert_unharmed()


def test_a_second_collector_takes_ptrace(sw, workloads):
    with Resident(workloads.java(jdks.find_jdk(17), "Resident")) as jvm:
        first = wait_for_start(start_attach(sw, jvm.pid))
        wait_until(Path(f"/proc/{jvm.pid}/timers").read_text, "the timers")
        second = profile(sw, jvm.pid)
        assert (samplers_of(stop(first)), samplers_of(second)) == ("signals", "ptrace")
        jvm.assert_unharmed()


@pytest.fixture
def spinner(workloads):
    with Process([workloads.program("spin.c", "-static"), 0, "forever"]) as process:
        process.wait_for("spun")
        yield process


def is_held(target, stopped_collector_pid):
    tasks = Path(f"/proc/{stopped_collector_pid}/task")
    wait_until(lambda: all(state_of(task.name) == "T" for task in tasks.iterdir()),
               "all of prof's threads to stop")
    return "TracerPid:\t0\n" not in Path(f"/proc/{target.pid}/status").read_text()


def test_a_killed_tracer_leaves_its_target_running(sw, spinner):
    result = wait_for_start(start_attach(sw, spinner.pid))

    def is_caught_holding_it():
        with stopped(result.process):
            if not is_held(spinner, result.process.pid):
                return False
            result.process.send_signal(signal.SIGKILL)
            return True
    # The moment is short, so it may never be caught; the kill is then at any other.
    if not any(is_caught_holding_it() for _ in range(40)):
        result.process.send_signal(signal.SIGKILL)
    result.process.wait(-signal.SIGKILL)
    wait_for_cpu(spinner.pid, 0.05)


def test_a_stopped_tracer_counts_the_gap_as_lost(sw, spinner):
    result = wait_for_start(start_attach(sw, spinner.pid))
    wait_until(lambda: "\nSamples: 0" not in sw.run("-command", "status", "-r", result.path).stdout,
               "the first sample")

    def runs_unseen():
        with stopped(result.process):
            if is_held(spinner, result.process.pid):
                return False
            wait_for_cpu(spinner.pid, 0.5)
            return True
    wait_until(runs_unseen, "a moment when prof holds no thread")
    wait_for_cpu(spinner.pid, 0.1)
    stop(result)
    assert summary_value(result, "quality", "lost") > 450
    assert result.stacks().seconds < cpu_seconds(spinner.pid) - 0.45


def test_job_control_works_under_ptrace(sw, spinner):
    result = wait_for_start(start_attach(sw, spinner.pid))
    for _ in range(10):
        wait_for_cpu(spinner.pid, 0.02)
        spinner.send_signal(signal.SIGSTOP)
        assert os.waitid(os.P_PID, spinner.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        wait_until(lambda: state_of(spinner.pid) == "T", "it to stay stopped")
        spinner.send_signal(signal.SIGCONT)
    assert stop(result).stacks().through("main", "spin").seconds > 0.1 and is_alive(spinner.pid)


def test_ctrl_z_holds_no_thread_of_the_target(sw, spinner, terminal):
    terminal.type(f"{sw.path} -collect hotspots -knob sampling-interval=1 -r r -target-pid "
                  f"{spinner.pid}\n")
    wait_until((sw.cwd / "r/control").exists, "the collection")
    wait_for_cpu(spinner.pid, 0.05)
    status = sw.run("-command", "status", "-r", "r").stdout
    collector = int(dict(line.split(": ", 1) for line in status.splitlines())["Collector PID"])
    for _ in range(10):
        os.kill(collector, signal.SIGTSTP)
        wait_until(lambda: state_of(collector) == "T", "prof to stop")
        assert not is_held(spinner, collector)
        os.kill(collector, signal.SIGCONT)
        wait_for_cpu(spinner.pid, 0.02)
    sw.run("-command", "stop", "-r", "r")


def test_the_agent_does_nothing_once_the_collector_has_gone(sw, workloads):
    settings = sw.collect(["env", "-0"], "-q").process.stdout.split("\0")
    env = dict(setting.split("=", 1) for setting in settings if "=" in setting)
    assert "libprofagent.so" in env["LD_PRELOAD"]
    late = run(["grep", "-c", "prof-samples-", "/proc/self/maps"], env=env, status=1)
    assert (late.stdout, late.stderr) == ("0\n", "")
