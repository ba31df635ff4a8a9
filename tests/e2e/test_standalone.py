"""java -agentpath:libprofagent.so, with no prof around it."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import jdks
from harness.margins import time_margin
from harness.needs import require, require_perf_event, require_root, require_tool
from harness.process import Process, is_alive, run, wait_until

SPIN_SECONDS = 0.2


def agent(root, options=None):
    return f"-agentpath:{root}/lib/libprofagent.so" + (f"={options}" if options else "")


def processes_with(file, text):
    def matches(pid):
        with contextlib.suppress(OSError):
            return text.encode() in Path(f"/proc/{pid}/{file}").read_bytes()
    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and matches(pid)]


def collectors_of(jvm_pid):
    return processes_with("cmdline", f"-target-pid\0{jvm_pid}\0-agent-token")


@pytest.fixture
def start_jvm(prof, workloads):
    """Starts Spin with one agent for each of `options`. Its collectors end with it."""
    require_perf_event()
    with contextlib.ExitStack() as started:
        def start(*options, jdk=None, ending=(), prof=prof, root=None, under=(), **settings):
            flags = [agent(root or prof.root, text) for text in options]
            command = workloads.java(jdk or jdks.system_jdk(), "Spin", SPIN_SECONDS, *ending,
                                     flags=flags)
            return started.enter_context(Process([*under, *command], cwd=prof.cwd, user=prof.user,
                                                 **settings))
        yield start


def assert_silent(jvm):
    assert re.fullmatch(r"spun \d+\n", jvm.stdout) and jvm.stderr == "", jvm


def assert_one_warning(jvm, pattern):
    assert re.fullmatch(r"spun \d+\n", jvm.stdout), jvm
    assert re.fullmatch(f"prof: warning: .*{pattern}.*\n", jvm.stderr), jvm


def assert_profiled(result):
    result.assert_whole()
    stacks = result.stacks()
    least = SPIN_SECONDS - time_margin(SPIN_SECONDS, 1)
    assert stacks.through("Spin.main", "Spin.spin").seconds > least, stacks


def results_in(prof):
    return sorted(path.name for path in prof.cwd.iterdir() if path.is_dir())


def keep_as_it_is(prof, name):
    """A copy, which a collector that was late could not finish any more."""
    return prof.open(shutil.copytree(prof.cwd / name, prof.cwd / "copy"))


def test_signal_chaining_is_left_alone(prof, start_jvm):
    jdk = jdks.find_jdk(17)
    jvm = start_jvm("sampling-interval=1", jdk=jdk, env={"LD_PRELOAD": jdk.home / "lib/libjsig.so"})
    assert_silent(jvm.wait())
    assert_profiled(prof.open("r000hs"))


def test_a_foreign_proc_is_a_warning(start_jvm):
    require_root()
    jvm = start_jvm(None, under=[require_tool("unshare"), "--pid", "--fork"])
    assert_one_warning(jvm.wait(), "another pid namespace")


def test_the_result_is_whole_when_the_jvm_has_exited(prof, start_jvm, every_jdk):
    jvm = start_jvm("sampling-interval=1", jdk=every_jdk).wait()
    result = keep_as_it_is(prof, "r000hs")
    assert_silent(jvm)
    assert_profiled(result)
    assert re.search(r"Agent +loaded", result.report("summary"))


def test_no_options_are_needed(prof, start_jvm):
    assert_silent(start_jvm(None).wait())
    keep_as_it_is(prof, "r000hs").assert_whole()


def test_system_exit_keeps_its_status(prof, start_jvm, jdk):
    start_jvm("result-dir=r,sampling-interval=1", jdk=jdk, ending=[7]).wait(7)
    assert_profiled(keep_as_it_is(prof, "r"))


def test_ctrl_c_leaves_a_whole_result(prof, terminal, workloads, jdk):
    require_perf_event()
    flags = [agent(prof.root, "result-dir=r,sampling-interval=1")]
    terminal.enter(workloads.java(jdk, "Spin", SPIN_SECONDS, "forever", flags=flags),
                   "; echo status $?")
    terminal.wait_for(r"spun \d+")
    terminal.type("\x03")
    terminal.wait_for("status 130")
    result = keep_as_it_is(prof, "r")
    assert_profiled(result)
    assert "Ctrl-C" not in result.report("summary")
    assert b"prof: " not in terminal.received


def test_sigkill_leaves_a_whole_result(prof, start_jvm, jdk):
    jvm = start_jvm("result-dir=r,sampling-interval=1", jdk=jdk, ending=["forever"])
    jvm.wait_for("spun")
    [collector] = collectors_of(jvm.pid)
    jvm.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_alive(collector), "the collector to end")
    assert_profiled(prof.open("r"))


def test_the_collector_is_nothing_to_the_jvm(prof, start_jvm):
    jvm = start_jvm(None, ending=["forever"], env={"_JAVA_OPTIONS": "-Xss2m"},
                    under=["sh", "-c", 'exec "$@" 7>inherited', "sh"])
    jvm.wait_for("spun")
    [collector] = collectors_of(jvm.pid)
    assert os.getsid(collector) == os.getpgid(collector) != jvm.pid
    assert f"PPid:\t{jvm.pid}\n" not in Path(f"/proc/{collector}/status").read_text()
    assert "JAVA_OPTIONS" not in Path(f"/proc/{collector}/environ").read_text()
    held = set()
    for link in Path(f"/proc/{collector}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.add(os.readlink(link))
    assert held and not held & {os.readlink(f"/proc/{jvm.pid}/fd/{fd}") for fd in (0, 1, 2, 7)}


def test_closed_standard_descriptors_do_no_harm(prof, start_jvm):
    start_jvm("sampling-interval=1", under=["sh", "-c", 'exec "$@" <&- 2>&-', "sh"]).wait()
    assert_profiled(prof.open("r000hs"))


def test_a_jvm_that_is_pid_1_has_no_zombie(prof, start_jvm):
    require_root()
    outer = start_jvm("result-dir=r,duration=0.1", ending=["forever"],
                      under=[require_tool("unshare"), "--pid", "--fork", "--mount-proc"])
    outer.wait_for("spun 1\n")
    [jvm] = processes_with("status", f"PPid:\t{outer.pid}\n")
    wait_until(lambda: not processes_with("status", f"PPid:\t{jvm}\n"), "no child to be left")
    prof.open("r").assert_whole()


def has_let_go(jvm):
    return "prof-agent-" not in Path(f"/proc/{jvm.pid}/maps").read_text()


def test_the_jvm_outlives_its_collector(start_jvm):
    jvm = start_jvm(None, ending=["forever"])
    jvm.wait_for("spun")
    assert not has_let_go(jvm)
    os.kill(*collectors_of(jvm.pid), signal.SIGKILL)
    wait_until(lambda: has_let_go(jvm), "the agent to free its buffer")
    jvm.send_signal(signal.SIGTERM)
    assert_silent(jvm.wait(128 + signal.SIGTERM))


def test_forks_and_restarts_get_suffixes(prof, start_jvm):
    tool_options = {"JAVA_TOOL_OPTIONS": agent(prof.root, "result-dir=r,sampling-interval=1")}
    for jvm in [start_jvm(env=tool_options), start_jvm(env=tool_options)]:
        jvm.wait()
    restarted = start_jvm(env=tool_options).wait()
    assert restarted.stderr == f"Picked up JAVA_TOOL_OPTIONS: {tool_options['JAVA_TOOL_OPTIONS']}\n"
    assert len(results_in(prof)) == 3 and results_in(prof)[0] == "r"
    for name in results_in(prof):
        assert_profiled(prof.open(name))


@pytest.mark.parametrize("options, message", [
    ("durration=3", "unknown key 'durration'; did you mean duration?"),
    ("result=r", "did you mean result-dir?"),
    ("sampling-intervl=3", "did you mean sampling-interval?"),
    ("zzz", "use result-dir, collect, duration"),
    ("duration=soon", "not 'soon'"),
    ("sampling-interval=0", "not '0'"),
    ("collect=hotspot", "did you mean hotspots?"),
    ("result-dir", "result-dir needs a value"),
    ("start-paused=maybe", "not 'maybe'"),
    ("perf-map,duration=1", "takes no other option"),
    ("keep=1," * 100, "more than 64")])
def test_a_malformed_option_stops_the_jvm(prof, start_jvm, options, message):
    jvm = start_jvm(options).wait(1)
    assert re.fullmatch(f"prof: error: .*{re.escape(message)}.*\n", jvm.stderr), jvm
    assert "spun" not in jvm.stdout and results_in(prof) == []


def test_a_bad_result_path_is_one_warning(prof, start_jvm, jdk):
    (prof.cwd / "file").touch()
    assert_one_warning(start_jvm("result-dir=file/r\nr", jdk=jdk).wait(), "file/r")


@pytest.mark.parametrize("script, pattern", [
    (None, "bin/prof: No such file"),
    ("echo one >&2; echo two >&2; echo three; exit 1", "status 1: one"),
    ("kill -9 $$", "signal 9"),
    ("exec sleep 100", "did not start sampling")])
def test_a_missing_or_broken_prof_is_one_warning(prof, start_jvm, script, pattern):
    root = prof.cwd / "broken"
    shutil.copytree(prof.root / "lib", root / "lib")
    if script:
        (root / "bin").mkdir()
        (root / "bin/prof").write_text(f"#!/bin/sh\n{script}\n")
        (root / "bin/prof").chmod(0o755)
    assert_one_warning(start_jvm(None, root=root).wait(), pattern)


def test_an_ordinary_user(user_prof, start_jvm, jdk):
    assert_silent(start_jvm("sampling-interval=1", jdk=jdk, prof=user_prof).wait())
    assert_profiled(user_prof.open("r000hs"))
    assert_one_warning(start_jvm("result-dir=/r", jdk=jdk, prof=user_prof).wait(),
                       "Permission denied")


def test_the_same_options_twice_count_once(prof, start_jvm):
    assert_silent(start_jvm("sampling-interval=1", "sampling-interval=1").wait())
    assert results_in(prof) == ["r000hs"]
    assert_profiled(prof.open("r000hs"))


def test_of_two_different_agents_the_first_counts(prof, start_jvm):
    assert_one_warning(start_jvm("result-dir=a", "result-dir=b").wait(), "ignores 'result-dir=b'")
    assert results_in(prof) == ["a"]


def test_under_prof_both_get_their_result(prof, workloads, jdk):
    flags = [agent(prof.root, "result-dir=own,sampling-interval=1")]
    outer = prof.collect(workloads.java(jdk, "Spin", SPIN_SECONDS, flags=flags), "-q",
                         knobs={"sampling-interval": 1})
    assert_silent(outer.process)
    assert_profiled(outer)
    assert_profiled(prof.open("own"))


def test_collect_label_and_knobs_reach_the_collector(prof, start_jvm):
    start_jvm("collect=hotspots+advanced-hotspots,label=team=search,"
              "enable-stack-collection=false,start-paused=false").wait()
    result = prof.open("r000hs")
    assert "hw, every 1 ms" in result.report("summary")
    assert result.stacks().through("Spin.spin").seconds > 0
    assert result.stacks().through("start_thread").seconds == 0
    assert "search" in result.report("summary")


def test_a_duration_ends_the_collection_and_not_the_jvm(prof, start_jvm):
    jvm = start_jvm("result-dir=r,duration=0.3", ending=["forever"])
    jvm.wait_for("spun")
    wait_until(lambda: not collectors_of(jvm.pid) and has_let_go(jvm), "the collection to end")
    prof.open("r").assert_whole()
    assert jvm.status is None
    assert_silent(jvm)


def test_start_paused_samples_nothing(prof, start_jvm):
    start_jvm("result-dir=r,start-paused,sampling-interval=1").wait()
    prof.open("r").assert_whole()
    assert prof.open("r").stacks().seconds == 0


def test_rotate_keeps_the_last_results(prof, start_jvm):
    jvm = start_jvm("rotate=1,keep=2", ending=["forever"])
    wait_until((prof.cwd / "r003hs").exists, "a fourth result")
    jvm.send_signal(signal.SIGTERM)
    assert_silent(jvm.wait(128 + signal.SIGTERM))
    # A last result that is very short does not count.
    assert len(results_in(prof)) in (2, 3) and "r000hs" not in results_in(prof)
    for name in results_in(prof):
        prof.open(name).assert_whole()


def test_a_ring_buffer_forgets_the_start(prof, workloads):
    require_perf_event()
    command = workloads.java(jdks.system_jdk(), "Spin", 3, flags=[
        agent(prof.root, "result-dir=r,ring-buffer=1,sampling-interval=1")])
    run(command, cwd=prof.cwd)
    stacks = prof.open("r").stacks()
    assert 0 < stacks.through("Spin.spin").seconds < 2.5, stacks
    assert stacks.through("JNI_CreateJavaVM").seconds == 0


def test_jcmd_loads_the_agent_again_and_again(prof, start_jvm, jdk):
    jvm = start_jvm(jdk=jdk, ending=["forever"],
                    env={"JDK_JAVA_OPTIONS": "-XX:+EnableDynamicAgentLoading"})
    jvm.wait_for("spun")
    output = jvm.stdout, jvm.stderr

    def load(options):
        return run([jdk.home / "bin/jcmd", jvm.pid, "JVMTI.agent_load",
                    prof.root / "lib/libprofagent.so", f'"{options}"'], status=None).stdout
    assert "return code: 1" in load("durration=1")
    assert "return code: 2" in load("result-dir=/dev/null/r")
    for name in "a", "b":
        assert "return code: 0" in load(f"result-dir={name},duration=0.5,sampling-interval=1")
        wait_until(lambda: not collectors_of(jvm.pid) and has_let_go(jvm), "the collection to end")
        assert prof.open(name).stacks().through("Spin.main", "Spin.spin").seconds > 0
    assert (jvm.stdout, jvm.stderr) == output


@pytest.fixture
def perf_map():
    """Gives the path of a process's map, and removes the file after the test."""
    paths = []

    def path_of(pid):
        paths.append(Path(f"/tmp/perf-{pid}.map"))
        return paths[-1]
    yield path_of
    for path in paths:
        path.unlink(missing_ok=True)


