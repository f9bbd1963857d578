"""The dashboard's files, which the server and the report share."""

from __future__ import annotations

from pathlib import Path

import msgspec

STATIC = Path(__file__).with_name("static")


def fill_page(head: str, data: object) -> bytes:
    """The page, with the tags that load its code and the data that the code starts from."""
    # No text in the data can then end its script element.
    inert = msgspec.json.encode(data).replace(b"<", rb"\u003c")
    before, between, after = _PAGE.split("{}")
    return (before + head + between).encode() + inert + after.encode()


_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>engine-host</title>
<link rel="icon" href="data:,">
{}
</head>
<body>
<noscript>This page draws its charts with JavaScript.</noscript>
<script type="application/json" id="data">{}</script>
</body>
</html>
"""
