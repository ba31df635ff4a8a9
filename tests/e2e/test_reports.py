"""Reports and exports of results with known contents, through the readers that people use."""

import csv
import functools
import io
import os
import random
import stat

import pytest

from harness.made_results import make_result
from harness.needs import require_tool
from harness.process import run

REPORTS = ["summary", "hotspots", "top-down", "callstacks", "gprof-cc", "timeline"]
FORMATS = ["text", "csv", "json", "xml"]
KEYS = ("function module class java-package tier source-file source-line address thread "
        "thread-kind process container rank cpuid task sync-obj object-type file wait-kind holder"
        ).split()


@pytest.fixture
def make(prof):
    return functools.partial(make_result, prof)


@pytest.fixture
def small(make):
    return make(["main", "work"], [(30, 0, 1), (10, 0)])


@pytest.fixture
def large(make):
    """Its reports are larger than a pipe's buffer."""
    return make([f"function_{i:0100}" for i in range(3000)], [(1, i) for i in range(3000)])


def shell(prof, script, status=0):
    return run([require_tool("bash"), "-c", f"set -o pipefail; {script}"], cwd=prof.cwd,
               env={"PROF": prof.path}, status=status)


def random_result(make, seed):
    rng = random.Random(seed)
    frames = [{"name": f"f{rng.randrange(8)}", "java": rng.random() < 0.5, "file": f"{i % 3}.c",
               "module": f"/m{i % 2}", "line": rng.randrange(4)} for i in range(20)]
    threads = [[(rng.randrange(1, 50), *rng.choices(range(20), k=rng.randrange(1, 7)))
                for _ in range(40)] for _ in range(3)]
    total = sum(sample[0] for samples in threads for sample in samples) / 1e3
    for samples in threads:
        for task in ("load", "", "store"):
            samples.insert(rng.randrange(40), task)
    return make(frames, *threads), total


def as_numbers(attributes):
    numeric = {"self", "total", "percent", "line", "tid", "pid", "depth", "number", "start", "end",
               "children", "index", "effective-time", "spin-time", "overhead-time"}
    return {key: float(value) if key in numeric else value for key, value in attributes.items()}


@pytest.mark.parametrize("report, keys", [
    *(("hotspots", key) for key in KEYS), ("hotspots", ",".join(KEYS)),
    ("top-down", "function"), ("top-down", "process,thread"), ("top-down", "task,thread"),
    ("timeline", "thread"), ("timeline", ",".join(KEYS)), ("callstacks", "function"),
    ("gprof-cc", "function")])
def test_the_formats_agree_and_add_up(make, report, keys):
    result, total = random_result(make, keys)
    arguments = (report, "-group-by", keys)
    table = result.json(*arguments)[report]
    elements = result.xml(*arguments).find(report)
    assert table["total"] == float(elements.get("total")) == total

    for row, element in zip(table["rows"], elements, strict=True):
        assert row.pop("lines", []) == [as_numbers(line.attrib) for line in element]
        assert row == as_numbers(element.attrib)
    times = [row["self"] for row in table["rows"]]
    callers = [row["self"] for row in table["rows"] if row.get("role", "function") != "function"
               or report == "callstacks" and row["depth"]]
    assert sum(times) - sum(callers) == pytest.approx(total)

    title = "CPU Time" if report in ("hotspots", "callstacks") else "CPU Time:Self"
    assert [float(row[title]) for row in result.rows(*arguments)] == times
    lines = filter(None, result.report(*arguments).splitlines()[2:])
    assert all(f" {time:.3f}s" in line for time, line in zip(times, lines, strict=True))
    exported = result.prof.run("-export", "collapsed").stdout.splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in exported) == round(total * 1e6)


