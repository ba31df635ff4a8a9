"""Who gets what from `prof -monitor`, and what it refuses to start with."""

import contextlib
import signal
import socket
import sys

import pytest

from harness.monitoring import Monitor
from harness.needs import require_root, require_tool
from harness.process import Process, run


def test_only_a_listed_peer_with_the_token_is_served(prof):
    monitor = Monitor(prof, "-ip-whitelist", "127.0.0.1,127.0.0.8/30")
    assert monitor.request("about", peer="127.0.0.11")[0] == 200
    with pytest.raises(ConnectionError):
        monitor.request("about", peer="127.0.0.12")
    refusal = (403, "Open the whole URL that prof printed.\n")
    for path in ("", "about", "samples", "web/chart.js"):
        assert monitor.request(path, peer="127.0.0.9", prefix="/") == refusal
    assert monitor.request("about", peer="127.0.0.10", headers={"Host": "example.com"}) == refusal
    assert monitor.request("capture", "POST")[0] == 404

    monitor.process.send_signal(signal.SIGINT)
    assert monitor.process.wait().stderr.splitlines()[1:] == [
        "prof: accepted 127.0.0.11: it is on the whitelist and has the token",
        "prof: warning: rejected 127.0.0.12: it is not on the whitelist",
        "prof: warning: rejected 127.0.0.9: its token is missing or wrong",
        "prof: warning: rejected 127.0.0.10: it asked for a foreign Host",
        "prof: accepted 127.0.0.1: it is on the whitelist and has the token"]


@contextlib.contextmanager
def in_own_network(prof, *arguments):
    """Yields the monitor's process, in a network that has only loopback and 192.0.2.0/24."""
    require_root()
    script = f'{require_tool("ip")} link set lo up; ip address add 192.0.2.1/24 dev lo; exec "$@"'
    with Process(["unshare", "--net", "sh", "-ec", script, "-", prof.path, "-monitor",
                  *arguments]) as monitor:
        yield monitor


def fetch_from_inside(monitor, peer, address, path):
    client = ("import http.client, sys\n"
              "client = http.client.HTTPConnection(sys.argv[2], source_address=(sys.argv[1], 0))\n"
              "try: client.request('GET', sys.argv[3]); print(client.getresponse().status)\n"
              "except ConnectionError: print('nothing')")
    return run(["nsenter", "--net", "--target", monitor.pid, sys.executable, "-c", client, peer,
                address, path]).stdout.strip()


def test_by_default_it_is_on_loopback_alone(prof):
    with in_own_network(prof) as monitor:
        path = monitor.wait_for(r"^http://127\.0\.0\.1:27072(/[0-9a-f]{32}/)\n")[1]
        assert fetch_from_inside(monitor, "127.0.0.1", "127.0.0.1:27072", path) == "200"
        assert fetch_from_inside(monitor, "192.0.2.1", "192.0.2.1:27072", path) == "nothing"


def test_beyond_loopback_it_needs_the_whitelist_and_the_token(prof):
    with in_own_network(prof, "-listen", "0.0.0.0") as monitor:
        assert "needs -ip-whitelist" in monitor.wait(1).stderr
    with in_own_network(prof, "-listen", "0.0.0.0:80", "-ip-whitelist", "192.0.2.4/31") as monitor:
        path = monitor.wait_for(r":80(/\w+/)\n")[1]
        assert fetch_from_inside(monitor, "192.0.2.5", "192.0.2.1", path) == "200"
        assert fetch_from_inside(monitor, "192.0.2.5", "192.0.2.1", "/") == "403"
        assert fetch_from_inside(monitor, "192.0.2.6", "192.0.2.1", path) == "nothing"


@pytest.mark.parametrize("idle_count", [200, 600])
def test_stalled_and_idle_clients_do_not_stall_the_graphs(prof, idle_count):
    monitor = Monitor(prof)
    with contextlib.ExitStack() as clients:
        def connect():
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", monitor.port))
            return client
        request = f"GET {monitor.prefix}web/chart.js HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        never_reads = connect()
        never_reads.sendall(request * 500)
        never_reads.recv(1)
        connect().sendall(request[:20])
        idle = [connect() for _ in range(idle_count)]
        monitor.wait_for_samples(3)
        # We did not merely outwait them.
        with pytest.raises(BlockingIOError):
            idle[-200].recv(1, socket.MSG_DONTWAIT)


def test_a_port_that_is_taken_is_found_before_the_target_starts(prof):
    taken = Monitor(prof).port
    process = prof.run("-monitor", "-listen", taken, "-collect", "hotspots", "-ring-buffer", 1,
                       "--", "touch", "started", status=2)
    assert "Address already in use" in process.stderr and "-listen 0" in process.stderr
    assert not list(prof.cwd.iterdir())


def test_it_ends_after_its_duration(prof):
    assert prof.run("-monitor", "-q", "-listen", 0, "-duration", 0.1).stdout.startswith("http://")


@pytest.mark.parametrize("options, message", [
    ("-interval 1", "-interval"),
    ("-listen nowhere:80", "'nowhere' is not an IP address"),
    ("-listen 0 -ip-whitelist 127.0.0.0/33", "neither an IP address nor a CIDR block"),
    ("-format xml", "csv"),
    ("-format csv -listen 0", "-listen does not go with -format"),
    ("-listen 0 -trigger cpu.use>5", "needs -collect"),
    ("-listen 0 -ring-buffer 5", "it goes with -collect"),
    ("-listen 0 true", "does not expect 'true'"),
    ("-listen 0 -collect hotspots true", "needs -ring-buffer"),
    ("-listen 0 -collect hotspots -ring-buffer 5 -trigger disk.writ>5 true", "disk.write"),
    ("-listen 0 -collect hotspots -ring-buffer 5 -trigger disk.write>5% true", "in B/s"),
    ("-report summary", "one action at a time"),
])
def test_wrong_usage_is_explained(prof, options, message):
    assert message in prof.run("-monitor", *options.split(), status=1).stderr
