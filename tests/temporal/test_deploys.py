"""`was`, `migrate` and `version`, with the workers of two specs on one task queue."""

import asyncio
import importlib
import uuid
from contextlib import suppress
from decimal import Decimal
from types import SimpleNamespace

import pytest
from temporalio.worker import Replayer, Worker

from tests.support import build, edit, fail
from tests.temporal.serving import Queue, on_a_loop, remote
from tests.temporal.test_operations import listed, until

OLD = """
    name: payment
    state:
      cents: {type: int, default: 0}
      memo: {type: str, default: ""}
      ok: bool
      paid: bool
    start: prepare
    on_error: failed
    nodes:
      prepare: {writes: cents, next: ask}
      ask:
        gate: {field: ok, covers: [cents]}
        after: {delay: 1d, to: failed}
        on: {approve: pay, reject: failed}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""
RENAMED = edit(
    OLD,
    *("next: ask}", "next: confirm}"),
    *("      ask:\n", "      confirm:\n        was: ask\n"),
    *("memo: {type", "remark: {was: memo, type"),
)
REVIEWED = "\n    version: 2" + edit(OLD, "approve: pay", "approve: review")
REVIEWED += "      review: {on: {fine: pay}}\n"
MIGRATED = f'\n    version: 2\n    migrate: {{1: "{__name__}:stamp"}}' + edit(
    RENAMED, "        after: {delay: 1d, to: failed}\n", ""
)


def stamp(fields):
    return fields | {"memo": f"{fields['memo']} {uuid.uuid4()}"}


class Bank:
    def __init__(self):
        self.paid = []

    def prepare(self, state):
        return {"cents": 5}

    def pay(self, state, key):
        self.paid.append(state)


async def deployed(server, spec, old=OLD):
    """The queue, with the old spec's runner; the new module; and its runner."""
    queue, module = await Queue.on(server, build(old)), build(spec)
    return queue, module, remote(module).Runner(queue.client, task_queue=queue.name)


@pytest.mark.parametrize("spec", [RENAMED, MIGRATED], ids=["was", "migrate"])
@on_a_loop
async def test_a_waiting_run_follows_the_spec(temporal_server, spec):
    queue, new, runs = await deployed(temporal_server, spec)
    bank = Bank()
    async with queue.worker(bank):
        before = await queue.runs.start(build(OLD).State(memo="rent"), id="1")
    async with queue.worker(bank, new):
        await listed(runs, 1)
        [run] = await runs.list(node="confirm")
        assert (run.visited, run.version) == (("prepare", "confirm"), before.version)
        assert run.due_at == (before.due_at if spec == RENAMED else None)
        assert await runs.list(node="pay") == [] and await runs.incompatible() == {}
        run = await runs.send("1", "approve", at="confirm", version=run.version)
        assert run.status == "done" and run.state.remark.startswith("rent")
        assert [(x.cents, x.remark) for x in bank.paid] == [(5, run.state.remark)]
        start, _, event, *_ = await runs.history("1")
        assert (start.changes["remark"], event.node) == ("rent", "confirm")


@on_a_loop
async def test_a_timer_fires_under_the_new_spec(temporal_server):
    old, spec = (edit(x, "1d", "3s") for x in (OLD, "\n    version: 2" + RENAMED))
    old, spec = (edit(x, "start: prepare", "start: hold") for x in (old, spec))
    hold = "      hold: {after: {delay: 1s, to: prepare}}\n"
    queue, new, runs = await deployed(temporal_server, spec + hold, old + hold)
    await queue.runs.start(build(old + hold).State(), id="1", advance=False)
    async with queue.worker(Bank(), new):
        run = await until(runs, "1", "failed")
    assert run.visited == ("hold", "prepare", "confirm", "failed")
    queue.remote = remote(new)
    await queue.assert_replays("1")


@on_a_loop
async def test_an_old_worker_takes_no_run_past_a_new_review(temporal_server):
    queue, new, runs = await deployed(temporal_server, REVIEWED)
    bank, old = Bank(), build(OLD)
    async with queue.doomed_worker(bank):
        await queue.runs.start(old.State(), id="1")
        await listed(runs, 1)
        assert "keep a worker of that spec" in (await runs.incompatible())["1"]
        sending = asyncio.create_task(runs.send("1", "approve"))
        while len(await queue.histories("1")) < 2:
            await asyncio.sleep(0.01)
    async with queue.worker(bank, new):
        with suppress(new.IncompatibleRun):  # if the old worker held it up for long
            await sending
        await runs.send("1", "approve", at="ask")
        assert (await runs.get("1")).current == "review" and not bank.paid
        histories = await queue.histories("1")
        replayer = Replayer(workflows=[queue.remote.Workflow])
        with pytest.raises(Exception, match="is of version 2"):
            await replayer.replay_workflow(histories[1])
        for call in (queue.runs.send("1", "approve"), queue.runs.cancel("1")):
            with pytest.raises(old.IncompatibleRun, match="deploy the newer code"):
                await call
        assert (await runs.send("1", "fine")).status == "done"
    assert len(bank.paid) == 1


