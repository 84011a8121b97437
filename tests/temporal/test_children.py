"""Called graphs that wait and act, where Temporal differs from the other drivers."""

import asyncio
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.behaviour.test_waits import AGENT, TOOL, UNASKED, A, B, C, places, tools
from tests.support import build, edit, nothing
from tests.temporal.serving import Queue, noise, on_a_loop
from tests.temporal.test_operations import STAMPED, listed, reset, until

WIDE = edit(AGENT, "concurrency: 2", "concurrency: 50")
ACTS = [f"review[{index}]/act" for index in range(3)]


def unasked(**changed):
    bodies = {"prepare": nothing, "act": nothing, "again": nothing} | changed
    return SimpleNamespace(review=SimpleNamespace(**bodies))


def texts(count):
    return [str(number) for number in range(count)]


@pytest.mark.parametrize("answers", [5, pytest.param(1000, marks=pytest.mark.soak)])
@on_a_loop
async def test_an_answer_to_one_of_1000_waits_stores_little(temporal_server, answers):
    module, nodes = build(AGENT, TOOL), tools()
    queue = await Queue.on(temporal_server, module)
    async with queue.doomed_worker(nodes):
        first = await queue.runs.start(module.State(calls=texts(1000)), id="1")
        assert len(first.waits) == 1000
        for done, wait in enumerate(first.waits[:answers], 1):
            run = await queue.runs.send(
                "1", "approve", at=wait.at, version=first.version
            )
            assert run.waits == first.waits[done:]
    assert [text for text, _ in nodes.effects] == texts(answers)
    events = [e for history in await queue.histories("1") for e in history.events]
    # The waits themselves come to 75 kB, and only a history's input holds them.
    assert sum(event.ByteSize() for event in events) < 20_000 + 8_000 * answers
    await queue.assert_replays("1")


@on_a_loop
async def test_get_and_list_show_the_waits(temporal_server):
    module = build(AGENT, TOOL)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools(doubtful="b")):
        await queue.runs.start(module.State(), id="1")
        run = await queue.runs.send("1", "approve", at=B)
        await listed(queue.runs, 1)
    async with queue.worker(tools()):
        [seen] = await queue.runs.list(status="in_doubt")
    assert (seen, seen.waits, seen.error) == (run, run.waits, run.error)
    first, doubt, _ = seen.waits
    assert first.since < doubt.since and doubt.at in seen.error


