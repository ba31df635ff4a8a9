"""memory-consumption, against workloads that count their own bytes.

Each way of allocating gets some 3,000 samples, so 10% is more than five sigma.
"""

import re
import signal

import pytest

from harness import attaching, jdks
from harness.needs import require_root, require_tool
from harness.process import Process, run, wait_until
from harness.workloads import SOURCES

ANALYSIS = "memory-consumption"
MEGABYTES = 48
INTERVAL = 16384
KNOBS = {"allocation-interval": INTERVAL}
NATIVE = "[native memory]"


def collect(prof, target, *arguments, analysis=ANALYSIS, knobs=None, **options):
    return prof.collect(target, *arguments, analysis=analysis, knobs={**KNOBS, **(knobs or {})},
                        **options)


def counted(output):
    return {name: int(size) for name, size in re.findall(r"^(\w+) (\d+)$", output, re.MULTILINE)}


def total(stacks):
    return sum(stacks.weights.values())


def sampled(result, metric):
    return result.stacks("-metric", metric)


def assert_bytes(result, expected, kept, caller, prefix=""):
    """Each way has its bytes, as the leaf of a whole stack, and only `kept` has them live."""
    allocated, live = sampled(result, "allocated"), sampled(result, "live")
    assert kept in expected
    for name, size in expected.items():
        def of_way(stacks):
            own = stacks.where(lambda frames: frames[-2:] == (caller, prefix + name))
            return total(own) - total(own.unfinished())
        assert of_way(allocated) == pytest.approx(size, rel=0.1), (name, allocated)
        assert of_way(live) == pytest.approx(size * (name == kept), abs=size / 10), (name, live)


def assert_java_bytes(result, output):
    assert_bytes(result, counted(output), "kept", "Allocating.run", "Allocating.")


def start_resident(workloads, jdk, folder):
    """Returns it with a function that has it run once."""
    order = folder / "order"
    process = Process(workloads.java(jdk, "Allocating", MEGABYTES, order))

    def run_once():
        rounds = process.stdout.count("done")
        order.touch()
        wait_until(lambda: process.stdout.count("done") > rounds, "a round of allocations")
    return process, run_once


def attach(prof, pid, agent="on"):
    path = prof.cwd / attaching.unique_name("result-")
    result = prof.open(path)
    knobs = [f"-knob=allocation-interval={INTERVAL}", f"-knob=java-agent={agent}"]
    result.process = prof.start("-collect", ANALYSIS, "-r", path, "-target-pid", pid, *knobs)
    return result


@pytest.mark.parametrize("version", [11, 17, 21, 25])
def test_java_bytes_are_right(prof, workloads, version):
    result = collect(prof, workloads.java(jdks.find_jdk(version), "Allocating", MEGABYTES))
    assert "warning" not in result.process.stderr
    assert_java_bytes(result, result.process.stdout)
    types = {row["Object Type"]: row for row in result.rows("hotspots", "-group-by", "object-type")}
    assert {"Allocating$Node", "int[]", "byte[]", "java.lang.Object[]", NATIVE} <= set(types)
    nodes = counted(result.process.stdout)["small"] / 24
    assert int(types["Allocating$Node"]["Allocations"]) == pytest.approx(nodes, rel=0.1)


def test_ordinary_user_without_perf_event_in_a_list(user_prof, workloads):
    result = collect(user_prof, workloads.java(jdks.find_jdk(25), "Allocating", MEGABYTES),
                     analysis=f"hotspots,{ANALYSIS}", knobs={"sampling-mode": "sw"})
    assert_java_bytes(result, result.process.stdout)
    assert result.stacks().through("Allocating.main").seconds > 0
    native = result.stacks("-metric", "allocated", "-filter", f"object-type={NATIVE}")
    assert total(native.through("Allocating.main", "*malloc*")) > 0, native


def test_the_agents_own_mallocs_are_left_out(prof):
    result = collect(prof, [jdks.find_jdk(17).java, "-version"],
                     knobs={"allocation-interval": 1024})
    rows = result.rows("hotspots", "-metric", "allocated", "-group-by", "module")
    modules = {row["Module"] for row in rows}
    assert "libjvm.so" in modules and "libprofagent.so" not in modules


def test_agent_alone(prof, workloads):
    options = (f"collect=hotspots+{ANALYSIS},allocation-interval={INTERVAL},"
               f"result-dir={prof.cwd}/own")
    flag = f"-agentpath:{prof.root}/lib/libprofagent.so={options}"
    jvm = run(workloads.java(jdks.find_jdk(17), "Allocating", MEGABYTES, flags=[flag]))
    assert_java_bytes(prof.open("own"), jvm.stdout)


def test_attach_after_a_killed_collector_and_beside_another(prof, workloads):
    jvm, run_once = start_resident(workloads, jdks.find_jdk(17), prof.cwd)
    with jvm:
        jvm.wait_for("ready")
        killed = attaching.wait_for_start(attach(prof, jvm.pid))
        second = attach(prof, jvm.pid).process.wait(2)
        assert "a JVM allows only one" in second.stderr
        killed.process.send_signal(signal.SIGKILL)
        attaching.wait_for_idle_agent(jvm.pid)

        result = attaching.wait_for_start(attach(prof, jvm.pid))
        run_once()
        assert_java_bytes(attaching.stop(result), jvm.stdout)
        assert "only in a program that prof starts" in result.report("summary")
        attaching.wait_for_idle_agent(jvm.pid)
        with open(f"/proc/{jvm.pid}/maps") as maps:
            assert "prof-allocations" not in maps.read()
        run_once()
        assert jvm.stderr == ""


