"""Which keys the reader refused, and where.

`Graph.unread` holds each refused key twice: alone, and as `placed` writes it. A check
leaves out only the findings that a refused key could change, since those might echo it.
"""

EXITS = ("next", "goto", "on", "terminal")


def placed(key: str, owner: str | None) -> str:
    """A key of one node or field; for None, one outside them that may bear on all."""
    return f"{key} everywhere" if owner is None else f"{key} at {owner}"


def unread_at(unread: frozenset[str], owner: str | None, *keys: str) -> bool:
    """Whether one of these keys was refused in a place that bears on the owner."""
    return bool(unread) and any(
        placed(key, place) in unread for key in keys for place in (owner, None)
    )
