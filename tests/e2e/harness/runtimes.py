"""Real container runtimes, each with all its state in a folder, and with no network or registry.

Each starts with one image, that of jre_root(). Leaving `with` removes all that it started.
"""

import contextlib
import json
import os
import pwd
import shutil
import signal
from pathlib import Path

from harness.attaching import unique_name
from harness.images import PATH, jre_root
from harness.jdks import fetched_tool
from harness.needs import require_root, require_tool
from harness.process import Process, children_of, is_alive, run, wait_until

IMAGE = "localhost/jre"


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def descendants(pid):
    return [found for child in children_of(pid) for found in (child, *descendants(child))]


def remove_cgroup(folder):
    """It is busy until its processes are gone, which is a little after it last lists them."""
    def is_removed():
        with contextlib.suppress(OSError):
            os.rmdir(folder)
        return not os.path.exists(folder)
    wait_until(is_removed, f"the cgroup {folder} to be empty")


class Runtime(contextlib.ExitStack):
    user = None  # a pwd entry, if it is not root who runs it

    def __init__(self, public_folder):
        require_root()
        super().__init__()
        self.folder = public_folder / unique_name("box-")
        self.root = jre_root(public_folder)

    def __enter__(self):
        try:
            self.folder.mkdir()
            self.callback(shutil.rmtree, self.folder)
            self.set_up()
        except BaseException:
            self.close()
            raise
        return self

    def call(self, *arguments, **options):
        return run([*self.client, *arguments], **options)

    def run(self, *command, status=0, **options):
        """Runs a container to its end. Returns the runtime's Process."""
        with self.start(*command, **options) as container:
            return container.wait(status)


class Container(Process):
    """The runtime's own process, which passes the container's output and status on."""

    def __init__(self, runtime, name, command, **options):
        super().__init__(command, **options)
        self.runtime = runtime
        self.name = name

    def __exit__(self, *exception):
        self.runtime.remove(self)
        super().__exit__(*exception)

    def find(self, program):
        """The host's pid of the process in it with this name."""
        first = self.runtime.first_pid(self)
        [pid] = [pid for pid in (first, *descendants(first)) if name_of(pid) == program]
        return pid


class Engine(Runtime):
    """What Docker and podman have in common."""

    run_options = ()

    def own_cgroup(self):
        """An option that keeps the groups of its containers under one, which is then removed."""
        name = unique_name("prof-tests-")

        def remove():
            top = Path("/sys/fs/cgroup")
            for group in [*top.glob(name), *top.glob(f"*/{name}")]:
                for folder, _, _ in os.walk(group, topdown=False):
                    remove_cgroup(folder)
        self.callback(remove)
        return f"--cgroup-parent=/{name}"

    def import_image(self):
        archive = self.folder / "root.tar"
        run(["tar", "-C", self.root, "-cf", archive, "."])
        self.call("import", "--change", f"ENV PATH={PATH}", "--change", "WORKDIR /app", archive,
                  IMAGE)
        archive.unlink()

    def start(self, *command, options=(), volumes=None, image=IMAGE):
        """`volumes` maps places in the container to folders of ours."""
        name = unique_name("box-")
        binds = [f"--volume={source}:{place}" for place, source in (volumes or {}).items()]
        return Container(self, name, [
            *self.client, "run", "--pull=never", "--network=none", f"--name={name}",
            *self.run_options, *binds, *options, image, *command])

    def build(self, context, tag, *arguments):
        self.call("build", "--network=none", f"--tag={tag}",
                  *(f"--build-arg={argument}" for argument in arguments), context)
        return tag

    def start_in(self, container, *command):
        return Process([*self.client, "exec", container.name, *command])

    def id_of(self, container):
        return self.call("inspect", "--format={{.Id}}", container.name).stdout.strip()

    def first_pid(self, container):
        def ask():
            assert container.status is None, container
            answer = self.call("inspect", "--format={{.State.Pid}}", container.name, status=None)
            return answer.status == 0 and int(answer.stdout)
        pid = wait_until(ask, "the container's pid")
        wait_until(lambda: not name_of(pid).startswith("runc"), "the container's program")
        return pid

    def remove(self, container):
        if container.status is None:
            self.call("kill", container.name, status=None)
        container.wait(None)
        self.call("rm", "--force", container.name, status=None)


