"""A worker and a runner in the test's own process."""

import asyncio
import base64
import functools
import importlib
import random
import uuid
from contextlib import asynccontextmanager

from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer


def remote(module):
    return importlib.import_module(f"{module.__name__}_temporal")


class Queue:
    """A task queue that outlives its workers."""

    def __init__(self, module, client):
        self.remote, self.client = remote(module), client
        self.name = f"it's {uuid.uuid4().hex}"
        self.runs = self.remote.Runner(client, task_queue=self.name)

    @classmethod
    async def on(cls, server, module):
        return cls(module, await Client.connect(server.address))

    def worker(self, nodes, module=None, **options):
        target = remote(module) if module else self.remote
        return target.worker(self.client, nodes, task_queue=self.name, **options)

    @asynccontextmanager
    async def doomed_worker(self, nodes, module=None):
        """One that renews no history, as if it were killed just after its last task."""
        worker = self.worker(nodes, module)
        worker.host.renewals.note = lambda *_: None
        async with worker:
            yield

    def handle(self, id):
        return self.runs._server.handle(id)

    async def histories(self, id):
        """Those of the run's workflow, oldest first."""
        found, handle = [], self.handle(id)
        while True:
            events = (await handle.fetch_history()).events
            found.insert(0, WorkflowHistory(handle.id, events))
            started = events[0].workflow_execution_started_event_attributes
            if not (earlier := started.continued_execution_run_id):
                return found
            handle = self.client.get_workflow_handle(handle.id, run_id=earlier)

    async def events(self, id, kind):
        """The attributes of each such event, in all the run's histories."""
        name = f"{kind}_event_attributes"
        events = (e for history in await self.histories(id) for e in history.events)
        return [getattr(event, name) for event in events if event.HasField(name)]

    async def assert_replays(self, id):
        replayer = Replayer(workflows=[self.remote.Workflow])
        for history in await self.histories(id):
            await replayer.replay_workflow(history)


@asynccontextmanager
async def serving(server, module, nodes, **options):
    queue = await Queue.on(server, module)
    async with asyncio.timeout(180), queue.worker(nodes, **options):
        yield queue.runs


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 900))

    return run


def noise(length, seed=0):
    """Text that hardly compresses."""
    return base64.b64encode(random.Random(seed).randbytes(length)).decode()[:length]
