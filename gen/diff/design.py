"""What changed in a graph's design, in words, and whether that changed its routing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.diff.aspects import Aspect, Aspects, Describer, of_field
from gen.diff.notes import Note, joined, quoted, some
from gen.diff.renames import Renames, members
from gen.emit.diagram.change import Change
from gen.model.graph import Field


class Difference(NamedTuple):
    label: str
    old: Aspect | None
    new: Aspect | None

    @property
    def words(self) -> str:
        old, new = self.old, self.new
        if not (old and new):
            verb, aspect = ("gains", new) if new else ("loses", old)
            return f"{verb} {self.label}: {aspect and aspect.words}"
        gone, come = (joined((x.words for x in y.values()), "or") for y in self.rows)
        if gone and come:
            return f"{self.label} was {gone}, and is now {come}"
        if gone or come:
            return f"{self.label} is {'no longer' if gone else 'also'} {gone or come}"
        return f"{self.label} was {old.words}, and is now {new.words}"

    @property
    def rows(self) -> tuple[dict[Edge, Aspect], dict[Edge, Aspect]]:
        """The edges that only the old aspect has, and those that only the new has."""
        old, new = (
            dict(zip(x.edges, x.rows, strict=True)) if x else {}
            for x in (self.old, self.new)
        )
        kept = {x.key for x in old.values()} & {x.key for x in new.values()}
        gone, come = (
            {k: x for k, x in y.items() if x.key not in kept} for y in (old, new)
        )
        return gone, come


def differences(old: Aspects, new: Aspects) -> Iterator[Difference]:
    for label in old | new:
        one, other = old.get(label), new.get(label)
        if (one and one.key) != (other and other.key):
            yield Difference(label, one, other)


class Design:
    """Made once for two versions of a graph. Its names are those of the new one."""

    def __init__(self, old: Facts, new: Facts, renames: Renames) -> None:
        self.old, self.new, self.renames = old.graph, new.graph, renames
        self._before, self._after = Describer(old, renames), Describer(new, Renames())
        self.routing_changed = False
        # What differs in each node and group that both have.
        self.differing: dict[str, list[Difference]] = {}
        self._marks: dict[str, str] = {}
        self._edges: tuple[set[Edge], set[Edge]] = set(), set()  # gone, and come
        whole = differences(self._before.whole(), self._after.whole())
        texts = [f"the graph: {self._noted(x)}" for x in whole]
        texts += [*self._nodes(), *self._groups(), *self._data()]
        self.notes = [Note("design", "change", text) for text in texts]

    @property
    def change(self) -> Change | None:
        if not (self._marks or self.routing_changed):
            return None
        facts = self._before.facts, self._after.facts
        return Change(*facts, self.renames.nodes, self._marks, *self._edges)

    def _noted(self, difference: Difference) -> str:
        _, old, new = difference
        self.routing_changed |= any(x.routes for x in (old, new) if x)
        return difference.words

    def _nodes(self) -> Iterator[str]:
        old = {self.renames.node(x.name): x for x in self.old.nodes.values()}
        alike: dict[str, list[str]] = defaultdict(list)
        for name, node in self.new.nodes.items():
            aspects = self._after.node(node)
            if (was := old.pop(name, None)) is None:
                self.routing_changed, self._marks[name] = True, "new"
                self._edges[1].update(self._own_edges(aspects))
                yield f"new node {quoted(name)}{_in_brief(aspects)}"
                continue
            if was.name != name:
                self._marks[name] = f"was {was.name}"
                yield _renamed("node", was.name, name, self.new.was_nodes)
            for difference in differences(self._before.node(was), aspects):
                self.differing.setdefault(name, []).append(difference)
                alike[self._noted(difference)].append(name)
                if not self._mark_edges(difference):
                    self._marks.setdefault(name, "changed")
        for was in old.values():
            self.routing_changed, self._marks[was.name] = True, "removed"
            self._edges[0].update(self._own_edges(self._before.node(was)))
            yield f"the node {quoted(was.name)} is gone"
        yield from (f"{some(names)}: {words}" for words, names in alike.items())

    @staticmethod
    def _own_edges(aspects: Aspects) -> Iterator[Edge]:
        edges = (edge for aspect in aspects.values() for edge in aspect.edges)
        return (edge for edge in edges if edge.group is None)

    def _mark_edges(self, difference: Difference) -> bool:
        """False if no arrow will show the difference."""
        gone, come = difference.rows
        self._edges[0].update(gone)
        self._edges[1].update(come)
        return bool(gone or come) and not any(x.stays for x in (*gone, *come))

    def _groups(self) -> Iterator[str]:
        """A group counts only by its deadline and assignments, and the nodes they apply to."""
        held, holds = members(self.old, self.renames.node), members(self.new)
        common = {*map(self.renames.node, self.old.nodes)} & self.new.nodes.keys()
        old = {self.renames.node(x.name): x for x in self.old.groups.values()}
        for name, group in self.new.groups.items():
            aspects = self._after.group(group)
            if (was := old.pop(name, None)) is None:
                self.routing_changed |= bool(aspects)
                inside = some(sorted(holds[name]))
                yield f"new group {quoted(name)} of {inside}{_in_brief(aspects)}"
                self._marks[name] = "new"
                continue
            if was.name != name:
                self._marks[name] = f"was {was.name}"
                yield _renamed("group", was.name, name, self.new.was_nodes)
            for difference in differences(self._before.group(was), aspects):
                self.differing.setdefault(name, []).append(difference)
                self._marks.setdefault(name, "changed")
                yield f"the group {quoted(name)}: {self._noted(difference)}"
            before, after = held[was.name], holds[name]
            for verb, moved in (("gains", after - before), ("loses", before - after)):
                if moved := moved & common:
                    self.routing_changed |= bool(aspects)
                    self._marks.setdefault(name, "changed")
                    yield f"the group {quoted(name)} {verb} {some(sorted(moved))}"
        for was in old.values():
            self.routing_changed |= bool(aspects := self._before.group(was))
            yield f"the group {quoted(was.name)} is gone{_in_brief(aspects)}"
        if not self.routing_changed and self._nesting_differs():
            self.routing_changed = True
            yield "groups of the same nodes lie in another order"

    def _nesting_differs(self) -> bool:
        """Assignments are made level by level, and the inner of two deadlines wins a tie."""

        def orders(side: Describer) -> set[tuple[str, ...]]:
            groups = side.graph.groups.values()
            acting = {x.name for x in groups if side.group(x)}
            return {
                tuple(side.renames.node(x) for x in node.groups if x in acting)
                for node in side.graph.nodes.values()
            }

        return orders(self._before) != orders(self._after)

    def _data(self) -> Iterator[str]:
        old, new = self.old, self.new
        for was, name in self.renames.fields.items():
            yield _renamed("field", was, name, new.was_fields)
        fields = {self.renames.field(name): x for name, x in old.fields.items()}
        yield from _fields("field", "", fields, new.fields)
        for name in [name for name in new.records if name in old.records]:
            of = f" of {quoted(name)}"
            yield from _fields("field", of, old.records[name], new.records[name])
        events = self._before.facts.events, self._after.facts.events
        before, after = map(set, events)
        if come := [name for name in events[1] if name not in before]:
            yield f"new event{'s' * bool(come[1:])} {some(come)}"
        if gone := [name for name in events[0] if name not in after]:
            yield f"no node accepts {some(gone, 'or')} any more"
        for name in filter(before.__contains__, events[1]):
            values = old.events.get(name, {}), new.events.get(name, {})
            yield from _fields("value", f" of the event {quoted(name)}", *values)


def _fields(
    noun: str, of: str, old: Mapping[str, Field], new: Mapping[str, Field]
) -> Iterator[str]:
    for name, field in new.items():
        what, aspects = f"{noun} {quoted(name)}{of}", of_field(field)
        if name not in old:
            yield f"new {what}{_in_brief(aspects)}"
            continue
        for difference in differences(of_field(old[name]), aspects):
            yield f"the {what}: {difference.words}"
    yield from (f"the {noun} {quoted(x)}{of} is gone" for x in old if x not in new)


def _renamed(noun: str, old: str, new: str, was: Mapping[str, str]) -> str:
    if was.get(old) == new:
        return f"the {noun} {quoted(old)} is now {quoted(new)}"
    return f"the {noun} {quoted(old)} is gone, and a like one, {quoted(new)}, is new"


def _in_brief(aspects: Aspects) -> str:
    """What is inherited from the graph would be said of every node."""
    own = (
        f"{label}: {x.words}"
        for label, x in aspects.items()
        if not (x.edges and x.edges[0].inherited)
    )
    return f" ({text})" if (text := "; ".join(own)) else ""
