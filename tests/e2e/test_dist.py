"""The tarball on systems that have next to nothing, and the .deb."""

import re
import shutil
import tarfile

import pytest

from harness.attaching import (Resident, agent_state, assert_spinning, assert_whole_and_named,
                               profile)
from harness.images import distribution, make_package, old_glibc, package_folder
from harness.jdks import find_jdk
from harness.needs import require_perf_event, require_tool
from harness.process import children_of, run
from harness.profiler import Result
from harness.workloads import SOURCES

MUSL = "/lib/ld-musl-x86_64.so.1"


@pytest.fixture(scope="module")
def unpacked(public_folder):
    return distribution(public_folder) / "prof"


def sandbox(parts):
    """Starts a command in a root that has only these files, by their places there."""
    binds = [word for place, source in parts.items() for word in ("--ro-bind", source, place)]
    return [require_tool("bwrap"), "--unshare-net", "--proc", "/proc", "--dev", "/dev", "--perms",
            "1777", "--tmpfs", "/tmp", *binds]


@pytest.fixture
def run_on(unpacked, tmp_path):
    """Runs a command in a sandbox that also has /opt/prof, and our folder as /out."""
    return lambda parts, *command: run([*sandbox({"/opt/prof": unpacked, **parts}), "--bind",
                                        tmp_path, "/out", "--chdir", "/out", *command])


def collect_on(prof, run_on, parts, mode, *arguments):
    if mode == "hw":
        require_perf_event()
    process = run_on(parts, "/opt/prof/bin/prof", "-collect=hotspots", "-r=result",
                     f"-knob=sampling-mode={mode}", "-knob=sampling-interval=0.5", *arguments)
    return Result(prof, prof.cwd / "result", process)


def test_it_needs_nothing_of_the_system(run_on):
    assert run_on({}, "/opt/prof/bin/prof", "-version").stdout.startswith("prof ")


def test_it_can_be_moved_and_linked_to(unpacked, tmp_path):
    moved = shutil.copytree(unpacked, tmp_path / "a: $b; c")
    (tmp_path / "link").symlink_to(moved / "bin/prof")
    loaded = run([tmp_path / "link", "-version"], env={"LD_DEBUG": "libs"}).stderr
    libraries = re.findall(r"calling init: (.*/lib[^/]*)\n", loaded)
    assert len(libraries) > 5 and all(path.startswith(str(moved)) for path in libraries), loaded

    shutil.rmtree(moved / "libexec")
    assert "the whole folder" in run([tmp_path / "link", "-version"], status=2).stderr


def test_the_target_gets_the_environment_as_it_was(unpacked, tmp_path):
    require_perf_event()
    command = [require_tool("env"), "-i", "LD_LIBRARY_PATH=/one:/two", unpacked / "bin/prof"]
    process = run([*command, "-collect", "hotspots", "-q", "--", require_tool("env")], cwd=tmp_path)
    assert "LD_LIBRARY_PATH=/one:/two\n" in process.stdout and "libexec" not in process.stdout


def test_all_that_is_bundled_has_its_licence(unpacked):
    licences = unpacked / "share/prof/licenses"
    folders = dict(re.findall(r"^(lib\S+) +(\S+) +\S+", (licences / "README").read_text(), re.M))
    for name in ["libiberty.a", *(path.name for path in unpacked.glob("libexec/lib*"))]:
        assert any((licences / folders[name]).iterdir()), name
    with tarfile.open(next(unpacked.parent.glob("*.tar.gz"))) as archive:
        assert all(entry.uid == 0 and entry.mode & 0o7006 == 0o004 for entry in archive)


@pytest.mark.parametrize("version, mode", [(8, "hw"), (25, "sw")])
def test_a_jvm_on_glibc_2_17(prof, run_on, version, mode):
    jdk = find_jdk(version)
    # A JDK of conda-forge's has some of its libraries beside it.
    prefix = jdk.home.parents[1] if jdk.home.name == "jvm" else jdk.home
    parts = {"/lib64": old_glibc() / "lib64", prefix: prefix}
    result = collect_on(prof, run_on, parts, mode, "-knob=java-agent=on", jdk.java, "-cp",
                        "/opt/prof/share/prof/samples", "MatrixMultiplication", *[800] * 4)
    assert agent_state(result) == "loaded"
    assert_whole_and_named(result)
    assert "libc-2.17.so" in {row["Module"] for row in result.rows("top-down")}
    run_on(parts, "/opt/prof/share/prof/samples/matrix", 8)


def test_the_host_loads_the_agent_into_a_jvm_on_glibc_2_17(prof, unpacked, workloads):
    jdk, classes = find_jdk(8), workloads.classes("Resident")
    parts = {"/lib64": old_glibc() / "lib64", jdk.home: jdk.home, "/app": classes}
    prof.path = unpacked / "bin/prof"
    with Resident([*sandbox(parts), jdk.java, "-cp", "/app", "Resident"]) as bwrap:
        [pid] = children_of(bwrap.pid)
        result = profile(prof, pid)
    assert agent_state(result) == "loaded"
    assert_spinning(result)


def musl_program(folder, source, *flags):
    run([require_tool("musl-gcc"), "-O2", "-g", "-D_GNU_SOURCE", *flags, SOURCES / source, "-o",
         folder / "program"])
    return "/out/program"


def test_the_agent_loads_on_musl(run_on, tmp_path):
    """There is no JVM for musl to test with, so a small program stands in for one."""
    program = musl_program(tmp_path, "mock_jvm.c", *find_jdk(17).include_flags)
    answer = run_on({MUSL: MUSL}, program, "/opt/prof/lib/libprofagent.so")
    assert answer.stdout == "other capabilities: 0\n"


def test_musl_can_find_a_deleted_copy_again(run_on, unpacked, tmp_path):
    (tmp_path / "tmp").mkdir()
    shutil.copy(unpacked / "lib/libprofagent.so", tmp_path / "tmp/.copy")
    program = musl_program(tmp_path, "reload_agent.c", *find_jdk(17).include_flags)
    answer = run_on({MUSL: MUSL}, "--bind", tmp_path / "tmp", "/tmp", program, "/tmp/.copy")
    assert answer.stdout == "the same library\n"


@pytest.mark.parametrize("mode", ["hw", "sw"])
def test_a_program_on_musl(prof, run_on, mode):
    result = collect_on(prof, run_on, {MUSL: MUSL}, mode, musl_program(prof.cwd, "spin.c"), 0.3)
    stacks = result.stacks()
    assert stacks.through("main", "spin").share_of(stacks) > 0.9, stacks


def test_the_deb(tmp_path):
    require_tool("dpkg-shlibdeps")
    with package_folder() as packages:
        make_package("deb")
        package = max(packages.glob("prof_*.deb"), key=lambda path: path.stat().st_mtime)
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libc6 (>=" in depends and "libdw1" in depends

    # Into a root of its own, whose empty database knows none of what the package depends on.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-depends,not-root,bad-path"]
    run([*dpkg, "--path-include=*", "--install", package])  # slim images leave manuals out
    assert re.search(r"Java agent +yes", run([root / "usr/bin/prof", "-doctor"]).stdout)
    versions = run(["objdump", "-p", root / "usr/lib/libprofagent.so"]).stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", versions))) <= 17
    for path in ("man/man1/prof.1.gz", "bash-completion/completions/prof",
                 "zsh/vendor-completions/_prof"):
        assert (root / "usr/share" / path).exists()
    run([*dpkg, "--purge", "prof"])
    assert not (root / "usr").exists()
