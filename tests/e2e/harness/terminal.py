"""An interactive shell on a real pseudo-terminal, and the screen that a user would see."""

import contextlib
import fcntl
import os
import re
import select
import shlex
import signal
import struct
import subprocess
import termios

from harness.needs import require, require_tool
from harness.process import TIMEOUT, environment, reset_inheritance, wait_until

try:
    import pyte
except ImportError:
    pyte = None

PROMPT = "ready$"


def take_terminal():
    reset_inheritance()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def new_screen(rows, columns):
    class Screen(pyte.Screen):
        def set_margins(self, top=None, bottom=None):
            """pyte 0.8.0 does not know that `ESC [ r` resets the margins."""
            super().set_margins(top or 1, bottom or self.lines)

    return Screen(columns, rows)


class Terminal:
    """Leaving `with` ends the shell and every process in its session."""

    def __init__(self, cwd, rows=24, columns=120, shell=("bash", "--norc", "--noediting")):
        require(pyte, "the Python module pyte is not installed; run make test-deps")
        self.screen = new_screen(rows, columns)
        self.received = b""
        self._stream = pyte.ByteStream(self.screen)
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        settings = {"TERM": "xterm", "PS1": f"{PROMPT} ", "HISTFILE": "", "PROMPT_COMMAND": ""}
        self._shell = subprocess.Popen(
            [require_tool(shell[0]), *shell[1:], "-i"], cwd=cwd,
            env=environment(settings), stdin=slave, stdout=slave, stderr=slave,
            start_new_session=True, preexec_fn=take_terminal)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) == self._shell.pid:
                    os.kill(pid, signal.SIGKILL)
        self._shell.wait(TIMEOUT)
        os.close(self._master)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def enter(self, command, suffix=""):
        """Types a command, given as a list of words, and shell syntax to follow it."""
        self.type(f"{shlex.join(map(str, command))}{suffix}\n")

    @property
    def lines(self):
        while select.select([self._master], [], [], 0)[0]:
            data = os.read(self._master, 65536)
            self.received += data
            self._stream.feed(data)
        return [line.rstrip() for line in self.screen.display]

    def wait_for(self, pattern):
        """Waits until a line of the screen matches a regular expression, and returns the match."""
        return wait_until(lambda: re.search(pattern, "\n".join(self.lines), re.MULTILINE),
                          lambda: "\n".join([f"{pattern!r} on this screen:", *self.lines]))

    @property
    def scrolls_whole_screen(self):
        return self.screen.margins in (None, (0, self.screen.lines - 1))
