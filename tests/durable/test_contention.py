import multiprocessing
import threading
import time
from types import SimpleNamespace

import pytest

from generated import capstone
from tests.durable import processes as p
from tests.postgres.admin import until
from tests.support import CAPSTONE, build, capstone_bodies, nothing

STATE = capstone.State(question="q")


@pytest.mark.parametrize(
    "kind",
    [
        "processes",
        "threads",
        "threads that share a runner",
        "forks that share a runner",
    ],
)
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_eight_approve_at_once_and_one_publishes(tmp_path, where, kind):
    runs = capstone.Runner(p.bodies(tmp_path, lambda: time.sleep(0.02)), where)
    runs.start(STATE, id="1")
    make = {
        "p": p.CONTEXT.Process,
        "t": threading.Thread,
        "f": multiprocessing.get_context("fork").Process,
    }[kind[0]]
    arguments = (tmp_path, p.CONTEXT.Barrier(8), runs if "share" in kind else None)
    rivals = [make(target=p.approve, args=arguments) for _ in range(8)]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join(120)
    answers = [line.split()[1] for line in p.log(tmp_path) if line.startswith("answer")]
    assert (len(answers), answers.count("done"), len(p.effects(tmp_path))) == (8, 1, 1)
    assert runs.get("1").status == "done"


def test_eight_processes_make_one_new_store_and_work_side_by_side(tmp_path, where):
    barrier = p.CONTEXT.Barrier(8)
    rivals = [p.spawn(p.many_runs, tmp_path, barrier, number) for number in range(8)]
    assert [p.finish(rival) for rival in rivals] == [0] * 8
    assert len(set(p.effects(tmp_path))) == len(p.effects(tmp_path)) == 120


def test_a_driven_run_is_busy_and_its_lock_dies_with_its_process(tmp_path, where):
    inside = p.CONTEXT.Event()
    driver = p.spawn(p.hang_in_research, tmp_path, inside)
    try:
        assert inside.wait(60)
        runs = capstone.Runner(p.bodies(tmp_path), where)
        assert runs.list(status="running") == [runs.get("1")] and not runs.list(
            status="ready"
        )
        for call in (
            runs.resume,
            runs.delete,
            lambda id: runs.send(id, "approve"),
            lambda id: runs.resolve(id, happened=True),
        ):
            with pytest.raises(capstone.Busy):
                call("1")
        with pytest.raises(capstone.RunExists):
            runs.start(STATE, id="1")
        assert runs.start(STATE, id="2").status == "waiting"
    finally:
        driver.kill()
        driver.join()
    until(lambda: runs.get("1").status == "ready")  # a server takes a moment to notice
    assert runs.resume("1").status == "waiting"


def test_two_copies_of_the_runtime_in_one_process_share_their_locks(tmp_path, where):
    other, seen = build(CAPSTONE), []
    theirs = other.Runner(capstone_bodies(other), where)

    def research(state):
        theirs.start(other.State(question="q"), id="2")  # takes and drops another lock
        seen.append(theirs.get("1").status)

    capstone.Runner(capstone_bodies(capstone, research=research), where).start(
        STATE, id="1"
    )
    assert seen == ["running"]


def test_even_with_its_lock_lost_a_stale_driver_cannot_publish(tmp_path):
    nodes, stale = capstone_bodies(capstone), SimpleNamespace(release=nothing)
    runs = capstone.Runner(nodes, tmp_path / "runs.db")
    stale.is_held = lambda: True

    def overtaken(state):
        runs.resume("1")
        runs.send("1", "approve")

    other = capstone.Runner(
        capstone_bodies(capstone, research=overtaken), tmp_path / "runs.db"
    )
    other._archive.store.lock_file.acquire = lambda offset: stale
    with pytest.raises(capstone.Busy):
        other.start(STATE, id="1")
    assert (len(nodes.keys()), runs.get("1").status) == (1, "done")
