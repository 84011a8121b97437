"""A run as its workflow holds it: its frames, and the payloads that are made of them."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, Self

from temporalio import workflow

from ..execute.answers import Answers
from ..execute.effects import SavePart, Saving, Scope
from ..execute.hooks import Observe
from ..execute.recorder import Recorder
from ..machine import children, core
from ..machine.documents import Document, children_documents
from ..machine.frames import Frame, copy_frame, new_frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, failure, logged
from ..machine.places import (
    Place,
    can_cancel,
    date_wait,
    holds_effect,
    is_at_rest,
    places,
    standing,
)
from ..machine.rewinding import keep_retry_point
from ..values.encoding import text_around
from ..values.schema import Schema
from ..values.wording import Refused
from .agenda import workflow_clock
from .payloads import (
    PAYLOAD_LIMIT,
    check_parts,
    check_progress,
    check_state,
    check_waits,
    count_parts_begun,
    pack_run,
)
from .replays import reduced_by_import, reduces_unseen
from .states import Encoded, States


class LiveRun:
    def __init__(
        self, graph: AnyGraph, frame: Frame, states: States, listen: Observe
    ) -> None:
        self.graph, self.frame, self._states = graph, frame, states
        self.listen = listen  # for its records
        self.cancel_request: dict[str, Any] | None = None
        self.has_reduced = False  # an imported reducer may have run in this history
        # Each child of the root as a document, with its size, until it next changes. So
        # an answer to one of many waits encodes only that one.
        self._documents: dict[str, tuple[Document, int]] = {}
        self._documents_of = frame.trail, frame.attempt

    def trial(self, listen: Observe) -> Self:
        """A copy, to try an answer on."""
        other = copy(self)
        other.listen = listen
        other.frame, other._documents = copy_frame(self.frame), dict(self._documents)
        other.frame.clock = workflow_clock
        return other

    @property
    def work(self) -> Work | None:
        return self.graph.nodes[self.frame.current].work

    @property
    def state(self) -> Encoded:
        return self._states.encode(self.graph.schema, self.frame.state)

    @property
    def is_cancelling(self) -> bool:
        return self.cancel_request is not None and not self.frame.cancelled

    def recorder(self) -> Recorder:
        return Recorder(self.frame, self.listen, stopwatch=workflow.time)

    def begin_change(self) -> Scope:
        if self.work is not None and reduces_unseen(self.work):
            self.has_reduced = True
        # A child's update is tested as it leaves its activity, and again as it is joined.
        saving = Saving(self._check_write, lambda *_: None, self._should_stop)
        return Scope(self.frame, saving=saving, recorder=self.recorder())

    def _should_stop(self, frame: Frame) -> bool:
        return self.cancel_request is not None and can_cancel(self.frame, frame)

    def answers(self) -> Answers:
        return Answers(self.graph, self.begin_change(), self.note_part)

    def _check_write(
        self, schema: Schema, old: Any, new: Any, names: Collection[str]
    ) -> None:
        if names:
            edited = reduced_by_import(schema, names)
            self.has_reduced |= bool(edited)
            check_state(self._states.encode(schema, new, edited))

    def note_part(self, part: SavePart) -> None:
        if part.path:
            date_wait(part.frame, part.frame.status, part.frame.clock)
            self._documents.pop(part.path[0], None)

    def end_change(self) -> list[Place]:
        """Where the run now stands. Raises `Refused` if it could not be handed on.

        A cancel that was asked for is carried out here, so nothing comes between.
        """
        frame = self.frame
        if self.cancel_request is not None:
            scope = Scope(frame, recorder=self.recorder())
            Answers(self.graph, scope).cancel(self.cancel_request["by"])
        date_wait(frame, frame.status, frame.clock)
        found = self._counted_places()
        if frame.children:
            check_progress(weight := self.weigh_children())
            if weight + self.state.size > PAYLOAD_LIMIT // 2:  # or else it surely fits
                self.view()
        return found

    def _counted_places(self) -> list[Place]:
        check_parts(count_parts_begun(self.frame))
        found = places(self.graph, self.frame)
        check_waits(sum(is_at_rest(place.frame) for place in found))
        return found

    def weigh_children(self) -> int:
        """Their bytes of JSON. Only between two changes are they known."""
        frame, (trail, attempt) = self.frame, self._documents_of
        if trail is not frame.trail or attempt != frame.attempt or not frame.children:
            self._documents, self._documents_of = {}, (frame.trail, frame.attempt)
        changed = frame.children.keys() - self._documents.keys()
        for key, document in self._encode(changed).items():
            self._documents[key] = document, len(text_around(document, {key: document}))
        return sum(weight for _, weight in self._documents.values())

    def _encode(self, keys: Collection[str]) -> Document:
        chosen = {key: x for key, x in self.frame.children.items() if key in keys}
        return children_documents(self.graph, new_frame({"children": chosen}))

    def view(self, **notes: object) -> str:
        """The run between two changes, for a client."""
        self.weigh_children()
        known = {key: self._documents[key][0] for key in self.frame.children}
        return pack_run(self.graph, self.frame, self.state, known, notes)

    def glimpse(self, **notes: object) -> str:
        """The run part way through a node, with what can be shown of its children."""
        parts, is_whole = self.frame.children, self.work and self.work.calls_whole
        keys = {key for key, x in parts.items() if is_whole or x.status != "done"}
        # A replay could still change the values of a wait, so nobody may see them yet.
        if not (is_whole and self.has_reduced):
            with suppress(Refused):
                return pack_run(
                    self.graph, self.frame, self.state, self._encode(keys), notes
                )
        return pack_run(self.graph, self.frame, self.state, notes=notes)

    def handover(self, notes: Mapping[str, Any]) -> str:
        """The run, for the next history. Raises `Refused` if it is too large."""
        self._counted_places()
        encoded = children_documents(self.graph, self.frame)
        pack = partial(pack_run, self.graph, self.frame, self.state, encoded)
        try:
            return pack(keep_retry_point(self.graph, self.frame, {**notes}))
        except Refused as error:
            if self.frame.before_failure is None:
                raise
            return pack({**notes, "retry": {"state": {}, "refused": str(error)}})

    def fail(self, error: Refused) -> None:
        """Fail the current node, once each effect that may have happened is settled."""
        frame = self.frame
        failed, self._documents = (
            logged(frame.id, failure(frame.current, "failed:", error)),
            {},
        )
        if frame.children and holds_effect(frame):
            _keep_only_effects(frame, failed)
            frame.status = standing(places(self.graph, frame))
        else:
            node, recorder = frame.current, self.recorder()
            core.fail(self.graph, frame, failed.text)
            recorder.record("node", node, seconds=0.0, failed=failed)


def _keep_only_effects(frame: Frame, failed: Failure) -> None:
    """Drop each part that holds none. One stays as failed, so the others never start."""
    kept = {key: x for key, x in frame.children.items() if holds_effect(x)}
    for child in kept.values():
        _keep_only_effects(child, failed)
    for key, child in frame.children.items():
        if key not in kept and child.trail is None:
            kept[key] = new_frame()
            children.fail_part(kept[key], failed)
            break
    frame.children = kept
