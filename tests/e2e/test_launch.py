"""Profiling a program that prof starts: what is found, and what becomes of the program."""

import os
import re
import signal
import time

import pytest

from harness import CHECKOUT
from harness.margins import least_share, time_margin
from harness.needs import require_perf_event, require_root
from harness.process import is_alive, run, wait_until

SPUN = r"spun (\d+)\n"
EACH_MS = {"sampling-interval": 1}
SPIN_SECONDS = 0.5
MIXED_STACK = ("MixedMode.main", "MixedMode.forEachBatch", "Java_MixedMode_forEachBatch",
               "MixedMode.processBatch", "MixedMode.roundTrip", "Java_MixedMode_roundTrip",
               "through_text")


def assert_has_spin(result, *frames, seconds=SPIN_SECONDS):
    """The workload measured `seconds` on its own clock, and the samples were 1 ms apart."""
    stacks = result.stacks()
    assert stacks.through(*frames).seconds >= seconds - time_margin(seconds, 1), stacks


def assert_has_java_spin(result):
    assert_has_spin(result, "Spin.main", "Spin.spin")


def assert_nearly_all(part, whole):
    """With samples 1 ms apart."""
    assert part.share_of(whole) >= least_share(0.99, whole.seconds * 1000), whole


def start_spinning(prof, target, *arguments):
    """Returns the result and the target's pid, once the target has used its CPU time."""
    result = prof.start_collection(target, *arguments, knobs=EACH_MS)
    return result, int(result.process.wait_for(SPUN)[1])


def line_of(sample, text):
    lines = (CHECKOUT / "samples" / sample).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def hottest_line(function):
    return int(max(function.iter("line"), key=lambda line: float(line.get("self"))).get("number"))


