"""-collect threading: wait time by stack, kind, object and holder."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.attaching import stop, wait_for_start
from harness.checks import thread_name
from harness.jdks import find_jdk, system_jdk
from harness.margins import time_margin
from harness.needs import require_root
from harness.process import Process, is_alive, wait_until
from harness.profiler import Result

TOLERANCE = 0.1
LOOK_INTERVAL_MS = 5
JAVA_WAITS = {"monitor": ("Waits.enterMonitor", "lock"), "lock": ("Waits.takeLock", "lock"),
              "sleep": ("Waits.nap", "sleep")}
NATIVE_WAITS = {"take_mutex": "lock", "long_nap": "sleep", "short_nap": "sleep",
                "sync_journal": "io"}
CLOCK_NANOSLEEP, RESTART_SYSCALL = 230, 219
REENTRANT_LOCK = "java.util.concurrent.locks.ReentrantLock"

both_modes = pytest.mark.parametrize("mode", ["hw", "sw"])
every_way = pytest.mark.parametrize(
    "who, mode", [("prof", "hw"), ("user_prof", "hw"), ("user_prof", "sw")])


def collect(prof, command, *options, mode="hw", **knobs):
    return prof.collect(command, "-no-summary", *options, analysis="threading",
                        knobs={"sampling-mode": mode, **knobs})


def measured(result):
    lines = map(str.split, result.process.stdout.splitlines())
    return {name: list(map(float, figures)) for name, *figures in lines}


def waits(result, kind, *options):
    return result.stacks("-filter", f"wait-kind={kind}", *options)


def seconds_by(result, key, title, *options):
    rows = result.rows("hotspots", "-group-by", key, *options)
    return {row[title]: float(row["Wait Time"]) for row in rows}


def bounds_of(off_cpu, queued):
    """On a busy machine, the way back to a CPU may count as waiting for one."""
    return (1 - TOLERANCE) * (off_cpu - queued), (1 + TOLERANCE) * off_cpu


def assert_java_waits(result):
    figures = measured(result)
    assert figures.keys() == JAVA_WAITS.keys()
    for name, (method, kind) in JAVA_WAITS.items():
        stacks = waits(result, kind).through("java.lang.Thread.run", method)
        least, most = bounds_of(*figures[name])
        assert least < stacks.seconds < most, (name, figures, stacks)
        assert not stacks.unfinished().weights

    rows = result.rows("hotspots", "-group-by", "sync-obj,holder", "-filter", "wait-kind=lock")
    held = {(row["Sync Object"], thread_name(row["Holder"])): float(row["Wait Time"])
            for row in rows if "TID" in row["Holder"]}
    for name, lock in (("monitor", "Waits$Account"), ("lock", REENTRANT_LOCK)):
        off_cpu, queued = figures[name]
        assert held.get((lock, f"{name}-holder"), 0) > 0.8 * (off_cpu - queued), rows


def attach(prof, pid, mode, *options):
    path = prof.cwd / "result"
    return wait_for_start(Result(prof, path, prof.start(
        "-collect", "threading", "-r", path, f"-knob=sampling-mode={mode}", "-target-pid", pid,
        *options)))


def elapsed(result):
    return result.json("summary")["overview"]["elapsed-time"]["value"]


@pytest.fixture
def blocked(workloads):
    """A program whose two threads wait for ever, one for its `port`."""
    with Process([workloads.program("waits.c"), "blocked"]) as process:
        process.port = process.wait_for(r"(\d+) ready")[1]
        yield process


@every_way
def test_native_waits_are_as_the_program_measured_them(request, who, mode, workloads):
    # The scheduler's CPU clock can start before a woken thread does. Only polling goes by it.
    clock = ["task-clock"] if mode == "hw" else []
    # The stacks of short waits are sampled, and a busy machine leaves few looks a second.
    command = [workloads.program("waits.c"), 5, *clock]
    result = collect(request.getfixturevalue(who), command, mode=mode)
    figures = measured(result)
    assert figures.keys() == NATIVE_WAITS.keys()
    unseen = waits(result, "other").through("[wait, stack not seen]").seconds
    for function, kind in NATIVE_WAITS.items():
        off_cpu, queued, brief = figures[function]
        stacks = waits(result, kind).through("start_thread", function)
        # Polling knows where short waits were only from samples.
        is_sampled = mode == "sw" and function in ("short_nap", "sync_journal")
        margin = time_margin(max(off_cpu - queued, 0), LOOK_INTERVAL_MS) / 2 if is_sampled else 0.02
        least, most = bounds_of(off_cpu, queued)
        # Brief waits can keep prof off the CPUs while they last, and only root has the kernel
        # copy their stacks. What they lack must be shown as unseen.
        if who == "user_prof":
            least -= min(brief, unseen)
        assert least - margin < stacks.seconds < most + margin, (
            f"{function}: {figures[function]}, {unseen} unseen\n{result.stacks()}")
    locks = seconds_by(result, "sync-obj", "Sync Object", "-filter", "wait-kind=lock")
    assert max(locks, key=locks.get) == "pthread_mutex ledger_lock"


@every_way
def test_java_waits_are_as_the_program_measured_them(request, who, mode, workloads):
    command = workloads.java(system_jdk(), "Waits", 6, 150)
    assert_java_waits(collect(request.getfixturevalue(who), command, mode=mode))


@pytest.mark.parametrize("version, flags", [
    (8, []), (11, ["-XX:-UseCompressedOops"]), (21, ["-XX:+UseZGC"]),
    (25, ["-XX:+UseCompactObjectHeaders"])])
def test_every_jvm_is_read_without_the_agent(prof, workloads, version, flags):
    command = workloads.java(find_jdk(version), "Waits", 4, 200, flags=flags)
    result = collect(prof, command, **{"java-agent": "off"})
    assert_java_waits(result)
    assert result.json("summary")["jvm-pauses"]["gc"]["value"] > 0


@pytest.mark.parametrize("version", [8, 25])
def test_socket_waits_have_whole_stacks_though_no_frame_pointer_is_known(prof, workloads, version):
    result = collect(prof, workloads.java(find_jdk(version), "SocketWaits"))
    port = result.process.stdout.strip()
    for method, file in (("read", f"tcp from 127.0.0.1 to port {port}"),
                         ("accept", f"tcp port {port}"), ("select", "epoll")):
        stacks = waits(result, "io", "-filter", f"file={file}")
        assert stacks.through("JavaMain", "SocketWaits.main", f"SocketWaits.{method}").seconds \
            > 0.27, result.stacks("-group-by", "thread")


def test_a_list_of_analyses_without_idle_threads_but_with_pauses(prof, workloads):
    command = workloads.java(system_jdk(), "Waits", 4, 150,
                             flags=["-XX:+UseSerialGC", "-Xlog:gc:file=gc.log"])
    result = prof.collect(command, analysis="locksandwaits,hotspots")
    assert "Threads Running at Once" in result.process.stdout
    pool = "java.util.concurrent.ThreadPoolExecutor.getTask"
    assert waits(result, "idle").through(pool).seconds > 20 * 0.6
    assert not result.stacks().through(pool).weights
    assert result.stacks("-metric", "wall-time").through("Waits.nap").seconds > 0.5

    assert result.xml("summary").find(".//concurrency") is not None
    summary = result.json("summary")
    logged = sum(map(float, re.findall(r"Pause.* ([\d.]+)ms", (prof.cwd / "gc.log").read_text())))
    assert summary["jvm-pauses"]["gc"]["value"] == pytest.approx(logged / 1000, rel=0.5, abs=0.01)
    levels = [level["value"] for level in summary["concurrency"].values()]
    assert sum(levels) == pytest.approx(elapsed(result), rel=0.05)
    assert levels[0] > 0.5


@both_modes
def test_attach_interrupts_no_blocked_thread(prof, blocked, mode):
    result = attach(prof, blocked.pid, mode, "-duration", 1)
    result.process.wait()
    assert is_alive(blocked.pid) and blocked.stderr == ""
    files = seconds_by(result, "file", "File")
    assert files.keys() == {"epoll", f"tcp to 127.0.0.1:{blocked.port}"}
    assert list(files.values()) == [pytest.approx(elapsed(result), rel=0.2)] * 2
    assert waits(result, "io").through("_start", "main", "receive", "*recv").seconds > 0.8
    within = waits(result, "io", "-time-filter", "0.5:0.75")
    assert within.seconds == pytest.approx(2 * 0.25, abs=0.002)


def test_a_sleep_is_still_one_after_a_stop(prof):
    with Process(["sleep", 600]) as target:
        call, status = (Path(f"/proc/{target.pid}/{name}") for name in ("syscall", "status"))
        wait_until(lambda: call.read_text().startswith(f"{CLOCK_NANOSLEEP} "), "the sleep")
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: "(stopped)" in status.read_text(), "the stop")
        os.kill(target.pid, signal.SIGCONT)
        wait_until(lambda: call.read_text().startswith(f"{RESTART_SYSCALL} "), "the restart")
        result = attach(prof, target.pid, "hw", "-duration", 0.4)
        result.process.wait()
    assert waits(result, "sleep").share_of(result.stacks()) > 0.9, result.stacks()


@both_modes
def test_a_wait_is_cut_at_a_pause_and_in_a_snapshot(prof, blocked, mode):
    result = attach(prof, blocked.pid, mode)
    for verb in ("pause", "resume", "snapshot"):
        time.sleep(0.35)
        answer = prof.run("-command", verb, "-r", result.path)
    stop(result)
    [copy] = [word for word in (answer.stdout + answer.stderr).split() if word.startswith("/")]
    for part in (result, prof.open(copy)):
        paused = part.json("summary")["overview"]["paused-time"]["value"]
        assert paused > 0.3
        # Polling misses what comes before its first look and after its last.
        assert 0.75 < part.stacks().seconds / 2 / (elapsed(part) - paused) < 1.01


def test_each_rotated_result_has_its_part_of_a_wait(prof, blocked):
    prof.run("-collect", "threading", "-r", "part@@", "-rotate", 1, "-duration", 2, "-target-pid",
             blocked.pid)
    parts = [prof.open(path) for path in sorted(prof.cwd.glob("part*"))]
    first, second = (part.stacks().seconds / 2 / elapsed(part) for part in parts)
    # A wait counts from prof's first look at it.
    assert 0.75 < first < 1.01 and second == pytest.approx(1, rel=0.05)


def test_a_ring_buffer_has_its_part_of_a_wait(prof, blocked):
    result = attach(prof, blocked.pid, "hw", "-ring-buffer", 0.5, "-duration", 1.3)
    result.process.wait()
    assert result.stacks().seconds == pytest.approx(2 * 0.5, rel=0.02)


def test_very_short_waits_have_sampled_stacks(prof, workloads):
    require_root()
    program = workloads.program("ping_pong.c")
    result = collect(prof, ["taskset", "-c", max(os.sched_getaffinity(0)), program, 100_000, 1000])
    blocked = result.stacks().where(lambda frames: frames != ("[waiting for a CPU]",))
    assert blocked.through("play", "*sem_wait*").share_of(blocked) > 0.5, blocked
    # At any time one of the two threads is off the CPU, and both when others have it.
    assert 0.9 < result.stacks().seconds / float(result.process.stdout.split()[0]) < 2.1
    assert sum(path.stat().st_size for path in result.path.rglob("*")) < 200_000


def samples_whole_cpus(result):
    return ", per-cpu" in result.report("summary")


@pytest.mark.parametrize("is_attached", [False, True])
def test_a_target_that_keeps_switching_is_sampled_by_cpu(prof, workloads, is_attached):
    require_root()
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), workloads.program("ping_pong.c"),
               300_000, 1000]
    options = {"analysis": "hotspots,threading", "knobs": {"sampling-interval": 2}}
    with Process([workloads.program("cpu_users.c"), "reading", 1000]) as bystander:
        bystander.wait_for("started")
        if is_attached:
            with Process(command) as target:
                wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 2, "threads")
                result = prof.collect([], "-target-pid", target.pid, **options)
        else:
            result = prof.collect(command, **options)
    assert samples_whole_cpus(result)
    assert len(result.rows("hotspots", "-group-by", "process")) == 1
    # The samples add up to the kernel's account, and to no more than the one CPU had.
    running = result.stacks("-metric", "cpu-time").through("play").seconds
    overview = result.json("summary")["overview"]
    margin = time_margin(running, 2)
    assert running > overview["cpu-time"]["value"] - margin
    assert running < overview["elapsed-time"]["value"] + margin
    blocked = result.stacks("-metric", "wait-time").where(
        lambda frames: frames != ("[waiting for a CPU]",))
    assert blocked.through("play", "*sem_wait*").share_of(blocked) > 0.5, blocked


@pytest.mark.parametrize("who, knobs", [("prof", {"per-cpu": "false"}), ("user_prof", {})])
def test_whole_cpus_need_permission(request, workloads, who, knobs):
    command = ["taskset", "-c", max(os.sched_getaffinity(0)), workloads.program("ping_pong.c"),
               150_000, 1000]
    result = collect(request.getfixturevalue(who), command, **knobs)
    assert result.stacks().seconds > 0.9 * float(result.process.stdout.split()[0])
    assert not samples_whole_cpus(result)


def test_openmp_objects_are_named_and_its_pool_is_idle(prof, workloads):
    result = collect(prof, [workloads.program("openmp_waits.c", "-fopenmp")])
    locks = seconds_by(result, "sync-obj", "Sync Object", "-filter", "wait-kind=lock")
    # Of three threads, one waits for one other and one for two, at the lock and at the barrier.
    assert locks["OpenMP lock .gomp_critical_user_tally"] > 0.15 and locks["OpenMP barrier"] > 0.15
    assert waits(result, "idle").seconds > 0.2


def test_a_signalled_thread_waits_for_its_mutex(prof, workloads):
    result = collect(prof, [workloads.program("signalled.c")])
    locks = seconds_by(result, "sync-obj", "Sync Object", "-filter", "wait-kind=lock")
    assert locks.get("pthread_mutex queue_lock", 0) > 0.25, result.stacks()


def test_without_stacks_a_wait_still_has_its_kind(prof, workloads):
    result = collect(prof, [workloads.program("waits.c"), 0.4],
                     **{"enable-stack-collection": "false"})
    locks = waits(result, "lock", "-filter", "sync-obj=pthread_mutex ledger_lock")
    assert locks.seconds > 0.2 and not locks.through("take_mutex").weights


def test_a_target_whose_stacks_are_closed_is_refused(user_prof, workloads):
    program = ["/usr/bin/python3", "-c",
               "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); "
               "time.sleep(600)"]  # PR_SET_DUMPABLE
    with Process(program, user=user_prof.user) as target:
        wait_until(lambda: "ready" in target.stdout, "the target to start")
        refused = user_prof.run("-collect", "threading", "-target-pid", target.pid, status=2)
    assert "root" in refused.stderr and not list(user_prof.cwd.iterdir())


def test_a_jvm_that_waits_before_it_has_read_its_options_gets_its_name(prof):
    os.mkfifo(prof.cwd / "flags")
    command = [system_jdk().java, "-XX:Flags=flags", "-cp", prof.samples, "MatrixMultiplication",
               *[300] * 4]
    result = prof.start_collection(command, "-no-summary", analysis="threading",
                                   knobs={"java-agent": "off"})
    with open(prof.cwd / "flags", "w"):
        time.sleep(40 * LOOK_INTERVAL_MS / 1000)
    result.process.wait()
    assert waits(result, "idle").through("Arguments::process_settings_file").seconds > 0
    assert seconds_by(result, "process", "Process").keys() == {"java MatrixMultiplication"}
