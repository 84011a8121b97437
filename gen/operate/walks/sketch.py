"""A graph with only the data that a walk keeps, so that it runs without the user's code.

Limits, gates and guards stay as they are. A condition that the walk has a say in becomes
`state.walker[n, TEST]`, where TEST is the real one, or None if its fields are not kept.
A timer becomes an event, and each of the user's exception classes gets a stand-in.
"""

import ast
from collections.abc import Container
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gen.analysis.successors import Edge, successors
from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.node import (
    Body,
    Catch,
    Expression,
    Group,
    Irreversible,
    Next,
    Node,
    Retry,
    Row,
    Terminal,
)
from gen.model.rules import Always
from gen.operate.walks.kept import Kept, is_plain

_TRUE = ast.Constant(True)


class Fork(NamedTuple):
    """The rows of a node's `next`, or those for one of its events."""

    node: str
    rows: tuple[Row, ...]  # with only the `set` and `writes` that are kept
    is_known: bool  # the walk can work out all their conditions


class Sketch(NamedTuple):
    graph: Graph
    kept: Kept
    walker: str  # the field that holds the walker
    rows: list[tuple[Fork, int]]  # the walker's nth row, as its place in its fork
    timers: dict[str, dict[str, Edge]]  # by node, then by the event that stands for it
    # A node that no run enters. Its conditions are those of `always`, in that order.
    judge: str
    always: list[Always]  # the rules that the walk can work out


def sketch(
    graph: Graph, kept: Kept, every_row: bool = False, enforces: bool = True
) -> Sketch:
    """The walker sees the rows that it cannot work out, or else `every_row`.

    With `enforces`, the generated code refuses what would break an `always`.
    """
    walker, name = unused("walker", graph.fields), unused("Walker", graph.types)
    kind = t.ImportedType(name, t.Import("builtins", "object"))
    types = {k: v for k, v in graph.types.items() if is_plain(v, kept.records)}
    timers = {node.name: timer_events(graph, node) for node in graph.nodes.values()}
    rules = (rule for rule in graph.rules.values() if isinstance(rule, Always))
    always = [rule for rule in rules if kept.can_read(rule.condition)]
    judge = unused("rules", {*graph.nodes, *graph.groups})
    found = Sketch(graph, kept, walker, [], timers, judge, always)
    nodes = {k: _bare_node(x, found, every_row) for k, x in graph.nodes.items()}
    stripped = replace(
        graph,
        types={**types, name: kind},
        records={k: v for k, v in graph.records.items() if k in kept.records},
        events=kept.events,
        migrations={},
        fields={**kept.fields, walker: Field(walker, graph.span, kind)},
        nodes=nodes | ({judge: _judge(judge, always)} if always else {}),
        groups={k: _bare_group(group, kept) for k, group in graph.groups.items()},
        catches=_with_stand_ins(graph.catches),
        rules={rule.name: rule for rule in always if enforces},
    )
    return found._replace(graph=stripped)


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def timer_events(graph: Graph, node: Node) -> dict[str, Edge]:
    """Its own is `after`, and a group's deadline `after:GROUP`."""
    events = {row.event for row in node.rows if row.event}
    edges = [edge for edge in successors(graph, node) if edge.timer]
    return {
        unused(f"after:{edge.group}" if edge.group else "after", events): edge
        for edge in edges
    }


def fork_of(node: Node, event: str | None, kept: Kept) -> Fork:
    rows = tuple(
        row._replace(sets=kept.sets(row.sets), writes=kept.refs(row.writes))
        for row in node.rows
        if row.event == event
    )
    return Fork(node.name, rows, all(kept.can_read(row.when) for row in rows))


def _bare_node(node: Node, found: Sketch, every_row: bool) -> Node:
    kept, exit = found.kept, node.exit
    events = dict.fromkeys(row.event for row in node.rows)
    forks = [fork_of(node, event, kept) for event in events]
    every_row = every_row and (node.waits or isinstance(exit, Next))
    rows = [row for fork in forks for row in _rows(fork, found, every_row)]
    for event, edge in found.timers[node.name].items():
        rows.append(Row(edge.to, edge.to.span, event, sets=kept.sets(edge.sets)))
    body = Body(node.name, node.span, node.doc, kept.refs(node.work_writes), Retry())
    # A walk with no values for what bodies write has none to approve.
    covers = found.graph.covers(node.gate) if node.gate and every_row else ()
    covered = kept.refs([Ref(name, node.span) for name in covers])
    return replace(
        node,
        exit=exit if isinstance(exit, Terminal) else replace(exit, rows=tuple(rows)),
        work=body if node.work else None,
        gate=node.gate and node.gate._replace(covers=covered),
        irreversible=node.irreversible and _bare_step(node.irreversible, kept),
        catches=_with_stand_ins(node.catches),
        timer=None,
        on_enter=kept.sets(node.on_enter),
        on_exit=kept.sets(node.on_exit),
    )


def _rows(fork: Fork, found: Sketch, every_row: bool) -> list[Row]:
    rows = []
    for place, row in enumerate(fork.rows):
        if every_row or (row.when and not fork.is_known):
            when = row.when or Expression("True", row.span, _TRUE, t.BOOL, False)
            test: ast.expr = ast.Constant(None)
            if every_row and found.kept.can_read(when):
                test = ast.Lambda(
                    ast.arguments([], [], None, [], [], None, []), when.tree
                )
            number = ast.Constant(len(found.rows))
            asks = ast.Subscript(ast.Name(found.walker), ast.Tuple([number, test]))
            found.rows.append((fork, place))
            row = row._replace(when=when._replace(tree=asks, dynamic=True))
        rows.append(row)
    return rows


def _bare_step(step: Irreversible, kept: Kept) -> Irreversible:
    """An approval is left out if the walk cannot tell whether it is needed."""
    needed_when = {k: x for k, x in step.needed_when.items() if kept.can_read(x)}
    unknown = step.needed_when.keys() - needed_when.keys()
    approval = tuple(ref for ref in step.approval if ref.name not in unknown)
    return step._replace(key=None, approval=approval, needed_when=needed_when)


def _bare_group(group: Group, kept: Kept) -> Group:
    return group._replace(
        catches=_with_stand_ins(group.catches),
        timer=None,
        on_enter=kept.sets(group.on_enter),
        on_exit=kept.sets(group.on_exit),
    )


def _judge(name: str, rules: list[Always]) -> Node:
    rows = tuple(Row(Ref(name, x.span), x.span, when=x.condition) for x in rules)
    return Node(name, rules[0].span, "", Next(rows), None, None, None, None, None)


class _StandIns:
    """`STAND_INS.Declined_2` is a class called `Declined`, for an `on_error`'s third."""

    def __getattr__(self, name: str) -> type[Exception]:
        if not name.rpartition("_")[2].isdigit():
            raise AttributeError(name)
        return _stand_in(name)


STAND_INS = _StandIns()


@cache
def _stand_in(name: str) -> type[Exception]:
    return type(name.rpartition("_")[0], (Exception,), {})


def _stand_in_name(catch: Catch, index: int) -> str:
    return f"{catch.error.name.rpartition('.')[2]}_{index}"


def stand_in(catch: Catch, index: int) -> type[Exception]:
    """What to raise for the class at this place in an `on_error`."""
    return _stand_in(_stand_in_name(catch, index))


def _with_stand_ins(catches: tuple[Catch, ...]) -> tuple[Catch, ...]:
    return tuple(
        Catch(t.Import(__name__, f"STAND_INS.{_stand_in_name(catch, index)}"), catch.to)
        for index, catch in enumerate(catches)
    )
