"""Changing a run from outside: an event, a resolution, a timer, a crash or a cancel.

Each finds its place in the run, applies the core's rule there, and then carries the result
up the tree as far as it can go without calling a body.
"""

from collections.abc import Callable
from typing import Any

from ..contract import ENDED, Rejected, Status
from ..machine import attempts, core, events
from ..machine.core import CheckSavable
from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.outcome import Failure
from ..machine.places import (
    Place,
    can_cancel,
    holds_effect,
    is_at_rest,
    places,
    stamp,
    standing,
)
from ..machine.records import RecordKind
from ..values.wording import Refused, describe, listing, show
from .drive import drive
from .effects import Gather, Plan, SavePart, Scope
from .hooks import as_data
from .recorder import written_below

_MOST_LISTED = 5
_NEEDS = {"waiting": "waiting for an event", "in_doubt": "in_doubt: nothing to resolve"}


class Answers:
    """`stage` takes each child frame that changes, to be saved along with the root."""

    __slots__ = ("_check", "_graph", "_root", "_scope", "_stage")

    def __init__(
        self,
        graph: AnyGraph,
        scope: Scope,
        stage: Callable[[SavePart], None] | None = None,
    ) -> None:
        self._graph, self._root = graph, scope.root
        self._scope, self._stage = scope, stage
        self._check = scope.saving.check_write if scope.saving else None

    def send(
        self,
        event: Any,
        values: Any,
        at: object,
        version: object,
        by: str | None = None,
    ) -> bool:
        """False if the event is refused, and then only `rejected` has changed."""
        root = self._root
        try:
            place = self.find("waiting", at, version)
        except Exception as error:  # noqa: BLE001 - no event raises
            root.rejected = rejection(event, root.current, describe(error))
            return False
        graph, frame = place.graph, place.frame
        covered: dict[str, Any] = {}
        if not offer(graph, root, frame, event, values, self._check, place.at, covered):
            return False
        if place.path or self._scope.recorder:
            details = {"event": event, "by": by, "fields": tuple(values or ())}
            if values and self._scope.recorder:
                details["values"] = _unwritten(values, place)
            self._changed(place, "event", covered=covered, **details)
            self._carry_up(place)
        return True

    def resolve(
        self,
        happened: object,
        update: Any,
        retry: object,
        at: object,
        version: object,
        by: str | None = None,
    ) -> None:
        """Raises `Refused`."""
        place = self.find("in_doubt", at, version)
        attempts.resolve(place.graph, place.frame, happened, update, retry, self._check)
        self._changed(place, "resolve", happened=happened, retry=retry, by=by)
        self._carry_up(place)

    def tick(self) -> bool:
        """Fire one timer at each place where one is due. False if there is none."""
        if not self._graph.has_timers or self._root.status == "running":
            return False
        now, fired = self._root.clock(), None
        for place in places(self._graph, self._root):
            due = place.due if place.status == "waiting" else None
            if due is not None and due <= now:
                fired, place.frame.clock = place, self._root.clock
                name, failed = events.fire(place.graph, place.frame, self._check)
                group = None if name == place.node else name
                self._changed(place, "timer", failed=failed, group=group)
        if fired is not None:
            self._root.rejected = None
            self._carry_up(fired)
        return fired is not None

    def check_cancel(self) -> bool:
        """Whether a cancel is still to be done. Raises `Refused` if it cannot be."""
        root = self._root
        if root.cancelled:
            return False
        if root.status in ENDED:
            raise Refused(
                f"run {root.id!r} is {root.status}: there is nothing to cancel"
            )
        for place in places(self._graph, root):
            if place.status == "in_doubt":
                doubt = f"run {root.id!r} is in doubt at `{place.at}`"
                raise Refused(f"{doubt}: resolve that before you cancel it")
        return True

    def cancel(self, by: str | None) -> bool:
        """False if it has been done, or an effect has first to be settled."""
        root = self._root
        if not can_cancel(root, root):
            return False
        node, is_late, root.rejected = root.current, root.status in ENDED, None
        core.cancel(self._graph, root)
        if recorder := self._scope.recorder:
            recorder.record("late_cancel" if is_late else "cancel", node, by=by)
        return True

    def recover(self) -> None:
        """For a run that has no driver: what the last one left under way is in doubt."""
        graph, root = self._graph, self._root
        if root.status != "ready":
            return
        if not (root.children and graph.calls_whole):
            if attempts.recover(graph, root) and self._scope.recorder:
                self._scope.recorder.record("interrupted", root.current)
            return
        for place in places(graph, root):
            if attempts.recover(place.graph, place.frame):
                self._changed(place, "interrupted")
        root.status = standing(places(graph, root))

    def count_interruption(self) -> bool:
        """Record that the last driver died in this node. True if that ends the node.

        A body that kills every process it meets must not be called for ever.
        """
        graph, root, recorder = self._graph, self._root, self._scope.recorder
        assert recorder is not None
        node = root.current
        if root.starts:
            recorder.record("interrupted", node)
        if root.starts < attempts.MOST_INTERRUPTIONS:
            return False
        failed = Failure(f"`{node}` was interrupted {root.starts} times in a row")
        if root.children and holds_effect(root):
            # Failing the node would forget these effects, so they are settled first.
            for place in places(graph, root):
                if place.status == "ready" and place.frame.effect_pending:
                    attempts.give_up(place.graph, place.frame, failed)
                    self._changed(place, "interrupted")
            root.status = "in_doubt"
        else:
            attempts.give_up(graph, root, failed)
            recorder.record("node", node, seconds=0.0, failed=failed)
        return True

    def find(self, status: Status, at: object, version: object) -> Place:
        """The wait that an answer is for. Raises `Refused` if it is for another."""
        graph, root = self._graph, self._root
        name = root.trail[1]
        waits = [Place(name, name, root.status, graph, root, (), root.state)]
        if root.children and root.status != "running":
            waits = [x for x in places(graph, root) if is_at_rest(x.frame)] or waits
        place = waits[0]
        if at is not None:
            place = next((x for x in waits if x.at == at), place)
        if not place.path and place.status != status:
            raise Refused(f"the run is {root.status}, not {_NEEDS[status]}")
        if problem := _mismatch(root, place, waits, at, version):
            prefix = "the resolution was refused: " * (status == "in_doubt")
            raise Refused(prefix + problem)
        if place.status != status:
            raise Refused(f"`{place.at}` is {place.status}, not {_NEEDS[status]}")
        place.frame.clock = root.clock
        return place

    def _changed(self, place: Place, kind: RecordKind, **details: Any) -> None:
        if place.path:
            stamp(self._root, place.frame)
            if not is_at_rest(place.frame):
                place.frame.wait_version = 0
            if self._stage is not None:
                self._stage(SavePart(place.path, place.graph, place.frame))
        if (recorder := self._scope.recorder) is None:
            return
        if not place.path:
            return recorder.record(kind, place.at, **details)
        if place.frame.trail:
            details |= written_below(place.graph, place.state, place.frame)
        recorder.record_below(kind, place.at, **details)

    def _carry_up(self, place: Place) -> None:
        """A called graph may have ended, and with it an item, and with that a node."""
        if place.path:
            self._root.status = "ready"
            scope = self._scope._replace(idle=True)
            self._perform(drive(self._graph, self._root, scope, 1))

    def _perform(self, plan: Plan) -> None:
        for effect in plan:
            if isinstance(effect, Gather):
                for index in range(effect.size):
                    self._perform(effect.plan(index))
            elif isinstance(effect, SavePart) and self._stage is not None:
                self._stage(effect)


