"""The tarball, and root file systems for containers, made from what this machine has."""

import contextlib
import fcntl
import functools
import os
import re
import shutil
from pathlib import Path

from harness import BUILD, CHECKOUT
from harness.jdks import fetched_tool, find_jdk
from harness.needs import require_tool
from harness.process import TIMEOUT, run

PATH = "/opt/prof/bin:/opt/jre/bin:/bin"
PACKAGES = BUILD / "dist"
SAMPLES = BUILD / "share/prof/samples"


def old_glibc():
    """The sysroot of glibc 2.17."""
    return fetched_tool("sysroot", "x86_64-conda-linux-gnu/sysroot")


@contextlib.contextmanager
def package_folder():
    """The build's dist/, which test files that run side by side take turns at."""
    PACKAGES.mkdir(exist_ok=True)
    folder = os.open(PACKAGES, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield PACKAGES
    finally:
        os.close(folder)


def make_package(goal):
    """`make dist` or `make deb` of the build under test as it is. Hold package_folder()."""
    run(["make", "-C", CHECKOUT, "-j2", "--assume-old=all", goal, f"BUILD={BUILD}",
         f"SYSROOT={old_glibc()}"], env={"MAKEFLAGS": ""}, timeout=3 * TIMEOUT)


def is_current(product):
    inputs = [CHECKOUT / "dist.mk", *CHECKOUT.glob("cli/dist/*"),
              *(path for part in ("bin", "lib", "share") for path in (BUILD / part).rglob("*"))]
    return product.exists() and all(path.stat().st_mtime <= product.stat().st_mtime
                                    for path in inputs)


def copy_into(root, source, place=None):
    target = root / str(place or source).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


@functools.cache
def jre_root(public_folder):
    """A JRE, a shell and the samples in /app, with the libraries that they need and no others."""
    root = public_folder / "jre-root"
    run([find_jdk(17).home / "bin/jlink", "--add-modules", "java.base", "-J-XX:TieredStopAtLevel=1",
         "--output", root / "opt/jre"])
    for tool in ("sh", "sleep"):
        copy_into(root, require_tool(tool), f"bin/{tool}")
    for sample in ("MatrixMultiplication.class", "matrix"):
        copy_into(root, SAMPLES / sample, f"app/{sample}")
    programs = [*root.glob("bin/*"), root / "opt/jre/bin/java", *root.glob("opt/jre/lib/**/*.so")]
    for library in set(re.findall(r"(/\S+) \(0x", run(["ldd", *programs]).stdout)):
        if not Path(library).is_relative_to(root):
            copy_into(root, library)
    for folder in ("dev", "etc", "opt/prof", "out", "proc", "sys", "tmp", "var/tmp"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    return root


@functools.cache
def distribution(public_folder):
    """A copy of what `make dist` makes, with the tarball unpacked in it as prof/."""
    folder = public_folder / "dist"
    with package_folder() as packages:
        if not is_current(packages / ".dockerignore"):  # which is written last
            make_package("dist")
        tarball = max(packages.glob("*.tar.gz"), key=os.path.getmtime)
        for name in (tarball.name, "Dockerfile", ".dockerignore", "prof.def"):
            copy_into(folder, packages / name, name)
    run(["tar", "-C", folder, "-xf", folder / tarball.name])
    return folder
