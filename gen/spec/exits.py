"""Reading a node's exit: `next`, `goto`, `on`, `terminal`, or `after` alone."""

from gen.diagnostics.findings import Ref
from gen.diagnostics.unread import EXITS
from gen.model.node import Exit, Goto, InvalidExit, Next, OnEvent, Row, Terminal
from gen.names import listing
from gen.spec.context import Context
from gen.spec.document import YamlList, YamlMapping
from gen.spec.rows import RowReader, is_nothing, read_events
from gen.spec.scalars import as_flag
from gen.spec.sections import Section

_TERMINALS: dict[str | None, Exit] = {
    "success": Terminal("success"),
    "failure": Terminal("failure"),
}


def read_exit(keys: Section, context: Context) -> Exit:
    reader, given = keys.reader, [key for key in keys.entries if key in EXITS]
    if not given and "after" in keys and keys.misspelt.isdisjoint(EXITS):
        return _waiting(keys, context)
    if not given:
        reader.unread.update(EXITS)
        if keys.misspelt.isdisjoint((*EXITS, "after")):
            help = "give it `next`, `goto`, `on`, `after` or `terminal`"
            if context.inherited_events or context.has_deadline:
                whose = "what it inherits" if context.groups else "the graph's events"
                help += f"; `on: {{}}` waits for {whose} alone"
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
    return next(key for key in (*EXITS, "after") if key in node)


def _read(keys: Section, kind: str, context: Context) -> Exit:
    reader, value = keys.reader, keys.get(kind)
    assert value is not None
    if kind == "terminal":
        return _TERMINALS.get(keys.choice(kind), InvalidExit())
    if kind == "on":
        return _waiting(keys, context)
    empty = (
        not value.items if isinstance(value, YamlList) else is_nothing(value, context)
    )
    if empty:
        _refuse_empty(keys, kind)
    if kind == "goto":
        return Goto(_choices(keys, context))
    irreversible = "irreversible" in keys and as_flag(keys.get("irreversible")) is None
    rows = RowReader(reader, context, irreversible=irreversible)
    return Next(() if empty else rows.read(value))


def _choices(keys: Section, context: Context) -> tuple[Row, ...]:
    return tuple(
        Row(to, to.span, via=None if to.name == ref.name else ref.name)
        for ref in keys.references("goto", "node", context.nodes)
        if (to := context.leaf(keys.reader, ref, "goto"))
    )


def _waiting(keys: Section, context: Context) -> OnEvent:
    events = read_events(keys, context)
    has_timer = "after" in keys or context.has_deadline
    if not (events or has_timer) and keys.reader.unread.isdisjoint(("on", "after")):
        _refuse_empty(keys, "on")
    return OnEvent(
        tuple(
            row._replace(to=Ref(keys.key, row.span)) if row.stays else row
            for rows in events.values()
            for row in rows
        )
    )


def _refuse_empty(keys: Section, kind: str) -> None:
    message = f"`{keys.key}` has no exit: its `{kind}` is empty"
    if isinstance(value := keys.get(kind), YamlMapping) and value.entries:
        message = f"`{keys.key}` has no exit: it opts out of every event"
    keys.refuse(kind, message, "name where it leads", "dead-end")
