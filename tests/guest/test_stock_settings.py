"""An ordinary user on Debian's kernel, with perf_event_paranoid=4 and each of Yama's settings.

One guest without a network runs all of cases.sh. Its results are then read here.
"""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import BUILD
from harness.attaching import MATRIX_CALLS, agent_state
from harness.checks import calling
from harness.images import copy_into, jre_root
from harness.jdks import fetched_tool
from harness.needs import require_tool
from harness.process import run
from harness.profiler import Prof
from harness.software import assert_whole, samplers_of
from harness.workloads import Workloads

HERE = Path(__file__).parent
JVM_CASES = ["launch", "agentpath", "attach"]
REMEDIES = {1: "sysctl kernel.yama.ptrace_scope=0", 2: "sysctl kernel.yama.ptrace_scope=0",
            3: "reboot"}


def make_initramfs(folder):
    root = jre_root(folder)
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, root / "opt/prof" / part)
    needed = run(["ldd", BUILD / "bin/prof", BUILD / "obj/common/lazy/user"]).stdout
    for library in set(re.findall(r"(/\S+) \(0x", needed)):
        copy_into(root, library)
    workloads = Workloads(folder)
    copy_into(root, workloads.program("spin.c"), "app/spin")
    copy_into(root, workloads.program("spin.c", "-static"), "app/spin-static")
    copy_into(root, require_tool("busybox"), "bin/busybox")
    copy_into(root, HERE / "cases.sh", "cases.sh")
    copy_into(root, HERE / "init.sh", "init")
    run(["chmod", "-R", "a+rX", root])
    (root / "init").chmod(0o755)
    run(["sh", "-c", 'find . | cpio --quiet -o -H newc -R 0:0 >"$0"', folder / "initramfs"],
        cwd=root)
    return folder / "initramfs"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The guest's /out. PROF_TEST_ACCEL=kvm is quicker, on a machine where that works."""
    folder = tmp_path_factory.mktemp("guest")
    [kernel] = fetched_tool("kernel", "boot").glob("vmlinuz-*")
    guest = run([require_tool("qemu-system-x86_64"), "-nodefaults", "-nic", "none", "-no-reboot",
                 "-accel", os.environ.get("PROF_TEST_ACCEL", "tcg"),
                 "-smp", 2, "-m", 2048, "-display", "none", "-serial", "stdio",
                 "-serial", f"file:{folder}/out.tar.gz", "-kernel", kernel,
                 "-initrd", make_initramfs(folder), "-append", "console=ttyS0 quiet panic=-1"],
                timeout=3600)
    assert tarfile.is_tarfile(folder / "out.tar.gz"), guest
    (folder / "out").mkdir()
    run(["tar", "-C", folder / "out", "-xf", folder / "out.tar.gz"])
    return folder / "out"


@pytest.fixture
def prof(out, scope):
    with Prof(BUILD, out / str(scope)) as profiler:
        yield profiler


def stderr_of(prof, case, status=0):
    stderr = (prof.cwd / f"{case}.err").read_text()
    assert int((prof.cwd / f"{case}.status").read_text()) == status, stderr
    return stderr


def result_of(prof, case, sampler):
    assert "warning" not in stderr_of(prof, case)
    result = prof.open(case)
    result.assert_whole()
    assert "kernel.perf_event_paranoid is 4" in result.report("summary")
    # Emulated, the dynamic loader is so slow that ptrace may take its first samples.
    assert samplers_of(result).startswith(sampler)
    return result


def assert_names_yama(text, scope):
    assert f"kernel.yama.ptrace_scope is {scope}" in text and REMEDIES[scope] in text, text


@pytest.mark.parametrize("scope", [1])
@pytest.mark.parametrize("case", JVM_CASES)
def test_java_stacks_are_whole(prof, case):
    result = result_of(prof, case, "signals")
    assert calling(result.stacks(), *MATRIX_CALLS).seconds > 0.05
    assert_whole(result)
    assert agent_state(result) == "loaded"


@pytest.mark.parametrize("scope", [2, 3])
@pytest.mark.parametrize("case", JVM_CASES)
def test_hot_methods_are_named_where_the_jvm_cannot_be_read(prof, case, scope):
    result = result_of(prof, case, "signals")
    assert result.stacks().ending_in(MATRIX_CALLS[1]).seconds > 0.05
    assert_names_yama(result.report("summary"), scope)


@pytest.mark.parametrize("scope", [1, 2, 3])
def test_a_native_program_has_whole_stacks(prof):
    result = result_of(prof, "native", "signals")
    assert result.stacks().through("main", "spin").seconds > 0.4
    assert_whole(result)


@pytest.mark.parametrize("scope", [1, 2, 3])
def test_a_static_program_takes_ptrace(prof, scope):
    if scope == 1:
        assert_whole(result_of(prof, "static", "ptrace"))
    else:
        assert_names_yama(stderr_of(prof, "static"), scope)


@pytest.mark.parametrize("scope", [1, 2, 3])
def test_a_running_native_program_is_refused_with_the_remedy(prof, scope):
    assert_names_yama(stderr_of(prof, "attach-native", status=2), scope)


@pytest.mark.parametrize("scope", [1, 2, 3])
def test_the_targets_lived_and_said_nothing(prof):
    for case in ("jvm-lived", "spin-lived", "agentpath"):
        assert stderr_of(prof, case) == ""
    assert (prof.cwd / "jvm.err").read_text() == ""
    assert len((prof.cwd / "jvm.out").read_text().splitlines()) == 1


@pytest.mark.parametrize("scope", [1, 2, 3])
def test_the_doctor_names_both_settings(prof, scope):
    text = (prof.cwd / "doctor.out").read_text()
    assert re.search("Sampling +limited +by signals.*perf_event_paranoid is 4", text)
    assert_names_yama(text, scope)
