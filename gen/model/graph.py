"""The frozen model of a whole spec: its fields, nodes, owned fields and waivers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gen.diagnostics.findings import Finding, Ref, Source, Span
from gen.model.datatypes import Import, NamedType, Type
from gen.model.node import Assignment, Call, Catch, Gate, Group, Level, Node
from gen.model.rules import UserRule


class Default(NamedTuple):
    """Plain data. A record is a dict of the fields given; an imported value is JSON."""

    value: object
    span: Span


@dataclass(frozen=True)
class Field:
    name: str
    span: Span
    type: Type
    reducer: str | Import = "last"
    default: Default | None = None
    doc: str = ""
    was: tuple[Ref, ...] = ()  # its earlier names, oldest first


class Waiver(NamedTuple):
    rule: str  # one of ours, or the name of one of the user's
    reason: str
    span: Span
    node: str | None


class Owner(NamedTuple):
    """A field that only the runtime sets, and the gate, step or limit it belongs to."""

    field: Ref
    role: Literal["gate", "guard", "counter", "error"]
    node: str | None

    def __str__(self) -> str:
        return f"the {self.role} of `{self.node}`" if self.node else "the error field"


@dataclass(frozen=True)
class Graph:
    name: str
    source: Source
    span: Span  # of its name
    doc: str = ""
    kind: str = "workflow"
    version: int = 1
    migrations: Mapping[int, Import] = field(default_factory=dict)  # from each version
    types: Mapping[str, NamedType] = field(default_factory=dict)
    records: Mapping[str, Mapping[str, Field]] = field(default_factory=dict)
    fields: Mapping[str, Field] = field(default_factory=dict)
    start: str | None = None
    nodes: Mapping[str, Node] = field(default_factory=dict)
    groups: Mapping[str, Group] = field(default_factory=dict)  # each before those in it
    # The values of each event that `events` declares.
    events: Mapping[str, Mapping[str, Field]] = field(default_factory=dict)
    inherited: tuple[str, ...] = ()  # the events of its own `on`
    on_error: Ref | None = None
    catches: tuple[Catch, ...] = ()
    on_cancel: Ref | None = None
    error_field: Ref | None = None
    rules: Mapping[str, UserRule] = field(default_factory=dict)
    waivers: tuple[Waiver, ...] = ()
    # The keys that were refused somewhere in the spec. A finding that one of them
    # could change is held back, since it may only echo that mistake.
    unread: frozenset[str] = frozenset()

    @cached_property
    def owners(self) -> tuple[Owner, ...]:
        claims = [Owner(self.error_field, "error", None)] if self.error_field else []
        for node in self.nodes.values():
            if node.limit and node.limit.counter:
                claims.append(Owner(node.limit.counter, "counter", node.name))
            if node.gate:
                claims.append(Owner(node.gate.field, "gate", node.name))
            if node.irreversible and node.irreversible.guard:
                claims.append(Owner(node.irreversible.guard, "guard", node.name))
        return tuple(claims)

    @cached_property
    def owned(self) -> Mapping[str, Owner]:
        """The first owner of each owned field."""
        return {owner.field.name: owner for owner in reversed(self.owners)}

    @cached_property
    def was_nodes(self) -> Mapping[str, str]:
        """The present name of each node or group, by an earlier one."""
        return {old.name: level.name for level in self.levels for old in level.was}

    @cached_property
    def was_fields(self) -> Mapping[str, str]:
        return {old.name: x.name for x in self.fields.values() for old in x.was}

    @cached_property
    def _unowned(self) -> tuple[str, ...]:
        return tuple(name for name in self.fields if name not in self.owned)

    def covers(self, gate: Gate) -> tuple[str, ...]:
        """The fields that an approval at the gate signs off."""
        if gate.covers is None:
            return self._unowned
        return tuple(ref.name for ref in gate.covers)

    @property
    def levels(self) -> list[Level]:
        """Every node, then every group."""
        return [*self.nodes.values(), *self.groups.values()]

    def levels_at(self, node: Node) -> list[Level]:
        """The node, then the groups around it from the inside out."""
        return [node, *(self.groups[name] for name in reversed(node.groups))]

    def around(self, node: Node) -> list[Group | Graph]:
        """What the node can inherit an `on_error` from, outermost first."""
        return [self, *(self.groups[name] for name in node.groups)]

    @cached_property
    def members(self) -> Mapping[str, list[Node]]:
        """The nodes in each group, at any depth."""
        found: dict[str, list[Node]] = {name: [] for name in self.groups}
        for node in self.nodes.values():
            for group in node.groups:
                found[group].append(node)
        return found

    @cached_property
    def written(self) -> frozenset[str]:
        """The fields that a body, a called graph or an event may write."""
        return frozenset(
            x.name for node in self.nodes.values() for x in node.all_writes
        )

    @cached_property
    def calls_by_node(self) -> tuple[tuple[Node, Call], ...]:
        return tuple(
            (node, call) for node in self.nodes.values() for call in node.calls
        )

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        return tuple(call for _, call in self.calls_by_node)

    @cached_property
    def _waivers(self) -> Mapping[tuple[str, str | None], Waiver]:
        return {(waiver.rule, waiver.node): waiver for waiver in self.waivers}

    def waiver(self, rule: str, node: str | None = None) -> Waiver | None:
        """The waiver that excuses a rule at a node: its own, or else the graph's."""
        return self._waivers.get((rule, node)) or self._waivers.get((rule, None))

    def finding(
        self,
        rule: str,
        span: Span,
        message: str,
        help: str,
        node: str | None = None,
        path: tuple[str, ...] = (),
        also: tuple[Ref, ...] = (),
    ) -> Finding:
        return Finding(rule, self.source, span, message, help, node, path, also)


def assignments(graph: Graph) -> Iterator[tuple[Level, Assignment]]:
    """Every entry of a `set`, `on_enter` or `on_exit`, with its node or group."""
    for level in graph.levels:
        rows = level.rows if isinstance(level, Node) else ()
        timed = level.timer.sets if level.timer else ()
        sets = (x for row in rows for x in row.sets)
        for assignment in (*level.on_enter, *sets, *timed, *level.on_exit):
            yield level, assignment
