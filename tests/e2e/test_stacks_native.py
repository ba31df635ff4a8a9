"""Native stacks and names, wherever a build keeps its unwind rules and symbols."""

import lzma
import re
import shutil

import pytest

from harness.checks import OFTEN, assert_share, calling, finished, marked_line
from harness.needs import require_tool
from harness.process import run

BALANCE = "books::Ledger<double>::balance"


def objcopy(*arguments):
    run([require_tool("objcopy"), *arguments])


def assert_ledger(result, *chain):
    """Nearly all of the program's time is in `chain`, on whole stacks."""
    stacks = result.stacks()
    assert_share(calling(finished(stacks), *chain).through("__libc_start_main*"), stacks, 0.9)


@pytest.fixture
def ledger(workloads, tmp_path):
    return shutil.copy(workloads.program("ledger.cpp"), tmp_path / "ledger")


def test_inlined_functions_cxx_names_and_lines(prof, ledger):
    result = prof.collect([ledger], knobs=OFTEN)
    assert_ledger(result, "main", "audit", BALANCE, "books::add_up")
    hottest = result.json("hotspots")["hotspots"]["rows"][0]
    assert (hottest["full-name"], hottest["module"]) == ("books::add_up(double)", "ledger")
    assert hottest["file"].endswith("ledger.cpp")
    assert hottest["lines"][0]["number"] == marked_line("ledger.cpp", "hot")
    assert f"{BALANCE}(char const*, double) const" in result.report("top-down", "-format", "json")


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_separate_debug_file(prof, ledger, folder):
    debug_file = ledger.parent / folder / "ledger.debug"
    debug_file.parent.mkdir(exist_ok=True)
    objcopy("--only-keep-debug", ledger, debug_file)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug_file}", ledger)
    assert_ledger(prof.collect([ledger], knobs=OFTEN), "main", "audit", BALANCE, "books::add_up")


def test_the_debug_file_of_another_build_gives_no_names(prof, workloads, ledger):
    debug_file = ledger.with_suffix(".debug")
    objcopy("--only-keep-debug", ledger, debug_file)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug_file}", ledger)
    objcopy("--only-keep-debug", workloads.program("ledger.cpp", "-O1"), debug_file)
    result = prof.collect([ledger], knobs=OFTEN)
    assert_ledger(result, "func@0x*", "func@0x*", "func@0x*")
    assert result.json("summary")["quality"]["unnamed.native"]["percent"] > 80


def test_mini_debug_info(prof, ledger):
    symbols = ledger.with_suffix(".symbols")
    objcopy("--only-keep-debug", ledger, symbols)
    objcopy("--strip-debug", symbols)
    symbols.write_bytes(lzma.compress(symbols.read_bytes()))
    objcopy("--strip-all", f"--add-section=.gnu_debugdata={symbols}", ledger)
    assert_ledger(prof.collect([ledger], knobs=OFTEN), "main", "audit", BALANCE)


@pytest.mark.parametrize("is_separate", [False, True], ids=["inside", "separate"])
def test_only_debug_frame(prof, workloads, ledger, is_separate):
    shutil.copy(workloads.program("ledger.cpp", "-fno-exceptions",
                                  "-fno-asynchronous-unwind-tables"), ledger)
    assert b".debug_frame\0" in ledger.read_bytes()
    if is_separate:
        objcopy("--only-keep-debug", ledger, f"{ledger}.debug")
        objcopy("--strip-all", f"--add-gnu-debuglink={ledger}.debug", ledger)
    result = prof.collect([ledger], knobs=OFTEN)
    assert_ledger(result, "main", "audit", BALANCE, "books::add_up")
    assert result.json("summary")["quality"]["scanned"]["percent"] < 5


def test_signal_frames(prof, workloads):
    stacks = prof.collect([workloads.program("signal_frames.c")], knobs=OFTEN).stacks()
    whole = calling(finished(stacks), "main", "interrupted", "*", "outer_handler")
    assert_share(whole, stacks.through("outer_handler"), 0.99)
    assert_share(whole.through("outer_handler", "*raise", "inner_handler"),
                 stacks.through("inner_handler"), 0.99)


def test_a_handler_on_an_alternate_stack_has_no_false_root(prof, workloads):
    stacks = prof.collect([workloads.program("signal_frames.c"), "alternate"], knobs=OFTEN).stacks()
    handling = stacks.through("outer_handler")
    pattern = re.compile(r"(\[truncated\]|_start;.*;main);interrupted;[^;]+;outer_handler")
    assert_share(handling.where(lambda frames: pattern.match(";".join(frames))), handling, 0.99)
