"""Which queue each wait of a run stands in, so that a store can find the oldest."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from ..contract import Status
from ..machine.attempts import crash_leaves_doubt
from ..machine.documents import bare_child
from ..machine.frames import Frame
from ..machine.places import AT_REST
from .store import Wait


class Queue(NamedTuple):
    """The waits at one node. As text, it is what a store knows the queue by."""

    graph: str  # of the run
    status: str  # `waiting`, or `in_doubt` as a crash would leave it
    called: str  # the node's own graph
    node: str

    def __str__(self) -> str:
        return " ".join(self)


def after_crash(frame: Frame) -> Status:
    return "in_doubt" if crash_leaves_doubt(frame) else frame.status


def waits_in(
    graph: str, root: Frame | None, parts: Mapping[str, str | None]
) -> dict[str, Wait]:
    """`Change.waits`, for a save of these parts, and of the root if it has no children."""
    waits = {}
    if root is not None and (wait := _wait(graph, graph, root)):
        waits[""] = wait
    for name, text in parts.items():
        # Only a frame that has waited has this key, which spares reading the others.
        if text and "#" not in name and '"since"' in text:
            called, child = name.rpartition("/")[2], json.loads(text)
            if "since" in child and (wait := _wait(graph, called, bare_child(child))):
                waits[name] = wait
    return waits


def _wait(graph: str, called: str, frame: Frame) -> Wait | None:
    if frame.since is None or (status := after_crash(frame)) not in AT_REST:
        return None
    return Wait(str(Queue(graph, status, called, frame.current)), frame.since)
