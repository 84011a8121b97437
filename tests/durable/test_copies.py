"""What operators do to the files while they are in use: copy, link, move and remove."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from generated import capstone
from generated._runtime.sqlite import files
from generated._runtime.sqlite.store import SqliteStore
from tests.durable import processes as p
from tests.support import DATA, ROOT, succeed

STATE = capstone.State(question="q")
forks = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def runner(folder, name="runs.db", **changed):
    nodes = p.bodies(folder)
    vars(nodes).update(changed)
    return capstone.Runner(nodes, folder / name)


def elsewhere(folder, method, *arguments, name="runs.db"):
    """What another process gets from one call."""
    assert p.finish(p.spawn(p.answer, folder, name, method, arguments)) == 0
    return p.log(folder)[-1]


def tar(folder, to):
    with tarfile.open(to, "w") as archive:
        archive.add(folder)


COPIES = {
    "the file": lambda folder, to: shutil.copy(folder / "runs.db", to),
    "the index": lambda folder, to: shutil.copy(folder / "runs.db-shm", to),
    "the folder": shutil.copytree,
    "a tar": tar,
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "app").mkdir()
    return tmp_path / "app"


def copy_then_work(folder, how, copied, visited):
    runs = runner(folder)
    runs.start(STATE, id="1")
    COPIES[how](folder, folder.parent / "copy")
    copied.set()
    visited.wait(60)
    runs.send("1", "approve")
    runs.start(STATE, id="2")
    p.die()


@pytest.mark.parametrize("how", COPIES)
def test_a_copy_then_a_visitor_repeats_nothing_and_loses_nothing(folder, gen, how):
    copied, visited = p.CONTEXT.Event(), p.CONTEXT.Event()
    app = p.spawn(copy_then_work, folder, how, copied, visited)
    assert copied.wait(60)
    assert "waiting" in gen("runs", "list", "--db", folder / "runs.db").out
    with closing(sqlite3.connect(folder / "runs.db")) as db:  # one that is not gen
        db.execute("SELECT * FROM runs").fetchall()
    visited.set()
    assert p.finish(app) == -signal.SIGKILL
    assert elsewhere(folder, "send", "1", "approve") == "rejected"
    assert (elsewhere(folder, "get", "2"), len(p.effects(folder))) == ("waiting", 1)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda folder: shutil.copytree(folder, folder.parent / "copy"),
        lambda folder: os.remove(folder / "runs.db-lock"),
        lambda folder: os.replace(
            shutil.copy(folder / "runs.db-lock", folder / "x"), folder / "runs.db-lock"
        ),
    ],
    ids=["copied", "lock file removed", "lock file replaced"],
)
def test_a_step_under_way_stays_running(folder, meddle):
    seen = []

    def publish(state, key):
        meddle(folder)
        seen.extend(elsewhere(folder, call, "1")[:7] for call in ("get", "resume"))

    runs = runner(folder, publish=publish)
    runs.start(STATE, id="1")
    assert runs.send("1", "approve").status == "done"
    assert seen == ["running", "Busy: r"]


def count_up(path, id, times):
    store = SqliteStore(path)
    p.count_up(store, id, times)


def test_a_thread_that_copies_during_saves_damages_nothing(folder):
    path, done = folder / "runs.db", threading.Event()
    store = SqliteStore(path)

    def copy():
        while not done.is_set():
            for suffix in ("", "-shm"):
                open(f"{path}{suffix}", "rb").close()

    copier = threading.Thread(target=copy)
    copier.start()
    try:
        rivals = [p.spawn(count_up, path, id, 150) for id in "ab"]
        saves = 0
        while any(rival.is_alive() for rival in rivals):
            p.count_up(store, f"own {(saves := saves + 1)}", 1)
    finally:
        done.set()
        copier.join()
    assert [p.finish(rival) for rival in rivals] == [0, 0]
    lengths = [head.records for head in store.scan("g", None, None)]
    assert lengths == [150, 150, *[1] * saves]
    check = store.database.query(lambda db: db.execute("PRAGMA quick_check").fetchall())
    assert check == [("ok",)]


def test_a_read_keeps_its_snapshot_through_a_copy_and_a_checkpoint(folder):
    path = folder / "runs.db"
    store = SqliteStore(path)
    p.count_up(store, "a", 1)
    checkpoint = "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)"
    script = (
        "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
    )
    succeed(sys.executable, "-c", script, path, checkpoint)

    def read(db):
        db.execute("SELECT * FROM runs").fetchall()
        shutil.copytree(folder, folder.parent / "copy")
        succeed(
            sys.executable, "-c", script, path, f"DELETE FROM history; {checkpoint}"
        )
        return db.execute("SELECT count(*) FROM history").fetchone()

    assert store.database.read(read) == (1,)


def test_closing_a_runner_leaves_the_locks_of_the_program_s_own_connection(folder):
    runs = runner(folder)
    runs.start(STATE, id="1")
    with closing(sqlite3.connect(folder / "runs.db")) as db:
        db.execute("SELECT * FROM runs").fetchall()
        del runs
        script = "import sqlite3; db = sqlite3.connect('runs.db')"
        script += "; db.execute('SELECT * FROM runs').fetchall(); db.close()"
        succeed(sys.executable, "-c", script, cwd=folder)
        assert (folder / "runs.db-wal").exists()


def test_runners_that_come_and_go_leave_no_descriptors_and_a_whole_file(folder):
    def descriptors():
        return len(os.listdir("/dev/fd"))

    before, lasting, counts = descriptors(), runner(folder), []
    for number in range(20):
        runner(folder).start(STATE, id=str(number))
        counts.append(descriptors())
    del lasting
    assert max(counts) == counts[0] and descriptors() <= before
    assert not (folder / "runs.db-wal").exists()


def read_as_nobody(folder):
    if os.geteuid() == 0:
        os.setuid(65534)
    runs, counts = runner(folder), set()
    for _ in range(20):
        assert runs.get("1").status == "ready"
        counts.add(len(os.listdir("/dev/fd")))
    assert len(counts) == 1


def test_a_reader_that_may_not_write_needs_no_more_descriptors_as_it_goes():
    with tempfile.TemporaryDirectory() as name:
        runs = runner(folder := Path(name))
        runs.start(STATE, id="1", advance=False)
        folder.chmod(0o755)
        for path in folder.iterdir():
            path.chmod(0o444)
        assert p.finish(p.spawn(read_as_nobody, folder)) == 0


def test_a_program_that_ends_leaves_a_file_that_is_whole(folder):
    script = "from generated import retrieval as r; import sys"
    script += "; runs = r.Runner(None, sys.argv[1]); runs.start(r.State())"
    succeed(sys.executable, "-c", script, folder / "runs.db", cwd=ROOT)
    assert sorted(os.listdir(folder)) == ["runs.db", "runs.db-lock"]


def test_two_hard_links_are_refused_and_a_symbolic_link_is_the_same_file(folder):
    seen = []
    runs = runner(
        folder,
        publish=lambda *_: seen.append(elsewhere(folder, "get", "1", name="soft.db")),
    )
    runs.start(STATE, id="1")
    os.link(folder / "runs.db", folder / "hard.db")
    for name in ("hard.db", "runs.db"):
        assert "2 hard links" in elsewhere(folder, "send", "1", "approve", name=name)
    os.remove(folder / "hard.db")
    os.symlink("runs.db", folder / "soft.db")
    assert (runs.send("1", "approve").status, seen) == ("done", ["running"])


def test_a_file_renamed_in_use_has_one_user_at_a_time_and_keeps_its_runs(folder):
    runs = runner(folder)
    runs.start(STATE, id="1")
    runs.send("1", "approve")
    os.rename(folder / "runs.db", folder / "new.db")
    assert "under another name" in elsewhere(folder, "get", "1", name="new.db")
    with pytest.raises(capstone.StorageError, match="moved, replaced or removed"):
        runs.start(STATE, id="2")
    assert not (folder / "runs.db").exists()
    assert elsewhere(folder, "get", "1", name="new.db") == "done"
    os.rename(folder / "new.db", folder / "runs.db")
    assert runs.start(STATE, id="2").status == "waiting"


def test_a_file_replaced_in_use_is_not_mixed_with_the_old_one_s_log(folder):
    runner(folder, "other.db").start(STATE, id="theirs")
    runs = runner(folder)
    runs.start(STATE, id="1")
    os.replace(folder / "other.db", folder / "runs.db")
    assert "the old one is still open" in elsewhere(folder, "get", "theirs")
    with pytest.raises(capstone.StorageError, match="moved, replaced or removed"):
        runs.send("1", "approve")
    assert [run.id for run in runner(folder).list()] == ["theirs"]
    assert not p.effects(folder)


def test_a_new_runner_may_follow_one_whose_file_was_removed(folder):
    old = runner(folder)
    old.start(STATE, id="1")
    os.remove(folder / "runs.db")
    assert runner(folder).start(STATE, id="1").status == "waiting"
    with pytest.raises(capstone.StorageError, match="removed"):
        old.get("1")


@pytest.mark.parametrize("removed", [["-wal"], ["-shm"], ["-wal", "-shm"]])
def test_a_log_removed_in_use_loses_nothing(folder, removed):
    runs = runner(folder)
    runs.start(STATE, id="1")
    for suffix in removed:
        os.remove(folder / f"runs.db{suffix}")
    assert "has been removed" in elsewhere(folder, "send", "1", "approve")
    assert runs.send("1", "approve").status == "done"
    del runs
    assert elsewhere(folder, "send", "1", "approve") == "rejected"


def fork_and_die(folder, pipe):
    def research(state):
        if not os.fork():
            pipe.send("forked")
            pipe.poll(60)
            os._exit(0)
        signal.pause()

    runner(folder, research=research).start(STATE, id="1")


def test_a_forked_child_does_not_keep_its_dead_parent_s_lock(folder):
    ours, theirs = p.CONTEXT.Pipe()
    parent = p.spawn(fork_and_die, folder, theirs)
    try:
        assert ours.poll(60) and runner(folder).get("1").status == "running"
        parent.kill()
        parent.join()
        assert runner(folder).resume("1").status == "waiting"
    finally:
        ours.send("end")
        parent.kill()


@forks
def test_a_forked_child_can_neither_use_nor_end_its_parent_s_lock(folder):
    store = SqliteStore(folder / "runs.db")
    p.count_up(store, "1", 1)
    lock = store.lock("g", "1")
    if not (child := os.fork()):
        try:
            with pytest.raises(capstone.Busy):
                lock.delete()
            lock.release()
            assert store.lock("g", "1") is None and store.lock("g", "2")
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0 and lock.delete()
    lock.release()


def test_two_thousand_locks_share_their_descriptors(folder):
    store = SqliteStore(folder / "runs.db")
    before = len(os.listdir("/dev/fd"))
    locks = [store.lock("capstone", str(number)) for number in range(2000)]
    assert len(os.listdir("/dev/fd")) <= before + 2
    locks[7].release()
    assert elsewhere(folder, "resume", "1999").startswith("Busy")
    assert elsewhere(folder, "resume", "7").startswith("UnknownRun")
    for lock in locks:
        lock.release()


RELEASED_LOCKS = """
import sys
from generated._runtime.locks import Locks, offset_of
locks = Locks(sys.argv[1])
for id in sys.stdin:
    print(locks.acquire(offset_of("g", id.strip())), flush=True)
