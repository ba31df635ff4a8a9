"""Whatever state a target is in, attaching leaves it alive and silent."""

import ctypes
import os
import pwd
import re
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from harness.attaching import (Resident, agent_copies, agent_state, assert_spinning,
                               private_installation, profile, refusal, start_attach, stop,
                               thread_names, wait_for_cpu, wait_for_idle_agent, wait_for_start)
from harness.checks import run_under
from harness.jdks import find_jdk
from harness.needs import require_root, require_tool
from harness.process import Process, is_alive, run, state_of, wait_until
from harness.software import READING_CALLS, refusing


@pytest.fixture
def resident(workloads, tmp_path):
    def start(*arguments, version=17, flags=(), launcher=(), **options):
        command = workloads.java(find_jdk(version), "Resident", *arguments, flags=flags)
        return Resident([*launcher, *command], **{"cwd": tmp_path, **options})
    return start


def assert_read_from_outside(prof, jvm, reason):
    result = profile(prof, jvm.pid)
    assert reason in agent_state(result)
    assert_spinning(result)
    assert reason in refusal(prof, jvm.pid, agent="on")
    assert agent_copies(jvm.pid) == 0
    jvm.assert_unharmed()


def assert_loads(prof, jvm):
    result = profile(prof, jvm.pid)
    assert agent_state(result) == "loaded"
    assert_spinning(result)
    assert not jvm.trigger.exists()
    jvm.assert_unharmed()


