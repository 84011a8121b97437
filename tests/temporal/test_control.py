"""What cancel, retry, the records and the hooks have to survive on Temporal alone."""

import asyncio
import threading
import time
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest

from gen.runtime.temporal import logbook
from tests.behaviour import test_context
from tests.behaviour.test_waits import AGENT, TOOL, A
from tests.support import build, edit, fail
from tests.temporal.serving import Queue, noise, on_a_loop
from tests.temporal.test_limits import MACHINE, RETRIED
from tests.temporal.test_operations import PAY, STAMPED, Bank, until

THANK = """\
      thank: {on: {seen: done}}
      done: {terminal: success, body: false}
"""


@on_a_loop
async def test_hooks_run_on_the_worker_s_loop_and_never_in_a_replay(temporal_server):
    spec = edit(test_context.SPEC, "next: done}", "next: ask}")
    module, told, wrapped = build(spec + "      ask: {on: {end: done}}\n"), [], []
    nodes = test_context.bodies(module, lambda x: x.emit(x.attempt))

    def observe(record):
        assert threading.current_thread() is threading.main_thread()
        told.append(record)
        fail()

    @contextmanager
    def around(context):
        wrapped.append((context.node, context.attempt))
        yield

    queue = await Queue.on(temporal_server, module)
    hooks = {"observe": observe, "around": around, "max_cached_workflows": 0}
    async with queue.worker(nodes, **hooks):  # with no cache, each task is a replay
        await queue.runs.start(module.State(), id="a b")
        await queue.runs.send("a b", "end", by="ann")
    records = await queue.runs.history("a b")  # it has ended, so this needs no worker
    assert [x for x in told if x.number] == records and records[-1].by == "ann"
    assert sorted((x.run_id, x.place or x.node, x.data) for x in told if x.data) == [
        ("a b", "again", 1),
        ("a b", "again", 2),
        ("a b", "first", 1),
        ("a b", "spread[0]", 1),
        ("a b", "spread[1]", 1),
    ]
    assert sorted(wrapped) == test_context.CALLS
    with pytest.raises(TypeError, match="give `observe` and `around` to `worker`"):
        queue.remote.Runner(queue.client, task_queue="any", observe=observe)


@on_a_loop
async def test_many_records_are_read_from_the_histories_that_hold_them(temporal_server):
    module, blobs = build(MACHINE), [noise(95_000, seed) for seed in range(12)]
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(SimpleNamespace()):
        await runs.start(module.State(blob=noise(200_000)), id="1")
        for blob in blobs:
            await runs.send("1", "set", {"blob": blob})
        records = await runs.history("1")
        await runs.send("1", "end")
    assert records[0].changes == {"blob": "<left out: 200,002 bytes>", "count": 0}
    assert [x.changes["blob"] for x in records[1:]] == blobs
    assert (await runs.history("1"))[:-1] == records
    assert [x.number for x in await runs.history("1", after=10)] == [11, 12, 13, 14]
    assert len(await queue.histories("1")) == 2
    await queue.assert_replays("1")

    read = runs._server.input_of  # the server knows no such history, as after expiry
    runs._server.input_of = lambda id, history: read(id, str(uuid.uuid4()))
    assert [x.number for x in await runs.history("1")] == [13, 14]


@on_a_loop
async def test_few_records_need_no_earlier_history(temporal_server):
    module = build(edit(PAY, "reducer: add", STAMPED))
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(Bank()):
        await queue.runs.start(module.State(), id="1")
        run = await queue.runs.send("1", "approve")
    first, _ = await queue.histories("1")
    old = WorkflowExecution(workflow_id=first.workflow_id, run_id=first.run_id)
    await queue.client.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=old)
    )
    records = await queue.runs.history("1")
    assert [x.kind for x in records] == ["start", "node", "event", "attempt", "node"]
    assert records[1].changes == {"lines": run.state.lines}


@on_a_loop
async def test_the_largest_state_leaves_room_for_records_and_a_retry(temporal_server):
    module, calls = build(edit(RETRIED, "100", "2")), []

    def work(state):
        calls.append(None)
        module.context().note(small=len(calls), large=noise(3_000_000))
        if len(calls) <= 2:
            error = OSError("down")
            error.add_note("é" * 3_000_000)
            raise error

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace(work=work)):
        await queue.runs.start(module.State(blob=noise(1_790_000)), id="1")
        assert (await queue.runs.retry("1")).status == "done"
    _, retry, failed, again, done = await queue.runs.history("1")
    assert done.notes == {"small": 3, "large": "<left out: 3,000,002 bytes>"}
    assert "in work" in retry.traceback and "<left out: " in failed.traceback
    assert again.kind == "manual_retry"


def test_a_page_gives_up_values_and_then_its_oldest_records():
    line = '{"at":0,"kind":"node","node":"%s","entered":[],"changes":{"a":"%s"}}'
    lines = [line % (noise(200, n), noise(5_000, n)) for n in range(50)]
    page = logbook.Page(7).holding(lines)
    for room, count in ((20_000, 50), (5_000, 12)):
        fitted = logbook._fitted(page, room)
        records = [*fitted.records("1")]
        assert len(fitted.packed) <= room and len(records) == count
        assert (records[-1].number, records[-1].node) == (57, noise(200, 49))
        assert records[0].changes == {"a": "<left out: 5,002 bytes>"}


@on_a_loop
async def test_a_lost_body_has_a_record(temporal_server):
    module, calls = build(RETRIED), []

    async def work(state):
        calls.append(None)
        if len(calls) == 1:
            raise asyncio.CancelledError  # as when its worker is stopped

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace(work=work)):
        await queue.runs.start(module.State(blob=""), id="1")
    kinds = [x.kind for x in await queue.runs.history("1")]
    assert kinds == ["start", "interrupted", "node"]


