"""Telling which node or field each key that the reader refused belongs to."""

from bisect import bisect_right
from collections.abc import Iterator

from gen.diagnostics.findings import Span
from gen.diagnostics.unread import placed
from gen.spec.document import Value, YamlMapping
from gen.spec.schema import DEFINITIONS
from gen.spec.sections import Section

_KEYS = {key for part in DEFINITIONS.values() for key in part.get("properties", ())}
_OF_THE_GRAPH = set(DEFINITIONS["graph"]["properties"]) - set(
    DEFINITIONS["node"]["properties"]
)


class Refusals:
    """Made once the parts of a spec that all its nodes share have been read."""

    def __init__(self, graph: Section) -> None:
        self.graph, self.reader = graph, graph.reader
        self.shared = set(self.reader.unread)
        self.found: set[str] = set()

    def claim(self, node: str) -> None:
        """Give the node the keys refused since the last, so the next starts afresh."""
        own = (self.reader.unread & _KEYS) - self.shared
        self.reader.unread -= own
        self.found.update(own, (placed(key, node) for key in own))

    def unread(self) -> frozenset[str]:
        """The value of `Graph.unread`."""
        found = self.found | self.reader.unread
        shared = self.reader.unread - {"reducer", "duplicate"}  # these are placed below
        found.update(placed(key, None) for key in shared)
        if "reducer" in self.reader.unread:
            spans = [finding.span for finding in self.reader.findings]
            fields = {name for top, name in self._places(spans) if top == "state"}
            found.update(placed("reducer", name) for name in fields or [None])
        # The second of two equal keys is dropped, and it may have held anything.
        twice = [f.span for f in self.reader.findings if f.rule == "duplicate-key"]
        for top, name in set(self._places(twice)):
            if top == "state" and name is not None:
                found.update(("reducer", placed("reducer", name)))
            elif top and top in {"on_error", *_OF_THE_GRAPH} - {"nodes"}:
                found.update((top, placed(top, None)))
            else:
                node = name if top == "nodes" else None
                keys = {"duplicate", *_KEYS} - _OF_THE_GRAPH
                found.update(keys, (placed(key, node) for key in keys))
        return frozenset(found)

    def _places(self, spans: list[Span]) -> Iterator[tuple[str | None, str | None]]:
        """For each span, the graph's key that it is under, and the key under that."""
        if not spans:
            return
        marks: list[tuple[Span, str | None, str | None]] = [(Span(0), None, None)]
        for top, (key, value) in self.graph.entries.items():
            marks.append((key.span, top, None))
            marks += [(span, top, name) for span, name in _keys_of(value)]
        # A repeated key is not among the entries, so it is marked from its first use.
        by_span = {span: (top, name) for span, top, name in marks}
        for finding in self.reader.findings:
            if finding.rule == "duplicate-key" and finding.also[0].span in by_span:
                marks.append((finding.span, *by_span[finding.also[0].span]))
        marks.sort(key=lambda mark: mark[0])
        for span in spans:
            yield marks[bisect_right(marks, span, key=lambda mark: mark[0]) - 1][1:]


def _keys_of(value: Value) -> list[tuple[Span, str]]:
    entries = value.entries.values() if isinstance(value, YamlMapping) else ()
    return [(key.span, key.text) for key, _ in entries]
