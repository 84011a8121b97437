"""`dumps` and `loads`, and runs saved under an older spec."""

import gc
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
from langchain_core.messages import AIMessage

from tests import user_types as user
from tests.behaviour.test_user_types import SPEC as TYPED
from tests.support import CAPSTONE, RETRIEVAL, build, capstone_bodies, edit, fail

RENAMED = CAPSTONE.replace("  approval:\n", "  sign_off:\n").replace(
    "approval]", "sign_off]"
)


@pytest.fixture(params=["json", "sqlite"])
def reopen(request, tmp_path):
    """Saves a run of one spec at its gate, or past it in doubt, and opens it under another."""

    def reopen(old, new, approve=False, **bodies):
        old, new = build(old), build(new)
        db = tmp_path / "runs.db"
        runs = old.Runner(capstone_bodies(old, publish=fail, **bodies), db)
        run = runs.start(old.State(question="q"), id="1")
        run = runs.send("1", "approve") if approve else run
        if request.param == "json":
            return new, new.loads(old.dumps(run))
        nodes = capstone_bodies(new)
        nodes.approval = nodes.extra = fail
        try:
            return new, new.Runner(nodes, db).resume("1")
        finally:
            assert runs.get("1") == run

    return reopen


def test_a_run_opens_after_the_spec_gains_a_node_an_edge_and_a_field(reopen):
    grown = edit(
        CAPSTONE,
        "state:",
        "state:\n  note: {type: str, default: new}",
        "revise:",
        "more: extra\n      revise:",
    )
    module, run = reopen(CAPSTONE, grown + "  extra: {next: draft}\n")
    assert (run.state.note, run.state.attempts, run.state.findings) == (
        "new",
        1,
        ["fact"],
    )
    assert module.step(run, "more").visited == (
        "research",
        "draft",
        "review",
        "approval",
        "extra",
    )


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (RENAMED, "`approval`, and that node is gone"),
        (
            edit(CAPSTONE, "list[str]", "list[int]"),
            "`findings` changed type from list\\[str\\] to list\\[int\\]",
        ),
        (
            edit(
                CAPSTONE,
                "  question: {type: str, reducer: const, doc: The request.}\n",
                "",
            ),
            "`question` was removed",
        ),
        (edit(CAPSTONE, "state:", "state:\n  due: int"), "`due` has no default"),
        (
            RENAMED.replace("sign_off]", "approval]")
            + "  approval: {next: sign_off}\n",
            "no longer waits",
        ),
    ],
    ids=["node", "type", "removed", "required", "kind"],
)
def test_a_run_that_cannot_open_names_the_difference(reopen, new, words):
    with pytest.raises(build(new).IncompatibleRun, match=words):
        reopen(CAPSTONE, new)


SHOP = """
kind: machine
types:
  Size: [small, large]
  Item: {size: Size, note: {type: str, default: ""}}
state:
  item: {type: Item, default: {size: large}}
start: open
nodes: {open: {on: {close: shut}}, shut: {terminal: success}}
"""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("note:", "count: {type: int, default: 1}, note:"), None),
        (("[small,", "[medium,"), None),
        (("note:", "remark:"), "`note` is not a field of Item"),
        (("large]", "huge]", "large}", "huge}"), "got 'large'"),
        (("note:", "n: int, note:", "large}", "large, n: 1}"), "`n` has no default"),
        (("Item:", "Thing:", "type: Item", "type: Thing"), "from Item to Thing"),
    ],
)
def test_a_run_opens_while_its_values_fit_the_new_types(change, words):
    old, new = build(SHOP), build(edit(SHOP, *change))
    text = old.dumps(old.start())
    if words is None:
        assert new.loads(text).state.item.size == "large"
    else:
        with pytest.raises(new.IncompatibleRun, match=words):
            new.loads(text)


@pytest.mark.parametrize(
    "value",
    [
        Decimal("1.10"),
        datetime(2001, 2, 3, tzinfo=UTC),
        date.min,
        time.max,
        UUID(int=1),
        Path("a"),
    ],
)
def test_common_standard_types_need_no_dump_and_load(value):
    cls = Path if isinstance(value, Path) else type(value)
    declared = f"types:\n  Mine: {cls.__module__.split('.')[0]}:{cls.__name__}"
    module = build(edit(SHOP, "types:", declared, "state:", "state:\n  mine: Mine"))
    run = module.start(module.State(mine=value))
    assert module.loads(module.dumps(run)).state.mine == value


def test_a_doubt_cannot_be_edited_away(reopen):
    harmless = edit(
        CAPSTONE, "    irreversible: {guard: published, approval: approved}\n", ""
    )
    with pytest.raises(ValueError, match="no longer irreversible"):
        reopen(CAPSTONE, harmless, approve=True)


