"""A signal handler or a finalizer may run between any two lines of the runtime."""

import faulthandler
import gc
import itertools
import os
import signal
import sys

import pytest

from generated import retrieval
from tests.durable import processes as p

STATE = retrieval.State()


def interrupting(handler, when):
    """Raise a signal before each line of the storage code for which `when` is true."""

    def trace(frame, event, argument):
        file = frame.f_code.co_filename
        if "_runtime/sqlite" not in file and "_runtime/durable" not in file:
            return None
        if event == "line" and when((file, frame.f_lineno)):
            signal.raise_signal(signal.SIGTERM)
        return trace

    faulthandler.dump_traceback_later(100, exit=True)
    signal.signal(signal.SIGTERM, lambda *_: handler())
    sys.settrace(trace)


def once_for_each_line():
    seen = set()
    return lambda line: line not in seen and not seen.add(line)


def handle_at_every_line(folder, action):
    path, numbers = folder / "runs.db", itertools.count()
    runs = retrieval.Runner(None, path)
    runs.start(STATE, id="first")

    def fork():
        if not (child := os.fork()):
            os._exit(0)
        os.waitpid(child, 0)

    actions = {
        "list": lambda: runs.list()[0].id,
        "new runner": lambda: retrieval.Runner(None, path).get("first").id,
        "write": lambda: runs.start(STATE, id=f"handler {next(numbers)}").id,
        "collect": lambda: garbage and garbage.pop() and gc.collect(0),
        "fork": fork,
    }
    garbage = [retrieval.Runner(None, path) for _ in range(300 * (action == "collect"))]

    def handler():
        try:
            p.note(folder, f"answer {actions[action]()}")
        except retrieval.StorageError as error:
            assert "signal handler" in str(error)
            p.note(folder, "refused")

    interrupting(handler, once_for_each_line())
    runs.send(runs.start(STATE, id="main").id, "ask")
    runs.list(status="waiting")
    p.note(folder, "opening")
    retrieval.Runner(None, path)
    sys.settrace(None)


@pytest.mark.parametrize("action", ["list", "new runner", "write", "collect", "fork"])
def test_a_handler_gets_an_answer_or_a_clear_error(tmp_path, action):
    assert p.finish(p.spawn(handle_at_every_line, tmp_path, action)) == 0
    log, runs = p.log(tmp_path), retrieval.Runner(None, tmp_path / "runs.db")
    assert len(log) > 200 and runs.get("main").version == 1
    if action == "write":
        saved = {f"answer {run.id}" for run in runs.list(limit=9999)}
        assert saved - set(log) == {"answer first", "answer main"}
        assert set(log) - saved == {"refused", "opening"}
    elif action == "list":  # it is refused only while the file is being opened
        assert set(log[: log.index("opening")]) == {"answer first"}


def test_an_interrupt_at_any_call_leaves_the_file_free_for_every_writer(tmp_path):
    runs, other = (retrieval.Runner(None, tmp_path / "runs.db") for _ in "ab")
    runs.start(STATE)
    gc.collect()  # so that no finalizer is interrupted

    def interrupt(frame, event, argument):
        name = frame.f_code.co_filename
        if "_runtime/sqlite" in name and next(calls) == number:
            raise KeyboardInterrupt

    for number in itertools.count():
        calls, tracer = itertools.count(), sys.gettrace()
        sys.settrace(interrupt)
        try:
            runs.send(runs.start(STATE).id, "ask")
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        assert other.start(STATE).status == runs.start(STATE).status == "waiting"
    assert number > 50


def list_during_a_save(folder):
    runs = retrieval.Runner(None, folder / "runs.db")
    runs.start(STATE, id="1")
    signal.signal(signal.SIGTERM, lambda *_: p.note(folder, runs.list()[0].version))
    p.connection_of(runs).set_trace_callback(
        lambda text: text == "COMMIT" and signal.raise_signal(signal.SIGTERM)
    )
    runs.send("1", "ask")


def test_a_handler_that_lists_during_a_save_sees_the_save_before(tmp_path):
    assert p.finish(p.spawn(list_during_a_save, tmp_path)) == 0
    assert set(p.log(tmp_path)) == {"0"}
