"""Saved runs follow `was`, with all that they hold."""

import json
import pickle
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from gen.names import identifier
from gen.runtime.machine.keys import method_of
from tests.durable.test_runner import dump, interrupt
from tests.support import DATA, Clock, build, capstone_bodies, edit, fail, nothing


def rename(spec, **new_names):
    """Each name is in capitals in the spec, and `WAS_NAME` stands where its `was` goes."""
    for mark, names in new_names.items():
        *old, new = names.split()
        was = f"was: [{', '.join(old)}], " if old else ""
        spec = spec.replace(f"WAS_{mark}, ", was).replace(mark, new)
    return spec


ORDER = """
    state:
      CENTS: {WAS_CENTS, type: int, default: 500}
      order: {type: str, default: o1, reducer: const}
      OK: {WAS_OK, type: bool}
      PAID: {WAS_PAID, type: bool}
    start: ASK
    on_error: failed
    allow: {unbounded-wait: A test.}
    nodes:
      ASK: {WAS_ASK, gate: {field: OK}, limit: {max: 3, else: failed},
            on: {approve: HOLD, no: failed}}
      OPEN: {WAS_OPEN, after: {delay: 2d, to: failed}, nodes: {
        HOLD: {WAS_HOLD, on: {go: PAY, poke: {}}, after: {delay: 3d, to: failed}}}}
      PAY: {WAS_PAY, on_error: over, next: over, irreversible: {
        guard: PAID, approval: {field: OK, when: CENTS > 9}, reset: ASK, idempotent: true}}
      over: {on: {again: ASK, end: done}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
MARKS = ["CENTS", "OK", "PAID", "ASK", "OPEN", "HOLD", "PAY"]
KEYED = edit(ORDER, "idempotent: true", "idempotent: true, key: order")


def order(*suffixes, spec=ORDER):
    """The module in which every name has had each of these suffixes in turn."""
    names = {x: " ".join(f"{x.lower()}{each}" for each in suffixes) for x in MARKS}
    return build(rename(spec, **names))


def paying(pay):
    return SimpleNamespace(pay1=pay, pay2=pay, pay3=pay)


def send(runs, events, id="1"):
    run = None
    for event in events.split():
        run = runs.send(id, event)
        assert not run.rejected
    return run


def begun(module, path, events, pay=nothing, id="1", **options):
    runs = module.Runner(paying(pay), path, **options)
    runs.start(module.State(), id=id)
    with suppress(KeyboardInterrupt):
        send(runs, events, id)
    return runs


@pytest.mark.parametrize("suffixes", [(1, 2), (1, 2, 3)])
def test_a_run_keeps_its_place_history_timers_approval_and_counts(tmp_path, suffixes):
    old, new, clock, n = order(1), order(*suffixes), Clock(), suffixes[-1]
    was = begun(old, tmp_path / "db", "approve go again approve", clock=clock).get("1")
    clock.pass_(days=1)
    before = dump(tmp_path / "db")
    runs = new.Runner(paying(nothing), tmp_path / "db", clock=clock)
    for run in (runs.get("1"), new.loads(old.dumps(was)), *runs.list()):
        assert run.visited == tuple(x.replace("1", str(n)) for x in was.visited)
        assert (run.groups, run.due_at) == ((f"open{n}",), was.due_at)
        saved = json.loads(new.dumps(run))
        assert saved["counts"] == {f"ask{n}": 2} and saved["rounds"] == {f"pay{n}": 2}
        assert saved["timers"].keys() == {f"open{n}", f"hold{n}"}
    assert dump(tmp_path / "db") == before
    assert getattr(send(runs, "go").state, f"paid{n}")
    assert "limit of 3" in send(runs, "again approve go again").error


def test_an_approval_is_still_of_its_values_and_a_failure_of_its_node(tmp_path):
    old, new = order(1), order(1, 2)
    run = old.step(old.step(old.start(), "approve"), "go")
    forged = json.loads(old.dumps(run))
    forged["state"]["cents1"] = 1  # so only `needed` still asks for the approval
    failed = new.advance(new.loads(json.dumps(forged)), paying(fail))
    assert "`cents2` has changed since it was approved at `ask2`" in failed.error

    def declined(state, key):
        raise old.DidNotHappen

    run = new.loads(old.dumps(old.advance(run, paying(declined))))
    assert run.error
    for event in ("again", "approve", "go"):
        run = new.step(run, event)
    assert new.advance(run, paying(nothing)).error == ""


@pytest.mark.parametrize("spec", [ORDER, KEYED], ids=["nonce", "key"])
def test_an_attempt_is_made_again_under_its_key_through_two_renames(tmp_path, spec):
    keys = []

    def pay(state, key):
        keys.append(key)
        interrupt()

    begun(order(1, spec=spec), tmp_path / "db", "approve go", pay)
    for suffixes in ((1, 2), (1, 2, 3), (1, 2, 3, 1)):
        with pytest.raises(KeyboardInterrupt):
            order(*suffixes, spec=spec).Runner(paying(pay), tmp_path / "db").resume("1")
    assert len(keys) == 4 and len(set(keys)) == 1


@pytest.mark.parametrize("spec", [ORDER, KEYED], ids=["nonce", "key"])
@pytest.mark.parametrize(
    "deploys",
    [[(1,), (1, 2), (2,), (2, 3), (3,)], [(1, 2), (2,)], [(2,), (1, 2)]],
    ids=["dropped", "dropped after it began", "added late"],
)
def test_an_attempt_keeps_its_key_whatever_becomes_of_was(tmp_path, spec, deploys):
    keys = []
    pay = lambda state, key: keys.append(key) or interrupt()
    begun(order(*deploys[0], spec=spec), tmp_path / "db", "approve go", pay)
    for suffixes in deploys[1:]:
        module, n = order(*suffixes, spec=spec), suffixes[-1]
        runs = module.Runner(paying(pay), tmp_path / "db")
        with pytest.raises(KeyboardInterrupt):
            runs.resume("1")
        for run in (*runs.list(), runs.get("1")):
            assert run.visited == (f"ask{n}", f"hold{n}", f"pay{n}")
    assert len(keys) == len(deploys) and len(set(keys)) == 1


def test_a_new_step_with_an_old_name_has_keys_of_its_own(tmp_path):
    keys = []
    pay = lambda state, key: keys.append(key)
    begun(order(1), tmp_path / "db", "approve")
    send(order(1, 2).Runner(paying(pay), tmp_path / "db"), "poke")
    step = (
        "{irreversible: {guard: sent}, allow: {missing-approval: A test.}, next: done}"
    )
    edits = ("end: done}}", f"end: pay1}}}}\n      pay1: {step}")
    spec = edit(ORDER, *edits, "state:", "state:\n      sent: bool")
    edits = ("reset: ASK, ", "", "again: ASK, ", "")
    runs = order(2, spec=edit(spec, *edits)).Runner(paying(pay), tmp_path / "db")
    assert send(runs, "go end").visited == runs.get("1").visited
    assert len(set(keys)) == 2


def test_a_run_is_saved_alike_before_and_after_it_is_read():
    module = order(1, 2)
    text = module.dumps(module.start())
    assert module.dumps(module.loads(text)) == text


def test_runs_from_before_and_after_a_rename_share_the_key_of_one_order(tmp_path):
    keys = []
    for id, suffixes in enumerate([(1,), (1, 2), (1, 2, 3)]):
        module = order(*suffixes, spec=KEYED)
        pay = lambda state, key: keys.append(key)
        begun(module, tmp_path / "db", "approve go", pay, str(id))
    assert len(keys) == 3 and len(set(keys)) == 1


BATCH = """
    name: batch
    state:
      ITEMS: {WAS_ITEMS, type: "list[int]", default: [1, 2, 3]}
      OUT: {WAS_OUT, type: "list[str]", reducer: add}
    start: WORK
    on_error: failed
    nodes:
      WORK: {WAS_WORK, each: {in: ITEMS, concurrency: 1}, next: done,
             call: {graph: one, input: {n: item}, output: {OUT: TEXT}}}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
