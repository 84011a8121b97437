"""Telling which node or field each key that the reader refused belongs to."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager

from gen.diagnostics.findings import Span
from gen.diagnostics.unread import placed
from gen.spec.document import Value, YamlMapping
from gen.spec.schema import DEFINITIONS
from gen.spec.sections import Section

_KEYS = {key for part in DEFINITIONS.values() for key in part.get("properties", ())}
_OF_THE_GRAPH = set(DEFINITIONS["graph"]["properties"]) - set(
    DEFINITIONS["node"]["properties"]
)
_OF_ONE_NODE = _KEYS - {"nodes"}  # with `nodes` refused, any name may be a node's
# The checks ask for the second where the first was refused, since it has the same effect.
_IMPLIED = {"after": "to"}


class Refusals:
    """A key that is refused outside `at` may bear on the whole graph."""

    def __init__(self, graph: Section) -> None:
        self.graph, self.reader = graph, graph.reader
        self._groups: dict[str, tuple[str, ...]] = {}  # around each node or group
        self._own: dict[str | None, set[str]] = {}

    @contextmanager
    def at(
        self, name: str, groups: tuple[str, ...], is_node: bool = False
    ) -> Iterator[None]:
        """Give a node or a group the keys that are refused meanwhile.

        For that time `reader.unread` also has its earlier ones, and its groups'.
        """
        reader, shared = self.reader, self.reader.unread & _OF_ONE_NODE
        self._groups[name] = groups
        reader.node = name if is_node else None
        if self._own:
            reader.unread |= self._bearing_on(name)
        yield
        reader.node = None
        if own := (reader.unread & _OF_ONE_NODE) - shared:
            reader.unread -= own
            self._own[name] = own

    def _bearing_on(self, name: str) -> set[str]:
        levels = (name, *self._groups[name])
        return {key for level in levels for key in self._own.get(level, ())}

    def drop(self, name: str | None) -> None:
        """Note that a part of a node, or for None a whole one, may have held anything."""
        self._own.setdefault(name, set()).update({"duplicate", *_KEYS} - _OF_THE_GRAPH)

    def unread(self) -> frozenset[str]:
        """The value of `Graph.unread`."""
        found = set(self.reader.unread)
        shared = self.reader.unread - {"reducer", "duplicate"}  # these are placed below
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
                shared.add(top)
            else:
                self.drop(name if top == "nodes" else None)
        places: dict[str | None, set[str]] = {None: shared | self._own.get(None, set())}
        if self._own:
            places.update((name, self._bearing_on(name)) for name in self._groups)
        for place, keys in places.items():
            keys |= {_IMPLIED[key] for key in keys & _IMPLIED.keys()}
            found.update(keys, (placed(key, place) for key in keys))
        return frozenset(found)

    def _places(self, spans: list[Span]) -> Iterator[tuple[str | None, str | None]]:
        """For each span, the graph's key that it is under, and the field or node."""
        if not spans:
            return
        marks: list[tuple[Span, str | None, str | None]] = [(Span(0), None, None)]
        for top, (key, value) in self.graph.entries.items():
            marks.append((key.span, top, None))
            marks += [(span, top, name) for span, name in _owners(value, top)]
        # A repeated key is not among the entries, so it is marked from its first use.
        by_span = {span: (top, name) for span, top, name in marks}
        for finding in self.reader.findings:
            if finding.rule == "duplicate-key" and finding.also[0].span in by_span:
                marks.append((finding.span, *by_span[finding.also[0].span]))
        marks.sort(key=lambda mark: mark[0])
        for span in spans:
            yield marks[bisect_right(marks, span, key=lambda mark: mark[0]) - 1][1:]


def _owners(value: Value, top: str) -> Iterator[tuple[Span, str]]:
    """Where each entry starts. For `nodes`, also each key and node of a group."""
    for key, inner in value.entries.values() if isinstance(value, YamlMapping) else ():
        yield key.span, key.text
        if top == "nodes" and isinstance(inner, YamlMapping) and top in inner.entries:
            yield from ((own.span, key.text) for own, _ in inner.entries.values())
            yield from _owners(inner.entries[top][1], top)
