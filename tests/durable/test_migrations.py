"""Saved runs follow `migrate` and wider types, and older code leaves newer runs alone."""

import json
from contextlib import suppress
from decimal import Decimal
from types import SimpleNamespace

import pytest

from gen.runtime.values.widening import widens
from tests.behaviour.test_waits import AGENT, TOOL, A, B
from tests.durable.test_renames import unpickled
from tests.durable.test_runner import dump, interrupt
from tests.support import build, edit, nothing

PAY = """
    state:
      cents: {type: int, default: 500}
      name: {type: str, default: a b}
      ok: bool
      paid: bool
    start: ask
    on_error: failed
    nodes:
      ask: {gate: {field: ok, covers: [cents]}, on: {approve: hold, no: failed}}
      hold: {on: {go: pay}}
      pay: {irreversible: {guard: paid, approval: ok, idempotent: true, key: name},
            terminal: success}
      failed: {terminal: failure, body: false}
"""
PAY = edit(PAY, "default: a b", "default: a b, reducer: const")
FUNCTIONS = {}


def first(fields):
    return FUNCTIONS[1](fields)


def third(fields):
    return FUNCTIONS[3](fields)


def migrating(spec, function, *edits, others=()):
    FUNCTIONS[1] = function
    head = f'\n    version: 2\n    migrate: {{1: "{__name__}:first"}}'
    return build(head + edit(spec, *edits), *others)


def runner(module, tmp_path, pay=nothing):
    return module.Runner(SimpleNamespace(pay=pay), tmp_path / "db")


def saved(tmp_path, *events, spec=PAY, pay=nothing):
    runs = runner(module := build(spec), tmp_path, pay)
    runs.start(module.State(), id="1")
    with suppress(KeyboardInterrupt):
        for event in events:
            runs.send("1", event)
    return module.dumps(runs.get("1"))


def refused(module, tmp_path, text, words):
    before, runs = dump(tmp_path / "db"), runner(module, tmp_path)
    for call in (runs.get, runs.resume, lambda _: module.loads(text)):
        with pytest.raises(module.IncompatibleRun, match=words) as caught:
            call("1")
    assert runs.list() == [] and dump(tmp_path / "db") == before
    return caught.value


def test_each_function_is_applied_once_in_order_and_then_was(tmp_path):
    text = saved(tmp_path)
    FUNCTIONS[1] = lambda x: x | {"cents": x["cents"] + 1}
    FUNCTIONS[3] = lambda x: {"cents": str(x["cents"] * 2), "name": x["name"]}
    head = f'\n    version: 5\n    migrate: {{3: "{__name__}:third", 1: "{__name__}:first"}}'
    field = "sum: {was: cents, type: Decimal}"
    new = build(
        head + edit(PAY, "cents: {type: int, default: 500}", field, "[cents]", "[sum]")
    )
    before, runs = dump(tmp_path / "db"), runner(new, tmp_path)
    assert runs.get("1").state.sum == runs.list()[0].state.sum == Decimal(1002)
    assert new.loads(new.dumps(new.loads(text))) == runs.get("1")
    assert runs.send("1", "go").rejected and dump(tmp_path / "db") == before
    assert runner(build(PAY), tmp_path).get("1").state.cents == 500

    runs.send("1", "approve")
    FUNCTIONS.clear()
    text = new.dumps(runs.get("1"))
    refused(build(PAY), tmp_path, text, "version 5, and this code of `version` 1")
    assert runs.send("1", "go").state.sum == 1002


async def later(fields):
    return fields


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x["nope"], "version 1 raised KeyError: 'nope'"),
        (nothing, "returned None"),
        (later, "is async"),
        (lambda x: x | {"name": Decimal(1)}, "not JSON data"),
        (lambda x: x | {"name": 1}, "after `migrate`, `name`: expected str"),
        (lambda x: x | {"nam": ""}, "after `migrate`, `nam` is not a field"),
        (lambda x: x | {"paid": True}, "sets `paid`, which belongs to the graph"),
        (lambda x: x | {"ok": False}, "sets `ok`, which belongs to the graph"),
        (lambda x: x | {"cents": 501}, "did not see `cents`"),
        (lambda x: x | {"name": ""}, "would break the rule `named`"),
    ],
)
def test_a_bad_migration_is_refused_untouched(tmp_path, function, words):
    rule = ("start:", "rules: {named: {always: len(name) > 0}}\n    start:")
    text = saved(tmp_path, "approve")
    error = refused(migrating(PAY, function, *rule), tmp_path, text, words)
    assert isinstance(error.__cause__, KeyError) == ("KeyError" in words)