ONE = """
    name: one
    state:
      n: int
      TEXT: {WAS_TEXT, type: "list[str]", default: []}
      ok: bool
      sent: bool
    start: draft
    on_error: failed
    nodes:
      draft: {writes: [TEXT], next: ASK}
      ASK: {WAS_ASK, gate: {field: ok}, on: {approve: PAY, no: failed}}
      PAY: {WAS_PAY, irreversible: {guard: sent, approval: ok}, terminal: success}
      failed: {terminal: failure, body: false}
"""


def batch(path, keys, outer="1", inner="1", draft=nothing):
    def names(marks, suffixes):
        return {x: " ".join(x.lower() + n for n in suffixes) for x in marks.split()}

    child = rename(ONE, **names("TEXT ASK PAY", inner))
    parent = rename(BATCH, **names("ITEMS OUT WORK", outer), TEXT=f"text{inner[-1]}")
    nodes = paying(lambda state, key: keys.append(key))
    nodes.draft = lambda x: draft(x) or {f"text{inner[-1]}": [str(x.n) * 3000]}
    module = build(parent, child)
    return module, module.Runner(SimpleNamespace(work1=nodes, work2=nodes), path)


def part_names(path):
    """Less those of the items, which are saved only if they have changed.

    A piece goes by the frame and the field that name it.
    """
    with closing(sqlite3.connect(path)) as db:
        texts = dict(db.execute("SELECT name, data FROM parts"))
        roots = [("", text) for (text,) in db.execute("SELECT document FROM runs")]
    owners = {
        piece: f"{name}#{field}#"
        for name, text in [*roots, *texts.items()]
        if not name.startswith("#")
        for field, pieces in json.loads(text).get("pieces", {}).items()
        for piece in pieces.split()
    }
    names = [owners[x] if x.startswith("#") else x for x in texts]
    return sorted(x for x in names if not re.fullmatch(r"work.\[.\]", x))


