"""What the Temporal driver adds to the behaviour that all drivers share."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from generated import capstone
from tests.behaviour.test_irreversible import IDEMPOTENT
from tests.behaviour.test_parallel import FAN, bodies
from tests.runtime import test_values
from tests.support import CAPSTONE, DATA, build, capstone_bodies, edit
from tests.temporal.serving import on_a_loop, remote, serving

STATE = capstone.State(question="q")


@on_a_loop
async def test_ids_pages_and_exceptions_are_those_of_the_local_runner(temporal_server):
    ids = ["", "a/b", "it's é\ud800", "x" * 3000, "x" * 3001]
    async with serving(temporal_server, capstone, capstone_bodies(capstone)) as runs:
        for id in ids:
            await runs.start(STATE, id=id)
        await runs.send("a/b", "approve")
        for id in ids[:2]:
            with pytest.raises(capstone.RunExists):
                await runs.start(STATE, id=id)
        for call in (
            runs.get("no"),
            runs.send("no", "approve"),
            runs.resolve("no", happened=True),
        ):
            with pytest.raises(capstone.UnknownRun):
                await call
        while len(await runs.list()) < len(ids):  # the server's index may lag
            await asyncio.sleep(0.1)
        assert [run.id for run in await runs.list(after="", limit=2)] == ids[1:3]
        assert [run.id for run in await runs.list(status="done")] == ["a/b"]
        assert len(await runs.list(status="waiting")) == 4


@on_a_loop
async def test_eight_approvals_publish_once_and_a_refusal_leaves_no_trace(
    temporal_server,
):
    nodes, gate = capstone_bodies(capstone), asyncio.Event()
    research = nodes.research

    async def slow(state):
        await gate.wait()
        return research(state)

    nodes.research = slow
    async with serving(temporal_server, capstone, nodes) as runs:
        assert (await runs.start(STATE, id="1", advance=False)).status == "ready"
        with pytest.raises(capstone.Busy):
            await runs.send("1", "approve")
        assert (await runs.get("1")).status == "running"
        gate.set()
        while (await runs.get("1")).status != "waiting":
            await asyncio.sleep(0.05)
        assert (await runs.send("1", "approve", version=99)).rejected
        answers = await asyncio.gather(
            *(runs.send("1", "approve") for _ in range(8)), return_exceptions=True
        )
        winners = [
            x for x in answers if not isinstance(x, capstone.Busy) and not x.rejected
        ]
        assert len(winners) == len(nodes.keys()) == 1
        events = (await runs._server.handle("1").fetch_history()).events
    names = [
        e.activity_task_scheduled_event_attributes.activity_type.name for e in events
    ]
    assert [*filter(None, names)] == ["research", "draft", "review", "publish"]
    assert (
        sum(
            e.HasField("workflow_execution_update_accepted_event_attributes")
            for e in events
        )
        == 1
    )


@pytest.mark.parametrize(
    ("spec", "calls"), [(CAPSTONE, 1), (IDEMPOTENT, 3)], ids=["plain", "idempotent"]
)
@on_a_loop
async def test_a_timeout_fails_an_ordinary_body_and_leaves_a_step_in_doubt(
    temporal_server, spec, calls
):
    module, keys = build(spec), []

    async def publish(state, key):
        keys.append(key)
        await asyncio.sleep(60)

    async def research(state):
        await asyncio.sleep(60 if state.question == "slow" else 0)

    nodes = capstone_bodies(module)
    nodes.publish, nodes.research = publish, research
    async with serving(temporal_server, module, nodes, activity_timeout=2) as runs:
        slow = asyncio.create_task(runs.start(module.State(question="slow")))
        run = await runs.send(
            (await runs.start(module.State(question="q"))).id, "approve"
        )
        assert (run.status, run.error, keys) == (
            "in_doubt",
            "`publish` timed out",
            keys[:1] * calls,
        )
        assert ((await slow).status, (await slow).error) == (
            "failed",
            "`research` timed out",
        )


@on_a_loop
async def test_heartbeats_keep_a_slow_def_body_alive(temporal_server):
    nodes = capstone_bodies(capstone, publish=lambda *_: time.sleep(5))
    async with serving(temporal_server, capstone, nodes, heartbeat_timeout=3) as runs:
        assert (
            await runs.send((await runs.start(STATE)).id, "approve")
        ).status == "done"


@on_a_loop
async def test_a_state_past_the_payload_limit_gets_a_clear_error(temporal_server):
    big = "x" * 1_000_000
    module = build(
        edit(CAPSTONE, "revise: draft", "revise: {to: draft, writes: findings}")
    )
    nodes = capstone_bodies(
        module, draft=lambda state: {"draft": big * int(state.question[0])}
    )
    async with serving(temporal_server, module, nodes) as runs:
        with pytest.raises(ValueError, match="the state is too large"):
            await runs.start(module.State(question=big * 3))
        for question in ("3", f"1{big}"):  # the update alone; and the state with it
            run = await runs.start(module.State(question=question))
            assert run.status == "failed" and "payload limit" in run.error
        run = await runs.start(module.State(question="1"))
        for findings in ([big], [big] * 3):
            refused = await runs.send(run.id, "revise", {"findings": findings})
            assert "payload limit" in refused.rejected.reason
        assert (await runs.send(run.id, "approve")).state.draft == big


@on_a_loop
async def test_large_items_go_out_a_few_at_a_time(temporal_server):
    fan = build(edit(FAN, "concurrency: 3", "concurrency: 8"))
    async with serving(
        temporal_server, fan, bodies(every=lambda s, item: {"text": str(item)})
    ) as runs:
        run = await runs.start(fan.State(title="x" * 900_000, items=list(range(8))))
    assert run.state.text == "01234567"


@on_a_loop
async def test_a_long_loop_and_a_wide_node_outlive_the_history_limit(impatient_server):
    module = build(edit(CAPSTONE, "max: 3", "max: 25"))
    nodes = capstone_bodies(
        module,
        review=lambda s: module.Command("approval" if s.attempts == 25 else "draft"),
    )
    async with serving(impatient_server, module, nodes) as runs:
        run = await runs.send(
            (await runs.start(module.State(question="q"))).id, "approve"
        )
    assert (run.status, len(run.visited), len(nodes.calls)) == ("done", 53, 52)

    fan, items = build(FAN), []
    nodes = bodies(every=lambda state, item: items.append(item) or {"log": [str(item)]})
    async with serving(impatient_server, fan, nodes) as runs:
        run = await runs.start(fan.State(items=list(range(70))))
    assert run.state.log == [*map(str, range(70))] and sorted(items) == list(range(70))


@on_a_loop
async def test_no_event_is_lost_while_a_machine_continues_as_new(impatient_server):
    module = build(test_values.SPEC)

    async def sender(runs):
        return [(await runs.send("1", "set", {"x": 1})).rejected for _ in range(25)]

    async with serving(impatient_server, module, SimpleNamespace()) as runs:
        await runs.start(module.State(), id="1")
        assert (
            await asyncio.gather(*(sender(runs) for _ in range(4))) == [[None] * 25] * 4
        )
        run = await runs.send("1", "end")
    assert (run.state.x, len(run.visited)) == (100, 102)


@pytest.mark.parametrize("name", ["capstone", "fan"])
@on_a_loop
async def test_a_checked_in_history_replays(name):
    folder = DATA / "format1"
    history = WorkflowHistory.from_json(
        "1", (folder / f"{name}_history.json").read_text()
    )
    spec = (folder / f"{name}.yaml").read_text()
    await Replayer(workflows=[remote(build(spec)).Workflow]).replay_workflow(history)
    other = build(
        spec.replace("review", "judge")
        .replace("square", "cube")
        .replace("research", "look")
    )
    with pytest.raises(Exception, match="Nondeterminism|does not fit"):
        await Replayer(workflows=[remote(other).Workflow]).replay_workflow(history)
