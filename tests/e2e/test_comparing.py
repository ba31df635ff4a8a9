"""The difference and the sum of results, and -fail-if."""

import math

import pytest

from harness.made_results import make_result

RULE = "function=parse total>+10%"


def frames(program):
    return [{"name": "main", "module": program}, {"name": "parse", "module": program},
            {"name": "memcpy", "module": f"/lib{program}/libc.so.{len(program)}"},
            {"name": "-only-" + program, "module": program}]


@pytest.fixture
def new(prof):
    """`new` and `old` are two builds, sampled every millisecond."""
    make_result(prof, frames("/older"), [(1, 0, 1)] * 300 + [(1, 0, 1, 2)] * 100 + [(1, 0, 3)] * 4,
                name="old")
    return make_result(prof, frames("/new"), [(1, 0, 3)] * 9,
                       [(1, 0, 1, 2)] * 91 + [(1, 0, 1)] * 600, name="new")


def test_the_difference_pairs_functions_of_two_builds(new):
    rows = new.rows("hotspots", "-r", "old")
    assert list(rows[0])[:6] == ["Function", "Module", "Result 1:CPU Time", "Result 2:CPU Time",
                                 "Difference:CPU Time", "Sampling Error"]
    assert [(row["Function"], row["Difference:CPU Time"], row["Verdict"]) for row in rows] == [
        ("parse", "0.300000", "more"), ("memcpy", "-0.009000", ""),
        ("'-only-/new", "0.009000", "more"), ("'-only-/older", "-0.004000", "less")]
    assert float(rows[0]["Sampling Error"]) == pytest.approx(1.96 * math.sqrt(900) / 1000)
    assert [row["Change"] for row in rows] == ["100.000000", "-9.000000", "", "-100.000000"]
    assert " -0.009s " in new.report("hotspots", "-r", "old")

    [thread] = new.rows("hotspots", "-r", "old", "-group-by", "thread")
    assert (thread["Thread"], thread["Difference:CPU Time"]) == ("main", "0.296000")
    [least] = new.rows("hotspots", "-r", "old", "-sort-asc", "Difference", "-limit", "1")
    assert least["Function"] == "memcpy"


@pytest.mark.parametrize("first, second, are_paired", [
    ("libc-2.17.so", "libc.so.6", True), ("libfoo.so", "libfoo-1.2.so.1", True),
    ("app.solver", "other", True), ("libfoo-a.so", "libfoo-b.so", False),
    ("libfoo.so", "x", False)])
def test_versions_and_the_executables_name_do_not_part_rows(prof, first, second, are_paired):
    make_result(prof, [{"name": "work", "module": f"/{second}"}], [(1, 0)], name="old")
    new = make_result(prof, [{"name": "work", "module": f"/{first}"}], [(1, 0)], name="new")
    assert len(new.rows("hotspots", "-r", "old")) == (1 if are_paired else 2)


def test_the_difference_of_trees_is_of_totals(new):
    rows = new.rows("top-down", "-r", "old", "-limit", "3")
    assert [(row["Function Stack"], row["Difference:CPU Time:Total"]) for row in rows] == [
        ("Total", "0.296000"), (" main", "0.296000"), ("  parse", "0.291000")]


@pytest.mark.parametrize("report, keys", [
    ("hotspots", "function"), ("hotspots", "thread,source-line"), ("top-down", "thread")])
@pytest.mark.parametrize("normalize", [[], ["-normalize=percent"], ["-normalize=ops:3,7"]])
def test_the_formats_of_a_difference_agree(new, report, keys, normalize):
    arguments = (report, "-r", "old", "-group-by", keys, *normalize)
    table = new.json(*arguments)["difference"]
    differences = [row["difference"] for row in table["rows"]]
    assert [float(change.get("difference")) for change in new.xml(*arguments).iter("change")
            ] == differences
    assert [float(value) for row in new.rows(*arguments) for title, value in row.items()
            if title.startswith("Difference:")] == differences
    whole = sum(differences) if report == "hotspots" else differences[0]
    assert whole == pytest.approx(table["first"] - table["second"], abs=1e-5)


