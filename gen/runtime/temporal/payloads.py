"""What travels between Temporal's clients, workflows and activities.

Each payload is JSON as text, since the SDK's own encoder would sort a dict's keys.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..execute.effects import Invoke
from ..machine import documents, restoring
from ..machine.clocks import Clock, system_clock
from ..machine.frames import EMPTY, Frame, extend, visited
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, Outcome, broken
from ..machine.places import holds_effect, places
from ..values.encoding import encode_update, text_around, to_text
from ..values.kinds import STR, Kind, ListOf
from ..values.wording import Refused, Unsavable
from .editions import edition_of, suffix
from .logbook import marker, trimmed
from .replays import reduced_by_import
from .states import Encoded, States, compress, expand, size

# The types of the SDK's `ApplicationError` that carry a failed body and a `Declined`.
BODY_FAILED, DECLINED = "BodyFailed", "Declined"
NO_SUCH_ACTIVITY = "NotFoundError"  # the SDK's own type for that
RETRY = "gen retry"  # a type of workflow. No graph's name has a space

# An update's reply is the run, or one of these.
ENDED = ""  # the run is the workflow's result
MOVING = "moving"  # the run goes on, in the next history or after a backoff
LOOK = "look"  # the task had no room for the run, so ask for it by a query
BUSY = "busy"  # a cancel is noted, and waits for a body

PAYLOAD_LIMIT = 2_000_000  # the server refuses more than 2 MiB
STATE_LIMIT = 1_800_000  # which leaves room for the rest of a run
# A task echoes up to ten updates, even those that it refuses. So a larger request goes
# ahead as a *parcel*, in a signal, and its update only names it.
REQUEST_LIMIT = 10_000
# Each history reads a node's progress in its first task, which has little time.
MOST_PARTS = 20_000
MOST_WAITS = 5_000
_PROGRESS_LIMIT = 8_000_000  # before it is compressed
# Each of an attempt's traceback and notes, so that any failure is a small outcome.
_DETAIL_LIMIT = 20_000


class Declined(Exception):
    """A workflow's refusal of an update, on its way to the sender."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        # Busy, Done, Older, Rejected or Refused. Later asks for the update again, Pause does
        # so after some seconds, Lost asks for its parcel, Elsewhere for another graph's
        # values, and Renew for a history of the right edition.
        self.kind = kind


def printable(text: str) -> str:
    """Text for a message of the SDK's, which cannot hold a lone surrogate."""
    return text.encode(errors="backslashreplace").decode()


def check_size(weight: int, what: str, limit: int = PAYLOAD_LIMIT) -> None:
    if weight > limit:
        raise Unsavable(
            f"{what} is too large: {weight:,} bytes, past the payload limit of "
            f"{limit:,}; keep large values in a store of their own, and their keys here"
        )


def within_limit(text: str, what: str, limit: int = PAYLOAD_LIMIT) -> str:
    check_size(size(text), what, limit)
    return text


def check_state(state: Encoded) -> None:
    check_size(state.size, "the state", STATE_LIMIT)


def count_parts_begun(frame: Frame) -> int:
    """Its items and branches, with those of the graphs that they call."""
    return sum(
        (child.trail is None) + count_parts_begun(child)
        for child in frame.children.values()
    )


def check_parts(count: int) -> None:
    if count > MOST_PARTS:
        raise Unsavable(f"it has {count:,} items, past the limit of {MOST_PARTS:,}")


def check_waits(count: int) -> None:
    if count > MOST_WAITS:
        raise Unsavable(f"it has {count:,} waits, past the limit of {MOST_WAITS:,}")


def check_progress(weight: int) -> None:
    check_size(weight, "what its parts hold", _PROGRESS_LIMIT)


