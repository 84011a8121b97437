"""`gen runs backup`, and restoring what it or an SQL dump gives."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from generated import capstone
from generated._runtime.sqlite.store import SqliteStore
from tests.durable import processes as p
from tests.durable.test_upgrades import content, query
from tests.support import DATA, capstone_bodies, snapshot

STATE = capstone.State(question="q")
MARKS = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_journal_mode"


def runner(path):
    return capstone.Runner(capstone_bodies(capstone), path)


@pytest.fixture
def runs(tmp_path):
    """A program that is idle, with its one run still in the log."""
    runs = runner(tmp_path / "runs.db")
    runs.start(STATE, id="1")
    return runs


def test_a_backup_is_one_file_with_the_saves_in_the_log(tmp_path, gen, runs):
    (tmp_path / "runs.db").chmod(0o640)
    (tmp_path / "safe").mkdir()
    done = gen("runs", "backup", "safe/it's #1?.db", process=True)
    assert (done.code, done.out) == (0, "Copied 1 run to safe/it's #1?.db.\n")
    [copy] = (tmp_path / "safe").iterdir()
    before = copy.read_bytes()
    assert runner(copy).list() == runs.list() and copy.stat().st_mode & 0o777 == 0o640
    assert (copy.read_bytes(), os.listdir(copy.parent)) == (before, [copy.name])


def test_a_restored_run_repeats_its_step_with_the_same_key(tmp_path, gen, runs):
    gen("runs", "backup", "copy.db")
    for name in ("runs.db", "copy.db"):
        capstone.Runner(p.bodies(tmp_path), tmp_path / name).send("1", "approve")
    first, second = p.effects(tmp_path)
    assert first == second and query(tmp_path / "copy.db", MARKS)[0][2] == "wal"


def keep_saving(path, started, stop):
    store, number = SqliteStore(path), 0
    while not stop.is_set():
        p.count_up(store, str(number := number + 1), 20)
        started.set()


def test_each_backup_of_a_busy_file_is_of_one_moment(tmp_path, gen):
    started, stop = p.CONTEXT.Event(), p.CONTEXT.Event()
    writer = p.spawn(keep_saving, tmp_path / "runs.db", started, stop)
    try:
        assert started.wait(60)
        totals = []
        while len(set(totals)) < 8 and writer.is_alive():
            assert gen("runs", "backup", "copy.db", "--force").code == 0
            text = "SELECT sum(records), (SELECT count(*) FROM history) FROM runs"
            [(counted, found)] = query(tmp_path / "copy.db", text)
            assert counted == found
            totals.append(found)
    finally:
        stop.set()
    assert p.finish(writer) == 0 and totals == sorted(totals)


def test_an_old_file_is_not_upgraded(tmp_path, gen):
    old = shutil.copy(DATA / "format1/runs.sqlite", tmp_path / "runs.db")
    before = content(old)
    assert query(old, "SELECT count(*) FROM runs") == [(5,)]
    assert gen("runs", "backup", "copy.db").out == "Copied 5 runs to copy.db.\n"
    assert content(old) == content(tmp_path / "copy.db") == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("runs.db --force", "is a part of runs.db"),
        ("link.db --force", "is a part of runs.db"),
        ("runs.db-wal --force", "is a part of runs.db"),
        ("runs.db-journal", "is a part of runs.db"),
        ("older.db", "exists: add --force"),
        ("notes.txt --force", "not a database"),
        ("live.db --force", "a program uses it"),
        ("killed.db", "has a -wal file beside it"),
        ("pipe --force", "not an ordinary file"),
        (".", "is a folder"),
        ("no/copy.db", "there is no folder"),
        ("copy.db --db none.db", "does not exist"),
        ("copy.db --db notes.txt", "not a database"),
        ("older.db --force --db damaged.db", "damaged"),
    ],
)
def test_a_refusal_changes_no_file(tmp_path, gen, runs, words, cause):
    gen("runs", "backup", "older.db")
    whole = (tmp_path / "older.db").read_bytes()
    (tmp_path / "damaged.db").write_bytes(whole[:-4096] + b"?" * 4096)
    (tmp_path / "link.db").symlink_to("runs.db")
    (tmp_path / "notes.txt").write_text("my notes\n" * 50)
    (tmp_path / "killed.db-wal").write_text("left")
    os.mkfifo(tmp_path / "pipe")
    runner(tmp_path / "live.db").start(STATE)

    def files():
        paths = [path for path in tmp_path.iterdir() if "-shm" not in path.name]
        return {path: path.is_file() and path.read_bytes() for path in paths}

    before = files()
    refused = gen("runs", "backup", *words.split())
    assert refused.code == 2 and cause in refused.err
    assert files() == before


def test_a_full_disk_leaves_the_older_backup(tmp_path, gen, runs):
    (tmp_path / "safe").mkdir()
    gen("runs", "backup", "safe/copy.db")
    runs.start(capstone.State(question="q" * 200_000))
    before = snapshot(tmp_path / "safe")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    words = ("runs", "backup", "safe/copy.db", "--force")
    failed = gen(*words, process=True, preexec_fn=limit)
    assert failed.code == 2 and "safe/copy.db" in failed.err and "full" in failed.err
    assert snapshot(tmp_path / "safe") == before


@pytest.mark.parametrize("number", [1, 2])
def test_a_restored_dump_is_read_as_it_is_and_then_made_whole(tmp_path, gen, number):
    old = shutil.copy(DATA / "format1/runs.sqlite", tmp_path / "old.db")
    if number == 2:
        runner(old).start(STATE, id="new")
    path = tmp_path / "runs.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("\n".join(content(old)[1]))
    before, reader = path.read_bytes(), runner(path)
    assert reader.list() == runner(old).list() and content(old)[0] == number
    assert "halfway" in gen("runs", "list").out
    assert gen("runs", "backup", "copy.db").code == 0
    assert reader.send("waiting", "nonsense").rejected and path.read_bytes() == before
    assert runner(path).send("waiting", "approve") == reader.get("waiting")
    assert query(path, MARKS) == [(0x67656E21, 2, "wal")]


def test_another_program_s_table_of_runs_is_not_taken_for_a_dump(tmp_path):
    query(tmp_path / "runs.db", "CREATE TABLE runs (key INTEGER PRIMARY KEY, id TEXT)")
    with pytest.raises(capstone.StorageError, match="another program"):
        runner(tmp_path / "runs.db")
