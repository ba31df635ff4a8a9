"""The code that a result keeps: assembly with -source-object, and -loop-mode."""

import itertools
import re
import shutil

import pytest

from harness import jdks
from harness.checks import OFTEN, assert_share, calling, marked_line
from harness.needs import require_tool
from harness.process import run
from harness.steering import Steered


def assembly(result, function, *arguments):
    """The instructions of each piece of code, by its title."""
    document = result.json("hotspots", "-source-object", f"function={function}",
                           "-group-by", "address", *arguments)
    rows = document["assembly"]["rows"]
    return {title: list(group) for title, group in itertools.groupby(rows, lambda row: row["code"])}


def seconds(rows):
    return sum(row.get("self") or 0 for row in rows)


def heaviest(bodies):
    return next(iter(bodies.values()))


def loop(source, mark, function):
    return f"[Loop at line {marked_line(source, mark)} in {function}]"


def sample_line(prof, name, text):
    lines = (prof.samples / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def assert_matches_objdump(rows, binary):
    start, last = int(rows[0]["address"], 16), int(rows[-1]["address"], 16)
    dump = run([require_tool("objdump"), "-d", "-M", "intel", "--no-show-raw-insn", binary]).stdout
    expected = [(int(address, 16), text.split()) for address, text
                in re.findall(r"^ +([0-9a-f]+):\t(.*)$", dump, re.MULTILINE)
                if start <= int(address, 16) <= last]
    assert [int(row["address"], 16) for row in rows] == [address for address, _ in expected]
    for row, (_, words) in zip(rows, expected):
        # objdump spells out the prefixes of a long nop, and takes a two-byte one for an xchg.
        assert row["text"].split()[0] in (*words, "nop"), (row, words)
        if words[0] == "call" and len(words) == 3:
            assert f"<{row['callee']}>" == words[2]
    lines = run([require_tool("addr2line"), "-e", binary, *(row["address"] for row in rows)]).stdout
    for row, line in zip(rows, lines.splitlines()):
        assert row.get("inlined") or row["line"] == int(re.search(r":(\d+)", line)[1]), row


@pytest.fixture(scope="module")
def native(module_prof, workloads):
    """A profile of a program that has since gone to `binary`."""
    ran = shutil.copy(workloads.program("loops.c"), module_prof.cwd / "loops")
    result = module_prof.collect([ran, 400], knobs=OFTEN)
    ran.unlink()
    result.binary = workloads.program("loops.c")
    return result


def test_native_assembly_needs_no_binary_and_agrees_with_objdump(native):
    [(title, rows)] = assembly(native, "run").items()
    assert title == "run in loops"
    assert_matches_objdump(rows, native.binary)
    assert {"apart", "puts@plt"} <= {row.get("callee") for row in rows}
    inner = [row for row in rows if row["loop-depth"] == 2]
    assert {row["inlined"] for row in inner} == {"mix"} and seconds(inner) > seconds(rows) / 2

    [function] = [row for row in native.rows("hotspots", "-inline-mode", "off")
                  if row["Function"] == "run"]
    assert seconds(rows) == pytest.approx(float(function["CPU Time"]), abs=1e-4)


def test_an_inlined_function_shows_its_part_of_the_caller(native):
    [(title, rows)] = assembly(native, "mix").items()
    first = marked_line("loops.c", "inlined loop")
    assert title == "run in loops" and {row["line"] for row in rows} <= {first, first + 1}


def test_assembly_is_in_every_format(native):
    options = ["-source-object", "function=run", "-group-by", "address"]
    texts = [row["text"] for row in heaviest(assembly(native, "run"))]
    rows = native.rows("hotspots", *options)
    assert list(rows[0])[:4] == ["Address", "Source Line", "Assembly", "CPU Time"]
    assert [row["Assembly"] for row in rows] == texts
    document = native.xml("hotspots", *options)
    assert [row.get("text") for row in document.iter("instruction")] == texts
    assert re.search(r"call 0x\w+ <apart>", native.report("hotspots", *options))


def test_native_loops_nest_and_a_callers_come_from_its_binary(native):
    outer, inner = loop("loops.c", "outer loop", "run"), loop("loops.c", "inlined loop", "mix")
    stacks = native.stacks("-loop-mode", "loop-and-function")
    assert_share(calling(stacks, "main", "run", outer, "mix", inner), stacks.through("main"), 0.9)

    rounds = loop("loops.c", "main loop", "main")
    stacks = native.stacks("-loop-mode", "loop-only", "-search-dir", native.binary.parent)
    assert_share(calling(stacks, rounds, outer, inner), stacks, 0.85)
    assert all(frame.startswith("[") for frames in stacks.weights for frame in frames)
    assert stacks.seconds == pytest.approx(native.stacks().seconds)


def test_another_build_of_the_binary_is_not_read(native, workloads):
    other = workloads.program("loops.c", "-O1").parent
    stacks = native.stacks("-loop-mode", "loop-only", "-search-dir", other)
    assert not stacks.through("*in main]").seconds


@pytest.mark.parametrize("report", ["summary", "hotspots", "top-down", "callstacks", "gprof-cc"])
def test_every_report_has_loops(native, report):
    assert loop("loops.c", "inlined loop", "mix") in native.report(report, "-loop-mode",
                                                                   "loop-and-function")


def test_jit_code_and_its_loops_on_every_jdk(prof, every_jdk, workloads):
    flags = ["-XX:-TieredCompilation", "-Xbatch", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=dontinline,Loops::apart",
             "-XX:CompileCommand=dontinline,Loops::run", "-XX:CompileCommand=inline,Loops::mix",
             "-XX:+PrintCompilation"]
    result = prof.collect(workloads.java(every_jdk, "Loops", 1000, flags=flags), knobs=OFTEN)

    title, rows = next(iter(assembly(result, "Loops.run").items()))
    number = re.fullmatch(r"C2 compilation (\d+) of Loops.run\(long\)", title)[1]
    assert re.search(rf"^ *\d+ +{number} .* Loops::run ", result.process.stdout, re.MULTILINE)
    assert "Loops.apart" in {row.get("callee") for row in rows}
    assert not any(row["text"].startswith(".byte") for row in rows)
    inlined = [row for row in rows if row.get("inlined") == "Loops.mix"]
    assert {row["line"] for row in inlined} == {marked_line("Loops.java", "calling line")}
    assert seconds(inlined) > seconds(rows) / 2

    # Every sample is at the start of an instruction, and has that instruction's line.
    own = assembly(result, "Loops.mix")
    lines = {row["address"]: row.get("line") for body in own.values() for row in body}
    sampled = result.rows("hotspots", "-group-by", "address,source-line",
                          "-filter", "function=Loops.mix", "-filter", "module=*Compiled*")
    assert title in own and len(sampled) > 1
    assert all(str(lines[row["Address"]] or "") == row["Source Line"] for row in sampled)

    stacks = result.stacks("-loop-mode", "loop-and-function")
    nest = [name for mark, method in [("main loop", "main"), ("outer loop", "run"),
                                      ("inlined loop", "mix")]
            for name in (f"Loops.{method}", loop("Loops.java", mark, f"Loops.{method}"))]
    assert_share(calling(stacks, *nest), stacks.through("Loops.main"), 0.75)


def test_each_compilation_of_a_method_is_listed_without_the_agent(prof, workloads):
    flags = ["-Xbatch", "-XX:CompileCommand=dontinline,Loops::mix",
             "-XX:Tier4InvocationThreshold=150000", "-XX:Tier4CompileThreshold=2000000000",
             "-XX:Tier4BackEdgeThreshold=2000000000"]
    result = prof.collect(workloads.java(jdks.system_jdk(), "Loops", 500, flags=flags),
                          knobs={**OFTEN, "java-agent": "off"})
    bodies = assembly(result, "Loops.mix")
    assert {title[:2] for title, rows in bodies.items() if rows[0].get("text")} == {"C1", "C2"}
    classes = result.rows("hotspots", "-loop-mode", "loop-only", "-group-by", "class")
    assert "Loops" in [row["Class"] for row in classes]


def test_the_hot_line_and_loop_of_matrix_multiplication(prof):
    name, method = "MatrixMultiplication.java", "MatrixMultiplication.multiplyNaive"
    result = prof.collect([jdks.system_jdk().java, "-cp", ".", "MatrixMultiplication",
                           *[500] * 4], cwd=prof.samples, knobs=OFTEN)
    line = sample_line(prof, name, "sum += a[i][k] * b[k][j]")
    rows = result.rows("hotspots", "-source-object", f"function={method}")
    assert "multiplyNaive(" in rows[0]["Source"]
    assert max(rows, key=lambda row: float(row["CPU Time"] or 0))["Source Line"] == str(line)
    assert any("mul" in row["text"] and row["line"] == line
               for row in heaviest(assembly(result, method)))
    stacks = result.stacks("-loop-mode", "loop-and-function")
    nest = [f"[Loop at line {line - back} in {method}]" for back in (4, 3, 1)]
    assert_share(calling(stacks, method, *nest), stacks.through(method), 0.8)


def test_the_hot_line_and_loop_of_matrix(prof):
    result = prof.collect([prof.samples / "matrix", 400], knobs=OFTEN)
    line = sample_line(prof, "matrix.c", "product[i * size + j] +=")
    rows = result.rows("hotspots", "-source-object", "function=multiply_naive")
    hottest = max(rows, key=lambda row: float(row["CPU Time"] or 0))
    assert int(hottest["Source Line"]) in (line - 1, line)
    assert_matches_objdump(heaviest(assembly(result, "main")), prof.samples / "matrix")
    stacks = result.stacks("-loop-mode", "loop-only", "-filter", "stack=*multiply_naive*")
    nest = [f"[Loop at line {line - back} in multiply_naive]" for back in (3, 2, 1)]
    assert_share(calling(stacks, *nest), stacks, 0.85)


@pytest.mark.parametrize("option", ["-ring-buffer", "-rotate"])
def test_jit_code_is_in_late_results(prof, workloads, option):
    command = workloads.java(jdks.system_jdk(), "Loops", 10**9, flags=["-XX:-TieredCompilation"])
    process = prof.start("-collect", "hotspots", "-r", "r", option, 1, "-duration", 3.5, "-q",
                         "-knob", "sampling-interval=1", "--", *command)
    process.wait()
    results = sorted(prof.cwd.glob("r*"))
    assert len(results) >= (3 if option == "-rotate" else 1)
    late = prof.open(results[-2] if option == "-rotate" else results[0])
    assert all(row["text"] for row in heaviest(assembly(late, "Loops.mix")))
    assert late.stacks("-loop-mode", "loop-only").through("*in Loops.mix]").seconds


def test_a_snapshot_has_the_code(prof, workloads):
    steered = Steered(prof, workloads, interval_ms=10)
    steered.work()
    snapshot = prof.open(steered.command("snapshot").stdout.strip())
    steered.stop()
    stored = b"".join(path.read_bytes() for path in snapshot.path.rglob("*.seg"))
    assert b"CPCS" in stored
    snapshot.assert_whole()
