"""Compiles the programs in tests/e2e/workloads, each once a run and readable by every user."""

import functools
import tempfile
from pathlib import Path

from harness import CHECKOUT
from harness.jdks import system_jdk
from harness.needs import require, require_tool
from harness.process import run

SOURCES = CHECKOUT / "tests/e2e/workloads"


class Workloads:
    def __init__(self, folder):
        self._folder = folder

    def _new_folder(self, name):
        folder = Path(tempfile.mkdtemp(prefix=f"{Path(name).stem}-", dir=self._folder))
        folder.chmod(0o755)
        return folder

    @functools.cache
    def classes(self, name, jdk=None):
        """Compiles NAME.java, for Java 8 or else by and for `jdk`. Returns the class path."""
        folder = self._new_folder(name)
        compiler = jdk or require(system_jdk(), "no JDK; run make deps")
        language = [] if jdk or compiler.version == 8 else ["--release", "8"]
        run([compiler.javac, "-g", "-encoding", "UTF-8", *language, "-sourcepath", SOURCES,
             "-d", folder, SOURCES / f"{name}.java"])
        return folder

    def java(self, jdk, name, *arguments, flags=()):
        """The command that runs the Java 8 workload NAME.java on `jdk`."""
        return [jdk.java, *flags, "-cp", self.classes(name), name, *arguments]

    @functools.cache
    def program(self, source, *flags, output=None, compiler=None):
        """Compiles a .c or .cpp file at -O2 without frame pointers, unless `flags` differ."""
        path = self._new_folder(source) / (output or Path(source).stem)
        compiler = require_tool(compiler or ("cc" if source.endswith(".c") else "g++"))
        run([compiler, "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
             f"-I{CHECKOUT}", SOURCES / source, *flags, "-o", path])
        return path

    def library(self, source, *flags):
        """The same for libNAME.so, which may use JNI."""
        includes = require(system_jdk(), "no JDK; run make deps").include_flags
        return self.program(source, "-fPIC", "-shared", *includes, *flags,
                            output=f"lib{Path(source).stem}.so")
