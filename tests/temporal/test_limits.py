"""Runs within our limits stay within those of a server with its default settings."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.support import build, edit
from tests.temporal.own_code import Item
from tests.temporal.serving import Queue, noise, on_a_loop

soak = pytest.mark.soak

MACHINE = """
    state:
      blob: {type: str, default: ""}
      count: {type: int, reducer: add}
    start: open
    nodes:
      open:
        allow: {unbounded-wait: It takes any number of events.}
        on: {set: {to: open, writes: [blob, count]}, end: done, quit: failed}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
RETRIED = """
    state: {blob: str}
    start: work
    on_error: failed
    nodes:
      work: {retry: {attempts: 100}, writes: blob, next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
EACH = """
    name: wide
    types:
      Item: tests.temporal.own_code:Item
    state:
      items: {type: "list[Item]", default: []}
      blob: {type: str, default: ""}
      out: {type: str, reducer: add}
    start: work
    on_error: failed
    nodes:
      work: {each: {in: items, concurrency: 200}, writes: out, next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
LONGEST = edit(
    EACH, "reducer: add", 'default: "", reducer: "tests.temporal.own_code:longest"'
)


def items(count):
    return [Item(number=number, name="item") for number in range(count)]


async def finished(server, module, work, **state):
    queue = await Queue.on(server, module)
    async with queue.worker(SimpleNamespace(work=work)):
        run = await queue.runs.start(module.State(**state), id="1")
    await queue.assert_replays("1")
    return run


@pytest.mark.parametrize(
    ("state", "event", "count"),
    [(600_000, 0, 9), (0, 1_500_000, 4), pytest.param(0, 1_790_000, 9, marks=soak)],
)
@on_a_loop
async def test_events_at_once_are_all_applied(temporal_server, state, event, count):
    module = build(MACHINE)
    queue = await Queue.on(temporal_server, module)
    values = {"count": 1} | ({"blob": noise(event)} if event else {})
    await queue.runs.start(module.State(blob=noise(state)), id="1", advance=False)
    sending = asyncio.gather(
        *(queue.runs.send("1", "set", values) for _ in range(count))
    )
    await asyncio.sleep(1)  # so that one task gets them all
    async with queue.worker(SimpleNamespace()):
        readers = asyncio.gather(*(queue.runs.get("1") for _ in range(3)))
        answers = {(run.status, run.error, run.rejected) for run in await sending}
        assert answers == {("waiting", "", None)}
        assert {run.status for run in await readers} == {"waiting"}
        assert (await queue.runs.send("1", "end")).state.count == count
    await queue.assert_replays("1")


@on_a_loop
async def test_large_events_in_turn_are_all_applied(temporal_server):
    module = build(MACHINE)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace()):
        await queue.runs.start(module.State(), id="1")
        for seed in range(3):
            blob = noise(1_500_000, seed)
            assert (
                await queue.runs.send("1", "set", {"blob": blob})
            ).state.blob == blob


@on_a_loop
async def test_large_events_that_are_refused_block_no_other(temporal_server):
    module, values = build(MACHINE), {"blob": noise(1_500_000)}
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace()):
        await queue.runs.start(module.State(), id="1")
        sends = [queue.runs.send("1", "set", values, version=9) for _ in range(3)]
        assert all(run.rejected for run in await asyncio.gather(*sends))
        assert (await queue.runs.send("1", "set", values)).state.blob == values["blob"]
    await queue.assert_replays("1")


@soak
@on_a_loop
async def test_each_of_100_senders_is_applied_or_told_busy(temporal_server):
    module = build(MACHINE)
    queue = await Queue.on(temporal_server, module)
    await queue.runs.start(module.State(), id="1")
    sends = [queue.runs.send("1", "set", {"count": 1}) for _ in range(100)]
    tasks = [asyncio.create_task(send) for send in sends]
    await asyncio.sleep(15)  # longer than the SDK tries, while ten are in flight
    async with queue.worker(SimpleNamespace()):
        answers = await asyncio.gather(*tasks, return_exceptions=True)
        told = [answer for answer in answers if isinstance(answer, Exception)]
        assert {type(error) for error in told} == {module.Busy}, set(map(str, told))
        assert (await queue.runs.get("1")).state.count == 100 - len(told) > 0


