import asyncio
import inspect
import os
import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage

from generated import capstone, retrieval
from tests.behaviour.test_user_types import SPEC as TYPED
from tests.durable import processes as p
from tests.runtime import test_values
from tests.support import CAPSTONE, DATA, build, capstone_bodies, edit, fail

STATE = capstone.State(question="q")


class Awaited:
    def __init__(self, runner):
        self.runner = runner

    def __getattr__(self, name):
        async def call(*args, **options):
            result = getattr(self.runner, name)(*args, **options)
            return (
                [run async for run in result]
                if inspect.isasyncgen(result)
                else await result
            )

        return lambda *args, **options: asyncio.run(call(*args, **options))


@pytest.fixture(params=["Runner", "AsyncRunner"])
def runner(request, tmp_path):
    def make(module=capstone, nodes=None):
        made = getattr(module, request.param)(
            nodes or capstone_bodies(module), tmp_path / "runs.db"
        )
        return made if request.param == "Runner" else Awaited(made)

    return make


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def test_a_run_can_be_taken_a_piece_at_a_time(runner):
    runs = runner()
    assert runs.start(STATE, id="1", advance=False) == runs.get("1")
    assert [run.current for run in runs.stream("1")] == ["draft", "review", "approval"]
    assert not list(runs.stream("1"))
    assert (
        runs.send("1", "approve", advance=False).status
        == runs.get("1").status
        == "ready"
    )
    assert runner().resume("1") == runs.resume("1") == runs.get("1")
    assert runs.get("1").state.published


def test_a_refusal_saves_nothing_and_drives_nothing(runner, tmp_path):
    runs = runner()
    runs.start(STATE, id="1", advance=False)
    before = dump(tmp_path / "runs.db")
    assert runs.send("1", "approve").rejected and runs.get("1").rejected is None
    assert dump(tmp_path / "runs.db") == before


def test_ids_are_unique_for_a_graph_and_an_id_used_again_has_a_new_key(runner):
    nodes = capstone_bodies(capstone)
    runs, machine = runner(nodes=nodes), runner(retrieval)
    machine.start(retrieval.State(), id="1")
    for _ in range(2):
        runs.start(STATE, id="1")
        with pytest.raises(capstone.RunExists):
            runs.start(STATE, id="1")
        assert len(runs.send("1", "approve").visited) == 5
        runs.delete("1")
    for call in (
        runs.get,
        runs.resume,
        runs.delete,
        lambda id: runs.send(id, "approve"),
    ):
        with pytest.raises(capstone.UnknownRun):
            call("1")
    assert len(set(nodes.keys())) == 2 and machine.get("1").current == "idle"


def test_any_text_is_a_safe_id_and_pages_follow_the_ids(runner, tmp_path):
    ids = [
        "",
        " ",
        "'; DROP TABLE runs; --",
        "../../x",
        "a\0b",
        "a\0c",
        "a",
        "A",
        "1",
        "01",
        "é",
        "\ud800",
        "😀",
        "x" * 10_000,
    ]
    runs = runner()
    for id in ids:
        runs.start(STATE, id=id)
    assert runs.send("a\0b", "approve").id == "a\0b"
    listed, after = [], None
    while page := runs.list(limit=3, after=after):
        listed, after = listed + [run.id for run in page], page[-1].id
    assert listed == sorted(ids)
    assert [run.id for run in runs.list(status="done")] == ["a\0b"]
    assert {path.name.split("-")[0] for path in tmp_path.iterdir()} == {"runs.db"}
    for options in ({"status": "wating"}, {"limit": -1}, {"after": 3}):
        with pytest.raises(ValueError):
            runs.list(**options)


def test_a_run_that_no_longer_fits_does_not_hide_the_others_and_can_be_deleted(
    runner, caplog
):
    runner().start(STATE, id="old")
    module = build(
        CAPSTONE.replace("  approval:\n", "  ask:\n").replace("approval]", "ask]")
    )
    runs = runner(module)
    runs.start(module.State(question="q"), id="young", advance=False)
    assert [run.id for run in runs.list(limit=1)] == [
        "young"
    ] and "'old'" in caplog.text
    runs.delete("old")


def test_a_value_that_cannot_be_saved_breaks_the_contract_of_its_writer(runner):
    module, bad = build(TYPED), {"bare": [AIMessage("hi", on_end=print)]}
    run = runner(module, SimpleNamespace(work=lambda state: bad)).start(module.State())
    assert (run.current, run.state.bare) == (
        "failed",
        [],
    ) and "`bare`: item 0: AIMessage cannot be saved" in run.error
    runs = runner(module, SimpleNamespace(work=lambda state: None))
    assert (
        "cannot be saved"
        in runs.send(runs.start(module.State()).id, "say", bad).rejected.reason
    )
    with pytest.raises(ValueError, match="`bare`"):
        runs.start(module.State(**bad), id="never")
    assert len(runs.list()) == 2
    numbers = build(edit(test_values.SPEC, "kind:", "name: numbers\n    kind:"))
    runs = runner(numbers)
    assert (
        "`n` cannot be saved"
        in runs.send(
            runs.start(numbers.State()).id, "set", {"n": 10**5000}
        ).rejected.reason
    )


