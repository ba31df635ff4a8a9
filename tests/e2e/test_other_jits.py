"""Python, Node, .NET and a JIT that uses ITT, each with the real runtime."""

import json
import os
import shlex
from pathlib import Path

import pytest

from harness import attaching, software
from harness.checks import OFTEN, assert_share, calling, finished
from harness.jdks import fetched_tool
from harness.needs import require_root, require_tool
from harness.process import Process, is_alive, run, wait_until
from harness.software import sw_fixture  # noqa: F401
from harness.workloads import SOURCES

MILLISECONDS = 300
CALLS = {
    "python": ("main", "Garden.caller", "hot"),
    "node": ("main", "caller", "hot"),
    "dotnet": ("Garden.Planted.Main", "Garden.Planted.Caller", "Garden.Planted.Hot"),
}
MODULES = {"python": "[Python code]", "node": "[JavaScript code]", "dotnet": "[.NET code]"}
OWN_SETTINGS = {
    "python": "PYTHONPERFSUPPORT=1",
    "node": "NODE_OPTIONS=--perf-basic-prof-only-functions --interpreted-frames-native-stack",
    "dotnet": "DOTNET_PerfMapEnabled=3",
}


@pytest.fixture(scope="module")
def python():
    return [fetched_tool("python", "bin/python3"), SOURCES / "planted.py"]


@pytest.fixture(scope="module")
def node():
    return [require_tool("node"), SOURCES / "planted.js"]


@pytest.fixture(scope="module")
def dotnet(tmp_path_factory):
    host = fetched_tool("dotnet", "lib/dotnet/dotnet")
    program = tmp_path_factory.mktemp("dotnet") / "Planted.dll"
    references = next(host.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*"))
    run([host, next(host.parent.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo", "-noconfig",
         "-optimize", f"-r:{references}/System.Runtime.dll", f"-r:{references}/System.Console.dll",
         f"-out:{program}", SOURCES / "Planted.cs"])
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": references.parents[1].name},
        "configProperties": {"System.Globalization.Invariant": True}}}))
    return [host, program]


@pytest.fixture(params=CALLS)
def runtime(request):
    """Its name, and the command that lacks only the milliseconds."""
    return request.param, request.getfixturevalue(request.param)


def map_of(pid):
    return Path(f"/tmp/perf-{int(pid)}.map")


def has_left_files(pid):
    return map_of(pid).exists() or Path(f"/tmp/jit-{int(pid)}.dump").exists()


def shell_words(*words):
    return shlex.join(map(str, words))


def hint_of(result):
    return result.json("summary")["platform"].get("jit.hint", {}).get("value")


def assert_planted(result, name):
    stacks = result.stacks()
    hot = stacks.through(CALLS[name][-1])
    assert hot.seconds > MILLISECONDS / 1000 / 4, stacks
    assert_share(finished(hot), hot, 0.95)
    assert finished(hot).through("__libc_start_main*", *CALLS[name]).seconds == pytest.approx(
        finished(hot).seconds, abs=0.002), hot
    assert hint_of(result) is None


def row_of(result, function):
    return next(row for row in result.rows() if row["Function"] == function)


def test_a_launch_needs_no_set_up_and_leaves_nothing(prof, runtime):
    name, command = runtime
    result = prof.collect([*command, MILLISECONDS], "-q", knobs=OFTEN)
    assert_planted(result, name)
    row = row_of(result, CALLS[name][-1])
    assert row["Module"] == MODULES[name]
    assert name == "dotnet" or row["Source File"].endswith(command[1].name)
    if name == "dotnet":
        assert result.stacks().through("Garden.Planted.Main", "System.Console.WriteLine").seconds
    assert "Java" not in result.report("summary").replace("JavaScript", "")
    assert result.process.stderr == ""
    assert not has_left_files(result.process.stdout)
    assert list(prof.cwd.iterdir()) == [result.path]


