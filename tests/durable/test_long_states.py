"""A runner remembers what it has decoded, and that must never show."""

import asyncio
import heapq
import json
import random
import sqlite3
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from importlib import import_module
from itertools import permutations
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from pydantic import BaseModel

from tests import user_types as user
from tests.support import build, edit

SPEC = """
    types:
      Message: langchain_core.messages:BaseMessage
      Shape: tests.user_types:Shape
      Handle:
        import: tests.user_types:Handle
        dump: tests.user_types:dump_handle
        load: tests.user_types:Handle
      Note: {text: str, tags: {type: "list[int]", default: []}}
    state:
      chat: {type: "list[Message]", reducer: "langgraph.graph.message:add_messages", default: []}
      notes: {type: "list[Note]", reducer: add}
      index: {type: "dict[int, Note]", reducer: merge}
      data: {type: Any, default: []}
      shape: {type: "Shape | None", default: null}
      handles: {type: "list[Handle]", reducer: add}
      ok: bool
    start: listen
    on_error: listen
    allow: {unbounded-wait: A conversation., no-failure-path: It goes on.}
    nodes:
      listen:
        on:
          say: {to: reply, writes: [chat, notes, index, data, shape, handles]}
          ask: confirm
          end: over
      confirm: {gate: {field: ok, covers: [notes]}, on: {approve: listen}}
      reply: {writes: [chat, notes, index, data, shape, handles], next: listen}
      over: {terminal: success, body: false}
"""
TEXT = "x" * 2100


def runtime(module, name):
    return import_module(f"{module.__package__}._runtime.{name}")


def runner(module, where, reply=lambda state: None):
    return module.Runner(SimpleNamespace(reply=reply), where)


def text_of(module, state):
    """As text, so that 1 is not `True`."""
    encode = runtime(module, "values.encoding").encode_state
    return json.dumps(encode(module._GRAPH.schema, state))


def saved(module, run):
    return text_of(module, run.state), run.visited, run.version


def some_update(module, rng, state):
    def text():
        return "x" * rng.choice([1, 30, 200])

    def note():
        return module.Note(text=text(), tags=[rng.randrange(3)] * rng.randrange(3))

    def message():  # an id that is taken replaces its message
        cls, id = rng.choice([AIMessage, HumanMessage]), str(rng.randrange(60))
        return cls(
            text(), id=id, additional_kwargs=rng.choice([{}, {"a": [1], "b": 1}])
        )

    cut, several = rng.randrange(6), range(rng.choice([1, 2, 20]))
    updates = [
        {"chat": [message() for _ in several]},
        {"notes": [note() for _ in several]},
        {"notes": module.Replace([*state.notes[:cut], *state.notes[cut + 2 :]])},
        {"notes": module.Replace([note(), *state.notes[::-1], *state.notes[:2]])},
        {"index": {rng.randrange(50): note() for _ in several}},
        {"index": module.Replace(dict([*state.index.items()][cut:]))},
        {
            "data": rng.choice(
                [["k", text()] * 9, {"k": [text()] * 9}, text() * 9, None]
            )
        },
        {"shape": user.Shape((user.Point(1.0),) * 9, extra={"a": [], "b": [1]})},
        {"handles": [user.Handle(10**50) for _ in several]},
    ]
    return {k: x for each in rng.sample(updates, 3) for k, x in each.items()}


def rename_last_key(entries):
    dict.__setitem__(entries, "z", dict.popitem(entries)[1])


EDITS = [
    lambda s, pick: setattr(pick(s.chat), "content", "edited"),
    lambda s, pick: setattr(pick(s.chat), "unheard_of", 1),
    lambda s, pick: pick(s.chat).model_fields_set.add("name"),
    lambda s, pick: pick(s.chat).response_metadata.update(n=1),
    lambda s, pick: pick(s.chat).additional_kwargs["a"].append(2),
    lambda s, pick: pick(s.chat).additional_kwargs.update(b=True),
    lambda s, pick: rename_last_key(pick(s.chat).additional_kwargs),
    lambda s, pick: list.reverse(s.chat),
    lambda s, pick: heapq.heappush(pick(s.notes).tags, -1),
    lambda s, pick: list.append(pick(s.notes).tags, list.pop(pick(s.notes).tags)),
    lambda s, pick: object.__setattr__(pick(s.notes), "text", "edited"),
    lambda s, pick: list.pop(s.notes, 0),
    lambda s, pick: heapq.heappush(pick([*s.index.values()]).tags, -1),
    lambda s, pick: dict.popitem(s.index),
    lambda s, pick: heapq.heappop(s.data),
    lambda s, pick: heapq.heappush(s.data["k"], "a"),
    lambda s, pick: setattr(s.shape, "price", Decimal("1.100")),
    lambda s, pick: s.shape.extra["a"].append(s.shape.extra["b"].pop()),
    lambda s, pick: setattr(s.shape, "other", 1),
    lambda s, pick: setattr(pick(s.handles), "number", 7),
]


