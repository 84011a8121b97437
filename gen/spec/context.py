"""The parts of a spec outside a node that reading it needs."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.model.node import Row
from gen.spec.fields import Declarations
from gen.spec.sections import Reader, Section

Events = Mapping[str, tuple[Row, ...]]


class Context(NamedTuple):
    declared: Declarations
    machine: bool
    nodes: Collection[str]  # and the groups
    starts: Mapping[str, str | None]  # as in `Outline`
    until_fields: Collection[str]
    # Whether an event that `events` lacks may be there under a wrong name.
    events_in_doubt: bool
    error_field: str | None
    rule_names: Collection[str] | None  # None if they could not be read
    # What the groups around the node, and the graph, hand down.
    groups: tuple[str, ...] = ()
    inherited_events: Mapping[str, tuple[Row, ...]] = {}
    has_deadline: bool = False

    def leaf(self, reader: Reader, ref: Ref | None, key: str) -> Ref | None:
        """The node that a move to this name goes to."""
        ref = reader.resolve(ref, key, "node", self.nodes)
        if ref is None or ref.name not in self.starts:
            return ref
        if (start := self.starts[ref.name]) is None:  # the group has the finding
            reader.unread.add(key)
            return None
        return Ref(start, ref.span)

    def target(self, keys: Section, key: str) -> Ref | None:
        return self.leaf(keys.reader, keys.name(key), key)
