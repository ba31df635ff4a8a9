"""What -view lets out and whom it lets in, and the command line of the viewer."""

import base64
import http.client
import json
import re
import signal
import socket
import zlib
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness.process import run
from harness.viewer import open_viewer

SECRET = "the secret text"


def get(url, path=None, host=None):
    """The status and the body. `path` is sent as it is, and replaces the URL's."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=60)
    target = path or parts.path + (f"?{parts.query}" if parts.query else "")
    connection.request("GET", target, headers={"Host": host or parts.netloc})
    response = connection.getresponse()
    return response.status, response.read()


def header_of(packet):
    return json.loads(packet[4:4 + int.from_bytes(packet[:4], "little")])


def unpacked(page):
    """All that a single file holds in compressed form."""
    packets = re.findall(r'octet-stream" class="\w+">([^<]*)<', page)
    return b"".join(zlib.decompress(base64.b64decode(packet)) for packet in packets)


@pytest.fixture
def project(prof):
    """A result in `work`, whose functions name files inside and outside the search folder `src`."""
    root = prof.cwd
    for folder in ("work", "src", "private"):
        (root / folder).mkdir()
    (root / "src/app.c").write_text("int shown;\n")
    for path in ("private/key.c", "src/unrelated.c", "src/password.txt"):
        (root / path).write_text(SECRET)
    (root / "src/link.c").symlink_to(root / "private/key.c")
    files = ["app.c", "../private/key.c", str(root / "private/key.c"), "link.c", "password.txt"]
    description = {
        "closed": True,
        "facts": {"working-dir": str(root / "private")},
        "frames": [{"name": f"function{i}", "file": file, "line": 1, "module": "/app"}
                   for i, file in enumerate([*files, "key.c"])],
        "threads": [{"name": "main", "samples": [[10 ** 6, i] for i in range(len(files) + 1)]}],
    }
    run([prof.root / "tests/tools/make_result", root / "work/r000hs"],
        input=json.dumps(description).encode())
    prof.cwd = root / "work"
    return ["-source-search-dir", root / "src"]


def test_it_admits_only_loopback_with_the_token_and_its_own_host(prof, project):
    url = open_viewer(prof, "served")
    parts = urlsplit(url)
    listeners = [line.split()[1] for table in ("tcp", "tcp6") if Path("/proc/net", table).exists()
                 for line in Path("/proc/net", table).read_text().splitlines()[1:]
                 if line.split()[3] == "0A" and line.split()[1].endswith(f":{parts.port:04X}")]
    assert listeners == [f"0100007F:{parts.port:04X}"]

    assert get(url)[0] == get(f"{url}api/model")[0] == 200
    wrong_token = "/" + "0" * len(parts.path.strip("/"))
    for path in ("/", "/api/model", "/viewer/main.js", f"{wrong_token}/api/model"):
        assert get(url, path)[0] == 403, path
    assert get(f"{url}api/model", host=f"elsewhere.example:{parts.port}")[0] == 403


def test_it_serves_only_sources_of_the_result_from_the_search_folders(prof, project):
    url = open_viewer(prof, "served", *project)
    files = header_of(get(f"{url}api/model")[1])["files"]
    answers = {name: get(f"{url}api/source?file={id}")[1] for id, name in enumerate(files)}
    assert len(answers) == 7 and answers["app.c"].endswith(b"int shown;\n")
    assert [name for name, body in answers.items() if SECRET.encode() in body] == []
    for path in ("app.c", "../src/unrelated.c", "viewer/../../private/key.c", "viewer/page.c"):
        assert get(url + path)[0] == 404, path


def test_a_file_holds_only_those_sources_and_what_the_filters_leave(prof, project):
    def page(*arguments):
        return unpacked(prof.run("-report", "summary", "-format", "html", *arguments).stdout)

    whole = page(*project)
    assert b"int shown;" in whole and b"function3" in whole and SECRET.encode() not in whole
    filtered = page(*project, "-filter", "function=function1")
    assert b"function1" in filtered
    assert b"function3" not in filtered and b"int shown;" not in filtered


@pytest.mark.parametrize("question", [
    "source?file=7", "source?file=../src/app.c", "assembly?function=4000000000", "model?result=1",
    "rows?thread=1,,2", "rows?thread=99999", "rows?from=-1", "rows?stack=1,2",
    "bins?start=5&end=5&bins=1&tracks=0", "bins?start=0&end=5&bins=99999&tracks=0",
])
def test_a_bad_question_is_refused_and_the_next_answered(prof, project, question):
    url = open_viewer(prof, "served")
    assert get(f"{url}api/{question}")[0] == 400
    assert get(f"{url}api/rows")[0] == 200


def test_merge_shows_the_sum_as_one_result(prof, project):
    url = open_viewer(prof, "served", "-merge", *["-r", "r000hs"] * 3)
    header = header_of(get(f"{url}api/model")[1])
    assert (header["resultCount"], header["sampleCount"]) == (1, 18)


def test_a_port_can_be_chosen_and_ctrl_c_ends_it(prof, project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "leave -port out" in prof.run("-view", "-port", port, status=2).stderr
    viewer = prof.start("-view", "-port", port)
    viewer.wait_for(rf"^http://127\.0\.0\.1:{port}/\w+/\n")
    viewer.send_signal(signal.SIGINT)
    viewer.wait(0)


@pytest.mark.parametrize("command, status, message", [
    ("-view -r missing", 1, "missing"),
    ("-view -metric allocated", 1, "it has cpu-time"),
    ("-view -r r000hs -r r000hs -r r000hs", 1, "at most twice"),
    ("-report summary -format html -limit 3", 1, "does not take -limit"),
    ("-report summary -format html -report-output no/page.html", 2, "no/page.html"),
])
def test_refusals(prof, project, command, status, message):
    assert message in prof.run(*command.split(), status=status).stderr
