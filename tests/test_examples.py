import asyncio
import itertools
import json
import math
import sys
import threading
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from examples import capstone, chat_agent, dice_router
from examples.order import Shop
from generated import chat_agent as chat
from generated import dice_router as dice
from generated import order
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
        ("chat_agent", "done; refunds made: [('C3', 400), ('A1', 1500)]"),
        ("order", "done at closed; the shop keeps 170.00"),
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


NOW = datetime(2026, 3, 1, tzinfo=UTC)
ORDERS = {"A": "lost", "B": "late", "C": "damaged"}


class Chat:
    def __init__(self, *replies):
        self.tools, self.run = chat_agent.Tools(dict(ORDERS)), chat.start()
        self.nodes = chat_agent.Nodes(chat_agent.scripted(*replies), self.tools)

    def go_on(self, run, now=NOW):
        self.run = asyncio.run(chat.advance_async(run, self.nodes, now=now))
        return self.run

    def say(self):
        return self.go_on(chat_agent.say(self.run, "hi", NOW))

    def answer(self, index, event, values=None, version=None, now=NOW):
        at = f"tools[{index}]/confirm"
        run = chat.step(self.run, event, values, at=at, version=version, now=now)
        return run if run.rejected else self.go_on(run, now)

    @property
    def results(self):
        return [x.content for x in self.run.state.messages if x.role == "tool"]

    @property
    def refunds(self):
        return [*self.tools.ledger.values()]


def calls(tool, orders):
    return [chat.ToolCall(tool=tool, order=x, cents=100) for x in orders]


def test_the_tool_loop_is_limited_for_each_turn():
    talk = Chat(calls("look_up", "AB"))
    talk.say()
    assert talk.say().visited == (
        "listen",
        *(*("think", "tools") * 4, "give_up", "listen") * 2,
    )
    assert talk.results[:2] == ["A: lost", "B: late"]


def test_lookups_run_in_parallel_and_do_not_wait_for_a_refund():
    talk = Chat(calls("refund", "C") + calls("look_up", "AB"), "done")
    both, met = threading.Barrier(2, timeout=60), []
    talk.tools.look_up = lambda call: met.append(both.wait())
    assert [wait.at for wait in talk.say().waits] == ["tools[0]/confirm"]
    assert sorted(met) == [0, 1]


@pytest.mark.parametrize("turns", [*itertools.permutations(range(3))])
def test_calls_are_approved_edited_and_rejected_in_any_order_from_one_view(turns):
    talk = Chat(calls("refund", "ABC"), "done")
    seen = talk.say().version
    for index in turns:
        if index == 1:
            edited = talk.answer(1, "edit", {"cents": 40}, seen).version
            assert talk.answer(1, "approve", version=seen).rejected
            assert not talk.answer(1, "approve", version=edited).rejected
        else:
            event = "approve" if index == 0 else "reject"
            assert not talk.answer(index, event, version=seen).rejected
        assert talk.answer(index, "approve").rejected
    assert talk.run.current == "listen"
    assert sorted(talk.refunds) == [("A", 100), ("B", 40)]
    assert talk.results == [
        "A: refunded 100 cents",
        "B: refunded 40 cents",
        "C: the refund was rejected",
    ]


def test_every_refund_needs_its_own_approval_and_has_its_own_key():
    talk = Chat(calls("refund", "AA"), calls("refund", "A"), "done")
    seen = talk.say().version
    talk.answer(0, "approve", version=seen)
    assert talk.refunds == [("A", 100)]
    talk.answer(1, "approve", version=seen)
    assert talk.answer(0, "approve", version=seen).rejected  # it is a new call there
    assert talk.refunds == [("A", 100)] * 2
    talk.answer(0, "approve")
    assert talk.refunds == [("A", 100)] * 3


def test_a_call_expires_after_an_hour_even_if_it_was_edited():
    talk, late = Chat(calls("refund", "A"), "done"), NOW + timedelta(hours=1)
    talk.say()
    assert talk.answer(0, "edit", {"cents": 0}).rejected
    run = talk.answer(0, "edit", {"cents": 5}, now=late - timedelta(seconds=1))
    assert (run.rejected, run.due_at) == (None, late)
    assert talk.answer(0, "approve", now=late).rejected
    talk.go_on(chat.tick(run, late), late)
    assert (talk.results, talk.refunds) == (["A: the refund expired"], [])


def test_a_refund_that_fails_leaves_the_other_calls_open():
    talk = Chat(calls("refund", "ZA"), "done")
    talk.say()
    talk.answer(0, "approve")
    talk.answer(1, "approve")
    assert talk.results == ["Z: the refund failed", "A: refunded 100 cents"]