class Docker(Engine):
    # It writes to /run and /opt whatever it is told, and would use a containerd that is there.
    CONFINE = ('mount --bind "$1" "$0" && shift && mount -t tmpfs none /run && '
               '{ [ ! -d /opt ] || mount -t tmpfs none /opt; } && exec "$@"')

    def set_up(self):
        tools = fetched_tool("docker", "usr/sbin/dockerd").parents[1]
        folder, socket = self.folder, self.folder / "socket"
        self.client = [tools / "bin/docker", "--config", folder / "client",
                       "-H", f"unix://{socket}"]
        (folder / "tools").mkdir()
        (folder / "daemon.json").write_text(json.dumps({"deprecated-key-path": f"{folder}/key"}))
        daemon = self.enter_context(Process([
            "unshare", "--net", "--mount", "sh", "-c", self.CONFINE, folder / "tools", tools,
            "dockerd", "-H", f"unix://{socket}", f"--config-file={folder}/daemon.json",
            f"--data-root={folder}/data", f"--exec-root={folder}/run", f"--pidfile={folder}/pid",
            "--iptables=false", "--ip6tables=false", "--bridge=none", "--ip-forward=false",
            "--ip-masq=false", "--oom-score-adjust=0", "--exec-opt=native.cgroupdriver=cgroupfs",
            self.own_cgroup()],
            env={"PATH": f"{folder}/tools/bin:{folder}/tools/sbin:{os.environ['PATH']}:/usr/sbin"}))
        self.callback(daemon.wait, None)
        self.callback(daemon.send_signal, signal.SIGTERM)
        wait_until(lambda: "API listen on" in daemon.stderr or daemon.status is not None, "dockerd")
        assert daemon.status is None, daemon
        self.import_image()


class Podman(Engine):
    def set_up(self):
        self.client = self.podman()
        self.run_options = [self.own_cgroup(), "--ulimit=nofile=20000:20000",
                            "--ulimit=nproc=4096:4096"]
        self.callback(self.remove_storage)
        self.import_image()

    def podman(self):
        folder = self.folder
        (folder / "containers.conf").write_text('[engine]\nlock_type = "file"\n')
        return ["env", f"CONTAINERS_CONF={folder}/containers.conf", require_tool("podman"),
                f"--runtime={require_tool('runc')}", "--cgroup-manager=cgroupfs",
                "--events-backend=none", "--storage-driver=overlay", f"--root={folder}/data",
                f"--runroot={folder}/run", f"--tmpdir={folder}/tmp",
                f"--network-config-dir={folder}/networks"]

    def remove_storage(self):
        self.call("rm", "--all", "--force", "--time=0")
        run(["umount", self.folder / "data/overlay"], status=None)


class RootlessPodman(Podman):
    # Only podman sees the ranges of ids that `nobody` is given here.
    BECOME = ('mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && '
              'exec setpriv --clear-groups "$@"')

    def set_up(self):
        require_tool("newuidmap")
        folder, user = self.folder, pwd.getpwnam("nobody")
        self.user = user
        (folder / "ids").write_text("nobody:3000000:65536\n")
        (folder / "session").mkdir(mode=0o700)
        for path in (folder, folder / "session"):
            os.chown(path, user.pw_uid, user.pw_gid)
        self.client = ["unshare", "--mount", "sh", "-c", self.BECOME, folder / "ids",
                       f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "env", "-i",
                       "-C", folder, "PATH=/usr/sbin:/usr/bin:/sbin:/bin", f"HOME={folder}",
                       f"XDG_RUNTIME_DIR={folder}/session", *self.podman()]
        self.callback(self.end_pause_process)
        self.callback(self.remove_storage)
        self.import_image()

    def end_pause_process(self):
        for file in [*self.folder.glob("tmp/pause.pid"), *self.folder.glob("session/**/pause.pid")]:
            pid = int(file.read_text())
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: not is_alive(pid), "podman's pause process to end")


class Apptainer(Runtime):
    exec_options = ("--drop-caps=CAP_SYS_RESOURCE",)

    def set_up(self):
        program = fetched_tool("apptainer", "bin/apptainer")
        folders = [f"APPTAINER_{name}DIR={self.folder}" for name in ("CACHE", "CONFIG", "TMP")]
        self.client = ["env", f"PATH={program.parent}:{os.environ['PATH']}", *folders, program,
                       "--silent"]
        self.image = self.folder / "jre.sif"
        self.call("build", "--mksquashfs-args=-noD", self.image, self.root)

    def start(self, *command, options=(), volumes=None, image=None):
        """The container is named after its image, so each gets a name of its own for that."""
        name = unique_name("box-") + ".sif"
        os.link(image or self.image, self.folder / name)
        binds = [f"--bind={source}:{place}" for place, source in (volumes or {}).items()]
        return Container(self, name, [
            *self.client, "exec", *self.exec_options, "--net", "--network=none",
            "--no-home", "--no-mount=cwd", "--pwd=/app", f"--env=PREPEND_PATH={PATH}", *binds,
            *options, self.folder / name, *command], cwd="/", user=self.user)

    def first_pid(self, container):
        return container.pid

    def remove(self, container):
        container.send_signal(signal.SIGTERM)
        container.wait(None)


class RootlessApptainer(Apptainer):
    """In a user namespace. It unpacks the image, since /dev/fuse may be root's alone."""

    exec_options = ("--unsquash",)

    def set_up(self):
        super().set_up()
        self.user = pwd.getpwnam("nobody")
        for path in (self.folder, *self.folder.rglob("*")):
            os.chown(path, self.user.pw_uid, self.user.pw_gid)
        self.client[1:1] = [f"HOME={self.folder}"]