class TestSigquit:
    @pytest.mark.parametrize("agent", ["auto", "on"])
    def test_what_is_no_jvm(self, prof, agent):
        with Process(["sleep", 600]) as sleeper:
            result = start_attach(prof, sleeper.pid, "-duration", 0.1, agent=agent)
            result.process.wait(2 if agent == "on" else 0)
            assert agent == "auto" or "no JVM" in result.process.stderr
            assert is_alive(sleeper.pid) and sleeper.stdout + sleeper.stderr == ""

    @pytest.mark.parametrize("version", [8, 17, 25])
    @pytest.mark.parametrize("place", ["flag", "JAVA_TOOL_OPTIONS"])
    def test_attaching_is_disabled(self, prof, resident, version, place):
        flag = "-XX:+DisableAttachMechanism"
        options = {"flags": [flag]} if place == "flag" else {"env": {place: flag}}
        with resident(version=version, **options) as jvm:
            assert_read_from_outside(prof, jvm, flag)

    @pytest.mark.parametrize("version", [8, 17])
    def test_xrs_needs_no_signal(self, prof, resident, version):
        with resident(version=version, flags=["-Xrs"]) as jvm:
            assert_loads(prof, jvm)
            jvm.socket.unlink()
            assert "deleted" in agent_state(profile(prof, jvm.pid))
            jvm.assert_unharmed()

    @pytest.mark.parametrize("handler, reason", [
        ("SIG_DFL", "no longer handles SIGQUIT"),
        ("SIG_IGN", "no longer handles SIGQUIT"),
        ("quit", "libtake_sigquit.so may have taken over SIGQUIT"),
    ])
    def test_the_handler_was_changed(self, prof, resident, workloads, handler, reason):
        with resident("load", workloads.library("take_sigquit.c", f"-DHANDLER={handler}")) as jvm:
            assert_read_from_outside(prof, jvm, reason)

    @pytest.mark.parametrize("agent", ["auto", "on"])
    def test_a_jvm_that_started_a_moment_ago(self, prof, workloads, every_jdk, agent):
        flags = ["-XX:+EnableDynamicAgentLoading"] * (every_jdk.version >= 21)
        with Process(workloads.java(every_jdk, "Resident", flags=flags)) as jvm:
            result = wait_for_start(start_attach(prof, jvm.pid, agent=agent))
            jvm.wait_for("ready")
            wait_for_cpu(jvm.pid, 0.2)
            assert_spinning(stop(result))
            assert agent == "auto" or agent_state(result) == "loaded"
            assert (jvm.status, jvm.stdout, jvm.stderr) == (None, "ready\n", "")

    @pytest.mark.parametrize("version", [8, 11, 17, 25])
    def test_a_jvm_that_is_slow_to_start(self, prof, resident, workloads, version):
        gate = prof.cwd / "gate"
        flags = [f"-agentpath:{workloads.library('held_start.c')}={gate}"]
        with resident(version=version, flags=flags) as jvm:
            waiting = start_attach(prof, jvm.pid, "-duration", 0.1, agent="on")
            assert "still starting" in agent_state(profile(prof, jvm.pid))
            assert waiting.process.status is None and not jvm.socket.exists()
            jvm.assert_unharmed()
            gate.touch()
            waiting.process.wait()
            assert agent_state(waiting) == "loaded"

    def test_a_stopped_jvm(self, prof, resident):
        with resident() as jvm:
            jvm.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(jvm.pid) == "T", "the JVM to stop")
            result = wait_for_start(start_attach(prof, jvm.pid))
            jvm.send_signal(signal.SIGCONT)
            wait_for_cpu(jvm.pid, 0.2)
            assert "stopped" in agent_state(stop(result))
            assert "Attach Listener" not in thread_names(jvm.pid)
            jvm.assert_unharmed()

    @pytest.mark.parametrize("version", [8, 17])
    def test_the_socket_was_deleted(self, prof, resident, version):
        with resident(version=version, flags=["-XX:+StartAttachListener"]) as jvm:
            wait_until(jvm.socket.exists, "the socket")
            jvm.socket.unlink()
            assert_read_from_outside(prof, jvm, "has been deleted")

    def test_the_socket_is_anothers(self, prof, resident):
        with resident() as jvm, socket.socket(socket.AF_UNIX) as impostor:
            impostor.bind(str(jvm.socket))
            impostor.listen()
            assert_read_from_outside(prof, jvm, "not the JVM's own socket")
            with impostor.accept()[0] as connection:
                assert connection.recv(100) == b""

    def test_a_trigger_file_of_another_user(self, prof, resident, tmp_path):
        require_root()
        with resident() as jvm:
            trigger = tmp_path / jvm.trigger.name
            trigger.touch()
            os.chown(trigger, pwd.getpwnam("nobody").pw_uid, -1)
            assert_read_from_outside(prof, jvm, "is not its user's")

    def test_an_abandoned_trigger_file(self, prof, resident):
        with resident() as jvm:
            jvm.trigger.touch()
            os.utime(jvm.trigger, (time.time() - 3600,) * 2)
            assert_loads(prof, jvm)

    def test_no_descriptor_to_spare(self, prof, resident):
        with resident("files", launcher=["prlimit", "--nofile=64"]) as jvm:
            assert_read_from_outside(prof, jvm, "limit of open files")

    def test_no_address_space_to_spare(self, prof, resident):
        with resident() as jvm:
            pages = int(Path(f"/proc/{jvm.pid}/statm").read_text().split()[0])
            run(["prlimit", "--pid", jvm.pid, f"--as={pages * 4096 + 600_000}"])
            assert_read_from_outside(prof, jvm, "limit of address space")

    def test_no_thread_to_spare(self, user_prof, resident):
        with resident(user=user_prof.user, cwd=user_prof.cwd) as jvm:
            run(["prlimit", "--pid", jvm.pid, "--nproc=1"], user=user_prof.user)
            assert_read_from_outside(user_prof, jvm, "limit of threads")


class TestWarnings:
    @pytest.mark.parametrize("version", [21, 25])
    @pytest.mark.parametrize("env", [{}, {"JAVA_TOOL_OPTIONS": "-XX:+EnableDynamicAgentLoading"}],
                             ids=["default", "flag in the environment"])
    def test_auto_is_silent(self, prof, resident, version, env):
        with resident(version=version, env=env) as jvm:
            result = profile(prof, jvm.pid)
            assert "would print a warning" in agent_state(result)
            assert_spinning(result)
            jvm.assert_unharmed()

    @pytest.mark.parametrize("version", [21, 25])
    def test_auto_loads_where_the_flag_allows_it(self, prof, resident, version):
        with resident(version=version, flags=["-XX:+EnableDynamicAgentLoading"]) as jvm:
            assert_loads(prof, jvm)

    def test_loading_is_disabled(self, prof, resident):
        with resident(version=21, flags=["-XX:-EnableDynamicAgentLoading"]) as jvm:
            assert_read_from_outside(prof, jvm, "-XX:-EnableDynamicAgentLoading")

    def test_a_failed_load_is_told_from_the_answer(self, prof, resident, workloads, every_jdk):
        prof.path = private_installation(prof)
        library = workloads.library("plugin.c")  # with no Agent_OnAttach
        (prof.path.parents[1] / "lib/libprofagent.so").write_bytes(library.read_bytes())
        with resident(version=every_jdk.version) as jvm:
            assert "did not load it" in refusal(prof, jvm.pid, agent="on")
            assert is_alive(jvm.pid)

    def test_children_of_a_launched_program_print_nothing_more(self, prof):
        java = find_jdk(17).java
        result = prof.collect(["sh", "-c", '"$0" -version 2>&1', java], "-q")
        assert result.process.stdout.startswith(run([java, "-version"]).stderr)


