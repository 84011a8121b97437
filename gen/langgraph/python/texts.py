"""Working out text, which may be the name of something."""

import re
from collections.abc import Sequence
from typing import Any

from gen.langgraph.python import containers, operators
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import Arguments, Const, Entry, Items, Value

MAX_TEXT = 500  # longer text is no name of anything
MAX_NUMBER = 10**18
_METHODS = re.compile(
    "lower|upper|title|capitalize|casefold|[lr]?strip|remove(pre|suf)fix|(start|end)swith"
    "|replace|r?split|r?partition|join|format|zfill|__mod__"
)
# A layout can ask for any width, and a field of `format` for any attribute.
_UNSAFE_LAYOUT = re.compile(r"\d{3}|\*|\{[^}]*[.\[{]")


def joined(trace: Trace, parts: Sequence[Value], place: Place) -> Value:
    """An f-string."""

    def work(*known: Value) -> Value | None:
        texts = [x.value for x in known if isinstance(x, Const) and _is_short(x.value)]
        if len(texts) < len(known):
            return None
        return Const("".join(map(str, texts)), place)

    return operators.combined(trace, "format", parts, place, work)


def _is_short(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < MAX_NUMBER
    return len(str(value)) < MAX_TEXT


def method(
    trace: Trace, text: str, name: str, arguments: Arguments, place: Place
) -> Value | None:
    """None if the method is not followed, or an argument is not known."""
    if not _METHODS.fullmatch(name) or arguments.unread or not _is_short(text):
        return None
    if name in ("format", "__mod__") and _UNSAFE_LAYOUT.search(text):
        return None
    try:
        given = [_plain(trace, x) for x in arguments.positional]
        named = {key: _plain(trace, x) for key, x in arguments.named.items()}
        if name == "zfill" and given[0] > MAX_TEXT:
            return None
        result = getattr(text, name)(*given, **named)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None
    if isinstance(result, (list, tuple)):
        return Items([Entry(Const(part, place)) for part in result])
    return Const(result, place)


def _plain(trace: Trace, value: Value, may_nest: bool = True) -> Any:
    value = trace.now(value)
    if isinstance(value, Const) and _is_short(value.value):
        return value.value
    if may_nest and (parts := containers.plain(trace, value)) is not None:
        return tuple(_plain(trace, x, may_nest=False) for x in parts)
    raise ValueError
