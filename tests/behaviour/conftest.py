"""One face for all six drivers, so that each test here runs against every one."""

import asyncio
import importlib
import threading
import uuid
from contextlib import AsyncExitStack
from functools import partial

import pytest
from temporalio.client import Client


class InMemory:
    def __init__(self, module, advance, clock):
        self.module, self._advance, self._clock = module, advance, clock

    def _call(self, function, *args, **options):
        now = {"now": self._clock()} if self._clock else {}
        return self._advance(function(*args, **options, **now), **now)

    def start(self, **values):
        return self._call(self.module.start, self.module.State(**values))

    def send(self, run, event, values=None, **options):
        return self._call(self.module.step, run, event, values, **options)

    def resolve(self, run, **options):
        return self._call(self.module.resolve, run, **options)

    def resume(self, run):
        """As a runner does, it goes on until no timer is due."""
        while (later := self._call(self.module.tick, run)) != run:
            run = later
        return later


class Durable:
    def __init__(self, module, runner, wait):
        self.module, self.runner, self.wait = module, runner, wait

    def start(self, **values):
        return self._saved(self.runner.start(self.module.State(**values)))

    def send(self, run, event, values=None, **options):
        return self._saved(self.runner.send(run.id, event, values, **options))

    def resolve(self, run, **options):
        return self._saved(self.runner.resolve(run.id, **options))

    def resume(self, run):
        return self._saved(self.runner.resume(run.id))

    def _saved(self, result):
        run = self.wait(result)
        saved = self.wait(self.runner.get(run.id))
        assert saved == run or (run.rejected and saved.version == run.version)
        assert saved.waits == run.waits
        return run


@pytest.fixture
def wait():
    """Runs a coroutine on a loop that stays alive between calls, as a worker needs."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result(
        120
    )
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(
    params=["sync", "async", "sqlite", "sqlite-async", "postgres", "temporal"]
)
def drive(request, tmp_path, wait):
    workers = AsyncExitStack()

    async def on_temporal(module, nodes, address):
        remote = importlib.import_module(f"{module.__name__}_temporal")
        client, queue = await Client.connect(address), uuid.uuid4().hex
        await workers.enter_async_context(
            remote.worker(client, nodes, task_queue=queue)
        )
        return remote.Runner(client, task_queue=queue)

    def make(module, nodes=None, clock=None):
        db = tmp_path / "runs.db"
        match request.param:
            case "sync":
                return InMemory(module, partial(module.advance, nodes=nodes), clock)
            case "async":
                advance = partial(module.advance_async, nodes=nodes)
                return InMemory(module, lambda *a, **k: wait(advance(*a, **k)), clock)
            case "sqlite":
                runner = module.Runner(nodes, db, clock=clock)
                return Durable(module, runner, lambda result: result)
            case "sqlite-async":
                return Durable(module, module.AsyncRunner(nodes, db, clock=clock), wait)
            case "postgres":
                runner = module.Runner(
                    nodes, request.getfixturevalue("url"), clock=clock
                )
                return Durable(module, runner, lambda result: result)
        assert clock is None, "Temporal keeps its own time"
        address = request.getfixturevalue("temporal_server").address
        return Durable(module, wait(on_temporal(module, nodes, address)), wait)

    yield make
    wait(workers.aclose())