class TestUnreadableMemory:
    """As under Yama."""

    @pytest.fixture(autouse=True)
    def forbid_reading(self, prof, workloads):
        require_root()
        hide = 'mount --bind /dev/null "/proc/$(cat target)/mem" && exec "$@"'
        run_under(prof, "unshare", "--mount", "sh", "-c", hide, "sh",
                  *refusing(workloads, *READING_CALLS))

    def attach(self, prof, jvm):
        (prof.cwd / "target").write_text(str(jvm.pid))
        return profile(prof, jvm.pid)

    def test_the_agent_is_loaded_despite_the_warning(self, prof, resident):
        with resident(version=21) as jvm:
            result = self.attach(prof, jvm)
            assert "prints a warning" in result.process.stderr and "WARNING" in jvm.stderr
            assert agent_state(result) == "loaded"
            assert result.stacks().through("Resident.*").seconds > 0.05

    @pytest.mark.parametrize("flags, reason", [
        (["-XX:+DisableAttachMechanism"], "DisableAttachMechanism"),
        (["-XX:+DisableAttachMechanism", "-XX:-UsePerfData"], "flags cannot be read"),
    ])
    def test_no_signal_is_sent_on_a_guess(self, prof, resident, flags, reason):
        with resident(flags=flags) as jvm:
            assert reason in agent_state(self.attach(prof, jvm))
            jvm.assert_unharmed()


class TestWhatTheAgentAsksFor:
    @pytest.mark.parametrize("version, is_safe", [
        ("24.80-b11", False), ("25.71-b01", False), ("25.372-b07", False), ("25.382-b05", True),
        ("25.472-b08", True), ("9.0.4+11", False), ("11.0.2+9", False), ("11.0.30+7-LTS", False),
        ("16.0.2+7", False), ("17+35", True), ("17.0.9+9-Debian-1", True), ("21-ea+3", True),
        ("25+36", True), ("25.0.2+10", True), ("26.0.1+8", True), ("", False),
    ])
    def test_method_events_are_off_where_they_crash(self, workloads, version, is_safe):
        quirks = ctypes.CDLL(workloads.library("../../../agent/hotspot_quirks.c"))
        quirks.hotspot_method_events_are_safe.restype = ctypes.c_bool
        for name in (b"OpenJDK 64-Bit Server VM", b"Java HotSpot(TM) 64-Bit Server VM"):
            assert quirks.hotspot_method_events_are_safe(name, version.encode()) == is_safe

    @pytest.mark.parametrize("version", [11, 17])
    def test_by_the_jvms_own_trace(self, prof, resident, version):
        log = prof.cwd / "jvmti.log"
        flags = [f"-Xlog:jvmti=trace:file={log}::filecount=0", "-XX:TraceJVMTI=all+i,all+s"]
        with resident(version=version, flags=flags) as jvm:
            assert_loads(prof, jvm)
        trace = log.read_text()
        events = set(re.findall(r"JVMTI_ENABLE event_type=\d+:(\w+)", trace))
        assert "ThreadStart" in events and ("CompiledMethodLoad" in events) == (version == 17)
        assert events <= {"VMInit", "VMDeath", "ThreadStart", "ThreadEnd", "DynamicCodeGenerated",
                          "CompiledMethodLoad", "CompiledMethodUnload"}

        # Nothing lists classes or methods, and only the threads that post events use a jmethodID.
        calls = re.findall(r"\] \[([^]]+)\] (\w+) \{", trace)
        of_methods = {"GetMethodName", "GetMethodDeclaringClass", "GetLineNumberTable"}
        assert {name for _, name in calls} <= of_methods | {
            "GetClassSignature", "GetSourceFileName", "GetThreadInfo", "GetSystemProperty",
            "AddCapabilities", "SetEventCallbacks", "SetEventNotificationMode", "GenerateEvents",
            "Deallocate", "GetPhase", "GetVersionNumber"}
        threads = {thread for thread, name in calls if name in of_methods}
        assert threads <= {"Attach Listener", "Service Thread"} and bool(threads) == (version == 17)

    def test_capabilities(self, build, workloads):
        answer = run([workloads.program("mock_jvm.c", *find_jdk(17).include_flags, "-ldl"),
                      build / "lib/libprofagent.so"])
        assert answer.stdout == "other capabilities: 0\n"

    def test_constructors_do_nothing_unless_it_is_preloaded(self, build):
        script = "import ctypes, os, sys; os.umask(1); ctypes.CDLL(sys.argv[1]); os.umask(2)"
        trace = run([require_tool("strace"), "-f", sys.executable, "-c", script,
                     build / "lib/libprofagent.so"]).stderr
        loading = trace.partition("umask(001)")[2].partition("umask(002)")[0]
        of_loader = {"openat", "read", "pread64", "fstat", "newfstatat", "mmap", "mprotect",
                     "munmap", "brk", "close"}
        assert set(re.findall(r"(\w+)\(", loading)) <= of_loader, loading
        assert len(re.findall(r"openat\(", loading)) == loading.count("libprofagent.so") == 1


