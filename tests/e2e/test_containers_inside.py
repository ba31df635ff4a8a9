"""The tarball in real containers, profiling what runs there and what runs on the host."""

import pwd
import re
import tempfile
from pathlib import Path

import pytest

from harness.attaching import (agent_state, assert_whole_and_named, make_jar, profile,
                               wait_for_cpu)
from harness.images import distribution
from harness.jdks import find_jdk
from harness.process import Process, children_of, wait_until
from harness.profiler import Prof, Result
from harness.runtimes import IMAGE, Apptainer, Docker, Podman

JAVA = ["java", "-cp", ".", "MatrixMultiplication"]
SHORT, ENDLESS = ["900"] * 4, ["3000"] * 4
OFTEN = ["-knob", "sampling-interval=0.5"]
OUTPUT = ["-r", "/out/result", *OFTEN, "-no-summary"]
HOTSPOTS = ["prof", "-collect", "hotspots", *OUTPUT]
UNPRIVILEGED = ["--user=1000"]
SYS_ADMIN = ["--cap-add=SYS_ADMIN"]

only_docker = pytest.mark.parametrize("engine", [Docker], indirect=True, ids=["Docker"])


@pytest.fixture(scope="module", params=[Docker, Podman], ids=lambda kind: kind.__name__)
def engine(request, public_folder):
    with request.param(public_folder) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def apptainer(public_folder):
    with Apptainer(public_folder) as runtime:
        yield runtime


@pytest.fixture
def prof(build, public_folder):
    """The host's, in a folder to which any container's user can write."""
    folder = Path(tempfile.mkdtemp(dir=public_folder))
    folder.chmod(0o777)
    with Prof(build, folder) as profiler:
        yield profiler


@pytest.fixture
def volumes(prof, public_folder):
    return {"/opt/prof": distribution(public_folder) / "prof", "/out": prof.cwd}


def result_of(prof, process, mode):
    result = Result(prof, prof.cwd / "result", process)
    assert re.search(rf"Sampling:? +{mode},", result.report("summary")), result.report("summary")
    return result


def run_for_a_second(collector, pid):
    def has_started():
        assert collector.status is None, collector
        return "collecting from" in collector.stderr
    wait_until(has_started, lambda: f"the start of {collector}")
    wait_for_cpu(pid, 1)


class TestWithoutPrivileges:
    @pytest.mark.parametrize("command", [[*JAVA, *SHORT], ["sh", "-c", " ".join(JAVA + SHORT)]],
                             ids=["directly", "by a shell"])
    def test_launch(self, prof, engine, volumes, command):
        process = engine.run(*HOTSPOTS, "--", *command, options=UNPRIVILEGED, volumes=volumes)
        result = result_of(prof, process, "sw")
        assert_whole_and_named(result)
        assert "seccomp" in result.report("summary")

    def test_attach(self, prof, engine, volumes):
        with engine.start(*JAVA, *ENDLESS, options=UNPRIVILEGED) as container:
            container.wait_for("Multiplying")
            engine.call("cp", volumes["/opt/prof"], f"{container.name}:/tmp/")
            copied = ["/tmp/prof/bin/prof", "-r", "/tmp/result"]
            with engine.start_in(container, *copied, "-collect", "hotspots", *OFTEN,
                                 "-target-process", "java") as collector:
                run_for_a_second(collector, container.find("java"))
                engine.call("exec", container.name, *copied, "-command", "stop")
                collector.wait()
            engine.call("cp", f"{container.name}:/tmp/result", prof.cwd)
            assert container.status is None and container.stderr == ""
        assert_whole_and_named(result_of(prof, collector, "sw"))

    @only_docker
    def test_waits(self, prof, engine, volumes):
        process = engine.run("prof", "-collect", "threading", *OUTPUT, "--", "java", "-cp",
                             "/opt/prof/share/prof/samples", "Contention", options=UNPRIVILEGED,
                             volumes=volumes)
        locks = result_of(prof, process, "sw").stacks("-filter", "sync-obj=Contention$PriceCache")
        assert locks.through("Contention$PriceCache.priceOf").seconds > 10, locks

    @only_docker
    def test_hw_is_refused_with_the_remedy(self, engine, volumes):
        process = engine.run("prof", "-collect", "advanced-hotspots", *OUTPUT, "./matrix",
                             options=UNPRIVILEGED, volumes=volumes, status=2)
        assert "seccomp" in process.stderr and "--cap-add=SYS_ADMIN" in process.stderr


class TestWithSysAdmin:
    def collect(self, prof, engine, volumes, *arguments):
        process = engine.run(*HOTSPOTS, "-knob", "sampling-mode=hw", *arguments, options=SYS_ADMIN,
                             volumes=volumes)
        return result_of(prof, process, "hw")

    def test_java(self, prof, engine, volumes):
        assert_whole_and_named(self.collect(prof, engine, volumes, "--", *JAVA, *SHORT))

    @only_docker
    def test_c(self, prof, engine, volumes):
        result = self.collect(prof, engine, volumes, "--", "./matrix", 700)
        assert_whole_and_named(result, calls=("main", "multiply_naive"))

    @only_docker
    def test_the_whole_system(self, prof, engine, volumes):
        result = self.collect(prof, engine, volumes, "-analyze-system", "--", *JAVA, *SHORT)
        stacks = result.stacks("-group-by", "process").through("java MatrixMultiplication*")
        assert_whole_and_named(result, stacks)


