"""Pause, resume, marks and tasks from inside a program: prof.h, prof.jar and ITT."""

import os
import pwd
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import jdks
from harness.checks import INTERVAL_MS, OFTEN, stopped
from harness.margins import time_margin
from harness.needs import require, require_perf_event, require_root, require_tool
from harness.process import Process, children_of, run, wait_until
from harness.workloads import SOURCES

PHASE_SECONDS = 0.1
PHASES = ("first", "second", "third")
NO_TASK = "[Outside any task]"


@pytest.fixture(scope="module")
def c_program(workloads):
    return workloads.program("requests.c")


@pytest.fixture(scope="module")
def itt_program(workloads):
    prefixes = [folder.parent / "ittapi" for folder in jdks.cache_folders()]
    prefix = require(next((path for path in prefixes if (path / "lib/libittnotify.a").exists()),
                          None), "no ITT library; make test-deps fetches it with micromamba")
    return workloads.program("requests.c", "-DUSE_ITT", f"-I{prefix}/include",
                             prefix / "lib/libittnotify.a", "-rdynamic")


@pytest.fixture(scope="module")
def java_program(build, tmp_path_factory):
    """Makes the command for a JDK and its flags."""
    classes, jar = tmp_path_factory.mktemp("classes"), build / "share/prof/prof.jar"
    run([jdks.system_jdk().javac, "-source", "8", "-target", "8", "-cp", jar, "-sourcepath",
         SOURCES, "-d", classes, SOURCES / "Requests.java"])
    return lambda jdk, *flags: [jdk.java, *flags, "-cp", f"{classes}:{jar}", "Requests"]


@pytest.fixture(params=["c", "itt", "jdk8", "jdk17", "jdk25"])
def program(request):
    if request.param.startswith("jdk"):
        return request.getfixturevalue("java_program")(jdks.find_jdk(int(request.param[3:])))
    return [request.getfixturevalue(f"{request.param}_program")]


def start(prof, program, steps, *arguments):
    return prof.start_collection([*program, *steps.split()], "-q", *arguments, knobs=OFTEN)


def collect(prof, program, steps, *arguments):
    result = start(prof, program, steps, *arguments)
    assert result.process.wait().stderr == ""
    return result


def in_phase(stacks, phase):
    return stacks.where(lambda frames: phase in frames or f"Requests.{phase}" in frames)


def assert_sampled(stacks, phase):
    least = PHASE_SECONDS - time_margin(PHASE_SECONDS, INTERVAL_MS)
    assert in_phase(stacks, phase).seconds > least, f"{phase} in {stacks}"


def assert_only_sampled(result, *phases):
    stacks = result.stacks()
    for phase in PHASES:
        if phase in phases:
            assert_sampled(stacks, phase)
        else:
            assert in_phase(stacks, phase).seconds == 0, f"{phase} in {stacks}"


def task_names(result):
    return {row["Task"] for row in result.rows("hotspots", "-group-by", "task")} - {NO_TASK}


def assert_tasks(result, **task_of_phase):
    """Every single sample of a phase must be in its task."""
    stacks = result.stacks("-group-by", "task")
    for phase, task in task_of_phase.items():
        assert_sampled(stacks, phase)
        assert {frames[0] for frames in in_phase(stacks, phase).weights} == {task}, stacks


def test_nothing_happens_unless_profiled(program):
    process = run([*program, *"pause mark=m begin=a begin end end resume".split()])
    assert (process.stdout, process.stderr) == ("done\n", "")


def test_a_pause_is_exact_from_the_first_call(prof, program):
    result = collect(prof, program, "first pause second resume third")
    assert_only_sampled(result, "first", "third")
    assert float(re.search(r"Paused Time +([\d.]+)", result.report("summary"))[1]) >= PHASE_SECONDS


def test_a_program_resumes_a_collection_that_started_paused(prof, program):
    result = collect(prof, program, "first resume second pause third", "-start-paused")
    assert_only_sampled(result, "second")


def test_tasks_nest_and_stay_on_their_thread(prof, program):
    result = collect(prof, program, "begin=outer begin=inner first end mark=halfway second thread")
    assert_tasks(result, first="inner", second="outer", third=NO_TASK)
    assert "halfway" in result.report("summary")


