"""Runs saved in format 2 open whole, and go on. The fixture is never made again."""

import json
import zipfile

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from tests.postgres.admin import query
from tests.released import format2
from tests.released.format2 import SECOND, Bank, view
from tests.support import build
from tests.temporal.serving import on_a_loop, remote

SAVED = zipfile.Path(format2.FIXTURE)
BOTH_PAID = ["paid 1.50", "paid 20.00"]


@pytest.fixture
def module():
    return build(format2.DESK, format2.PAYMENT)


def restored(store, request, folder):
    if store == "sqlite":
        (folder / "runs.db").write_bytes((SAVED / "runs.db").read_bytes())
        return folder / "runs.db"
    url = request.getfixturevalue("postgres_server").url
    lines = (SAVED / "postgres.sql").read_text("utf-8").splitlines()
    query(url, "\n".join(x for x in lines if not x.startswith("\\")))  # psql's own
    return f"{url}?schema={format2.SCHEMA}"


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_store(module, store, request, tmp_path):
    seen, bank = json.loads((SAVED / f"{store}.json").read_text()), Bank()
    runs = format2.open_runs(module, bank, restored(store, request, tmp_path))
    assert {x.id: view(x) for x in runs.list()} == {
        k: x["run"] for k, x in seen.items()
    }
    for id, saved in seen.items():
        history = [[x.kind, x.node, x.by, repr(x.changes)] for x in runs.history(id)]
        assert history == saved["history"]

    for id in ("doubt", "crashed"):
        runs.resolve(id, happened=False, retry=True, at="pay[0]/transfer")
    runs.retry("failed")
    assert bank.keys == [seen[id]["key"] for id in ("doubt", "crashed", "failed")]
    for id in ("long", "doubt", "crashed", "failed"):
        assert runs.send(id, "approve", at=SECOND).state.receipts == BOTH_PAID
    assert len(bank.keys) == len({*bank.keys}) == 7


def test_the_text_of_dumps(module):
    seen = json.loads((SAVED / "sqlite.json").read_text())
    runs = {id: module.loads((SAVED / f"dumps/{id}.json").read_text()) for id in seen}
    assert {k: view(x) for k, x in runs.items()} == {
        k: x["run"] for k, x in seen.items()
    }
    run = module.step(runs["long"], "approve", at=SECOND, now=format2.NOW)
    assert module.advance(run, Bank()).state.receipts == BOTH_PAID


@on_a_loop
async def test_the_temporal_history_replays(module):
    replayer = Replayer(workflows=[remote(module).Workflow])
    texts = [path.read_text() for path in (SAVED / "temporal").iterdir()]
    assert texts
    for text in texts:
        await replayer.replay_workflow(WorkflowHistory.from_json("1", text))
