"""Reading the rows of `next` and `on`."""

import ast
from collections.abc import Collection, Iterator

from gen.diagnostics.findings import Ref
from gen.expressions.environment import Environment, EventValues
from gen.expressions.fitting import Fit, fit
from gen.expressions.narrowing import NotNone, not_none_when
from gen.model.node import Assignments, Row
from gen.spec.assignments import read_set
from gen.spec.context import Context, Events
from gen.spec.document import Scalar, Value, YamlList
from gen.spec.embedded_python import read_expression
from gen.spec.scalars import is_null
from gen.spec.sections import Reader, Section


def read_events(owner: Section, context: Context) -> Events:
    """The events that a node, a group or the graph accepts: its own, then inherited ones."""
    reader, inherited = owner.reader, context.inherited_events
    group = owner.key if owner.definition == "group" else None
    own: dict[str, tuple[Row, ...]] = {}
    opted_out = set()
    for event, value in reader.entries(owner.get("on"), "on"):
        if not event.name:
            reader.report("bad-name", event.span, "an event has no name", "name it")
        if is_nothing(value, context):
            _check_opt_out(reader, event, context)
            opted_out.add(event.name)
            continue
        if isinstance(value, YamlList) and not value.items:
            help = "name where the event leads"
            reader.report_bad_value(value, "on", "a node or rows", help)
        rows = RowReader(reader, context, event.name).read(value)
        own[event.name] = (
            tuple(x._replace(group=group) for x in rows) if group else rows
        )
    if not (own or opted_out):
        return inherited
    return own | {
        k: v for k, v in inherited.items() if k not in own and k not in opted_out
    }


def is_nothing(value: Value, context: Context) -> bool:
    """Whether it is YAML's null, and not the name of a node such as `null`."""
    return is_null(value) and getattr(value, "text", None) not in context.nodes


def _check_opt_out(reader: Reader, event: Ref, context: Context) -> None:
    if event.name not in context.inherited_events and "on" not in reader.unread:
        message = f"`{event.name}` leads nowhere, and is not inherited here"
        help = "name where it leads: `null` only opts out of an inherited event"
        help = reader.suggest(event.name, context.inherited_events, help)
        reader.report("bad-value", event.span, message, help)
        reader.unread.add("on")


class RowReader:
    """Reads the rows of one event, or of one `next`."""

    def __init__(
        self,
        reader: Reader,
        context: Context,
        event: str | None = None,
        irreversible: bool = False,
    ) -> None:
        self.reader, self.context, self.event = reader, context, event
        self.irreversible = irreversible
        self.values = {} if event is None else context.declared.events.get(event, {})
        # What the rows so far showed not to be None by failing, for each set of declared
        # values that a row wrote into the state that its `when` saw.
        self._shown: dict[frozenset[str], dict[str, ast.expr]] = {}

    def read(self, value: Value) -> tuple[Row, ...]:
        items = value.items if isinstance(value, YamlList) else [value]
        return tuple(filter(None, map(self._row, items)))

    def _row(self, item: Value) -> Row | None:
        reader, context, event = self.reader, self.context, self.event
        key, definition = ("next", "next_row") if event is None else ("on", "event_row")
        if isinstance(item, (Scalar, YamlList)):
            to = context.leaf(reader, reader.name(item, key), key)
            return Row(to, item.span, event) if to else None
        keys = Section(reader, item, event or key, definition, item.span)
        stays = event is not None and "to" not in keys and "to" not in keys.misspelt
        if not stays:
            keys.require("to")
        # A stay leads to whichever node takes the row, and `read_exit` names that.
        to = Ref("", keys.span) if stays else context.target(keys, "to")
        writes = () if event is None else tuple(self._writes(keys))
        written = frozenset(ref.name for ref in writes if ref.name in self.values)
        environment, not_none = self._environment(), self._not_none(written)
        when = None
        if (text := keys.get("when")) is not None:
            when = read_expression(reader, text, environment, not_none)
            if shown := not_none_when(when.tree, False):
                self._shown.setdefault(written, {}).update(shown)
        sets: Assignments = ()
        if "set" in keys:
            not_none = {**not_none, **(not_none_when(when.tree, True) if when else {})}
            sets = read_set(keys, context, environment, not_none, self.irreversible)
        return Row(to, keys.span, event, when, writes, sets, stays) if to else None

    def _writes(self, keys: Section) -> Iterator[Ref]:
        fields = self.context.declared.fields
        for ref in keys.references("writes", "field", fields):
            value, type_ = self.values.get(ref.name), fields[ref.name].type
            if value is not None and fit(value.type, type_) == Fit.NEVER:
                message = (
                    f"`{self.event}` carries `{ref.name}` as {value.type}, "
                    f"which does not fit the field's {type_}"
                )
                also = Ref("declared here", value.span)
                help = "make the two types agree"
                self.reader.report("bad-type", ref.span, message, help, also)
            yield ref

    def _environment(self) -> Environment:
        declared = self.context.declared
        if self.event is None:
            return declared.environment
        values = declared.events.get(self.event)
        in_doubt = self.context.events_in_doubt and not values
        event = EventValues(self.event, values, complete=not in_doubt)
        return declared.environment._replace(event=event)

    def _not_none(self, written: frozenset[str]) -> NotNone:
        """What earlier rows showed, but for the fields that they saw with other values."""
        found: dict[str, ast.expr] = {}
        for seen, shown in self._shown.items():
            differ = seen ^ written
            found |= {
                key: part
                for key, part in shown.items()
                if not (differ and _mentions(part, differ))
            }
        return found


def _mentions(tree: ast.expr, fields: Collection[str]) -> bool:
    return any(isinstance(x, ast.Name) and x.id in fields for x in ast.walk(tree))
