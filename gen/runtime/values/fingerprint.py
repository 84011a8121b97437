"""A short text that differs for any two values, to tell later whether one has changed."""

from typing import Any

from .kinds import Kind
from .wording import Refused

DIGEST = "sha256:"
_SHORT = 60


def fingerprint(kind: Kind, value: Any) -> str:
    """A small scalar stands for itself. Anything else gives a digest of what is saved."""
    if _is_small(value):
        return ascii(value)
    try:
        return digest(kind.encode(value))
    except (Refused, AttributeError, TypeError, ValueError, RecursionError):
        return digest(_pickled(value).hex())


def is_print_of(text: str, data: Any) -> bool:
    """Whether it is the fingerprint of a value saved as this data, whatever its type was."""
    return text == (ascii(data) if _is_small(data) else None) or text == digest(data)


def _is_small(value: Any) -> bool:
    cls = type(value)
    return (
        (cls is str and len(value) <= _SHORT)
        or (cls is int and value.bit_length() <= _SHORT)
        or cls is bool
        or value is None
    )


def digest(data: Any) -> str:
    """The fingerprint of a value that is saved as this JSON data."""
    import hashlib
    import json

    return DIGEST + hashlib.sha256(json.dumps(data).encode()).hexdigest()


def _pickled(value: Any) -> bytes:
    """For a value that cannot be saved, as a run in memory may hold."""
    import io
    import pickle

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            """What pickle cannot look into, such as a socket, counts by its class."""
            if part is str:
                return NotImplemented
            if not isinstance(part, type):
                try:
                    if not isinstance(reduced := part.__reduce_ex__(4), str):
                        return reduced
                except Exception:  # noqa: BLE001, S110 - the program's own code ran
                    pass
            return str, (getattr(part, "__qualname__", type(part).__qualname__),)

    for fast in (True, False):  # `fast` ignores which parts are shared, but no cycle
        pickler = Pickler(content := io.BytesIO(), 4)
        pickler.fast = fast
        try:
            pickler.dump(value)
        except (pickle.PicklingError, ValueError, RecursionError):
            continue
        return content.getvalue()
    return b""
