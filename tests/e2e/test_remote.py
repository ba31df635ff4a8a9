"""-target-system, against an sshd on loopback with its own keys."""

import getpass
import json
import os
import shlex
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from harness import images, jdks
from harness.needs import require, require_tool
from harness.process import Process, children_of, is_alive, run, wait_until
from harness.profiler import Prof


class Remote:
    def __init__(self, folder, port):
        self.cache = folder / "cache/prof"
        self.port = port
        self.option = f"-target-system=ssh:{getpass.getuser()}@127.0.0.1:{port}"
        self.env = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}

    def start(self, prof, *arguments, **options):
        return prof.start("-collect", "hotspots", self.option, *arguments, env=self.env, **options)

    def results(self):
        return list(self.cache.glob("results/*"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def prof(public_folder, tmp_path):
    """The tarball's, which copies itself."""
    with Prof(images.distribution(public_folder) / "prof", tmp_path) as relocatable:
        yield relocatable


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ssh"), free_port()
    sshd = require(Path("/usr/sbin/sshd").exists() and "/usr/sbin/sshd", "sshd is not installed")
    for key in ("host", "user"):
        run([require_tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key])
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    # The login prints a line first, as some users' start-up files do.
    (folder / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        PasswordAuthentication no
        SetEnv XDG_CACHE_HOME={folder}/cache PATH=/usr/bin:/bin
        ForceCommand printf welcome; eval "$SSH_ORIGINAL_COMMAND"
        """)
    (folder / "bin").mkdir()
    (folder / "bin/ssh").write_text(
        f"#!/bin/sh\nexec {require_tool('ssh')} -F none -i {shlex.quote(str(folder))}/user "
        f"-oIdentityAgent=none -oBatchMode=yes -oUserKnownHostsFile={folder}/known \"$@\"\n")
    (folder / "bin/ssh").chmod(0o755)
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with Process([sshd, "-D", "-e", "-f", folder / "sshd_config"]) as server:
        wait_until(lambda: "Server listening" in server.stderr, lambda: repr(server))
        yield Remote(folder, port)


def test_the_result_comes_here_and_prof_is_copied_once(prof, remote):
    java = [jdks.system_jdk().java, "-cp", prof.samples, "MatrixMultiplication", *[600] * 4]
    first = remote.start(prof, "-knob", "sampling-interval=1", "--", *java).wait()
    assert "copying prof to" in first.stderr and "Top Hotspots" in first.stdout
    result = prof.open("r000hs")
    result.assert_whole()
    assert result.stacks().through("MatrixMultiplication.main", "MatrixMultiplication.*").seconds
    assert "copying" not in remote.start(prof, "true").wait().stderr
    prof.open("r001hs").assert_whole()
    assert remote.results() == []


def test_a_plain_build_needs_the_tarball(public_installation, public_folder, remote, tmp_path):
    with Prof(shutil.copytree(public_installation, tmp_path / "build"), tmp_path) as plain:
        assert "make dist" in remote.start(plain, "true").wait(2).stderr
        (plain.root / "dist").mkdir()
        shutil.copy(*images.distribution(public_folder).glob("*.tar.gz"), plain.root / "dist")
        assert "copying prof to" in remote.start(plain, "true").wait().stderr
        plain.open("r000hs").assert_whole()


def test_arguments_streams_and_status_pass_unchanged(prof, remote):
    words = ["", "a b", "it's", '"$HOME"', "`id`;*", "\\n\n", "-q", "--", "é!"]
    script = ("import json, sys; data = sys.stdin.buffer.read(); print('aside', file=sys.stderr); "
              "sys.stdout.buffer.write(json.dumps(sys.argv[1:]).encode() + b'\\n' + data); exit(7)")
    data = bytes(range(256)) * 2000
    process = remote.start(prof, "-q", "-return-app-exitcode", "-label", "why=$(id) '", "--",
                           sys.executable, "-c", script, *words, input=data).wait(7)
    line, _, echoed = process.output(1).partition(b"\n")
    assert json.loads(line) == words and echoed == data and "aside\n" in process.stderr
    assert "$(id) '" in prof.open("r000hs").report("summary")


def piped(prof, remote, reader, *target):
    """What `reader` prints, when it is given the stdout and the stderr of a collection."""
    command = [prof.path, "-collect=hotspots", "-q", "-no-summary", remote.option, "--", *target]
    process = run(["sh", "-c", f'"$@" 2>&1 | {reader}', "-", *command], cwd=prof.cwd,
                  env=remote.env)
    prof.open("r000hs").assert_whole()
    return process.stdout


def test_a_slow_reader_gets_all_the_output(prof, remote):
    slow = "{ head -c 1 >/dev/null; sleep 1; tr -dc '\\0' | wc -c; }"
    script = "printf x; head -c 3000000 /dev/zero"
    assert piped(prof, remote, slow, "sh", "-c", script) == "3000000\n"


def test_a_reader_that_leaves_ends_a_target_that_writes(prof, remote):
    assert piped(prof, remote, "grep -m 1 -x y", "yes") == "y\n"


def start_endless(prof, remote):
    # Its input is never read, and must not hold up the signal.
    process = remote.start(prof, "--", "sh", "-c", "echo pid $$; while :; do :; done",
                           input=bytes(1 << 20))
    process.wait_for(r"pid \d+\n")
    return process, int(process.stdout.split()[1])


def test_ctrl_c_is_passed_on(prof, remote):
    process, target = start_endless(prof, remote)
    os.killpg(process.pid, signal.SIGINT)
    assert "Ctrl-C" in process.wait().stdout and not is_alive(target)
    prof.open("r000hs").assert_whole()


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def test_a_dropped_connection_leaves_the_result_and_no_process(prof, remote):
    process, target = start_endless(prof, remote)
    there = [target, parent_of(target), parent_of(parent_of(target))]
    os.kill(children_of(process.pid)[0], signal.SIGKILL)
    process.wait(2)
    wait_until(lambda: not any(map(is_alive, there)), "the far processes to end")
    [left] = remote.results()
    assert "was lost" in process.stderr and f"127.0.0.1:{left}" in process.stderr
    assert list(prof.cwd.iterdir()) == []
    prof.open(left.rename(prof.cwd / "fetched")).assert_whole()


def test_errors_there_and_on_the_way_leave_no_result(prof, remote):
    assert "sampling-interval" in remote.start(prof, "-k", "sampling-interval=x",
                                               "true").wait(1).stderr
    refused = prof.run("-c", "hotspots", f"-target-system=ssh:127.0.0.1:{free_port()}", "true",
                       env=remote.env, status=2)
    assert "could not be started on 127.0.0.1" in refused.stderr
    assert list(prof.cwd.iterdir()) == [] and remote.results() == []


@pytest.mark.parametrize("system", ["host", "ssh:", "ssh:-oProxyCommand=x", "ssh:me@-x", "ssh:@h",
                                    "ssh:h:", "ssh:h:22x", "ssh:[]", "android:x"])
def test_a_wrong_system_is_a_usage_error(prof, system):
    process = prof.run("-c", "hotspots", f"-target-system={system}", "true", env={"PATH": ""},
                       status=1)
    assert "takes ssh:[USER@]HOST[:PORT]" in process.stderr
