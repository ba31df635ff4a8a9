"""The man page, as groff renders it."""

import re

import pytest

from harness.needs import require_tool
from harness.process import run


@pytest.fixture(scope="module")
def page(build):
    process = run([require_tool("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=100n",
                   build / "share/man/man1/prof.1"])
    assert process.stderr == "", "groff has warnings"
    return process.stdout


def squeezed(text):
    return "".join(text.split())


def test_all_that_the_help_says_is_in_the_page(prof, page):
    actions = re.findall(r"^  -([a-z-]+)", prof.run("-help").stdout, re.MULTILINE)
    assert "collect" in actions
    for action in actions:
        text = prof.run("-help", action).stdout
        section = re.search(rf"^   -{action}[ ,\n].*?(?=^ {{0,3}}\S)", page, re.M | re.S)[0]
        for option in re.findall(r"^  -(?:\[no-\])?([a-z-]+)", text, re.MULTILINE):
            assert option == "quiet" or re.search(rf"[-\]]{option}[ ,\n]", section), action
        # Descriptions, values, knobs and examples, wherever their lines break.
        for line in text.splitlines():
            if line.startswith(" "):
                assert squeezed(line) in squeezed(page), action


def test_the_page_has_nothing_hidden_or_unfilled(prof, page):
    assert prof.run("-version").stdout.strip() in page
    assert not re.search(r"@[A-Z_]+@|agent-token|serve-remote|print-manual|-complete", page)


def test_the_files_that_the_page_names_exist(build, page):
    files = re.findall(r"\b(?:lib|include|share)/[\w./-]*[\w/]", page)
    assert len(files) >= 5
    assert [name for name in files if not (build / name).exists()] == []