def test_grouping_by_task(make):
    result = make(["main", "work"], [(1, 0), "load", (20, 0, 1), "store", (8, 0, 1), "", (2, 0, 1)],
                  ["load", (40, 0)])
    rows = result.rows("hotspots", "-group-by=task")
    assert [(row["Task"], row["CPU Time"]) for row in rows] == [
        ("load", "0.060000"), ("store", "0.008000"), ("[Outside any task]", "0.003000")]
    assert result.stacks("-group-by=task").weights == {
        ("load", "main"): 40_000, ("load", "main", "work"): 20_000, ("store", "main", "work"): 8000,
        ("[Outside any task]", "main"): 1000, ("[Outside any task]", "main", "work"): 2000}
    tree = result.rows("top-down", "-group-by=task,thread")
    assert [row["Function Stack"] for row in tree[:8]] == [
        "Total", " load", "  main (TID: 101)", "   main", "  main (TID: 100)", "   main",
        "    work", " store"]
    assert [(task.get("name"), task.get("self")) for task in result.xml("summary").find("top-tasks")
            ] == [("load", "0.060000"), ("store", "0.008000")]
    assert [row["CPU Time"] for row in result.rows()] == ["0.041000", "0.030000"]


def test_the_formats_of_the_summary_agree(small):
    document, root = small.json("summary"), small.xml("summary")
    rows = {(row["Section"], row["Id"]): row for row in small.rows("summary")}
    for section in ("overview", "split", "marks", "quality", "platform", "advice"):
        items = {item.get("id"): item for item in root.find(section)}
        assert list(items) == list(document[section]) == [i for s, i in rows if s == section]
        for key, item in document[section].items():
            value = item.get("value", "")
            assert type(value)(items[key].get("value", "")) == value
            assert type(value)(rows[section, key]["Value"]) == value
    assert document["overview"]["cpu-time"] == {"name": "CPU Time", "value": 0.04, "unit": "s"}
    assert [row["name"] for row in document["top-hotspots"]["rows"]] == ["work", "main"]


@pytest.mark.parametrize("name, shown", [
    *((name, name) for name in ["<&\"\\;,' ]]>", "=1+1", "+a", "-[A b]", "@x", " =spaced",
                                "x" * 1000, "𝔣😀日本", "%s%n"]),
    ("a\x01\x1b[2J\r\n\tb", r"a\u0001\u001b[2J\u000d\u000a\u0009b"), ("\uffff", r"\uffff")],
    ids=lambda name: ascii(name)[:20])
def test_an_awkward_name_stays_text(make, name, shown):
    frame = {"name": name, "full_name": name, "file": name, "line": 1}
    result = make(["root", frame], [name, (10, 0, 1)], thread=name,
                  facts={f"label.{name}": name})
    guarded = "'" + shown if shown.strip()[0] in "=+-@" else shown

    assert result.json("hotspots")["hotspots"]["rows"][0]["name"] == shown
    assert result.json("summary")["platform"][f"label.{shown}"]["value"] == shown
    assert result.xml("hotspots").find("*/function").get("file") == shown
    assert result.xml("top-down").findall("*/node")[-1].get("name") == shown
    assert result.xml("summary").find("top-hotspots/function").get("name") == shown
    assert result.xml("summary").find("top-tasks/share").get("name") == shown
    assert result.rows("hotspots", "-group-by=task")[0]["Task"] == guarded
    assert result.rows()[0]["Function"] == guarded
    assert result.rows("top-down")[-1]["Function Stack"] == "  " + guarded
    assert result.rows("hotspots", "-group-by=thread")[0]["Thread"] == f"{guarded} (TID: 100)"
    assert result.report("hotspots").splitlines()[2].startswith(shown)
    export = result.prof.run("-export", "collapsed", "-group-by", "thread").stdout
    safe = shown.replace(";", ":")
    assert export == f"{safe} (TID: 100);root;{safe} 10000\n"


@pytest.mark.parametrize("given, delimiter", [
    ("comma", ","), ("tab", "\t"), ("semicolon", ";"), ("colon", ":"), ("|", "|"), (" ", " "),
    (".", ".")])
def test_a_delimiter_never_splits_a_field(make, given, delimiter):
    result = make(["a,b;c:d|e f.g"], [(10, 0, 0)])
    text = result.report("top-down", "-format=csv", "-csv-delimiter", given)
    rows = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
    assert rows == result.rows("top-down")
    assert rows[2]["Function Stack"] == "  a,b;c:d|e f.g"


def test_a_very_deep_stack_is_read_by_ordinary_parsers(make):
    depth = 30_000
    result = make(["descend"], [(10, *[0] * depth)])
    assert result.xml("top-down").findall("*/node")[-1].get("depth") == str(depth)
    assert result.json("top-down")["top-down"]["rows"][-1]["depth"] == depth
    assert result.rows()[0]["Total Time"] == "0.010000"
    assert result.prof.run("-export", "collapsed").stdout.count(";") == depth - 1