@on_a_loop
async def test_a_slow_caller_does_not_retry_what_another_has(temporal_server):
    module, bank = build(PAY), Bank()
    pay, bank.pay = bank.pay, lambda *_: fail_harmlessly()

    def fail_harmlessly():
        raise module.DidNotHappen

    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(bank):
        await runs.start(module.State(), id="1")
        await runs.send("1", "approve")
        bank.pay, seen = pay, await runs._server.read("1")
        slow = queue.remote.Runner(queue.client, task_queue=queue.name)
        slow._server.read = lambda id: asyncio.sleep(0, seen)
        answers = await asyncio.gather(
            *(runs.retry("1") for _ in range(3)), return_exceptions=True
        )
        assert [x.status for x in answers if not isinstance(x, Exception)] == ["done"]
        with pytest.raises(module.Busy, match="another caller has just retried"):
            await slow.retry("1")
        assert ((await runs.get("1")).status, len(bank.paid)) == ("done", 1)


@on_a_loop
async def test_a_request_to_cancel_outlives_its_history_and_worker(temporal_server):
    module, began, go = build(AGENT, TOOL), asyncio.Event(), asyncio.Event()

    async def act(state, key):
        began.set()
        await go.wait()
        fail()

    nodes = SimpleNamespace(review=SimpleNamespace(act=act))
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(nodes):
        await runs.start(module.State(), id="1")
        await runs.send("1", "approve", at=A, advance=False)
        await began.wait()
        assert (await runs.cancel("1", by="ann")).status == "running"
        go.set()
        await until(runs, "1", "in_doubt")
    assert len(await queue.histories("1")) == 2
    async with queue.worker(nodes):
        run = await runs.resolve("1", happened=True, at="review[0]/act")
    assert (run.status, (await runs.history("1"))[-1].by) == ("cancelled", "ann")
    await queue.assert_replays("1")


@on_a_loop
async def test_each_kind_of_body_meets_a_cancel_in_its_own_way(temporal_server):
    """A step goes on, a thread is waited for, and an async body is stopped."""
    parent = """
        state: {n: {type: int, default: 0}}
        start: work
        on_error: failed
        nodes:
          work:
            parallel: {step: {call: {graph: step}}, thread: {}, task: {}}
            next: done
          done: {terminal: success, body: false}
          failed: {terminal: failure, body: false}
    """
    step = """
        name: step
        state: {sent: bool}
        start: act
        on_error: failed
        nodes:
          act:
            irreversible: {guard: sent}
            allow: {missing-approval: Nobody is asked.}
            terminal: success
          failed: {terminal: failure, body: false}
    """
    module, began, ended = build(parent, step), [], []
    stopped = threading.Event()

    async def task(state):
        began.append("task")
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    def thread(state):
        began.append("thread")
        assert stopped.wait(60)
        time.sleep(4)  # longer than a worker that had stopped its heartbeats would last
        ended.append("thread")

    async def act(state, key):
        began.append("act")
        while not stopped.is_set():
            await asyncio.sleep(0.05)
        ended.append("act")
        fail()

    nodes = SimpleNamespace(task=task, thread=thread, step=SimpleNamespace(act=act))
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(nodes, heartbeat_timeout=3):
        await runs.start(module.State(), id="1", advance=False)
        while len(began) < 3:
            await asyncio.sleep(0.05)
        await runs.cancel("1")
        run = await runs.resume("1")
        assert [x.at for x in run.waits] and ended == ["act", "thread"]
        run = await runs.resolve("1", happened=True)
    assert (run.status, len(began)) == ("cancelled", 3)
    assert "interrupted" not in [x.kind for x in await runs.history("1")]
    await queue.assert_replays("1")


@on_a_loop
async def test_a_cancel_ends_a_backoff_unless_an_effect_is_unsettled(temporal_server):
    backoff = "retry: {attempts: 2, backoff: %d}, "
    spec = edit(PAY, "prepare: {", "prepare: {" + backoff % 3600)
    spec = edit(
        spec, "approval: ok}, ", "approval: ok, idempotent: true}, " + backoff % 6
    )
    module, calls = build(edit(spec, "terminal: success", "next: thank") + THANK), []
    nodes = SimpleNamespace(
        prepare=lambda state: state.lines and fail() or None,
        pay=lambda state, key: calls.append(key) or (None if calls[1:] else fail()),
    )
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(nodes):
        await runs.start(module.State(), id="step")
        await runs.send("step", "approve", advance=False)
        await runs.start(module.State(lines=["down"]), id="plain", advance=False)
        await until(runs, "plain", "ready")
        assert (await runs.cancel("plain")).status == "cancelled"
        while not calls:
            await asyncio.sleep(0.05)
        await runs.cancel("step")
        run = await runs.resume("step")
    assert (run.status, run.state.paid, len(calls)) == ("cancelled", True, 2)


@on_a_loop
async def test_a_terminated_run_has_records_and_no_retry(temporal_server):
    module = build(PAY)
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(Bank()):
        await runs.start(module.State(), id="1")
        await queue.handle("1").terminate()
        assert [x.kind async for x in runs.watch("1")] == ["start", "node"]
        with pytest.raises(
            ValueError, match="cannot be retried: its workflow was term"
        ):
            await runs.retry("1")
        with pytest.raises(ValueError, match="nothing to cancel"):
            await runs.cancel("1")
