"""What a person may do to a run as it stands, and what they must be shown first."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.names import sentence
from gen.operate.desk import consequences
from gen.operate.desk.codebase import Code
from gen.operate.running.answers import parse_answer
from gen.operate.stored.snapshots import Snapshot
from gen.operate.stored.waits import OpenWait, Value, open_waits
from gen.runtime.contract import ENDED
from gen.runtime.machine.rewinding import rewound

Verb = Literal["send", "happened", "not_happened", "again", "cancel", "retry", "resume"]


class Offer(NamedTuple):
    verb: Verb
    at: str
    # A digest of all that the offer rests on: the run, the values shown and the specs.
    # A version alone would also fit a new run of the same id, or another spec.
    mark: str
    consequences: list[str]
    event: str | None = None
    wait: OpenWait | None = None
    values: tuple[Value, ...] = ()


def _keys(run: Any, code: Code) -> dict[str, str]:
    key_for, found = code.runtime("machine.keys").key_for, {}
    for place in run._waiting_places():
        frame, step = place.frame, place.graph.nodes[place.node].irreversible
        if place.status == "in_doubt" and step and frame.effect_pending and frame.trail:
            found[place.at] = key_for(place.graph, frame, step)
    return found


class Case:
    """One snapshot of a run, in the light of its code."""

    def __init__(self, snapshot: Snapshot, code: Code, run: Any, unfit: str) -> None:
        """`run` is as the generated code reads it, or None. `unfit` is why it cannot."""
        self.snapshot, self.code, self.unfit = snapshot, code, unfit
        # The version and the values come from one reading, so they belong together.
        if run is None:
            self.version, self.current = snapshot.now.version, snapshot.now.current
            self.waits = [x.explained(code.graphs) for x in snapshot.now.waits]
        else:
            self.version, self.current = run.version, run.current
            self.waits = open_waits(run, code.graphs)
        # A backoff is a wait too, but nobody can answer it.
        self.open_waits = [x for x in self.waits if x.status != "ready"]
        self._is_read = run is not None
        # By the path of each step in doubt, the idempotency key that it was called with.
        self.keys = _keys(run, code) if self._is_read else {}

    @property
    def problem(self) -> str:
        """Why it cannot be answered from here, if it cannot."""
        reason = self.snapshot.damage or self.unfit
        return self.code.problem or sentence(reason)

    @cached_property
    def marks(self) -> dict[str, str]:
        """By the path of each wait. One in a called graph outlasts changes elsewhere."""
        return {
            x.at: (
                self._mark(x.at, x.status, x.since, x.state)
                if x.is_called
                else self._mark(x.at, x.status, self.version, x.covered)
            )
            for x in self.open_waits
        }

    @cached_property
    def mark(self) -> str:
        """Of the run as a whole."""
        head = self.snapshot.head
        return self._mark(head.status, head.records, self.version)

    @property
    def standing_marks(self) -> list[str]:
        """A form that has another is out of date."""
        waits = (x for x in self.open_waits if not x.is_due)
        return [self.mark, *(self.marks[wait.at] for wait in waits)]

    @property
    def outline(self) -> str:
        """It changes whenever the waits that are shown, or their forms, would."""
        overdue = [wait.at for wait in self.waits if wait.is_due]
        return self._mark(self.marks, overdue, self.problem)

    def _mark(self, *shown: object) -> str:
        text = json.dumps([self.snapshot.nonce, self._specs, shown], default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    @cached_property
    def _specs(self) -> str:
        texts = json.dumps([x.source.text for x in self.code.graphs.values()])
        return hashlib.sha256(texts.encode()).hexdigest()

    def answers(self, wait: OpenWait) -> Iterator[Offer]:
        if not self._is_read or wait.is_due:
            return
        graph, mark = self.code.graphs[wait.graph], self.marks[wait.at]
        node = graph.nodes[wait.node]
        for event, values in (wait.events or {}).items():
            words = consequences.of_event(graph, node, event)
            yield Offer("send", wait.at, mark, words, event, wait, tuple(values))
        if wait.status == "in_doubt":
            writes = tuple(Value(ref.name, None) for ref in node.work_writes)
            words = consequences.of_happened(graph, node)
            yield Offer("happened", wait.at, mark, words, None, wait, writes)
            words = consequences.of_not_happened(graph, node)
            yield Offer("not_happened", wait.at, mark, words, None, wait)
            words = consequences.of_calling_again(node)
            yield Offer("again", wait.at, mark, words, None, wait)

    def faults_in(self, offer: Offer, texts: Mapping[str, str]) -> dict[str, str]:
        """By name, why each of an answer's values does not parse."""
        assert self.code.loaded is not None
        module, faults = self.code.loaded.module, {}
        for name, text in texts.items():
            try:
                parse_answer(module, offer.wait, offer.event, {name: text})
            except CannotRun as error:
                faults[name] = str(error)
        return faults

    def commands(self, is_driven: bool = False) -> dict[Verb, Offer]:
        """What may be done to the run as a whole."""
        if self.code.loaded is None or self.snapshot.damage:
            return {}
        graph = self.code.loaded.graph
        words: dict[Verb, list[str]] = {
            "resume": [] if is_driven else self._resume(graph),
            "retry": self._retry(graph),
            "cancel": self._cancel(graph),
        }
        return {k: Offer(k, self.current, self.mark, x) for k, x in words.items() if x}

    def _resume(self, graph: Graph) -> list[str]:
        status, loaded = self.snapshot.status, self.code.loaded
        if not (self._is_read and loaded and loaded.can_advance) or status == "running":
            return []
        timers = [wait.at for wait in self.waits if wait.is_due]
        if not timers and status != "ready":
            return []
        return consequences.of_resume(graph, self.current, timers)

    def _cancel(self, graph: Graph) -> list[str]:
        snapshot = self.snapshot
        was_asked = snapshot.document["cancelled"] or snapshot.head.cancel is not None
        is_in_doubt = any(wait.status == "in_doubt" for wait in self.waits)
        if was_asked or is_in_doubt or snapshot.status in ENDED:
            return []
        if self.unfit:
            return consequences.of_unfit_cancel()
        return consequences.of_cancel(graph, self.current, snapshot.status != "waiting")

    def _retry(self, graph: Graph) -> list[str]:
        name = self.retry_point[0]
        node = graph.nodes.get(graph.was_nodes.get(name, name))
        return consequences.of_retry(node) if node and self._is_read else []

    @cached_property
    def retry_point(self) -> tuple[str, str]:
        """The node that a retry would make due, or else why a failed run has none."""
        if self.snapshot.status != "failed" or self.snapshot.damage:
            return "", ""
        try:
            return rewound(self.snapshot.document)[0]["current"], ""
        except ValueError as error:
            return "", str(error)
