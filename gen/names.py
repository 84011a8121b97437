"""How a spec's names become Python names, and how messages mention them."""

import difflib
import keyword
import unicodedata
from collections.abc import Iterable, Sequence

from gen import characters

RUNTIME_FOLDER = "_runtime"  # in the output, beside the generated modules

# What every generated module offers. A spec's own types may not take these names.
_CLASSES = (
    *("AsyncNodes", "AsyncRunner", "Busy", "Command", "DidNotHappen", "Event"),
    *("IncompatibleRun", "Node", "Nodes", "Replace", "Run", "RunExists", "Runner"),
    *("State", "StorageError", "UnknownRun"),
)
_FUNCTIONS = (
    *("advance", "advance_async", "dumps", "events", "is_event", "loads", "resolve"),
    *("start", "step", "stream", "stream_async"),
)
_TABLES = ("LIMITS", "ON_ERROR", "TRANSITIONS")
EXPORTED = frozenset((*_CLASSES, *_FUNCTIONS, *_TABLES))


def identifier(name: str) -> str:
    """Any name as an identifier: `continue_`, `SYN_SENT`, `_2fa`."""
    text = characters.normalize("NFKC", name)  # as Python itself reads identifiers
    if not characters.is_identifier(text):
        text = "".join(c if characters.is_identifier(f"_{c}") else "_" for c in text)
        text = text if characters.is_identifier(text) else f"_{text}"
    if text.startswith("__"):  # special to Python, or renamed by it inside a class
        text = f"_{text.lstrip('_')}"
    return f"{text}_" if keyword.iskeyword(text) else text


def is_plain_identifier(name: str) -> bool:
    """Whether this interpreter takes the name just as it is written."""
    valid = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return valid and not name.startswith("__") and not keyword.iskeyword(name)


def class_stem(name: str) -> str:
    """`HandleError` for `handle_error`."""
    words = identifier(name).split("_")
    stem = "".join(characters.upper(word[:1]) + word[1:] for word in words)
    return identifier(stem if stem.isidentifier() else f"Node{stem}")


def nearest(name: str, choices: Iterable[str]) -> str | None:
    """The choice that a misspelt name most likely means."""
    folded = {choice.casefold(): choice for choice in choices if len(choice) < 200}
    name = unicodedata.normalize("NFKC", name[:200]).casefold()
    close = difflib.get_close_matches(name, folded, n=1)
    close = close or [c for c in folded if sorted(c) == sorted(name)]  # `no` for `on`
    return folded[close[0]] if close else None


def suggest(name: str, choices: Iterable[str], otherwise: str) -> str:
    """The help for an unknown name."""
    return did_you_mean(nearest(name, choices), otherwise)


def did_you_mean(near: str | None, otherwise: str) -> str:
    return otherwise if near is None else f"did you mean `{near}`?"


def listing(names: Sequence[str], last: str = "and", most: int = 6) -> str:
    """`a`, `b` and `c`; a long list is cut short."""
    words = [f"`{name}`" for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most} more")
    return (
        f"{', '.join(words[:-1])} {last} {words[-1]}" if words[1:] else "".join(words)
    )


def sentence(text: str) -> str:
    """A message with a capital and a full stop."""
    return text and f"{text[0].upper()}{text[1:].removesuffix('.')}."


def printable(text: str) -> str:
    """The text on one line, with what cannot be seen written as an escape."""
    masked = characters.masked(text)
    if masked.isprintable():
        return text
    pairs = zip(text, masked, strict=True)
    return "".join(c if mask.isprintable() else ascii(c)[1:-1] for c, mask in pairs)


def quoted(text: str, quote: str) -> str:
    """A Python string literal."""
    body = printable(text.replace("\\", "\\\\")).replace(quote, f"\\{quote}")
    return f"{quote}{body}{quote}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
