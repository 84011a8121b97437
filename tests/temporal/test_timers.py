"""Timers, long backoffs and timeouts, by the server's clock."""

import asyncio
import importlib
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.behaviour.test_error_classes import ROUTES
from tests.behaviour.test_time import EXPIRING, RETRIED, Throttled
from tests.behaviour.test_waits import AGENT, TOOL, A, B, C, tools
from tests.support import build, edit, nothing
from tests.temporal.serving import Queue, on_a_loop

PAST, FUTURE = (datetime(year, 1, 1, tzinfo=UTC) for year in (2000, 2999))
OFFER = """
    state:
      patience: {type: timedelta, default: 1h}
      notes: {type: int, default: 0}
    start: draft
    on_error: failed
    nodes:
      draft: {on: {offer: open, quit: failed}}
      open:
        after: {delay: patience, to: expire}
        on: {accept: done, note: {set: {notes: notes + 1}}}
      expire: {terminal: failure}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
POLL = """
    state:
      pause: timedelta
      laps: {type: int, reducer: const}
    start: rest
    nodes:
      rest:
        limit: {max: laps, else: done}
        after: {delay: pause, to: rest}
        on: {quit: failed}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


@on_a_loop
async def test_a_real_timer_outlives_its_worker(temporal_server):
    module, expired = build(OFFER), asyncio.Queue()

    async def expire(state):
        expired.put_nowait(state.notes)

    nodes = SimpleNamespace(expire=expire)
    queue = await Queue.on(temporal_server, module)
    runs, state = queue.runs, module.State(patience=timedelta(seconds=3))
    async with queue.worker(nodes):
        for id in ("left alone", "answered late"):
            await runs.start(state, id=id)
        await runs.send("left alone", "offer")
        due = (await runs.send("answered late", "offer")).due_at
    await asyncio.sleep((due - datetime.now(UTC)).total_seconds())
    late = asyncio.create_task(runs.send("answered late", "accept"))
    await asyncio.sleep(0.2)  # so that the event and the timer come in one task
    async with queue.worker(nodes):
        assert "time was up" in (await late).rejected.reason
        assert [await expired.get(), await expired.get()] == [0, 0]
        for id in ("left alone", "answered late"):
            assert (await runs.resume(id)).visited == ("draft", "open", "expire")
            await queue.assert_replays(id)


@on_a_loop
async def test_a_due_time_holds_across_histories_and_replays(impatient_server):
    module, nodes = build(OFFER), SimpleNamespace(expire=nothing)
    queue = await Queue.on(impatient_server, module)
    async with queue.worker(nodes):
        await queue.runs.start(module.State(), id="1")
        [wait] = (await queue.runs.send("1", "offer")).waits
        assert wait.due_at - wait.since == timedelta(hours=1)
    async with queue.worker(nodes):
        for _ in range(20):
            [now] = (await queue.runs.send("1", "note")).waits
            assert (now.due_at, now.since) == (wait.due_at, wait.since)
        histories = await queue.histories("1")
        assert 1 < len(await queue.events("1", "timer_started")) <= len(histories)
        assert (await queue.runs.send("1", "accept")).status == "done"
    await queue.assert_replays("1")


@on_a_loop
async def test_resume_with_nothing_due_leaves_no_history(temporal_server):
    module = build(OFFER)
    queue = await Queue.on(temporal_server, module)
    async with queue.doomed_worker(SimpleNamespace(expire=nothing)):
        await queue.runs.start(module.State(), id="1")
        run = await queue.runs.send("1", "offer")
        assert await queue.runs.resume("1") == run
        assert await queue.runs.resume("1", advance=False) == run
        with pytest.raises(module.UnknownRun):
            await queue.runs.resume("2")
    assert len(await queue.events("1", "workflow_execution_update_accepted")) == 1


@pytest.mark.parametrize(
    ("pause", "laps"),
    [
        (timedelta(), 10_000),
        pytest.param(timedelta(milliseconds=1), 60, marks=pytest.mark.soak),
    ],
    ids=["at once", "by timers"],
)
@on_a_loop
async def test_a_loop_of_timers_outlives_the_history_limit(
    impatient_server, pause, laps
):
    module = build(POLL)
    queue = await Queue.on(impatient_server, module)
    async with queue.worker(SimpleNamespace()):
        await queue.runs.start(module.State(pause=pause, laps=laps), id="1")
        await queue.handle("1").result()
        run = await queue.runs.get("1")
    assert (run.status, len(run.visited)) == ("done", laps + 1)
    assert len(await queue.histories("1")) > 1
    await queue.assert_replays("1")


def dated_tools():
    agent = edit(AGENT, "{text: item}", "{text: item, when: 'times[item]'}")
    agent = edit(
        agent, "      calls:", '      times: "dict[str, datetime]"\n      calls:'
    )
    tool = edit(
        EXPIRING,
        "delay: 1h",
        "until: when",
        "ok: bool",
        "ok: bool\n      when: datetime",
    )
    return build(agent, tool)


