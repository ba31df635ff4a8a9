"""The results in tests/e2e/fixtures, and their expected reports.

NAME.expected has a line `$ ARGUMENTS` for each report, and then its rows as CSV, with only the
columns and, of a summary, the rows that are to stay. An export is of collapsed stacks.
"""

import csv
import io
import re
import shlex

from harness import CHECKOUT

FIXTURES = CHECKOUT / "tests/e2e/fixtures"


def read_expected(path):
    """(arguments, header, rows) for each report."""
    blocks = re.split(r"^\$ (.*)\n", path.read_text(), flags=re.MULTILINE)[1:]
    for arguments, text in zip(blocks[::2], blocks[1::2]):
        header, *rows = csv.reader(io.StringIO(text))
        yield arguments, header, rows


def report_rows(prof, result, arguments, header):
    """Sorted, so that neither ties nor the order of columns matter."""
    is_export = arguments.startswith("-export")
    process = prof.run(*shlex.split(arguments), "-q", "-r", result,
                       *([] if is_export else ["-format", "csv"]))
    if is_export:
        return sorted(line.rsplit(" ", 1) for line in process.stdout.splitlines())
    rows = csv.DictReader(io.StringIO(process.stdout, newline=""))
    return sorted([row[title] for title in header] for row in rows)
