"""Reading a node's exit: `next`, `goto`, `on` or `terminal`."""

from collections.abc import Collection
from typing import NamedTuple

from gen.diagnostics.findings import Ref
from gen.diagnostics.unread import EXITS
from gen.expressions.narrowing import NotNone, not_none_when
from gen.model.node import Exit, Goto, InvalidExit, Next, OnEvent, Row, Terminal
from gen.names import listing
from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.embedded_python import read_expression
from gen.spec.fields import Declarations
from gen.spec.scalars import is_null
from gen.spec.sections import Reader, Section

_TERMINALS: dict[str | None, Exit] = {
    "success": Terminal("success"),
    "failure": Terminal("failure"),
}
Events = dict[str, tuple[Row, ...]]


class Context(NamedTuple):
    """The parts of the spec outside a node that reading it needs."""

    declared: Declarations
    nodes: Collection[str]
    machine: bool
    shared_events: Events


def read_exit(keys: Section, context: Context) -> Exit:
    reader, given = keys.reader, [key for key in keys.entries if key in EXITS]
    if not given:
        reader.unread.update(EXITS)
        if not keys.misspelt.intersection(EXITS):
            help = "give it `next`, `goto`, `on` or `terminal`"
            if context.shared_events:
                help += "; `on: {}` waits for the graph's events alone"
            reader.report("dead-end", keys.span, f"`{keys.key}` has no exit", help)
        return InvalidExit()
    exits = [_read(keys, kind, context) for kind in given]
    if given[1:]:
        reader.unread.update(EXITS)
        message = f"`{keys.key}` has more than one exit: {listing(given)}"
        first = Ref("the first exit", keys.span_of(given[0]))
        span = keys.span_of(given[1])
        reader.report("conflicting-exits", span, message, "keep one of them", first)
        rows = (row for x in exits if not isinstance(x, Terminal) for row in x.rows)
        return InvalidExit(tuple(rows))
    return exits[0]


def exit_key(node: Section) -> str:
    """The key under which a node with a valid exit has it."""
    return next(key for key in EXITS if key in node)


def _read(keys: Section, kind: str, context: Context) -> Exit:
    reader, value = keys.reader, keys.get(kind)
    assert value is not None
    if kind == "terminal":
        return _TERMINALS.get(keys.choice(kind), InvalidExit())
    exit: Exit
    if kind == "on":
        events = read_events(reader, value, context)
        events |= {k: v for k, v in context.shared_events.items() if k not in events}
        exit = OnEvent(tuple(row for rows in events.values() for row in rows))
        empty = not events and (isinstance(value, YamlMapping) or is_null(value))
    elif kind == "goto":
        targets = keys.references(kind, "node", context.nodes)
        exit = Goto(tuple(Row(to, to.span) for to in targets))
        empty = not targets and _is_empty(value)
    else:
        empty = _is_empty(value) and getattr(value, "text", None) not in context.nodes
        exit = Next(() if empty else _rows(reader, value, None, context))
    if empty and not (kind == "on" and "on" in reader.unread):
        message = f"`{keys.key}` has no exit: its `{kind}` is empty"
        keys.refuse(kind, message, "name where it leads", "dead-end")
    return exit


def _is_empty(value: Value) -> bool:
    return not value.items if isinstance(value, YamlList) else is_null(value)


def read_events(reader: Reader, value: Value | None, context: Context) -> Events:
    events = {}
    for event, rows in reader.entries(value, "on"):
        if not event.name:
            reader.report("bad-name", event.span, "an event has no name", "name it")
        if isinstance(rows, YamlList) and not rows.items:
            reader.report_bad_value(
                rows, "on", "a node or rows", "name where the event leads"
            )
        events[event.name] = _rows(reader, rows, event.name, context)
    return events


def _rows(
    reader: Reader, value: Value, event: str | None, context: Context
) -> tuple[Row, ...]:
    key, definition = ("next", "next_row") if event is None else ("on", "event_row")
    rows = []
    not_none: NotNone = {}
    for item in value.items if isinstance(value, YamlList) else [value]:
        if isinstance(item, (Scalar, YamlList)):
            to = reader.resolve(reader.name(item, key), key, "node", context.nodes)
            row = Row(to, item.span, event) if to else None
        else:
            keys = Section(reader, item, event or key, definition, item.span)
            row = _row(keys, event, context, not_none)
        if row is not None:
            rows.append(row)
            if row.when is not None:
                not_none = {**not_none, **not_none_when(row.when.tree, False)}
    return tuple(rows)


def _row(
    keys: Section, event: str | None, context: Context, not_none: NotNone
) -> Row | None:
    keys.require("to")
    to, when = keys.reference("to", "node", context.nodes), None
    if (written := keys.get("when")) is not None:
        when = read_expression(
            keys.reader, written, context.declared.environment, not_none
        )
    writes = (
        keys.references("writes", "field", context.declared.fields) if event else ()
    )
    return Row(to, keys.span, event, when, writes) if to else None
