"""Reading a node's `limit`, `gate` and `irreversible`."""

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.node import (
    APPROVE,
    Exit,
    Gate,
    Goto,
    InvalidExit,
    Irreversible,
    Limit,
    Next,
    OnEvent,
)
from gen.spec import limits
from gen.spec.document import Scalar
from gen.spec.exits import Context, exit_key
from gen.spec.fields import Declarations
from gen.spec.scalars import as_flag, scalar_data
from gen.spec.sections import Reader, Section


def require_type(
    reader: Reader, declared: Declarations, ref: Ref, role: str, type_: t.Type
) -> Ref:
    """The field, with a finding unless it has the type that its role needs."""
    actual = declared.fields[ref.name].type
    if actual not in (type_, t.UNKNOWN):
        message = f"`{role}` must name a {type_} field, and `{ref.name}` is {actual}"
        help = f"declare it as `{ref.name}: {type_}`"
        if f"type of {ref.name}" not in reader.unread:
            reader.report("bad-type", ref.span, message, help)
        reader.unread.update((role, f"type of {ref.name}"))
    return ref


def typed_field(
    keys: Section, key: str, declared: Declarations, type_: t.Type
) -> Ref | None:
    ref = keys.reference(key, "field", declared.fields)
    return ref and require_type(keys.reader, declared, ref, key, type_)


def read_limit(node: Section, context: Context) -> Limit | None:
    if (keys := node.section("limit")) is None:
        return None
    keys.require("max", "else")
    most = _max(keys, context.declared)
    otherwise = keys.reference("else", "node", context.nodes)
    counter = typed_field(keys, "counter", context.declared, t.INT)
    reset = keys.references("reset", "node", context.nodes)
    if any(ref.name == node.key for ref in reset):
        message = f"`{node.key}` resets its own limit, which would then bound nothing"
        keys.refuse("reset", message, "name another node, one that starts a new round")
        reset = tuple(ref for ref in reset if ref.name != node.key)
    if "reset" in keys.reader.unread:
        # Renamed, so that it is not taken for the `reset` of `irreversible`.
        keys.reader.unread.remove("reset")
        keys.reader.unread.add("limit.reset")
    if most is None or otherwise is None:
        keys.reader.unread.add("limit")
        return None
    return Limit(keys.span, most, otherwise, counter, reset)


def _max(keys: Section, declared: Declarations) -> int | Ref | None:
    value = keys.get("max")
    if (
        not isinstance(value, Scalar)
        or not value.text.isidentifier()
        or (
            value.text not in declared.fields
            and not isinstance(scalar_data(value), str)
        )
    ):
        number = keys.number("max", True, 1, limits.ENTRIES)
        return None if number is None else int(number)
    ref = typed_field(keys, "max", declared, t.INT)
    if ref is None:
        return None
    field = declared.fields[ref.name]
    if field.reducer != "const" and "reducer" not in keys.reader.unread:
        message = f"`{ref.name}` can be written, so it cannot bound a loop"
        keys.reader.report("bad-value", ref.span, message, "give it `reducer: const`")
    elif (
        (default := field.default)
        and isinstance(default.value, int)
        and default.value < 1
    ):
        message = f"`{ref.name}` is a limit, so its default must be at least 1"
        keys.reader.report("bad-value", default.span, message, "raise the default")
    return ref


def read_gate(node: Section, exit: Exit, declared: Declarations) -> Gate | None:
    if (keys := node.section("gate")) is None:
        return None
    keys.require("field")
    field = typed_field(keys, "field", declared, t.BOOL)
    covers = (
        keys.references("covers", "field", declared.fields)
        if "covers" in keys
        else None
    )
    if not isinstance(exit, (OnEvent, InvalidExit)):
        message = f"`{node.key}` does not wait, so it cannot be a gate"
        node.refuse("gate", message, "give it `on: {approve: ...}` as its exit")
    elif all(row.event != APPROVE for row in exit.rows) and (
        keys.reader.unread.isdisjoint(("on", "to", "terminal"))
    ):
        message = f"the gate `{node.key}` has no `approve` event, so it never opens"
        node.refuse("gate", message, "add `approve` under its `on`")
    return Gate(field, covers) if field else None


def read_irreversible(
    node: Section, exit: Exit, context: Context
) -> Irreversible | None:
    value, reader, declared = node.get("irreversible"), node.reader, context.declared
    if (flag := as_flag(value)) is not None:
        span = node.span_of("irreversible")
        return Irreversible(span, None, (), False, ()) if flag else None
    if (keys := node.section("irreversible")) is None:
        return None
    if isinstance(exit, Goto) or (isinstance(exit, Next) and exit.conditional):
        message = "an irreversible step leaves by `terminal` or a plain `next`"
        help = "make the choice in a node after it"
        reader.report("bad-value", node.span_of(exit_key(node)), message, help)
    approval = keys.references("approval", "field", declared.fields)
    return Irreversible(
        keys.span,
        typed_field(keys, "guard", declared, t.BOOL),
        tuple(
            require_type(reader, declared, ref, "approval", t.BOOL) for ref in approval
        ),
        bool(keys.flag("idempotent")),
        keys.references("reset", "node", context.nodes),
    )