def test_a_result_without_samples_has_valid_reports(make):
    result = make([])
    for report in REPORTS:
        assert result.xml(report).get("report") == result.json(report)["report"] == report
    assert result.rows() == []
    assert "No sample was taken" in result.report("summary")


def test_text_shortens_a_long_command(make):
    command = f"java -cp {':'.join(['größer.jar'] * 500)} app.Main"
    result = make([], facts={"command": command})
    [line] = [line for line in result.report("summary").splitlines() if "Command Line" in line]
    assert len(line) < 300 and "java -cp größer.jar" in line and line.endswith("jar app.Main")
    assert result.json("summary")["platform"]["command"]["value"] == command


def test_without_stacks_every_format_says_so(prof, make):
    result = make(["leaf"], [(10, 0)], facts={"sampling.stacks": "false"})
    assert "not collected" in result.xml("top-down").get("note")
    assert "not collected" in result.json("hotspots")["note"]
    assert "not collected" in prof.run("-R", "top-down", "-format", "csv").stderr
    assert "not collected" in prof.run("-export", "collapsed").stderr


def test_output_is_the_same_in_every_locale(prof, make):
    make(["日本語", "größer"], [(1500, 0), (500, 1)])
    for form in FORMATS:
        outputs = {prof.run("-R", "summary", "-format", form, env={"LC_ALL": locale}).output(1)
                   for locale in ("C", "C.UTF-8", "de_DE.UTF-8")}
        assert len(outputs) == 1


def test_text_fits_a_real_terminal(prof, make, terminal):
    make(["start." + "package." * 40 + "Class.method"], [(10, 0)])
    terminal.enter([prof.path, "-report", "hotspots"])
    terminal.wait_for(r"^start\.package.*\.\.\..*Class\.method +0\.010s +100\.0% +0\.010s")


def source_paths(result, *arguments):
    functions = result.xml("hotspots", *arguments).iter("function")
    return {function.get("name"): function.get("path") for function in functions}


def test_sources_are_found_but_never_above_the_search_folders(prof, make):
    home = prof.cwd.resolve() / "far/away"  # the current folder is searched too
    for path in ["work/Top.java", "work/src/main/java/p/Maven.java", "work/a/Twin.java",
                 "work/b/Twin.java", "work/m/src/main/java/p/M.java", "given/q/Given.java",
                 "given/moved.c", "Secret.java", "there.c"]:
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).touch()
    java = {"top": "Top.java", "maven": "p/Maven.java", "module": "p/M.java", "twin": "Twin.java",
            "given": "q/Given.java", "up": "../Secret.java", "down-up": "src/../../Secret.java",
            "absolute": f"{home}/Secret.java"}
    native = {"there": f"{home}/obj/../there.c", "moved": "/gone/moved.c", "up.c": "../there.c"}
    frames = [{"name": name, "file": file, "java": name in java}
              for name, file in {**java, **native}.items()]
    result = make(frames, [(1, i) for i in range(len(frames))],
                  facts={"working-dir": f"{home}/work"})

    expected = dict.fromkeys([*java, *native]) | {
        "top": f"{home}/work/Top.java", "maven": f"{home}/work/src/main/java/p/Maven.java",
        "module": f"{home}/work/m/src/main/java/p/M.java", "there": f"{home}/there.c"}
    assert source_paths(result) == expected
    assert source_paths(result, "-source-search-dir", "far/away/given") == expected | {
        "given": f"{home}/given/q/Given.java", "moved": f"{home}/given/moved.c"}


def test_a_pattern_or_no_name_means_the_newest_result(prof, make):
    for number, name in enumerate(["r000hs", "r001hs", "other"]):
        make([name], [(10, 0)], name=name)
        for path in [prof.cwd / name, *(prof.cwd / name).rglob("*")]:
            os.utime(path, (1000 + number, 1000 + number))
    assert prof.run("-export", "collapsed").stdout == "other 10000\n"
    assert prof.run("-export", "collapsed", "-r", "r@@@{at}").stdout == "r001hs 10000\n"