def work_done(runs, action):
    """The instructions that SQLite executes: a cost that no clock can disturb."""
    action()  # so that preparing a statement is not counted
    count = [0]
    connection = p.connection_of(runs)
    connection.set_progress_handler(lambda: count.append(0), 1)
    action()
    connection.set_progress_handler(None, 1)
    return len(count)


def test_a_step_and_a_page_cost_no_more_among_many(tmp_path):
    module = build(test_values.SPEC)
    runs, costs = module.Runner(None, tmp_path / "runs.db"), []
    p.connection_of(runs).execute("PRAGMA synchronous = OFF")
    runs.start(module.State(), id="long")
    for _ in range(300):  # so that its trail has a piece from the first
        runs.send("long", "set")
    for size in (10, 1000):
        for number in range(size):
            runs.send("long", "set")
            runs.send(runs.start(module.State(), id=f"{size}-{number}").id, "end")
        step = work_done(runs, lambda: runs.send("long", "set"))
        costs.append((step, work_done(runs, lambda: runs.list(status="waiting"))))
    assert costs[0] == costs[1] and len(runs.get("long").visited) == 1315


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("PRAGMA user_version = 3", "format 3.*newer gen"),
        ("PRAGMA application_id = 0", "another program"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_ours_to_read_is_left_untouched(tmp_path, statement, words):
    path = Path(shutil.copy(DATA / "format1/runs.sqlite", tmp_path))
    if statement is None:
        path.write_text("my notes\n" * 50)
    else:
        with closing(sqlite3.connect(path)) as db:
            db.execute(statement)
    before = path.read_bytes()
    with pytest.raises(capstone.StorageError, match=f"runs.sqlite: .*{words}"):
        capstone.Runner(capstone_bodies(capstone), path)
    assert path.read_bytes() == before


def hampered(folder, how):
    if how == "read-only" and os.geteuid() == 0:
        os.setuid(65534)
    try:
        runs = capstone.Runner(p.bodies(folder), folder / "runs.db")
        if how == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        runs.send("1", "approve")
    except capstone.StorageError as error:
        p.note(folder, f"error {error}")


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_a_full_disk_or_a_read_only_file_loses_nothing_and_publishes_nothing(how):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        before = capstone.Runner(p.bodies(folder), folder / "runs.db").start(
            STATE, id="1"
        )
        for path in (folder, *folder.iterdir()):
            path.chmod(
                0o444 if how == "read-only" and path.name == "runs.db" else 0o777
            )
        assert p.finish(p.spawn(hampered, folder, how)) == 0
        assert "runs.db: " in p.log(folder)[-1] and how in p.log(folder)[-1]
        for path in folder.iterdir():
            path.chmod(0o666)
        runs = capstone.Runner(p.bodies(folder), folder / "runs.db")
        assert runs.get("1") == before and not p.effects(folder)
        assert runs.send("1", "approve").status == "done"


def test_a_missing_folder_or_body_is_named_at_once(tmp_path):
    with pytest.raises(capstone.StorageError, match="folder"):
        capstone.Runner(capstone_bodies(capstone), tmp_path / "no/runs.db")
    with pytest.raises(TypeError, match="`research`"):
        capstone.Runner(object(), tmp_path / "runs.db")


def interrupt(*args):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("idempotent", "status"), [("no", "in_doubt"), ("yes", "done")]
)
def test_only_an_idempotent_step_goes_on_after_an_interruption(
    tmp_path, idempotent, status
):
    module = build(edit(CAPSTONE, "approved}", f"approved, idempotent: {idempotent}}}"))
    runs = module.Runner(capstone_bodies(module, publish=interrupt), tmp_path / "db")
    runs.start(module.State(question="q"), id="1")
    with pytest.raises(KeyboardInterrupt):
        runs.send("1", "approve")
    run = module.Runner(capstone_bodies(module), tmp_path / "db").resume("1")
    assert (run.status, "interrupted" in run.error) == (status, status == "in_doubt")


@pytest.mark.parametrize(
    "work",
    [
        "parallel: {research: {retry: {attempts: 5, backoff: 0.5}}}",
        "retry: {attempts: 5, backoff: 0.5}",
    ],
    ids=["branch", "node"],
)
def test_each_backoff_doubles_and_none_is_waited_twice(tmp_path, monkeypatch, work):
    spec = edit(CAPSTONE, "writes: [findings]", work.replace("research", "search"))
    module, waits = build(spec), []
    script = iter([fail, fail, fail, interrupt, fail, fail])

    def body(state):
        return next(script)()

    def sleep(seconds):
        waits.append(seconds / 4 if len(waits) == 1 else seconds)
        if len(waits) == 2:
            interrupt()

    monkeypatch.setattr("time.sleep", sleep)
    monkeypatch.setattr("time.time", lambda: 1000 + sum(waits))
    nodes = capstone_bodies(module, search=body, research=body)
    runs = module.Runner(nodes, tmp_path / "db")
    with pytest.raises(KeyboardInterrupt):  # a quarter of the way through a wait
        runs.start(module.State(question="q"), id="1")
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        assert db.execute("SELECT node, due FROM runs").fetchall() == [
            ("research", 1001_500_000)
        ]
    with pytest.raises(KeyboardInterrupt):  # inside the fourth attempt
        runs.resume("1")
    assert runs.resume("1").status == "failed"
    assert (waits, next(script, "no more")) == ([0.5, 0.25, 0.75, 2, 4], "no more")
