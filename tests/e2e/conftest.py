"""Fixtures for the end-to-end tests, which run the build in $PROF_BUILD (default: build/).

    def test_spin_is_found(prof, jdk, workloads):
        result = prof.collect(workloads.java(jdk, "Spin", 1), knobs={"sampling-interval": 1})
        stacks = result.stacks()
        assert stacks.through("Spin.main", "Spin.spin").seconds > 0.5, stacks
"""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, jdks
from harness.needs import perf_event_paranoid, require
from harness.profiler import Prof
from harness.terminal import Terminal
from harness.workloads import Workloads


@pytest.fixture(scope="session")
def build():
    assert (BUILD / "bin/prof").exists(), f"{BUILD} holds no prof; run make, or set PROF_BUILD"
    return BUILD


@pytest.fixture
def prof(build, tmp_path):
    """The built prof, run in an empty folder."""
    with Prof(build, tmp_path) as profiler:
        yield profiler


@pytest.fixture(scope="module")
def module_prof(build, tmp_path_factory):
    """The same, for a collection that several tests of a module look at."""
    with Prof(build, tmp_path_factory.mktemp("shared")) as profiler:
        yield profiler


@pytest.fixture(scope="session", params=jdks.main_versions(), ids="jdk{}".format)
def jdk(request):
    """Runs a test on JDK 17 and 25. For one version, call jdks.find_jdk()."""
    return jdks.find_jdk(request.param)


@pytest.fixture(scope="session", params=jdks.ALL_VERSIONS, ids="jdk{}".format)
def every_jdk(request):
    return jdks.find_jdk(request.param)


@pytest.fixture(scope="session")
def public_folder():
    """A folder that every user can read, unlike pytest's own and perhaps the checkout."""
    previous_umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="prof-tests-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
    os.umask(previous_umask)


@pytest.fixture(scope="session")
def workloads(public_folder):
    return Workloads(public_folder)


@pytest.fixture(scope="session")
def public_installation(build, public_folder):
    root = public_folder / "installation"
    for part in ("bin", "lib", "share"):
        shutil.copytree(build / part, root / part)
    for path in root.rglob("*"):
        path.chmod(0o755)
    return root


@pytest.fixture
def user_prof(public_installation, public_folder):
    """prof as an ordinary user: `nobody` if the tests run as root."""
    require(perf_event_paranoid() <= 2, "perf_event_paranoid is above 2")
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    home = Path(tempfile.mkdtemp(prefix="home-", dir=public_folder))
    if user:
        os.chown(home, user.pw_uid, user.pw_gid)
    with Prof(public_installation, home, user) as profiler:
        yield profiler


@pytest.fixture
def terminal(tmp_path):
    """An interactive shell on a pseudo-terminal, in the same folder as `prof`."""
    with Terminal(tmp_path) as opened:
        yield opened
