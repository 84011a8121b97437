"""YAML as a tree that keeps each value's raw text and position.

The tree is built from the parser's events rather than by PyYAML's composer, so that
the limits apply as it grows and no nesting can overflow the stack.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from gen.diagnostics.findings import Finding, Ref, Source, Span
from gen.spec import limits
from gen.spec.text import Unreadable
from gen.spec.yaml_loader import Loader

_TOO_DEEP = f"the spec is nested more than {limits.NESTING} levels deep"
_CORE_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|merge)")
_LOOKALIKE_SPACE = re.compile(r" *([\w-]+:)?[\xa0\u2000-\u200b\u202f\u3000]")
_SLASH_COMMENT = re.compile(r"[ \t]*/[/*]")
_UNQUOTED_TYPE = re.compile(r"""[{,][^"'{]*?:\s*(\w+\[[^}]*\])""")


@dataclass(slots=True)
class Scalar:
    span: Span
    text: str
    plain: bool  # unquoted, so it may also be read as a number, a bool or null

    @property
    def is_null(self) -> bool:
        return self.plain and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(slots=True)
class YamlList:
    span: Span
    items: list[Value]


@dataclass(slots=True)
class YamlMapping:
    span: Span
    entries: dict[str, tuple[Scalar, Value]]


Value = Scalar | YamlList | YamlMapping


@dataclass(slots=True)
class _OpenCollection:
    """A list or mapping being read, and the counts of the file when it began."""

    event: Any
    children: list[Value]
    values: int
    characters: int
    height: int = 0


def parse(source: Source) -> tuple[Value, list[Finding]]:
    """The file's one document, and its duplicate keys. Raises `Unreadable`."""
    builder = _Builder(source)
    try:
        loader = Loader(source.text)
        while (event := loader.get_event()) is not None:
            builder.add_event(event)
    except yaml.YAMLError as error:
        raise Unreadable(_syntax_finding(source, error)) from None
    documents = [d for d in builder.documents if not isinstance(d, Scalar) or d.text]
    if not documents:
        builder.stop("syntax", Span(), "the file is empty", "add `start` and `nodes`")
    if documents[1:]:
        message = "the file holds more than one YAML document"
        builder.stop("syntax", documents[1].span, message, "keep one graph per file")
    return documents[0], builder.findings


class _Builder:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self.documents: list[Value] = []
        self.open: list[_OpenCollection] = []
        self.siblings = self.documents
        # By anchor: the value and its size in values, characters and levels, or None
        # while it is still being read.
        self.anchors: dict[str, tuple[Value, int, int, int] | None] = {}
        self.values = self.characters = 0

    def stop(self, rule: str, span: Span, message: str, help: str) -> NoReturn:
        raise Unreadable(Finding(rule, self.source, span, message, help))

    def add_event(self, event: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            self._scalar(event)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            self._begin(event)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            self._end(event)
        elif kind is yaml.AliasEvent:
            self._alias(event)
        if self.values > limits.VALUES or self.characters > limits.CHARACTERS:
            message = (
                f"with its aliases expanded, the spec has more than {limits.VALUES:,} "
                f"values or {limits.CHARACTERS:,} characters"
            )
            self.stop("too-large", _span(event), message, "split it into several specs")

    def _scalar(self, event: Any) -> None:
        plain = not event.style
        if event.tag is not None:
            self._check_tag(event)
            plain = not event.tag.endswith(("!", "str"))
        value = Scalar(_span(event), event.value, plain)
        self.siblings.append(value)
        self.values += 1
        self.characters += len(event.value)
        if event.anchor is not None:
            self.anchors[event.anchor] = (value, 1, len(event.value), 0)

    def _check_tag(self, event: Any) -> None:
        if not _CORE_TAG.fullmatch(event.tag):
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            message = f"the YAML tag `{tag}` is not allowed"
            self.stop("syntax", _span(event), message, "remove it, or quote the text")

    def _begin(self, event: Any) -> None:
        if event.tag is not None:
            self._check_tag(event)
        self._check_depth(event, 1)
        self.siblings = []
        self.open.append(
            _OpenCollection(event, self.siblings, self.values, self.characters)
        )
        self.values += 1
        if event.anchor is not None:
            self.anchors[event.anchor] = None

    def _check_depth(self, event: Any, height: int) -> None:
        """Refuse a value that would nest too deep here, and record its height."""
        if len(self.open) + height > limits.NESTING:
            self.stop("too-large", _span(event), _TOO_DEEP, "flatten it")
        if self.open and height > self.open[-1].height:
            self.open[-1].height = height

    def _end(self, event: Any) -> None:
        done = self.open.pop()
        self.siblings = self.open[-1].children if self.open else self.documents
        self._check_depth(done.event, done.height + 1)
        span = _span(done.event, event)
        if type(event) is yaml.SequenceEndEvent:
            value: Value = YamlList(span, done.children)
        else:
            value = YamlMapping(span, self._entries(done.children))
        self.siblings.append(value)
        if done.event.anchor is not None:
            size = self.values - done.values, self.characters - done.characters
            self.anchors[done.event.anchor] = (value, *size, done.height + 1)

    def _alias(self, event: Any) -> None:
        name = event.anchor
        if name not in self.anchors:
            help = f"define `&{name}` above it, or quote the text"
            self.stop("syntax", _span(event), f"the alias `*{name}` is unknown", help)
        if (known := self.anchors[name]) is None:
            message = f"the alias `*{name}` contains itself, so it never ends"
            self.stop("too-large", _span(event), message, "write the value out")
        value, values, characters, height = known
        self._check_depth(event, height)
        self.siblings.append(value)
        self.values += values
        self.characters += characters

    def _entries(self, children: list[Value]) -> dict[str, tuple[Scalar, Value]]:
        own: dict[str, tuple[Scalar, Value]] = {}
        merged: dict[str, tuple[Scalar, Value]] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                self.stop("syntax", key.span, "a key must be text", "quote it")
            if key.text == "<<" and key.plain:
                for table in value.items if isinstance(value, YamlList) else [value]:
                    if not isinstance(table, YamlMapping):
                        message = "only a mapping can be merged with `<<`"
                        self.stop("syntax", key.span, message, "write `<<: *anchor`")
                    for name, entry in table.entries.items():
                        merged.setdefault(name, entry)
            elif key.text in own:
                self._duplicate(key, own[key.text][0])
            else:
                own[key.text] = (key, value)
        return merged | own if merged else own

    def _duplicate(self, key: Scalar, first: Scalar) -> None:
        message = f"the key `{key.text}` appears twice"
        help = "keep one, or rename the other"
        also = (Ref("first here", first.span),)
        self.findings.append(
            Finding("duplicate-key", self.source, key.span, message, help, also=also)
        )


def _span(event: Any, last: Any = None) -> Span:
    start, end = event.start_mark, (last or event).end_mark
    length = end.column - start.column if start.line == end.line else 1
    return Span(start.line + 1, start.column + 1, length or 1)


def _slash_comment(source: Source, line: int) -> Span | None:
    """YAML takes such a comment for text, and fails up to two lines later."""
    for number in range(max(line - 2, 1), line + 1):
        if found := _SLASH_COMMENT.match(source.line(number)):
            return Span(number, found.end() - 1, 2)
    return None


def _lookalike_space(source: Source, line: int) -> Span | None:
    """A no-break or wide space after a key or in an indent.

    The line before is searched too, since YAML often reports the error a line late.
    """
    for number in range(max(line - 1, 1), line + 1):
        if found := _LOOKALIKE_SPACE.match(source.line(number)):
            return Span(number, found.end())
    return None


def _syntax_finding(source: Source, error: yaml.YAMLError) -> Finding:
    if isinstance(error, yaml.reader.ReaderError):
        code = error.character if isinstance(error.character, int) else 0
        span = source.span_at(max(source.text.find(chr(max(code, 0))), 0))
        message = f"the file holds the control character U+{code:04X}"
        return Finding("syntax", source, span, message, "remove it")
    mark = getattr(error, "problem_mark", None)
    span = Span(mark.line + 1, mark.column + 1) if mark else Span()
    line = source.line(span.line)
    problem = " ".join(
        filter(None, (getattr(error, key, None) for key in ("problem", "context")))
    )
    if "maximum nesting depth" in problem:  # libyaml reads ahead, and may see it first
        return Finding("too-large", source, span, _TOO_DEEP, "flatten it")
    message, help = problem, "check the indentation, brackets and quotes up to here"
    if "\t" in line[: len(line) - len(line.lstrip())]:
        message, help = "a tab is used for indentation", "indent with spaces"
    elif line.startswith("```"):
        message, help = "a Markdown fence is not YAML", "remove both fence lines"
    elif comment := _slash_comment(source, span.line):
        span, help = comment, "remove it, or start it with `#`"
        message = "YAML and JSON have no `//` or `/*` comments"
    elif odd := _lookalike_space(source, span.line):
        span, help = odd, "replace it with an ordinary space"
        message = "this looks like a space, but YAML takes it for text"
    elif found := _UNQUOTED_TYPE.search(line[:1000]):
        written = found[1].rsplit(", default", 1)[0]
        message = "square brackets inside `{...}` start a YAML list"
        help = f'quote it: "{written}"'
    elif "mapping values are not allowed" in problem:
        help = "if this text holds `: `, quote it; if not, check the indentation"
    also: tuple[Ref, ...] = ()
    begun = getattr(error, "context_mark", None)
    if begun and begun.line + 1 != span.line and message == problem:
        also = (Ref("it began here", Span(begun.line + 1, begun.column + 1)),)
    return Finding("syntax", source, span, message, help, also=also)