def test_a_child_of_a_script_without_perf_event(sw, runtime):
    name, command = runtime
    result = sw.collect(["sh", "-c", shell_words(*command, MILLISECONDS) + "; true"], "-q",
                        knobs=software.knobs())
    assert_planted(result, name)
    assert not has_left_files(result.process.stdout)


def test_a_forked_python_keeps_the_frames_of_its_parent(prof, python):
    result = prof.collect([*python, MILLISECONDS, "fork"], "-q", knobs=OFTEN)
    assert_planted(result, "python")
    pids = result.process.stdout.split()
    assert len(pids) == 2 and not any(map_of(pid).exists() for pid in pids)


def test_a_python_in_its_own_namespaces(prof, python):
    require_root()
    script = f"mount -t tmpfs none /tmp && exec {shell_words(python[0], '-', MILLISECONDS)}"
    result = prof.collect([require_tool("unshare"), "-mpf", "sh", "-c", script], "-q", knobs=OFTEN,
                          input=python[1].read_bytes())
    assert result.process.stdout == "1\n"
    assert_planted(result, "python")


def test_a_map_that_a_script_asks_for_is_kept(prof, runtime):
    name, command = runtime
    script = prof.cwd / "script"
    script.write_text(shell_words("env", OWN_SETTINGS[name], *command, MILLISECONDS))
    result = prof.collect(["sh", script], "-q", knobs=OFTEN)
    map_of(result.process.stdout).unlink()
    assert_planted(result, name)


@pytest.mark.parametrize("source", [
    "sys.activate_stack_trampoline('perf')",
    "print('1000 10 of another JIT', file=open(f'/tmp/perf-{os.getpid()}.map', 'a'), flush=True)",
], ids=["turned on", "shared"])
def test_a_map_that_the_program_wants_is_kept(prof, python, source):
    (prof.cwd / "app.py").write_text(f"import os, sys\nprint(os.getpid())\n{source}\n")
    map_of(prof.collect([python[0], "app.py"], "-q").process.stdout).unlink()


def test_the_map_of_a_child_that_ended_unseen_is_kept(prof, python):
    child = shell_words("env", OWN_SETTINGS["python"], *python, 0)
    (prof.cwd / "script").write_text(f"kill -STOP $(cat pid); {child}; kill -CONT $(cat pid)")
    script = "until [ -s pid ]; do sleep 0.01; done; sh script"
    process = prof.start_collection(["sh", "-c", script]).process
    (prof.cwd / "pid").write_text(str(process.pid))
    map_of(process.wait().stdout.splitlines()[0]).unlink()


def test_an_empty_map_of_another_program_is_kept(prof):
    script = ": >/tmp/perf-$$.map; echo $$; sleep 0.1"
    map_of(prof.collect(["sh", "-c", script], "-q").process.stdout).unlink()


def test_a_python_that_ends_at_once_leaves_no_map(prof, python):
    result = prof.collect([python[0], "-S", "-c", "import os; print(os.getpid())"], "-q")
    assert not has_left_files(result.process.stdout)


def test_a_child_that_outlives_the_collection_leaves_no_map(prof, python):
    script = shell_words(*python, MILLISECONDS) + " >/dev/null & echo $!"
    pid = int(prof.collect(["sh", "-c", script], "-q").process.stdout)
    wait_until(lambda: not is_alive(pid), "the child's end")
    assert not map_of(pid).exists()


@pytest.mark.parametrize("own", [{}, {"PYTHONPERFSUPPORT": "0"}], ids=["ours", "off"])
def test_a_python_that_fails_is_told_of_the_setting(prof, python, own):
    script = shell_words(python[0], python[1], 100) + "; false"
    stderr = prof.collect(["sh", "-c", script], env=own, status=4).process.stderr
    assert ("deep recursion" in stderr) == (not own), stderr


