"""The lines of a source as they are shown, with a finding's place picked out."""

from typing import NamedTuple

from gen.diagnostics.findings import Finding, Source, Span
from gen.names import printable

_WINDOW = 120  # of a very long line, such as minified JSON


class Excerpt(NamedTuple):
    """One line, split round a span."""

    number: int
    before: str
    inside: str
    after: str
    remark: str = ""  # on the part that the span plays


def excerpt(source: Source, span: Span, remark: str = "") -> Excerpt:
    line, at = source.line(span.line), span.column - 1
    first = max(0, at - _WINDOW // 2) if len(line) > _WINDOW else 0
    last = first + _WINDOW
    end = min(at + span.length, last)
    before, inside, after = (
        printable(part.replace("\t", "    "))
        for part in (line[first:at], line[at:end], line[end:last])
    )
    before, after = "..." * (first > 0) + before, after + "..." * (last < len(line))
    return Excerpt(span.line, before, inside, after, remark)


def excerpts(finding: Finding) -> list[Excerpt]:
    """Its own place and the others that it names, in the order of the file."""
    places = [(finding.span, ""), *((ref.span, ref.name) for ref in finding.also)]
    return [excerpt(finding.source, *place) for place in sorted(places)]


class Stretch(NamedTuple):
    """The lines from a span's own to `last`."""

    source: Source
    span: Span
    last: int

    def lines(self, most: int) -> list[Excerpt]:
        first = self.span.line
        rest = range(first + 1, min(self.last + 1, first + most))
        return [
            excerpt(self.source, x) for x in (self.span, *(Span(n, 1, 0) for n in rest))
        ]


def block(source: Source, span: Span) -> Stretch:
    """A key of a spec, and the lines below it that are indented further."""

    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    own, last = indent(source.line(span.line)), span.line
    for number, line in enumerate(source.lines[span.line :], span.line + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if indent(line) <= own:
                break
            last = number
    return Stretch(source, span, last)
