"""A running `prof -monitor`, and what its tests need around it."""

import contextlib
import csv
import http.client
import io
import json
import os
import re
import urllib.parse
from datetime import datetime

import pytest

from harness.needs import require_root, require_tool
from harness.process import run, wait_until


class Monitor:
    """Serves on a free port. The flight recorder prints its URL on stderr."""

    def __init__(self, prof, *arguments, listen="127.0.0.1:0", interval_ms=100):
        self.process = prof.start("-monitor", "-listen", listen, "-interval", interval_ms,
                                  *arguments)
        self.url = self.wait_for(r"http://\S+(?=\n)")[0]
        parts = urllib.parse.urlsplit(self.url)
        self.port, self.prefix = parts.port, parts.path

    def wait_for(self, pattern):
        def search():
            has_ended = self.process.status is not None
            match = re.search(pattern, self.process.stdout + self.process.stderr)
            assert match or not has_ended, f"ended without printing {pattern!r}: {self.process}"
            return match
        return wait_until(search, lambda: f"{pattern!r} from {self.process}")

    def request(self, path, method="GET", *, peer="127.0.0.1", prefix=None, headers=None):
        """The status and the body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60,
                                                source_address=(peer, 0))
        with contextlib.closing(connection):
            connection.request(method, (prefix or self.prefix) + path, headers=headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def samples(self, start=0):
        status, body = self.request(f"samples?from={start}")
        assert status == 200, body
        return json.loads(body)

    def wait_for_samples(self, count):
        """Waits for so many more."""
        def total():
            return self.samples(2**62)["next"]
        goal = total() + count
        wait_until(lambda: total() >= goal, "more samples")


def parse_rows(text):
    """What `-format csv` has printed in whole, as {seconds: {name: value}}."""
    samples = {}
    for row in csv.DictReader(io.StringIO(text[:text.rfind("\n") + 1], newline="")):
        time = datetime.strptime(row["Time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
        samples.setdefault(time, {})[row["Metric"]] = float(row["Value"])
    return samples


@contextlib.contextmanager
def own_disk(folder, megabytes):
    """Yields the path of a block device to which no other test writes."""
    require_root()
    if not os.path.exists("/dev/loop-control"):
        pytest.skip("this machine has no loop devices")
    image = folder / "disk.img"
    image.touch()
    os.truncate(image, megabytes << 20)
    device = run([require_tool("losetup"), "--find", "--show", image]).stdout.strip()
    # Detached while it is open, it goes away with its last user, however the test ends.
    with open(device, "rb"):
        run(["losetup", "--detach", device])
        image.unlink()
        yield device