@pytest.mark.parametrize("success", [15, pytest.param(90, marks=soak)])
@on_a_loop
async def test_attempts_go_on_across_histories(temporal_server, success):
    module, calls = build(RETRIED), []

    def work(state):
        calls.append(None)
        assert len(calls) == success

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(SimpleNamespace(work=work)):
        run = await queue.runs.start(module.State(blob=noise(700_000)), id="1")
    assert (run.status, len(calls)) == ("done", success)
    assert len(await queue.histories("1")) > 1
    await queue.assert_replays("1")


@on_a_loop
async def test_attempts_are_counted_across_histories(temporal_server):
    module, calls = build(edit(RETRIED, "100", "7, backoff: 0.001")), []
    blob = noise(1_700_000)
    run = await finished(
        temporal_server, module, lambda s: calls.append(1) or 1, blob=blob
    )
    assert (run.status, len(calls)) == ("failed", 7)


@on_a_loop
async def test_losses_are_counted_across_histories(temporal_server):
    module, calls = build(edit(RETRIED, "100", "1")), []

    async def work(state):
        calls.append(None)
        raise asyncio.CancelledError  # as when its worker is stopped

    run = await finished(temporal_server, module, work, blob=noise(1_000_000))
    assert len(calls) == 10 and "lost with its worker" in run.error


@pytest.mark.parametrize("length", [1_900_000, 2_500_000], ids=["state", "update"])
@on_a_loop
async def test_a_write_past_the_limit_is_not_tried_again(temporal_server, length):
    calls = []

    def work(state):
        calls.append(None)
        return {"blob": "x" * length}

    run = await finished(temporal_server, build(RETRIED), work, blob="")
    assert (run.current, len(calls)) == ("failed", 1) and "too large" in run.error


@pytest.mark.parametrize(
    ("count", "text"),
    [
        (30, noise(300_000)),
        pytest.param(200, noise(300_000), marks=soak),
        pytest.param(200, "x" * 300_000, marks=soak),
        pytest.param(200, noise(1_900_000), marks=soak),
    ],
    ids=["30", "200", "200 that compress", "200 of the largest"],
)
@on_a_loop
async def test_items_that_return_too_much_fail_their_node(temporal_server, count, text):
    run = await finished(
        temporal_server, build(EACH), lambda *_: {"out": text}, items=items(count)
    )
    assert run.current == "failed" and "too large" in run.error


@on_a_loop
async def test_any_of_many_items_at_once_may_return_much(temporal_server):
    barrier, calls = asyncio.Barrier(40), []

    async def work(state, item):
        calls.append(item.number)
        await barrier.wait()
        return {"out": noise(1_500_000 if item.number > 36 else 10)}

    run = await finished(temporal_server, build(LONGEST), work, items=items(40))
    assert (run.status, run.state.out) == ("done", noise(1_500_000))
    assert sorted(calls) == list(range(40))


@pytest.mark.parametrize("count", [400, pytest.param(5000, marks=soak)])
@on_a_loop
async def test_many_small_models_are_each_done_once(temporal_server, count):
    calls = []

    async def work(state, item):
        calls.append(item.number)
        return {"out": str(len(state.items) - item.number)}

    run = await finished(temporal_server, build(EACH), work, items=items(count))
    assert run.state.out == "".join(map(str, range(count, 0, -1)))
    assert sorted(calls) == list(range(count))


@on_a_loop
async def test_too_many_items_are_refused_before_any_is_done(temporal_server):
    module, calls = build(edit(EACH, "list[Item]", "list[int]")), []
    work, numbers = lambda state, item: calls.append(item), [0] * 20_001
    run = await finished(temporal_server, module, work, items=numbers)
    assert (run.current, calls) == ("failed", []) and "limit of 20,000" in run.error


@soak
@on_a_loop
async def test_the_largest_state_of_small_models_is_not_stuck(temporal_server):
    module = build(
        edit(EACH, "each: {in: items, concurrency: 200}, writes: out", "writes: items")
    )
    run = await finished(
        temporal_server, module, lambda s: {"items": s.items[1:]}, items=items(44_000)
    )
    assert (run.status, len(run.state.items)) == ("done", 43_999)


@soak
@on_a_loop
async def test_an_each_within_an_each_is_not_stuck(temporal_server):
    outer = edit(
        EACH,
        "name: wide",
        "name: outer",
        "writes: out",
        "call: {graph: wide, input: {items: items}, output: {out: out}}",
    )
    module = build(outer, EACH)

    async def work(state, item):
        return {"out": "x"}

    run = await finished(
        temporal_server, module, SimpleNamespace(work=work), items=items(36)
    )
    assert (run.status, len(run.state.out)) == ("done", 36 * 36)