def test_a_run_saved_before_the_gate_existed_cannot_slip_past_it():
    gateless = edit(
        CAPSTONE,
        *("    gate: {field: approved, covers: [draft]}\n", ""),
        *(", approval: approved}", "}\n    allow: {missing-approval: test}"),
        *("writes: [draft]", "writes: [draft, approved]"),
    )
    old = build(gateless)
    nodes = capstone_bodies(old, draft=lambda state: {"approved": True})
    text = old.dumps(
        old.step(old.advance(old.start(old.State(question="q")), nodes), "approve")
    )
    waived = edit(CAPSTONE, "name:", "allow: {gate-bypass: test}\nname:")
    for spec, calls in ((CAPSTONE, 0), (waived, 1)):
        new = build(spec)
        nodes = capstone_bodies(new)
        run = new.advance(new.loads(text), nodes)
        assert (len(nodes.keys()), "`approved` is false" in run.error) == (
            calls,
            not calls,
        )


def test_a_counter_that_the_spec_gains_shows_the_count_so_far():
    old = build(RETRIEVAL)
    new = build(
        edit(
            RETRIEVAL,
            "max: 3",
            "max: 3, counter: n",
            "start:",
            "state: {n: int}\nstart:",
        )
    )
    assert (
        new.loads(old.dumps(old.step(old.step(old.start(), "ask"), "retry"))).state.n
        == 2
    )


def test_damaged_text_is_refused_whichever_key_is_hit():
    module = build(CAPSTONE)
    run = module.step(module.start(module.State(question="é\ud800")), "late")
    text = module.dumps(run)
    assert module.loads(text) == module.loads(text.encode()) == run
    document = json.loads(text)
    damaged = [
        "",
        "[]",
        "{}",
        text[:-5],
        None,
        build(RETRIEVAL).dumps(build(RETRIEVAL).start()),
    ]
    damaged += [json.dumps(document | {key: 1.5}) for key in document]
    damaged += [
        json.dumps(document | part)
        for part in (
            {"visited": []},
            {"counts": {"draft": -5}},
            {"status": "odd"},
            {"state": {}},
        )
    ]
    for bad in damaged:
        with pytest.raises(module.IncompatibleRun):
            module.loads(bad)
    with pytest.raises(module.IncompatibleRun, match="format 3.*newer gen"):
        module.loads(json.dumps(document | {"format": 3}))


def test_flags_and_classes_that_compare_by_identity_survive():
    module = build(TYPED)
    state = module.State(
        access=user.Access.READ | user.Access.WRITE, handle=user.Handle(3)
    )
    back = module.loads(module.dumps(module.start(state))).state
    assert (back.access, back.handle.number) == (state.access, 3)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (
            {"bare": [AIMessage("hi", additional_kwargs={"on_end": print})]},
            "`bare`: item 0: AIMessage cannot be saved as Bare",
        ),
        ({"shape": user.Shape((user.Point3(user.Handle(1)),))}, r"`corners\[0\].x`"),
        ({"shape": user.Shape((), extra=(1, range(2)))}, r"`extra\[1\]`, range is no"),
        ({"shape": user.Shape((), extra=object())}, "object is no dataclass"),
        (
            {"docs": {"d": user.Document.model_construct(title=len)}},
            "`docs`: key 'd': Document cannot be saved",
        ),
    ],
)
def test_a_value_that_would_not_come_back_is_refused_by_name(values, words):
    module = build(TYPED)
    with pytest.raises(ValueError, match=words):
        module.dumps(module.start(module.State(**values)))


def test_an_approval_does_not_pass_to_another_gate_with_the_same_field():
    old = build(CAPSTONE)
    nodes = capstone_bodies(old)
    run = old.step(old.advance(old.start(old.State(question="q")), nodes), "approve")
    new = build(
        edit(CAPSTONE, "[draft, approval]", "[draft, chief]", "  approval:", "  chief:")
    )
    run = new.advance(new.loads(old.dumps(run)), nodes)
    assert "`approved` is false" in run.error and not nodes.keys()


TURNSTILE = """
kind: machine
allow: {unbounded-loop: It turns for ever., no-way-out: It turns for ever.}
start: locked
nodes:
  locked: {on: {coin: unlocked}}
  unlocked: {on: {push: locked, kick: unlocked}}
"""


def test_a_long_run_gives_the_garbage_collector_few_objects():
    module, visited, runs = build(TURNSTILE), ["locked"], {}
    run = module.loads(module.dumps(module.start()))  # which imports
    gc.collect()
    before = len(gc.get_objects())
    for number in range(20_000):
        event = "kick" if number % 7 == 0 else "push"
        run = module.step(run, "coin" if run.current == "locked" else event)
        visited.append(run.current)
        if 250 < number < 260:
            runs[number] = run
    again = module.loads(module.dumps(run))
    assert len(gc.get_objects()) - before < 1000
    assert list(run.visited) == list(again.visited) == visited
    for number, earlier in runs.items():
        assert list(earlier.visited) == visited[: number + 2]