class TestWhatIsFound:
    def test_matrix_multiplication(self, prof, jdk):
        result = prof.collect(["java", "-cp", ".", "MatrixMultiplication"], cwd=prof.samples,
                              env={"PATH": f"{jdk.home}/bin:{os.environ['PATH']}"})
        top_hotspots = result.process.stdout.partition("Top Hotspots")[2]
        assert re.search(r"^\s*(\S+)\s+\d+\.\d+s", top_hotspots, re.MULTILINE)[1] == (
            "MatrixMultiplication.multiplyNaive"), result.process

        top = result.xml("hotspots").find("hotspots/function")
        assert top.get("name") == "MatrixMultiplication.multiplyNaive"
        assert (top.get("kind"), top.get("file")) == ("java", "MatrixMultiplication.java")
        assert hottest_line(top) == line_of("MatrixMultiplication.java", "a[i][k] * b[k][j]")

    def test_native_matrix(self, prof):
        top = prof.collect([prof.samples / "matrix"]).xml("hotspots").find("hotspots/function")
        assert (top.get("name"), top.get("kind")) == ("multiply_naive", "native")
        # A sample lands just after the slow load, which may be on the loop's own increment.
        body = line_of("matrix.c", "product[i * size + j] +=")
        assert hottest_line(top) in (body - 1, body)

    @pytest.mark.parametrize("who, agent", [("prof", "auto"), ("prof", "on"), ("prof", "off"),
                                            ("user_prof", "auto")])
    def test_java_c_java_c_libc_in_one_stack(self, request, jdk, who, agent):
        prof = request.getfixturevalue(who)
        result = prof.collect([jdk.java, "-cp", prof.samples, "MixedMode", 1],
                              knobs={**EACH_MS, "java-agent": agent})
        in_c = result.stacks().through("through_text")
        whole = in_c.through("JavaMain", *MIXED_STACK)
        assert_nearly_all(whole.where(lambda frames: not frames[0].startswith("[")), in_c)
        assert whole.through("through_text", "*snprintf*").share_of(whole) > 0.3, whole
        assert result.rows("hotspots", "-group-by", "module")[0]["Module"].startswith("libc")

    def test_kernel_frames_are_above_java_frames(self, prof, jdk, workloads):
        require_root()
        result = prof.collect(workloads.java(jdk, "ReadZeroes", SPIN_SECONDS), knobs=EACH_MS)
        reading = result.stacks().through("ReadZeroes.main", "vfs_read")
        in_kernel = reading.through("ReadZeroes.readSome", "java.io.FileInputStream.read",
                                    "*sys_read", "vfs_read")
        # The kernel's share varies from run to run, with the speed of the copy that follows.
        assert in_kernel.seconds > 0.01, result.stacks()
        assert_nearly_all(in_kernel, reading)
        assert {row["Module"] for row in result.rows() if row["Function"] == "vfs_read"} == {
            "vmlinux"}

    def test_an_ordinary_user_gets_the_summary(self, user_prof, jdk, workloads):
        result = user_prof.collect(workloads.java(jdk, "Spin", SPIN_SECONDS), knobs=EACH_MS)
        assert "Spin.spin" in result.process.stdout
        assert_has_java_spin(result)

    @pytest.mark.parametrize("linking", ["-pie", "-no-pie", "-static", "-static-pie"])
    def test_a_native_program(self, prof, workloads, linking):
        program = workloads.program("spin.c", "-fPIE", linking)
        stacks = prof.collect([program, SPIN_SECONDS], knobs=EACH_MS).stacks()
        seconds = stacks.through("_start", "main", "spin").seconds
        assert seconds == pytest.approx(SPIN_SECONDS, abs=time_margin(SPIN_SECONDS, 1)), stacks

    def test_children_are_followed(self, prof, jdk, workloads):
        script = f'"$0" {SPIN_SECONDS} && "$@" && true'
        result = prof.collect(["sh", "-c", script, workloads.program("spin.c"),
                               *workloads.java(jdk, "Spin", SPIN_SECONDS)], "-q", knobs=EACH_MS)
        assert result.process.stderr == ""
        assert_has_spin(result, "main", "spin")
        assert_has_java_spin(result)

    def test_a_jvm_that_replaces_its_launch_script(self, prof, jdk, workloads):
        target = ["sh", "-c", 'exec "$@"', "sh", *workloads.java(jdk, "Spin", SPIN_SECONDS)]
        assert_has_java_spin(prof.collect(target, knobs=EACH_MS))

    @pytest.mark.parametrize("analysis, knobs, interval_ms", [
        ("hotspots", {}, 10),
        ("hotspots", {"sampling-interval": 0.5}, 0.5),
        ("advanced-hotspots", {}, 1),
    ])
    def test_the_interval_sets_the_number_of_samples(self, prof, workloads, analysis, knobs,
                                                     interval_ms):
        result = prof.collect([workloads.program("spin.c"), 1], analysis=analysis, knobs=knobs)
        samples = int(re.search(r"saved (\d+) samples", result.process.stderr)[1])
        expected = pytest.approx(1, abs=time_margin(1, interval_ms))
        assert samples * interval_ms / 1000 == expected
        assert result.stacks().seconds == expected

    def test_without_stacks(self, prof, jdk, workloads):
        result = prof.collect(workloads.java(jdk, "Spin", SPIN_SECONDS),
                              knobs={**EACH_MS, "enable-stack-collection": "false"})
        assert_has_spin(result, "Spin.spin")
        assert result.stacks().through("JavaMain", "Spin.spin").seconds == 0

    def test_per_cpu_keeps_only_the_target(self, prof, workloads):
        require_root()
        bystander = workloads.program("spin.c", output="bystander")
        other, _ = start_spinning(prof, [bystander, 0, "forever"])
        result = prof.collect([workloads.program("spin.c"), SPIN_SECONDS],
                              knobs={**EACH_MS, "per-cpu": "true"})
        assert other.process.status is None
        assert_has_spin(result, "main", "spin")
        assert "bystander" not in result.report("hotspots", "-group-by", "process")

    @pytest.mark.parametrize("agent, is_loaded", [("auto", True), ("on", True), ("off", False)])
    def test_the_agent_knob(self, prof, jdk, workloads, agent, is_loaded):
        result = prof.start_collection(workloads.java(jdk, "Spin", 0, "forever"),
                                       knobs={"java-agent": agent})
        with open(f"/proc/{result.process.wait_for(SPUN)[1]}/maps") as maps:
            assert ("libprofagent.so" in maps.read()) == is_loaded


class TestTheTargetIsUntouched:
    def test_standard_streams(self, prof, jdk, workloads):
        data = bytes(range(256)) * 1000
        process = prof.collect(workloads.java(jdk, "Echo"), "-q", input=data).process
        assert process.output(1) == data and process.output(2) == data

    @pytest.mark.parametrize("setup", [":", "trap '' PIPE INT HUP TERM CHLD", "exec 7</dev/null",
                                       "exec <&- 2>&-", "ulimit -Sn 200; umask 027"])
    @pytest.mark.parametrize("probe", [
        ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Max open)", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        # All but the variables that offer the API, and that make other JITs name their code.
        ["env", "-u_", "-uPROF_API_LIBRARY", "-uPROF_API_OPTIONS", "-uINTEL_LIBITTNOTIFY64",
         "-uINTEL_ITTNOTIFY_GROUPS", "-uINTEL_JIT_PROFILER64", "-uPYTHONPERFSUPPORT",
         "-uNODE_OPTIONS", "-uDOTNET_PerfMapEnabled", "-uDOTNET_PerfMapStubGranularity"],
    ], ids=["signals", "descriptors", "environment"])
    def test_what_it_inherits(self, prof, setup, probe):
        require_perf_event()
        shell = ["bash", "-c", f'{setup}; exec "$@"', "bash"]
        profiled = run([*shell, prof.path, "-c", "hotspots", "-q", "--", *probe], cwd=prof.cwd)
        assert profiled.stdout == run([*shell, *probe], cwd=prof.cwd).stdout
        prof.open("r000hs").assert_whole()

    def test_arguments(self, prof):
        words = ["", "two words", "-r", "--", "$HOME", "\n", b"\xff"]
        process = prof.collect(["printf", r"%s\0", *words], "-q").process
        assert process.output(1).split(b"\0")[:-1] == list(map(os.fsencode, words))

    def test_working_directory(self, prof, jdk):
        require_perf_event()
        process = prof.run("-collect", "hotspots", "-app-working-dir", prof.samples, jdk.java,
                           "-cp", ".", "MatrixMultiplication", 2, 3, 3, 4)
        assert "Multiplying 2 x 3 by 3 x 4" in process.stdout
        prof.open("r000hs").assert_whole()

    def test_nobody_reads_what_prof_says(self, prof, workloads):
        require_perf_event()
        script = 'exec 2> >(:); wait $!; exec "$@"'
        run(["bash", "-c", script, "bash", prof.path, "-c", "advanced-hotspots", "-no-summary",
             workloads.program("spin.c"), SPIN_SECONDS], cwd=prof.cwd)
        assert_has_spin(prof.open("r000ah"), "main", "spin")


