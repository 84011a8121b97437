"""The inputs for an answer's values, and reading what a person put in them.

A browser does not send back quite what it was given, and a run may have changed since.
So each input comes with a digest of how it began, and counts only if it was touched.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from gen.errors import CannotRun
from gen.model import datatypes as types
from gen.model.graph import Field, Graph
from gen.operate.desk.offers import Offer
from gen.operate.values import Json
from gen.ui.exact import as_json

_NOTHING: Any = object()
# What a page or a form would change, and what would show the text in another order.
_MANGLED = re.compile("[\r\0\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_LONG = 20_000  # characters
_EXAMPLES: dict[types.Type, str] = {
    types.DATETIME: "2026-03-01T08:00:00Z",
    types.TIME: "08:30:00",
    types.TIMEDELTA: "90s",
}


class BadValues(CannotRun):
    def __init__(self, errors: Mapping[str, str]) -> None:
        super().__init__("; ".join(errors.values()))
        self.errors = errors  # by the name of the value


class Entry(NamedTuple):
    """What an input holds."""

    text: str = ""
    is_null: bool = False  # the box that makes an empty text None

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()[:16]


class Input(NamedTuple):
    field: Field
    widget: str  # `text`, `json`, `choice`, `number`, `date` or `line`
    first: Entry
    hint: str
    is_required: bool  # it may not be left as it began
    unchanged: str | None  # JSON to send if it is untouched, lest a default be written
    effect: str = ""  # on its field, unless it begins as that is and replaces it

    @property
    def key(self) -> str:
        return quote(self.field.name, errors="surrogatepass")

    @property
    def is_long(self) -> bool:
        """Then it is folded, and the browser sends it back only if it is touched."""
        return len(self.first.text) > _LONG

    @property
    def is_optional(self) -> bool:
        return isinstance(self.field.type, types.OptionalType)

    @property
    def choices(self) -> dict[str, str]:
        """Each label, by its value as JSON."""
        type_ = types.required(self.field.type)
        found = {"true": "Yes", "false": "No"}
        if isinstance(type_, types.LiteralType):
            found = {json.dumps(x): as_json(x) for x in type_.members}
        return found | ({"null": "No value"} if self.is_optional else {})


def inputs(offer: Offer, graphs: Mapping[str, Graph]) -> list[Input]:
    if (wait := offer.wait) is None:
        return []
    graph, found = graphs[wait.graph], []
    rows = (row for row in graph.nodes[wait.node].rows if row.event == offer.event)
    written = {ref.name for row in rows for ref in row.writes}
    for name, declared in offer.values:
        own = graph.fields[name] if declared is None or name in written else None
        field = declared or own
        assert field is not None
        is_replaced = own is not None and own.reducer == "last"
        if declared is None:
            data = wait.state[name] if is_replaced else _NOTHING
            each = _input(field, data, False, None)
        elif is_replaced and _holds_now(
            declared, name in (wait.covered or ()), wait.state
        ):
            data = wait.state[name]
            each = _input(field, data, False, json.dumps(data))
        else:
            data = field.default.value if field.default else _NOTHING
            each = _input(field, data, field.default is None, None)
        if own and not (is_replaced and (declared is None or each.unchanged)):
            each = each._replace(effect=_effect(own, wait.state[name]))
        found.append(each)
    return found


def _effect(field: Field, data: object) -> str:
    now = " ".join(as_json(data).splitlines())
    now = f"`{now}`" if len(now) <= 40 and "`" not in now else "its present value"
    if types.required(field.type) == types.DECIMAL:
        now = now.replace('"', "")
    verbs = {"last": "replaces", "add": "is added to", "merge": "is merged into"}
    verb = verbs.get(str(field.reducer), f"goes through `{field.reducer}` with")
    return f"What you enter {verb} {now}."


def _holds_now(declared: Field, is_covered: bool, state: Mapping[str, Any]) -> bool:
    """Whether an event's value, which replaces a field's, begins as the field is now."""
    takes_none = types.optional(declared.type) == declared.type
    fits = state[declared.name] is not None or takes_none
    return fits and (is_covered or declared.default is not None)


def _input(field: Field, data: Any, is_required: bool, unchanged: str | None) -> Input:
    widget = _widget(types.required(field.type))
    if isinstance(data, str) and widget != "choice" and _MANGLED.search(data):
        widget = "json"
    if data is _NOTHING:
        first = Entry()
    elif widget == "choice":
        first = Entry(json.dumps(data))
    elif widget == "json":
        first = Entry(as_json(data))
    else:
        first = Entry("", widget == "text") if data is None else Entry(str(data))
    example = _EXAMPLES.get(types.required(field.type))
    hint = f"For example, `{example}`." if example else ""
    return Input(field, widget, first, hint, is_required, unchanged)


def _widget(type_: types.Type) -> str:
    if type_ == types.STR:
        return "text"
    if type_ == types.BOOL or isinstance(type_, types.LiteralType):
        return "choice"
    if type_ in (types.INT, types.FLOAT, types.DECIMAL):
        return "number"
    if isinstance(type_, types.StandardType):
        return "date" if type_ == types.DATE else "line"
    return "json"


def touched(form: Mapping[str, str]) -> dict[str, Entry]:
    """By the name of the value."""
    entries = {}
    for key in (x.removeprefix("value:") for x in form if x.startswith("value:")):
        text = form[f"value:{key}"].replace("\r\n", "\n")
        if (entry := Entry(text, f"null:{key}" in form)).digest != form.get(
            f"was:{key}"
        ):
            entries[unquote(key, errors="replace")] = entry
    return entries


def texts(
    given: Sequence[Input], entries: Mapping[str, Entry]
) -> tuple[dict[str, str], dict[str, str]]:
    """The values to send, as `parse_values` takes them; and why any others are not."""
    names = {x.field.name for x in given}
    errors = {x: f"there is no value `{x}`" for x in entries if x not in names}
    found: dict[str, str] = {}
    for each in given:
        name = each.field.name
        try:
            if name in entries or each.is_required:
                found[name] = _text(each, entries.get(name, each.first))
            elif each.unchanged is not None:
                found[name] = Json(each.unchanged)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            errors[name] = f"`{name}` is not JSON: {error.msg.lower()}, at {place}"
        except RecursionError:
            errors[name] = f"`{name}` is nested too deeply"
        except ValueError as error:
            errors[name] = f"`{name}`: {error}"
    return found, errors


def _text(each: Input, entry: Entry) -> str:
    if each.widget == "text" and (
        entry.text or each.is_optional or not each.is_required
    ):
        return Json(json.dumps(entry.text or (None if entry.is_null else "")))
    if not entry.text.strip():
        if each.is_optional and each.widget != "choice":
            return Json("null")
        raise ValueError("it needs a value")
    if each.widget in ("json", "choice"):
        json.loads(entry.text, parse_float=_finite, parse_constant=_finite)
        return Json(entry.text)
    text = entry.text.strip()
    if each.widget == "number" and not _NUMBER.fullmatch(text):
        raise ValueError("write a number in plain digits, with no separators")
    if types.required(each.field.type) == types.FLOAT:
        _finite(text)
    return text


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is too large, or is not finite")
    return number
