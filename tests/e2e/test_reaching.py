"""Targets with a root of their own, and links in it that would lead prof out of it.

Private /tmp folders, other users and deleted sockets are in test_attach.py and test_harm.py.
"""

import ctypes
import os
import pwd
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness.attaching import (ContainerName, agent_copies, agent_state, assert_whole_and_named,
                               profile, refusal, wait_for_cpu)
from harness.checks import run_under
from harness.images import jre_root
from harness.needs import require_root, require_tool
from harness.process import Process, run
from harness.runtimes import Podman

ENDLESS = ["/opt/jre/bin/java", "-cp", "/app", "MatrixMultiplication", *["3000"] * 4]
OFTEN = {"seconds": 0.3, "interval_ms": 0.5}
NOBODY = pwd.getpwnam("nobody")


def warm(process, pid):
    process.wait_for("Multiplying")
    wait_for_cpu(pid, 0.5)
    return pid


def assert_attaches(prof, pid):
    result = profile(prof, pid, agent="on", **OFTEN)
    assert agent_state(result) == "loaded"
    assert_whole_and_named(result)
    assert result.stacks().through("JavaMain", "MatrixMultiplication.main").seconds > 0


class TestOwnRoot:
    @pytest.fixture
    def root(self, public_folder):
        require_root()
        return jre_root(public_folder)

    def start(self, root, setup, *launcher):
        """In a mount namespace, so that /proc and what `setup` mounts go with the JVM."""
        script = f'cd "$0" && mount -t proc none proc && {setup} && exec "$@"'
        return Process([require_tool("unshare"), "--mount", "sh", "-c", script, root, *launcher,
                        *ENDLESS])

    def chroot(self, root):
        return [require_tool("chroot"), f"--userspec={NOBODY.pw_uid}:{NOBODY.pw_gid}", root]

    @pytest.mark.parametrize("user", [pwd.getpwuid(0), NOBODY], ids=lambda user: user.pw_name)
    def test_a_plain_chroot(self, user_prof, root, user):
        """prof is in one namespace with it, where its mappings have our paths and not its own."""
        with self.start(root, "mount -t tmpfs none tmp", *self.chroot(root)) as jvm:
            user_prof.user = None
            run_under(user_prof, "nsenter", "--mount", f"--target={warm(jvm, jvm.pid)}",
                      f"--setuid={user.pw_uid}", f"--setgid={user.pw_gid}")
            assert_attaches(user_prof, jvm.pid)

    def test_a_user_namespace(self, prof, root):
        as_nobody = ["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}",
                     "--clear-groups", "unshare", "--map-user=1234", "--map-group=1234",
                     f"--root={root}"]
        with self.start(root, "mount -t tmpfs none tmp", *as_nobody) as jvm:
            assert_attaches(prof, warm(jvm, jvm.pid))

    def test_tmp_is_an_absolute_link(self, prof, root, tmp_path):
        """It leads to a folder that we have too."""
        linked = tmp_path / "root"
        shutil.copytree(root, linked, copy_function=shutil.copy, symlinks=True)
        (linked / "tmp").rmdir()
        (linked / "tmp").symlink_to("/var/tmp")
        with self.start(linked, "mount -t tmpfs none var/tmp", *self.chroot(linked)) as jvm:
            assert_attaches(prof, warm(jvm, jvm.pid))
            assert Path(f"/proc/{jvm.pid}/root/var/tmp/.java_pid{jvm.pid}").is_socket()


class Outside:
    """A folder of the host's, which tells whether anything in it was opened, made or changed."""

    def __init__(self, path):
        self.path = path
        libc = ctypes.CDLL(None)
        self.fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        assert libc.inotify_add_watch(self.fd, bytes(path), 0xfff) >= 0

    def was_touched(self):
        """Since the last call."""
        try:
            return bool(os.read(self.fd, 1 << 20))
        except BlockingIOError:
            return False


@pytest.fixture(scope="module")
def podman(public_folder):
    with Podman(public_folder) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def copy_name(podman, module_prof):
    """What prof calls its copy of the agent, for root's JVM with pid 1."""
    with podman.start(*ENDLESS) as container:
        pid = podman.first_pid(container)
        profile(module_prof, pid, agent="on", seconds=0)
        return re.search(r"/tmp/(\S+libprofagent.so)", Path(f"/proc/{pid}/maps").read_text())[1]


