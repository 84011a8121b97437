"""Starting, changing and advancing one graph's saved runs, with sync or async bodies."""

import asyncio
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from gen.errors import CannotRun
from gen.names import listing
from gen.operate.failures import FailureLog
from gen.operate.running.answers import parse_answer
from gen.operate.running.loading import LoadedGraph, NoBodies, new_runner
from gen.operate.running.store_views import IfUnchanged, put_between
from gen.operate.stored.runs import Db
from gen.operate.stored.waits import OpenWait, open_waits
from gen.operate.values import initial_state
from gen.runtime.durable.store import Head
from gen.runtime.machine.records import Record

Run = Any  # each output folder has a `Run` class of its own
Texts = Mapping[str, str]  # values as they were typed, by field


class Wait(NamedTuple):
    """What an answer is for."""

    at: str | None = None
    version: int | None = None


_TIME_TO_STOP = 0.5  # seconds for an ordinary body to end, once it is cancelled


class Step(NamedTuple):
    """What the work of one node did, or a timer. Values are JSON data."""

    node: str  # or the path of a timer's wait
    seconds: float
    writes: dict[str, Any]  # the whole new value of each field that changed
    added: dict[str, Any]  # the new items of each list that kept its old ones
    error: str  # with the place that raised it; empty if nothing failed
    run: Run  # as the step left it
    kind: Literal["node", "timer", "pause"] = "node"  # a pause: a called graph waits


class Operator:
    """Use it in a `with` block, from one thread. Only `advance` calls bodies."""

    def __init__(
        self,
        loaded: LoadedGraph,
        db: Db,
        by: str | None = None,
        seen: Head | None = None,
    ) -> None:
        """`by` is who the history says acted.

        With `seen`, the first change raises `Changed` unless the run is still just so.
        """
        self._seen = seen
        self._acting = {"by": by, "advance": False}
        self.graph, self.module, self._bodies, self._graphs = loaded
        self._db = db
        self._records: list[Record] = []  # that the runner has made since the last step
        self.can_advance = loaded.can_advance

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
        target, named = self._named(id, wait)
        values = self.parse(target, event, texts) or None
        return self._await(
            self._runner.send(id, event, values, **named, **self._acting)
        )

    def resolve(
        self, id: str, happened: bool, texts: Texts, retry: bool, wait: Wait
    ) -> Run:
        target, named = self._named(id, wait)
        update = self.parse(target, None, texts) or None
        answer = {"happened": happened, "update": update, "retry": retry}
        return self._await(self._runner.resolve(id, **answer, **named, **self._acting))

    def cancel(self, id: str) -> Run:
        return self._await(self._runner.cancel(id, **self._acting))

    def retry(self, id: str) -> Run:
        return self._await(self._runner.retry(id, **self._acting))

    def fits(self, id: str) -> bool:
        try:
            self.get(id)
        except self.module.IncompatibleRun:
            return False
        return True

    def _named(self, id: str, wait: Wait) -> tuple[OpenWait | None, dict[str, Any]]:
        """An answer always names its wait: by default, the one that stands now."""
        run = self.get(id)
        waits = [x for x in self.waits(run) if x.status != "ready"]
        if wait.at is None and waits[1:]:
            paths = listing([x.at for x in waits], "or")
            raise CannotRun(f"run {id!r} has {len(waits)} waits: give --at {paths}")
        target = next((x for x in waits if wait.at in (None, x.at)), None)
        version = run.version if wait.version is None else wait.version
        return target, {"at": wait.at, "version": version}

    def parse(
        self, wait: OpenWait | None, event: str | None, texts: Texts
    ) -> Mapping[str, object]:
        return parse_answer(self.module, wait, event, texts)

    def resume(self, id: str) -> Run:
        """The run to pass to `advance`. Refuses one that cannot be driven from here."""
        run = self.get(id)
        if run.status == "running":
            raise CannotRun(f"run {id!r} is busy: another caller is driving it")
        if run.status == "ready" and not self.can_advance and not self._is_due(run):
            raise CannotRun(f"the body of `{run.current}` is due: give --nodes")
        return run

    def get(self, id: str) -> Run:
        return self._await(self._runner.get(id))

    def wait_while_running(self, id: str) -> Run:
        while (run := self.get(id)).status == "running":
            self._loop.run(asyncio.sleep(0.05))  # an async step goes on meanwhile
        return run

    def advance(self, run: Run) -> Iterator[Step]:
        """Fire what is due, and call the bodies if they were given, until it stops."""
        records = self._records
        while True:
            if self._is_due(run):
                runs = self._fire(run.id)
            elif run.status == "ready" and self.can_advance:
                runs = self._stream(run.id)
            else:
                return
            records.clear()
            state, version = self.data(run)["state"], run.version
            for later in runs:
                run = later
                shown = [x for x in records if x.kind in ("node", "timer")]
                # A called graph that is not saved whole is one step of its caller.
                shown = [x for x in shown if x.called or not x.place]
                records.clear()
                for record in shown:
                    step = self._step(record, state, run)
                    state |= step.writes
                    yield step
                if not shown:
                    yield Step(run.current, 0, {}, {}, "", run, "pause")
            if run.version == version:  # another caller got there first
                return

    def _is_due(self, run: Run) -> bool:
        timed = run.status != "running" and run.due_at is not None
        return timed and any(wait.is_due for wait in self.waits(run))

    def _fire(self, id: str) -> Iterator[Run]:
        yield self.fire(id)

    def fire(self, id: str) -> Run:
        """Fire the timers that are due, if any."""
        return self._await(self._runner.resume(id, advance=False))

    def data(self, run: Run) -> dict[str, Any]:
        """The run as JSON data."""
        data: dict[str, Any] = json.loads(self.module.dumps(run))
        return data

    def waits(self, run: Run) -> list[OpenWait]:
        return open_waits(run, self._graphs)

    def covered(self, run: Run) -> Mapping[str, object]:
        """The values that an approval would cover, if its only wait is at a gate."""
        waits = self.waits(run)
        return (waits[0].covered or {}) if len(waits) == 1 else {}

    def events(self, run: Run) -> dict[str, list[str]]:
        """Each event that one of its waits accepts, with the names of its values."""
        return {
            event: [value.name for value in values]
            for wait in self.waits(run)
            for event, values in (wait.events or {}).items()
        }

    def _step(self, record: Record, before: Mapping[str, Any], run: Run) -> Step:
        schema, writes, added = self.module._GRAPH.schema, {}, {}
        kinds = {} if record.place else schema.kinds  # a called graph has its own state
        for name, kind in kinds.items():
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
        at, seconds = record.place or record.node, record.seconds or 0
        step = Step(at, seconds, writes, added, error, run)
        return step._replace(kind="timer") if record.kind == "timer" else step

    @cached_property
    def _runner(self) -> Any:
        """Made on first use, so that a bad starting value leaves no empty database."""
        bodies = NoBodies() if self._bodies is None else self._bodies
        runner = new_runner(self.module, bodies, self._db, observe=self._records.append)
        if (seen := self._seen) is not None:
            put_between(runner, lambda store: IfUnchanged(store, seen))
        return runner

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