def test_what_is_missing_is_named(prof, workloads):
    old = collect(prof, [jdks.find_jdk(8).java, "-version"]).process.stderr
    assert old.index("JDK 11 or later") < old.index("collecting from"), old

    jvm, _ = start_resident(workloads, jdks.find_jdk(25), prof.cwd)
    with jvm:
        jvm.wait_for("ready")
        assert "java-agent=on" in attach(prof, jvm.pid, agent="auto").process.wait(2).stderr

    static = collect(prof, [workloads.program("allocating.c", "-static"), 1, "flood"])
    assert "did not load libprofmalloc.so" in static.report("summary")


def test_malloc_bytes_are_right_in_a_forked_child(prof, workloads):
    result = collect(prof, [workloads.program("allocating.c"), MEGABYTES, "fork"],
                     knobs={"sampling-mode": "sw"})
    assert_bytes(result, counted(result.process.stdout), "leaked", "run_ways")


def test_exec_frees_all_and_musl_counts_once(prof):
    run([require_tool("musl-gcc"), "-O2", "-g", "-D_GNU_SOURCE", SOURCES / "allocating.c",
         "-o", prof.cwd / "allocating"])
    result = collect(prof, ["./allocating", MEGABYTES, "exec"])
    allocated, live = sampled(result, "allocated"), sampled(result, "live")
    sizes = counted(result.process.stdout)
    for name in "small", "zeroed", "aligned", "grown", "leaked":
        assert total(allocated.ending_in(name)) == pytest.approx(2 * sizes[name], rel=0.1)
    assert total(live) == pytest.approx(sizes["leaked"], rel=0.1), live


def test_operator_new(prof, workloads):
    result = collect(prof, [workloads.program("new_and_delete.cpp")])
    for metric, megabytes in ("allocated", 64), ("live", 32):
        assert total(sampled(result, metric).through("main", "leak_half")) == megabytes << 20


def test_flood_is_thinned_without_bias(prof, workloads):
    result = collect(prof, [workloads.program("allocating.c"), 2_000_000, "flood"])
    saved = re.search(r"saved (\d+) samples", result.process.stderr)
    assert int(saved[1]) < 200_000, "of a million allocations"
    # In a flood the last hundred samples or so carry half of the weight: this is five sigma.
    assert total(sampled(result, "allocated").ending_in("huge")) == pytest.approx(
        counted(result.process.stdout)["huge"], rel=0.35)


def test_sandbox_is_left_alone(prof, workloads):
    result = collect(prof, [workloads.program("allocating.c"), 100, "sandbox"])
    assert counted(result.process.stdout) and "sandbox" in result.process.stderr


@pytest.mark.parametrize("mode", ["hw", "sw"])
def test_child_that_cannot_read_the_library_prints_no_warning(prof, mode):
    require_root()
    prof.path = attaching.private_installation(prof)
    command = [require_tool("setpriv"), "--reuid=65534", "printenv", "LD_PRELOAD"]
    process = collect(prof, command, "-q", knobs={"sampling-mode": mode}).process
    assert "libprof" not in process.stdout and "ld.so" not in process.stderr, process


def test_program_with_an_allocator_of_its_own(prof, workloads):
    program = workloads.program("allocating.c", "-fsanitize=address")
    result = collect(prof, [program, 200, "flood"], env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert total(sampled(result, "allocated").through("huge")) == counted(
        result.process.stdout)["huge"]


def test_snapshot_and_ring_buffer_keep_old_allocations_live(prof, workloads):
    result = prof.start_collection([workloads.program("allocating.c"), MEGABYTES, "wait"],
                                   "-ring-buffer", 1, analysis=ANALYSIS, knobs=KNOBS)
    result.process.wait_for("done")
    snapshot = prof.run("-command", "snapshot", "-r", result.path).stdout.strip()
    prof.run("-command", "stop", "-r", result.path)
    result.process.wait()
    leaked = counted(result.process.stdout)["leaked"]
    for each in prof.open(snapshot), result:
        each.assert_whole()
        live = each.stacks("-metric", "live", "-filter", "thread=allocator")
        assert total(live.through("run_ways", "leaked")) == pytest.approx(leaked, rel=0.1)
        assert total(sampled(each, "allocated").ending_in("leaked")) < 0.9 * leaked


def test_each_rotated_result_has_what_is_live(prof, workloads):
    result = prof.start_collection([workloads.program("allocating.c"), MEGABYTES, "wait"],
                                   "-rotate", 1, analysis=ANALYSIS, knobs=KNOBS)
    result.process.wait_for("done")
    begun = len(list(prof.cwd.glob("result*")))
    # The next one may have begun just before the last allocations.
    wait_until(lambda: len(list(prof.cwd.glob("result*"))) > begun + 1, "two more results")
    attaching.stop(result)
    last = prof.open(max(prof.cwd.glob("result*")))
    live = last.stacks("-metric", "live", "-filter", "thread=allocator")
    assert total(live.through("run_ways", "leaked")) == pytest.approx(
        counted(result.process.stdout)["leaked"], rel=0.1)
    assert total(sampled(last, "allocated")) == 0


def test_pause_leaves_allocations_out(prof, workloads):
    result = collect(prof, [workloads.program("new_and_delete.cpp")], "-start-paused")
    assert "saved 0 samples" in result.process.stderr


def test_sample_shows_garbage_and_leak(prof):
    command = [jdks.find_jdk(17).java, "-Xmn32m", "-cp", prof.samples, "Sessions"]
    result = prof.collect(command, analysis=ANALYSIS)
    allocated, live = sampled(result, "allocated"), sampled(result, "live")
    assert allocated.through("Sessions.renderByConcatenation").share_of(allocated) > 0.8
    assert live.ending_in("Sessions.openSession").share_of(live) > 0.6, live