def test_a_copy_that_the_jvm_holds_open_is_used(prof, podman, copy_name):
    """As the agent does on musl."""
    with podman.start("sh", "-c", f"exec 9<>/tmp/{copy_name} {' '.join(ENDLESS)}") as container:
        pid = warm(container, podman.first_pid(container))
        copy = Path(f"/proc/{pid}/root/tmp/{copy_name}")
        copy.write_bytes((prof.root / "lib/libprofagent.so").read_bytes())
        inode = copy.stat().st_ino
        copy.unlink()
        assert_attaches(prof, pid)
        assert agent_copies(pid) == 1
        assert re.search(rf" {inode} +/tmp/{copy_name}", Path(f"/proc/{pid}/maps").read_text())


class TestPlantedLinks:
    """Both prof and the container's processes are root, so no permission stands in the way."""

    @pytest.fixture
    def outside(self, tmp_path):
        (tmp_path / "outside").mkdir()
        watched = Outside(tmp_path / "outside")
        yield watched
        assert not watched.was_touched()
        (watched.path / "proof").touch()
        assert watched.was_touched()
        os.close(watched.fd)

    @pytest.fixture
    def jvm(self, podman):
        with podman.start(*ENDLESS) as container:
            container.wait_for("Multiplying")
            pid = podman.first_pid(container)
            yield pid, Path(f"/proc/{pid}/root")
            assert container.status is None and len(container.stdout.splitlines()) == 1, container

    @pytest.mark.parametrize("prefix", ["", "/.." * 20, "/proc/self/root"],
                             ids=["absolute", "upwards", "through proc"])
    def test_tmp(self, prof, outside, jvm, prefix):
        pid, root = jvm
        shutil.rmtree(root / "tmp")
        (root / "tmp").symlink_to(f"{prefix}{outside.path}")
        assert "no /tmp" in refusal(prof, pid, agent="on")

    @pytest.mark.parametrize("place, reason", [
        ("tmp/.attach_pid1", "not its user's"), ("app/.attach_pid1", "not its user's"),
        ("tmp/COPY", "takes no copy")])
    def test_what_prof_would_create(self, prof, outside, jvm, copy_name, place, reason):
        pid, root = jvm
        (root / place.replace("COPY", copy_name)).symlink_to(outside.path / "victim")
        assert reason in refusal(prof, pid, agent="on")

    def test_the_socket(self, prof, outside, jvm):
        pid, root = jvm
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"/proc/self/fd/{(folder := os.open(outside.path, os.O_PATH))}/socket")
            os.close(folder)
            listener.listen()
            listener.setblocking(False)
            assert outside.was_touched()
            (root / "tmp/.java_pid1").symlink_to(outside.path / "socket")
            assert "not the JVM's own socket" in refusal(prof, pid, agent="on")
            with pytest.raises(BlockingIOError):
                listener.accept()

    @pytest.mark.parametrize("is_link", [False, True], ids=["a file inside", "a link out"])
    def test_a_debug_file(self, prof, podman, workloads, outside, is_link):
        """The program's names and unwind rules are both in that file alone."""
        app, debug = prof.cwd / "app", outside.path / "spin.debug"
        app.mkdir()
        program = workloads.program("spin.c", "-fno-asynchronous-unwind-tables")
        run([require_tool("objcopy"), "--only-keep-debug", program, debug])
        run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, app / "spin"])
        (os.symlink if is_link else shutil.copy)(debug, app / "spin.debug")
        assert outside.was_touched()
        with podman.start("/out/spin", 0, "forever", volumes={"/out": app}) as container:
            pid = podman.first_pid(container)
            result = profile(prof, pid, name=ContainerName(container.name), seconds=0.1)
        stacks = result.stacks()
        assert (stacks.through("main", "spin").share_of(stacks) > 0.9) != is_link, stacks
        assert is_link or result.json("summary")["quality"]["scanned"]["percent"] < 5
