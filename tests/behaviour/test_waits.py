"""Called graphs that wait, and hold irreversible steps."""

import itertools
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from tests.support import build, edit, fail

AGENT = """
    name: agent
    state:
      calls: {type: "list[str]", default: [a, b, c]}
      results: {type: "list[str]", reducer: add}
    start: review
    on_error: failed
    nodes:
      review:
        each: {in: calls, concurrency: 2}
        call: {graph: tool, input: {text: item}, output: {results: results}}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
TOOL = """
    name: tool
    events:
      amend: {text: str}
    state:
      text: str
      results: {type: "list[str]", reducer: add}
      ok: bool
      sent: bool
    start: confirm
    on_error: failed
    nodes:
      confirm:
        gate: {field: ok, covers: [text]}
        on:
          approve: {to: act, writes: [text]}
          amend: {writes: [text]}
          reject: {to: skipped, set: {results: "['no ' + text]"}}
          abort: failed
      act:
        irreversible: {guard: sent, approval: ok}
        writes: [results]
        terminal: success
      skipped: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
A, B, C = (f"review[{index}]/confirm" for index in range(3))


def tools(doubtful=()):
    effects = []

    def act(state, key):
        effects.append((state.text, key))
        if state.text in doubtful:
            raise ConnectionError("no reply")
        return {"results": [f"did {state.text}"]}

    return SimpleNamespace(review=SimpleNamespace(act=act), effects=effects)


def places(run):
    return [(wait.at, wait.status) for wait in run.waits]


def test_each_item_waits_whatever_the_concurrency(drive):
    module = build(AGENT, TOOL)
    run = drive(module, tools()).start()
    assert (run.status, run.current, run.visited) == ("waiting", "review", ("review",))
    assert [(w.at, w.node, w.state.text, w.due_at) for w in run.waits] == [
        (A, "confirm", "a", None),
        (B, "confirm", "b", None),
        (C, "confirm", "c", None),
    ]
    events = ("approve", "amend", "reject", "abort")
    assert run.waits[0].events == module.events(run) == events
    assert module.is_event("amend")


def test_three_people_approve_edit_and_reject_in_any_order_from_one_view(drive):
    nodes = tools()
    driver = drive(build(AGENT, TOOL), nodes)
    answers = [(A, "approve", None), (B, "approve", {"text": "B"}), (C, "reject", None)]
    for order in itertools.permutations(answers):
        run = driver.start()
        seen = run.version
        for at, event, values in order:
            assert run.status == "waiting"
            run = driver.send(run, event, values, at=at, version=seen)
            assert run.rejected is None and at not in dict(places(run))
        assert (run.status, run.state.results) == ("done", ["did a", "did B", "no c"])
    assert sorted(text for text, _ in nodes.effects) == ["B"] * 6 + ["a"] * 6
    assert len({key for _, key in nodes.effects}) == 12


def test_an_answer_must_name_its_wait_as_it_stands(drive):
    nodes = tools()
    driver = drive(build(AGENT, TOOL), nodes)
    run = driver.start()
    seen = run.version

    def refusal(**options):
        refused = driver.send(run, "approve", **options)
        assert refused.version == run.version
        return refused.rejected.reason

    assert "3 waits" in refusal() and B in refusal()
    assert "review[3]/confirm" in refusal(at="review[3]/confirm")
    assert "not one of" in refusal(at="review")
    assert "version" in refusal(at=A, version=seen + 1)
    assert "version 0" in refusal(at=A, version=0)  # from before the wait began
    run = driver.send(run, "amend", {"text": "other"}, at=A, version=seen)
    assert "changed" in refusal(at=A, version=seen)
    run = driver.send(run, "reject", at=B, version=seen)
    assert "not one of" in refusal(at=B, version=seen)
    run = driver.send(run, "reject", at=C)
    assert not nodes.effects
    assert driver.send(run, "approve").state.results == ["did other", "no b", "no c"]


