"""How ranks come to share a result. They are started as each launcher would start them."""

import pytest

from harness.needs import require_perf_event

BUSY = ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"]
LAUNCHERS = {
    "open-mpi": {"OMPI_COMM_WORLD_RANK": "{rank}", "OMPI_COMM_WORLD_SIZE": "{size}",
                 "PMIX_NAMESPACE": "{job}"},
    "slurm": {"SLURM_PROCID": "{rank}", "SLURM_STEP_NUM_TASKS": "{size}", "SLURM_JOB_ID": "7",
              "SLURM_STEP_ID": "{job}"},
    "aprun": {"ALPS_APP_PE": "{rank}", "ALPS_APP_ID": "{job}"},
    "nameless": {"PMI_RANK": "{rank}", "PMI_SIZE": "{size}"},
}


def start_rank(prof, rank, *arguments, size=3, job=1, launcher="slurm"):
    require_perf_event()
    env = {name: value.format(rank=rank, size=size, job=job)
           for name, value in LAUNCHERS[launcher].items()}
    return prof.start("-collect", "hotspots", "-knob=sampling-interval=0.5", f"-label=job={job}",
                      *arguments, "--", *BUSY, env=env)


def ranks_in(prof, name):
    return sorted(int(row["Rank"]) for row in prof.open(name).rows("hotspots", "-group-by", "rank"))


def entries(prof):
    return sorted(path.name for path in prof.cwd.iterdir())


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_share_a_result_and_one_prints_the_summary(prof, launcher):
    for job, name in enumerate(["run-000hs", "run-001hs"]):
        ranks = [start_rank(prof, rank, "-r", "run-@@@{at}", job=job, launcher=launcher)
                 for rank in range(3)]
        assert sum(rank.wait().stdout.count("Elapsed Time") for rank in ranks) == 1
        assert ranks_in(prof, name) == [0, 1, 2]
    assert entries(prof) == ["run-000hs", "run-001hs"]


def test_jobs_that_start_together_stay_apart(prof):
    ranks = [start_rank(prof, rank, "-q", size=4, job=job) for rank in range(4) for job in range(3)]
    for rank in ranks:
        rank.wait()
    assert entries(prof) == ["r000hs", "r001hs", "r002hs"]
    labels = set()
    for name in entries(prof):
        assert ranks_in(prof, name) == [0, 1, 2, 3]
        [job] = {path.read_text() for path in (prof.cwd / name).glob("ranks/job")}
        labels.add(job)
    assert len(labels) == 3


def test_a_rank_joins_after_the_others_have_left_but_another_job_does_not(prof):
    start_rank(prof, 0, "-q", "-r", "mine", size=2).wait()
    assert "never overwritten" in start_rank(prof, 1, "-r", "mine", size=2, job=2).wait(1).stderr
    assert "never overwritten" in start_rank(prof, 0, "-r", "mine", size=2).wait(1).stderr
    start_rank(prof, 1, "-q", "-r", "mine", size=2).wait()
    assert entries(prof) == ["mine"] and ranks_in(prof, "mine") == [0, 1]


def test_a_rank_that_wrote_nothing_does_not_spoil_the_rest(prof):
    for rank in [start_rank(prof, rank, "-q", size=2) for rank in range(2)]:
        rank.wait()
    next(prof.cwd.glob("r000hs/part-*/*.seg")).write_bytes(b"")
    assert len(ranks_in(prof, "r000hs")) == 1


@pytest.mark.parametrize("env", [{"SLURM_PROCID": "0", "SLURM_NTASKS": "4"},
                                 {"PMI_RANK": "0", "PMI_SIZE": "1"}, {"PMI_RANK": "first"}])
def test_a_batch_script_or_a_lone_task_is_no_job(prof, env):
    assert not (prof.collect(["true"], env=env).path / "ranks").exists()


@pytest.mark.parametrize("arguments, message", [
    (["-r", "run-{host}"], "would not agree"), (["-rotate", "5"], "cannot -rotate")])
def test_what_ranks_cannot_share_is_refused(prof, arguments, message):
    assert message in start_rank(prof, 0, *arguments).wait(1).stderr
    assert entries(prof) == []
