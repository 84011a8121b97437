"""What travels between Temporal's clients, workflows and activities.

Each payload is JSON as text, since the SDK's own encoder would sort a dict's keys.
"""

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

from ..execute.effects import Invoke, Scope
from ..machine import documents
from ..machine.frames import Frame, extend, visited
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, Outcome, broken
from ..values.encoding import (
    decode_values,
    encode_state,
    encode_update,
    text_around,
    to_text,
)
from ..values.kinds import STR, Kind, ListOf
from ..values.wording import Refused

# The types of the SDK's `ApplicationError` that carry a failed body and a `Declined`.
BODY_FAILED, DECLINED = "BodyFailed", "Declined"

PAYLOAD_LIMIT = 2_000_000  # the server refuses more than 2 MiB
STATE_LIMIT = 1_800_000  # which leaves room for the rest of a run


class Declined(Exception):
    """A workflow's refusal of an event or a resolution, on its way to the sender."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        self.kind = kind  # Busy, Rejected or Refused


def size(text: str) -> int:
    """The bytes that the text takes once the SDK has quoted it."""
    return len(text) + text.count('"') + text.count("\\")


def within_limit(text: str, what: str, limit: int = PAYLOAD_LIMIT) -> str:
    if size(text) > limit:
        raise Refused(
            f"{what} is too large: {size(text):,} bytes, past the payload limit of "
            f"{limit:,}; keep large values in a store of their own, and their keys here"
        )
    return text


def check_state(graph: AnyGraph, state: Any) -> None:
    data = encode_state(graph.schema, state)
    within_limit(text_around(data, data), "the state", STATE_LIMIT)


def pack_run(
    graph: AnyGraph, frame: Frame, journal: Mapping[str, Any] | None = None
) -> str:
    """The run, with what grows compressed. Its children go only with a `journal`.

    That is empty, unless the current node was begun under format 1.
    """
    bulk: dict[str, Any] = {"visited": visited(frame.trail), "kept": journal or {}}
    if journal is not None:
        bulk["children"] = documents.children_documents(graph, frame)
    packed = base64.b64encode(zlib.compress(to_text(bulk).encode())).decode()
    document = documents.root_document(graph, frame) | {"packed": packed}
    return documents.document_text(document)


def unpack_run(graph: AnyGraph, text: str) -> tuple[Frame, dict[str, Any]]:
    """The run, and its journal."""
    document = documents.parse(text)
    document |= json.loads(zlib.decompress(base64.b64decode(document["packed"])))
    trail = extend(None, document["visited"])
    return documents.read_root(graph, document, trail), document["kept"]


def activity_name(owner: tuple[str, ...], work: Work) -> str:
    return "/".join([*owner, work.name])[:200]


def _second_kind(work: Work) -> Kind:
    """That of a body's second argument: an item, or else an idempotency key."""
    listed = work.schema.kinds[work.each.field] if work.each else None
    return listed.item if isinstance(listed, ListOf) else STR


def pack_call(effect: Invoke) -> str:
    work, (state, *rest) = effect.work, effect.args
    call = {
        "body": [*effect.scope.owner, work.method],
        "state": encode_state(work.schema, state),
        "rest": [_second_kind(work).encode(value) for value in rest],
    }
    return within_limit(to_text(call), "its input")


def unpack_call(bodies: dict[tuple[str, ...], Work], text: str) -> Invoke:
    call = json.loads(text)
    work = bodies[tuple(call["body"])]
    state = work.schema.build(decode_values(work.schema, call["state"]))
    kind = _second_kind(work)
    rest = [kind.check(kind.decode(data)) for data in call["rest"]]
    return Invoke(Scope(owner=tuple(call["body"][:-1])), work, (state, *rest))


def pack_outcome(work: Work, outcome: Outcome) -> tuple[str, Failure | None]:
    """The payload, and any failure. An update that cannot travel becomes one."""
    if not isinstance(outcome, Failure):
        try:
            data = {"goto": outcome[0], **encode_update(work.schema, outcome[1])}
            return within_limit(to_text(data), "its update"), None
        except Refused as error:
            outcome = broken(work, error)
    return to_text({"failure": outcome.text, "harmless": outcome.harmless}), outcome