def read_map(path):
    lines = [re.fullmatch(r"([0-9a-f]+) ([0-9a-f]+) ([^\x00-\x1f]+)", line)
             for line in path.read_bytes().decode().split("\n") if line]
    entries = sorted((int(line[1], 16), int(line[2], 16), line[3]) for line in lines)
    assert all(start + size <= after for (start, size, _), (after, *_) in zip(entries, entries[1:]))
    return [name for *_, name in entries]


@pytest.mark.parametrize("version", [8, 17, 25])
def test_stock_perf_names_java_methods(prof, start_jvm, perf_map, version):
    perf = require_tool("perf")
    require(run([perf, "version"], status=None).status == 0, "perf does not run on this kernel")
    record = [perf, "record", "-q", "-N", "-B", "-e", "cpu-clock:u", "-F", "999", "--"]
    jvm = start_jvm("perf-map", jdk=jdks.find_jdk(version), under=record).wait()
    names = read_map(perf_map(jvm.wait_for(r"spun (\d+)")[1]))
    assert "Interpreter" in names and "java.lang.String.hashCode" in names
    assert_silent(jvm)
    assert results_in(prof) == []
    assert "Spin.spin" in run([perf, "report", "--stdio", "--sort", "sym"], cwd=prof.cwd).stdout