"""


def test_the_release_s_locks_and_ours_exclude_each_other(folder, tmp_path):
    with zipfile.ZipFile(DATA / "release1/output.zip") as archive:
        archive.extractall(tmp_path / "old")
    store = SqliteStore(folder / "runs.db")
    store.lock("g", "early").release()
    os.remove(folder / "runs.db-lock")  # so the two must agree on a new one
    command = [sys.executable, "-c", RELEASED_LOCKS, folder / "runs.db-lock"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path / "old", **pipes) as old:

        def takes(id):
            print(id, file=old.stdin, flush=True)
            return old.stdout.readline().strip()

        assert takes("theirs") == "True"
        assert store.is_locked("g", "theirs") and store.lock("g", "theirs") is None
        lock = store.lock("g", "ours")
        shutil.copytree(folder, tmp_path / "copy")
        assert takes("ours") == "False"
        lock.release()
        assert takes("ours") == "True"


def test_with_only_posix_locks_a_run_still_has_one_driver(folder, monkeypatch):
    monkeypatch.setattr(files, "_OWN", (-1, -1))  # commands that the kernel refuses
    seen = []

    def publish(state, key):
        runner(folder).start(STATE, id="2")  # a runner that comes and goes
        seen.extend([runner(folder).get("1").status, elsewhere(folder, "get", "1")])

    runs = runner(folder, publish=publish)
    runs.start(STATE, id="1")
    assert (runs.send("1", "approve").status, seen) == ("done", ["running"] * 2)


def test_every_save_asks_the_drive_to_flush(folder):
    db = p.connection_of(runs := runner(folder))
    runs.start(STATE, id="1")
    settings = ("synchronous", "fullfsync", "journal_mode")
    values = [db.execute(f"PRAGMA {name}").fetchone()[0] for name in settings]
    assert values == [2, 1, "wal"]