def edit_in_place(rng, state):
    for change in rng.sample(EDITS, 4):
        with suppress(
            AttributeError, LookupError, TypeError
        ):  # it has no such part now
            change(state, rng.choice)


def copy_file(source, target):
    with (
        closing(sqlite3.connect(source)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)


@pytest.mark.parametrize("seed", range(4))
def test_a_warm_runner_agrees_with_a_new_one(tmp_path, monkeypatch, quiet, seed):
    module, db, rng = build(SPEC), tmp_path / "db", random.Random(seed)
    small = {
        "_MOST_INLINE": 3,
        "LARGEST_INLINE": 100,
        "FULL": 1500,
        "_SMALL": 1000,
        "_MOST_SMALL": 4,
    }
    for name in ("parts", "large", "pieces", "trails"):
        for key in small.keys() & vars(part := runtime(module, f"durable.{name}")):
            monkeypatch.setattr(part, key, small[key])

    def reply(state):
        for one, other in permutations([state, *(run.state for run in held)], 2):
            before = text_of(module, other)
            edit_in_place(rng, one)  # as another thread might, at the worst moment
            if text_of(module, other) != before:
                pytest.fail("two states share an object")  # no node catches this
        edit_in_place(rng, state)
        reached.append(fate := rng.choice(["ok"] * 6 + ["raise", "die", "unsavable"]))
        if fate == "raise":
            raise ValueError
        if fate == "die":
            raise KeyboardInterrupt
        if fate == "unsavable" and state.chat:
            state.chat[0].response_metadata["lock"] = threading.Lock()
        return some_update(module, rng, state)

    runners, held, reached = [runner(module, db, reply) for _ in range(2)], [], []
    runners[0].start(module.State(), id="1")
    copy_file(db, tmp_path / "backup")
    for _ in range(40):
        runs, action = runners[rng.random() < 0.3], rng.randrange(20)
        run = None
        if action == 0:
            runs.delete("1")
            run = runs.start(module.State(notes=[module.Note(text=TEXT)]), id="1")
        elif action == 1:
            copy_file(tmp_path / "backup", db)
        elif action == 2:
            copy_file(db, tmp_path / "backup")
        elif action == 3:
            run = runs.send(
                "1", "say", {"notes": [module.Note(text="t")], "data": object()}
            )
            assert run.rejected
        else:
            with suppress(KeyboardInterrupt, module.StorageError):
                values = some_update(module, rng, runs.resume("1").state)
                run = runs.send("1", "say", values)
                assert not run.rejected
        stored = saved(module, runner(module, db).get("1"))
        if run is not None:
            assert saved(module, run) == stored
            edit_in_place(rng, run.state)
        held[:] = rng.sample([runs.get("1"), runs.list()[0]], rng.randrange(2))
        del run
        assert [saved(module, each.get("1")) for each in runners] == [stored] * 2
        with closing(sqlite3.connect(db)) as file:
            [(document,)] = file.execute("SELECT document FROM runs")
            names = [name for (name,) in file.execute("SELECT name FROM parts")]
        assert all(name in document for name in names)  # no piece is left behind
    assert len(reached) > 20


@pytest.mark.parametrize(("source", "target"), [(0, 1), (1, 0)])
def test_an_item_that_moves_to_the_next_list_is_saved_there(tmp_path, source, target):
    def reply(state):
        state.shape.extra[target].append(state.shape.extra[source].pop(0))

    module, db = build(SPEC), tmp_path / "db"
    runs, shape = runner(module, db, reply), user.Shape(
        (), extra=[[1, TEXT], [1, TEXT]]
    )
    runs.start(module.State(shape=shape), id="1")
    runs.send("1", "say")
    assert runner(module, db).get("1").state.shape.extra[target] == [1, TEXT, 1]


@pytest.fixture
def work(monkeypatch):
    """Counts the messages and notes that are decoded and encoded, and the text that is loaded."""
    module, counts = build(SPEC), dict.fromkeys(["decode", "encode", "loaded"], 0)

    def counted(name, method):
        def call(*args):
            counts[name] += 1
            return method(*args)

        return call

    for kind in (module._GRAPH.schema.kinds[x].item for x in ("chat", "notes")):
        for name in ("decode", "encode"):
            monkeypatch.setattr(kind, name, counted(name, getattr(kind, name)))
    parts = runtime(module, "durable.parts").Parts
    make = parts.__init__

    def loading(self, texts, *known):
        counts["loaded"] += sum(map(len, texts.values()))
        make(self, texts, *known)

    def of(action):
        counts.update(dict.fromkeys(counts, 0))
        action()
        return dict(counts)

    monkeypatch.setattr(parts, "__init__", loading)
    return of


def long_state(module, count=100):
    notes = [module.Note(text=TEXT, tags=[n]) for n in range(count)]
    chat = [HumanMessage(TEXT, id=str(n)) for n in range(count)]
    return module.State(chat=chat, notes=notes, index=dict(enumerate(notes)))


def growing(module):
    def reply(state):
        note = module.Note(text=TEXT)
        return {
            "chat": [AIMessage(TEXT)],
            "notes": [note],
            "index": {len(state.index): note},
        }

    return reply


@pytest.mark.parametrize("callers", ["one", "two", "async"])
def test_a_turn_touches_no_old_message(where, work, callers):
    module = build(SPEC)
    runs = [
        runner(module, where, growing(module)) for _ in range(1 + (callers == "two"))
    ]
    for id in "ab":
        runs[0].start(long_state(module), id=id)
        runs[0].send(id, "ask")
        runs[0].send(id, "approve")  # so each open has an approval of `notes` to fit
    sends, held = [each.send for each in runs], {}
    if callers == "async":
        other = module.AsyncRunner(SimpleNamespace(reply=growing(module)), where)
        sends = [lambda *args: asyncio.run(other.send(*args))]

    def turns():
        for send in sends:
            for id in "ab":
                held[id] = send(id, "say", {"chat": [HumanMessage(TEXT)]})

    turns()
    turns()
    count = 2 * len(sends)  # of turns, each of which adds four items to the 300
    cost = work(turns)
    assert cost["decode"] <= 16 * count and cost["encode"] <= 16 * count
    assert cost["loaded"] <= (10_000 * count if callers == "two" else 0)
    held.clear()
    runs[0].get("a")
    assert work(lambda: runs[0].get("a")) == {"decode": 0, "encode": 0, "loaded": 0}


@pytest.mark.parametrize(
    "change",
    [
        lambda module, state: setattr(state.chat[40], "content", "edited"),
        lambda module, state: {"index": {40: module.Note(text="new")}},
        lambda module, state: {"notes": module.Replace(state.notes[1:])},
    ],
)
def test_a_change_to_an_old_item_rewrites_one_piece(tmp_path, change):
    module, db = build(SPEC), tmp_path / "db"
    runs = runner(module, db, lambda state: change(module, state))
    runs.start(long_state(module), id="1")
    before = runs._archive.store.load("graph", "1", 0).parts
    run = runs.send("1", "say")
    after = runs._archive.store.load("graph", "1", 0).parts
    assert (
        len(before) > 8
        and len(after.keys() - before) == len(before.keys() - after) == 1
    )
    assert runner(module, db).get("1") == run


def test_a_new_runner_encodes_no_old_message(tmp_path, work):
    module, db = build(SPEC), tmp_path / "db"
    runner(module, db).start(long_state(module), id="1")
    cost = work(lambda: runner(module, db).send("1", "say"))
    assert (cost["decode"], cost["encode"]) == (300, 0)


@pytest.mark.parametrize("base", ["record", "dataclass", "model"])
def test_what_a_deploy_adds_to_old_items_is_saved(tmp_path, monkeypatch, base):
    def deployed(**defaults):
        spec = f"{{text: str, n: {{type: int, default: {defaults.get('n')}}}}}"
        spec = spec if defaults else "{text: str}"
        if base != "record":
            names = {"__annotations__": {"text": str} | dict.fromkeys(defaults, int)}
            cls = type("Note", (BaseModel,) * (base == "model"), names | defaults)
            cls, spec = (
                cls if base == "model" else dataclass(cls)
            ), "tests.user_types:Note"
            monkeypatch.setattr(user, "Note", cls, raising=False)
        source = edit(SPEC, SPEC.partition("Note: ")[2].partition("\n")[0], spec)
        module = build(f"{source}    doc: With {defaults.get('n')} as a {base}.")
        return module, runner(module, tmp_path / "db")

    module, runs = deployed()
    runs.start(module.State(notes=[module.Note(text=TEXT)] * 3), id="1")
    deployed(n=1)[1].send("1", "say")
    assert [note.n for note in deployed(n=2)[1].get("1").state.notes] == [1] * 3


def test_the_memory_of_a_runner_is_bounded(tmp_path, monkeypatch, work):
    module = build(SPEC)
    monkeypatch.setattr(runtime(module, "durable.recent"), "_MOST_BYTES", 400_000)
    runs = runner(module, tmp_path / "db")
    for id, count in {"a": 10, "b": 10, "c": 10, "huge": 100}.items():
        runs.start(long_state(module, count), id=id)
        runs.get(id)
    loaded = [
        work(lambda id=id: runs.get(id))["loaded"] for id in ("huge", "c", "b", "a")
    ]
    assert [bool(size) for size in loaded] == [True, False, False, True]


def test_no_open_reads_the_history(tmp_path):
    module, db = build(SPEC.replace("listen", "'a  wait'")), tmp_path / "db"
    runs = runner(module, db)
    runs.start(module.State(), id="1")
    for _ in range(50):
        runs.send("1", "say")
    with closing(sqlite3.connect(db)) as file, file:
        file.execute("UPDATE history SET record = 'unreadable'")
    run = runner(module, db).send("1", "end")
    assert run.visited == ("a  wait", *("reply", "a  wait") * 50, "over")
    assert runner(module, db).get("1") == runner(module, db).list()[0] == run
