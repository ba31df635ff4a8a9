"""Finds class files as a JVM would: in the JDK, then in the jars and folders of a class path."""

import contextlib
import functools
import hashlib
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from class_file import ClassFile
from samples import BUILD

CACHE = BUILD / "tests/jdk-classes"


def extracted_modules(home):
    """The folders that hold the classes of a JDK's modules. They are extracted once."""
    image = (home / "lib/modules").resolve()
    identity = f"{image} {image.stat().st_size} {image.stat().st_mtime_ns}"
    folder = CACHE / hashlib.sha256(identity.encode()).hexdigest()[:16]
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run([home / "bin/jimage", "extract", "--dir", f"{scratch}/modules", image],
                           check=True)
            with contextlib.suppress(OSError):  # another run was faster
                Path(scratch, "modules").rename(folder)
    return sorted(folder.iterdir())


def jdk_entries(home):
    if (home / "lib/modules").exists():
        return extracted_modules(home)
    if not (home / "jre/lib/rt.jar").exists():
        raise FileNotFoundError(f"{home} is no JDK: it has neither lib/modules nor jre/lib/rt.jar")
    return [*sorted(home.glob("jre/lib/**/*.jar")), *home.glob("lib/tools.jar")]


def folder_reader(folder):
    return lambda name: (folder / name).read_bytes() if (folder / name).is_file() else None


def jar_reader(path, java_version):
    jar = zipfile.ZipFile(path)
    names = set(jar.namelist())
    manifest = jar.read("META-INF/MANIFEST.MF") if "META-INF/MANIFEST.MF" in names else b""
    versions = range(java_version, 8, -1) if b"multi-release: true" in manifest.lower() else ()
    prefixes = [*(f"META-INF/versions/{version}/" for version in versions), ""]
    return lambda name: next((jar.read(prefix + name) for prefix in prefixes
                              if prefix + name in names), None)


class ClassPath:
    def __init__(self, jdk_home, entries=()):
        home = Path(jdk_home)
        paths = [*jdk_entries(home), *map(Path, entries)]
        answer = subprocess.run([home / "bin/java", "-fullversion"], capture_output=True, text=True)
        version = int(re.search(r'version "(?:1\.)?(\d+)', answer.stderr)[1])
        self._readers = [folder_reader(path) if path.is_dir() else jar_reader(path, version)
                         for path in paths]
        self.find = functools.cache(self._find)
        self.supertypes = functools.cache(self._supertypes)

    def _find(self, name):
        """The ClassFile, or None. An array has the methods of Object."""
        if name.startswith("["):
            return self.find("java.lang.Object")
        file_name = name.replace(".", "/") + ".class"
        data = next(filter(None, (read(file_name) for read in self._readers)), None)
        return data and ClassFile(data)

    def _supertypes(self, name):
        """The names of a class and of all that it extends or implements; None if one is missing."""
        found = self.find(name)
        if not found:
            return None
        parents = [self.supertypes(parent) for parent in [found.superclass, *found.interfaces]
                   if parent]
        return None if None in parents else {found.name}.union(*parents)

    def inherited(self, class_name, name, descriptor):
        """The method that a class declares, or else the nearest of its superclasses."""
        while class_name and (found := self.find(class_name)):
            if method := found.declared(name, descriptor):
                return method
            class_name = found.superclass
        return None
