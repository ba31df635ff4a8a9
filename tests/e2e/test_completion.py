"""Completion: what prof offers, and what Tab makes of it in a real bash and zsh."""

import os
import re
import shlex
from pathlib import Path

import pytest

from harness.made_results import make_result
from harness.needs import require
from harness.process import Process, wait_until
from harness.terminal import PROMPT, Terminal

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def offered(prof, line):
    """The candidates for the last word of the line, which is empty after a space."""
    lines = prof.run("-complete", "--", *line.split(" ")).stdout.splitlines()
    return {candidate.partition("\t")[0] for candidate in lines[1:]}


def test_each_action_is_offered_with_the_options_in_its_help(prof):
    def listed(*topic):
        entries = re.findall(r"^  -(\[no-\])?([a-z-]+)", prof.run("-help", *topic).stdout, re.M)
        return {f"-{name}" for _, name in entries} | {f"-no-{name}" for no, name in entries if no}

    assert offered(prof, "") == listed() >= {"-collect", "-report"}
    extras = {"-collect": {"--", "-monitor"}, "-collect-with": {"--"}, "-monitor": {"-collect"}}
    for action in listed() - {"-help"}:
        expected = listed(action[1:]) - {action} | {"-help", "-quiet"} | extras.get(action, set())
        assert offered(prof, f"{action} -") == expected


@pytest.mark.parametrize("line, expected", [
    ("-collect hotspots,th", {"threading"}),
    ("-R top", {"top-down"}),
    ("-report hotspots --form", {"--format"}),
    ("-report hotspots -limit 3 -li", set()),
    ("-report hotspots -form=c", {"csv", "checkstyle"}),
    ("-monitor -format ", {"csv"}),
    ("-monitor -c io -ring", {"-ring-buffer"}),
    ("-export pprof -group-by mod", set()),
    ("-export pprof -filter sta", {"stack="}),
    ("-view -inline-mode ", {"on", "off"}),
    ("-view -metric w", {"wait-time", "wall-time", "written"}),
    ("-c hotspots -k al", set()),
    ("-c hotspots,memory-consumption -k al", {"allocation-interval="}),
    ("-collect-with runsa -k event-config=cycles,pa", {"page-faults"}),
    ("-c io -knob=per-cpu=", {"true", "false"}),
    ("-target-pi", {"-target-pid"}),
    ("-help export sp", {"speedscope"}),
    ("-no-such-option -", set()),
])
def test_offers(prof, line, expected):
    assert offered(prof, line) == expected


@pytest.fixture(scope="module")
def folder(module_prof):
    for name in ("r000hs", "first run"):
        make_result(module_prof, ["main"], [(1, 0)], name=name)
    for name in ("r0-no-result", "sources"):
        (module_prof.cwd / name).mkdir()
    (module_prof.cwd / "source.jfr").touch()
    return module_prof.cwd


@pytest.fixture(scope="module", params=["bash", "bash-completion", "zsh"])
def press_tab(request, build, folder, tmp_path_factory):
    """Types a line and a tab, and returns the words that the shell would then pass to prof."""
    share = shlex.quote(str(build / "share"))
    if request.param == "zsh":
        shell = ["zsh", "-f"]
        setup = f"fpath+={share}/zsh/site-functions; autoload compinit; compinit -u -D; bindkey -e"
    elif request.param == "bash":
        shell, setup = ["bash", "--norc"], f". {share}/bash-completion/completions/prof"
    else:
        require(BASH_COMPLETION.exists(), "bash-completion is not installed; run make test-deps")
        shell, setup = ["bash", "--norc"], f"XDG_DATA_DIRS={share}:/usr/share; . {BASH_COMPLETION}"
    output = tmp_path_factory.mktemp("words")

    def press(line):
        words = output / str(len(os.listdir(output)))
        # The % shows whether a space was added. Ctrl-A goes to the start of the line.
        terminal.type(f"prof {line}\t%\x01show {words} \n")
        wait_until(lambda: words.exists() and words.read_text().endswith("\0"),
                   lambda: "\n".join(terminal.lines))
        terminal.wait_for(rf"^shown {words.name}\n{re.escape(PROMPT)}$")
        return words.read_text().splitlines()[1:-1]

    with Terminal(folder, shell=shell) as terminal:
        terminal.wait_for(re.escape(PROMPT))
        terminal.type(f"PATH={shlex.quote(str(build / 'bin'))}:$PATH; {setup}; "
                      "show() { printf '%s\\n' \"${@:2}\" >$1; printf '\\0' >>$1; "
                      "echo shown ${1##*/}; }; echo set up\n")
        terminal.wait_for(rf"^set up\n{re.escape(PROMPT)}$")
        yield press


@pytest.mark.parametrize("line, completed", [
    ("-rep", "-report %"),
    ("-collect hotspots,thr", "-collect hotspots,threading %"),
    ("-c io -knob sampling-m", "-c io -knob sampling-mode=%"),
    ("-c io -knob=sampling-mode=h", "-c io -knob=sampling-mode=hw %"),
    ("-c io -k per-cpu=true -target-system s", "-c io -k per-cpu=true -target-system ssh:%"),
    ("-view -filter 'thread=a b' -r r0", "-view -filter 'thread=a b' -r r000hs %"),
    ("-view -r fir", "-view -r 'first run' %"),
    ("-view -r 'first r", "-view -r 'first run' %"),
    ("-view -search-dir=sou", "-view -search-dir=sources/%"),
    ("-import source.", "-import source.jfr %"),
    ("-c io -k per-cpu=true -- mkfif", "-c io -k per-cpu=true -- mkfifo %"),
    ("-c io cat source.", "-c io cat source.jfr %"),
])
def test_tab(press_tab, line, completed):
    assert press_tab(line) == shlex.split(completed)


def test_tab_finds_a_process_and_quotes_its_name(press_tab, prof, folder):
    start = f"waiter{os.getpid()}"
    name = f"{start} $(touch ran);'*"
    program = prof.cwd / name
    program.write_bytes(Path("/bin/sh").read_bytes())
    program.chmod(0o755)
    with Process([program, "-c", "echo running; sleep 600; :"]) as process:
        process.wait_for("running")
        assert press_tab(f"-c io -target-process {start}")[-2:] == [name, "%"]
        assert str(process.pid) in offered(prof, "-c io -target-pid ")
    assert not (folder / "ran").exists()
