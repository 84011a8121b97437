"""Reading the `after` of a node or a group."""

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.graph import Graph
from gen.model.node import Duration, Timer
from gen.model.zones import field_at, need_zone
from gen.spec.assignments import read_set
from gen.spec.context import Context
from gen.spec.document import Scalar, Value, YamlList
from gen.spec.durations import read_duration
from gen.spec.sections import Reader, Section


def read_timer(owner: Section, context: Context) -> Timer | None:
    if (keys := owner.section("after")) is None:
        return None
    keys.require("to")
    to = context.target(keys, "to")
    sets = read_set(keys, context, context.declared.environment, {})
    delay, until = keys.get("delay"), keys.get("until")
    delays: tuple[Duration, ...] = ()
    field = None
    if delay is None and until is None:
        if "until" not in keys.misspelt:
            keys.require("delay")
    elif delay is None:
        field = _field(keys, "until", context, t.DATETIME)
    elif until is not None:
        message = "a timer has `delay` or `until`, not both"
        keys.refuse(
            "until", message, "keep one; a group around the node can have the other"
        )
    elif isinstance(delay, Scalar) and delay.text.isidentifier():
        field = _field(keys, "delay", context, t.TIMEDELTA)
    else:
        delays = _delays(owner, delay)
    if to is None or not (delays or field):
        keys.reader.unread.add("after")
        return None
    return Timer(keys.span, to, delays, field, delay is None, sets)


def _field(keys: Section, key: str, context: Context, type_: t.Type) -> Ref | None:
    fields, name = context.declared.fields, keys.get(key)
    if isinstance(name, Scalar) and name.text.strip() and not name.text.isidentifier():
        help = f"work it out in `on_enter`, into a {type_} field, and name that"
        keys.reader.report_bad_value(name, key, "the name of a field", help)
        return None
    if (ref := keys.reference(key, "field", fields)) is None:
        return None
    actual = fields[ref.name].type
    if t.required(actual) in (type_, t.UNKNOWN):
        return ref
    message = f"`{key}` must name a {type_} field, and `{ref.name}` is {actual}"
    help = f"declare it as `{ref.name}: {type_}`"
    if t.required(actual) in (t.DATETIME, t.TIMEDELTA):
        help = f"write `{'until' if key == 'delay' else 'delay'}: {ref.name}`"
    keys.reader.report("bad-type", ref.span, message, help)
    return None


def _delays(owner: Section, value: Value) -> tuple[Duration, ...]:
    reader = owner.reader
    items = value.items if isinstance(value, YamlList) and value.items else [value]
    found = [read_duration(reader, item, "delay") for item in items]
    delays = tuple(seconds for seconds in found if seconds is not None)
    if len(delays) < len(found):
        return ()
    is_limited = "limit" in owner or "limit" in owner.misspelt
    if isinstance(value, YamlList) and not is_limited:
        message = (
            f"a list of delays needs a `limit` to count the entries of `{owner.key}`"
        )
        help = "add `limit: {max: 3, else: NODE}`, or write one delay"
        if owner.definition == "group":
            help = "write one delay: a group has no limit"
        reader.report("bad-value", value.span, message, help)
        return ()
    return delays


def check_until_defaults(reader: Reader, graph: Graph) -> None:
    """A time with no zone names no one moment, so no `until` may depend on one."""
    fields = (field_at(graph, slot) for slot in need_zone(graph))
    for field in sorted(fields, key=lambda field: field.span):
        if t.required(field.type) != t.DATETIME or not field.default:
            continue
        if isinstance(text := field.default.value, str) and _is_naive(text):
            depends = f"an `until` depends on `{field.name}`"
            message = f"{depends}, so its default needs a time zone"
            help = 'write it like "2026-03-01T08:00:00Z"'
            reader.report("bad-value", field.default.span, message, help)


def _is_naive(text: str) -> bool:
    from datetime import datetime

    from gen.runtime.classes.texts import TEXTS

    return TEXTS[datetime].read(text).utcoffset() is None