def test_the_users_settings_are_kept(prof):
    own = {"NODE_OPTIONS": "--no-warnings", "PYTHONPERFSUPPORT": "0", "COMPlus_PerfMapEnabled": "0"}
    lines = prof.collect(["env", "-0"], "-q", env=own).process.stdout.split("\0")
    seen = dict(line.split("=", 1) for line in lines if line)
    assert seen["NODE_OPTIONS"].endswith("_stack --no-warnings")
    assert seen["PYTHONPERFSUPPORT"] == "0" and "DOTNET_PerfMapEnabled" not in seen


def test_a_node_that_refuses_the_options_does_not_get_them(prof):
    (prof.cwd / "node").write_bytes(Path(require_tool("false")).read_bytes())
    (prof.cwd / "node").chmod(0o755)
    result = prof.collect(["env"], "-q", env={"PATH": f"{prof.cwd}:{os.environ['PATH']}"})
    assert "NODE_OPTIONS" not in result.process.stdout
    assert "PYTHONPERFSUPPORT" in result.process.stdout


def test_an_older_python_gets_native_frames_and_a_hint(prof):
    old = "/usr/bin/python3"
    if run([old, "-c", "import sys; print(sys.version_info < (3, 12))"]).stdout != "True\n":
        pytest.skip("the system's Python has trampolines")
    result = prof.collect([old, SOURCES / "planted.py", MILLISECONDS], "-q", knobs=OFTEN)
    stacks = result.stacks()
    assert_share(stacks.through("Py_BytesMain", "_PyEval_EvalFrameDefault"), stacks, 0.7)
    assert "Python 3.12" in hint_of(result)


@pytest.mark.parametrize("state", ["there", "absent", "someone else's"])
def test_attaching_uses_a_map_that_is_there(prof, python, state):
    if state == "someone else's":
        require_root()
    env = {"PYTHONPERFSUPPORT": "0" if state == "absent" else "1"}
    with Process([*python, 60000], env=env) as target:
        target.wait_for(r"\d+\n")
        try:
            if state == "someone else's":
                os.chown(map_of(target.pid), 4242, 4242)
            result = attaching.profile(prof, target.pid, seconds=MILLISECONDS / 1000)
            assert map_of(target.pid).exists() == (state != "absent")
        finally:
            map_of(target.pid).unlink(missing_ok=True)
    if state == "there":
        assert_planted(result, "python")
    else:
        assert "PYTHONPERFSUPPORT=1" in hint_of(result)
        assert not result.stacks().through("hot").seconds


def test_a_jitdump_of_the_users_own_is_read_and_kept(prof, dotnet):
    # .NET 10 gives its dump up at the first block of stubs, unless it lists them one by one.
    result = prof.collect([*dotnet, MILLISECONDS], "-q", knobs=OFTEN, env={
        "DOTNET_PerfMapEnabled": "2", "DOTNET_PerfMapJitDumpPath": str(prof.cwd),
        "DOTNET_PerfMapStubGranularity": "2"})
    assert_planted(result, "dotnet")
    assert [path.suffix for path in prof.cwd.glob("*-*")] == [".dump"]


@pytest.mark.parametrize("mode", ["hw", "sw"])
def test_ijit_names_code_as_of_each_sample(prof, workloads, mode):
    library = fetched_tool("ittapi", "lib/libittnotify.a")
    program = workloads.program("ijit.c", f"-I{library.parents[1]}/include", library, "-ldl")
    result = prof.collect([program, MILLISECONDS], "-q", knobs={**OFTEN, "sampling-mode": mode})
    stacks = result.stacks()
    for turn in ("first", "second"):
        hot = stacks.through(f"{turn}_hot")
        assert hot.seconds == pytest.approx(MILLISECONDS / 1000, rel=0.35), stacks
        assert_share(calling(hot, "main", "run", f"{turn}_caller", f"{turn}_hot"), hot, 0.99)
    row = row_of(result, "first_hot")
    assert (row["Module"], row["Source File"]) == ("toy", "garden.toy")
    assert result.rows("hotspots", "-group-by", "source-line")[0]["Source Line"] == "11"
