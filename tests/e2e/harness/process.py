"""Subprocesses that cannot hang a test or outlive it."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

TIMEOUT = 180  # seconds; long, because it must hold on a loaded machine


def wait_until(condition, what, timeout=TIMEOUT):
    """Polls until `condition()` is true, and returns its value. `what` may be a function."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


def state_of(pid):
    """The kernel's letter for a process's state, or None if it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def children_of(pid):
    def is_child(status):
        with contextlib.suppress(OSError):
            return f"\nPPid:\t{pid}\n" in status.read_text(errors="replace")
    return [int(status.parent.name) for status in Path("/proc").glob("[0-9]*/status")
            if is_child(status)]


def resident_kb(pid):
    """Its own memory, without mapped files."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def is_alive(pid):
    return state_of(pid) not in (None, "Z", "X")


def reset_inheritance():
    """A background job ignores some signals, and so would its children. No core files either."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM, signal.SIGTSTP,
                   signal.SIGTTIN, signal.SIGTTOU, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def environment(changes=None):
    """Ours, less the variables that make a JVM print or behave differently."""
    noisy = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH")
    kept = {name: value for name, value in os.environ.items() if name not in noisy}
    return {**kept, **{name: str(value) for name, value in (changes or {}).items()}}


class Process:
    """A running command in a session of its own. Leaving `with` ends its whole process group.

    Output goes to files rather than pipes, so a child that stays behind blocks nobody. `input` is
    bytes, `env` adds to the environment, and `user` is a pwd entry.
    """

    def __init__(self, command, *, cwd=None, env=None, input=b"", user=None):
        self.command = [word if isinstance(word, bytes) else str(word) for word in command]
        self._files = [tempfile.TemporaryFile() for _ in range(3)]
        stdin, stdout, stderr = self._files
        stdin.write(input)
        stdin.seek(0)
        identity = dict(user=user.pw_uid, group=user.pw_gid, extra_groups=[]) if user else {}
        self._popen = subprocess.Popen(self.command, cwd=cwd, env=environment(env), stdin=stdin,
                                       stdout=stdout, stderr=stderr, start_new_session=True,
                                       preexec_fn=reset_inheritance, **identity)
        self.pid = self._popen.pid
        self._final_output = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait(TIMEOUT)
        # A killed JVM leaves its socket, which another user's with that pid could not replace.
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.unlink(f"/tmp/.java_pid{self.pid}")
        self._final_output = {fd: self.output(fd) for fd in (1, 2)}
        for file in self._files:
            file.close()

    def __repr__(self):
        return (f"{self.command} -> {self.status}\n--- stdout\n{self.stdout[-3000:]}\n"
                f"--- stderr\n{self.stderr[-3000:]}")

    def output(self, fd):
        """The bytes written to descriptor 1 or 2 so far."""
        if self._final_output:
            return self._final_output[fd]
        file = self._files[fd].fileno()
        return os.pread(file, os.fstat(file).st_size, 0)

    @property
    def stdout(self):
        return self.output(1).decode(errors="replace")

    @property
    def stderr(self):
        return self.output(2).decode(errors="replace")

    @property
    def status(self):
        """The exit status, -N after signal N, or None while it runs."""
        return self._popen.poll()

    def send_signal(self, number):
        self._popen.send_signal(number)

    def wait(self, status=0, timeout=TIMEOUT):
        """Waits for the end, and asserts the exit status unless `status` is None."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(timeout)
        assert self.status is not None, f"still running after {timeout} s: {self}"
        assert status in (None, self.status), f"expected exit status {status}: {self}"
        return self

    def wait_for(self, pattern):
        """Waits until stdout matches a regular expression, and returns the match."""
        def search():
            has_ended = self.status is not None
            match = re.search(pattern, self.stdout)
            assert match or not has_ended, f"ended without printing {pattern!r}: {self}"
            return match
        return wait_until(search, lambda: f"{pattern!r} from {self}")


def run(command, *, status=0, timeout=TIMEOUT, **options):
    """Runs a command to its end, asserts its exit status, and returns the finished Process."""
    with Process(command, **options) as process:
        return process.wait(status, timeout)
