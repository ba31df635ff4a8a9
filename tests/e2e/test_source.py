"""-source-object: the lines of a function, and each way of finding its source."""

import re
import shutil
import zipfile

import pytest

from harness import jdks
from harness.checks import OFTEN, marked_line
from harness.made_results import make_result
from harness.process import run
from harness.workloads import SOURCES

HOT_LINE = "sum = sum * 31 + i;"
TASK = f"""package demo.app;

public class Task {{
\tstatic long work(long sum) {{
\t\tfor (int i = 0; i < 20000000; i++) {{
\t\t\t{HOT_LINE}
\t\t}}
\t\treturn sum;
\t}}

\tpublic static void main(String[] args) {{
\t\tjava.util.Arrays.sort(new java.util.Random(work(1)).ints(200000).toArray());
\t}}
}}
"""
NAME = "demo/app/Task.java"


def listing(result, function, *arguments):
    document = result.json("hotspots", "-source-object", f"function={function}", *arguments)
    return document["source"]["rows"], document.get("note") or ""


def hottest(lines):
    return max(lines, key=lambda line: line.get("self") or 0)


def write(path, text=TASK):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def pack(path, name=NAME, content=TASK):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return path


def archive_holds(path, text):
    with zipfile.ZipFile(path) as archive:
        return any(text.encode() in archive.read(name) for name in archive.namelist())


@pytest.fixture(scope="module")
def task(module_prof, tmp_path_factory):
    """A profile of a jar in Gradle's cache, whose source is nowhere."""
    folder = tmp_path_factory.mktemp("task")
    jdk = jdks.system_jdk()
    run([jdk.javac, "-d", folder, write(folder / "Task.java")])
    jar = pack(folder / "files-2.1/demo/task/1/aa/task-1.jar", "demo/app/Task.class",
               (folder / "demo/app/Task.class").read_bytes())
    result = module_prof.collect([jdk.java, "-Xint", "-cp", jar, "demo.app.Task"], "-no-summary",
                                 knobs=OFTEN)
    result.jar = jar
    return result


def assert_found(result, origin, *arguments):
    lines, note = listing(result, "Task.work", *arguments)
    assert [line["number"] for line in lines] == list(range(4, 10)) and not note
    assert lines[2]["text"] == 24 * " " + HOT_LINE and lines[2]["self"] > 0
    assert {line["origin"] for line in lines} == {str(origin)}


def assert_not_found(result, *arguments):
    lines, note = listing(result, "Task.work", *arguments)
    assert {5, 6} <= {line["number"] for line in lines} and all(line["total"] for line in lines)
    assert not any(line.get("text") for line in lines)
    assert NAME in note and "-source-search-dir" in note


def test_without_the_source_the_lines_show_with_a_hint(task):
    assert_not_found(task)


@pytest.mark.parametrize("place", ["", "src/", "src/main/java/", "core/src/test/java/"])
def test_a_source_is_found_in_a_project(task, tmp_path, place):
    assert_found(task, write(tmp_path / place / NAME), "-source-search-dir", tmp_path)


def test_a_source_is_found_in_the_current_folder_with_any_line_ends(task, prof):
    path = write(prof.cwd / "src" / NAME, "\ufeff" + TASK.replace("\n", "\r\n"))
    assert_found(prof.open(task.path), path)


def test_a_source_is_found_in_the_recorded_folder(task, prof):
    path = write(task.prof.cwd / "src/main/java" / NAME)
    try:
        assert_found(prof.open(task.path), path)
    finally:
        path.unlink()


def test_a_source_jar_is_named_or_found_in_a_project(task, tmp_path):
    jar = pack(tmp_path / "target/task-1-sources.jar")
    for place in (jar, tmp_path):
        assert_found(task, f"{jar}!/{NAME}", "-source-search-dir", place)


@pytest.mark.parametrize("folder", ["aa", "bb"], ids=["maven", "gradle"])
def test_a_source_jar_is_found_beside_the_class_path(task, folder):
    jar = pack(task.jar.parent.parent / folder / "task-1-sources.jar")
    try:
        assert_found(task, f"{jar}!/{NAME}")
    finally:
        jar.unlink()


def test_the_jdks_own_source_is_found(task):
    source_zip = jdks.system_jdk().source_zip.resolve()
    lines, _ = listing(task, "java.util.Arrays.sort(int[])")
    assert lines[0]["text"].strip() == "public static void sort(int[] a) {"
    assert lines[0]["origin"].startswith(f"{source_zip}!/")
    assert "DualPivotQuicksort.sort(" in max(lines, key=lambda line: line.get("total") or 0)["text"]


def test_an_archive_brings_its_source(task, prof):
    source = write(prof.cwd / "project" / NAME)
    prof.run("-archive", "-r", task.path, "-source-search-dir", "project",
             "-report-output", "task.zip")
    source.unlink()
    assert_found(prof.open("task.zip"), f"{prof.cwd}/task.zip!/{NAME}")


