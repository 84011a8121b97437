"""Telling whether saved items were written with the classes that the program has now.

If they were, reading them adds no default and changes no spelling. So their text can stay
as it is, and a new process need not encode them to find that out.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import Any

from ..values.kinds import Kind, kinds_within


@lru_cache(maxsize=1000)
def signature(kind: Kind, classes: frozenset[type]) -> str:
    """Of items of this kind that hold objects of these classes. Empty if none can be given."""
    if any(each.has_own_codec for each in kinds_within(kind)):
        return ""
    described = sorted(filter(None, map(_described, classes)))
    text = ascii([kind.name, described]).encode()
    return "-" + blake2b(text, digest_size=4).hexdigest()


def _described(cls: Any) -> str:
    """Its attributes in order, with their annotations. Empty for a collection."""
    if hasattr(cls, "__pydantic_fields_set__"):
        fields = [(name, x.annotation) for name, x in cls.model_fields.items()]
        rest = [*cls.__private_attributes__], cls.model_config.get("extra")
        return f"{cls} {fields} {rest} {cls.__pydantic_post_init__}"
    if hasattr(cls, "__dataclass_fields__"):
        fields = [(name, x.type) for name, x in cls.__dataclass_fields__.items()]
        # A record's module is wherever the graph was built, and is never saved.
        return f"{cls.__qualname__} {fields} {hasattr(cls, '__post_init__')}"
    return f"{cls} {cls._fields}" if hasattr(cls, "_fields") else ""
