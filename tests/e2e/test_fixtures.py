"""Results that earlier releases made still open, and report what they did then."""

import re

import pytest

from harness import CHECKOUT
from harness.kept_results import FIXTURES, read_expected, report_rows

EXPECTED = sorted(FIXTURES.glob("format-*/*.expected"))


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_kept_result_reports_as_it_did(prof, path):
    result = path.with_suffix("")
    prof.open(result).assert_whole()
    for arguments, header, expected in read_expected(path):
        rows = report_rows(prof, result, arguments, header)
        if "summary" in arguments:  # which may gain items
            rows = [row for row in rows if row in expected]
        assert expected and rows == expected, arguments


def test_the_present_format_has_results_with_every_kind_of_chunk(prof):
    result = prof.collect(["true"], "-q")
    version = (result.path / "format").read_text().split()[1]
    stored = b"".join(path.read_bytes() for path in (FIXTURES / f"format-{version}").rglob("*")
                      if path.suffix == ".seg" or path.name == "names")
    tags = re.findall(r"`([A-Z]{4})`", (CHECKOUT / "docs/result-format.md").read_text())
    assert tags and [tag for tag in tags if tag.encode() not in stored] == []
