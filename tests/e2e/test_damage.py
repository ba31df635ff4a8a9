"""Every action tells of a damaged result. tests/unit/test_result_damage.c tries every byte."""

from harness.made_results import make_result

REPORTS = ["summary", "hotspots", "top-down", "callstacks", "gprof-cc", "timeline"]
FORMATS = ["csv", "vtune-csv", "xml", "json", "gcc", "checkstyle"]
EXPORTS = ["collapsed", "jfr", "pprof", "speedscope", "callgrind", "trace"]
ACTIONS = [
    *(f"-report {name}" for name in REPORTS), *(f"-report hotspots -format {f}" for f in FORMATS),
    *(f"-export {name}" for name in EXPORTS), "-report summary -format html", "-archive",
    "-report hotspots -r whole", "-report hotspots -merge -r whole",
    "-report hotspots -source-object function=work",
]
HEADER_SIZE = 20


def make(prof, name, **options):
    frames = [{"name": "work", "file": "a.c", "line": 1}]
    return make_result(prof, frames, [(10, 0)], name=name, **options)


def run_all(prof, status):
    return [prof.run(*action.split(), "-r", "harmed", "-q", "-report-output=out", status=status)
            for action in ACTIONS]


def test_a_result_without_its_end_gives_a_warning(prof):
    make(prof, "whole")
    make(prof, "harmed", closed=False)
    viewer = prof.start("-view", "-r", "harmed")
    viewer.wait_for("http://")
    for process in [*run_all(prof, 0), viewer]:
        assert "warning: harmed was not closed" in process.stderr, process

    assert prof.open("harmed").json("summary")["quality"]["incomplete"]["value"] == 1
    assert "incomplete" not in prof.open("whole").json("summary")["quality"]


def test_a_changed_sample_is_refused_by_name(prof):
    make(prof, "whole")
    [path] = make(prof, "harmed").path.rglob("*.seg")
    data = bytearray(path.read_bytes())
    data[data.index(b"SMPS") + HEADER_SIZE] ^= 1
    path.write_bytes(data)
    for process in [*run_all(prof, 2), prof.run("-view", "-r", "harmed", status=2)]:
        assert f"damaged: {path.relative_to(prof.cwd)}, at byte" in process.stderr, process
    assert not (prof.cwd / "out").exists()
