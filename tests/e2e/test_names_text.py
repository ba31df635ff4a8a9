"""Awkward names of methods and threads stay text in every format and locale."""

import pytest

from harness.checks import OFTEN, stacks_by_thread, thread_name
from harness.jdks import find_jdk
from harness.needs import require_tool
from harness.process import run

# Those of AwkwardNames.java, as reports spell them.
NAMES = ["a<&\"\\;,'>b", "escape\\u001b[31m\\u000aline", "nul\\u0000inside", "=1+1", "x" * 1000,
         "größe😀"]
METHODS = [f"{name if name == '=1+1' else 'Awkward'}.{name}" for name in NAMES]


def command(workloads):
    # Without verification, a class file may have any character in a name.
    flags = ["-Dguest.seconds=0.15", "-Xverify:none"]
    return workloads.java(find_jdk(17), "AwkwardNames", flags=flags)


@pytest.fixture(scope="module", params=["auto", "off"], ids="agent-{}".format)
def result(request, module_prof, workloads):
    return module_prof.collect(command(workloads), knobs={**OFTEN, "java-agent": request.param})


def test_json(result):
    rows = result.json("hotspots", "-group-by", "thread,function")["hotspots"]["rows"]
    found = {(thread_name(row["thread"]), row["function"]) for row in rows}
    assert set(zip(NAMES, METHODS)) <= found


def test_xml(result):
    assert set(METHODS) <= {row.get("name") for row in result.xml("hotspots").iter("function")}
    result.xml("summary")
    result.xml("top-down", "-group-by", "thread")


def test_csv(result):
    rows = result.rows("hotspots", "-group-by", "thread,function")
    guarded = {tuple("'" * text.startswith("=") + text for text in pair)
               for pair in zip(NAMES, METHODS)}
    assert guarded <= {(thread_name(row["Thread"]), row["Function"]) for row in rows}


def test_text(result):
    text = result.report("hotspots", "-group-by", "thread,function")
    for name, method in zip(NAMES, METHODS):
        assert any(name + " (TID" in line and method in line for line in text.splitlines()), name
    assert not {"\x1b", "\0"} & set(text + result.process.stdout)


def test_collapsed_stacks(result):
    threads = stacks_by_thread(result)
    for name, method in zip(NAMES, METHODS):
        stacks = threads[name.replace(";", ":")]
        assert stacks.ending_in(method.replace(";", ":")).share_of(stacks) > 0.5, stacks


def test_a_german_locale_changes_nothing(prof, workloads, tmp_path):
    run([require_tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"])
    german = {"LOCPATH": tmp_path, "LC_ALL": "de_DE"}
    assert run(["locale", "decimal_point"], env=german).stdout == ",\n"

    result = prof.collect(command(workloads), knobs=OFTEN, env=german)
    assert result.json("summary")["platform"]["sampling.period-ns"]["value"] == "500000"
    assert set(METHODS) <= {row["name"] for row in result.json("hotspots")["hotspots"]["rows"]}
    requests = [["-report", report, "-format", form] for report in ("summary", "hotspots")
                for form in ("text", "csv", "json", "xml")] + [["-export", "collapsed"]]
    for request in requests:
        plain, local = (prof.run(*request, "-r", result.path, env=env).output(1)
                        for env in ({"LC_ALL": "C"}, german))
        assert plain == local, request
