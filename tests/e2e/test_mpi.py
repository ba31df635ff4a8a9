"""Jobs under the real Open MPI and MPICH, each in a network namespace of its own."""

import re

import pytest

from harness.jdks import system_jdk
from harness.needs import require_perf_event, require_root, require_tool
from harness.process import run

LAUNCHERS = {
    "openmpi": ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
                "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "0"],
    "mpich": ["-launcher", "fork", "-hosts", "127.0.0.1"],
}


@pytest.fixture(params=LAUNCHERS)
def mpi(request):
    require_root()
    require_perf_event()
    return request.param


def run_job(prof, mpi, name, target, status=0):
    return run(["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                require_tool(f"mpirun.{mpi}"), *LAUNCHERS[mpi], "-n", 4, prof.path,
                "-c", "hotspots", "-knob=sampling-interval=2", "-r", name, "--", *target],
               cwd=prof.cwd, env={"UCX_TLS": "self,sm", "TMPDIR": prof.cwd}, status=status)


def assert_rank_2_is_slow(job, result, function):
    assert job.stdout.count("Elapsed Time") == 1 and "warning" not in job.stderr, job
    assert re.search(rf"Slowest Rank +2 +top function: {function}\n", job.stdout), job
    ranks = result.xml("summary").find("ranks")
    assert sorted(rank.get("rank") for rank in ranks) == ["0", "1", "2", "3"]
    assert (ranks[0].get("rank"), ranks[0].get("function")) == ("2", function)
    assert "Rank 2 computed" in job.stdout
    hottest = result.rows("hotspots", "-filter", "rank=2", "-S", "Effective")[0]
    assert hottest["Function"] == function


def test_the_slow_rank_is_found_and_the_others_spin(prof, workloads, mpi):
    program = workloads.program("uneven_ranks.c", compiler=f"mpicc.{mpi}")
    job = run_job(prof, mpi, "job-@@@{at}", [program])
    assert [path.name for path in prof.cwd.glob("job-*")] == ["job-000hs"]
    result = prof.open("job-000hs")
    assert_rank_2_is_slow(job, result, "refine_mesh")

    barrier = result.rows("hotspots", "-group-by", "rank", "-filter", "stack=*MPI_Barrier")
    waited = sum(float(row["CPU Time"]) for row in barrier)
    assert sum(float(row["CPU Time:Spin Time"]) for row in barrier) == pytest.approx(waited)
    assert result.json("summary")["job"]["inside-mpi"]["value"] >= waited > 0.05


def test_four_jvms_share_a_result(prof, workloads, mpi):
    target = workloads.java(system_jdk(), "UnevenRanks", flags=["-XX:+UseSerialGC"])
    job = run_job(prof, mpi, "mine", target)
    assert_rank_2_is_slow(job, prof.open("mine"), "UnevenRanks.refineMesh")


def test_a_rank_that_dies_is_named_first(prof, workloads, mpi):
    program = workloads.program("uneven_ranks.c", compiler=f"mpicc.{mpi}")
    assert run_job(prof, mpi, "mine", [program, 1], status=None).status != 0
    death = "rank 1 was killed by signal 9"
    hotspots = prof.run("-report", "hotspots", "-r", "mine", "-filter", "rank=1")
    assert f"in mine, {death}" in hotspots.stderr and "solve" in hotspots.stdout
    assert prof.open("mine").json("summary")["job"]["ranks"]["detail"].startswith(death)
