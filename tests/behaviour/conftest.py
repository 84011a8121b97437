"""One face for all five drivers, so that each test here runs against every one."""

import asyncio
import importlib
import threading
import uuid
from contextlib import AsyncExitStack
from functools import partial

import pytest
from temporalio.client import Client


class InMemory:
    def __init__(self, module, advance):
        self.module, self.advance = module, advance

    def start(self, **values):
        return self.advance(self.module.start(self.module.State(**values)))

    def send(self, run, event, values=None, **options):
        return self.advance(self.module.step(run, event, values, **options))

    def resolve(self, run, **options):
        return self.advance(self.module.resolve(run, **options))


class Durable:
    def __init__(self, module, runner, wait):
        self.module, self.runner, self.wait = module, runner, wait

    def start(self, **values):
        return self._saved(self.runner.start(self.module.State(**values)))

    def send(self, run, event, values=None, **options):
        return self._saved(self.runner.send(run.id, event, values, **options))

    def resolve(self, run, **options):
        return self._saved(self.runner.resolve(run.id, **options))

    def _saved(self, result):
        run = self.wait(result)
        saved = self.wait(self.runner.get(run.id))
        assert saved == run or (run.rejected and saved.version == run.version)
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


@pytest.fixture(params=["sync", "async", "sqlite", "sqlite-async", "temporal"])
def drive(request, tmp_path, wait):
    workers = AsyncExitStack()

    async def on_temporal(module, nodes, address):
        remote = importlib.import_module(f"{module.__name__}_temporal")
        client, queue = await Client.connect(address), uuid.uuid4().hex
        await workers.enter_async_context(
            remote.worker(client, nodes, task_queue=queue)
        )
        return remote.Runner(client, task_queue=queue)

    def make(module, nodes=None):
        db = tmp_path / "runs.db"
        match request.param:
            case "sync":
                return InMemory(module, partial(module.advance, nodes=nodes))
            case "async":
                return InMemory(
                    module, lambda run: wait(module.advance_async(run, nodes))
                )
            case "sqlite":
                return Durable(module, module.Runner(nodes, db), lambda result: result)
            case "sqlite-async":
                return Durable(module, module.AsyncRunner(nodes, db), wait)
        address = request.getfixturevalue("temporal_server").address
        return Durable(module, wait(on_temporal(module, nodes, address)), wait)

    yield make
    wait(workers.aclose())
