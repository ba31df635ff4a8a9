"""Running targets to attach to, and what can be seen of them from outside."""

import contextlib
import os
import re
import shutil
import signal
import uuid
import zipfile
from pathlib import Path

from harness.checks import calling, finished, run_under
from harness.needs import require_perf_event, require_tool
from harness.process import Process, is_alive, wait_until
from harness.profiler import Result

MATRIX_CALLS = ("MatrixMultiplication.main", "MatrixMultiplication.multiplyNaive")


def unique_name(prefix):
    """Others may be running the same programs on this machine."""
    return f"{prefix}{uuid.uuid4().hex[:8]}"


class ContainerName(str):
    """Or a container's id."""


def make_jar(folder, classes, main_class, name=None):
    path = folder / f"{name or unique_name('app-')}.jar"
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\nMain-Class: {main_class}\n")
        for file in classes.glob(f"{main_class}*.class"):
            jar.write(file, file.name)
    return path


def start_attach(prof, target, *arguments, agent="auto", interval_ms=1, **options):
    """`target` is a pid, a name or a ContainerName. The Result's `process` is prof."""
    require_perf_event()
    path = prof.cwd / unique_name("result-")
    knobs = [f"-knob=sampling-interval={interval_ms}", f"-knob=java-agent={agent}"]
    option = {int: "-target-pid", str: "-target-process", ContainerName: "-target-container"}[
        type(target)]
    return Result(prof, path, prof.start("-collect", "hotspots", "-r", path, *knobs, option, target,
                                         *arguments, **options))


def delay_thread_lists(prof, pid, microseconds):
    """From now on, each list of its threads is out of date by the time that prof has it."""
    run_under(prof, require_tool("strace"), "-f", "--seccomp-bpf", "-o", "/dev/null",
              "-P", f"/proc/{pid}/task", "-e", "trace=close",
              "-e", f"inject=close:delay_exit={microseconds}")


def let_nursery_work(nursery, result):
    """Runs nursery.c and its collection to their ends, and returns the line of each thread."""
    nursery.send_signal(signal.SIGUSR1)
    for _ in range(4):  # each answer takes a drain, and a missed thread is added within two
        result.prof.run("-command", "status", "-r", result.path)
    nursery.send_signal(signal.SIGUSR2)
    lines = nursery.wait().stdout.splitlines(keepends=True)[1:]
    result.process.wait()
    return lines


def wait_for_start(result):
    def has_started():
        assert result.process.status is None, result.process
        return str(result.path) in result.process.stderr
    wait_until(has_started, lambda: f"the start of {result.process}")
    return result


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_cpu(pid, seconds):
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= goal, f"process {pid} to run for {seconds} s")


def stop(result):
    result.process.send_signal(signal.SIGINT)
    result.process.wait()
    return result


def profile(prof, pid, *arguments, seconds=0.2, name=None, **options):
    """Attaches for as long as the target takes to use that much CPU time."""
    result = wait_for_start(start_attach(prof, name or pid, *arguments, **options))
    wait_for_cpu(pid, seconds)
    return stop(result)


def refusal(prof, target, status=2, **options):
    """What prof says when it does not attach."""
    result = start_attach(prof, target, "-duration", 1, **options)
    result.process.wait(status)
    assert not result.path.exists()
    return result.process.stderr


def agent_state(result):
    """"loaded", or the summary's reason why not."""
    summary = result.report("summary")
    line = re.search(r"^ +Agent:? +(.*(\n {8,}\S.*)*)", summary, re.MULTILINE)
    assert line, summary
    return " ".join(line[1].split())


def thread_names(pid):
    names = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names.append((task / "comm").read_text().strip())
    return names


def agent_copies(pid):
    """How many times the JVM has the agent's code mapped."""
    return len(re.findall(r" r-xp .*libprofagent\.so", Path(f"/proc/{pid}/maps").read_text()))


def wait_for_idle_agent(pid):
    wait_until(lambda: "prof agent" not in thread_names(pid)
               and "prof-agent-" not in Path(f"/proc/{pid}/maps").read_text(),
               "the agent to end its thread and free its buffer")


def assert_spinning(result):
    stacks = result.stacks()
    spinning = stacks.through("Resident.spin")
    assert spinning.seconds > 0.05, stacks
    assert finished(calling(spinning, "Resident.main", "Resident.spin")).share_of(spinning) > 0.9


def assert_whole_and_named(result, stacks=None, calls=MATRIX_CALLS):
    """That the hot calls have their names, and that 99% of all the stacks reach their root.

    Nearly all do, so that limit needs no margin for chance.
    """
    stacks = stacks or result.stacks()
    assert calling(stacks, *calls).share_of(stacks) > 0.2, stacks
    samples = sum(map(int, re.findall(r"saved (\d+) samples", result.process.stderr)))
    samples = int(samples * stacks.share_of(result.stacks()))
    assert samples >= 100, result.process
    assert finished(stacks).share_of(stacks) >= 0.99, stacks.unfinished()


def private_installation(prof):
    root = prof.cwd / "private"
    for part in ("bin", "lib"):
        shutil.copytree(prof.root / part, root / part)
    root.chmod(0o700)
    return root / "bin/prof"


class Resident(Process):
    """A workload that has printed "ready", and is to print nothing more."""

    def __enter__(self):
        try:
            self.wait_for("ready\n")
        except BaseException:
            self.__exit__()
            raise
        self._first_output = (self.stdout, self.stderr)
        return self

    @property
    def socket(self):
        return Path(f"/tmp/.java_pid{self.pid}")

    @property
    def trigger(self):
        return Path(f"/tmp/.attach_pid{self.pid}")

    def assert_unharmed(self):
        wait_for_cpu(self.pid, 0.05)
        assert is_alive(self.pid) and (self.stdout, self.stderr) == self._first_output, self