def test_no_event_is_refreshed(prof, resident):
    log = prof.cwd / "strace.log"
    run_under(prof, require_tool("strace"), "-f", "-o", log, "-e", "trace=ioctl")
    with resident() as jvm:
        start_attach(prof, jvm.pid, "-duration", 0.2).process.wait()
    assert "PERF_EVENT_IOC_" in log.read_text() and "IOC_REFRESH" not in log.read_text()


class TestCollectorsComeAndGo:
    def test_a_killed_one_and_another_installation(self, prof, resident):
        with resident() as jvm:
            killed = wait_for_start(start_attach(prof, jvm.pid))
            wait_until(lambda: "prof agent" in thread_names(jvm.pid), "the agent's thread")
            killed.process.send_signal(signal.SIGKILL)
            wait_for_idle_agent(jvm.pid)
            prof.path = private_installation(prof)
            assert_loads(prof, jvm)
            wait_for_idle_agent(jvm.pid)

    def test_a_bad_output_path(self, prof, resident):
        with resident() as jvm:
            failed = prof.run("-collect", "hotspots", "-r", "/dev/null/result", "-target-pid",
                              jvm.pid, status=None)
            assert failed.status in (1, 2) and "/dev/null" in failed.stderr
            wait_for_idle_agent(jvm.pid)
            assert_loads(prof, jvm)

    @pytest.mark.parametrize("version", [8, 17])
    def test_several_at_once(self, prof, resident, version):
        with resident(version=version) as jvm:
            results = [start_attach(prof, jvm.pid) for _ in range(4)]
            for result in results:
                wait_for_start(result)
            wait_for_cpu(jvm.pid, 0.2)
            for result in results:
                assert_spinning(stop(result))
                assert agent_state(result) == "loaded"
            wait_for_idle_agent(jvm.pid)
            assert not jvm.trigger.exists()
            jvm.assert_unharmed()

    @pytest.mark.parametrize("ending", ["crash", "kill", "_exit"])
    def test_the_result_is_whole_when_the_jvm_dies(self, prof, resident, workloads, ending):
        arguments = ["load", workloads.library("take_sigquit.c")] * (ending == "_exit")
        with resident(*arguments, flags=["-XX:+StartAttachListener"]) as jvm:
            result = wait_for_start(start_attach(prof, jvm.pid, agent="on"))
            wait_for_cpu(jvm.pid, 0.2)
            jvm.send_signal({"crash": signal.SIGSEGV, "kill": signal.SIGKILL,
                             "_exit": signal.SIGQUIT}[ending])
            jvm.wait(None)
            result.process.wait()
        result.assert_whole()
        assert_spinning(result)
