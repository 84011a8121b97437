"""Workers that share a database whose connections keep failing."""

import time

import pytest

from generated import capstone
from tests.durable import processes as p
from tests.postgres.admin import cut, until
from tests.postgres.test_failures import STATE


def work(folder, ready, stop):
    runs = capstone.Runner(p.bodies(folder), p.place(folder))
    ready.wait(60)
    runs.work(stop=stop)


@pytest.mark.parametrize("new_place", ["postgres"], indirect=True)
def test_three_workers_outlast_lost_connections_and_repeat_no_effect(tmp_path, where):
    runs, stop = capstone.Runner(p.bodies(tmp_path), where), p.CONTEXT.Event()
    ids = [runs.start(STATE).id for _ in range(40)]
    ready = p.CONTEXT.Barrier(4)
    workers = [p.spawn(work, tmp_path, ready, stop) for _ in range(3)]
    try:
        ready.wait(60)
        for batch in range(4):
            for id in ids[batch::4]:
                runs.send(id, "approve", advance=False)
            until(lambda least=batch * 10 + 2: count_settled(runs) >= least)
            cut(where)
        until(lambda: count_settled(runs) == len(ids))
    finally:
        stop.set()
        codes = [p.finish(worker) for worker in workers]
    effects = p.effects(tmp_path)
    assert codes == [0] * 3 and len(set(effects)) == len(effects)
    assert len(ids) >= len(effects) >= len(runs.list(status="done")) > 0


def count_settled(runs):
    time.sleep(0.02)
    return sum(len(runs.list(status=status)) for status in ("done", "in_doubt"))