class TestHowItEnds:
    def test_a_crashing_jvm(self, prof, jdk, workloads):
        target = workloads.java(jdk, "Spin", SPIN_SECONDS, "crash")
        result = prof.collect(target, knobs=EACH_MS, status=4)
        assert "SIGSEGV" in result.process.stdout and "Elapsed Time" in result.process.stdout
        result.assert_whole()
        assert_has_java_spin(result)

    def test_a_crashing_native_program(self, prof, workloads):
        result = prof.collect([workloads.program("spin.c"), SPIN_SECONDS, "crash"],
                              "-return-app-exitcode", knobs=EACH_MS, status=128 + signal.SIGSEGV)
        result.assert_whole()
        assert_has_spin(result, "main", "spin")

    def test_sigkill_of_the_target(self, prof, jdk, workloads):
        result, pid = start_spinning(prof, workloads.java(jdk, "Spin", SPIN_SECONDS, "forever"))
        os.kill(pid, signal.SIGKILL)
        assert "killed by signal 9" in result.process.wait(4).stderr
        result.assert_whole()
        assert_has_java_spin(result)

    def test_sigkill_of_prof(self, prof, jdk, workloads):
        result, pid = start_spinning(prof, workloads.java(jdk, "Spin", SPIN_SECONDS, "forever"))
        time.sleep(1.2)  # all that was spun is now older than the second that may be lost
        result.process.send_signal(signal.SIGKILL)
        result.process.wait(-signal.SIGKILL)
        assert_has_java_spin(result)
        assert "Spin.spin" in result.report("hotspots")

        def user_ticks():
            with open(f"/proc/{pid}/stat") as stat:
                return int(stat.read().rpartition(")")[2].split()[11])

        ticks, messages = user_ticks(), result.process.stderr
        wait_until(lambda: user_ticks() > ticks + 20, "the target runs on")
        os.kill(pid, signal.SIGTERM)
        wait_until(lambda: not is_alive(pid), "the JVM exits without its collector")
        assert result.process.stderr == messages

    @pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
    def test_a_signal_to_prof_ends_the_target(self, prof, jdk, workloads, name):
        result, pid = start_spinning(prof, workloads.java(jdk, "Spin", SPIN_SECONDS, "forever"))
        result.process.send_signal(signal.Signals[name])
        assert "Spin.spin" in result.process.wait(0).stdout
        assert not is_alive(pid)
        result.assert_whole()
        assert_has_java_spin(result)

    def test_duration(self, prof):
        started = time.monotonic()
        result = prof.collect(["sleep", 1000], "-duration", 0.5, "-return-app-exitcode",
                              status=128 + signal.SIGTERM)
        assert time.monotonic() - started >= 0.5
        result.assert_whole()

    def test_a_target_that_ends_before_the_duration(self, prof):
        prof.collect(["false"], "-duration", 1000, status=4).assert_whole()

    def test_kill_after(self, prof, workloads):
        result, _ = start_spinning(prof, [workloads.program("spin.c"), 0, "stubborn"],
                                   "-kill-after", 0.3, "-return-app-exitcode")
        stopped = time.monotonic()
        result.process.send_signal(signal.SIGTERM)
        result.process.wait(128 + signal.SIGKILL, timeout=25)  # less than the default
        assert time.monotonic() - stopped >= 0.3
        result.assert_whole()

    def test_on_stop_detach(self, prof, jdk, workloads):
        result = prof.collect(workloads.java(jdk, "Spin", 1, "forever"), "-duration", 0.5,
                              "-on-stop", "detach", "-no-summary")
        pid = int(re.search(r"process (\d+) is left running", result.process.stderr)[1])
        result.assert_whole()
        wait_until(lambda: result.process.stdout == f"spun {pid}\n", "the target runs on")

    def test_children_that_outlive_the_target_are_let_go(self, prof):
        result = prof.collect(["sh", "-c", "sleep 1000 & echo $!"], "-q")
        assert is_alive(int(result.process.stdout))
        result.assert_whole()
