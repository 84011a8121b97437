"""A file of format 1 is upgraded whole by its first write, and by nothing else."""

import itertools
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from generated import capstone
from generated._runtime.sqlite import formats
from tests.durable import processes as p
from tests.support import DATA, capstone_bodies


@pytest.fixture
def old(tmp_path):
    return shutil.copy(DATA / "format1/runs.sqlite", tmp_path / "runs.db")


def query(path, text):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(text).fetchall()


def content(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def test_reading_and_refusing_do_not_upgrade(old, gen):
    before = content(old)
    runs = capstone.Runner(capstone_bodies(capstone), old)
    assert len(runs.list()) == 4 and runs.get("crashed").status == "in_doubt"
    assert runs.send("waiting", "nonsense").rejected
    assert runs.resume("done").status == "done"
    with pytest.raises(capstone.RunExists):
        runs.start(capstone.State(question="q"), id="done")
    with pytest.raises(capstone.UnknownRun):
        runs.delete("nobody")
    assert gen("runs", "list").code == gen("runs", "show", "halfway").code == 0
    assert content(old) == before and before[0] == 1


def test_the_first_write_upgrades_the_file_to_what_a_new_one_is(old, tmp_path):
    reader, writer = (capstone.Runner(capstone_bodies(capstone), old) for _ in "rw")
    before = {run.id: run for run in reader.list()}
    after = before | {"waiting": writer.send("waiting", "approve")}
    assert {run.id: run for run in reader.list()} == after != before
    assert (
        reader.resume("ready").status == "waiting"
    )  # it was opened before the upgrade
    capstone.Runner(capstone_bodies(capstone), tmp_path / "new.db")
    text = "SELECT replace(sql, ' ', '') FROM sqlite_master ORDER BY name"
    assert query(old, text) == query(tmp_path / "new.db", text)
    assert content(old)[0] == formats.FORMAT == 2


def test_a_kill_at_any_statement_leaves_the_old_file_or_the_new(tmp_path, old):
    before, kills = content(old), 0
    for number in itertools.count():
        path = shutil.copy(old, tmp_path / f"{number}.db")
        if (code := p.finish(p.spawn(p.die_at_statement, path, number))) == 0:
            break
        assert code == -signal.SIGKILL and content(path) == before
        runs = capstone.Runner(capstone_bodies(capstone), path)
        assert runs.send("waiting", "approve").status == "done"
        kills += 1
    assert kills > 10 and content(path)[0] == 2


def test_six_processes_upgrade_one_file_at_once(old):
    barrier = p.CONTEXT.Barrier(6)
    rivals = [p.spawn(p.start_one, old, barrier, str(number)) for number in range(6)]
    assert [p.finish(rival) for rival in rivals] == [0] * 6
    assert len(capstone.Runner(capstone_bodies(capstone), old).list()) == 10
