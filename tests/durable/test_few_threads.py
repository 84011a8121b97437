"""A node that asks for more threads than the machine can give."""

import asyncio
import resource
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.durable import processes as p
from tests.support import build

SPEC = """
state:
  items: list[int]
  seen: {type: "list[int]", reducer: add}
start: work
on_error: failed
nodes:
  work:
    each: {in: items, concurrency: 2000}
    writes: [seen]
    next: end
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
DRIVERS = ["advance", "advance_async", "Runner", "AsyncRunner"]


def drive(module, driver, body, size, folder):
    nodes, state = SimpleNamespace(work=body), module.State(
        items=[*range(size)], seen=[]
    )
    if "Runner" in driver:
        run = getattr(module, driver)(nodes, folder / "runs.db").start(state)
    else:
        run = getattr(module, driver)(module.start(state), nodes)
    return asyncio.run(run) if "sync" in driver else run


def with_little_memory(folder, driver):
    module, threads, working = build(SPEC), set(), set()

    def body(state, item):
        working.add(item)
        threads.add(threading.get_ident())
        time.sleep(0.1 if item < 200 else 0)
        working.remove(item)
        return {"seen": [item]}

    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (1500 << 20),) * 2)
    threading.stack_size(16 << 20)
    run = drive(module, driver, body, 2000, folder)
    assert (run.status, run.state.seen) == ("done", [*range(2000)]), run.error
    assert not working and 1 < len(threads) < 100


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="it needs Linux")
@pytest.mark.parametrize("driver", DRIVERS)
def test_with_little_memory_fewer_threads_do_all_of_the_work(tmp_path, driver):
    assert p.finish(p.spawn(with_little_memory, tmp_path, driver)) == 0


@pytest.mark.parametrize("driver", DRIVERS)
def test_with_no_thread_at_all(tmp_path, monkeypatch, driver):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    module = build(SPEC)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    run = drive(module, driver, lambda state, item: {"seen": [item]}, 3, tmp_path)
    if "sync" in driver:  # a `def` body would block the loop
        assert run.status == "failed" and "no thread or memory left" in run.error
    else:
        assert run.state.seen == [0, 1, 2]
