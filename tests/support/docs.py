"""The examples in the manual, for tests to run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def example(page, first_line):
    """The one fenced block of a page under docs/ that starts with `first_line`."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```\w*\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    [block] = [block for block in blocks if block.startswith(first_line)]
    return block
