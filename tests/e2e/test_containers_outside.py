"""From the host into real containers, which have nothing of prof's in them."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness.attaching import (ContainerName, agent_copies, agent_state, assert_whole_and_named,
                               make_jar, profile, refusal, start_attach, stop, unique_name,
                               wait_for_cpu, wait_for_start)
from harness.checks import without
from harness.needs import require
from harness.process import children_of
from harness.runtimes import (Apptainer, Docker, Podman, RootlessApptainer, RootlessPodman,
                              descendants, name_of)
from harness.stripped import assert_named, objcopy, unstripped

ENDLESS = ["java", "MatrixMultiplication", *["3000"] * 4]
OFTEN = {"seconds": 0.5, "interval_ms": 0.5}


def runtime_fixture(kind):
    @pytest.fixture(scope="module")
    def started(public_folder):
        with kind(public_folder) as runtime:
            yield runtime
    return started


docker, podman, rootless, apptainer, rootless_apptainer = map(
    runtime_fixture, [Docker, Podman, RootlessPodman, Apptainer, RootlessApptainer])


@pytest.fixture(params=["docker", "podman", "rootless", "apptainer"])
def runtime(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["docker", "podman", "rootless"])
def engine(request):
    return request.getfixturevalue(request.param)


def find_warm_jvm(container):
    container.wait_for("Multiplying")
    pid = container.find("java")
    wait_for_cpu(pid, 0.5)
    return pid


def files_of(pid):
    """Its root file system and /tmp, less the JVM's own counters."""
    root = Path(f"/proc/{pid}/root")
    return {str(path.relative_to(root)) for top in ("app", "etc", "opt", "tmp", "var")
            for path in (root / top).rglob("*") if "hsperfdata" not in str(path)}


def containers_in(result):
    return {row["Container"] for row in result.rows("hotspots", "-group-by", "container")}


def assert_silent(container):
    assert container.status is None and container.stderr == "", container
    assert len(container.stdout.splitlines()) == 1, container


def test_by_pid_with_nothing_left_behind(prof, runtime):
    options = ["--containall"] if isinstance(runtime, Apptainer) else []
    with runtime.start(*ENDLESS, options=options) as container:
        pid = find_warm_jvm(container)
        before = files_of(pid)
        result = profile(prof, pid, **OFTEN)
        assert files_of(pid) == before and agent_copies(pid) == 0
        assert_silent(container)
        assert re.search(rf"^{pid} +\S+ +{container.name} +17\.", prof.run("-list").stdout, re.M)
    assert_whole_and_named(result)
    assert "would leave" in agent_state(result)
    assert containers_in(result) == {container.name}
    assert re.search(rf"Container:? +{container.name}", result.report("summary"))


def test_by_name_with_the_agent(prof, runtime, public_folder):
    folder = public_folder / unique_name("jar-")
    folder.mkdir()
    jar = make_jar(folder, prof.samples, "MatrixMultiplication")
    options = ["--containall"] if isinstance(runtime, Apptainer) else ["--user=1000"]
    with runtime.start("java", "-jar", f"/out/{jar.name}", *ENDLESS[2:], options=options,
                       volumes={"/out": folder}) as container:
        pid = find_warm_jvm(container)
        before = files_of(pid)
        result = profile(prof, pid, name=jar.stem, agent="on", **OFTEN)
        [left] = files_of(pid) - before
        assert left.startswith("tmp/.java_pid")
        assert_silent(container)
    assert_whole_and_named(result)
    assert agent_state(result) == "loaded"


def test_read_only_and_another_user(prof, engine):
    with engine.start(*ENDLESS, options=["--read-only", "--user=1000"]) as container:
        result = profile(prof, find_warm_jvm(container), name=ContainerName(container.name),
                         **OFTEN)
        assert_silent(container)
    assert_whole_and_named(result)


