"""A file's bytes as text, however it was saved."""

import codecs
import re

from gen.diagnostics.findings import Finding, Source, Span
from gen.spec import limits

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_JSON_ONLY = re.compile(
    r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|[\x7f-\x9f\u2028\u2029]",
    re.IGNORECASE,
)


class Unreadable(Exception):
    """Nothing more can be learnt from this file."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def decode(path: str, data: bytes) -> Source:
    if len(data) > limits.FILE_BYTES:
        message = f"the file is larger than {limits.FILE_BYTES:,} bytes"
        help = "split the graph into several specs"
        raise Unreadable(Finding("too-large", Source(path, ""), Span(), message, help))
    encoding = _encoding(data)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        source = Source(path, data.decode(encoding, "replace"))
        span = source.span_at(len(data[: error.start].decode(encoding, "replace")))
        message = f"the file is not valid {encoding.upper()} text"
        finding = Finding("syntax", source, span, message, "save it as UTF-8")
        raise Unreadable(finding) from None
    if path.lower().endswith(".json"):
        text = _JSON_ONLY.sub(_as_yaml_escape, text)
    return Source(path, text)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"


def _as_yaml_escape(match: re.Match[str]) -> str:
    """JSON is YAML, but for surrogate pairs and a few characters left unescaped."""
    if match[1]:
        return bytes.fromhex(match[1] + match[2]).decode("utf-16-be")
    return match[0] if match[0] == "\\\\" else f"\\u{ord(match[0]):04x}"