def offer(
    graph: AnyGraph,
    root: Frame,
    frame: Frame,
    event: Any,
    values: Any,
    check: CheckSavable | None = None,
    at: str | None = None,
    covered: dict[str, Any] | None = None,
) -> bool:
    """Apply an event to a frame that waits, or say in `rejected` why not."""
    try:
        events.apply_event(graph, frame, event, values, check, covered)
    except Exception as error:  # noqa: BLE001 - no event raises, whatever it carries
        root.rejected = rejection(event, at or frame.current, describe(error))
        return False
    root.rejected = None
    return True


def _unwritten(values: Any, place: Place) -> dict[str, Any]:
    """Those of an event's values that the changes of the state do not show."""
    changed = place.graph.schema.changes(place.state, place.frame.state)[0]
    return {name: as_data(x) for name, x in values.items() if name not in changed}


def check_by(by: object) -> None:
    if by is not None and not isinstance(by, str):
        raise Refused(f"`by` is a name, as text, not {show(by)}")


def rejection(event: object, where: str, reason: str) -> Rejected:
    return Rejected(event if isinstance(event, str) else show(event), where, reason)


def _mismatch(
    root: Frame, place: Place, waits: list[Place], at: object, version: object
) -> str | None:
    """Why an answer is not for this place, if it is not."""
    if at != place.at and (at is not None or waits[1:]):
        names = listing(wait.at for wait in waits[:_MOST_LISTED])
        names += f" and {len(waits) - _MOST_LISTED} more" * bool(waits[_MOST_LISTED:])
        if at is None:
            return f"the run has {len(waits)} waits, so name one with `at`: {names}"
        named = f"`{at[:200]}`" if isinstance(at, str) else show(at)
        return f"it is for {named}, not {'one of ' * bool(waits[1:])}{names}"
    if version is None or version == root.version:
        return None
    if not (place.path and type(version) is int and version < root.version):
        return f"it is for version {show(version)}, not {root.version}"
    if version < place.frame.wait_version:
        changed = f"`{place.at}` began or changed at {place.frame.wait_version}"
        return f"it is for version {version}, and {changed}"
    return None
