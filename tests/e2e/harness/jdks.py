"""Finds JDKs by version: those that `make test-deps` fetched, then the system's."""

import functools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.needs import require
from harness.process import run

ALL_VERSIONS = (8, 11, 17, 21, 25)


@dataclass(frozen=True)
class Jdk:
    version: int
    home: Path

    @property
    def java(self):
        return self.home / "bin/java"

    @property
    def javac(self):
        return self.home / "bin/javac"

    @property
    def include_flags(self):
        return [f"-I{self.home}/include", f"-I{self.home}/include/linux"]

    @property
    def source_zip(self):
        candidates = [self.home / "lib/src.zip", self.home / "src.zip"]
        return require(next(filter(Path.exists, candidates), None),
                       f"JDK {self.version} has no src.zip; run make test-deps")


@functools.cache
def jdk_at(home):
    if not (home / "bin/javac").exists():
        return None
    # Not every JDK has a release file. The launcher answers this without starting a JVM.
    answer = run([home / "bin/java", "-fullversion"], status=None).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', answer)
    return version and Jdk(int(version[1]), home.resolve())


def system_jdk():
    """The one that the build uses: JAVA_HOME, or else javac's."""
    javac = Path(shutil.which("javac") or "/usr/bin/javac").resolve()
    return jdk_at(Path(os.environ.get("JAVA_HOME") or javac.parent.parent))


def cache_folders():
    if "PROF_TEST_JDKS" in os.environ:
        return [Path(os.environ["PROF_TEST_JDKS"])]
    own_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return [Path("/var/cache/prof/jdks"), own_cache / "prof/jdks"]


@functools.cache
def installed_jdks():
    # In a conda environment, JDK 8 is the environment itself and the later ones are in lib/jvm.
    fetched = [jdk_at(prefix / "lib/jvm") or jdk_at(prefix)
               for folder in cache_folders() for prefix in sorted(folder.glob("*"))]
    others = map(jdk_at, sorted(Path("/usr/lib/jvm").glob("*")))
    return [jdk for jdk in [*fetched, system_jdk(), *others] if jdk]


def find_jdk(version):
    return require(next((jdk for jdk in installed_jdks() if jdk.version == version), None),
                   f"no JDK {version}; make test-deps fetches it if micromamba is on the PATH")


def main_versions():
    """17 and 25, and the system's own so that Java is tested where those two are missing."""
    system = system_jdk()
    return sorted({17, 25, system.version if system else 17})


def fetched_tool(folder, path):
    """A file of one of the TOOLS in deps.sh, which `make test-deps` puts beside the JDKs."""
    found = (cache.parent / folder / path for cache in cache_folders())
    return require(next(filter(Path.exists, found), None),
                   f"{folder} is not installed; run make test-deps")
