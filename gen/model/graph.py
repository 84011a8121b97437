"""The frozen model of a spec, which the checks and the emitters read."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gen.diagnostics.findings import Finding, Ref, Source, Span
from gen.model.datatypes import Import, ListType, NamedType, Type

APPROVE = "approve"  # the one event that opens a gate; the runtime has its own copy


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

    @property
    def accumulates(self) -> bool:
        """Whether a write adds to the value. A list's own reducer is taken to do so."""
        if isinstance(self.reducer, Import):
            return isinstance(self.type, ListType)
        return self.reducer in ("add", "merge")


@dataclass(frozen=True)
class Expression:
    text: str
    span: Span
    tree: ast.expr  # checked: each name in it is a field, `len` or `item`
    type: Type
    dynamic: bool  # it touches a value whose type is not known


class Row(NamedTuple):
    """One edge of `next`, `goto` or `on`."""

    to: Ref
    span: Span
    event: str | None = None
    when: Expression | None = None
    writes: tuple[Ref, ...] = ()


class Retry(NamedTuple):
    attempts: int = 1
    backoff: float = 0


class Limit(NamedTuple):
    span: Span
    max: int | Ref
    otherwise: Ref
    counter: Ref | None
    reset: tuple[Ref, ...]


class Gate(NamedTuple):
    field: Ref
    covers: tuple[Ref, ...] | None  # None: every field that is not owned


class Irreversible(NamedTuple):
    span: Span
    guard: Ref | None
    approval: tuple[Ref, ...]
    idempotent: bool
    reset: tuple[Ref, ...]


class Branch(NamedTuple):
    name: str
    span: Span
    doc: str
    writes: tuple[Ref, ...]
    retry: Retry


class Each(NamedTuple):
    field: Ref
    concurrency: int


class Call(NamedTuple):
    graph: Ref
    input: tuple[tuple[Ref, Expression], ...]  # child field, expression
    output: tuple[tuple[Ref, Ref], ...]  # parent field, child field


class Waiver(NamedTuple):
    rule: str
    reason: str
    span: Span
    node: str | None


@dataclass(frozen=True)
class Node:
    name: str
    span: Span
    doc: str = ""
    exit: str | None = None  # next, goto, on or terminal
    rows: tuple[Row, ...] = ()  # the graph's own `on` rows included
    terminal: str | None = None
    has_body: bool = False
    writes: tuple[Ref, ...] = ()
    on_error: Ref | None = None  # its own; see `Graph.error_target`
    retry: Retry = Retry()  # noqa: RUF009 - immutable
    limit: Limit | None = None
    gate: Gate | None = None
    irreversible: Irreversible | None = None
    branches: tuple[Branch, ...] = ()
    each: Each | None = None
    call: Call | None = None

    @property
    def waits(self) -> bool:
        return self.exit == "on"

    @property
    def can_fail(self) -> bool:
        branches = self.exit == "next" and any(row.when for row in self.rows)
        return self.has_body or branches

    @property
    def body_writes(self) -> tuple[Ref, ...]:
        """What the node's body, branches or called graph may write."""
        return (*self.writes, *(ref for b in self.branches for ref in b.writes))

    @property
    def all_writes(self) -> tuple[Ref, ...]:
        """Those, and what its events may write."""
        return (*self.body_writes, *(ref for row in self.rows for ref in row.writes))


EdgeKind = Literal["next", "goto", "on", "limit", "error"]


class Edge(NamedTuple):
    source: str
    to: Ref
    kind: EdgeKind
    row: Row | None = None


class Owner(NamedTuple):
    """The claim of a gate, a step, a limit or the graph to a field."""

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
    types: Mapping[str, NamedType] = field(default_factory=dict)
    records: Mapping[str, Mapping[str, Field]] = field(default_factory=dict)
    fields: Mapping[str, Field] = field(default_factory=dict)
    start: str | None = None
    nodes: Mapping[str, Node] = field(default_factory=dict)
    on_error: Ref | None = None
    error_field: Ref | None = None
    waivers: tuple[Waiver, ...] = ()
    # The keys that were refused somewhere in the spec. A check that depends on one of
    # them is left out, since its findings would only echo that mistake.
    unread: frozenset[str] = frozenset()

    def error_target(self, node: Node) -> Ref | None:
        """Where a failure of the node leads; None if it ends the run or cannot be."""
        if not node.can_fail:
            return None
        if node.on_error is not None or self.on_error is None:
            return node.on_error
        exempt = node.name == self.on_error.name or node.terminal == "failure"
        return None if exempt else self.on_error

    def edges(self, node: Node) -> Iterator[Edge]:
        """Every way out of a node."""
        for row in node.rows:
            kind: EdgeKind = "goto" if node.exit == "goto" else "next"
            yield Edge(node.name, row.to, "on" if node.waits else kind, row)
        if node.limit is not None:
            yield Edge(node.name, node.limit.otherwise, "limit")
        if (target := self.error_target(node)) is not None:
            yield Edge(node.name, target, "error")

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

    def covers(self, gate: Gate) -> tuple[str, ...]:
        if gate.covers is not None:
            return tuple(ref.name for ref in gate.covers)
        return tuple(name for name in self.fields if name not in self.owned)

    def handed_back(self, node: Node) -> list[Ref]:
        """The accumulating fields that the node's called graph is given and gives back.

        Only what the child adds to one is written, or its old contents would double.
        """
        assert node.call is not None
        given = {
            (value.tree.id, ref.name)
            for ref, value in node.call.input
            if isinstance(value.tree, ast.Name)
            and not (node.each and value.tree.id == "item")
        }
        return [
            ours
            for ours, theirs in node.call.output
            if (ours.name, theirs.name) in given and self.fields[ours.name].accumulates
        ]

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        return tuple(node.call for node in self.nodes.values() if node.call)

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