def test_a_pending_attempt_keeps_its_key_and_its_approval(tmp_path):
    calls = []
    saved(
        tmp_path, "approve", "go", pay=lambda _, key: calls.append(key) or interrupt()
    )
    new = migrating(PAY, lambda x: {"cents": x["cents"], "name": x["name"].upper()})
    run = runner(new, tmp_path, lambda _, key: calls.append(key)).resume("1")
    assert (run.status, run.state.name) == ("done", "A B") and calls[0] == calls[1]


def test_a_pickle_is_not_taken_for_migrated():
    old, new = build(PAY), migrating(PAY, dict)
    with pytest.raises(new.IncompatibleRun, match="`dumps`"):
        unpickled(old.start(), old, new)


EACH = """
    state:
      items: {type: "list[int]", default: [1, 2, 3]}
      out: {type: "list[int]", reducer: add}
      note: {type: str, default: ""}
    start: work
    on_error: failed
    nodes:
      work: {each: {in: items, concurrency: 1}, writes: [out], next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


@pytest.mark.parametrize(
    ("function", "called", "out"),
    [
        (lambda x: x | {"note": "new"}, [3], [1, 2, 30]),
        (lambda x: x | {"items": x["items"][::-1]}, [3, 2, 1], [30, 20, 10]),
        (lambda x: x | {"out": [n * 10 for n in x["out"]]}, [1, 2, 3], [10, 20, 30]),
    ],
    ids=["another field", "the list", "what the items write"],
)
def test_finished_items_are_kept_unless_the_migration_bears_on_them(
    tmp_path, function, called, out
):
    old, new, calls = build(EACH), migrating(EACH, function), []
    nodes = SimpleNamespace(work=lambda _, n: interrupt() if n == 3 else {"out": [n]})
    with pytest.raises(KeyboardInterrupt):
        old.Runner(nodes, tmp_path / "db").start(old.State(), id="1")
    nodes.work = lambda *_: interrupt()
    with pytest.raises(KeyboardInterrupt):  # the root is saved, and no item is
        new.Runner(nodes, tmp_path / "db").resume("1")
    nodes.work = lambda _, n: calls.append(n) or {"out": [n * 10]}
    assert new.Runner(nodes, tmp_path / "db").resume("1").state.out == out
    assert calls == called


CALLER = edit(EACH, "writes: [out]", "call: {graph: one, input: {cents: item}}")
ONE = "\n    name: one" + edit(PAY, ", key: name", "")


def calling(module, tmp_path, pay=nothing):
    nodes = SimpleNamespace(work=SimpleNamespace(pay=pay))
    return module.Runner(nodes, tmp_path / "db")


def test_children_that_wait_are_migrated_by_their_own_graph(tmp_path):
    old = build(CALLER, ONE)
    calling(old, tmp_path).start(old.State(), id="1")
    FUNCTIONS[1] = lambda x: x | {"cents": x["cents"] * 100}
    new = build(
        CALLER, f'\n    version: 2\n    migrate: {{1: "{__name__}:first"}}{ONE}'
    )
    calling(new, tmp_path).send("1", "approve", at="work[0]/ask")
    FUNCTIONS.clear()
    waits = calling(new, tmp_path).get("1").waits
    assert [wait.state.cents for wait in waits] == [100, 200, 300]
    with pytest.raises(old.IncompatibleRun, match="`one`, it is of version 2"):
        calling(old, tmp_path).send("1", "approve", at="work[1]/ask")


def test_older_code_refuses_a_run_that_has_yet_to_call_a_newer_graph(tmp_path):
    old, new = build(CALLER, ONE), build(CALLER, "\n    version: 2" + ONE)
    run = calling(new, tmp_path).start(new.State(), id="1", advance=False)
    for call in (calling(old, tmp_path).resume, lambda _: old.loads(new.dumps(run))):
        with pytest.raises(old.IncompatibleRun, match="`one`, it is of version 2"):
            call("1")


def test_children_that_wait_are_not_matched_with_other_items(tmp_path):
    old = build(CALLER, ONE)
    calling(old, tmp_path).start(old.State(), id="1")
    new = migrating(CALLER, lambda x: x | {"items": x["items"][::-1]}, others=[ONE])
    with pytest.raises(new.IncompatibleRun, match="`migrate` changes a field"):
        calling(new, tmp_path).get("1")
    FUNCTIONS[1] = lambda x: x | {"note": "new"}
    assert len(calling(new, tmp_path).get("1").waits) == 3


def typed(kind, value):
    types = "\n    types: {A: [a], AB: [a, b], R: {n: int, m: int}}"
    return types + edit(PAY, "int, default: 500", f'"{kind}", default: {value}')


@pytest.mark.parametrize(
    ("was", "now", "value"),
    [
        ("int", "float", "5"),
        ("int", "float | None", "5"),
        ("str", "str | None", "a"),
        ("A", "AB", "a"),
        ("A", "str", "a"),
        ("Decimal", "Decimal | None", '"1.10"'),
        ("list[int]", "list[float | None]", "[1, 2]"),
        ("dict[A, list[int]]", "dict[str, list[float]] | None", "{a: [1]}"),
        ("dict[str, int]", "Any", "{a: 1}"),
        ("R", "R | None", "{n: 1, m: 2}"),
    ],
)
def test_a_wider_type_keeps_the_value_and_its_approval(tmp_path, was, now, value):
    text = saved(tmp_path, "approve", spec=typed(was, value))
    new = build(typed(now, value))
    assert new.loads(text).state.cents == new.start().state.cents
    assert runner(new, tmp_path).send("1", "go").status == "done"
    assert runner(new, tmp_path).get("1").state.paid


def test_a_records_field_may_widen_too(tmp_path):
    saved(tmp_path, "approve", spec=(spec := typed("R", "{n: 1, m: 2}")))
    run = runner(build(edit(spec, "m: int", "m: float")), tmp_path).send("1", "go")
    assert run.status == "done" and type(run.state.cents.m) is float


def test_widening_does_not_excuse_a_value_that_changed_after_its_approval(tmp_path):
    forged = json.loads(saved(tmp_path, "approve"))
    forged["state"]["cents"] = 501
    new = build(edit(PAY, "type: int", "type: float"))
    run = new.step(new.loads(json.dumps(forged)), "go")
    assert "`cents` has changed" in new.advance(run, SimpleNamespace(pay=nothing)).error


RECORD = typed("R", "{n: 1, m: 2}")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (typed("int", 2**53 + 1), typed("float", 1), "no float is exactly"),
        (typed("float", 1), typed("int", 1), "from float to int: raise `version`"),
        (typed("int | None", 1), typed("int", 1), "changed type.*`migrate`"),
        (typed("AB", "b"), typed("A", "a"), "expected one of.*`migrate`"),
        (RECORD, edit(RECORD, ", m: int", "", ", m: 2", ""), "`m` is not.*`migrate`"),
        (RECORD, edit(RECORD, "m: int", "k: int", "m: 2", "k: 2"), "`m` is not"),
        (PAY, PAY.replace("cents", "sum"), "`was: cents`.*`migrate`"),
        (PAY, PAY.replace("ask", "query"), "`was: ask`"),
        (PAY, edit(PAY, "ok: bool", "ok: bool\n      n: int"), "`n`.* a default"),
    ],
    ids=range(9),
)
def test_what_would_lose_data_is_refused_with_the_fix(tmp_path, old, new, words):
    refused(build(new), tmp_path, saved(tmp_path, spec=old), words)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("int", "str"),
        ("bool", "int"),
        ("str", "Literal"),
        ("Any", "str"),
        ("R", "Any"),
        ("list[int] | None", "list[int | None]"),
        ("list[int | None]", "list[int] | None"),
        ("dict[int, str]", "dict[str, str]"),
        ("dict[int, str]", "Any"),
        ("list[str]", "dict[str, str]"),
    ],
)
def test_these_types_do_not_widen(old, new):
    assert not widens(old, new)


@pytest.mark.parametrize("field", ["cents", "name"])
def test_an_answer_from_before_a_covered_value_was_migrated_is_refused(tmp_path, field):
    seen = json.loads(saved(tmp_path))["version"]
    runs = runner(migrating(PAY, lambda x: x | {field: x[field] * 100}), tmp_path)
    is_refused = bool(runs.send("1", "approve", version=seen).rejected)
    assert is_refused == (field == "cents")
    if is_refused:
        assert not runs.send("1", "approve", version=runs.get("1").version).rejected


def test_so_it_is_in_a_called_graph_for_just_that_wait():
    old = build(AGENT, TOOL)
    nodes = SimpleNamespace(review=SimpleNamespace(act=nothing))
    run = old.advance(old.start(), nodes)
    FUNCTIONS[1] = lambda x: x | {"text": x["text"].replace("a", "z")}
    new = build(
        AGENT, f'\n    version: 2\n    migrate: {{1: "{__name__}:first"}}' + TOOL
    )
    now = new.loads(old.dumps(run))
    assert new.step(now, "approve", at=A, version=run.version).rejected
    assert not new.step(now, "approve", at=A, version=now.version).rejected
    assert not new.step(now, "approve", at=B, version=run.version).rejected


def test_old_code_does_not_cancel_a_run_at_a_node_that_newer_code_renamed(tmp_path):
    saved(
        tmp_path, spec=edit(PAY.replace("ask", "inbox"), "{gate:", "{was: ask, gate:")
    )
    before, old = dump(tmp_path / "db"), build(PAY)
    for call in (runner(old, tmp_path).get, runner(old, tmp_path).cancel):
        with pytest.raises(old.IncompatibleRun, match="newer code has renamed `ask`"):
            call("1")
    assert dump(tmp_path / "db") == before
