"""OpenMP, oneTBB, pthread and Fortran: their names, and effective, spin and overhead time."""

from pathlib import Path

import pytest

from harness.needs import require, require_tool
from harness.workloads import SOURCES

KNOBS = {"sampling-interval": 1}
NEVER_SLEEP = {"GOMP_SPINCOUNT": "infinite", "OMP_WAIT_POLICY": "active",
               "KMP_BLOCKTIME": "infinite", "KMP_USE_YIELD": "0"}
PARTS = [f"CPU Time:{part} Time" for part in ("Effective", "Spin", "Overhead")]


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def parts_of(rows):
    return [sum(float(row[part]) for row in rows) for part in PARTS]


def assert_hot(result, *callers, hot="relax"):
    stacks = result.stacks()
    assert stacks.through(*callers, hot).share_of(stacks.through(hot)) > 0.9, stacks
    effective, spin, overhead = parts_of(result.rows("hotspots", "-filter", f"function={hot}"))
    assert effective > 0.01 and spin == overhead == 0


def assert_spins(result, waiter):
    """The workload's waiter spins for 0.15 s, less its start."""
    rows = result.rows()
    assert list(rows[0])[1:5] == ["CPU Time", *PARTS]
    for row in rows:
        assert sum(parts_of([row])) == pytest.approx(float(row["CPU Time"]), abs=3e-6)
    spin = parts_of(rows)[1]
    assert spin > 0.07, result.stacks()
    assert result.json("summary")["overview"]["spin-time"]["value"] == pytest.approx(spin, abs=1e-4)
    assert parts_of(result.rows("callstacks"))[1] == pytest.approx(2 * spin, rel=0.05)
    own = result.rows("hotspots", "-call-stack-mode", "user-only", "-filter", f"stack={waiter}")
    assert parts_of(own)[1] > 0.07, own
    assert "Spin Time" in result.report("hotspots") and "Spin Time" in result.report("summary")


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O2"), ("clang", "-O0")])
def test_an_openmp_region_is_named_and_its_barrier_spins(prof, workloads, compiler, level):
    program = workloads.program("regions.c", "-fopenmp", level, compiler=compiler)
    result = prof.collect([program], knobs=KNOBS, env=NEVER_SLEEP)
    region = f"compute$omp$parallel@regions.c:{line_of('regions.c', '#pragma omp')}"
    assert_hot(result, region)
    assert {frame for frames in result.stacks().weights for frame in frames
            if "$omp$" in frame or ".omp_" in frame or "._omp_" in frame} == {region}
    assert_spins(result, "main")


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_a_pthread_spin_lock_spins(prof, workloads, flags):
    result = prof.collect([workloads.program("spin_lock.c", *flags)], knobs=KNOBS)
    assert_hot(result, "main")
    assert_spins(result, "contend")


def test_onetbb_runs_effective_tasks_and_is_not_effective_itself(prof, workloads):
    require(Path("/usr/include/tbb/task_group.h").exists(), "no oneTBB; run make test-deps")
    result = prof.collect([workloads.program("tbb_tasks.cpp", "-ltbb")], knobs=KNOBS)
    assert_hot(result, "sweep")
    effective, _, overhead = parts_of(result.rows("hotspots", "-filter", "module=libtbb.so*"))
    assert effective == 0 and overhead > 0, result.stacks()


def profile_fortran(prof, workloads, *flags):
    require_tool("gfortran")
    program = workloads.program("simulation.f90", "-fopenmp", "-O1", "-fno-inline", f"-J{prof.cwd}",
                                *flags, compiler="gfortran")
    return prof.collect([program], knobs=KNOBS)


def test_fortran_has_its_names_and_lines(prof, workloads):
    result = profile_fortran(prof, workloads)
    region = f"physics::step$omp$parallel@simulation.f90:{line_of('simulation.f90', '!$omp')}"
    assert_hot(result, "simulation", "advance", "physics::step", region, hot="physics::relax")
    hottest = result.rows("hotspots", "-group-by", "source-line", "-filter", "class=physics")[0]
    assert int(hottest["Source Line"]) == line_of("simulation.f90", "do i")


def test_fortran_modules_are_named_without_dwarf(prof, workloads):
    assert_hot(profile_fortran(prof, workloads, "-g0"), "physics::step",
               "physics::step$omp$parallel@#0", hot="physics::relax")
