"""A walk as an address: `choose`, `keep`, and `set.FIELD` for each starting value."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gen.errors import CannotRun
from gen.operate.walks.choices import Choice, read_choices, write_choices
from gen.ui import addresses

VALUE = "set."
MOST_CHOICES = 5000
_LONGEST_PLAIN = 600  # a longer list of choices is compressed, as `packed`
_LONGEST_UNPACKED = 2_000_000


class WalkAddress(NamedTuple):
    key: str
    texts: tuple[tuple[str, str], ...]

    def of(self, choices: Sequence[Choice], **more: object) -> str:
        return addresses.walk(self.key, **self.values, **in_query(choices), **more)

    @property
    def values(self) -> dict[str, str]:
        return {VALUE + name: text for name, text in self.texts}


def texts_in(query: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """A field of the form that was left empty has no value."""
    given = ((k, text) for k, text in query.items() if k.startswith(VALUE) and text)
    return tuple((name.removeprefix(VALUE), text) for name, text in given)


def in_query(choices: Sequence[Choice]) -> dict[str, str]:
    text = write_choices(choices)
    if len(text) <= _LONGEST_PLAIN:
        return {"choose": text} if text else {}
    packed = base64.urlsafe_b64encode(zlib.compress(text.encode()))
    return {"packed": packed.decode().rstrip("=")}


def choices_in(query: Mapping[str, str]) -> list[Choice] | None:
    """None if they cannot be read. `keep` is how many of them count."""
    try:
        text = _unpacked(query["packed"]) if "packed" in query else query.get("choose")
        keep = int(query.get("keep", MOST_CHOICES))
        return read_choices(text or "")[: min(max(keep, 0), MOST_CHOICES)]
    except (CannotRun, ValueError, zlib.error):
        return None


def _unpacked(packed: str) -> str:
    reader = zlib.decompressobj()
    data = reader.decompress(base64.urlsafe_b64decode(packed + "=="), _LONGEST_UNPACKED)
    if not reader.eof:
        raise ValueError("it is cut short, or too long")
    return data.decode()
