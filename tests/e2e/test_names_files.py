"""Names come from the file that was mapped, whatever happens at its address or on disk."""

import contextlib
import dataclasses
import re
import shutil

import pytest

from harness.checks import (OFTEN, assert_share, calling, finished, run_under, sample_count,
                            set_ulimit, stacks_by_thread, stopped)
from harness.jdks import system_jdk
from harness.needs import require, require_root, require_tool
from harness.process import run
from harness.software import READING_CALLS, refusing
from harness.stacks import Stacks


@pytest.fixture(params=["root", "user"])
def any_prof(request):
    if request.param == "root":
        require_root()
    return request.getfixturevalue("prof" if request.param == "root" else "user_prof")


def write_plugins(workloads, folder, count):
    """0000.so with work_0000(), and so on, all laid out alike. Returns their names."""
    pattern = workloads.library("plugin.c", "-g0", "-Wl,--build-id=none").read_bytes()
    names = [f"{number:04}" for number in range(count)]
    for name in names:
        (folder / f"{name}.so").write_bytes(pattern.replace(b"work_0000", f"work_{name}".encode()))
    return names


def assert_plugins_named(result, names):
    threads = stacks_by_thread(result)
    right, in_plugins = {}, {}
    for name in names:
        stacks = threads.get(name, Stacks({}))
        wrong = stacks.through("work_*").where(lambda frames: f"work_{name}" not in frames)
        assert not wrong.seconds, f"in {name}: {wrong}"
        for frames, weight in stacks.weights.items():
            if "[broken]" in frames or "run_plugin" in frames[:-1]:
                in_plugins[name, *frames] = weight
        working = calling(finished(stacks), "plugin_run", f"work_{name}")
        for frames, weight in working.weights.items():
            right[name, *frames] = weight
    assert_share(Stacks(right), Stacks(in_plugins), 0.97)


def test_libraries_that_take_turns_at_one_address(prof, workloads):
    names = write_plugins(workloads, prof.cwd, 100)
    steps = [step for name in names for step in (f"open:{name}", "run", "close")]
    result = prof.collect([workloads.program("plugin_host.c"), 0.003, "own", *steps], knobs=OFTEN)
    assert len(set(re.findall(r" at (0x\w+)", result.process.stdout))) < 5
    assert_plugins_named(result, names)


@pytest.mark.parametrize("limits", [None, "-n 256"], ids=["unlimited", "256-files"])
def test_2500_libraries(prof, workloads, limits):
    names = write_plugins(workloads, prof.cwd, 2500)
    if limits:
        set_ulimit(prof, limits)
    result = prof.collect([workloads.program("plugin_host.c"), 0.0007,
                           *(f"open:{name}" for name in names), "run"], knobs=OFTEN)
    assert_plugins_named(result, names)


def replace(path, content):
    """As a package manager does; None deletes it."""
    path.unlink()
    if content:
        path.write_bytes(content)


@pytest.mark.parametrize("change", ["replaced", "deleted"])
@pytest.mark.parametrize("is_unseen", [False, True], ids=["later", "before-prof-looks"])
def test_a_program_and_its_library_change_on_disk(any_prof, workloads, change, is_unseen):
    folder = any_prof.cwd
    write_plugins(workloads, folder, 2)
    host = shutil.copy(workloads.program("plugin_host.c"), folder / "host")
    new_host = host.read_bytes().replace(b"own_work", b"new_work")
    result = any_prof.start_collection(
        ["sh", "-c", 'echo ready; until [ -e start ]; do sleep 0.01; done; exec "$@"', "sh",
         host, 0.15, "open:0000", "await:changed", "own", "run"], knobs=OFTEN)
    result.process.wait_for("ready")
    with stopped(result.process) if is_unseen else contextlib.nullcontext():
        (folder / "start").touch()
        result.process.wait_for("awaiting")
        replace(host, change == "replaced" and new_host)
        replace(folder / "0000.so", change == "replaced" and (folder / "0001.so").read_bytes())
    (folder / "changed").touch()
    result.process.wait()

    assert_plugins_named(result, ["0000"])
    stacks = result.stacks()
    assert sample_count(calling(finished(stacks), "main", "own_work")) > 30, stacks
    assert not stacks.through("new_work").seconds
    assert {"host", "0000.so"} <= {row["Module"] for row in result.rows()}


def copy_jdk(folder):
    """A JDK of links, but for the files by whose paths it finds itself; and its libjvm."""
    jdk = require(system_jdk(), "no JDK; run make deps")
    home = folder / "jdk"

    def link_or_copy(source, destination):
        if re.search(r"/(java|libjli\.so|libjvm\.so|libjava\.so)$", source):
            shutil.copy(source, destination)
        else:
            (folder / destination).symlink_to(source)

    shutil.copytree(jdk.home, home, copy_function=link_or_copy,
                    ignore=lambda parent, names: [name for name in names
                                                  if not (folder / parent / name).exists()])
    return dataclasses.replace(jdk, home=home), next(home.glob("**/server/libjvm.so"))


def assert_java_and_jvm_frames(result):
    main = result.stacks().through("Awaiting.*")
    assert_share(calling(finished(main), "call_stub", "Awaiting.main"), main, 0.99)
    assert sample_count(calling(main, "Awaiting.main", "Budget.burn")) > 30, main
    assert sample_count(main.through("Awaiting.traceStacks", "JVM_FillInStackTrace")) > 30, main


