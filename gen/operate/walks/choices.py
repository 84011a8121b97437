"""`--choose` as text: a walk's words, or a replay's `[NODE=]WORD[{"FIELD": VALUE}]`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from gen.errors import CannotRun
from gen.names import printable
from gen.operate.values import DECODER

_BARE = re.compile(r'[^,={"]+')  # any other name is written as a JSON string
_GAP = re.compile(r"[\s,]*")
_SPACE = re.compile(r"\s*")


class Choice(NamedTuple):
    word: str
    node: str | None = None  # where it is to be made
    values: Mapping[str, object] = {}  # as JSON data

    def __str__(self) -> str:
        names = (self.word,) if self.node is None else (self.node, self.word)
        values = to_json(self.values) if self.values else ""
        return "=".join(map(_spelt, names)) + values


def to_json(data: object) -> str:
    """On one line, and with nothing in it that cannot be seen."""
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False)
    return text if printable(text) == text else json.dumps(data, separators=(",", ":"))


def values_in_words(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {to_json(value)}" for name, value in values.items())


def _spelt(name: str) -> str:
    is_bare = _BARE.fullmatch(name) and name == printable(name).strip()
    return name if is_bare else to_json(name)


def read_words(script: str) -> list[str]:
    """The choices of a plain walk, for `take_word`."""
    return [word for word in script.split(",") if word]


def take_word(script: list[str], options: Sequence[str]) -> str | None:
    """Remove and give the next choice, if it is one of the options."""
    longest = max((option.count(",") for option in options), default=0) + 1
    # A name may itself hold commas.
    for words in range(1, min(len(script), longest) + 1):
        if (chosen := match_word(",".join(script[:words]), options)) is not None:
            del script[:words]
            return chosen
    return None


def match_word(text: str, options: Sequence[str]) -> str | None:
    return next((x for x in (text, text.strip()) if x in options), None)


def write_choices(choices: Iterable[Choice]) -> str:
    return ",".join(map(str, choices))


def read_choices(text: str) -> list[Choice]:
    choices, at = [], _past(_GAP, text, 0)
    while at < len(text):
        node = None
        values: dict[str, object] = {}
        word, at = _name(text, at)
        if text.startswith("=", at):
            node, (word, at) = word, _name(text, at + 1)
        if text.startswith("{", at):
            values, at = _json(text, at)
        if at < len(text) and text[at] != ",":
            raise _unreadable(text, at, "expected a comma")
        choices.append(Choice(word, node, values))
        at = _past(_GAP, text, at)
    return choices


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _name(text: str, at: int) -> tuple[str, int]:
    at = _past(_SPACE, text, at)
    if text.startswith('"', at):
        return _json(text, at)
    if (end := _past(_BARE, text, at)) == at:
        raise _unreadable(text, at, "expected a name")
    return text[at:end].strip(), end


def _json(text: str, at: int) -> tuple[Any, int]:
    try:
        data, end = DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        raise _unreadable(text, at, "expected JSON") from None
    return data, _past(_SPACE, text, end)


def _unreadable(text: str, at: int, why: str) -> CannotRun:
    place = f"`{printable(text[at : at + 40])}`" if text[at:] else "its end"
    form = 'a choice is like `pay`, `charge=error` or `ask{"amount": 5}`'
    return CannotRun(f"--choose: {why} at {place}; {form}")
