"""A saved run under a changed spec goes on rightly, or is refused untouched."""

import json
import shutil
import sys
import uuid
from dataclasses import field, make_dataclass
from types import SimpleNamespace

import pytest

from tests.durable.test_runner import dump, interrupt
from tests.support import DATA, build, capstone_bodies, edit, fail, nothing

PAY = """
    types: {Payee: {name: str}}
    state:
      cents: {type: int, default: 5}
      payee: {type: Payee, default: {name: a}}
      note: {type: str, default: ""}
      sent: {type: bool, default: false}
      ok: bool
      paid: bool
    start: ask
    on_error: failed
    allow: {unbounded-wait: A test., missing-approval: A test., repeated-effect: A test.}
    nodes:
      ask: {gate: {field: ok, covers: [cents, payee]}, on: {approve: hold, no: failed}}
      hold: {on: {edit: {to: hold, writes: [note, sent]}, go: pay}}
      pay: {irreversible: {guard: paid, approval: ok}, next: after}
      after: {on: {again: pay, on: send}}
      send: {terminal: success}
      failed: {terminal: failure, body: false}
"""
NO_EDITS = ("edit: {to: hold, writes: [note, sent]}, ", "")
WIDER = edit(PAY, "[cents, payee]", "[cents, payee, note]", *NO_EDITS)
RICHER = edit(PAY, "{name: str}", "{name: str, bank: {type: str, default: b}}")
GUARDED = edit(PAY, "send: {", "send: {irreversible: {guard: sent}, ", *NO_EDITS)
UNGUARDED = edit(
    PAY,
    *("irreversible: {guard: paid, approval: ok}, ", ""),
    *("paid: bool", "paid: {type: bool, default: false}"),
)
REGUARDED = edit(
    PAY,
    *("guard: paid", "guard: paid2"),
    *("paid: bool", "paid: {type: bool, default: false}\n      paid2: bool"),
)
BY_A_CANCEL = edit(
    UNGUARDED, "again: pay, ", "", "start:", "on_cancel: pay\n    start:"
)


def runner(spec, tmp_path, pay=nothing):
    nodes = SimpleNamespace(pay=pay, send=nothing)
    return build(spec).Runner(nodes, tmp_path / "db")


def saved(tmp_path, *events, spec=PAY, **options):
    runs = runner(spec, tmp_path, **options)
    runs.start(build(spec).State(), id="1")
    for event in events:
        values = {"note": "x", "sent": True} if event == "edit" else None
        assert not runs.send("1", event, values).rejected
    return runs


@pytest.mark.parametrize(
    ("events", "new", "words"),
    [
        (("approve", "edit"), WIDER, "did not see `note`"),
        (("approve",), RICHER, "did not see `payee`"),
        (("approve", "edit"), GUARDED, "`send` would be skipped"),
        (("approve", "go"), UNGUARDED, "`pay` has happened"),
        (("approve", "go"), REGUARDED, "`pay` has happened"),
        (("approve", "go"), BY_A_CANCEL, "`pay` has happened"),
    ],
    ids=["covers", "record", "new guard", "no guard", "other guard", "cancel"],
)
def test_a_change_that_would_do_harm_is_refused_untouched(tmp_path, events, new, words):
    text = build(PAY).dumps(saved(tmp_path, *events).get("1"))
    before, runs = dump(tmp_path / "db"), runner(new, tmp_path)
    for call in (runs.get, runs.resume, lambda id: runs.send(id, "go")):
        with pytest.raises(build(new).IncompatibleRun, match=words):
            call("1")
    with pytest.raises(build(new).IncompatibleRun, match=words):
        build(new).loads(text)
    assert dump(tmp_path / "db") == before


@pytest.mark.parametrize(
    ("events", "new"),
    [
        ((), WIDER),
        ((), RICHER),
        (("approve",), edit(PAY, "[cents, payee]", "[cents]")),
        (("approve",), GUARDED),
        (("approve",), REGUARDED),
        (("approve", "go"), WIDER),
        (("approve", "go"), RICHER),
        (("approve", "go"), edit(UNGUARDED, "again: pay, ", "")),
    ],
)
def test_a_run_that_the_change_cannot_harm_goes_on(tmp_path, events, new):
    calls = []
    saved(tmp_path, *events, pay=lambda *_: calls.append(1))
    runs = runner(new, tmp_path, lambda *_: calls.append(1))
    for event in ("approve", "go", "on")[len(events) :]:
        run = runs.send("1", event)
    assert (run.status, calls) == ("done", [1])


@pytest.mark.parametrize(
    ("was", "status"), [(False, "in_doubt"), (True, "ready")], ids=["added", "removed"]
)
def test_an_attempt_is_judged_as_it_was_made(tmp_path, gen, was, status):
    specs = [PAY, edit(PAY, "approval: ok}", "approval: ok, idempotent: true}")]
    with pytest.raises(KeyboardInterrupt):
        saved(tmp_path, "approve", "go", spec=specs[was], pay=interrupt)
    calls = []
    runs = runner(specs[not was], tmp_path, lambda *_: calls.append(1))
    run = runs.get("1")
    assert (run.status, runs.list(status=status)) == (status, [run])
    [listed] = json.loads(gen("runs", "list", "--db", "db", "--json").out)
    assert all(
        listed[key] == getattr(run, key) for key in ("status", "version", "error")
    )
    runs.resume("1")
    assert len(calls) == was


