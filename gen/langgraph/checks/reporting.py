"""A finding that points at Python source."""

from collections.abc import Collection, Iterable, Sequence

from gen.diagnostics.findings import Finding, Ref
from gen.langgraph.python.files import Place
from gen.names import nearest

_MAX_COMPARISONS = 20_000


def finding(
    rule: str,
    place: Place,
    message: str,
    help: str,
    node: str | None = None,
    path: Sequence[str] = (),
    also: Iterable[tuple[str, Place]] = (),
    warns: bool = False,
) -> Finding:
    """Of the other places in `also`, only those in the same file can be shown."""
    others = (Ref(remark, at.span) for remark, at in also if at.file is place.file)
    return Finding(
        rule,
        place.file.source,
        place.span,
        message,
        help,
        node,
        tuple(path),
        tuple(ref for ref in others if ref.span != place.span),
        warns,
    )


def is_within(place: Place, outer: Place) -> bool:
    last = outer.node.end_lineno or outer.line
    return place.file is outer.file and outer.line <= place.line <= last


class Suggester:
    """Finds near names, until a graph has shown too many faults among too many names."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._near: dict[str, str | None] = {}

    def __call__(self, name: str) -> str | None:
        if (
            name not in self._near
            and len(self._near) * len(self._names) < _MAX_COMPARISONS
        ):
            self._near[name] = nearest(name, self._names)
        return self._near.get(name)