def placed(shop, *events):
    state = order.State(order_id=UUID(int=1), total=Decimal(2000))
    run = order.advance(order.start(state, now=NOW), shop, now=NOW)
    for event, *values in events:
        run = order.step(run, event, *values, now=NOW)
        run = run if run.rejected else order.advance(run, shop, now=NOW)
    return run


def left_alone(run, shop):
    """The run at its end, and the day on which each timer fired."""
    days = []
    while now := run.due_at:
        days.append((now - NOW).days)
        run = order.advance(order.tick(run, now), shop, now=now)
    return run, days


def refund_of(amount):
    return ("request_refund", {"amount": amount}), ("approve", {"by": "finance"})


@pytest.mark.parametrize(
    ("declines", "events", "days", "end", "payments"),
    [
        (0, [], [14], "release", []),
        (0, [("abandon",)], [], "release", []),
        (0, [("pay",)], [30], "closed", [2000]),
        (1, [("pay",), ("abandon",)], [], "release", []),
        (3, [("pay",)], [1, 4, 11, 41], "closed", [2000]),
        (4, [("pay",)], [1, 4, 11], "release", []),
    ],
)
def test_an_order_is_paid_in_time_or_its_stock_goes_back(
    declines, events, days, end, payments
):
    shop = Shop(declines=declines)
    run, fired = left_alone(placed(shop, *events), shop)
    assert (fired, run.current, [*shop.payments.values()]) == (days, end, payments)
    assert shop.reserved == (end == "closed")


def test_the_deadline_cuts_dunning_short():
    shop, late = Shop(declines=3), NOW + timedelta(days=12)
    run = order.advance(order.step(placed(shop), "pay", now=late), shop, now=late)
    run, days = left_alone(run, shop)
    assert (days, run.current, shop.payments) == ([13, 14], "release", {})


def test_a_second_run_for_an_order_charges_under_the_same_key():
    shop = Shop()
    assert placed(shop, ("pay",)).id != placed(shop, ("pay",)).id
    assert [*shop.payments.values()] == [2000]


def test_a_failed_shipment_is_paid_back():
    shop = Shop(can_ship=False)
    run = placed(shop, ("pay",))
    assert run.visited[-3:] == ("ship", "compensate", "release")
    assert ([*shop.payments.values()], shop.reserved) == ([2000, -2000], False)
    assert (run.state.refunded, run.state.owed) == (2000, 0)


def test_a_charge_that_cannot_be_paid_back_stays_owed():
    def refuse(state, key):
        raise order.DidNotHappen("the card has expired")

    shop = Shop(can_ship=False)
    shop.compensate = refuse
    run = placed(shop, ("pay",))
    assert (run.current, shop.reserved) == ("release", False)
    assert (run.state.refunded, run.state.owed) == (0, 2000)


@pytest.mark.parametrize(
    ("amount", "waits_at", "payments"),
    [("500.00", "delivered", [2000, -500]), ("500.01", "finance", [2000])],
)
def test_only_a_refund_above_500_waits_for_finance(amount, waits_at, payments):
    shop, (ask, _) = Shop(), refund_of(amount)
    run = placed(shop, ("pay",), ask)
    assert (run.current, [*shop.payments.values()]) == (waits_at, payments)


def test_an_earlier_approval_neither_blocks_a_small_refund_nor_serves_a_large_one():
    shop, (small, _), (large, approve) = Shop(), refund_of("10"), refund_of("600")
    run = placed(shop, ("pay",), large, approve, small, large)
    assert (run.current, [*shop.payments.values()]) == ("finance", [2000, -600, -10])


def test_refunds_never_exceed_the_total():
    shop = Shop()
    amounts = ("1200", "800.01", "0", "-1", "770.00", "30.01", "30.00", "0.01")
    run = placed(shop, ("pay",), *(x for amount in amounts for x in refund_of(amount)))
    assert [*shop.payments.values()] == [2000, -1200, -770, -30]
    assert (run.state.refunded, run.state.approved_by) == (2000, "finance")


@pytest.mark.parametrize("stop", [("approve",), ("reject",), ("chargeback",)])
def test_no_refund_follows_a_nameless_approval_a_rejection_or_a_chargeback(stop):
    shop, (ask, approve) = Shop(), refund_of("600")
    later = [] if stop == ("approve",) else [approve]
    assert placed(shop, ("pay",), ask, stop, *later).rejected
    assert [*shop.payments.values()] == [2000]
