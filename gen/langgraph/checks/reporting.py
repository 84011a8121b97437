"""A finding that points at Python source."""

from collections.abc import Iterable, Sequence

from gen.diagnostics.findings import Finding, Ref
from gen.langgraph.python.files import Place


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
