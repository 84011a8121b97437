"""SIGKILL, at every boundary and at random."""

import itertools
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from generated import capstone
from tests.behaviour.test_irreversible import IDEMPOTENT
from tests.behaviour.test_subgraphs import CHILD, PARENT
from tests.durable import processes as p
from tests.postgres.admin import outlive
from tests.sizes import cases
from tests.support import CAPSTONE, ROOT, build, edit, run

CALLS = ["research 0", "draft 1", "review 1", "draft 2", "review 2", "publish 2"]
VISITED = ("research", "draft", "review", "draft", "review", "approval", "publish")


def calls(lines):
    return [line for line in lines if line in CALLS]


def recover(folder):
    """Finish the killed run as an operator would, check it, and say how it was found."""
    outlive(p.place(folder))
    before, runs = p.log(folder), capstone.Runner(p.bodies(folder), p.place(folder))
    try:
        found = runs.get("1")
    except capstone.UnknownRun:
        assert not before  # killed before `start` saved anything or called any body
        return "never started"
    assert [r.id for r in runs.list(status=found.status)] == ["1"]
    # All but the last body to have been called are saved, and so is that one if a
    # commit followed it.
    saved = [name for name in found.visited if name != "approval"]
    saved = len(saved) - (found.status in ("ready", "in_doubt"))
    begun = len(calls(before))
    assert saved >= (begun if before[-1:] == ["commit"] else begun - 1)

    run = runs.resume("1")
    if run.status == "waiting":
        run = runs.send("1", "approve")
    if found.status == "in_doubt":
        assert run == found and p.log(folder) == before
        happened = bool(p.effects(folder))
        run = runs.resolve("1", happened=happened, retry=not happened)
        saved += happened
    assert calls(p.log(folder)[len(before) :]) == CALLS[saved:]
    assert (run.status, run.visited, run.state.findings) == ("done", VISITED, ["fact"])
    assert len(p.effects(folder)) == 1
    return found.status


def test_killed_at_every_boundary(tmp_path, new_place):
    found = Counter()
    for number in itertools.count():
        folder = tmp_path / str(number)
        where = new_place(folder)
        code = p.finish(p.spawn(p.die_at_boundary, folder, number))
        if code == 0:
            break
        assert code == -signal.SIGKILL
        found[recover(folder)] += 1
    in_a_commit = 3 if isinstance(where, Path) else 2
    assert number == 3 * len(CALLS) + in_a_commit * p.log(folder).count("commit")
    assert found.keys() == {"never started", "ready", "waiting", "in_doubt", "done"}


def test_killed_at_random_moments(tmp_path, new_place):
    def start(name):
        folder, ready = tmp_path / str(name), p.CONTEXT.Event()
        new_place(folder)
        process = p.spawn(p.dawdle, folder, ready)
        assert ready.wait(60)
        return folder, process, time.monotonic()

    folder, process, began = start("whole")
    # A schema is slow to make.
    kills = cases(40, 200) if isinstance(p.place(folder), Path) else cases(10, 30)
    assert p.finish(process) == 0
    length, dice, found = time.monotonic() - began, random.Random(5), Counter()
    for number in itertools.count():
        folder, process, _ = start(number)
        time.sleep(dice.uniform(0, length))
        process.kill()
        killed = p.finish(process) == -signal.SIGKILL
        found[recover(folder)] += killed
        length *= 1 if killed else 0.97
        if found.total() >= kills and found["ready"] and found["in_doubt"]:
            break
        assert number < 1000, found


def crash(module, tmp_path, script):
    """Run a script on a built graph, as `m`, in a process that must die by SIGKILL."""
    head = f"""
import sys; sys.path.insert(0, {str(Path(module.__file__).parents[1])!r})
from pathlib import Path; from types import SimpleNamespace
from tests.durable import processes as p; import {module.__name__} as m
folder = Path({str(tmp_path)!r})
"""
    result = run(sys.executable, "-c", head + script, cwd=ROOT)
    assert result.returncode == -signal.SIGKILL, result.stderr
    outlive(p.place(tmp_path))


AFTER_THE_EFFECT = """
runs = m.Runner(p.bodies(folder, lambda: p.effects(folder) and p.die(), m), p.place(folder))
runs.send(runs.start(m.State(question="q"), id="1").id, "approve")
"""


@pytest.mark.parametrize(
    ("resolution", "status", "effects"),
    [
        ({"happened": True}, "done", 1),
        ({"happened": False}, "failed", 1),
        ({"happened": False, "retry": True}, "done", 2),
    ],
)
def test_each_way_to_resolve_a_crash_inside_the_step(
    tmp_path, where, resolution, status, effects
):
    module = build(CAPSTONE)
    crash(module, tmp_path, AFTER_THE_EFFECT)
    runs = module.Runner(p.bodies(tmp_path, module=module), where)
    assert "in_doubt" in runs.send("1", "approve").rejected.reason
    assert runs.resolve("1", **resolution).status == status
    assert p.effects(tmp_path) == p.effects(tmp_path)[:1] * effects


@pytest.mark.parametrize("refuses", [False, True])
def test_an_idempotent_step_comes_again_with_the_same_key(tmp_path, where, refuses):
    def refuse(state, key):
        raise module.DidNotHappen

    module = build(IDEMPOTENT)
    crash(module, tmp_path, AFTER_THE_EFFECT)
    nodes = p.bodies(tmp_path, module=module)
    nodes.publish = refuse if refuses else nodes.publish
    runs = module.Runner(nodes, where)
    assert runs.get("1").status == "ready"
    # A refusal now says nothing of the call that crashed.
    assert runs.resume("1").status == ("in_doubt" if refuses else "done")
    assert p.effects(tmp_path) == p.effects(tmp_path)[:1] * (1 if refuses else 2)


def test_a_crash_while_backing_off_leaves_no_doubt(tmp_path, where):
    module = build(
        edit(
            IDEMPOTENT,
            ", idempotent: true",
            "",
            "attempts: 3}",
            "attempts: 3, backoff: 9}",
        )
    )
    setup = "import time; time.sleep = lambda _: p.die()\ndef no(*_): raise m.DidNotHappen\n"
    crash(
        module,
        tmp_path,
        setup
        + AFTER_THE_EFFECT.replace(
            "\nruns.send", "\nruns._nodes.publish = no\nruns.send"
        ),
    )
    runs = module.Runner(p.bodies(tmp_path, module=module), where)
    assert runs.resume("1").status == "done"


def test_no_finished_item_or_node_of_a_child_runs_again(tmp_path, where):
    module = build(edit(PARENT, "in: topics", "in: topics, concurrency: 1"), CHILD)
    script = """
def note(state):
    p.note(folder, f"{state.topic.name}{len(state.notes)}")
    if len(p.log(folder)) == 4:
        p.die()
    return m.Command("note", {"notes": [state.topic.name]})

runs = m.Runner(SimpleNamespace(ask=SimpleNamespace(note=note, end=lambda s: None)), p.place(folder))
"""
    topics = "[{'name': name} for name in 'abc']"
    crash(module, tmp_path, script + f"runs.start(m.State(topics={topics}), id='1')")
    scope = {
        "p": p,
        "m": module,
        "folder": tmp_path,
        "SimpleNamespace": type(p.bodies(tmp_path)),
    }
    exec(script, scope)  # noqa: S102 - the same bodies as in the process that died
    assert scope["runs"].resume("1").state.notes == list("aabbcc")
    assert p.log(tmp_path) == ["a0", "a1", "b0", "b1", "b1", "c0", "c1"]
