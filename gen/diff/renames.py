"""Which node, group or field of the new spec each of the old one has become."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.model.graph import Graph
from gen.model.node import Node
from gen.names import nearest

_FEW = 20  # so many names can each be compared with all the others


class Renames(NamedTuple):
    """New names by old. A name that is not here stays as it is."""

    nodes: Mapping[str, str] = {}  # and groups
    fields: Mapping[str, str] = {}

    def node(self, name: str) -> str:
        return self.nodes.get(name, name)

    def field(self, name: str) -> str:
        return self.fields.get(name, name)


def declared(new: Graph) -> Renames:
    """What `was` says, and so what saved runs follow."""
    return Renames(new.was_nodes, new.was_fields)


def likely(old: Facts, new: Facts) -> Renames:
    """One to one: what `was` says, and a guess where one went and a like one came."""
    before, after = old.graph, new.graph
    nodes = _Pairs(before.nodes, after.nodes, after.was_nodes)
    if nodes.gone and nodes.come:
        for one, other in _in_the_same_place(old, new, nodes):
            if _role(before.nodes[one]) == _role(after.nodes[other]):
                nodes.pair(one, other)
    groups = _Pairs(before.groups, after.groups, after.was_nodes)
    held = members(before, lambda name: nodes.found.get(name, name)), members(after)
    groups.pair_alike(held[0].__getitem__, held[1].__getitem__)
    fields = _Pairs(before.fields, after.fields, after.was_fields)
    fields.pair_alike(_use(before, nodes.found), _use(after, {}))
    return Renames(nodes.found | groups.found, fields.found)


def members(
    graph: Graph, rename: Callable[[str], str] = str
) -> dict[str, frozenset[str]]:
    """The names of the nodes in each group."""
    groups = graph.members.items()
    return {name: frozenset(rename(x.name) for x in nodes) for name, nodes in groups}


class _Pairs:
    def __init__(
        self, old: Collection[str], new: Collection[str], was: Mapping[str, str]
    ) -> None:
        self.gone = {name: None for name in old if name not in new}
        self.come = {name: None for name in new if name not in old}
        self.found: dict[str, str] = {}
        for name in [name for name in self.gone if name in was]:
            self.pair(name, was[name])
            self.gone.pop(name, None)  # it may have joined one that was there

    def pair(self, old: str, new: str) -> None:
        if old in self.gone and new in self.come:
            del self.gone[old], self.come[new]
            self.found[old] = new

    def pair_alike(
        self, old_key: Callable[[str], Hashable], new_key: Callable[[str], Hashable]
    ) -> None:
        """Those with one key: the only two, or else by the likeness of their names."""
        come = _sorted_by(self.come, new_key)
        for key, names in _sorted_by(self.gone, old_key).items():
            others = come[key]
            if len(names) == len(others) == 1:
                self.pair(names[0], others[0])
            elif max(len(names), len(others)) <= _FEW:
                for name in names:
                    if near := nearest(name, filter(self.come.__contains__, others)):
                        self.pair(name, near)


def _sorted_by(
    names: Iterable[str], key: Callable[[str], Hashable]
) -> dict[Hashable, list[str]]:
    found = defaultdict(list)
    for name in names:
        found[key(name)].append(name)
    return found


def _in_the_same_place(
    old: Facts, new: Facts, pairs: _Pairs
) -> Iterator[tuple[str, str]]:
    """An old node and a new one that the same edge leads to. The caller may pair them."""
    kept = [(name, name) for name in old.graph.nodes if name in new.graph.nodes]
    todo = [*kept, *pairs.found.items()]
    places = [(old.graph.start, new.graph.start)]
    if old.graph.on_cancel and new.graph.on_cancel:
        places.append((old.graph.on_cancel.name, new.graph.on_cancel.name))
    while places or todo:
        if not places:
            one, other = todo.pop()
            ours, theirs = _targets(old, one), _targets(new, other)
            for way in ours:
                places += zip(ours[way], theirs.get(way, ()))
        elif (place := places.pop())[0] in pairs.gone and place[1] in pairs.come:
            one, other = map(str, place)
            yield one, other
            todo += [(one, other)] * (one in pairs.found)


def _targets(facts: Facts, name: str) -> dict[Hashable, list[str]]:
    found = defaultdict(list)
    for edge in facts.edges[name]:
        found[edge.kind, edge.row and edge.row.event].append(edge.to.name)
    return dict(found.items())


def _role(node: Node) -> Hashable:
    return node.waits, node.has_body, node.terminal, bool(node.irreversible)


def _use(graph: Graph, nodes: Mapping[str, str]) -> Callable[[str], Hashable]:
    """For a field, its type and what owns it."""

    def use(name: str) -> Hashable:
        owner = graph.owned.get(name)
        role = owner and (owner.role, owner.node and nodes.get(owner.node, owner.node))
        return graph.fields[name].type, role

    return use
