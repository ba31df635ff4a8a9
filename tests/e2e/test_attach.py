"""Finding a running process, and profiling it."""

import os
import pwd
import re
import shutil
from pathlib import Path

import pytest

from harness.attaching import (Resident, agent_copies, agent_state, profile, refusal, start_attach,
                               assert_spinning, delay_thread_lists, let_nursery_work, make_jar,
                               private_installation, unique_name, wait_for_cpu, wait_for_start)
from harness.checks import INTERVAL_MS, assert_share, calling, finished, run_under, set_ulimit
from harness.jdks import find_jdk
from harness.needs import require_root, require_tool
from harness.process import Process


def test_a_warm_jvm_by_name(prof, every_jdk):
    jar = make_jar(prof.cwd, prof.samples, "MatrixMultiplication")
    with Process([every_jdk.java, "-jar", jar, *[2500] * 4]) as jvm:
        jvm.wait_for("Multiplying")
        wait_for_cpu(jvm.pid, 1)
        for agent, state in [("off", "java-agent=off"), ("on", "loaded")]:
            result = profile(prof, jvm.pid, name=jar.name, agent=agent, seconds=0.4,
                             interval_ms=INTERVAL_MS)
            stacks = result.stacks()
            assert result.rows()[0]["Function"] == "MatrixMultiplication.multiplyNaive"
            hot = stacks.through("MatrixMultiplication.multiplyNaive")
            assert_share(finished(calling(hot.through("JavaMain"), "MatrixMultiplication.main",
                                          "MatrixMultiplication.multiplyNaive")), hot, 0.99)
            assert state in agent_state(result)
            assert agent_copies(jvm.pid) == (agent == "on")
        assert jvm.status is None
        assert ("WARNING" in jvm.stderr) == (every_jdk.version >= 21), jvm
        assert ("prints a warning" in result.process.stderr) == (every_jdk.version >= 21)


class TestNames:
    @pytest.fixture
    def main_class(self, tmp_path):
        """A class in a package, which the launcher compiles."""
        name = unique_name("Main")
        (tmp_path / f"{name}.java").write_text(
            f"package org.example; public class {name} {{ public static void main(String[] a) "
            'throws Exception { System.out.println("ready"); Thread.sleep(600000); } }')
        with Process([find_jdk(17).javac, "-d", tmp_path, tmp_path / f"{name}.java"]) as javac:
            javac.wait()
        return f"org.example.{name}"

    def found_pid(self, prof, name):
        result = start_attach(prof, name, "-duration", 0.05, agent="off")
        return int(re.search(r"process (\d+)", result.process.wait().stderr)[1])

    def test_a_main_class_behind_options_and_argument_files(self, prof, tmp_path, main_class):
        (tmp_path / "options").write_text(f'# a comment\n-cp "{tmp_path}:a b"\n{main_class}')
        argument = unique_name("argument")
        with Resident([find_jdk(17).java, "--add-opens", "java.base/java.lang=ALL-UNNAMED",
                       "@options", argument], cwd=tmp_path) as jvm:
            assert self.found_pid(prof, main_class) == jvm.pid
            assert self.found_pid(prof, main_class.rpartition(".")[2]) == jvm.pid
            assert "no running process" in refusal(prof, argument, status=1)

    def test_root_shows_no_file_that_the_jvms_user_cannot_read(self, prof, user_prof, workloads):
        require_root()
        options, secret = user_prof.cwd / "options", user_prof.cwd / "secret"
        options.write_text(f"-cp {workloads.classes('Resident')} Resident")
        secret.write_text("TheSecret")
        secret.chmod(0o600)
        with Resident([find_jdk(17).java, "@options"], cwd=user_prof.cwd,
                      user=user_prof.user) as jvm:
            options.unlink()
            options.symlink_to(secret)
            [row] = [row for row in prof.run("-list").stdout.splitlines()
                     if row.split()[0] == str(jvm.pid)]
            assert "TheSecret" not in row

    def test_an_executable_with_a_long_name(self, prof, tmp_path):
        program = Path(shutil.copy(require_tool("sleep"), tmp_path / unique_name("long-sleeper-")))
        with Process([program, 600]) as sleeper:
            assert self.found_pid(prof, program.name) == sleeper.pid

    def test_no_match_is_not_found_in_our_own_arguments(self, prof):
        run_under(prof, "sh", "-c", '"$@"; exit', "sh")
        message = refusal(prof, unique_name("absent"), status=1)
        assert "no running process is called" in message and "prof -list" in message

    def test_several_matches(self, prof, tmp_path):
        program = Path(shutil.copy(require_tool("sleep"), tmp_path / unique_name("twin")))
        with Process([program, 600]) as first, Process([program, 600]) as second:
            message = refusal(prof, program.name, status=1)
        assert all(word in message for word in (f"{first.pid} (", f"{second.pid} (", "-target-pid"))

    def test_no_such_pid(self, prof):
        message = refusal(prof, int(Path("/proc/sys/kernel/pid_max").read_text()), status=1)
        assert "no running process" in message and "prof -list" in message


