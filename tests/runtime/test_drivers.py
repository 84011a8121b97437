"""What belongs to the in-memory drivers alone: streams, threads, tasks, cancellation."""

import asyncio
import contextvars
import threading
import tracemalloc

import pytest

from generated import capstone
from tests.behaviour.test_parallel import FAN, bodies
from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.support import build, capstone_bodies, edit, fail

START = capstone.start(capstone.State(question="q"))
TENANT = contextvars.ContextVar("tenant")


async def collect(runs):
    return [run async for run in runs]


def advance_either(module, run, nodes, how):
    return (
        module.advance(run, nodes)
        if how == "sync"
        else asyncio.run(module.advance_async(run, nodes))
    )


def test_a_stream_yields_after_each_node_and_no_sooner():
    nodes = capstone_bodies(capstone)
    stream = capstone.stream(START, nodes)
    first = next(stream)
    assert len(nodes.calls) == 1
    runs = [first, *stream]
    assert [(run.current, run.state.draft) for run in runs] == [
        ("draft", ""),
        ("review", "draft 1"),
        ("approval", "draft 1"),
    ]
    assert runs == asyncio.run(collect(capstone.stream_async(START, nodes)))
    assert (
        runs[-1] == capstone.advance(START, nodes) == capstone.advance(runs[-1], nodes)
    )


def test_a_missing_or_async_body_raises_before_any_runs():
    async def publish(state, key):
        pass

    nodes = capstone_bodies(capstone)
    del nodes.publish
    for function in (capstone.advance, capstone.stream, capstone.stream_async):
        with pytest.raises(TypeError, match="lacks a body for `publish`"):
            function(START, nodes)
    nodes.publish = publish
    with pytest.raises(TypeError, match="`publish`.* is async"):
        capstone.advance(START, nodes)
    assert not nodes.calls
    parent = build(PARENT, CHILD)
    with pytest.raises(TypeError, match="`ask.note`, `ask.end`"):
        parent.advance(parent.start(), object())


@pytest.mark.parametrize("how", ["sync", "async"])
@pytest.mark.parametrize("body", ["left", "every"])
def test_an_interrupt_passes_through(how, body):
    class Interrupt(BaseException):
        pass

    def interrupted(*args):
        raise Interrupt

    fan = build(FAN)
    with pytest.raises(Interrupt):
        advance_either(
            fan, fan.start(fan.State(items=[1])), bodies(**{body: interrupted}), how
        )


@pytest.mark.parametrize("how", ["sync", "async"])
def test_odd_exceptions_are_ordinary_failures(how):
    class Unspeakable(Exception):
        __str__ = fail

    for error, words in (
        (StopIteration(), "StopIteration"),
        (Unspeakable(), "Unspeakable"),
        (OSError("x" * 10**6), "OSError"),
    ):

        def research(state, error=error):
            raise error

        run = advance_either(
            capstone, START, capstone_bodies(capstone, research=research), how
        )
        assert words in run.error and len(run.error) < 3000


@pytest.mark.parametrize("how", ["sync", "async"])
def test_forty_at_once_each_with_its_own_copy_of_the_context(how):
    meeting = threading.Barrier(40)

    def every(state, item):
        seen = TENANT.get()
        TENANT.set("leaked")
        meeting.wait(30)
        return {"log": [seen]}

    fan = build(edit(FAN, "concurrency: 3", "concurrency: 40"))
    TENANT.set("acme")
    run = advance_either(
        fan, fan.start(fan.State(items=[0] * 80)), bodies(every=every), how
    )
    assert (run.state.log, TENANT.get()) == (["acme"] * 80, "acme")


def test_a_def_body_does_not_block_the_loop_and_mixes_with_async_ones():
    released = threading.Event()

    async def right(state):
        await asyncio.sleep(0.01)
        released.set()
        return {"log": ["async"]}

    def left(state):
        return {"log": [f"def {released.wait(30)}"]}

    fan = build(FAN)
    nodes = bodies(left=left, right=right, every=lambda state, item: right(state))
    run = asyncio.run(fan.advance_async(fan.start(fan.State(items=[1])), nodes))
    assert run.state.log == ["def True", "async", "async"]


def test_cancellation_stops_the_work_and_leaves_no_task():
    started, cleaned = [], []

    async def every(state, item):
        started.append(item)
        try:
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.01 * item)
            cleaned.append(item)

    async def main():
        fan = build(FAN)
        run = fan.start(fan.State(items=list(range(9))))
        task = asyncio.create_task(fan.advance_async(run, bodies(every=every)))
        while len(started) < 3:
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (asyncio.all_tasks(), started, cleaned) == (
            {asyncio.current_task()},
            [0, 1, 2],
            [0, 1, 2],
        )

    asyncio.run(main())


@pytest.mark.parametrize("how", ["sync", "async"])
def test_ten_thousand_items_take_memory_in_proportion(how):
    def every(state, item):
        return {"log": ["x"]}

    async def every_async(state, item):
        return every(state, item)

    fan, peaks = build(FAN), []
    nodes = bodies(every=every if how == "sync" else every_async)
    for count in (1000, 10_000):
        run = fan.start(fan.State(items=list(range(count))))
        tracemalloc.start()
        assert len(advance_either(fan, run, nodes, how).state.log) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 12 * peaks[0]


def test_an_irreversible_body_that_takes_no_key_is_refused_before_anything_runs():
    nodes = capstone_bodies(capstone)
    nodes.publish = lambda state: None
    with pytest.raises(TypeError, match=r"`publish` must take \(state, key\)"):
        capstone.advance(capstone.start(capstone.State(question="q")), nodes)
    assert not nodes.calls