def test_a_namesake_or_a_damaged_jar_is_not_the_source(task, tmp_path):
    write(tmp_path / "Task.java", TASK.replace("demo.app", "other"))
    jar = pack(tmp_path / "task-sources.jar")
    content = bytearray(jar.read_bytes())
    content[80] ^= 1
    jar.write_bytes(content)
    assert_not_found(task, "-source-search-dir", tmp_path)


def test_a_source_that_is_too_short_is_said_to_be_another(task, tmp_path):
    write(tmp_path / NAME, "package demo.app;\n")
    assert "is not the file that was compiled" in listing(task, "work", "-source-search-dir",
                                                          tmp_path)[1]


def test_a_link_does_not_make_a_source_of_another_file(task, tmp_path):
    (tmp_path / NAME).parent.mkdir(parents=True)
    (tmp_path / NAME).symlink_to(write(tmp_path / "notes.txt"))
    assert_not_found(task, "-source-search-dir", tmp_path)


def test_only_sources_under_the_search_folders_leave_the_machine(task, prof, tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / NAME)
    (prof.cwd / NAME).parent.mkdir(parents=True)
    (prof.cwd / NAME).symlink_to(outside)
    assert_found(prof.open(task.path), prof.cwd / NAME)
    prof.run("-archive", "-r", task.path, "-report-output", "task.zip")
    assert not archive_holds(prof.cwd / "task.zip", HOT_LINE)


def test_the_formats_agree_and_the_lines_sum_to_the_function(task, tmp_path):
    write(tmp_path / NAME)
    options = ["-source-object", "function=demo.app.Task.work", "-source-search-dir", tmp_path]
    times = [line.get("self") or 0 for line in task.json("hotspots", *options)["source"]["rows"]]
    rows = task.rows("hotspots", *options)
    assert list(rows[0])[:3] == ["Source Line", "Source", "CPU Time"]
    assert [float(row["CPU Time"] or 0) for row in rows] == times
    assert [float(line.get("self", 0))
            for line in task.xml("hotspots", *options).iter("source-line")] == times
    assert re.search(rf"^ +6 +[\d.]+s .* {re.escape(HOT_LINE)}$", task.report("hotspots", *options),
                     re.MULTILINE)
    [function] = [row for row in task.rows() if row["Function"] == "demo.app.Task.work"]
    assert sum(times) == pytest.approx(float(function["CPU Time"]), abs=1e-5)


@pytest.mark.parametrize("arguments, words", [
    (["hotspots", "-source-object", "Task.work"], "takes function=NAME"),
    (["hotspots", "-source-object", "function=task.wor"], "the result has demo.app.Task.work"),
    (["hotspots", "-source-object", "function=sort"], "more than one function"),
    (["hotspots", "-source-object", "function=absent"], "no function of the result"),
    (["hotspots", "-source-object", "function=work", "-group-by", "thread"], "cannot be grouped"),
    (["hotspots", "-source-object", "function=work", "-limit", "1"], "does not go with -limit"),
    (["top-down", "-source-object", "function=work"], "use -report hotspots"),
])
def test_a_wrong_request_is_explained(task, arguments, words):
    assert words in task.prof.run("-r", task.path, "-report", *arguments, status=1).stderr


def test_a_native_source_is_found_where_it_was_compiled_or_has_moved(prof, tmp_path_factory):
    built, moved = tmp_path_factory.mktemp("built"), tmp_path_factory.mktemp("moved")
    source = shutil.copy(SOURCES / "loops.c", built)
    run(["cc", "-O2", "-g", source, "-o", built / "loops"])
    named = tmp_path_factory.mktemp("named")
    result = prof.collect([built / "loops", 200], "-source-search-dir", named, knobs=OFTEN)
    loop = marked_line("loops.c", "inlined loop")
    for folder, options in [(built, []), (moved, ["-source-search-dir", moved]), (named, [])]:
        source = shutil.move(source, folder / "loops.c")
        lines, _ = listing(result, "mix", *options)
        assert lines[0]["text"].startswith("static inline") and lines[-1]["text"] == "}"
        assert hottest(lines)["number"] in (loop, loop + 1)
        assert hottest(lines)["origin"] == str(source)
        # The result names the first and the last folder, which is not enough for a mailed file.
        prof.run("-archive", "-r", result.path, "-report-output", "loops.zip", *options)
        assert archive_holds(prof.cwd / "loops.zip", "// inlined loop") == bool(options)


def test_the_source_of_other_runtimes(prof):
    (prof.cwd / "app.js").write_text("function water() {\n    return 1;\n}\n")
    frames = [{"name": "water", "module": "[JavaScript code]", "file": "app.js", "line": 1},
              {"name": "grow", "module": "[Python code]", "file": "app.py"}]
    result = make_result(prof, frames, [(1, 0), (1, 1)])
    assert "return 1;" in result.report("hotspots", "-source-object", "function=water")
    assert "runtime reports no line" in result.report("hotspots", "-source-object", "function=grow")