def pack_run(
    graph: AnyGraph,
    frame: Frame,
    state: Encoded,
    children: documents.Document = EMPTY,
    notes: Mapping[str, Any] = EMPTY,
) -> str:
    """The run, with what grows compressed. Raises `Unsavable` if it is too large."""
    bulk = {"visited": visited(frame.trail), "kept": {}, "edition": edition_of(graph)}
    bulk |= {**notes, "children": children}
    document = documents.root_document(graph, frame, state.data)
    if frame.children and holds_effect(frame):
        found = places(graph, frame)
        bulk["unsettled"] = [place.at for place in found if place.frame.effect_pending]
    if frame.children and not children:
        document["status"] = "ready"  # any other would be that of its children
    text = text_around(bulk, children)
    if children or "retry" in notes:
        check_progress(len(text))
    document["packed"] = compress(text)
    return within_limit(documents.document_text(document), "the run")


def unpack_document(text: str) -> documents.Document:
    document = documents.parse(text)
    document |= json.loads(expand(document["packed"]))
    return document


def unpack_run(
    graph: AnyGraph, text: str, clock: Clock = system_clock
) -> tuple[Frame, documents.Document]:
    """The run, and its document, which holds the notes."""
    document = unpack_document(text)
    trail = extend(None, document["visited"])
    return restoring.read_root(graph, document, trail, clock), document


def activity_name(root: AnyGraph, owner: tuple[str, ...], work: Work) -> str:
    return "/".join([*owner, work.name])[:200] + suffix(root)


def second_kind(work: Work) -> Kind:
    """That of a body's second argument: an item, or else an idempotency key."""
    listed = work.schema.kinds[work.each.field] if work.each else None
    return listed.item if isinstance(listed, ListOf) else STR


class Call(NamedTuple):
    """An activity's input."""

    data: dict[str, Any]
    weight: int  # its bytes before compression, which are the same on any machine
    room: int = PAYLOAD_LIMIT  # a larger outcome has to ask the workflow first


def pack_call(effect: Invoke, states: States) -> Call:
    work, scope, (state, *rest) = effect.work, effect.scope, effect.args
    # The workflow is not told which fields a called graph has written.
    edited = reduced_by_import(work.schema, work.schema.coded if scope.owner else ())
    encoded = states.encode(work.schema, state, edited)
    data: dict[str, Any] = {
        "body": [*scope.owner, work.method],
        "state": {},
        "rest": [second_kind(work).encode(value) for value in rest],
    }
    told = effect.context
    data["context"] = [told.run_id, scope.root.current, told.place, told.attempt]
    weight = size(to_text(data)) - len("{}") + encoded.size
    check_size(weight, "its input")
    return Call(data | {"state": encoded.shortest}, weight)


def pack_outcome(work: Work, outcome: Outcome, **more: object) -> str | Failure:
    """The payload of a success. An update that cannot travel is a failure."""
    if isinstance(outcome, Failure):
        return outcome
    try:
        data = {"goto": outcome[0], **encode_update(work.schema, outcome[1])}
        text = within_limit(to_text(data), "its update")
    except Refused as error:
        return broken(work, error)
    return f"{text[:-1]},{to_text(more)[1:]}" if more else text


def pack_notes(notes: Mapping[str, Any]) -> dict[str, Any]:
    """What an outcome holds of them. The largest give way first."""
    for limit in (_DETAIL_LIMIT, _DETAIL_LIMIT // 10, 0):
        if size(to_text(kept := trimmed(notes, limit))) <= _DETAIL_LIMIT:
            return {"notes": kept} if kept else {}
    return {"notes": trimmed({"notes": notes}, 0)}


def pack_failure(failed: Failure, **more: object) -> str:
    data = failed._asdict()
    data["cause"] = (text := failed.traceback()) and _without_middle(text)
    return to_text({"failure": data.pop("text"), **data, **more})


def _without_middle(text: str) -> str:
    end, short = _DETAIL_LIMIT // 2, text
    while size(to_text(short)) > _DETAIL_LIMIT:
        end = min(end, len(text) // 2) * 9 // 10
        short = f"{text[:end]}\n{marker(len(text) - 2 * end)}\n{text[-end:]}"
    return short
