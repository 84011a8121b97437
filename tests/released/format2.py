"""The runs in `tests/data/format2`, and the program that saved them.

It is kept as a record, and as a model for the next format. It overwrites nothing.
"""

import asyncio
import json
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZipFile

from tests.postgres.server import Server as Postgres
from tests.support import DATA, build, need, succeed
from tests.temporal.server import Server as Temporal
from tests.temporal.serving import Queue

FIXTURE = DATA / "format2" / "runs.zip"
SCHEMA = "format2"
NOW = datetime(2026, 12, 1, tzinfo=UTC)

DESK = """
    name: desk
    version: 2
    types:
      Note: {number: int, text: str}
    state:
      laps: {type: int, reducer: const}
      notes: {type: "list[Note]", reducer: add}
      amounts: {type: "list[Decimal]", reducer: const}
      receipts: {type: "list[str]", reducer: add}
    start: write
    on_error: failed
    nodes:
      write:
        was: jot
        limit: {max: 500, else: failed}
        writes: [notes]
        next: [{when: len(notes) < laps, to: write}, {to: pay}]
      pay:
        each: {in: amounts, concurrency: 1}
        call: {graph: payment, input: {amount: item}, output: {receipts: receipts}}
        next: done
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
PAYMENT = """
    name: payment
    state:
      amount: Decimal
      receipts: {type: "list[str]", reducer: add}
      ok: bool
      paid: bool
    start: confirm
    on_error: failed
    nodes:
      confirm:
        gate: {field: ok, covers: [amount]}
        on: {approve: transfer, reject: failed}
        after: {delay: 7d, to: failed}
      transfer:
        irreversible: {guard: paid, approval: ok}
        writes: [receipts]
        terminal: success
      failed: {terminal: failure, body: false}
"""
FIRST, SECOND = "pay[0]/confirm", "pay[1]/confirm"


class Bank:
    """The bodies. `fault` is raised by each transfer."""

    def __init__(self):
        self.fault, self.keys = None, []
        self.pay = SimpleNamespace(transfer=self.transfer)

    def write(self, state):
        return {"notes": [{"number": len(state.notes), "text": "é" * 50}]}

    def transfer(self, state, key):
        self.keys.append(key)
        if self.fault:
            raise self.fault
        return {"receipts": [f"paid {state.amount}"]}


def new_state(module, laps=1):
    return module.State(laps=laps, amounts=[Decimal("1.50"), Decimal("20.00")])


def open_runs(module, bank, where):
    return module.Runner(bank, where, clock=lambda: NOW)


def view(run):
    """What a program can see of a run, as JSON data."""
    waits = [[x.at, x.status, str(x.due_at), repr(x.state)] for x in run.waits]
    return [run.status, run.version, [*run.visited], run.error, repr(run.state), waits]


def _save_runs(module, where):
    """Gives what each run then looked like, its history, and the key of its last step."""
    runs, seen = open_runs(module, bank := Bank(), where), {}
    faults = {
        "long": None,
        "doubt": ConnectionError("no reply"),
        "crashed": KeyboardInterrupt(),
        "failed": module.DidNotHappen("declined"),
        "cancelled": None,
    }
    for id, bank.fault in faults.items():
        runs.start(new_state(module, 400 if id == "long" else 1), id=id)
        with suppress(KeyboardInterrupt):
            runs.send(id, "approve", at=FIRST, by="finance")
        if id == "cancelled":
            runs.cancel(id)
        history = [[x.kind, x.node, x.by, repr(x.changes)] for x in runs.history(id)]
        seen[id] = {"run": view(runs.get(id)), "history": history, "key": bank.keys[-1]}
    return runs, seen


async def _temporal_history(module, folder):
    with Temporal(need("temporal"), folder) as server:
        queue = await Queue.on(server, module)
        async with queue.worker(bank := Bank()):
            await queue.runs.start(new_state(module, 3), id="1")
            await queue.runs.send("1", "approve", at=FIRST)
            bank.fault = ConnectionError("no reply")
            await queue.runs.send("1", "approve", at=SECOND)
            await queue.runs.resolve("1", happened=True)
        return [history.to_json() for history in await queue.histories("1")]


def main():
    sys.tracebacklimit = 0  # a traceback would hold this machine's paths
    module, files = build(DESK, PAYMENT), {}
    with tempfile.TemporaryDirectory() as name, Postgres() as server:
        folder = Path(name)
        runs, seen = _save_runs(module, folder / "live.db")
        files["sqlite.json"] = json.dumps(seen)
        files |= {f"dumps/{id}.json": module.dumps(runs.get(id)) for id in seen}
        with closing(sqlite3.connect(folder / "live.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "runs.db")])
        files["runs.db"] = (folder / "runs.db").read_bytes()

        seen = _save_runs(module, f"{server.url}?schema={SCHEMA}")[1]
        files["postgres.json"] = json.dumps(seen)
        options = "--schema", SCHEMA, "--inserts", "--no-owner"
        files["postgres.sql"] = succeed(server.pg_dump, *options, server.url)
        histories = asyncio.run(_temporal_history(module, folder))
        files |= {f"temporal/{n}.json": text for n, text in enumerate(histories)}
    FIXTURE.parent.mkdir(exist_ok=True)
    with ZipFile(FIXTURE, "x", ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)


if __name__ == "__main__":
    main()