def test_a_doubt_in_one_item_leaves_the_others_open(drive):
    nodes = tools(doubtful="ab")
    driver = drive(build(AGENT, TOOL), nodes)
    run = driver.send(driver.start(), "approve", at=B)
    assert run.status == "in_doubt" and "review[1]/act" in run.error
    assert places(run) == [
        (A, "waiting"),
        ("review[1]/act", "in_doubt"),
        (C, "waiting"),
    ]
    assert "in_doubt" in driver.send(run, "approve", at="review[1]/act").rejected.reason
    for wrong in ({}, {"at": A}, {"at": "review[1]/act", "version": 3}):
        with pytest.raises(ValueError):
            driver.resolve(run, happened=True, **wrong)
    run = driver.send(driver.send(run, "approve", at=C), "approve", at=A)
    update = {"results": ["found b"]}
    run = driver.resolve(run, happened=True, update=update, at="review[1]/act")
    assert places(run) == [("review[0]/act", "in_doubt")]
    seen = run.version
    run = driver.resolve(run, happened=False, retry=True, version=seen)
    with pytest.raises(ValueError, match="version"):  # this is another doubt
        driver.resolve(run, happened=False, retry=True, version=seen)
    run = driver.resolve(run, happened=True)
    assert (run.status, run.error) == ("done", "")
    assert run.state.results == ["found b", "did c"]
    assert [text for text, _ in nodes.effects] == ["b", "c", "a", "a"]
    assert len(set(nodes.effects)) == 3


def test_when_one_child_fails_the_others_stop(drive):
    nodes = tools()
    driver = drive(build(AGENT, TOOL), nodes)
    run = driver.send(driver.send(driver.start(), "approve", at=A), "abort", at=C)
    assert (run.status, run.waits, run.state.results) == ("failed", (), [])
    assert "item 2" in run.error and "`abort`" in run.error
    assert len(nodes.effects) == 1


@pytest.mark.parametrize(
    "answer", [{"happened": True}, {"happened": False, "retry": True}], ids=str
)
def test_but_an_effect_in_doubt_is_settled_first(drive, answer):
    nodes = tools(doubtful="a")
    driver = drive(build(AGENT, TOOL), nodes)
    run = driver.send(driver.send(driver.start(), "approve", at=A), "abort", at=C)
    assert (run.status, places(run)) == ("in_doubt", [("review[0]/act", "in_doubt")])
    assert driver.send(run, "approve", at=B).rejected
    run = driver.resolve(run, **answer)
    assert (run.status, len(nodes.effects)) == ("failed", 1) and "item 2" in run.error


UNASKED = """
    name: tool
    allow: {missing-approval: a test}
    state:
      text: str
      results: {type: "list[str]", reducer: add}
      sent: bool
      sent_again: bool
    start: prepare
    on_error: failed
    nodes:
      prepare: {next: act}
      act: {irreversible: {guard: sent}, next: again}
      again: {irreversible: {guard: sent_again}, terminal: success}
      failed: {terminal: failure, body: false}
"""


def test_and_one_under_way_is_finished_but_no_other_begun(drive):
    acting, calls = threading.Event(), []

    def prepare(state):
        if state.text == "b":
            assert acting.wait(30)
            fail()

    def act(state, key):
        acting.set()
        threading.Event().wait(1)  # for the failure to be noticed
        calls.append(state.text)

    again = lambda state, key: calls.append("again")
    nodes = SimpleNamespace(
        review=SimpleNamespace(prepare=prepare, act=act, again=again)
    )
    run = drive(build(AGENT, UNASKED), nodes).start()
    assert (run.status, calls) == ("failed", ["a"]) and "item 1" in run.error