@on_a_loop
async def test_an_old_worker_calls_no_body_of_a_newer_run(temporal_server):
    queue, new, runs = await deployed(temporal_server, REVIEWED)
    old_bank, bank = Bank(), Bank()
    async with queue.worker(bank, new):
        await runs.start(new.State(), id="1")
        await runs.send("1", "approve")
    # The old worker gets every activity, and the new one every workflow task.
    other = await Queue.on(temporal_server, build(OLD))
    bodies = other.worker(old_bank).config()["activities"]
    async with (
        queue.worker(bank, new, no_remote_activities=True),
        Worker(other.client, task_queue=queue.name, activities=bodies),
    ):
        await runs.send("1", "fine", advance=False)
        while len(await queue.events("1", "activity_task_failed")) < 2:
            await asyncio.sleep(0.05)
    async with queue.worker(bank, new):
        assert (await runs.resume("1")).status == "done"
        assert "interrupted" not in [x.kind for x in await runs.history("1")]
    assert (len(old_bank.paid), len(bank.paid)) == (0, 1)


@on_a_loop
async def test_a_history_that_other_code_has_used_waits_for_that_code(
    temporal_server, monkeypatch
):
    """A replay would give the old `approve` to the new spec's first gate."""
    old = edit(OLD, "approve: pay", "approve: hold") + "      hold: {on: {go: pay}}\n"
    spec = "\n    version: 2" + edit(old, "next: ask}", "next: first}")
    spec += "      first: {on: {approve: ask}}\n"
    queue, new, runs = await deployed(temporal_server, spec, old)
    async with queue.doomed_worker(Bank()):
        await queue.runs.start(build(old).State(), id="1")
        await queue.runs.send("1", "approve")
    async with queue.worker(Bank(), new):
        with pytest.raises(new.IncompatibleRun, match="keep a worker of that spec"):
            await runs.send("1", "approve")
    renewals = importlib.import_module(f"{queue.remote._rt.__name__}.renewals")
    monkeypatch.setattr(renewals, "_STILL", 0)
    async with queue.worker(Bank()):
        await queue.runs.get("1")
        while len(await queue.histories("1")) < 2:
            await asyncio.sleep(0.05)
    async with queue.worker(Bank(), new):
        run = await runs.send("1", "go")
    assert (run.status, run.visited) == ("done", ("prepare", "ask", "hold", "pay"))


@on_a_loop
async def test_a_run_that_does_not_fit_is_named_and_left(temporal_server):
    spec = "\n    version: 2" + edit(RENAMED, "        was: ask\n", "")
    queue, new, runs = await deployed(temporal_server, spec)
    async with queue.worker(Bank()):
        await queue.runs.start(build(OLD).State(), id="1")
        await listed(queue.runs, 1)
        with pytest.raises(new.IncompatibleRun, match="`ask`"):
            await runs.send("1", "approve")
        assert "`ask`" in (await runs.incompatible())["1"] and not await runs.list()
        assert (await queue.runs.send("1", "approve")).status == "done"


@on_a_loop
async def test_a_failed_run_is_retried_by_the_new_spec(temporal_server):
    queue, new, runs = await deployed(temporal_server, MIGRATED)
    broken = Bank()
    broken.prepare = fail
    async with queue.worker(broken):
        await queue.runs.start(build(OLD).State(memo="rent"), id="1")
    async with queue.worker(Bank(), new):
        run = await runs.retry("1")
    assert run.current == "confirm" and len(run.state.remark.split()) == 2


LEDGER = """
    state: {total: Decimal, who: str}
    start: add
    on_error: failed
    nodes:
      add: {next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
IN_CENTS = f'\n    version: 2\n    migrate: {{1: "{__name__}:to_cents"}}' + edit(
    LEDGER,
    *("who: str", "name: {type: str, was: who}"),
    *("start: add", "start: book"),
    *("add: {", "book: {was: add, "),
)


def to_cents(fields):
    return fields | {"total": str(Decimal(fields["total"]) * 100)}


@on_a_loop
async def test_a_body_gets_the_migrated_state_of_an_older_clients_run(temporal_server):
    old, new, seen = build(LEDGER), build(IN_CENTS), []
    queue = await Queue.on(temporal_server, old)
    await queue.runs.start(old.State(total=Decimal(5), who="a"), id="1", advance=False)
    async with queue.worker(SimpleNamespace(book=seen.append), new):
        run = await remote(new).Runner(queue.client, task_queue=queue.name).resume("1")
    assert seen == [new.State(total=Decimal(500), name="a")] == [run.state]
    assert run.visited == ("book", "done")
