"""What workers, operators and impatient senders do to a run."""

import asyncio
import json
import sys
import uuid

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from tests.support import build, edit, fail, succeed, write
from tests.temporal.serving import Queue, on_a_loop, remote

PAY = """
    name: payment
    state:
      lines: {type: "list[str]", reducer: add}
      ok: bool
      paid: bool
    start: prepare
    on_error: failed
    nodes:
      prepare: {writes: lines, next: ask}
      ask: {gate: {field: ok}, on: {approve: pay, reject: failed}}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""
STAMPED = 'default: [], reducer: "tests.temporal.own_code:stamped"'
CHILD = f"""
    name: child
    state:
      lines: {{type: "list[str]", {STAMPED}}}
    start: prepare
    on_error: failed
    nodes:
      prepare: {{writes: lines, terminal: success}}
      failed: {{terminal: failure, body: false}}
"""
CALLING = edit(PAY, "writes: lines", "call: {graph: child, output: {lines: lines}}")


class Bank:
    def __init__(self, seconds=0):
        self.paid, self.seconds, self.paying = [], seconds, asyncio.Event()

    def prepare(self, state):
        return {"lines": ["rent"]}

    async def pay(self, state, key):
        self.paid.append(state.lines)
        self.paying.set()
        await asyncio.sleep(self.seconds)


async def until(runs, id, *statuses):
    while (run := await runs.get(id)).status not in statuses:
        await asyncio.sleep(0.05)
    return run


async def listed(runs, count):
    while len(found := await runs.list()) != count:  # the server's index may lag
        await asyncio.sleep(0.1)
    return {run.id: run.status for run in found}


@pytest.mark.parametrize(
    "specs",
    [[edit(PAY, "reducer: add", STAMPED)], [CALLING, CHILD]],
    ids=["own", "called"],
)
@on_a_loop
async def test_what_an_impure_reducer_showed_is_what_is_paid(temporal_server, specs):
    module, bank = build(*specs), Bank()
    if specs[1:]:
        bank.prepare = Bank()
    queue = await Queue.on(temporal_server, module)
    async with queue.doomed_worker(bank):
        shown = await queue.runs.start(module.State(), id="1")
    async with queue.worker(bank):
        assert await queue.runs.get("1") == shown
        run = await queue.runs.send("1", "approve", version=shown.version)
    assert (run.status, bank.paid) == ("done", [shown.state.lines])
    await queue.assert_replays("1")


@on_a_loop
async def test_an_update_sent_again_to_the_next_history_applies_once(temporal_server):
    more = (
        "reject: failed, more: {to: ask, writes: lines}}, allow: {unbounded-wait: Any.}"
    )
    module = build(edit(PAY, "reducer: add", STAMPED, "reject: failed}", more))
    values = {"values": {"lines": ["tip"]}, "replace": []}
    request = json.dumps({"event": "more", "values": values, "wait": True})
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(Bank()):
        await queue.runs.start(module.State(), id="1")
        for _ in range(2):  # as the SDK does when a reply is lost
            await queue.handle("1").execute_update("change", request, id="same")
        assert len((await queue.runs.get("1")).state.lines) == 2
    assert len(await queue.histories("1")) == 3


@on_a_loop
async def test_an_answer_for_another_wait_is_refused(temporal_server):
    module, bank = build(PAY), Bank()
    bank.pay = fail
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(bank):
        await runs.start(module.State(), id="1")
        refused = await runs.send("1", "approve", at="pay")
        assert refused.rejected.reason == "it is for `pay`, not `ask`"
        run = await runs.send("1", "approve", at="ask")
        for other in ({"at": "ask"}, {"version": run.version - 1}):
            with pytest.raises(ValueError, match="it is for"):
                await runs.resolve("1", happened=True, **other)
        run = await runs.resolve("1", happened=True, at="pay", version=run.version)
    assert run.status == "done"


@on_a_loop
async def test_an_orderly_exit_lets_a_step_finish(temporal_server):
    module, bank = build(PAY), Bank(seconds=1)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(bank):
        await queue.runs.start(module.State(), id="1")
        await queue.runs.send("1", "approve", advance=False)
        await bank.paying.wait()
    async with queue.worker(bank):
        run = await until(queue.runs, "1", "done", "in_doubt")
    assert (run.status, len(bank.paid)) == ("done", 1)


@on_a_loop
async def test_a_sender_that_times_out_may_have_been_heard(temporal_server):
    module = build(PAY)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(Bank(seconds=1)):
        await queue.runs.start(module.State(), id="1")
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.5):
                await queue.runs.send("1", "approve")
        await until(queue.runs, "1", "done")


@on_a_loop
async def test_a_workflow_that_was_cut_short_shows_its_last_state(temporal_server):
    module, bank = build(PAY), Bank(seconds=2)
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(bank):
        for id in ("cancelled", "paying", "terminated", "well"):
            await runs.start(module.State(), id=id)
        await queue.handle("cancelled").cancel()
        await queue.handle("terminated").terminate(reason="by mistake")
        sending = asyncio.create_task(runs.send("paying", "approve"))
        await bank.paying.wait()
        await queue.handle("paying").terminate(reason="at once")
        for id, error in {
            "cancelled": "its workflow was cancelled",
            "terminated": "its workflow was terminated: by mistake",
            "paying": "its workflow was terminated: at once; `pay` may have happened",
        }.items():
            run = await until(runs, id, "failed")
            assert (run.error, run.state.lines) == (error, ["rent"])
            assert "is failed" in (await runs.send(id, "approve")).rejected.reason
        assert (await sending).status == "failed"
        assert [*(await listed(runs, 4)).values()] == [*["failed"] * 3, "waiting"]


@on_a_loop
async def test_a_stuck_run_says_why_and_hides_no_other(temporal_server):
    module, bank = build(PAY), Bank()
    changed = build(edit(PAY, "next: ask}", "next: more}\n      more: {next: ask}"))
    bank.more = lambda state: None
    queue = await Queue.on(temporal_server, module)
    runs = remote(changed).Runner(queue.client, task_queue=queue.name)
    async with queue.doomed_worker(bank):
        await queue.runs.start(module.State(), id="stuck")
    async with queue.worker(bank, changed):
        await runs.start(changed.State(), id="well")
        with pytest.raises(changed.StorageError, match="is stuck.*Nondeterminism"):
            await runs.get("stuck")
        assert await listed(runs, 1) == {"well": "waiting"}
        with pytest.raises(changed.StorageError, match="is stuck.*Nondeterminism"):
            await runs.send("stuck", "approve")
        assert await listed(runs, 1) == {"well": "waiting"}
        await queue.handle("stuck").terminate()
        assert "no worker could replay it" in (await runs.get("stuck")).error


@on_a_loop
async def test_a_lone_surrogate_in_a_failure_is_only_text(temporal_server, caplog):
    # pytest-xdist cannot send a captured log that holds one.
    for logger in ("gen", "temporalio"):
        caplog.set_level("CRITICAL", logger)
    module, bank, calls = build(PAY), Bank(), []

    def prepare(state):
        calls.append(None)
        raise OSError("no file \udcff")

    bank.prepare = prepare
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(bank):
        run = await queue.runs.start(module.State())
    assert (run.error, len(calls)) == ("`prepare` raised OSError: no file \udcff", 1)


async def reset(queue, id, history, task):
    """Reset to one of the finished workflow tasks of a history."""
    ends = [
        event.event_id
        for event in history.events
        if event.HasField("workflow_task_completed_event_attributes")
    ]
    await queue.client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=queue.client.namespace,
            workflow_execution=WorkflowExecution(
                workflow_id=queue.handle(id).id, run_id=history.run_id
            ),
            workflow_task_finish_event_id=ends[task],
            request_id=uuid.uuid4().hex,
        )
    )


@pytest.mark.parametrize("task", [0, 1, 2])
@pytest.mark.parametrize(
    "reducer", ["reducer: add", STAMPED], ids=["one history", "two"]
)
@on_a_loop
async def test_a_reset_leaves_a_step_in_doubt(temporal_server, reducer, task):
    module, bank = build(edit(PAY, "reducer: add", reducer)), Bank()
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(bank):
        await runs.start(module.State(), id="1")
        await runs.send("1", "approve")
        first = (await queue.histories("1"))[0]
        await reset(queue, "1", first, task if reducer != STAMPED else min(task, 1))
        # The server sends the approval again, which the run takes if it is at the gate.
        run = await until(runs, "1", "waiting", "in_doubt", "done")
        if run.status == "waiting":
            run = await runs.send("1", "approve")
        assert (run.status, len(bank.paid)) == ("in_doubt", 1) and "reset" in run.error
        run = await runs.resolve("1", happened=False, retry=True)
        assert (run.status, len(bank.paid)) == ("done", 2)


@on_a_loop
async def test_a_reset_to_while_a_step_ran_does_not_call_it_again(temporal_server):
    module, bank = build(PAY), Bank(seconds=1)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(bank):
        await queue.runs.start(module.State(), id="1")
        await queue.runs.send("1", "approve", advance=False)
        await bank.paying.wait()
        await queue.handle("1").execute_update("settle")  # its arrival is a task
        await reset(queue, "1", (await queue.histories("1"))[0], -2)
        run = await until(queue.runs, "1", "in_doubt", "done")
    assert (run.status, len(bank.paid)) == ("in_doubt", 1)


def test_the_package_around_the_output_may_do_anything(temporal_server, tmp_path):
    program = f"""
import asyncio, types
from temporalio.client import Client
from myapp.generated import payment, payment_temporal as remote

async def main():
    client = await Client.connect({temporal_server.address!r})
    nodes = types.SimpleNamespace(prepare=lambda state: None, pay=lambda *_: None)
    async with remote.worker(client, nodes, task_queue="myapp"):
        print((await remote.Runner(client, task_queue="myapp").start(payment.State())).status)

asyncio.run(main())
"""
    root = "from pathlib import Path\nROOT = Path(__file__).resolve()\n"
    write(tmp_path, {"specs/payment.yaml": PAY, "myapp/__init__.py": root})
    succeed(
        "gen", "build", "--target", "temporal", "--out", "myapp/generated", cwd=tmp_path
    )
    assert succeed(sys.executable, "-c", program, cwd=tmp_path) == "waiting\n"