def test_apptainer_of_an_ordinary_user(prof, user_prof, rootless_apptainer):
    """Its root is read-only, as an image always is."""
    with rootless_apptainer.start(*ENDLESS, options=["--containall"]) as container:
        pid = find_warm_jvm(container)
        results = [profile(who, pid, name=ContainerName(container.name), **OFTEN)
                   for who in (prof, user_prof)]
        assert_silent(container)
    for result in results:
        assert_whole_and_named(result)
        assert containers_in(result) == {container.name}


def test_apptainer_with_its_image_on_fuse(prof, apptainer):
    """As an ordinary user has it by default."""
    require(os.path.exists("/dev/fuse"), "this machine has no FUSE device")
    with apptainer.start(*ENDLESS, options=["--containall", "--userns"]) as container:
        pid = find_warm_jvm(container)
        assert any(name_of(each).startswith("squashfuse") for each in descendants(container.pid))
        result = profile(prof, pid, name=ContainerName(container.name), **OFTEN)
        assert_silent(container)
    assert_whole_and_named(result)
    assert containers_in(result) == {container.name}


def test_an_ordinary_user_and_their_rootless_container(user_prof, rootless):
    with rootless.start(*ENDLESS) as container:
        result = profile(user_prof, find_warm_jvm(container), name=ContainerName(container.name),
                         **OFTEN)
    assert_whole_and_named(result)
    assert containers_in(result) == {container.name}


def test_a_program_in_a_volume(prof, docker):
    with docker.start("sleep", 600, volumes={"/out": docker.root / "app"}) as container:
        docker.first_pid(container)
        result = wait_for_start(start_attach(prof, ContainerName(container.name), interval_ms=0.5))
        docker.call("exec", container.name, "/out/matrix", 600)
    result.process.wait()
    stacks = result.stacks("-group-by", "process").through("matrix*")
    assert_whole_and_named(result, stacks, calls=("main", "multiply_naive"))


def test_symbols_are_added_after_the_container_has_gone(prof, podman, workloads):
    program = objcopy("--strip-all", unstripped(workloads), prof.cwd / "app/inlined")
    with podman.start("sleep", 600, volumes={"/out": program.parent}) as container:
        podman.first_pid(container)
        result = wait_for_start(start_attach(prof, ContainerName(container.name)))
        podman.call("exec", container.name, "/out/inlined")
    result.process.wait()
    program.unlink()
    assert result.stacks().through("outer").seconds == 0
    objcopy("--only-keep-debug", unstripped(workloads), prof.cwd / "symbols/inlined.debug")
    prof.run("-finalize", "-r", result.path, "-search-dir", "symbols")
    assert_named(result.stacks("-group-by", "process").through("inlined*"))


def test_a_process_inside_cannot_pass_for_podmans_monitor(prof, podman):
    (prof.cwd / "script").write_text("./matrix 4000 & echo started; wait\n")
    pose = ("until [ -e /out/go ]; do sleep 0.05; done; read id </out/id; "
            'exec sh /out/script -c "$id" -n another')
    with podman.start("sh", "-c", pose, volumes={"/out": prof.cwd}) as container:
        podman.first_pid(container)
        (prof.cwd / "id").write_text(podman.id_of(container) + "\n")
        (prof.cwd / "go").touch()
        container.wait_for("started")
        [pid] = children_of(podman.first_pid(container))
        result = profile(prof, pid, seconds=0.05)
    assert containers_in(result) == {container.name}