@pytest.mark.soak
@on_a_loop
async def test_the_most_waits_may_all_be_due_at_once(temporal_server):
    module = dated_tools()
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools()):
        state = module.State(times={"a": PAST}, calls=["a"] * 5000)
        run = await queue.runs.start(state, id="1")
    assert run.state.results == ["late"] * 5000
    await queue.assert_replays("1")


@on_a_loop
async def test_each_child_has_its_own_timer(temporal_server):
    module, nodes = dated_tools(), tools()
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(nodes):
        state = module.State(times={"a": PAST, "b": FUTURE, "c": PAST})
        run = await queue.runs.start(state, id="1")
        assert [(x.at, x.due_at) for x in run.waits] == [(B, FUTURE)]
        assert (await queue.runs.send("1", "approve", at=A)).rejected
        run = await queue.runs.send("1", "approve", at=B)
    assert run.state.results == ["late", "did b", "late"]
    await queue.assert_replays("1")


@on_a_loop
async def test_a_long_backoff_keeps_no_other_answer_out(temporal_server):
    retried = "      act:\n        retry: {attempts: 2, backoff: 1h, jitter: true}\n"
    module, nodes = build(AGENT, edit(TOOL, "      act:\n", retried)), tools()
    act = nodes.review.act

    def flaky(state, key):
        if state.text == "a":
            raise module.DidNotHappen
        return act(state, key)

    async def parked():
        while (run := await runs.get("alone")).status == "running" or not run.due_at:
            await asyncio.sleep(0.02)
        return run

    nodes.review.act = flaky
    queue = await Queue.on(temporal_server, module)
    runs = queue.runs
    async with queue.worker(nodes):
        await runs.start(module.State(), id="1")
        run = await runs.send("1", "approve", at=A)
        assert [x.status for x in run.waits] == ["ready", "waiting", "waiting"]
        assert 1700 < (run.due_at - datetime.now(UTC)).total_seconds() <= 3600
        assert (await runs.send("1", "approve", at=B)).due_at == run.due_at
        assert ((await runs.resume("1")).status, len(nodes.effects)) == ("ready", 1)

        # With no other wait open, callers stay until the backoff is over.
        await runs.start(module.State(calls=["a"]), id="alone")
        callers = [asyncio.create_task(runs.send("alone", "approve"))]
        due = (await parked()).due_at
        callers += [asyncio.create_task(runs.resume("alone")) for _ in range(12)]
        assert (await runs.send("alone", "approve")).rejected
        assert (await parked()).due_at == due
        assert not any(caller.done() for caller in callers)
        for caller in callers:
            caller.cancel()
    async with queue.worker(nodes):  # whose replay finds the same jitter
        assert (await runs.get("1")).due_at == run.due_at
        assert (await runs.send("1", "abort", at=C)).status == "failed"
    await queue.assert_replays("1")


@on_a_loop
async def test_start_returns_only_after_a_backoff_that_the_body_asked_for(
    temporal_server, monkeypatch
):
    module, errors = build(edit(RETRIED, "1m", "1h")), [Throttled(0.05)] * 2
    drive = importlib.import_module(f"{module.__package__}._runtime.execute.drive")
    monkeypatch.setattr(drive, "LONG_BACKOFF", 0)

    def work(state):
        if errors:
            raise errors.pop()

    queue = await Queue.on(temporal_server, module)
    async with asyncio.timeout(60), queue.worker(SimpleNamespace(work=work)):
        assert (await queue.runs.start(module.State(), id="1")).status == "done"
    timers = await queue.events("1", "timer_started")
    assert [x.start_to_fire_timeout.ToMilliseconds() for x in timers] == [50, 50]
    await queue.assert_replays("1")


@on_a_loop
async def test_the_servers_timeout_is_a_timeout_error(temporal_server):
    async def work(state):
        await asyncio.Event().wait()

    module = build(edit(ROUTES, "attempts: 3", "attempts: 1"))
    queue = await Queue.on(temporal_server, module)
    options = {"activity_timeout": 0.05, "graceful_shutdown_timeout": timedelta()}
    async with queue.worker(SimpleNamespace(work=work), **options):
        assert (await queue.runs.start(module.State())).current == "slow"


@on_a_loop
async def test_and_never_cuts_a_nodes_own_short(temporal_server):
    module = build(edit(ROUTES, "next: done", "timeout: 2h\n        next: done"))
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace(work=nothing)):
        await queue.runs.start(module.State(), id="1")
    [call] = await queue.events("1", "activity_task_scheduled")
    assert call.start_to_close_timeout.ToTimedelta() > timedelta(hours=2)
