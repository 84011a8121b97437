"""Reading a node's `limit`, `gate` and `irreversible`."""

import ast

from gen.diagnostics.findings import Ref
from gen.expressions.operators import is_dynamic
from gen.model import datatypes as t
from gen.model.node import (
    APPROVE,
    Exit,
    Expression,
    Gate,
    Goto,
    InvalidExit,
    Irreversible,
    Limit,
    Next,
    OnEvent,
)
from gen.spec import limits
from gen.spec.conditions import read_condition
from gen.spec.context import Context
from gen.spec.document import Scalar, Value, YamlList, YamlMapping
from gen.spec.embedded_python import as_expression, read_expression
from gen.spec.exits import exit_key
from gen.spec.fields import Declarations
from gen.spec.scalars import as_flag, scalar_data
from gen.spec.sections import Reader, Section

_KEY_TYPES = (t.STR, t.INT, t.UUID, t.DECIMAL, t.DATE, t.DATETIME, t.BYTES)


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
    otherwise = context.target(keys, "else")
    counter = typed_field(keys, "counter", context.declared, t.INT)
    reset = _reset(keys, context)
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


def _reset(keys: Section, context: Context) -> tuple[Ref, ...]:
    refs = keys.references("reset", "node", context.nodes)
    for ref in refs:
        if ref.name in context.starts:
            message = f"`reset` names nodes, and `{ref.name}` is a group"
            start = context.starts[ref.name]
            help = f"name its start, `{start}`" if start else "name a node in it"
            keys.reader.report("bad-value", ref.span, message, help)
            keys.reader.unread.add("reset")
    return tuple(ref for ref in refs if ref.name not in context.starts)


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
    elif all(row.event != APPROVE or row.stays for row in exit.rows) and (
        keys.reader.unread.isdisjoint(("on", "to", "terminal"))
    ):
        message = f"the gate `{node.key}` has no `approve` event, so it never opens"
        help = "add `approve` under its `on`"
        if any(row.event == APPROVE for row in exit.rows):
            message = (
                f"no `approve` row leaves the gate `{node.key}`, so it never opens"
            )
            help = "add one with a `to`: a row that stays does not approve"
            keys.reader.unread.add("to")
        node.refuse("gate", message, help)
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
    approval, needed_when = _approvals(keys, context)
    return Irreversible(
        keys.span,
        typed_field(keys, "guard", declared, t.BOOL),
        tuple(
            require_type(reader, declared, ref, "approval", t.BOOL) for ref in approval
        ),
        bool(keys.flag("idempotent")),
        _reset(keys, context),
        _key(keys, declared),
        needed_when,
    )


def _approvals(
    keys: Section, context: Context
) -> tuple[tuple[Ref, ...], dict[str, Expression]]:
    """The fields of `approval`, and the conditions of those that have one."""
    reader, value, fields = keys.reader, keys.get("approval"), context.declared.fields
    items = value.items if isinstance(value, YamlList) else [value] if value else []
    if not any(isinstance(item, YamlMapping) for item in items):
        return keys.references("approval", "field", fields), {}
    refs: dict[str, Ref] = {}
    needed_when: dict[str, Expression] = {}
    for item in items:
        with reader.refused_as("approval") as refused:
            ref, when = _approval(reader, item, context)
            if ref and ref.name in refs:
                message = f"`approval` names `{ref.name}` twice"
                help = "keep one item, and join the conditions with `or`"
                first = Ref("the first", refs[ref.name].span)
                reader.report("bad-value", ref.span, message, help, first)
        if ref and not refused:
            refs[ref.name] = ref
            needed_when |= {ref.name: when} if when else {}
    return tuple(refs.values()), needed_when


def _approval(
    reader: Reader, item: Value, context: Context
) -> tuple[Ref | None, Expression | None]:
    fields = context.declared.fields
    if not isinstance(item, YamlMapping):
        name = reader.name(item, "approval")
        return reader.resolve(name, "approval", "field", fields), None
    keys = Section(reader, item, "approval", "approval", item.span)
    keys.require("field")
    when = read_condition(keys, "when", context) if "when" in keys else None
    return keys.reference("field", "field", fields), when


def _key(keys: Section, declared: Declarations) -> Expression | None:
    reader, value = keys.reader, keys.get("key")
    if value is None:
        return None
    known = len(reader.findings)
    key = read_expression(reader, as_expression(value) or value, declared.environment)
    if any(finding.is_error for finding in reader.findings[known:]):
        return None
    is_list = key.parts and isinstance(key.tree, ast.List)
    parts = [x for _, x in key.parts] if is_list else [key]
    for type_ in (part.type for part in parts):
        if not (
            type_ in _KEY_TYPES or isinstance(type_, t.LiteralType) or is_dynamic(type_)
        ):
            help = "use text, an int, a UUID, a Decimal, a date or bytes, or `[a, b]` of them"
            if isinstance(type_, t.OptionalType):
                help = "use a value that is never None"
            reader.report("bad-condition", key.span, f"a key cannot be {type_}", help)
            return None
    return key
