"""Decoding a spec file's bytes, in UTF-8, UTF-16 or UTF-32."""

import json
import re

from gen.diagnostics.findings import Finding, Source, Span
from gen.spec import limits

_JSON_ONLY = re.compile(
    r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})|[\x7f-\x9f\u2028\u2029]",
    re.IGNORECASE,
)


class Unreadable(Exception):
    """A fault that stops the reading of a file."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def decode(path: str, data: bytes) -> Source:
    if len(data) > limits.FILE_BYTES:
        message = f"the file is larger than {limits.FILE_BYTES:,} bytes"
        help = "split the graph into several specs"
        raise Unreadable(Finding("too-large", Source(path, ""), Span(), message, help))
    encoding = json.detect_encoding(data)  # YAML marks its encoding as JSON does
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        source = Source(path, data.decode(encoding, "replace"))
        rest = len(error.object) - error.start  # its `object` may lack the BOM
        span = source.span_at(len(data[:-rest].decode(encoding)))
        message = f"the file is not valid {error.encoding.upper()} text"
        finding = Finding("syntax", source, span, message, "save it as UTF-8")
        raise Unreadable(finding) from None
    if path.lower().endswith(".json"):
        text = _JSON_ONLY.sub(_as_yaml_escape, text)
    return Source(path, text)


def _as_yaml_escape(match: re.Match[str]) -> str:
    """Rewrite what JSON allows and YAML does not: surrogate pairs, and raw controls."""
    if match[1]:
        return bytes.fromhex(match[1] + match[2]).decode("utf-16-be")
    return match[0] if match[0] == "\\\\" else f"\\u{ord(match[0]):04x}"