def test_list(prof, every_jdk, workloads):
    name = unique_name("a \033[31m\n")
    jar = make_jar(prof.cwd, workloads.classes("Resident"), "Resident", name)
    with Resident([every_jdk.java, "-XX:-UsePerfData", "-jar", jar]) as jvm:
        header, *rows = [re.split(" {2,}", line) for line in prof.run("-list").stdout.splitlines()]
        [row] = [dict(zip(header, row)) for row in rows if row[0] == str(jvm.pid)]
        assert row["User"] == pwd.getpwuid(os.geteuid()).pw_name
        assert re.match(rf"(1\.)?{every_jdk.version}\b", row["JDK"])
        assert row["Main Class"] == str(jar).replace("\033", r"\u001b").replace("\n", r"\u000a")
        assert not jvm.socket.exists()
        jvm.assert_unharmed()


def test_list_gives_a_containers_id(prof, workloads):
    require_root()
    source = prof.cwd / "containers" / ("0123456789abcdef" * 4) / "hostname"
    source.parent.mkdir(parents=True)
    source.touch()
    with Resident(["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/hostname && exec "$@"',
                   source, *workloads.java(find_jdk(17), "Resident")]) as jvm:
        # Where the tests themselves run in a container, its cgroup comes first.
        ids = re.findall("[0-9a-f]{64}", Path("/proc/self/cgroup").read_text())
        expected = (ids[-1] if ids else source.parent.name)[:12]
        assert re.search(rf"^{jvm.pid} +root +{expected} ", prof.run("-list").stdout, re.MULTILINE)


