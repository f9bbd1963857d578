"""Reading XML as KBEngine authors save it.

The engine's TinyXML accepts several things that are not well-formed. lxml's recovering parser reads
those, and its error log tells them from the faults that the engine refuses too.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

from lxml import etree

from engine_host.errors import HostError

Element: TypeAlias = etree._Element

MAX_BYTES = 16 * 2**20

# The recovering parser would lose or mangle these spellings, so they are tidied first.
_LOOSE = re.compile(
    rb"(?P<keep><!\[CDATA\[.*?(?:\]\]>|\Z))"
    rb"|(?P<comment><!--.*?(?:-->|\Z))"
    rb"|(?P<tag><[A-Za-z_\x80-\xff][^\s<>/]*+\s(?:\"[^\"]*+\"|'[^']*+'|[^<>\"'])*+>)"
    rb"|(?P<ampersand>&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);))",
    re.DOTALL,
)
_ATTRIBUTE_VALUE = re.compile(rb"(=\s*+)(\"[^\"]*\"|'[^']*'|[^\s/>\"']++)")
_LATE_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf)?((?:\s|<!--\n*-->)++)(<\?xml[^>]*>)")
_TOLERATED = {"ERR_DOCUMENT_END"}  # A second root, or text after the first.
_DECLARATION = re.compile(r"\A\ufeff*(<\?xml[^>]*>)?")
_OTHER_ENCODING = re.compile(rb"\xff\xfe|\xfe\xff|<\?xml[^>]*?encoding\s*=\s*[\"'](?!utf-?8)", re.IGNORECASE)
_UNDECODED = "\ufffd"
_LEADING_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_LEADING_INTEGER = re.compile(r"[+-]?[0-9]{1,400}")


def _tidy_value(match: re.Match[bytes]) -> bytes:
    equals, value = match.groups()
    quoted = value if value[:1] in b"\"'" else b'"' + value + b'"'
    return equals + _LOOSE.sub(_tidy, quoted.replace(b"<", b"&lt;")) + b" "


def _tidy(match: re.Match[bytes]) -> bytes:
    text = match.group()
    if match.lastgroup == "tag":
        return _ATTRIBUTE_VALUE.sub(_tidy_value, text)
    if match.lastgroup == "comment" and text.endswith(b"-->"):
        return b"<!--" + b"\n" * text.count(b"\n") + b"-->"  # The line numbers stay right.
    return b"" if match.lastgroup == "ampersand" else text


def _as_the_engine_reads(data: bytes) -> bytes:
    """It takes every file for UTF-8, whatever is declared, and minds other bytes only where it uses them."""
    text = data.decode(errors="replace")
    if _UNDECODED in text and _OTHER_ENCODING.match(data):
        return data
    return _DECLARATION.sub(lambda found: "\n" * found.group().count("\n"), text).encode()


def _decoded(element: Element, text: str) -> str:
    if _UNDECODED in text:
        path = Path(unquote(element.getroottree().docinfo.URL or "", errors="surrogateescape"))
        raise HostError(
            "the text is in an encoding other than UTF-8; save it as UTF-8", path, line_of(element)
        )
    return text


def read_xml(path: Path) -> Element:
    """Return the file's root element, without comments. No DTD or external entity is ever read."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HostError(f"cannot read the file: {error.strerror}", path) from None
    if len(data) > MAX_BYTES:
        raise HostError(f"an XML file may hold at most {MAX_BYTES // 2**20} MiB", path)
    if not data.strip():
        raise HostError("malformed XML: the file is empty", path, 1)
    parser = etree.XMLParser(
        recover=True, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        tidied = _as_the_engine_reads(_LATE_DECLARATION.sub(rb"\1\3\2", _LOOSE.sub(_tidy, data)))
        root = etree.fromstring(tidied, parser, base_url=quote(str(path), errors="surrogateescape"))
    except etree.XMLSyntaxError as error:
        raise HostError(f"malformed XML: {error.msg}", path, error.lineno) from None
    for fault in parser.error_log.filter_from_errors():
        if fault.type_name not in _TOLERATED and fault.domain_name != "NAMESPACE":
            raise HostError(f"malformed XML: {' '.join(fault.message.split())}", path, fault.line)
    if root is None:
        raise HostError("malformed XML: there is no root element", path, 1)
    for element in root.iter(etree.Element):
        _decoded(element, str(element.tag))
    return root


def text_of(element: Element | None) -> str:
    """The element's own text, trimmed, with inner runs of white space collapsed as the engine does."""
    if element is None or not element.text:
        return ""
    return re.sub(r"[ \t\r\n]+", " ", _decoded(element, element.text)).strip()


def line_of(element: Element) -> int | None:
    line = element.sourceline
    return line if isinstance(line, int) else None


def leading_integer(text: str) -> int | None:
    """Read an integer the C way: `10.5` is 10. None if the text does not start with one."""
    match = _LEADING_INTEGER.match(text)
    return int(match.group()) if match else None


def leading_number(text: str) -> float | None:
    """Read a number the C way: `0.5f` is 0.5. None if the text does not start with one."""
    match = _LEADING_NUMBER.match(text)
    return float(match.group()) if match else None
