"""-finalize and -search-dir give a stripped program its names, by build id."""

import shutil

import pytest

from harness.checks import marked_line
from harness.made_results import make_result
from harness.needs import require_tool
from harness.process import run
from harness.stripped import (BUILD_ID, SOURCE, assert_named, collect_stripped, contents, objcopy,
                              unstripped)


@pytest.fixture(scope="module")
def collected(module_prof, workloads):
    return collect_stripped(module_prof, workloads)


@pytest.fixture
def result(prof, collected):
    return prof.open(shutil.copytree(collected.path, prof.cwd / "result"))


@pytest.fixture
def symbols(prof, workloads):
    objcopy("--only-keep-debug", unstripped(workloads), prof.cwd / "symbols/inlined.debug")
    return prof.cwd / "symbols"


def finalize(result, *folders, **options):
    searches = [f"-search-dir={folder}" for folder in folders]
    return result.prof.run("-finalize", "-r", result.path, *searches, **options).stderr


def unnamed_samples(result):
    return result.json("summary")["quality"]["unnamed"]["value"]


@pytest.mark.parametrize("option, place", [
    ("--only-keep-debug", "deep/down/any-name"),
    ("--only-keep-debug", f".build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug"),
    ("--compress-debug-sections", "inlined"),
], ids=["debug file", "build-id tree", "unstripped binary"])
def test_finalize_adds_names_lines_and_inlined_frames(prof, workloads, result, option, place):
    before, unnamed = result.stacks(), unnamed_samples(result)
    assert before.through("outer").seconds == 0
    file = objcopy(option, unstripped(workloads), prof.cwd / "symbols" / place)
    (prof.cwd / "empty").mkdir()
    said = finalize(result, "empty", "symbols")
    assert "inlined: improved" in said and str(file) in said and "inlined still" not in said

    file.unlink()
    assert_named(result.stacks())
    assert result.stacks().seconds == pytest.approx(before.seconds)
    assert unnamed_samples(result) < unnamed / 4
    hottest = result.xml("hotspots").find("hotspots/function")
    assert (hottest.get("name"), hottest.get("file")) == ("inner", str(SOURCE))
    assert int(hottest.find("line").get("number")) == marked_line(SOURCE.name, "hot")


def test_finalizing_again_changes_nothing(result, symbols):
    finalize(result, symbols)
    once = contents(result.path)
    assert "is unchanged" in finalize(result, symbols)
    assert "is unchanged" in finalize(result)
    assert contents(result.path) == once


def test_names_only_ever_get_better(prof, workloads, result, symbols):
    objcopy("--strip-debug", unstripped(workloads), prof.cwd / "plain/inlined")
    assert "inlined has names, but still lacks lines" in finalize(result, "plain")
    stacks = result.stacks()
    assert stacks.through("main", "outer").seconds > 0 == stacks.through("inner").seconds
    finalize(result, symbols)
    assert "is unchanged" in finalize(result, "plain")
    assert_named(result.stacks())


def test_a_file_of_another_build_is_never_used(prof, workloads, result):
    other = unstripped(workloads, "cd" * 20)
    for place in "inlined.debug", f".build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug":
        objcopy("--only-keep-debug", other, prof.cwd / "other" / place)
    before = contents(result.path)
    said = finalize(result, "other")
    assert "inlined still lacks symbols" in said and BUILD_ID in said
    assert "inlined.debug was not used: it belongs to another build" in said
    assert contents(result.path) == before


def test_what_dwz_shares_is_found_too(prof, workloads, result):
    files = [objcopy("--only-keep-debug", unstripped(workloads, build_id), prof.cwd / "dwz" / name)
             for name, build_id in [("a", BUILD_ID), ("b", "cd" * 20)]]
    run([require_tool("dwz"), "-m", prof.cwd / "dwz/common", "-M", "/nowhere/common", *files])
    finalize(result, "dwz")
    assert_named(result.stacks())


def test_a_report_searches_without_storing(result, symbols):
    before = contents(result.path)
    assert result.rows("hotspots", "-search-dir", symbols)[0]["Function"] == "inner"
    assert_named(result.stacks("-search-dir", symbols))
    assert contents(result.path) == before


def test_a_collection_searches(prof, workloads, symbols):
    assert_named(collect_stripped(prof, workloads, "-search-dir", symbols).stacks())


def test_a_read_only_result_is_left_as_it_is(user_prof, workloads, collected):
    objcopy("--only-keep-debug", unstripped(workloads), user_prof.cwd / "symbols/inlined.debug")
    result = user_prof.open(shutil.copytree(collected.path, user_prof.cwd / "result"))
    run(["chmod", "-R", "a=rX", result.path])
    before = contents(result.path)
    said = finalize(result, "symbols", status=2)
    assert "Permission denied" in said and "give -search-dir to -report" in said
    assert contents(result.path) == before
    assert_named(result.stacks("-search-dir", "symbols"))
    run(["chmod", "-R", "u+w", result.path])


@pytest.mark.parametrize("injection", ["fsync:error=ENOSPC", "fsync:signal=KILL"])
def test_an_interrupted_finalize_loses_nothing(prof, workloads, result, symbols, injection):
    objcopy("--strip-debug", unstripped(workloads), prof.cwd / "plain/inlined")
    finalize(result, "plain")
    before = result.report("top-down")
    cut_short = run([require_tool("strace"), "-etrace=fsync", f"-einject={injection}", prof.path,
                     "-finalize", "-r", result.path, "-search-dir", symbols], status=None)
    assert cut_short.status in (2, -9), cut_short
    assert result.report("top-down") == before
    finalize(result, symbols)
    assert_named(result.stacks())


def test_damaged_names_are_refused_with_the_remedy(prof, result, symbols):
    finalize(result, symbols)
    names = result.path / "names"
    whole = names.read_bytes()
    for damaged in b"", whole[:-1], whole[:30] + bytes([whole[30] ^ 1]) + whole[31:]:
        names.write_bytes(damaged)
        said = prof.run("-report", "hotspots", "-r", result.path, status=2).stderr
        assert str(names) in said and "delete that file" in said
    names.unlink()
    result.assert_whole()


@pytest.mark.parametrize("action", ["-finalize", "-report hotspots", "-collect hotspots"])
def test_a_missing_folder_is_refused(prof, result, action):
    target = ["true"] if "collect" in action else []
    said = prof.run(*action.split(), "-search-dir", "nowhere", *target, status=1).stderr
    assert "cannot search nowhere: No such file" in said


@pytest.mark.parametrize("is_archive", [False, True])
def test_finalize_notes_where_the_sources_are(prof, is_archive):
    result = make_result(prof, [{"name": "work", "file": "work.c", "line": 1}], [(1, 0)])
    if is_archive:
        prof.run("-archive")
        result = prof.open("r000hs.zip")
    for folder in ("one", "two"):
        (prof.cwd / "far/off" / folder).mkdir(parents=True)
        (prof.cwd / "far/off" / folder / "work.c").write_text(f"from_{folder}();\n")
        assert f"from_{folder}" not in result.report("hotspots", "-source-object", "function=work")
        prof.run("-finalize", "-r", result.path, "-source-search-dir", f"far/off/{folder}")
        assert "is unchanged" in finalize(result)
        assert f"from_{folder}" in result.report("hotspots", "-source-object", "function=work")
