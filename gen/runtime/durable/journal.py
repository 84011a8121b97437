"""Going on with a node that was interrupted under format 1.

That format saved no frames for a node's items, branches and called graphs. It saved a
journal: the outcome of each finished call of a body, by an address such as
`/ask[2]/ask#0/3/note#0`. Driving the node from its start, with the journal answering
each call that it knows, builds the frames.
"""

from collections.abc import Mapping
from typing import Any

from ..execute.effects import Gather, Invoke, Plan, Sleep, wrap_parts
from ..machine.frames import Frame
from ..machine.graph import Work
from ..machine.outcome import Failure, Outcome
from ..values.encoding import decode_update
from ..values.wording import Refused, not_among


def is_address(key: str) -> bool:
    return key.startswith("/")


def decode_outcome(work: Work, data: Mapping[str, Any]) -> Outcome:
    """An outcome as the journal holds it. A Temporal activity returns the same form."""
    if "failure" in data:
        failed = Failure(data["failure"], data["harmless"], data.get("final", False))
        classes, wait = tuple(data.get("classes", ())), data.get("retry_after")
        return failed._replace(classes=classes, retry_after=wait)
    if (work.goto or data["goto"]) and data["goto"] not in work.goto:
        raise not_among(data["goto"], work.goto, "among its `goto` targets")
    update = decode_update(work.schema, data)
    return data["goto"], work.schema.check_update(update, work.writes)


class Journal:
    def __init__(self, root: Frame, outcomes: Mapping[str, Any]) -> None:
        self._root, self._version, self._outcomes = root, root.version, outcomes
        self._addresses = list(outcomes)  # while they are in the store

    @property
    def outcomes(self) -> Mapping[str, Any]:
        """Empty once the run has left the node."""
        return self._outcomes if self._root.version == self._version else {}

    def take_spent(self) -> list[str]:
        """The parts to remove from the store. It gives them once, after the node."""
        if not self._addresses or self.outcomes:
            return []
        spent, self._addresses = self._addresses, []
        return spent

    def answering(self, plan: Plan) -> Plan:
        """The plan, without the calls and the waits that the journal has done."""
        return self._answering(plan) if self.outcomes else plan

    def _answering(self, plan: Plan) -> Plan:
        answer: Any = None
        while True:
            try:
                effect = plan.send(answer)
            except StopIteration as stop:
                return stop.value
            if isinstance(effect, Gather):
                effect = wrap_parts(effect, self._answering)
            elif isinstance(effect, (Invoke, Sleep)) and (
                known := self._recall(effect)
            ):
                answer = known if isinstance(effect, Invoke) else None
                continue
            answer = yield effect

    def _recall(self, effect: Invoke | Sleep) -> Outcome | None:
        assert effect.work is not None
        frame, address, methods = self._root, "", iter(effect.scope.owner)
        for key in effect.scope.path:
            parent, frame = frame, frame.children[key]
            if frame.trail is None:
                address += f"/{key}"
            else:
                address += f"/{next(methods)}#{parent.attempt}/{frame.version}"
        data = self.outcomes.get(f"{address}/{effect.work.method}#{frame.attempt}")
        try:
            return decode_outcome(effect.work, data) if data else None
        except Refused:
            return None  # the spec has changed, so the body is called again
