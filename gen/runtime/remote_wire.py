"""What travels between a workflow server's clients, workflows and workers.

The `remote_` modules hold all of the Temporal driver that does not need its SDK.
Each payload is JSON as text, since the SDK's own encoder would sort a dict's keys.
"""

import base64
import json
import zlib
from typing import Any

from . import saved
from .encoding import decode_values, encode_state, text_around, to_text
from .graph import AnyGraph, Work
from .kinds import STR, Kind, ListOf
from .plan import Invoke
from .run import Cursor, extend, names_since
from .wording import Refused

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
    graph: AnyGraph, cursor: Cursor, kept: dict[str, Any] | None = None
) -> str:
    """The run, with the finished parts of its node. What grows with it is compressed."""
    bulk = to_text({"visited": names_since(cursor.trail), "kept": kept or {}})
    packed = base64.b64encode(zlib.compress(bulk.encode())).decode()
    return saved.document_text(saved.to_document(graph, cursor) | {"packed": packed})


def unpack_run(graph: AnyGraph, text: str) -> tuple[Cursor, dict[str, Any]]:
    document = saved.parse(text)
    bulk = json.loads(zlib.decompress(base64.b64decode(document["packed"])))
    trail = extend(None, bulk["visited"])
    return saved.from_document(graph, document, trail), bulk["kept"]


def activity_name(path: tuple[str, ...], work: Work) -> str:
    return "/".join([*path, work.name])[:200]


def _second_kind(work: Work) -> Kind:
    """That of a body's second argument: an item, or else an idempotency key."""
    listed = work.schema.kinds[work.each.field] if work.each else None
    return listed.item if isinstance(listed, ListOf) else STR


def pack_call(need: Invoke) -> str:
    work, (state, *rest) = need.work, need.args
    call = {
        "body": [*need.path, work.method],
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
    return Invoke(tuple(call["body"][:-1]), work, (state, *rest))
