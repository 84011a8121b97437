import asyncio
import json
import math
import sys

import pytest

from examples import capstone, chat_agent, dice_router
from generated import chat_agent as chat
from generated import dice_router as dice
from tests.support import DATA, ROOT, fail, succeed


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "capstone",
            "done: research -> draft -> review -> draft -> review -> approval -> publish",
        ),
        ("dice_router", "quota critical: blocked"),
        ("retrieval", "reached its limit of 3"),
        ("chat_agent", "done; refunds made: [Refund(order='A1', cents=1500)]"),
    ],
)
def test_each_example_runs(name, words):
    assert words in succeed(sys.executable, "-m", f"examples.{name}", cwd=ROOT)


def test_the_capstone_publishes_a_cited_answer_under_its_key(tmp_path):
    run = capstone.answer(
        "Why is the sky blue?", capstone.Nodes(tmp_path), lambda _: "approve"
    )
    [published] = tmp_path.iterdir()
    assert published.read_text() == run.state.draft + "\n"
    assert "[sky.txt]" in run.state.draft and "[tides.txt]" not in run.state.draft


@pytest.mark.parametrize(
    ("question", "writer", "words"),
    [
        ("Why is the sky blue?", lambda state: "Trust me. [made-up.txt]", "limit of 3"),
        ("Why is the sky blue?", capstone.quote_findings, "`reject`"),
        ("Zebras?", capstone.quote_findings, "no document"),
    ],
)
def test_the_capstone_publishes_nothing_poor_rejected_or_unfounded(
    tmp_path, question, writer, words
):
    run = capstone.answer(
        question, capstone.Nodes(tmp_path, writer=writer), lambda _: "reject"
    )
    assert words in run.error and not list(tmp_path.iterdir())


def rolled(quota, temperature, random):
    whispers = []
    nodes = dice_router.Nodes(
        quota=lambda: quota,
        temperature=lambda: temperature,
        random=random,
        whisper=whispers.append,
    )
    return dice.advance(dice.start(), nodes), whispers


def test_every_weight_and_face_equals_the_reference():
    cases = json.loads((DATA / "dice_vectors.json").read_text())
    assert len(cases) == 6
    for case in cases:
        for draw, face in case["rolls"]:
            run, whispers = rolled(
                case["quota"], case["temperature"], iter([draw]).__next__
            )
            assert list(run.state.weights.items()) == list(case["weights"].items())
            assert (run.status, run.current, run.state.face) == ("done", face, face)
            assert whispers == ([] if face == "rest" else [face])


def test_a_critical_quota_or_a_failing_sensor_blocks_before_any_roll():
    for quota in ("critical", "nonsense"):
        run, whispers = rolled(quota, "cold", fail)
        assert (run.visited, run.status, whispers) == (
            ("sense", "blocked"),
            "failed",
            [],
        )


def test_the_sensors_at_their_borders():
    levels = [dice_router.quota_level(used) for used in (0.699, 0.7, 0.9, 0.901)]
    assert levels == ["healthy", "warning", "warning", "critical"]
    borders = [
        -1200 * math.log2(heat) + nudge
        for heat in (0.7, 0.3)
        for nudge in (-0.01, 0.01)
    ]
    assert [*map(dice_router.temperature_level, borders)] == [
        "hot",
        "warm",
        "warm",
        "cold",
    ]


def test_the_heartbeat_needs_cold_and_five_minutes():
    temperature = "warm"
    heartbeat = dice_router.Heartbeat(
        dice_router.Nodes(
            quota=lambda: "healthy",
            temperature=lambda: temperature,
            random=lambda: 0,
            whisper=print,
        )
    )
    assert heartbeat.beat(0) is None
    temperature = "cold"
    assert [bool(heartbeat.beat(now)) for now in (1, 300, 301)] == [True, False, True]


def converse(model, *events):
    nodes, run = chat_agent.Nodes(model, {"A": "lost", "B": "late"}), chat.start()
    for event in events:
        run = asyncio.run(
            chat_agent.send(run, nodes, event, "hi" if event == "say" else None)
        )
    return run, nodes


def test_the_tool_loop_is_limited_for_each_turn():
    run, _ = converse(chat_agent.scripted(["A", "B"]), "say", "say")
    assert run.visited == (
        "listen",
        *(*("think", "look_up") * 4, "give_up", "listen") * 2,
    )
    assert [m.content for m in run.state.messages[1:3]] == ["A: lost", "B: late"]


def test_every_refund_needs_its_own_approval():
    first, second = chat.Refund(order="A", cents=1), chat.Refund(order="B", cents=2)
    replies = (first, second, first, "done")
    run, nodes = converse(chat_agent.scripted(*replies), "say", "approve")
    assert (run.current, [*nodes.ledger.values()]) == ("confirm", [first])
    run, nodes = converse(
        chat_agent.scripted(*replies), "say", "approve", "deny", "approve", "approve"
    )
    assert [*nodes.ledger.values()] == [first, first] and run.rejected
