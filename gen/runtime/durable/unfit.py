"""Cancelling a run that does not fit the spec, which only its documents can be asked."""

import json
from collections.abc import Callable, Iterator

from ..contract import ENDED, IncompatibleRun
from ..machine.documents import Document, bare_child, bare_frame
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.rewriting import (
    children_of,
    incompatible,
    require_calls_not_newer,
    require_not_newer,
    require_not_renamed,
)
from ..values.encoding import to_text
from ..values.wording import Refused
from .store import Change, Entry, Lock, Stored


def cancel(
    graph: AnyGraph,
    lock: Lock,
    stored: Stored,
    document: Document,  # with its children
    entry: Callable[[str], Entry],
) -> Frame:
    """Save the run as `cancelled`, with all its data. Gives its root, with no state."""
    root, head = bare_frame(document), stored.head
    if root.status == "cancelled":
        return root
    if root.status in ENDED:
        raise Refused(f"run {head.id!r} is {root.status}: there is nothing to cancel")
    frames = [(graph, root), *_below(graph, document)]
    try:
        require_calls_not_newer(graph, document)
        for own, frame in frames:
            if own is not None:
                require_not_newer(own, frame.spec_version)
                require_not_renamed(own, frame.was, frame.current)
    except Refused as error:
        raise incompatible(graph, head.id, error) from None
    for _, frame in frames:
        if frame.effect_pending:
            cause = f"`{frame.current}` may have happened, and the run does not fit"
            fix = "settle it with code built from the spec that saved it"
            raise IncompatibleRun(f"run {head.id!r} is not cancelled: {cause}; {fix}")
    root.status, root.version = "cancelled", root.version + 1
    ended = {"status": root.status, "version": root.version, "cancelled": True}
    ended |= {"timers": {}, "due": None, "since": None}
    text, node = to_text(json.loads(head.document) | ended), root.current
    # Its parts are saved again as they are, which takes them out of their queues.
    lock.update(
        Change(root.status, node, None, text, [entry(node)], stored.parts, True)
    )
    return root


def _below(
    graph: AnyGraph | None, document: Document
) -> Iterator[tuple[AnyGraph | None, Frame]]:
    """Each frame, with its graph if it is a called one that the spec still has."""
    for key, child in children_of(document).items():
        own = graph.callees.get(key) if graph else None
        yield own if "current" in child else None, bare_child(child)
        yield from _below(own or graph, child)
