"""A finding, and the positions in a spec that it points at."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gen.diagnostics.counterexample import Counterexample
from gen.diagnostics.rules import RULES
from gen.names import count

_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as YAML counts lines
_MOST_IN_FULL = 10
_PATH_ENDS = 12


class Span(NamedTuple):
    """A stretch of one line. Lines and columns count from 1."""

    line: int = 1
    column: int = 1
    length: int = 1


class Ref(NamedTuple):
    """A name, and where the spec wrote it."""

    name: str
    span: Span


@dataclass(frozen=True)
class Source:
    path: str  # as the user gave it
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def span_at(self, offset: int) -> Span:
        before = _LINE_BREAK.split(self.text[:offset])
        return Span(len(before), len(before[-1]) + 1)


@dataclass(frozen=True)
class Finding:
    rule: str
    source: Source
    span: Span
    message: str
    help: str
    node: str | None = None
    path: tuple[str, ...] = ()  # the shortest route that shows it
    also: tuple[Ref, ...] = ()  # other places, each with a few words on its part
    only_warns: bool = False  # whatever its rule, since such a spec has always built
    example: Counterexample = ()  # a run along `path`, if one is known
    user_rule: str | None = None  # the name of the user's rule that it is about
    other_nodes: tuple[str, ...] = ()  # that have the same fault, by the same cause
    # The index in `path` of the node that a cancel leaves.
    cancelled_at: int | None = None

    @property
    def nodes(self) -> tuple[str, ...]:
        return () if self.node is None else (self.node, *self.other_nodes)

    @property
    def severity(self) -> str:
        return "warning" if self.only_warns else RULES[self.rule].severity

    @property
    def is_error(self) -> bool:
        return self.severity == "error"


def in_brief(findings: Iterable[Finding]) -> set[int]:
    """The `id` of each finding of a route that comes after many of its rule in its file."""
    seen: Counter[tuple[str, str, str | None]] = Counter()
    found = set()
    for finding in (x for x in findings if x.path):
        seen[kind := (finding.source.path, finding.rule, finding.user_rule)] += 1
        if seen[kind] > _MOST_IN_FULL:
            found.add(id(finding))
    return found


def route(finding: Finding) -> str:
    """Its path in words, less the middle of a long one."""
    path, at = list(finding.path), finding.cancelled_at
    if at is not None:
        path[at] += " (cancelled)"
    if (skipped := len(path) - 2 * _PATH_ENDS) > 1:
        hides = at is not None and 0 <= at - _PATH_ENDS < skipped
        path[_PATH_ENDS:-_PATH_ENDS] = [f"({skipped} more{', with a cancel' * hides})"]
    return " -> ".join(path)


def tally(findings: Sequence[Finding]) -> str:
    errors = sum(finding.is_error for finding in findings)
    warnings = len(findings) - errors
    return count(errors, "error") + (
        f", {count(warnings, 'warning')}" if warnings else ""
    )
