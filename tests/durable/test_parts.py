"""A save writes only what has changed, and what it wrote reads back whole."""

import heapq
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generated._runtime.durable import large, parts
from tests import user_types as user
from tests.behaviour.test_shared_fields import GRAPH, TWICE
from tests.behaviour.test_subgraphs import ALONE, CHILD
from tests.behaviour.test_user_types import SPEC as TYPED
from tests.support import build, nothing

CHAT = """
    kind: machine
    allow: {unbounded-wait: A conversation., unbounded-loop: The same.}
    state:
      brief: {type: str, default: ""}
      log: {type: "list[str]", reducer: add}
      index: {type: "dict[str, str]", reducer: merge}
    start: talk
    nodes:
      talk: {on: {say: {to: talk, writes: [brief, log, index]}, end: over}}
      over: {terminal: success}
"""


@pytest.fixture
def written(monkeypatch):
    """The characters of each save, of every runner that the test makes."""
    sizes = []

    def watch(runs):
        store = runs._archive.store
        lock = store.lock

        def counting(*run):
            held = lock(*run)
            update = held.update

            def counted(change):
                texts = [change.document, *change.records, *change.parts.values()]
                sizes.append(sum(map(len, filter(None, texts))))
                update(change)

            held.update = counted
            return held

        monkeypatch.setattr(store, "lock", counting)
        return runs

    return SimpleNamespace(sizes=sizes, watch=watch)


def part_names(path):
    with closing(sqlite3.connect(path)) as db:
        return [name for (name,) in db.execute("SELECT name FROM parts")]


def test_a_turn_costs_the_same_however_long_the_conversation(tmp_path, written):
    chat, db = build(CHAT), tmp_path / "db"
    run = chat.Runner(None, db).start(chat.State(brief="b" * 100_000), id="1")
    for turn in range(120):
        text = f"{turn:03} {'x' * 700}"
        values = {"log": [text], "index": {str(turn): text}}
        run = chat.step(run, "say", values)
        assert written.watch(chat.Runner(None, db)).send("1", "say", values) == run
    assert chat.Runner(None, db).get("1") == run
    joins = [size for size in written.sizes if size >= 6000]  # twice for each field
    assert len(joins) <= 4 and max(joins) < 75_000 and len(chat.dumps(run)) > 250_000

    emptied = {"brief": "", "log": chat.Replace([]), "index": chat.Replace({})}
    run = chat.Runner(None, db).send("1", "say", emptied)
    assert chat.Runner(None, db).get("1") == run
    head = json.loads(chat.Runner(None, db)._archive.store.find("graph", "1").document)
    assert part_names(db) == head["earlier"].split()


def test_a_called_graph_does_not_save_what_it_was_given(tmp_path, written):
    module = build(ALONE, CHILD)
    note = lambda state: module.Command("note", {"notes": ["new"]})
    nodes = SimpleNamespace(ask=SimpleNamespace(note=note, end=nothing))
    runs = written.watch(module.Runner(nodes, tmp_path / "db"))
    state = module.State(topics=[module.Topic(name="t")], notes=["old" * 50_000])
    assert runs.start(state).state.notes[1:] == ["new", "new"]
    assert len(written.sizes) == 3 and max(written.sizes) < 2000
    assert [name[0] for name in part_names(tmp_path / "db")] == ["#"]


def test_an_edit_in_place_of_a_large_value_is_still_saved(tmp_path):
    def work(state):
        state.handle.number = 4

    module = build(TYPED)
    docs = {"d": user.Document(Title="t" * 5000, author=user.Author(name="a"))}
    state = module.State(handle=user.Handle(10**3000), docs=docs)
    module.Runner(SimpleNamespace(work=work), tmp_path / "db").start(state, id="1")
    back = module.Runner(SimpleNamespace(work=work), tmp_path / "db").get("1").state
    assert (back.handle.number, back.docs) == (4, docs)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM parts",
        "DELETE FROM parts WHERE data LIKE '%xxx%'",
        "UPDATE parts SET data = '[1'",
        "UPDATE parts SET data = '7'",
    ],
)
def test_a_lost_or_damaged_piece_is_noticed(tmp_path, statement):
    chat = build(CHAT)
    runs = chat.Runner(None, tmp_path / "db")
    runs.start(chat.State(log=["x" * 3000]), id="1")
    runs.send("1", "say", {"log": ["y" * 3000]})
    with closing(sqlite3.connect(tmp_path / "db")) as db, db:
        db.execute(statement)
    with pytest.raises(chat.IncompatibleRun):
        chat.Runner(None, tmp_path / "db").get("1")


_TEXT = st.text('a,]}["\\é', max_size=6)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 120) | _TEXT,
    lambda inner: st.lists(inner, max_size=4)
    | st.dictionaries(_TEXT, inner, max_size=4),
    max_leaves=8,
)


def _edited(old, how, new):
    if how == "keep":
        return old
    if how == "grow" and isinstance(old, list):
        return [*old, new]
    if how == "grow" and isinstance(old, dict):
        return {**old, str(len(old)): new}
    if how == "last" and isinstance(old, list):
        return [*old[:-1], new]
    return old[:-1] if how == "cut" and isinstance(old, list) else new


def test_any_series_of_writes_reads_back_exactly(monkeypatch):
    for module in (parts, large):
        monkeypatch.setattr(module, "LARGEST_INLINE", 5)
    hows = st.sampled_from(["keep", "grow", "grow", "grow", "last", "cut", "new"])
    most = []

    @settings(max_examples=300)
    @given(st.lists(st.tuples(hows, _JSON, st.booleans()), min_size=4, max_size=25))
    def holds(edits):
        store, value, writer, text = {}, [], parts.Parts({}), "{}"
        for how, new, reopen in edits:
            value = _edited(value, how, new)
            if reopen:
                (writer := parts.Parts(store)).assemble(json.loads(text))
            text, changed = writer.write((), {"writes": {"x": value}}, False)
            store = {k: v for k, v in (store | changed).items() if v is not None}
            back = parts.Parts(store).assemble(json.loads(text))
            assert json.dumps(back) == json.dumps({"writes": {"x": value}})
            most.append(len(store))

    holds()
    assert max(most) > 3


@pytest.mark.parametrize("returned", [True, False])
def test_a_large_list_edited_by_heapq_is_saved_as_it_is(tmp_path, returned):
    def work(state):
        heapq.heappop(state.x)
        return {"x": state.x} if returned else None

    spec = GRAPH.format(name="g", type="list[int]", reducer="last") + TWICE
    module = build(spec)
    runs = module.Runner(SimpleNamespace(work=work), tmp_path / "db")
    run = runs.start(module.State(x=list(range(1000))), id="1")
    assert len(run.state.x) == 998 and runs.get("1") == run
