"""A stripped program whose symbols lie elsewhere, and what its profile should show."""

import shutil

from harness.needs import require_tool
from harness.process import run
from harness.workloads import SOURCES

SOURCE = SOURCES / "inlined.c"
BUILD_ID = "ab" + "12" * 19
FAST = {"sampling-interval": 1}


def unstripped(workloads, build_id=BUILD_ID):
    return workloads.program(SOURCE.name, f"-Wl,--build-id=0x{build_id}")


def objcopy(option, program, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    run([require_tool("objcopy"), option, program, target])
    return target


def collect_stripped(prof, workloads, *options):
    """The program is gone afterwards, as that of a container would be."""
    program = objcopy("--strip-all", unstripped(workloads), prof.cwd / "bin/inlined")
    result = prof.collect([program], *options, knobs=FAST)
    shutil.rmtree(program.parent)
    return result


def assert_named(stacks):
    assert stacks.through("main", "outer", "inner").share_of(stacks) > 0.7, stacks
    assert stacks.through("inner", "inner").seconds == 0, stacks


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in folder.rglob("*") if path.is_file()}
