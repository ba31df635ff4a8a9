"""prof in an interactive shell: the keys that send signals, and the status line."""

import pytest

from harness.margins import time_margin
from harness.needs import require_perf_event
from harness.process import is_alive, state_of, wait_until

STATUS = r"^prof: \d+:\d\d elapsed, \d+ samples"
REPORT_STATUS = '; echo "status $?"'
CTRL_C, CTRL_D, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x04", "\x1a", "\x1c"


@pytest.fixture
def collect(prof):
    require_perf_event()
    return [prof.path, "-collect", "advanced-hotspots", "-r", "result", "-no-summary"]


def wait_for_status(terminal):
    return int(terminal.wait_for(r"status (\d+)$")[1])


def assert_restored(terminal):
    assert not any("elapsed" in line for line in terminal.lines), terminal.lines
    assert terminal.scrolls_whole_screen


def test_ctrl_c_leaves_a_whole_result(prof, collect, terminal, jdk, workloads):
    terminal.enter([*collect, *workloads.java(jdk, "Spin", 0.5, "forever")], REPORT_STATUS)
    pid = int(terminal.wait_for(r"^spun (\d+)\n")[1])
    terminal.wait_for(STATUS)
    terminal.type(CTRL_C)
    assert wait_for_status(terminal) == 0
    assert not is_alive(pid)
    assert_restored(terminal)

    result = prof.open("result")
    result.assert_whole()
    assert result.stacks().through("Spin.main", "Spin.spin").seconds >= 0.5 - time_margin(0.5, 1)


def test_a_thread_dump_does_not_end_the_collection(prof, collect, terminal, jdk, workloads):
    terminal.enter([*collect, *workloads.java(jdk, "Spin", 0, "forever")], REPORT_STATUS)
    terminal.wait_for(r"^spun \d+")
    terminal.type(CTRL_BACKSLASH)
    terminal.wait_for(r"JNI global ref")
    terminal.type(CTRL_C)
    assert wait_for_status(terminal) == 0
    prof.open("result").assert_whole()


def test_the_status_line_stays_out_of_the_targets_output(collect, terminal):
    script = "seq 100; printf 'half a '; read -r _; echo line; seq 3; read -r _"
    terminal.enter(["stty", "-echo"])
    terminal.enter([*collect, "sh", "-c", script], REPORT_STATUS)
    terminal.wait_for(r"^half a$")
    terminal.wait_for(r"0:0[1-9] elapsed.*\Z")
    terminal.type("\n")
    terminal.wait_for(r"^3$")
    assert terminal.lines[:-1] == [*map(str, range(83, 101)), "half a line", "1", "2", "3", ""]
    terminal.type("\n")
    assert wait_for_status(terminal) == 0
    assert_restored(terminal)


def test_the_target_reads_the_terminal(collect, terminal):
    terminal.enter([*collect, "tr", "a-z", "A-Z"], REPORT_STATUS)
    terminal.wait_for(STATUS)
    terminal.type("typed\n" + CTRL_D)
    assert wait_for_status(terminal) == 0
    assert "TYPED" in terminal.lines


def test_a_full_screen_target_gets_the_whole_screen(collect, terminal):
    terminal.enter([*collect, "sh", "-c", "read -r _; stty -icanon; sleep 1000"])
    terminal.wait_for(STATUS)
    terminal.type("\n")
    wait_until(lambda: terminal.lines[-1] == "", "the status line goes")
    assert_restored(terminal)


def test_ctrl_z_and_fg(collect, terminal):
    terminal.enter([*collect, "sleep", 1000])
    pid = int(terminal.wait_for(r"from process (\d+) ")[1])
    for stops in (1, 2):
        terminal.wait_for(STATUS)
        terminal.type(CTRL_Z)
        wait_until(lambda: sum("Stopped" in line for line in terminal.lines) == stops, "it stops")
        wait_until(lambda: state_of(pid) == "T", "the target stops too")
        assert_restored(terminal)
        terminal.enter(["fg"])


@pytest.mark.parametrize("prefix, options, suffix", [
    ([], [], " & wait $!"),
    ([], ["-q"], ""),
    (["env", "TERM=dumb"], [], ""),
], ids=["background", "quiet", "dumb"])
def test_no_status_line(collect, terminal, prefix, options, suffix):
    terminal.enter([*prefix, *collect, *options, "sleep", 0.8], suffix + REPORT_STATUS)
    assert wait_for_status(terminal) == 0
    assert b"elapsed" not in terminal.received and b"\0337" not in terminal.received