def test_a_run_approved_under_format_1_keeps_its_approval_and_its_values(tmp_path):
    module = build((DATA / "format1/capstone.yaml").read_text())
    path = shutil.copy(DATA / "format1/runs.sqlite", tmp_path)
    nodes = capstone_bodies(module)
    runs = module.Runner(nodes, path)
    due = runs.resolve("crashed", happened=False, retry=True, advance=False)
    forged = json.loads(module.dumps(due))
    forged["state"]["draft"] = "another"
    run = module.advance(module.loads(json.dumps(forged)), nodes)
    assert "`draft` has changed" in run.error and not nodes.keys()
    assert runs.resume("crashed").status == "done"


ITEMS = """
    state:
      a: {type: "list[int]", default: [1, 2]}
      b: {type: "list[int]", default: [3, 4]}
    start: work
    on_error: failed
    nodes:
      work: {each: {in: a, concurrency: 1}, retry: {attempts: 5}, next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""


def test_finished_items_are_not_taken_for_those_of_another_list(tmp_path):
    old, new = build(ITEMS), build(edit(ITEMS, "in: a", "in: b"))
    nodes = SimpleNamespace(work=lambda state, item: interrupt() if item == 2 else None)
    with pytest.raises(KeyboardInterrupt):
        old.Runner(nodes, tmp_path / "db").start(old.State(), id="1")
    with pytest.raises(new.IncompatibleRun, match="another list"):
        new.Runner(nodes, tmp_path / "db").resume("1")


def test_fewer_attempts_count_those_already_made(tmp_path):
    old, new = build(ITEMS), build(edit(ITEMS, "attempts: 5", "attempts: 2"))
    script = iter([fail, fail, fail, interrupt, interrupt])
    nodes = SimpleNamespace(work=lambda state, item: next(script)())
    with pytest.raises(KeyboardInterrupt):
        old.Runner(nodes, tmp_path / "db").start(old.State(), id="1")
    assert "has failed 3 times" in new.Runner(nodes, tmp_path / "db").resume("1").error


def test_a_step_that_is_renamed_and_named_back_does_not_reuse_a_key(tmp_path):
    old = edit(
        PAY, "approval: ok}", "approval: ok, reset: ask}", "again: pay", "again: ask"
    )
    new = edit(old, "go: pay", "go: charge", "pay: {irr", "charge: {irr")
    keys = []
    nodes = SimpleNamespace(pay=lambda state, key: keys.append(key), send=nothing)
    nodes.charge = nodes.pay
    build(old).Runner(nodes, tmp_path / "db").start(build(old).State(), id="1")
    for spec, events in ((old, "approve go"), (new, "again"), (old, "approve go")):
        for event in events.split():
            assert (
                not build(spec).Runner(nodes, tmp_path / "db").send("1", event).rejected
            )
    assert len(set(keys)) == 2


def test_an_approval_survives_a_new_order_of_a_records_fields(tmp_path):
    bank = "bank: {type: str, default: b}"
    reordered = edit(RICHER, f"name: str, {bank}", f"{bank}, name: str")
    saved(tmp_path, "approve", spec=RICHER)
    assert runner(reordered, tmp_path).send("1", "go").state.paid


@pytest.mark.parametrize("size", [1, 3000], ids=["inline", "in pieces"])
@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_gate_shows_the_same_values_at_each_reading(
    tmp_path, monkeypatch, size, is_fixed
):
    def deploy(*gained):
        cls = make_dataclass("Payout", [("memo", str), *gained])
        monkeypatch.setitem(sys.modules, "payouts", SimpleNamespace(Payout=cls))
        module = build(f"""
            doc: Of {size} characters, with {len(gained)} gained, and {is_fixed}.
            allow: {{no-failure-path: A test.}}
            types: {{Payout: "payouts:Payout"}}
            state: {{payouts: "list[Payout]", ok: bool}}
            start: ask
            nodes:
              ask: {{gate: {{field: ok}}, on: {{approve: end}}}}
              end: {{terminal: success, body: false}}
            """)
        return cls, module, module.Runner(None, tmp_path / "runs.db")

    cls, module, runs = deploy()
    runs.start(module.State(payouts=[cls("x" * size)]), id="1")
    make = (lambda: "none") if is_fixed else (lambda: uuid.uuid4().hex)
    cls, module, runs = deploy(("reference", str, field(default_factory=make)))
    if is_fixed:
        assert runs.send("1", "approve").state.payouts[0].reference == "none"
        return
    for _ in range(2):  # the second time, the runner knows the pieces
        with pytest.raises(module.IncompatibleRun, match="`payouts` awaits approval"):
            runs.send("1", "approve")
