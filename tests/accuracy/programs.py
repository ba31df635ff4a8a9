"""The real programs that accuracy is measured on, each prepared once a JDK."""

import functools
import zipfile
from pathlib import Path
from typing import NamedTuple

from harness.jdks import system_jdk
from harness.needs import require
from harness.process import run
from harness.workloads import SOURCES

JARS = Path("/usr/share/java")
# What became the module java.xml.
XML_IN_JDK8 = ("com/sun/org/apache/bcel/", "com/sun/org/apache/x", "javax/xml/", "org/w3c/dom/",
               "org/xml/sax/")
NOT_XML_IN_JDK8 = ("com/sun/org/apache/xml/internal/security/", "javax/xml/bind/",
                   "javax/xml/crypto/", "javax/xml/soap/", "javax/xml/ws/")


class Program(NamedTuple):
    command: list
    class_path: list  # where the classes are that the JDK does not have


def jar(name, package):
    path = JARS / f"{name}.jar"
    require(path.exists(), f"{path} is missing; install {package}")
    return path


def java(jdk, flags, class_path, *arguments):
    return Program([jdk.java, *flags, "-cp", ":".join(map(str, class_path)), *arguments],
                   class_path)


def is_xml_source(jdk, name):
    if jdk.version == 8:
        return name.startswith(XML_IN_JDK8) and not name.startswith(NOT_XML_IN_JDK8)
    return name.startswith("java.xml/") and not name.endswith("module-info.java")


class Programs:
    """`seconds` is the CPU time of the main thread. Output goes to the working directory."""

    NAMES = ("javac", "sql", "clojure")

    def __init__(self, folder, workloads):
        self._folder = folder
        self._workloads = workloads

    @functools.cache
    def _xml_sources(self, jdk):
        folder = self._folder / f"xml-{jdk.version}"
        with zipfile.ZipFile(jdk.source_zip) as archive:
            paths = [archive.extract(name, folder) for name in archive.namelist()
                     if name.endswith(".java") and is_xml_source(jdk, name)]
        (folder / "files").write_text("".join(f'"{path}"\n' for path in paths))
        return folder

    def javac(self, jdk, seconds=None, flags=()):
        """Compiles the JDK's own XML library, however long that takes."""
        folder = self._xml_sources(jdk)
        options = (["-XDignore.symbol.file"] if jdk.version == 8
                   else ["--patch-module", f"java.xml={folder}/java.xml"])
        return Program([jdk.javac, *(f"-J{flag}" for flag in flags), "-nowarn", "-encoding",
                        "UTF-8", *options, "-d", ".", f"@{folder}/files"], [])

    def sql(self, jdk, seconds, flags=()):
        """H2 in memory. Debian builds it for Java 11, so JDK 8 runs Derby instead."""
        engine, url = (("derby", "jdbc:derby:memory:shop;create=true") if jdk.version == 8
                       else ("h2", "jdbc:h2:mem:shop"))
        class_path = [self._workloads.classes("Sql"), jar(engine, f"lib{engine}-java")]
        return java(jdk, flags, class_path, "Sql", url, seconds)

    @functools.cached_property
    def _clojure_class_path(self):
        """Compiled ahead of time, so that the workload's functions have class files."""
        jars = [jar(name, "libclojure-java")
                for name in ("clojure", "spec.alpha", "core.specs.alpha")]
        classes = self._folder / "clojure-classes"
        classes.mkdir()
        run(java(system_jdk(), [f"-Dclojure.compile.path={classes}"], [*jars, classes, SOURCES],
                 "clojure.lang.Compile", "word-games").command)
        return [*jars, classes]

    def clojure(self, jdk, seconds, flags=()):
        return java(jdk, flags, self._clojure_class_path, "word_games", seconds)