class TestWholeContainer:
    @pytest.mark.parametrize("engine, mode", [
        ("docker", "hw"), ("podman", "hw"), ("rootless", "hw"), ("docker", "sw")
    ], indirect=["engine"])
    def test_every_process_that_is_there_or_comes(self, prof, engine, mode):
        """A shell is there from the start, a JVM enters from outside, and the shell starts C."""
        script = "trap './matrix 400; echo done' USR1; echo ready; while :; do sleep 0.05; done"
        with engine.start("sh", "-c", f'sh -c "{script}" & wait') as container:
            container.wait_for("ready")
            [shell] = children_of(engine.first_pid(container))
            result = wait_for_start(start_attach(prof, ContainerName(container.name),
                                                 f"-knob=sampling-mode={mode}", interval_ms=0.5))
            engine.call("exec", container.name, *ENDLESS[:2], *[800] * 4)
            os.kill(shell, signal.SIGUSR1)
            container.wait_for("done")
            engine.run("./matrix", 300)
        result.process.wait()  # it ends with the container

        rows = result.rows("hotspots", "-group-by", "process")
        assert sum(row["Process"] == "matrix" for row in rows) == 1, rows
        assert rows[0]["Process"] == "java MatrixMultiplication", result.report("summary")
        # With no agent, a JVM's first milliseconds are cut short, for longer on a busy machine.
        jvm = result.stacks("-group-by", "process").through("java *")
        assert_whole_and_named(result, without(jvm, jvm.through("Threads::create_vm")))
        assert f"the container {container.name}" in result.report("summary")

    def test_apptainer(self, prof, apptainer):
        with apptainer.start("sh", "-c", f"./matrix 4000 & exec {' '.join(ENDLESS)}",
                             options=["--containall"]) as container:
            container.wait_for("3000 x 3000")
            pids = {find_warm_jvm(container), container.find("matrix")}
            result = profile(prof, container.find("java"), name=ContainerName(container.name),
                             **OFTEN)
        assert pids <= {int(row["PID"]) for row in result.rows("hotspots", "-group-by", "process")}
        assert_whole_and_named(result)

    @pytest.mark.parametrize("engine", ["docker", "podman"], indirect=True)
    def test_by_id_and_after_a_rename(self, prof, engine):
        with engine.start("./matrix", 4000) as container:
            pid = engine.first_pid(container)
            container_id, name = engine.id_of(container), unique_name("renamed-")
            engine.call("rename", container.name, name)
            old_name, container.name = container.name, name
            for target in (container_id, container_id[:12], name):
                result = profile(prof, pid, name=ContainerName(target), seconds=0.05)
                assert containers_in(result) == {name}
            message = refusal(prof, ContainerName(old_name), status=1)
        assert "no running container" in message

    @pytest.mark.parametrize("arguments, message", [
        (["-knob=java-agent=on"], "loads nothing"), (["-no-follow-child"], "every process"),
        (["-target-pid=1"], "one target at a time"), (["true"], "one target at a time")])
    def test_what_does_not_go_with_it(self, prof, arguments, message):
        process = prof.run("-collect=hotspots", "-target-container=web", *arguments, status=1)
        assert message in process.stderr


def test_the_whole_system_by_container(prof, docker, podman):
    with docker.start("./matrix", 4000) as first, podman.start("./matrix", 4000) as second:
        pids = [runtime.first_pid(container) for runtime, container in [(docker, first),
                                                                        (podman, second)]]
        result = prof.start_collection(["sleep", 600], "-analyze-system")
        wait_for_start(result)
        for pid in pids:
            wait_for_cpu(pid, 0.2)
        stop(result)
    assert {first.name, second.name} < containers_in(result)


class TestQuota:
    def test_a_throttled_container(self, prof, docker):
        with docker.start("./matrix", 4000, options=["--cpu-quota=2000", "--cpu-period=20000"]
                          ) as container:
            summary = profile(prof, docker.first_pid(container), seconds=0.1).json("summary")
        assert summary["platform"]["cgroup.cpu-quota"]["value"] == "0.1"
        # It stands still nine times as long as it runs, less what a busy machine takes anyway.
        assert summary["platform"]["cgroup.throttled-time"]["value"] > 0.1
        assert "--cpus" in summary["advice"]["throttled"]["detail"]

    def test_one_that_stays_below_its_quota(self, prof, docker):
        with docker.start("./matrix", 4000, options=[f"--cpus={os.cpu_count()}"]) as container:
            summary = profile(prof, docker.first_pid(container)).report("summary")
        assert "CPU Quota" in summary and "Raise the quota" not in summary