def test_a_cpp_task_ends_with_its_scope(prof, workloads):
    result = collect(prof, [workloads.program("scoped_requests.cpp")], "")
    assert_tasks(result, first="scoped", second=NO_TASK)


@pytest.mark.parametrize("compiler, flags", [
    ("cc", "-x c -std=c89"), ("cc", "-x c -std=c11 -DPROF_DISABLE"), ("clang", "-x c"),
    ("g++", "-x c++ -std=c++98"), ("g++", "-x c++ -std=c++20")])
def test_the_header_needs_no_flag_and_gives_no_warning(build, tmp_path, compiler, flags):
    source = b"#include <prof.h>\nint main(void) { prof_pause(); return 0; }\n"
    run([require_tool(compiler), *flags.split(), "-Wall", "-Wextra", "-pedantic", "-Werror",
         f"-I{build}/include", "-", "-o", tmp_path / "program"], input=source)
    run([tmp_path / "program"], env={"PROF_API_LIBRARY": tmp_path / "missing.so"})


def test_a_long_name_is_cut_between_characters(prof, c_program):
    result = collect(prof, [c_program], f"end begin=a{'é' * 2000} first")
    assert task_names(result) == {"a" + "é" * 511}


def test_a_forked_child_has_tasks_of_its_own(prof, c_program):
    result = collect(prof, [c_program], "begin=parent fork begin=child first end end third join "
                                        "second end")
    assert_tasks(result, first="child", second="parent", third=NO_TASK)


def test_a_child_that_is_not_followed_opens_no_channel(prof, c_program):
    result = start(prof, [c_program], "mark fork mark await=go join", "-no-follow-child")
    result.process.wait_for("awaiting go")
    [target] = children_of(result.process.pid)
    [child] = children_of(target)
    assert "prof-agent-" in Path(f"/proc/{target}/maps").read_text()
    assert "prof-agent-" not in Path(f"/proc/{child}/maps").read_text()
    (prof.cwd / "go").touch()
    result.process.wait()


def test_a_fork_inherits_no_held_lock(prof, c_program):
    result = start(prof, [c_program], "fork-while-busy")
    assert result.process.wait().stdout == "done\n"


def test_a_program_may_end_with_pthread_exit(prof, c_program):
    assert_tasks(collect(prof, [c_program], "begin=a first end pthread-exit"), first="a")


def test_a_flood_of_tasks_waits_for_nobody_and_loses_no_pause(prof, c_program):
    result = start(prof, [c_program], "first mark await=go flood pause await=again second")
    result.process.wait_for("awaiting go")
    with stopped(result.process):
        (prof.cwd / "go").touch()
        result.process.wait_for("awaiting again")
    (prof.cwd / "again").touch()
    result.process.wait()
    assert_only_sampled(result, "first")


def wait_for_output(process, text):
    """Unlike Process.wait_for, goes on waiting after prof has ended."""
    wait_until(lambda: text in process.stdout, lambda: f"{text!r} from {process}")


def has_channel(pid):
    return "prof-agent-" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("step", ["mark", "replace-descriptors"])
def test_a_program_outlives_its_collector(prof, c_program, step):
    result = start(prof, [c_program], f"begin=a {step} await=go first end mark await=again "
                                      "write=mine")
    pid = result.process.wait_for(r"awaiting go in (\d+)")[1]
    assert has_channel(pid)
    result.process.send_signal(signal.SIGKILL)
    result.process.wait(-signal.SIGKILL)
    (prof.cwd / "go").touch()
    wait_for_output(result.process, "awaiting again")
    assert not has_channel(pid)
    (prof.cwd / "again").touch()
    wait_for_output(result.process, "done")
    assert ("mine" in result.process.stdout) == (step == "replace-descriptors")