PRICED = edit(
    TOOL,
    "name: tool",
    "name: priced",
    "{text: str}",
    "{text: Decimal}",
    "      text: str",
    '      text: {type: Decimal, default: "0"}',
    "\"['no ' + text]\"",
    "\"['no']\"",
    "writes: [results]",
    "writes: [text]",
)
BOTH = """
    name: both
    start: ask
    on_error: failed
    nodes:
      ask:
        parallel:
          words: {call: {graph: tool, input: {text: "'x'"}}}
          price: {call: {graph: priced}}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


@on_a_loop
async def test_values_are_those_of_the_graph_that_the_wait_is_in(temporal_server):
    module, bodies = build(BOTH, TOOL, PRICED), tools(doubtful=[Decimal("2.50")]).review
    nodes = SimpleNamespace(words=bodies, price=bodies)
    words, price = "ask[words]/confirm", "ask[price]/confirm"
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(nodes):
        await queue.runs.start(module.State(), id="1")
        local = module.advance(module.start(), nodes)
        for at, event, values in [
            (price, "amend", {"text": "1.10"}),
            (words, "amend", {"text": "1.10"}),
            (words, "amend", {"text": Decimal(1)}),
            (price, "amend", {"text": "lots"}),
            (price, "amend", {"text": object()}),
            (price, "amend", {"text": 1, "results": []}),
            (price, "amend", {"txt": 1}),
            (price, "amend", {}),
            (price, "amend", None),
            (None, "amend", {"text": "1"}),
            (price, "mend", {"text": "1"}),
            (price, ["amend"], {"text": "1"}),
            (price, "approve", {"text": "2.50"}),
            (price, "approve", {"text": Decimal("2.50")}),
        ]:
            run = await queue.runs.send("1", event, values, at=at)
            local = module.advance(module.step(local, event, values, at=at), nodes)
            assert run.rejected == local.rejected
            assert [repr(x.state) for x in run.waits] == [
                repr(x.state) for x in local.waits
            ]
        settle = {"happened": True, "at": "ask[price]/act"}
        with pytest.raises(ValueError, match="expected Decimal"):
            await queue.runs.resolve("1", update={"text": "lots"}, **settle)
        run = await queue.runs.resolve("1", update={"text": Decimal(3)}, **settle)
    assert places(run) == [(words, "waiting")]
    await queue.assert_replays("1")


@on_a_loop
async def test_no_history_closes_between_an_attempt_and_its_outcome(impatient_server):
    """A step left pending by one history would be in doubt at its `DidNotHappen`."""
    retried = "{guard: sent}, retry: {attempts: 2}, on_error: again"
    tool = edit(UNASKED, "{guard: sent}", retried)
    module, calls = build(edit(AGENT, "concurrency: 2", "concurrency: 6"), tool), []

    def act(state, key):
        calls.append(state.text)
        raise module.DidNotHappen

    queue = await Queue.on(impatient_server, module)
    async with queue.worker(unasked(act=act)):
        run = await queue.runs.start(module.State(calls=texts(12)), id="1")
    assert (run.status, sorted(calls)) == ("done", sorted(texts(12) * 2))
    assert len(await queue.histories("1")) > 2
    await queue.assert_replays("1")


@on_a_loop
async def test_many_large_steps_at_once_are_paced(temporal_server):
    agent = edit(WIDE, "item}", "item + blob}", "state:", "state:\n      blob: str")
    tool = edit(UNASKED, "prepare: {next: act}", "prepare: {body: false, next: act}")
    module, keys = build(agent, tool), []

    def step(state, key):
        keys.append(key)

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(unasked(act=step, again=step)):
        run = await queue.runs.start(
            module.State(calls=texts(24), blob="x" * 250_000), id="1"
        )
    assert (run.status, len(keys), len(set(keys))) == ("done", 48, 48)
    await queue.assert_replays("1")


@on_a_loop
async def test_each_step_counts_its_own_losses(temporal_server):
    tool = edit(UNASKED, "{guard: sent}", "{guard: sent, idempotent: true}")
    module, calls = build(WIDE, tool), []

    async def act(state, key):
        calls.append((state.text, key))
        if state.text == "b" or calls.count(calls[-1]) < 7:
            raise asyncio.CancelledError  # as when its worker is stopped

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(unasked(act=act)):
        run = await queue.runs.start(module.State())
    assert places(run) == [(ACTS[1], "in_doubt")] and len(set(calls)) == 3
    assert sorted(text for text, _ in calls) == [*"a" * 7, *"b" * 10, *"c" * 7]


@on_a_loop
async def test_a_terminated_workflow_names_each_step_under_way(temporal_server):
    module, acting, end = build(WIDE, UNASKED), asyncio.Barrier(3), asyncio.Event()

    async def act(state, key):
        if state.text != "b":
            await acting.wait()
            await end.wait()

    async def prepare(state):
        if state.text == "b":
            await end.wait()

    queue = await Queue.on(temporal_server, module)
    async with queue.worker(unasked(prepare=prepare, act=act)):
        await queue.runs.start(module.State(), id="1", advance=False)
        await acting.wait()
        await queue.handle("1").terminate()
        end.set()
        run = await queue.runs.get("1")
    assert run.error.endswith(f"; `{ACTS[0]}`, `{ACTS[2]}` may have happened")
    assert (run.status, run.waits) == ("failed", ())


@on_a_loop
async def test_a_terminated_workflow_takes_no_answer_for_a_child(temporal_server):
    module = build(AGENT, TOOL)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools(doubtful="a")):
        await queue.runs.start(module.State(), id="1")
        await queue.runs.send("1", "approve", at=A)
        await queue.handle("1").terminate()
        run = await queue.runs.send("1", "approve", at=B)
    assert "is failed" in run.rejected.reason and ACTS[0] in run.error


@pytest.mark.parametrize("key", ["", ", key: text"], ids=["own keys", "one key"])
@on_a_loop
async def test_a_reset_leaves_each_step_in_doubt_once(temporal_server, key):
    tool = edit(
        UNASKED,
        "{guard: sent}, next: again",
        f"{{guard: sent{key}}}, next: again",
        "irreversible: {guard: sent_again}, ",
        "",
        "sent_again: bool",
        "",
    )
    module, keys = build(AGENT, tool), []
    nodes = unasked(act=lambda state, key: keys.append(key))
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(nodes):
        await queue.runs.start(module.State(calls=["a"] * 3), id="1")
        assert len(set(keys)) == (1 if key else 3)
        await reset(queue, "1", (await queue.histories("1"))[0], 0)
        run = await until(queue.runs, "1", "in_doubt", "done")
        assert (places(run), len(keys)) == ([(at, "in_doubt") for at in ACTS], 3)
        for at in ACTS:
            run = await queue.runs.resolve("1", happened=False, retry=True, at=at)
    assert (run.status, sorted(keys[3:])) == ("done", sorted(keys[:3]))


def stamped(tool):
    return edit(tool, "reducer: add", STAMPED)


NOTED = edit(
    TOOL, "          abort:", "          note: {writes: [results]}\n          abort:"
)
PREPARED = edit(
    NOTED,
    "start: confirm",
    "start: prepare",
    "      skipped:",
    "      prepare: {writes: [results], next: confirm}\n      skipped:",
)


@pytest.mark.parametrize("way", ["body", "event"])
@on_a_loop
async def test_what_a_childs_impure_reducer_showed_is_acted_on(temporal_server, way):
    module, acted = build(AGENT, stamped(PREPARED if way == "body" else NOTED)), []
    nodes = unasked(
        prepare=lambda state: {"results": ["x"]},
        act=lambda state, key: acted.append(state.results),
    )
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(nodes):
        shown = await queue.runs.start(module.State(), id="1")
        if way == "event":
            shown = await queue.runs.send("1", "note", {"results": ["x"]}, at=C)
    async with queue.worker(nodes):
        assert (await queue.runs.get("1")).waits == shown.waits
        await queue.runs.send("1", "approve", at=C, version=shown.version)
        assert len(await queue.histories("1")) == 2
    assert acted == [shown.waits[2].state.results] != [[]]


@on_a_loop
async def test_nor_does_a_child_act_on_one_that_a_replay_could_change(temporal_server):
    tool = edit(stamped(UNASKED), "prepare: {", "prepare: {writes: [results], ")
    module, acted = build(AGENT, tool), {}

    def act(state, key):
        acted[state.text] = state.results
        raise ConnectionError

    nodes = unasked(prepare=lambda state: {"results": ["x"]}, act=act)
    queue = await Queue.on(temporal_server, module)
    async with queue.doomed_worker(nodes):
        await queue.runs.start(module.State(), id="1")
        # An input is the one thing that a replay cannot change.
        inputs = await queue.events("1", "workflow_execution_started")
        run = await queue.runs.get("1")
    assert {x.state.text: x.state.results for x in run.waits} == acted
    unpack = queue.runs._unpack
    for started, history in zip(inputs, await queue.histories("1"), strict=True):
        [packed] = await queue.client.data_converter.decode(started.input.payloads)
        given = unpack(SimpleNamespace(packed=packed, cut_short="")).children
        frozen = [y.state.results for x in given.values() for y in x.children.values()]
        for event in history.events:
            call = event.activity_task_scheduled_event_attributes
            if call.activity_type.name == "review/act":
                data = call.input.payloads[0].data.decode()
                assert any(x and x[0] in data for x in frozen)


@on_a_loop
async def test_nor_is_one_shown_that_follows_a_timer(temporal_server):
    agent = edit(
        stamped(AGENT),
        "next: done",
        "next: ask\n      ask: {on: {end: done}}",
    )
    timer = "after: {delay: pause, to: skipped, set: {results: '[text]'}}"
    tool = edit(
        TOOL,
        "        gate:",
        f"        {timer}\n        gate:",
        "ok: bool",
        "ok: bool\n      pause: {type: timedelta, default: 0s}",
    )
    module = build(agent, tool)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools()):
        shown = await queue.runs.start(module.State(), id="1")
    async with queue.worker(tools()):
        assert await queue.runs.get("1") == shown and len(shown.state.results) == 3


@on_a_loop
async def test_an_answer_that_makes_the_waits_too_large_is_refused(temporal_server):
    module = build(AGENT, TOOL)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools()):
        await queue.runs.start(module.State(), id="1")
        await queue.runs.send("1", "amend", {"text": noise(1_200_000)}, at=A)
        run = await queue.runs.send("1", "amend", {"text": noise(1_200_000, 1)}, at=B)
        assert "too large" in run.rejected.reason and run.rejected.node == B
        assert [len(x.state.text) for x in run.waits] == [1_200_000, 1, 1]


@on_a_loop
async def test_waits_that_grow_too_large_fail_their_node_but_no_doubt_is_lost(
    temporal_server,
):
    tool = edit(
        TOOL,
        "abort: failed",
        "abort: failed\n          grow: grow",
        "      skipped:",
        "      grow: {writes: [text], limit: {max: 1, else: failed}, next: confirm}\n      skipped:",
    )
    module, nodes, seeds = build(AGENT, tool), tools(doubtful="a"), iter(range(2))
    nodes.review.grow = lambda state: {"text": noise(1_200_000, next(seeds))}
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(nodes):
        await queue.runs.start(module.State(), id="1")
        for at, event in [(A, "approve"), (B, "grow"), (C, "grow")]:
            run = await queue.runs.send("1", event, at=at)
        assert places(run) == [(ACTS[0], "in_doubt")]
        run = await queue.runs.resolve("1", happened=True)
    assert run.current == "failed" and "too large" in run.error
    await queue.assert_replays("1")


@pytest.mark.soak
@pytest.mark.parametrize(("count", "status"), [(5000, "waiting"), (5001, "failed")])
@on_a_loop
async def test_the_most_waits_that_a_run_may_have(temporal_server, count, status):
    module = build(WIDE, TOOL)
    queue = await Queue.on(temporal_server, module)
    async with queue.worker(tools()):
        run = await queue.runs.start(module.State(calls=texts(count)), id="1")
        assert run.status == status
        if status == "failed":
            assert "past the limit of 5,000" in run.error
            return
        for wait in run.waits[:30]:
            assert not (await queue.runs.send("1", "approve", at=wait.at)).rejected
    assert len(await queue.histories("1")) > 1
    await queue.assert_replays("1")
