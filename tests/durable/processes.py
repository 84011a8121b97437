"""Real processes for the tests to race and to kill."""

import itertools
import multiprocessing
import os
import signal
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace

from generated import capstone
from generated._runtime.durable.store import Change
from generated._runtime.sqlite.database import Database

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__, "generated._runtime.postgres.store"])


def spawn(function, *arguments):
    process = CONTEXT.Process(target=function, args=arguments)
    process.start()
    return process


def finish(process):
    process.join(120)
    code = process.exitcode
    process.kill()
    return code


@contextmanager
def forks_with(module):
    """Gives a quicker `finish(spawn(...))`, whose processes begin with a built module."""
    with ProcessPoolExecutor(1, CONTEXT) as parent:
        parent.submit(_preload, module.__name__).result()
        yield lambda *call: parent.submit(_fork, *call).result()


def _preload(name):
    module = import_module(name)
    assert module.Runner  # which is imported on first use
    for store in ("sqlite", "postgres"):
        import_module(f"._runtime.{store}.store", module.__package__)


def _fork(function, *arguments):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.alarm(120)
    try:
        function(*arguments)
    except BaseException:  # noqa: BLE001 - a child must not return to its parent's loop
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def place(folder):
    """Where the runs of a test's folder are kept."""
    url = folder / "url"
    return url.read_text() if url.exists() else folder / "runs.db"


def connection_of(runs):
    return runs._archive.store.database._slot.connection.sql


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def note(folder, line):
    with open(folder / "log", "a") as log:
        log.write(f"{line}\n")


def log(folder):
    return (
        (folder / "log").read_text().splitlines() if (folder / "log").exists() else []
    )


def effects(folder):
    return [line for line in log(folder) if line.startswith("effect")]


def bodies(folder, boundary=lambda: None, module=capstone):
    """The capstone's, with one draft sent back. Each notes its call in the folder's log."""

    def body(name, result):
        def call(state, *key):
            boundary()
            note(folder, f"{name} {state.attempts}")
            boundary()
            if key:
                note(folder, f"effect {key[0]}")
            boundary()
            return result(state)

        return call

    results = {
        "research": lambda state: {"findings": ["fact"]},
        "draft": lambda state: {"draft": f"draft {state.attempts}"},
        "review": lambda state: module.Command(
            "approval" if state.attempts > 1 else "draft"
        ),
        "publish": lambda state: None,
        "handle_error": lambda state: None,
    }
    return SimpleNamespace(
        **{name: body(name, result) for name, result in results.items()}
    )


def watch_commits(folder, boundary, cls=Database):
    """Pass a boundary before, inside and after each commit of this process."""
    write = cls.write

    def watched(database, work):
        def inside(connection):
            result = work(connection)
            boundary()
            return result

        boundary()
        result = write(database, inside)
        note(folder, "commit")
        boundary()
        return result

    cls.write = watched


def watch_postgres(folder, boundary, cls):
    """A commit is one statement, so only a kill at random can fall inside it."""
    save = cls._save

    def watched(*arguments):
        boundary()
        result = save(*arguments)
        note(folder, "commit")
        boundary()
        return result

    cls._save = watched


def watch_store(folder, boundary, module=capstone):
    """Watch the commits of the folder's kind of store, in that module's runtime."""
    runtime = f"{module.__package__}._runtime"
    if isinstance(place(folder), str):
        store = import_module(f"{runtime}.postgres.store")
        watch_postgres(folder, boundary, store._Lock)
    else:
        database = import_module(f"{runtime}.sqlite.database")
        watch_commits(folder, boundary, database.Database)


def whole_run(folder, boundary, ready=None):
    watch_store(folder, boundary)
    runs = capstone.Runner(bodies(folder, boundary), place(folder))
    if ready is not None:
        ready.set()
    runs.start(capstone.State(question="q"), id="1")
    runs.send("1", "approve")


def die_at_boundary(folder, number):
    passed = itertools.count()
    whole_run(folder, lambda: next(passed) == number and die())


def dawdle(folder, ready):
    whole_run(folder, lambda: time.sleep(0.0003), ready)


def approve(folder, barrier, runs=None):
    runs = runs or capstone.Runner(
        bodies(folder, lambda: time.sleep(0.02)), place(folder)
    )
    barrier.wait(60)
    try:
        run = runs.send("1", "approve")
        note(folder, f"answer {'rejected' if run.rejected else run.status}")
    except capstone.Busy:
        note(folder, "answer busy")


def many_runs(folder, barrier, prefix):
    barrier.wait(60)
    runs = capstone.Runner(bodies(folder), place(folder))
    for number in range(15):
        run = runs.start(capstone.State(question="q"), id=f"{prefix}-{number}")
        assert runs.send(run.id, "approve").status == "done"


def hang_in_research(folder, inside):
    nodes = bodies(folder, lambda: inside.set() or time.sleep(120))
    capstone.Runner(nodes, place(folder)).start(capstone.State(question="q"), id="1")


def die_at_statement(path, number):
    runs = capstone.Runner(bodies(path.parent), path)
    connection, passed = connection_of(runs), itertools.count()
    connection.set_trace_callback(lambda _: next(passed) == number and die())
    runs.send("waiting", "reject", advance=False)


def start_one(path, barrier, id):
    runs = capstone.Runner(bodies(path.parent), path)
    barrier.wait(60)
    runs.start(capstone.State(question="q"), id=id)


def die_in_research(folder):
    nodes = bodies(folder)
    nodes.research = lambda state: die()
    runs = capstone.Runner(nodes, place(folder))
    try:
        runs.start(capstone.State(question="q"), id="1")
    except capstone.RunExists:
        runs.resume("1")


def count_up(store, id, times):
    """Save a run of the graph `g` so many times."""
    lock = store.lock("g", id)
    for number in range(times):
        change = Change("ready", "node", None, "x" * 3000, [(str(number), None)], {})
        (lock.update if number else lock.create)(change)
    lock.release()


def answer(folder, name, method, arguments):
    """Note what one call of a new runner gives."""
    try:
        runs = capstone.Runner(bodies(folder), folder / name)
        run = getattr(runs, method)(*arguments)
        note(folder, "rejected" if run.rejected else run.status)
    except (capstone.Busy, capstone.StorageError, capstone.UnknownRun) as error:
        note(folder, f"{type(error).__name__}: {error}")