@pytest.mark.parametrize("is_outrun", [False, True])
def test_threads_born_during_the_attach_count_once(prof, workloads, is_outrun):
    with Resident([workloads.program("nursery.c"), 1500, 500]) as nursery:
        if is_outrun:
            delay_thread_lists(prof, nursery.pid, 3000)
        result = wait_for_start(start_attach(prof, nursery.pid, interval_ms=0.2))
        used = dict(map(str.split, let_nursery_work(nursery, result)))
    stacks = result.stacks("-group-by", "thread").through("work")
    sampled = dict.fromkeys(used, 0)
    for (title, *_), weight in stacks.weights.items():
        sampled[re.search(r"TID: (\d+)", title)[1]] += weight / 1e6
    ratios = sorted(sampled[tid] / float(used[tid]) for tid in used)
    # A thread has 20 samples, give or take one for each CPU. A hypervisor may stall one in fifty,
    # which still leaves it a sample.
    unstalled = ratios[len(ratios) // 50]
    assert len(ratios) > 200 and ratios[0] > 0 and unstalled > 0.5 and ratios[-3] < 1.6, (
        ratios[:10], ratios[-10:])


def test_a_thousand_threads(prof, workloads):
    with Resident(workloads.java(find_jdk(17), "Resident", "threads", 1100)) as jvm:
        set_ulimit(prof, "-Sn 256")
        assert_spinning(profile(prof, jvm.pid))
        prof.path = prof.root / "bin/prof"
        set_ulimit(prof, "-n 256")
        result = profile(prof, jvm.pid, agent="off")
        assert_spinning(result)
        assert "more file descriptors than the limit of 256" in result.process.stdout
        jvm.assert_unharmed()


class TestUsers:
    @pytest.mark.parametrize("agent", ["on", "off"])
    def test_an_ordinary_user_and_their_own_jvm(self, user_prof, workloads, agent):
        with Resident(workloads.java(find_jdk(17), "Resident"), user=user_prof.user,
                      cwd=user_prof.cwd) as jvm:
            result = profile(user_prof, jvm.pid, agent=agent)
            assert_spinning(result)
            assert (agent_state(result) == "loaded") == (agent == "on")
            jvm.assert_unharmed()

    @pytest.mark.parametrize("version", [8, 17])
    def test_root_and_a_user_who_cannot_read_the_installation(self, prof, workloads, version):
        require_root()
        prof.path = private_installation(prof)
        with Resident(workloads.java(find_jdk(version), "Resident"), user=pwd.getpwnam("nobody"),
                      cwd="/") as jvm:
            for _ in range(2):
                result = profile(prof, jvm.pid)
                assert agent_state(result) == "loaded"
            assert_spinning(result)
            assert agent_copies(jvm.pid) == 1
            assert "libprofagent.so (deleted)" in Path(f"/proc/{jvm.pid}/maps").read_text()
            assert not jvm.trigger.exists()
            jvm.assert_unharmed()

    def test_no_permission(self, user_prof):
        require_root()
        with Process(["sleep", 600]) as sleeper:
            message = refusal(user_prof, sleeper.pid)
        assert "user root" in message and "sudo" in message


class TestPrivateTmp:
    """The JVM is `nobody`'s, in a mount namespace that `setup` has changed."""

    def start(self, workloads, setup, *namespaces):
        require_root()
        nobody = pwd.getpwnam("nobody")
        script = f'{setup} && exec setpriv --reuid {nobody.pw_uid} --regid {nobody.pw_gid} ' \
                 '--clear-groups "$@"'
        return Resident([require_tool("unshare"), "--mount", *namespaces, "sh", "-c", script, "sh",
                         find_jdk(17).java, "-XX:-UsePerfData", "-cp", "/proc/self/cwd",
                         "Resident"], cwd=workloads.classes("Resident"))

    @pytest.fixture(autouse=True)
    def hide_installation(self, prof):
        prof.path = private_installation(prof)

    def test_it_gets_one_copy_and_keeps_no_file(self, prof, workloads):
        with self.start(workloads, "mount -t tmpfs none /tmp") as jvm:
            for _ in range(2):
                assert agent_state(profile(prof, jvm.pid)) == "loaded"
            assert agent_copies(jvm.pid) == 1
            assert os.listdir(f"/proc/{jvm.pid}/root/tmp") == [jvm.socket.name]
            jvm.assert_unharmed()

    def test_another_pid_namespace(self, prof, workloads):
        with self.start(workloads, "mount -t tmpfs none /tmp", "--pid", "--fork",
                        "--mount-proc") as parent:
            pid = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
            result = profile(prof, pid)
            assert agent_state(result) == "loaded"
            assert_spinning(result)
            assert os.listdir(f"/proc/{pid}/root/tmp") == [".java_pid1"]
            assert (parent.stdout, parent.stderr) == ("ready\n", "")

    @pytest.mark.parametrize("option, reason", [("ro", "Read-only"), ("noexec", "noexec")])
    def test_an_unusable_one(self, prof, workloads, option, reason):
        with self.start(workloads, f"mount -t tmpfs -o {option} none /tmp") as jvm:
            result = profile(prof, jvm.pid)
            assert reason in agent_state(result)
            assert_spinning(result)
            assert os.listdir(f"/proc/{jvm.pid}/root/tmp") == []
            jvm.assert_unharmed()