@pytest.mark.parametrize(("outer", "inner"), [("12", "1"), ("1", "12"), ("12", "12")])
def test_children_follow_with_their_parts_pieces_and_keys(tmp_path, outer, inner):
    path, twin, keys, twin_keys = tmp_path / "db", tmp_path / "twin", [], []
    module, runs = batch(path, [], draft=lambda x: x.n == 3 and interrupt())
    with pytest.raises(KeyboardInterrupt):
        runs.start(module.State(), id="1")
    runs = batch(path, [], draft=lambda x: x.n == 3 and interrupt())[1]
    with pytest.raises(KeyboardInterrupt):
        runs.send("1", "approve", at="work1[0]/ask1")
    with closing(sqlite3.connect(path)) as db, closing(sqlite3.connect(twin)) as copy:
        db.backup(copy)

    o, i = outer[-1], inner[-1]
    for where, seen, a, b in ((twin, twin_keys, "1", "1"), (path, keys, outer, inner)):
        batch(where, seen, a, b)[1].resume("1")
    expected = [
        x.replace("work1", f"work{o}").replace("out1", f"out{o}")
        for x in part_names(twin)
    ]
    assert part_names(path) == [x.replace("text1", f"text{i}") for x in expected]
    for where, seen, a, b in ((twin, twin_keys, "1", "1"), (path, keys, outer, inner)):
        for index in (1, 2):
            at = f"work{a[-1]}[{index}]/ask{b[-1]}"
            run = batch(where, seen, a, b)[1].send("1", "approve", at=at)
    assert getattr(run.state, f"out{o}") == [n * 3000 for n in "123"]
    assert keys == twin_keys and len(set(keys)) >= 2
    assert all(name.startswith(f"#out{o}#") for name in part_names(path))


@pytest.mark.parametrize("name", ["a", "a-b", "2fa", "for", "__x", "ﬁn", "é é", "--"])
def test_a_key_spells_an_old_method_as_the_compiler_did(name):
    assert method_of(name) == identifier(name)


def test_a_run_of_format_1_follows(tmp_path):
    spec = (DATA / "format1/capstone.yaml").read_text()
    new = spec.replace("publish:", "release:\n    was: PUB").replace(
        "publish,", "release,"
    )
    new = new.replace(": publish\n", ": release\n").replace(": publish}", ": release}")
    keys = []
    for number, text in enumerate((spec, new.replace("PUB", "publish"))):
        path = shutil.copy(DATA / "format1/runs.sqlite", tmp_path / str(number))
        nodes = capstone_bodies(module := build(text))
        nodes.release = nodes.publish
        run = module.Runner(nodes, path).resolve("crashed", happened=False, retry=True)
        keys += nodes.keys()
    assert run.status == "done" and "release" in run.visited
    assert len(keys) == 2 and len(set(keys)) == 1


def test_items_that_finished_under_format_1_are_not_done_again(tmp_path):
    spec = (DATA / "format1/fan.yaml").read_text().replace("square", "power")
    renames = ("out: {", "all: {was: out, ", "[out]", "[all], was: square")
    module, items = build(edit(spec, *renames)), []
    path = shutil.copy(DATA / "format1/runs.sqlite", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        module.Runner(SimpleNamespace(power=interrupt), path).resume("halfway")
    nodes = SimpleNamespace(power=lambda _, n: items.append(n) or {"all": [n * n]})
    run = module.Runner(nodes, path).resume("halfway")
    assert (run.state.all, sorted(items)) == ([1, 4, 9, 16], [3, 4])
    assert part_names(path) == []


def unpickled(run, old, new):
    """As if the module had been built again in its place."""
    data, names = pickle.dumps(run, 0), (old.__package__, new.__package__)
    return pickle.loads(data.replace(*(f"{name}.".encode() for name in names)))


def test_a_pickle_follows():
    old, new = order(1), order(1, 2)
    run = old.step(old.step(old.start(), "approve"), "no")
    run = unpickled(run, old, new)
    assert (run.visited, run.rejected.node) == (("ask2", "hold2"), "hold2")
    assert run.state.cents2 == 500 and run.due_at
    assert new.advance(new.step(run, "go"), paying(nothing)).state.paid2


def test_a_pickle_that_does_not_fit_is_refused():
    old, new = order(1), order(2)
    with pytest.raises(new.IncompatibleRun, match="`was: ask1`"):
        unpickled(old.start(), old, new)
