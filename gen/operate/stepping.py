"""Moving a sketch's run with the generated runtime, and logging all that it goes through."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from gen.analysis.facts import Facts
from gen.errors import CannotRun
from gen.operate.sketch import Sketch

_LONGEST_LOG = 1_000_000


class Stop(BaseException):
    """Carries an error out of a body or a condition, where an `Exception` would be caught."""


class Pause(BaseException):
    """Ends the walk where it stands, from inside a body or a condition."""


class Cancel(BaseException):
    """Cancels the whole run, from a question in a body or in a called graph."""


class Entry(NamedTuple):
    kind: Literal["state", "entered", "done", "event", "failed", "note"]
    value: Any  # a state, the name of a node or an event, or a text


class Stepper:
    """One run. A single move may pass many nodes, so its frame logs each change."""

    def __init__(self, facts: Facts, sketched: Sketch, module: Any) -> None:
        self.module, self.graph, self.sketch = module, module._GRAPH, sketched
        self.log: list[Entry] = []
        self._turned_to: set[str] = set()  # the nodes tried since the last entry
        self.frame = self._logging_frame()
        # The sketch has fewer expressions that can raise, so it may lack an error edge.
        edges = (edge for edges in facts.edges.values() for edge in edges)
        errors = (edge for edge in edges if edge.is_failure and not edge.catch)
        self.graph.on_error = {edge.source: edge.to.name for edge in errors}

    def _runtime(self, name: str) -> Any:
        return import_module(f"{self.module.__package__}._runtime.{name}")

    def _logging_frame(self) -> Any:
        frames, log = self._runtime("machine.frames"), self.log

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

        frame = frames.new_frame({"nonce": "walk", "id": "walk"})
        frame.moves = SimpleNamespace(append=self._see_move)
        members = {"__slots__": (), "__setattr__": set_and_log}
        frame.__class__ = type("LoggingFrame", (frames.Frame,), members)
        return frame

    def _see_move(self, move: Any) -> None:
        """Limits that lead to each other enter no node, and would hang the walk."""
        if move.via != "limit":
            self._turned_to.clear()
        elif move.to in self._turned_to:
            self.note(f"limits turn the run back to `{move.to}` for ever")
            raise Pause
        self._turned_to.add(move.to)

    @property
    def run(self) -> Any:
        copy = self._runtime("machine.frames").copy_frame(self.frame)
        return self._runtime("run").to_run(copy)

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
        self._runtime("machine.core").start(self.graph, self.frame, state)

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
        self._runtime("execute.answers").offer(self.graph, frame, frame, event, values)

    def fail(self, why: str) -> None:
        text, self.frame.rejected = f"`{self.frame.current}` failed: {why}", None
        self._runtime("machine.core").fail(self.graph, self.frame, text)

    def cancel(self) -> None:
        self.note("the run is cancelled")
        self.frame.rejected = None
        self._runtime("machine.core").cancel(self.graph, self.frame)

    def objection(self) -> str | None:
        """Why the run-time test of approvals would stop the current step, if it would."""
        step = self.graph.nodes[self.frame.current].irreversible
        test = self._runtime("machine.approvals").objection
        return step and test(self.graph, self.frame, step)  # type: ignore[no-any-return]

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

        scope = self._runtime("execute.effects").Scope(frame)
        plan = self._runtime("execute.drive").drive(self.graph, frame, scope, 1)
        node.work.irreversible = step and step._replace(approval=())
        with self._first(lambda: done):
            bodies = SimpleNamespace(**{node.work.method: call})
            self._runtime("execute.sync_driver").perform(plan, bodies)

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


def endless(node: str) -> CannotRun:
    return CannotRun(f"the walk loops through `{node}` with no choice")