@pytest.mark.parametrize("change", ["replaced", "deleted"])
@pytest.mark.parametrize("is_unseen", [False, True], ids=["later", "before-prof-looks"])
def test_the_jdk_changes_on_disk(any_prof, workloads, change, is_unseen):
    folder = any_prof.cwd
    jdk, libjvm = copy_jdk(folder)
    new_libjvm = libjvm.read_bytes().replace(b"JVM_FillIn", b"NEW_FillIn")
    result = any_prof.start_collection(
        ["sh", "-c", 'echo ready; until [ -e start ]; do sleep 0.01; done; exec "$@"', "sh",
         *workloads.java(jdk, "Awaiting", "changed")], knobs=OFTEN)
    result.process.wait_for("ready")
    with stopped(result.process) if is_unseen else contextlib.nullcontext():
        (folder / "start").touch()
        result.process.wait_for("awaiting")
        if change == "replaced":
            replace(libjvm, new_libjvm)
        else:
            shutil.rmtree(jdk.home)
    (folder / "changed").touch()
    result.process.wait()
    assert_java_and_jvm_frames(result)
    assert not result.stacks().through("NEW_*").seconds


def test_a_stripped_libjvm(prof, workloads):
    jdk, libjvm = copy_jdk(prof.cwd)
    run([require_tool("objcopy"), "--strip-all", "--remove-section=.gnu_debuglink",
         "--remove-section=.gnu_debugdata", "--remove-section=.note.gnu.build-id", libjvm])
    result = prof.collect(workloads.java(jdk, "Awaiting", "."), knobs=OFTEN)
    assert_java_and_jvm_frames(result)
    assert calling(result.stacks(), "JVM_FillInStackTrace", "func@0x*").seconds


def assert_named_by_the_agent(result, problem):
    stacks = result.stacks()
    for method in ("Stages.main", "Stages.inner"):
        assert stacks.through("[broken]", method).seconds > 0.1, stacks
    summary = result.json("summary")
    assert problem in summary["platform"]["jvm.1.problem"]["value"]
    assert problem in " ".join(result.process.stdout.split())
    assert summary["quality"]["broken.unreadable"]["value"] >= sample_count(
        stacks.through("Stages.inner"))


@pytest.mark.parametrize("old, new, problem", [
    (b"_constMethod\0", b"_otherMethod\0", "Method::_constMethod"),
    (b"gHotSpotVMStructs\0", b"gHotSpotVMStructz\0", "does not export HotSpot's tables"),
], ids=["a-field-renamed", "not-exported"])
def test_a_jvm_with_unknown_tables(prof, workloads, old, new, problem):
    jdk, libjvm = copy_jdk(prof.cwd)
    libjvm.write_bytes(libjvm.read_bytes().replace(old, new))
    result = prof.collect(workloads.java(jdk, "Stages", 0.25, flags=["-Xbatch"]), knobs=OFTEN)
    assert_named_by_the_agent(result, problem)


def test_a_jvm_whose_memory_cannot_be_read(prof, workloads):
    run_under(prof, *refusing(workloads, *READING_CALLS))
    result = prof.collect(workloads.java(system_jdk(), "Stages", 0.25, flags=["-Xbatch"]),
                          knobs=OFTEN)
    assert_named_by_the_agent(result, "its memory cannot be read")


def test_a_jvm_that_is_not_dumpable_is_explained(user_prof, workloads):
    flags = [f"-agentpath:{workloads.library('undumpable.c')}"]
    result = user_prof.collect(workloads.java(system_jdk(), "Stages", 0.1, flags=flags),
                               knobs=OFTEN)
    summary = result.json("summary")
    assert "run prof as root" in summary["platform"]["jvm.1.problem"]["value"]
    assert summary["quality"]["broken.unreadable"]["value"] > 200


def test_so_is_one_that_stops_being_dumpable_later(user_prof, workloads):
    flags = [f"-agentpath:{workloads.library('undumpable.c')}=late"]
    result = user_prof.collect(workloads.java(system_jdk(), "Stages", 0.25, flags=flags),
                               knobs=OFTEN)
    assert "run prof as root" in result.json("summary")["platform"]["jvm.1.problem"]["value"]


def test_temporary_libraries_that_share_an_inode_number(any_prof, workloads):
    names = write_plugins(workloads, any_prof.cwd, 2)
    result = any_prof.collect([workloads.program("awkward_host.c"), "extract", *names], knobs=OFTEN)
    stacks = result.stacks()
    for name in names:
        assert stacks.through(f"work_{name}").seconds > 0.1, stacks


def test_a_file_system_can_be_unmounted_once_its_program_has_ended(prof, workloads):
    require_root()
    (prof.cwd / "mounted").mkdir()
    script = 'mount -t tmpfs none mounted && cp "$0" mounted && mounted/spin 0.2 && umount mounted'
    run_under(prof, require_tool("unshare"), "--mount")
    result = prof.collect(["sh", "-c", script, workloads.program("spin.c")], knobs=OFTEN)
    assert result.stacks().through("main", "spin").seconds > 0.1
