"""A first pass over `nodes`, for what must be known before any one node is read."""

from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.names import nearest
from gen.spec import limits
from gen.spec.document import Scalar, Value, YamlMapping
from gen.spec.refusals import Refusals
from gen.spec.schema import DEFINITIONS
from gen.spec.sections import Section
from gen.spec.unknown_keys import ours_for

_NODE_KEYS = DEFINITIONS["node"]["properties"].keys()


class Entry(NamedTuple):
    """A node or a group."""

    keys: Section
    groups: tuple[str, ...]  # those around it, outermost first

    @property
    def is_group(self) -> bool:
        return self.keys.definition == "group"


class Outline:
    def __init__(self, graph: Section, refusals: Refusals) -> None:
        self._graph, self._refusals = graph, refusals
        self.entries: dict[str, Entry] = {}  # each group before what it holds
        # The node that a move to each group goes to; None if that was refused.
        self.starts: dict[str, str | None] = {}
        self._count = 0
        self._add_all(graph, graph.get("nodes"), ())
        for name, entry in reversed(self.entries.items()):
            if entry.is_group:
                with refusals.at(name, entry.groups):
                    self.starts[name] = self._start(entry.keys)

    def _add_all(
        self, owner: Section, nodes: Value | None, groups: tuple[str, ...]
    ) -> None:
        reader = owner.reader
        found = list(reader.entries(nodes, "nodes"))
        self._count += len(found)
        reader.check_size(self._count, limits.NODES, "nodes", owner.span)
        if not found and "nodes" in owner and "nodes" not in reader.unread:
            what = f"the group `{owner.key}`" if groups else "the graph"
            help = "add one, or remove `nodes`" if groups else "add at least a terminal"
            reader.report(
                "bad-value", owner.span_of("nodes"), f"{what} has no nodes", help
            )
            reader.unread.add("nodes")
        for ref, value in found:
            if ref.name in self.entries:
                self._refuse_namesake(ref, value)
            else:
                self._add(ref, value, groups)

    def _add(self, ref: Ref, value: Value, groups: tuple[str, ...]) -> None:
        reader, inner = self._graph.reader, _key_of_nodes(value)
        kind = "group" if inner else "node"
        with self._refusals.at(ref.name, groups, is_node=not inner):
            if not ref.name:
                reader.report("bad-name", ref.span, f"a {kind} has no name", "name it")
            keys = Section(reader, value, ref.name, kind, ref.span)
        self.entries[ref.name] = Entry(keys, groups)
        if inner:
            self._add_all(keys, keys.get(inner), (*groups, ref.name))

    def _refuse_namesake(self, ref: Ref, value: Value) -> None:
        reader, first = self._graph.reader, self.entries[ref.name].keys.span
        message = f"two nodes or groups are named `{ref.name}`"
        help = "rename one: a name is unique in the whole graph, not only in its group"
        reader.report("bad-name", ref.span, message, help, Ref("the first", first))
        self._refusals.drop(None)
        if _key_of_nodes(value):
            reader.unread.add("nodes")

    def _start(self, group: Section) -> str | None:
        """The groups inside this one have their starts already."""
        if "start" in group.misspelt:
            return None
        if "start" in group:
            ref = group.reference("start", "node", self.entries)
            name = ref.name if ref else None
        else:
            nodes = group.get(_key_of_nodes(group.value) or "nodes")
            inside = nodes.entries if isinstance(nodes, YamlMapping) else ()
            name = next(iter(inside), None)
        if name is None:
            return None
        if group.key not in self.entries[name].groups:
            if "start" in group:
                message = f"`{name}` is not inside the group `{group.key}`"
                group.refuse("start", message, "name one of its own `nodes`")
            return None
        return self.starts.get(name, name)

    def _mappings(self, key: str) -> Iterator[YamlMapping]:
        for keys in (self._graph, *(entry.keys for entry in self.entries.values())):
            if key in keys and isinstance(value := keys.get(key), YamlMapping):
                yield value

    def events(self) -> set[str]:
        """The names under every `on`."""
        return {event for on in self._mappings("on") for event in on.entries}

    def until_fields(self) -> set[str]:
        """The names that a timer's `until` gives."""
        pairs = (after.entries.get("until") for after in self._mappings("after"))
        return {x[1].text for x in pairs if x and isinstance(x[1], Scalar)}


def _key_of_nodes(value: Value) -> str | None:
    """`nodes`, if this is a group. A wrong word for it counts, to keep the names in it."""
    if not isinstance(value, YamlMapping) or value.entries.keys() <= _NODE_KEYS:
        return None
    if "nodes" in value.entries:
        return "nodes"
    for key, (_, inner) in value.entries.items():
        is_unknown = key not in _NODE_KEYS and isinstance(inner, YamlMapping)
        if is_unknown and ("nodes" in ours_for(key) or nearest(key, ["nodes"])):
            return key
    return None