def test_a_setuid_program_ignores_the_environment(public_installation, public_folder, c_program):
    require_root()
    nobody = pwd.getpwnam("nobody")
    program = Path(shutil.copy(c_program, public_folder / "setuid-requests"))
    os.chown(program, nobody.pw_uid, nobody.pw_gid)
    require(not os.statvfs(program).f_flag & os.ST_NOSUID, "the temporary folder is nosuid")
    for mode, is_loaded in (0o755, True), (0o4755, False):
        program.chmod(mode)
        with Process([program, "mark", "await=never"], cwd=public_folder, env={
                "PROF_API_LIBRARY": public_installation / "lib/libprofagent.so"}) as process:
            process.wait_for("awaiting")
            assert ("libprofagent" in Path(f"/proc/{process.pid}/maps").read_text()) == is_loaded


def test_itt_detaches(prof, itt_program):
    result = collect(prof, [itt_program], "first detach second")
    assert_only_sampled(result, "first")
    wait_for_output(result.process, "done")


def test_itt_has_other_forms_of_its_calls(prof, itt_program):
    steps = "begin-fn begin-ex end first end second pause-scoped third"
    result = collect(prof, [itt_program], steps)
    assert_tasks(result, first="first", second=NO_TASK)
    assert_only_sampled(result, "first", "second")


def test_jni_code_finds_a_standalone_agent(prof, workloads, java_program, jdk):
    require_perf_event()
    command = java_program(jdk, f"-agentpath:{prof.root}/lib/libprofagent.so=result-dir=r")
    run([*command, f"load={workloads.library('jni_requests.c')}"], cwd=prof.cwd)
    assert "from JNI" in prof.open("r").report("summary")


def test_a_java_task_may_be_closed_by_another_thread(prof, java_program, jdk):
    result = collect(prof, java_program(jdk), "begin=a first end-elsewhere second begin=b third")
    assert_tasks(result, first="a", second=NO_TASK, third="b")


def test_a_virtual_thread_leaves_no_task_on_its_carrier(prof, java_program):
    command = java_program(jdks.find_jdk(25), "-Djdk.virtualThreadScheduler.parallelism=1")
    result = collect(prof, command, "begin=platform first end share-carrier")
    assert result.stacks().through("Requests.onCarrier").seconds > 0
    assert task_names(result) == {"platform"}


@pytest.mark.parametrize("version, flags, task", [
    (8, [], "a"), (17, [], "a"), (25, [], NO_TASK),
    (25, ["--enable-native-access=ALL-UNNAMED"], "a")])
def test_a_child_jvm_is_heard_where_that_is_silent(prof, java_program, version, flags, task):
    script = ["sh", "-c", '"$@"; true', "sh", *java_program(jdks.find_jdk(version), *flags)]
    result = collect(prof, script, "begin=a first end")
    assert_tasks(result, first=task)
    assert "another program started this JVM" in result.report("summary")


def test_a_standalone_agent_is_heard(prof, java_program, jdk):
    require_perf_event()
    agent = (f"-agentpath:{prof.root}/lib/libprofagent.so=result-dir=r,start-paused,"
             f"sampling-interval={INTERVAL_MS}")
    steps = "first resume begin=a second end pause third".split()
    assert run([*java_program(jdk, agent), *steps], cwd=prof.cwd).stderr == ""
    assert_only_sampled(prof.open("r"), "second")
    assert_tasks(prof.open("r"), second="a")


def test_java_is_heard_once_prof_has_attached(prof, java_program, jdk):
    require_perf_event()
    command = java_program(jdk, "-XX:+EnableDynamicAgentLoading")
    steps = "begin=early end await=go sleep=300 begin=a first end pause second".split()
    with Process([*command, *steps], cwd=prof.cwd) as jvm:
        jvm.wait_for("awaiting go")
        collector = prof.start("-collect", "hotspots", "-r", "r", "-target-pid", jvm.pid,
                               "-k", f"sampling-interval={INTERVAL_MS}", "-k", "java-agent=on")
        wait_until(lambda: "collecting" in collector.stderr and has_channel(jvm.pid), "the attach")
        (prof.cwd / "go").touch()
        assert jvm.wait().stderr == ""
    collector.wait()
    assert_only_sampled(prof.open("r"), "first")
    assert_tasks(prof.open("r"), first="a")
