"""Starting, changing and advancing one graph's saved runs, with sync or async bodies."""

import asyncio
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from gen.errors import CannotRun
from gen.operate.failures import FailureLog
from gen.operate.loading import LoadedGraph
from gen.operate.values import initial_state, parse_values
from gen.runtime.machine.records import Record

Run = Any  # each output folder has a `Run` class of its own
Texts = Mapping[str, str]  # values as they were typed, by field


class Wait(NamedTuple):
    """What an answer is for."""

    at: str | None = None
    version: int | None = None


_TIME_TO_STOP = 0.5  # seconds for an ordinary body to end, once it is cancelled


class Step(NamedTuple):
    """What the work of one node did. Values are JSON data."""

    node: str
    seconds: float
    writes: dict[str, Any]  # the whole new value of each field that changed
    added: dict[str, Any]  # the new items of each list that kept its old ones
    error: str  # with the place that raised it; empty if nothing failed
    run: Run  # as the step left it


class _NoBodies:
    """Passes a runner's check that every body exists, where none will be called."""

    def __getattr__(self, name: str) -> "_NoBodies":
        # `inspect` would follow these attributes forever.
        if name.startswith("__") or name == "_partialmethod":
            raise AttributeError(name)
        return self

    def __call__(self, *args: object) -> None:
        raise AssertionError("no body is called without --nodes")


class Operator:
    """Use it in a `with` block, from one thread. Only `advance` calls bodies."""

    def __init__(self, loaded: LoadedGraph, db: Path) -> None:
        self.graph, self.module, self._bodies = loaded
        self._db = db
        has_bodies = any(node.has_body for node in self.graph.nodes.values())
        self.can_advance = self._bodies is not None or not has_bodies

    def __enter__(self) -> Self:
        self._exits, self._loop = ExitStack(), asyncio.Runner()
        self._failures = self._exits.enter_context(FailureLog())
        self._exits.callback(self._loop.close)
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def start(self, texts: Texts, id: str | None = None) -> Run:
        state = initial_state(texts, self.module)
        return self._await(self._runner.start(state, id=id, advance=False))

    def send(self, id: str, event: str, texts: Texts, wait: Wait) -> Run:
        """A refused event is in the run's `rejected`."""
        values = parse_values(texts, self.module) or None
        named = self._named(id, wait)
        return self._await(self._runner.send(id, event, values, **named, advance=False))

    def resolve(
        self, id: str, happened: bool, texts: Texts, retry: bool, wait: Wait
    ) -> Run:
        update = parse_values(texts, self.module) or None
        answer = {"happened": happened, "update": update, "retry": retry}
        named = self._named(id, wait)
        return self._await(self._runner.resolve(id, **answer, **named, advance=False))

    def _named(self, id: str, wait: Wait) -> dict[str, Any]:
        """An answer always names its wait: by default, the one that stands now."""
        version = self.get(id).version if wait.version is None else wait.version
        return {"at": wait.at, "version": version}

    def resume(self, id: str) -> Run:
        """The run to pass to `advance`. Refuses one that cannot be driven from here."""
        run = self.get(id)
        if run.status == "running":
            raise CannotRun(f"run {id!r} is busy: another caller is driving it")
        if run.status == "ready" and not self.can_advance:
            raise CannotRun(f"the body of `{run.current}` is due: give --nodes")
        return run

    def get(self, id: str) -> Run:
        return self._await(self._runner.get(id))

    def wait_while_running(self, id: str) -> Run:
        while (run := self.get(id)).status == "running":
            self._loop.run(asyncio.sleep(0.05))  # an async step goes on meanwhile
        return run

    def advance(self, run: Run) -> Iterator[Step]:
        """Call the bodies that are due, if they were given, until the run stops."""
        if run.status != "ready" or not self.can_advance:
            return
        records: list[Record] = []
        self._runner._archive.listener = records.append
        state = self.data(run)["state"]
        for later in self._stream(run.id):
            for record in records:
                if record.kind == "node":
                    step = self._step(record, state, later)
                    state |= step.writes
                    yield step
            records.clear()

    def data(self, run: Run) -> dict[str, Any]:
        """The run as JSON data."""
        data: dict[str, Any] = json.loads(self.module.dumps(run))
        return data

    def covered(self, run: Run) -> dict[str, object]:
        """The values that an approval would cover. Empty unless it waits at a gate."""
        gate = self.graph.nodes[run.current].gate
        if gate is None or run.status != "waiting":
            return {}
        state = self.data(run)["state"]
        return {name: state[name] for name in self.graph.covers(gate)}

    def events(self, run: Run) -> dict[str, list[str]]:
        """Each event that the run accepts, with the fields that it takes values for."""
        events: dict[str, list[str]] = {name: [] for name in self.module.events(run)}
        for row in self.graph.nodes[run.current].rows:
            if row.event in events:
                fields = events[row.event]
                fields += [ref.name for ref in row.writes if ref.name not in fields]
        return events

    def _step(self, record: Record, before: Mapping[str, Any], run: Run) -> Step:
        schema, writes, added = self.module._GRAPH.schema, {}, {}
        for name, kind in schema.kinds.items():
            # Records compare by identity. They miss an object of the user's own type
            # that was changed in place, and list a new value that equals the old one.
            if name not in record.changes and name not in schema.coded:
                continue
            if (value := kind.encode(getattr(run.state, name))) != before[name]:
                writes[name] = value
                if name in record.appended and before[name]:
                    added[name] = value[-len(record.changes[name]) :]
        # A condition of a later node with no body can fail in the same step.
        later_failed = any(move.via == "error" for move in record.moves)
        error = record.error or (run.error if later_failed else "")
        error += self._failures.place(error)
        return Step(record.node, record.seconds or 0, writes, added, error, run)

    @cached_property
    def _runner(self) -> Any:
        """Made on first use, so that a bad starting value leaves no empty database."""
        bodies = _NoBodies() if self._bodies is None else self._bodies
        try:
            return self.module.Runner(bodies, self._db)
        except TypeError:  # a body is async, or is missing
            try:
                return self.module.AsyncRunner(bodies, self._db)
            except TypeError as error:
                raise CannotRun(f"--nodes: {error}") from None

    def _await(self, result: Any) -> Any:
        if not inspect.iscoroutine(result):
            return result
        # In a task of its own, so that Ctrl-C is raised without waiting for an
        # irreversible step, which a cancelled runner finishes first.
        task = self._loop.get_loop().create_task(result)
        # asyncio would log a body's `SystemExit`, which is raised from `run`, as unseen.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            self._loop.run(asyncio.wait([task]))
        except KeyboardInterrupt:
            task.cancel()
            self._loop.run(asyncio.wait([task], timeout=_TIME_TO_STOP))
            raise
        return task.result()

    def _stream(self, id: str) -> Iterator[Run]:
        runs = self._runner.stream(id)
        if not inspect.isasyncgen(runs):
            yield from runs
            return

        async def following() -> Run:
            return await anext(runs, None)

        while (run := self._await(following())) is not None:
            yield run
