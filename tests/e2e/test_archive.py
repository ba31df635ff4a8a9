"""-archive packs a result and its hot sources into a zip file, which every action opens."""

import random
import shutil
import zipfile

import pytest

from harness.checks import set_ulimit
from harness.process import run
from harness.stripped import FAST, SOURCE, assert_named, collect_stripped, objcopy, unstripped


@pytest.fixture(scope="module")
def collected(module_prof, workloads):
    """Of a program whose source is gone once it is packed into result0.zip."""
    source = shutil.copy(SOURCE, module_prof.cwd)
    result = module_prof.collect([workloads.program(source)], knobs=FAST)
    assert "into result0.zip" in module_prof.run("-archive").stderr
    (module_prof.cwd / SOURCE.name).unlink()
    return result


@pytest.fixture
def archive(prof, collected):
    return prof.open(shutil.copy(collected.path.with_suffix(".zip"), prof.cwd / "copy.zip"))


def entries(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, data in files.items():
            opened.writestr(name, data)


def packed_source(path):
    return [data for name, data in entries(path).items() if name.endswith("/" + SOURCE.name)]


def test_an_archive_reports_as_its_result_does(prof, collected, archive):
    for report in "hotspots", "top-down":
        assert archive.rows(report) == collected.rows(report)
    assert archive.json("summary")["quality"] == collected.json("summary")["quality"]
    assert repr(archive.stacks()) == repr(collected.stacks())
    assert list(prof.cwd.iterdir()) == [archive.path]


def test_the_hot_source_is_packed_and_survives_packing_again(prof, archive):
    assert packed_source(archive.path) == [SOURCE.read_bytes()]
    prof.run("-archive", "-r", archive.path, "-report-output", "again.zip")
    assert packed_source(prof.cwd / "again.zip") == [SOURCE.read_bytes()]


def test_a_listing_shows_the_packed_source(collected, archive):
    words = "hotspots", "-source-object", "function=inner"
    assert "// hot" in archive.report(*words)
    assert "// hot" not in collected.report(*words)


def test_it_unpacks_to_a_result_and_a_zipped_result_opens(prof, collected, archive):
    shutil.unpack_archive(archive.path, prof.cwd)
    assert prof.open("result0").rows() == collected.rows()
    by_hand = shutil.make_archive(prof.cwd / "by-hand", "zip", collected.path)
    assert prof.open(by_hand).rows() == collected.rows()


def test_an_archive_is_finalized_in_place(prof, workloads):
    result = collect_stripped(prof, workloads)
    objcopy("--only-keep-debug", unstripped(workloads), prof.cwd / "symbols/inlined.debug")
    prof.run("-archive", "-r", result.path, "-report-output", "a.zip")
    prof.run("-finalize", "-r", "a.zip", "-search-dir", "symbols")
    assert_named(prof.open("a.zip").stacks())
    once = (prof.cwd / "a.zip").read_bytes()
    prof.run("-finalize", "-r", "a.zip", "-search-dir", "symbols")
    assert (prof.cwd / "a.zip").read_bytes() == once
    prof.run("-archive", "-r", result.path, "-search-dir", "symbols", "-report-output", "b.zip")
    assert_named(prof.open("b.zip").stacks())

    (result.path / "notes.txt").write_text("not prof's")
    by_hand = shutil.make_archive(prof.cwd / "by-hand", "zip", result.path)
    said = prof.run("-finalize", "-r", by_hand, "-search-dir", "symbols", status=2).stderr
    assert "holds other files too" in said and "notes.txt" in entries(by_hand)


def test_a_file_is_replaced_only_by_name_and_only_whole(prof, collected):
    earlier = prof.cwd / "result0.zip"
    earlier.write_text("earlier")
    assert "result0.zip exists" in prof.run("-archive", "-r", collected.path, status=1).stderr
    set_ulimit(prof, "-f 1")
    said = prof.run("-archive", "-r", collected.path, "-report-output", earlier, status=2).stderr
    assert "File too large" in said
    assert earlier.read_text() == "earlier" and not list(prof.cwd.glob(".prof-*"))


def test_names_in_an_archive_never_lead_out_of_it(prof, archive):
    files = entries(archive.path)
    write_zip(archive.path, {**files, "result0/sources/../../../up.c": "x", "/root.c": "x"})
    prof.run("-archive", "-r", archive.path, "-report-output", "again.zip")
    names = entries(prof.cwd / "again.zip")
    assert all(name.startswith("copy/") and ".." not in name.split("/") for name in names), names
    assert {path.name for path in prof.cwd.iterdir()} == {"copy.zip", "again.zip"}


@pytest.mark.parametrize("change, status, message", [
    (lambda files: {"readme": "x"}, 1, "holds no result"),
    (lambda files: {**files, "result0/format": "prof-result 99"}, 2, "a newer prof"),
    (lambda files: {"result0/format": files["result0/format"]}, 2, "has no part-* folder"),
    (lambda files: {**files, "result0/names": bytes(80 << 20)}, 2, "unpacks to more than"),
], ids=["foreign", "newer", "empty", "oversized"])
def test_a_wrong_archive_is_refused(prof, archive, change, status, message):
    write_zip(archive.path, change(entries(archive.path)))
    assert message in prof.run("-report", "hotspots", "-r", archive.path, status=status).stderr


def test_damage_is_noticed_or_harmless(prof, archive):
    whole, expected = archive.path.read_bytes(), archive.report("hotspots")
    command = [prof.path, "-report", "hotspots", "-r", archive.path]
    archive.path.write_bytes(whole[:len(whole) // 2])
    assert "damaged or cut short" in run(command, status=2).stderr
    for offset in random.Random(1).sample(range(len(whole)), 40):
        damaged = bytearray(whole)
        damaged[offset] ^= 255
        archive.path.write_bytes(damaged)
        report = run(command, status=None)
        assert report.stdout == expected if report.status == 0 else (
            report.status in (1, 2) and "copy.zip" in report.stderr), (offset, report)