class TestLookingOut:
    """The image is the Dockerfile's, so nothing is mounted. The result is copied out afterwards."""

    @pytest.fixture(scope="class")
    def image(self, engine, public_folder):
        return engine.build(distribution(public_folder), "localhost/prof")

    @pytest.fixture
    def jvm(self, prof):
        """On the host, and of a user who is neither root nor the container's."""
        jar = make_jar(prof.cwd, prof.samples, "MatrixMultiplication")
        with Process([find_jdk(17).java, "-jar", jar, *ENDLESS], cwd=prof.cwd,
                     user=pwd.getpwnam("nobody")) as jvm:
            jvm.wait_for("Multiplying")
            jvm.name = jar.name
            yield jvm
            assert jvm.status is None and jvm.stderr == ""

    @pytest.mark.parametrize("capabilities, mode", [(["SYS_ADMIN", "SYS_PTRACE"], "hw"),
                                                    (["SYS_PTRACE"], "sw")])
    def test_a_jvm_of_the_host(self, prof, engine, image, jvm, capabilities, mode):
        options = ["--pid=host", *(f"--cap-add={name}" for name in capabilities)]
        self.assert_reaches(prof, engine, image, jvm.name, jvm.pid, options, mode)

    @pytest.mark.parametrize("engine", [Podman], indirect=True, ids=["Podman"])
    def test_the_only_jvm_of_the_host_is_called_java(self, prof, engine, image):
        """Other tests run JVMs too, so this host is a pid namespace, with a /tmp of its own."""
        jar = make_jar(prof.cwd, prof.samples, "MatrixMultiplication")
        nobody = pwd.getpwnam("nobody")
        script = 'exec <"$0" && mount -t tmpfs none /tmp && cd /tmp && cat >app.jar && exec "$@"'
        with Process(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, jar,
                      "setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
                      "--clear-groups", find_jdk(17).java, "-jar", "app.jar", *ENDLESS]) as host:
            host.wait_for("Multiplying")
            [pid] = children_of(host.pid)
            options = [f"--pid=ns:/proc/{pid}/ns/pid", *SYS_ADMIN, "--cap-add=SYS_PTRACE"]
            self.assert_reaches(prof, engine, image, "java", pid, options, "hw")

    def assert_reaches(self, prof, engine, image, name, pid, options, mode):
        with engine.start("-collect", "hotspots", *OFTEN, "-r", "/result", "-target-process", name,
                          options=options, image=image) as collector:
            run_for_a_second(collector, pid)
            engine.call("stop", collector.name)
            collector.wait()
            engine.call("cp", f"{collector.name}:/result", prof.cwd)
        result = result_of(prof, collector, mode)
        assert_whole_and_named(result)
        assert agent_state(result) == "loaded"

    @only_docker
    def test_without_sys_ptrace_it_names_the_remedy(self, engine, image, jvm):
        process = engine.run("-collect", "hotspots", "-target-process", jvm.name,
                             options=["--pid=host"], image=image, status=2)
        assert "--cap-add=SYS_PTRACE" in process.stderr

    def test_another_container_by_its_name(self, prof, engine, image):
        options = ["--pid=host", "--cap-add=SYS_ADMIN", "--cap-add=SYS_PTRACE"]
        with engine.start(*JAVA, *ENDLESS) as other:
            other.wait_for("Multiplying")
            with engine.start(*HOTSPOTS[1:], "-target-container", other.name, options=options,
                              volumes={"/out": prof.cwd}, image=image) as collector:
                run_for_a_second(collector, other.find("java"))
                engine.remove(other)
                collector.wait()
        assert_whole_and_named(result_of(prof, collector, "hw"))


@only_docker
def test_the_tarballs_agent_loads_from_the_host(prof, engine, volumes):
    """The image has neither libdl nor libpthread, if its JDK can do without them."""
    prof.path = volumes["/opt/prof"] / "bin/prof"
    with engine.start(*JAVA, *ENDLESS) as container:
        container.wait_for("Multiplying")
        result = profile(prof, container.find("java"), agent="on", seconds=0)
    assert agent_state(result) == "loaded"


@only_docker
def test_the_dockerfile_adds_prof_to_an_image(engine, public_folder):
    image = engine.build(distribution(public_folder), "localhost/jre-prof", f"BASE={IMAGE}")
    process = engine.run("-collect", "hotspots", "--", *JAVA, *[600] * 4, image=image)
    assert "MatrixMultiplication.multiplyNaive" in process.stdout


class TestApptainer:
    def test_launch(self, prof, apptainer, volumes):
        process = apptainer.run("prof", "-collect", "advanced-hotspots", *OUTPUT, "--", *JAVA,
                                *SHORT, volumes=volumes)
        result = result_of(prof, process, "hw")
        assert_whole_and_named(result)
        assert result.rows("hotspots", "-group-by", "container")[0]["Container"] == process.name

    def test_the_definition_file(self, prof, apptainer, public_folder):
        image = apptainer.folder / "prof.sif"
        apptainer.call("build", "--mksquashfs-args=-noD", image, "prof.def",
                       cwd=distribution(public_folder))
        process = apptainer.run("/usr/local/bin/prof", "-version", image=image,
                                options=["--pwd=/"])
        assert process.stdout == prof.run("-version").stdout
