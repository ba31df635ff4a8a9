"""The build's targets for users, and prof once it is installed."""

import os
import re
import shutil

import pytest

from harness import CHECKOUT
from harness.needs import require, require_perf_event, require_tool
from harness.process import run
from harness.profiler import Prof


def make(*arguments, **options):
    return run(["make", "-C", CHECKOUT, *arguments], env={"MAKEFLAGS": ""}, **options)


def install(build, *settings):
    """Installs the build under test as it is, whatever flags it was made with."""
    make("install", "--assume-old=all", f"BUILD={build}", *settings)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_install_and_uninstall(build, tmp_path):
    settings = [f"DESTDIR={tmp_path}/staging area", "PREFIX=/opt/tools"]
    root = tmp_path / "staging area/opt/tools"
    (root / "bin").mkdir(parents=True)
    (root / "bin/other").touch()

    install(build, *settings)
    assert files_under(root) >= {
        "bin/prof", "lib/libprofagent.so", "share/prof/report.xsd", "share/man/man1/prof.1",
        "share/bash-completion/completions/prof", "share/zsh/site-functions/_prof",
        "share/prof/samples/MatrixMultiplication.class",
        "share/prof/samples/MatrixMultiplication.java"}
    assert run([root / "share/prof/samples/matrix", 8]).stdout.startswith("Multiplying 8 x 8")

    make("uninstall", *settings)
    assert files_under(tmp_path) == {"staging area/opt/tools/bin/other"}


def test_an_installed_copy_needs_no_checkout(build, tmp_path, jdk):
    require_perf_event()
    install(build, f"PREFIX={tmp_path}/first")
    root = tmp_path / "moved, and renamed"
    shutil.move(tmp_path / "first", root)
    (tmp_path / "prof").symlink_to(root / "bin/prof")

    # In a mount namespace of its own, the checkout and the build are as good as deleted.
    unshare = [require_tool("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    require(run([*unshare, "true"], status=None).status == 0, "cannot make a mount namespace")
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    process = run([*unshare, "sh", "-c", hide, "sh", build, CHECKOUT, tmp_path / "prof",
                   "-collect", "advanced-hotspots", "-r", tmp_path / "result",
                   "-knob", "java-agent=on", "--", jdk.java, "-cp", ".", "MixedMode", 1],
                  cwd=root / "share/prof/samples")
    assert "MixedMode." in process.stdout.partition("Top Hotspots")[2], process

    with Prof(root, tmp_path) as prof:
        assert prof.open("result").xml("hotspots").find("hotspots/function") is not None


def test_the_agent_needs_only_libc_and_exports_only_entry_points(build):
    agent = build / "lib/libprofagent.so"
    dynamic = run([require_tool("objdump"), "-p", agent]).stdout.splitlines()
    needed = {line.split()[1] for line in dynamic if "NEEDED" in line}
    assert "libc.so.6" in needed
    assert all(name.startswith(("libc.", "libpthread.", "libdl.", "ld-")) for name in needed)
    symbols = run(["nm", "-D", "--defined-only", agent]).stdout.splitlines()
    exported = {line.split()[2] for line in symbols if line.split()[1] == "T"} - {"_init", "_fini"}
    entry_points = ("Agent_", "Java_prof_Prof_", "prof_api_", "__itt_")
    assert "Agent_OnLoad" in exported
    assert {name for name in exported if not name.startswith(entry_points)} == {
        "sigaction", "signal", "sysv_signal", "__sysv_signal", "bsd_signal", "sigset",
        "sigaltstack", "sigprocmask", "pthread_sigmask", "pthread_create", "prctl", "dlclose",
        "execve", "execvpe", "execv", "execvp"}, "those of libc that a preload stands in front of"


def test_a_library_that_cannot_be_loaded_is_named(build, prof, workloads):
    """It is loaded at its first call, so the rest works without it."""
    user = run(["ldd", build / "obj/common/lazy/user"]).stdout
    for name in re.findall(r"lib(?:xml2|capstone)\.so\S*(?= =>)", user):
        (prof.cwd / name).write_text("no library")
    broken = {"env": {"LD_LIBRARY_PATH": str(prof.cwd)}}
    result = prof.collect([workloads.program("cpu_users.c"), "steady", 0.3], **broken)
    assert "compute" in prof.run("-report", "hotspots", "-r", result.path, **broken).stdout
    failure = prof.run("-report", "hotspots", "-format", "xml", "-r", result.path, status=2,
                       **broken).stderr
    assert "libxml2.so" in failure and "install" in failure
    assert re.search(r"Libraries +limited .*lib(xml2|capstone)\.so.*\n +fix: install",
                     prof.run("-doctor", **broken).stdout)


def test_plain_make_names_what_is_missing(tmp_path):
    process = make(f"BUILD={tmp_path}/build", f"PKG_CONFIG_LIBDIR={tmp_path}", "PKG_CONFIG_PATH=",
                   status=2)
    assert "libunwind-dev" in process.stderr and "make deps" in process.stderr
    assert files_under(tmp_path) == set()


@pytest.mark.parametrize("sizes, message", [
    ("1 2 3", "four sizes"), ("2 3 4 5", "as many rows"), ("2 x 2 2", "'x'"), ("0 1 1 1", "'0'")])
def test_the_sample_checks_its_sizes(prof, jdk, sizes, message):
    command = [jdk.java, "-cp", prof.samples, "MatrixMultiplication", *sizes.split()]
    assert message in run(command, status=2).stderr
