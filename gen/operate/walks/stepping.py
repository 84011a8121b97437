"""Moving a sketch's run with the generated runtime, and logging all that it goes through."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.errors import CannotRun
from gen.operate.walks.sketch import Sketch
from gen.runtime.execute import answers, drive, effects, sync_driver
from gen.runtime.machine import approvals, core, frames
from gen.runtime.run import to_run

_LONGEST_LOG = 1_500_000


class Stop(BaseException):
    """Carries an error out of a body or a condition, where an `Exception` would be caught."""


class Pause(BaseException):
    """Ends the walk where it stands, from inside a body or a condition."""


class Cancel(BaseException):
    """Cancels the whole run, from a question in a body or in a called graph."""


class Entry(NamedTuple):
    kind: Literal["state", "entered", "done", "event", "failed", "edge", "note"]
    # A state, the name of a node or an event, an edge that is taken, or a text.
    value: Any


class _Transitions(dict[Any, Any]):
    """The generated table. The core looks a row up in it just as it takes that row."""

    last: Any = None

    def __getitem__(self, row: Any) -> Any:
        self.last = row
        return super().__getitem__(row)

    def get(self, row: Any, default: Any = None) -> Any:
        self.last = row
        return super().get(row, default)


class Stepper:
    """One run. A single move may pass many nodes, so its frame logs each change."""

    def __init__(self, facts: Facts, sketched: Sketch, module: Any) -> None:
        self.facts, self.module, self.sketch = facts, module, sketched
        self.graph = copy.copy(module._GRAPH)  # other walks share the module
        self.graph.transitions = _Transitions(self.graph.transitions)
        self.log: list[Entry] = []
        self._turned_to: set[str] = set()  # the nodes tried since the last entry
        self._heading_for = ""  # the node that the latest move leads to
        self.frame = self._logging_frame()
        # The sketch has fewer expressions that can raise, so it may lack an error edge.
        errors = (x for x in facts.all_edges if x.is_failure and not x.catch)
        self.graph.on_error = {edge.source: edge.to.name for edge in errors}

    def _logging_frame(self) -> Any:
        log = self.log

        def set_and_log(frame: Any, name: str, value: Any) -> None:
            object.__setattr__(frame, name, value)
            if name == "state":
                log.append(Entry("state", value))
            elif name == "failed_at" and value is not None:
                log.append(Entry("failed", frame.error))
            elif name == "trail":
                log.append(Entry("entered", value[1]))
                if len(log) > _LONGEST_LOG:
                    raise Stop(endless(value[1]))

        frame: Any = frames.new_frame({"nonce": "walk", "id": "walk"})
        frame.moves = SimpleNamespace(append=self._see_move)
        members = {"__slots__": (), "__setattr__": set_and_log}
        frame.__class__ = type("LoggingFrame", (frames.Frame,), members)
        return frame

    def _see_move(self, move: Any) -> None:
        """Limits that lead to each other enter no node, and would hang the walk."""
        if move.via != "start":
            self.log.append(Entry("edge", self._edge_of(move)))
        self._heading_for = move.to
        if move.via != "limit":
            self._turned_to.clear()
        elif move.to in self._turned_to:
            self.note(f"limits turn the run back to `{move.to}` for ever")
            raise Pause
        self._turned_to.add(move.to)

    def _edge_of(self, move: frames.Move) -> Edge:
        """The spec's own edge, even where two rows lead the same way."""
        source = self._heading_for if move.via == "limit" else self.frame.current
        edges = self.facts.edges[source]
        if move.via != "exit":
            return next(x for x in edges if (x.kind, x.to.name) == (move.via, move.to))
        row = self.graph.transitions.last
        trigger = row[1]  # an event, the choice of a `goto`, or None
        if timer := self.sketch.timers[source].get(trigger):
            return timer
        own = [x for x in edges if _trigger_of(x) == [trigger]]
        return own[int(self.graph.nodes[source].rows[trigger].index(row))]

    @property
    def run(self) -> Any:
        return to_run(frames.copy_frame(self.frame))

    def take_log(self) -> list[Entry]:
        entries, self.log[:] = self.log[:], []
        return entries

    def note(self, text: str) -> None:
        self.log.append(Entry("note", text))

    def conditions(self) -> dict[str, Callable[[Any], bool]]:
        """Those of the `always` rules that the walk can work out, as functions of a state."""
        rules = self.sketch.always
        rows = self.graph.nodes[self.sketch.judge].rows[None] if rules else []
        return {rule.name: row[2] for rule, row in zip(rules, rows, strict=True)}

    def start(self, state: object) -> None:
        core.start(self.graph, self.frame, state)

    def send(self, event: str, values: Mapping[str, object] | None = None) -> None:
        with self._first(lambda: [Entry("event", event)]):
            self._offer(event, values)

    def fire(self, timer: str) -> None:
        """If its `set` raises, the node fails. The event that stands for it is refused."""
        self._offer(timer, None)
        if (refusal := self.frame.rejected) is not None:
            self.fail(refusal.reason)

    def _offer(self, event: str, values: Mapping[str, object] | None) -> None:
        frame = self.frame
        answers.offer(self.graph, frame, frame, event, values)

    def fail(self, why: str) -> None:
        text, self.frame.rejected = f"`{self.frame.current}` failed: {why}", None
        core.fail(self.graph, self.frame, text)

    def cancel(self) -> None:
        self.note("the run is cancelled")
        self.frame.rejected = None
        core.cancel(self.graph, self.frame)

    def objection(self) -> str | None:
        """Why the run-time test of approvals would stop the current step, if it would."""
        step = self.graph.nodes[self.frame.current].irreversible
        return approvals.objection(self.graph, self.frame, step) if step else None

    def work(self, body: Callable[[], tuple[str | None, dict[str, object]]]) -> None:
        """Do the current node, approved or not.

        The body gives its `goto` choice, and what the fields that it writes then hold.
        """
        frame, module = self.frame, self.module
        node = self.graph.nodes[frame.current]
        step, done = node.irreversible, []

        def call(state: Any, *_: object) -> Any:
            goto, values = body()
            guard = {step.guard: True} if step else {}
            # The core saves this state only together with the row's `set`.
            after = self.graph.schema.assign(state, values | guard)
            done.extend([Entry("state", after), Entry("done", node.name)])
            update = {name: module.Replace(value) for name, value in values.items()}
            return update if goto is None else module.Command(goto=goto, update=update)

        plan = drive.drive(self.graph, frame, effects.Scope(frame), 1)
        node.work.irreversible = step and step._replace(approval=())
        with self._first(lambda: done):
            bodies = SimpleNamespace(**{node.work.method: call})
            sync_driver.perform(plan, bodies)

    @contextmanager
    def _first(self, entries: Callable[[], list[Entry]]) -> Iterator[None]:
        """Log these before what follows from them, unless the move fails or is refused."""
        begun = len(self.log)
        try:
            yield
        finally:
            changes = (i for i, x in enumerate(self.log) if x.kind != "note")
            first = next((i for i in changes if i >= begun), None)
            if first is not None and self.log[first].kind != "failed":
                self.log[first:first] = entries()


def _trigger_of(edge: Edge) -> list[str | None]:
    """What the generated table lists its row under. Nothing, if it has no row."""
    if edge.row is None:
        return []
    return [edge.row.choice if edge.kind == "goto" else edge.row.event]


def endless(node: str) -> CannotRun:
    return CannotRun(f"the walk loops through `{node}` with no choice")