def test_normalizing(new):
    def parse(how):
        table = new.json("hotspots", "-r", "old", "-normalize", how)["difference"]
        [row] = [row for row in table["rows"] if row["function"] == "parse"]
        return table["unit"], row

    unit, row = parse("ops:2000,1000")
    assert (unit, row["first"], row["second"], row["difference"]) == ("ns/op", 3e5, 3e5, 0)
    unit, row = parse("percent")
    shares = 600 / 700, 300 / 404
    assert unit == "percent" and row["difference"] == pytest.approx(100 * (shares[0] - shares[1]))
    binomial = sum(p * (1 - p) / n for p, n in zip(shares, (700, 404)))
    assert row["error"] == pytest.approx(196 * math.sqrt(binomial))


@pytest.mark.parametrize("arguments, status, message", [
    ([RULE], 3, "holds: 0.691s against 0.400s, a change of 72.8%"),
    (["function=parse total>+65%"], 0, "not beyond sampling error"),
    (["function=parse total>+80%"], 0, "does not hold"),
    (["function=parse total<-10%"], 0, "does not hold"),
    (["function=parse self>+65%"], 3, "holds"),
    (["function=main self>+10%"], 2, "matches no sample"),
    (["function=pa* total > 10%"], 3, "holds"),
    (["total>+10%"], 3, "holds"),
    (["module=libc* total>+10%"], 0, "does not hold"),
    ([RULE, "-normalize", "ops:2,1"], 0, "does not hold"),
    ([RULE, "-filter", "function=memcpy"], 0, "does not hold"),
    ([RULE, "-fail-if", "total<-1%"], 3, "does not hold"),
    (["function=absent total>+10%"], 2, "matches no sample"),
    (["function=-only* self>+10%"], 2, "too few samples"),
    (["function=parse total>+10"], 1, "write it as"),
    (["function=parse >+10%"], 1, "write it as"),
    (["parse total>+10%"], 1, "write it as"),
    ([RULE, "-normalize", "ops:0,1"], 1, "-normalize takes"),
    ([RULE, "-merge"], 1, "compares two results"),
])
def test_conditions(prof, new, arguments, status, message):
    process = prof.run("-R", "hotspots", "-r", "new", "-r", "old", "-fail-if", *arguments,
                       status=status)
    assert message in process.stderr


def test_a_merge_is_the_sum_of_runs_in_a_row(new):
    rows = new.rows("hotspots", "-r", "old", "-r", "new", "-merge", "-group-by", "process")
    assert [row["CPU Time"] for row in rows] == ["0.700000", "0.700000", "0.404000"]
    assert new.rows("hotspots", "-r", "new", "-merge")[0]["CPU Time"] == "1.200000"
    bins = new.rows("timeline", "-r", "old", "-merge", "-limit", "2")
    assert [(row["Bin End Time"], row["CPU Time:Self"]) for row in bins] == [
        ("1.000000", "0.700000"), ("2.000000", "0.404000")]
    assert new.json("summary", "-r", "old", "-merge")["quality"]["samples"]["value"] == 1104


def test_fail_if_passes_equal_runs_and_fails_a_planted_regression(prof, workloads):
    """With 2,500 samples a run, chance would need over 3 sigma either way, and a timer has less."""
    program = workloads.program("regression.c")
    old, same, slower = (prof.collect([program, seconds], knobs={"sampling-interval": 0.4})
                         for seconds in (1, 1, 1.3))

    def check(result, rule, status):
        prof.run("-R", "hotspots", "-r", result.path, "-r", old.path, "-fail-if", rule,
                 status=status)

    check(same, RULE, 0)
    check(slower, RULE, 3)
    check(slower, "function=steady total>+10%", 0)
    assert slower.rows("hotspots", "-r", old.path)[0]["Function"] == "scan"