def test_the_perf_map_follows_reused_addresses(prof, workloads, perf_map):
    flags = [agent(prof.root, "perf-map"), "-XX:TieredStopAtLevel=1", "-Xbatch"]
    jvm = run(workloads.java(jdks.find_jdk(25), "Renamed", 1500, flags=flags))
    path = perf_map(jvm.pid)
    guests = [name for name in read_map(path) if name.startswith("Guest")]
    assert 0 < len(guests) < 750 and all(name.endswith(" ??\U0001f600.run") for name in guests)
    assert path.stat().st_size < 3 * len(re.sub(b"\n+", b"\n", path.read_bytes())) + 32768


def test_the_perf_map_follows_no_link(prof, start_jvm, perf_map):
    (prof.cwd / "precious").write_text("kept")
    plant = 'ln -sf "$PWD/precious" /tmp/perf-$$.map && exec "$@"'
    path = perf_map(start_jvm("perf-map", under=["sh", "-c", plant, "sh"]).wait().pid)
    assert (prof.cwd / "precious").read_text() == "kept"
    assert not path.is_symlink() and path.stat().st_mode & 0o077 == 0
    assert "Spin.spin" in read_map(path)


def test_no_perf_map_where_its_events_are_unsafe(start_jvm, perf_map):
    jvm = start_jvm("perf-map", jdk=jdks.find_jdk(11)).wait()
    assert_one_warning(jvm, "no perf map")
    assert not perf_map(jvm.pid).exists()
