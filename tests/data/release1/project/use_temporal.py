"""Use each documented name of `NAME_temporal`: python use_temporal.py RESULTS ADDRESS"""

import asyncio
import sys
from datetime import timedelta

from bodies import BATCH_STATE, ORDER, ORDER_STATE, Calls, watched
from observing import kinds, report, seen, signature
from temporalio.client import Client
from temporalio.worker import Worker

from generated import batch, batch_temporal, order_temporal

METHODS = ("start", "send", "resolve", "get", "list")


async def raised(call):
    [result] = await asyncio.gather(call, return_exceptions=True)
    return kinds(type(result)) if isinstance(result, Exception) else None


async def orders(client):
    """`price` fails once and backs off, and the first two charges end in doubt."""
    calls = []

    def before(name, state, *key):
        calls.append((name, *key))
        if len(calls) in (1, 4, 5):
            raise RuntimeError("boom")

    worker = order_temporal.worker(
        client,
        watched(ORDER, before),
        task_queue="orders",
        activity_timeout=timedelta(minutes=5),
        heartbeat_timeout=60,
        identity="worker",
    )
    runs = order_temporal.Runner(client, task_queue="orders")
    async with worker:
        results = {
            "offers": {name: signature(getattr(runs, name)) for name in METHODS},
            "a Worker": isinstance(worker, Worker),
            "start": seen(await runs.start(ORDER_STATE, id="1")),
            "taken": await raised(runs.start(ORDER_STATE, id="1")),
            "unknown": await raised(runs.get("2")),
            "not in doubt": await raised(runs.resolve("1", happened=True)),
            "refused": seen(await runs.send("1", "approve", version=0)),
            "amend": seen(await runs.send("1", "amend", {"lines": [{"sku": "cake"}]})),
            "approve": seen(await runs.send("1", "approve", version=3)),
            "retry": seen(await runs.resolve("1", happened=False, retry=True)),
            "happened": seen(
                await runs.resolve("1", happened=True, update={"receipts": ["r"]})
            ),
            "close": seen(await runs.send("1", "close")),
            "get": seen(await runs.get("1")),
        }
        while not (done := await runs.list(status="done", limit=5, after="0")):
            await asyncio.sleep(0.1)  # the server's list lags
    workflow = await client.get_workflow_handle("orders/order/1").describe()
    return results | {
        "list": [run.id for run in done],
        "workflow": workflow.workflow_type,
        "calls": [call[0] for call in calls],
        "keys": len({call[1] for call in calls if call[1:]}),
    }


async def batches(client):
    calls = Calls(batch)
    async with batch_temporal.worker(client, calls.nodes, task_queue="batches"):
        runs = batch_temporal.Runner(client, task_queue="batches")
        run = await runs.start(BATCH_STATE, id="1")
    return {"end": seen(run), "calls": calls.made()}


async def connected(case):
    async with asyncio.timeout(180):
        return await case(await Client.connect(sys.argv[2], identity="sender"))


if __name__ == "__main__":
    report(
        {
            "orders": lambda: asyncio.run(connected(orders)),
            "batches": lambda: asyncio.run(connected(batches)),
        }
    )
