"""The command line: syntax, help, messages and exit statuses."""

import os
import re
import socket

import pytest

from harness.needs import require_perf_event
from harness.process import run

LEAVES_A_MARK = ["touch", "started"]


def assert_one_error(process, *parts):
    assert process.stdout == "", process
    assert re.fullmatch(r"prof: error: .+\n(prof: hint: .+\n)?", process.stderr), process
    for part in parts:
        assert part in process.stderr, process


def entries(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def collect(prof):
    """Runs `-collect` with no options of the harness's own."""
    require_perf_event()
    return lambda *arguments, **options: prof.run("-collect", *arguments, **options)


@pytest.mark.parametrize("spelling", ["-version", "--version", "-vers", "-V"])
def test_version(prof, spelling):
    assert re.fullmatch(r"prof \d+\.\d+\.\d+\n", prof.run(spelling).stdout)


def test_help_describes_every_action_that_it_lists(prof):
    actions = re.findall(r"^  -([a-z-]+)", prof.run("-help").stdout, re.MULTILINE)
    assert {"collect", "report", "export", "help", "version"} <= set(actions)
    for action in actions:
        assert prof.run("-help", action).stdout.startswith(f"Usage: prof -{action}")


@pytest.mark.parametrize("action", ["collect", "report", "export", "command"])
def test_options_in_the_help_exist(prof, action):
    text = prof.run("-help", action).stdout
    options = re.findall(r"^  -(?:\[no-\])?([a-z-]+)", text, re.MULTILINE)
    assert "result-dir" in options
    for option in options[1:]:
        assert prof.run(f"-{action}", f"-{option}", "-help").stdout == text


def test_help_on_an_analysis_shows_its_knobs(prof):
    text = prof.run("-help", "collect", "hotspots").stdout
    assert "sampling-interval=MS" in text and "-[no-]summary" in text
    assert max(map(len, text.splitlines())) <= 80
    assert prof.run("-collect", "hotspots", "--help").stdout == text


def test_help_leaves_out_what_is_hidden_or_ignored(prof):
    text = prof.run("-help").stdout + prof.run("-help", "collect").stdout
    assert not re.search(r"-agent-token|-serve-remote|general-exploration|stack-size", text)


def test_a_question_mark_lists_the_values(prof):
    assert re.findall(r"^\S+", prof.run("-collect", "hotspots", "-on-stop=?").stdout,
                      re.MULTILINE) == ["terminate", "detach"]
    assert prof.run("-collect=?").stdout.startswith("hotspots ")


@pytest.mark.parametrize("options, message", [
    ("-duraton 1", "did you mean -duration?"),
    ("-zzz", "unknown option -zzz"),
    ("-col 1", "-collect or -column"),
    ("-duration", "-duration needs a value"),
    ("-duration 0", "-duration takes a number"),
    ("-duration -5", "not '-5'"),
    ("-duration 10s", "not '10s'"),
    ("-kill-after soon", "-kill-after takes a number"),
    ("-on-stop detatch", "did you mean detach?"),
    ("-no-duration", "not a switch"),
    ("-quiet=1", "takes no value"),
    ("-r=", "-result-dir needs a value"),
    ("-r a -r b", "given twice"),
    ("-group-by thread", "it goes with -report"),
    ("-report summary", "one action at a time"),
    ("-knob sampling-intervall=1", "did you mean sampling-interval?"),
    ("-knob sampling-interval", "needs a value"),
    ("-knob sampling-interval=0.001", "from 0.01 to 1000"),
    ("-knob sampling-interval=1001", "from 0.01 to 1000"),
    ("-knob per-cpu=maybe", "true or false"),
    ("-knob java-agent=never", "use auto, on or off"),
    ("-knob sampling-mode=soft", "use auto, hw or sw"),
    ("-target-cont web", "one target at a time"),
    ("-no-merg", "-merge is not an option of -collect"),
    ("-\033[2J", r"-\u001b[2J"),
])
def test_a_bad_option_is_refused_before_the_target_starts(prof, options, message):
    process = prof.run("-collect", "hotspots", *options.split(), "--", *LEAVES_A_MARK, status=1)
    assert_one_error(process, message)
    assert entries(prof.cwd) == []


@pytest.mark.parametrize("line, message", [
    ("", "no action given"),
    ("report hotspots", "start with a dash: -report"),
    ("java Main", "prof -collect hotspots -- java"),
    ("-collect", "-collect needs a value"),
    ("-collect hotspot true", "did you mean hotspots"),
    ("-collect hotspots,waiting true", "unknown analysis type 'waiting'"),
    ("-collect hotspots", "no program given"),
    ("-collect hotspots 4121", "-target-pid"),
    ("-version extra", "does not expect 'extra'"),
    ("-help colect", "did you mean -collect?"),
    ("-help collect nothing", "unknown analysis type"),
])
def test_wrong_usage(prof, line, message):
    assert_one_error(prof.run(*line.split(), status=1), message)
    assert entries(prof.cwd) == []


@pytest.mark.parametrize("program", ["no-such-program", "./absent", "/dev/null", "/"])
def test_a_program_that_cannot_run(collect, tmp_path, program):
    assert_one_error(collect("hotspots", "--", program, status=1), program)
    assert entries(tmp_path) == []


def test_a_missing_working_directory(collect, tmp_path):
    process = collect("hotspots", "-app-working-dir", "absent", "--", *LEAVES_A_MARK, status=1)
    assert_one_error(process, "absent")
    assert entries(tmp_path) == []


def test_a_result_is_never_overwritten(collect, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    collect("hotspots", "-r", "taken", "true")
    before = contents()
    process = collect("hotspots", "-r", "taken", *LEAVES_A_MARK, status=1)
    assert_one_error(process, "taken", "exists")
    assert contents() == before


def test_an_unwritable_result_directory(user_prof):
    require_perf_event()
    (user_prof.cwd / "locked").mkdir(mode=0o555)
    process = user_prof.run("-collect", "hotspots", "-r", "locked/r", *LEAVES_A_MARK, status=2)
    assert_one_error(process, "locked/r", "Permission denied")
    assert entries(user_prof.cwd) == ["locked"]


def test_a_damaged_result(prof, workloads):
    result = prof.collect([workloads.program("spin.c"), 0.2])
    largest = max(filter(os.path.isfile, result.path.rglob("*")), key=os.path.getsize)
    data = bytearray(largest.read_bytes())
    # Inside the samples: a change to a chunk's size could look like an end that is missing.
    data[data.index(b"SMPS") + 24] ^= 0xff
    largest.write_bytes(data)
    assert_one_error(prof.run("-report", "hotspots", "-r", result.path, status=2), "damaged")


def test_results_are_numbered(collect, tmp_path):
    collect("hotspots", "true")
    collect("hotspots", "true")
    collect("advanced-hotspots", "true")
    assert entries(tmp_path) == ["r000hs", "r001hs", "r002ah"]


def test_a_result_pattern_expands(collect, tmp_path):
    process = collect("hotspots", "-q", "-r", "all/{host}-{pid}-{at}@@@", "sh", "-c", "echo $$")
    assert entries(tmp_path / "all") == [f"{socket.gethostname()}-{int(process.stdout)}-hs000"]


def test_the_summary_comes_last_on_stdout_and_status_on_stderr(collect):
    process = collect("hotspots", "echo", "hello")
    assert process.stdout.startswith("hello\n") and "Elapsed Time" in process.stdout
    assert re.fullmatch(r"(prof: [ -~]+\n)+", process.stderr) and "r000hs" in process.stderr


def test_no_summary_and_quiet(collect):
    process = collect("hotspots", "-no-summary", "echo", "hello")
    assert process.stdout == "hello\n" and "r000hs" in process.stderr
    process = collect("hotspots", "-q", "echo", "hello")
    assert (process.stdout, process.stderr) == ("hello\n", "")


def test_meaningless_vtune_knobs_get_one_warning(collect):
    process = collect("hotspots", "-q", "-knob", "enable-characterization-insights=false",
                      "-knob", "stack-size=0", "-knob", "stack-size=1", "echo", "ran")
    assert process.stdout == "ran\n"
    assert re.fullmatch(r"prof: warning: .*enable-characterization-insights, stack-size\n",
                        process.stderr)


@pytest.mark.parametrize("script, status, own_status, message", [
    ("exit 0", 0, 0, ""),
    ("exit 7", 4, 7, "prof: warning: the target exited with status 7\n"),
    ("exit 127", 4, 127, "prof: warning: the target exited with status 127\n"),
    ("kill -USR1 $$", 4, 138, "prof: warning: the target was killed by signal 10 "),
])
def test_exit_status(collect, script, status, own_status, message):
    assert collect("hotspots", "-q", "sh", "-c", script, status=status).stderr.startswith(message)
    collect("hotspots", "-return-app-exitcode", "sh", "-c", script, status=own_status)


def test_output_that_cannot_be_written_is_a_failure(prof):
    process = run(["sh", "-c", '"$0" -help >/dev/full', prof.path], status=2)
    assert_one_error(process, "No space left on device")