NESTED = """
    name: top
    state:
      results: {type: "list[str]", reducer: add}
    start: checks
    on_error: failed
    nodes:
      checks:
        limit: {max: 2, else: done}
        parallel:
          plain: {writes: [results]}
          one-tool: {call: {graph: tool, input: {text: "'x'"}, output: {results: results}}}
          many: {call: {graph: agent, input: {calls: "['y']"}, output: {results: results}}}
        next: last
      last:
        call: {graph: tool, input: {text: "'z'", results: results}, output: {results: results}}
        next: checks
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_branches_nested_calls_and_each_entry_have_keys_of_their_own(drive):
    inner, plain = tools(), []
    nodes = SimpleNamespace(
        plain=lambda state: plain.append(1) or {"results": ["plain"]},
        one_tool=inner.review,
        many=inner,
        last=inner.review,
    )
    driver = drive(build(NESTED, AGENT, TOOL), nodes)
    run = driver.start()
    for _ in range(2):
        ats = [wait.at for wait in run.waits]
        assert ats == ["checks[one-tool]/confirm", "checks[many]/review[0]/confirm"]
        for at in [*reversed(ats), "last/confirm"]:
            run = driver.send(run, "approve", at=at)
    assert (run.status, len(plain)) == ("done", 2)
    assert run.state.results == ["plain", "did x", "did y", "did z"] * 2
    assert len({key for _, key in inner.effects}) == 6


def test_a_childs_approval_is_of_values_too(drive):
    spec = edit(
        TOOL,
        "to: act,",
        "to: tamper,",
        "      act:\n",
        "      tamper: {next: act}\n      act:\n",
        "text: str\n      results",
        'text: str\n      list: {type: "list[int]", default: [1]}\n      results',
        "covers: [text]",
        "covers: [text, list]",
    )
    nodes = tools()
    nodes.review.tamper = lambda state: list.append(state.list, 2)
    driver = drive(build(AGENT, spec), nodes)
    run = driver.send(driver.start(calls=["a"]), "approve")
    # On Temporal a body gets a copy, so its edit reaches nobody.
    if run.status != "done" or "temporal" not in type(driver.runner).__module__:
        assert "`list` has changed" in run.error and not nodes.effects


def test_a_call_that_only_waits_can_be_retried(drive):
    asks = edit(
        TOOL,
        "        irreversible: {guard: sent, approval: ok}\n",
        "",
        "sent: bool",
        "",
    )
    module = build(
        edit(AGENT, "next: done", "retry: {attempts: 2}\n        next: done"), asks
    )
    driver = drive(module, SimpleNamespace(review=SimpleNamespace(act=fail)))
    first = driver.start(calls=["a"])
    run = driver.send(first, "abort", version=first.version)
    assert places(run) == [(A, "waiting")]
    assert driver.send(run, "abort", version=first.version).rejected
    assert driver.send(run, "abort").status == "failed"


@dataclass
class Bill:
    cents: int


BILL = f"""
    types: {{Bill: "{__name__}:Bill", Order: {{bills: "list[Bill]"}}}}
    on_error: failed
"""
BILLS = BILL + """
    state: {order: Order, amounts: {type: "list[int]", default: [1000, 10]}}
    start: review
    nodes:
      review:
        each: {in: amounts, concurrency: 1}
        call: {graph: one, input: {order: order, cents: item}}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
ONE = BILL + """
    name: one
    state: {order: Order, cents: int, ok: bool, paid: bool}
    start: price
    nodes:
      price: {writes: [order], next: ask}
      ask: {gate: {field: ok, covers: [order]}, on: {approve: pay}}
      pay: {irreversible: {guard: paid, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize("shared", ["the input", "what the bodies return"])
def test_children_do_not_share_an_object_that_a_person_is_shown(drive, shared):
    module, paid, kept = build(BILLS, ONE), [], Bill(0)

    def price(state):
        bill = state.order.bills[0] if shared == "the input" else kept
        bill.cents = state.cents
        return {"order": {"bills": [bill]}}

    pay = lambda state, key: paid.append(state.order.bills[0].cents)
    driver = drive(
        module, SimpleNamespace(review=SimpleNamespace(price=price, pay=pay))
    )
    run = driver.start(order=module.Order(bills=[Bill(5)]))
    assert [wait.state.order.bills[0].cents for wait in run.waits] == [1000, 10]
    run = driver.send(run, "approve", at="review[0]/ask")
    assert (paid, run.state.order.bills) == ([1000], [Bill(5)])


def test_a_body_that_timed_out_cannot_edit_what_a_step_is_given(drive):
    spec = edit(
        ONE,
        "start: price",
        "start: ask",
        "approve: pay",
        "approve: price",
        "writes: [order], next: ask",
        "timeout: 10ms, on_error: pay, next: pay",
    )
    module, paid, paying, edited = build(spec), [], threading.Event(), threading.Event()

    def price(state):
        paying.wait(30)
        state.order.bills[0].cents = 9999
        edited.set()

    def pay(state, key):
        paying.set()
        assert edited.wait(30)
        paid.append(state.order.bills[0].cents)

    driver = drive(module, SimpleNamespace(price=price, pay=pay))
    run = driver.start(order=module.Order(bills=[Bill(5)]), cents=0)
    assert (driver.send(run, "approve").status, paid) == ("done", [5])
