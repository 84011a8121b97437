"""Runs saved by a release open in every later one. The fixtures are never made again."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.support import DATA, build, capstone_bodies

FORMAT1 = DATA / "format1"


@pytest.fixture
def capstone():
    return build((FORMAT1 / "capstone.yaml").read_text())


def test_json(capstone):
    run = capstone.loads((FORMAT1 / "run.json").read_text())
    assert (run.id, run.status, run.version, run.rejected.event) == (
        "waiting",
        "waiting",
        6,
        "late",
    )
    assert run.visited == ("research", *("draft", "review", "approval") * 2)
    assert run.state == capstone.State(
        question="q", findings=["fact"], draft="draft 2", attempts=2
    )
    nodes = capstone_bodies(capstone)
    for _ in range(2):
        run = capstone.advance(capstone.step(run, "revise"), nodes)
    assert "limit of 3" in run.error


def test_the_database(capstone, tmp_path):
    nodes, path = capstone_bodies(capstone), shutil.copy(
        FORMAT1 / "runs.sqlite", tmp_path
    )
    runs = capstone.Runner(nodes, path)
    statuses = {run.id: run.status for run in runs.list()}
    assert statuses == {
        "crashed": "in_doubt",
        "done": "done",
        "ready": "ready",
        "waiting": "waiting",
    }
    assert runs.resume("ready").status == "waiting"
    assert runs.send("waiting", "approve").visited[-3:] == (
        "review",
        "approval",
        "publish",
    )
    assert runs.resolve("crashed", happened=False, retry=True).status == "done"
    assert (
        nodes.keys()[-1] == json.loads((FORMAT1 / "keys.json").read_text())["crashed"]
    )


def test_the_finished_parts_in_the_database(tmp_path):
    fan, items = build((FORMAT1 / "fan.yaml").read_text()), []
    nodes = SimpleNamespace(
        square=lambda state, item: items.append(item) or {"out": [item**2]}
    )
    run = fan.Runner(nodes, shutil.copy(FORMAT1 / "runs.sqlite", tmp_path)).resume(
        "halfway"
    )
    assert (run.state.out, items) == ([1, 4, 9, 16], [3, 4])