def test_a_result_that_was_not_closed_opens_with_one_warning(prof, make):
    make(["work"], [(10, 0)], closed=False)
    for action in (["-report", "summary"], ["-export", "collapsed"]):
        process = prof.run(*action, "-q")
        assert "work" in process.stdout
        assert process.stderr.count("\n") == 1 and "not closed" in process.stderr


def test_a_file_is_replaced_through_its_link_and_keeps_its_mode(prof, small):
    (prof.cwd / "old").write_text("old")
    (prof.cwd / "old").chmod(0o640)
    (prof.cwd / "link").symlink_to("old")
    assert prof.run("-R", "hotspots", "-report-output", "link").stdout == ""
    assert (prof.cwd / "link").is_symlink()
    assert (prof.cwd / "old").read_text() == small.report("hotspots")
    assert stat.S_IMODE((prof.cwd / "old").stat().st_mode) == 0o640


@pytest.mark.parametrize("action", [*(f"-R hotspots -format {form}" for form in FORMATS),
                                    "-export collapsed"])
def test_failing_and_closed_outputs(prof, large, action):
    (prof.cwd / "out").write_text("old")
    too_large = shell(prof, f"ulimit -f 8; $PROF {action} -report-output out", status=2)
    assert too_large.stderr == "prof: error: write to out: File too large\n"
    assert (prof.cwd / "out").read_text() == "old"
    assert sorted(os.listdir(prof.cwd)) == ["out", "r000hs"]

    assert "No space left" in shell(prof, f"$PROF {action} >/dev/full", status=2).stderr
    assert shell(prof, f"$PROF {action} | head -c 1").stderr == ""


def test_devices_and_pipes_are_written_in_place(prof, small):
    export = "$PROF -export collapsed -report-output"
    stacks = "main 10000\nmain;work 30000\n"
    assert shell(prof, f"echo a; {export} /dev/stdout; echo b").stdout == f"a\n{stacks}b\n"
    assert shell(prof, f"mkfifo fifo; cat fifo & {export} fifo; wait").stdout == stacks
    assert (prof.cwd / "fifo").is_fifo()


@pytest.mark.parametrize("arguments, status, message", [
    ("-R hotspot", 1, "did you mean hotspots?"),
    ("-R hw-events", 1, "has no events"),
    ("-R hotspots -column Modul,Tme", 1, "hotspots has no column 'Tme'"),
    ("-R callstacks -sort-asc Module", 1, "callstacks does not take -sort-asc"),
    ("-R hotspots -filter treads=main", 1, "did you mean thread"),
    ("-R hotspots -filter thread", 1, "KEY=VALUE"),
    ("-R hotspots -time-filter 3", 1, "FROM:UNTIL"),
    ("-R hotspots -format html", 1, "use -report summary"),
    ("-R hotspots -group-by thread,modul", 1, "did you mean module?"),
    ("-R hotspots -limit 0", 1, "-limit takes a whole number"),
    ('-R hotspots -format csv -csv-delimiter "', 1, "-csv-delimiter cannot be"),
    ("-R hotspots -source-search-dir nowhere", 1, "'nowhere'"),
    ("-R timeline -r r000hs -r r000hs", 1, "cannot show the difference"),
    ("-export collapsed -r r000hs -r r000hs", 1, "give -r once"),
    ("-R summary -group-by thread", 1, "summary cannot be grouped by thread"),
    ("-R top-down -group-by tier", 1, "top-down cannot be grouped by tier"),
    ("-export collapsed -group-by module", 1, "collapsed cannot be grouped by module"),
    ("-export pprof -group-by thread", 1, "pprof cannot be grouped by thread"),
    ("-R hotspots -report-output nowhere/out", 2, "create its folder"),
    ("-R hotspots -report-output r000hs", 2, "Is a directory"),
])
def test_a_bad_request_is_refused_with_its_cause(prof, small, arguments, status, message):
    process = prof.run(*arguments.split(), status=status)
    assert message in process.stderr and process.stdout == ""


def test_a_question_mark_lists_the_keys(prof):
    listing = prof.run("-report", "hotspots", "-group-by=?").stdout
    assert [line.split()[0] for line in listing.splitlines() if line[0] != " "] == KEYS
    assert "\nstack " in prof.run("-report", "hotspots", "-filter=?").stdout
