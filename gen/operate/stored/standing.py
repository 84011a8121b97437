"""Finding a run's open waits in its saved documents, without its spec."""

from typing import NamedTuple

from gen.operate.stored.waits import OpenWait
from gen.runtime.contract import ENDED
from gen.runtime.machine.attempts import recover
from gen.runtime.machine.clocks import to_datetime
from gen.runtime.machine.documents import Document, bare_child, bare_frame
from gen.runtime.machine.frames import Frame
from gen.runtime.machine.places import Path, is_at_rest


class Standing(NamedTuple):
    """As a runner would find the run, so that both give one version and one error."""

    current: str
    version: int
    error: str
    waits: list[OpenWait]


class _Place(NamedTuple):
    at: str
    graph: str
    node: str
    state: Document
    frame: Frame
    path: Path
    is_gate: bool


def standing(document: Document, is_driven: bool) -> Standing:
    """`document` is the root's, with its children."""
    root = bare_frame(document)
    found = _places(document["graph"], document, root, "", ())
    for place in () if is_driven else found:
        if recover(None, place.frame) and place.frame is not root:
            root.version += 1
    doubts = (x for x in found if x.frame is not root and x.frame.status == "in_doubt")
    error = next((f"at `{x.at}`: {x.frame.error}" for x in doubts), root.error)
    waits = [_wait(x) for x in found if is_at_rest(x.frame) or x.frame.due is not None]
    return Standing(root.current, root.version, error, waits)


def _places(
    graph: str, document: Document, frame: Frame, prefix: str, path: Path
) -> list[_Place]:
    node, state = frame.current, document.get("state", {})
    is_gate = node in document.get("gates", {}).values()
    here = _Place(prefix + node, graph, node, state, frame, path, is_gate)
    return _below(here, document) if document.get("children") else [here]


def _below(parent: _Place, document: Document) -> list[_Place]:
    """The open places in its called graph, its items or its branches."""
    found, is_lost = [], False
    for key, child in document.get("children", {}).items():
        frame, path = bare_child(child), (*parent.path, key)
        is_lost = is_lost or frame.status == "failed"
        if frame.status in ENDED:
            continue
        if "current" in child:
            found += _places(key, child, frame, f"{parent.at}/", path)
        else:  # an item's key is `method[index]`, and a branch's is its method
            index = key.rpartition("[")[2].removesuffix("]")
            name = document.get("branches", {}).get(key, index)
            part = parent._replace(at=f"{parent.at}[{name}]", frame=frame, path=path)
            found += _below(part, child) or [part]
    # Once a part has failed, all that is left is to settle the others' effects.
    return [place for place in found if place.frame.effect_pending or not is_lost]


def _wait(place: _Place) -> OpenWait:
    frame = place.frame
    timers = frame.timers.values() if frame.status == "waiting" else ()
    due = min((time for time in timers if time is not None), default=frame.due)
    times = to_datetime(due), to_datetime(frame.since)
    wait = OpenWait(
        place.at, place.graph, place.node, frame.status, *times, place.state
    )
    return wait._replace(part="/".join(place.path), is_gate=place.is_gate)
