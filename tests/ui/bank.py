"""A built project whose payments go into a ledger, for the tests of a run's page."""

import html
import re
import sys
import threading
import time
from contextlib import contextmanager
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import pytest
from click.testing import CliRunner

from gen.cli import main
from gen.runtime.durable.urls import parse
from gen.ui import addresses
from tests.support import write

PAY = """
name: pay
events:
  approve:
    memo: {type: str, default: ""}
    amount: {type: Decimal, default: "0"}
  edit: {amount: Decimal}
state:
  amount: Decimal
  memo: {type: str, default: ""}
  receipt: {type: str, default: ""}
  ok: bool
  paid: bool
start: prepare
on_error: failed
on_cancel: undo
nodes:
  prepare: {next: review}
  review:
    gate: {field: ok, covers: [amount, memo]}
    on:
      approve: {to: send, writes: [memo, amount]}
      edit: {when: event.amount > 0, writes: [amount]}
      reject: undo
  send: {irreversible: {guard: paid, approval: ok}, writes: [receipt], next: thank}
  thank: {terminal: success}
  undo: {terminal: failure}
  failed: {terminal: failure, body: false}
"""
BATCH = """
name: batch
state:
  amounts: list[Decimal]
start: each
on_error: failed
nodes:
  each: {each: {in: amounts}, call: {graph: pay, input: {amount: item}}, next: end}
  end: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
BODIES = """
import asyncio
from tests.ui.bank import Bodies

class Nodes(Bodies):
    each = Bodies()

class AsyncBodies(Bodies):
    async def send(self, state, key):
        self.loops.add(asyncio.get_running_loop())
        await asyncio.to_thread(self.pause)
        return super().send(state, key)

class AsyncNodes(AsyncBodies):
    each = AsyncBodies()

class Other:
    pass
"""


class Bodies:
    """A file in the working folder makes a body fail, so another process can use it too."""

    loops, entered, may_go = set(), threading.Event(), threading.Event()

    def pause(self):
        if Path("slow").exists():
            self.entered.set()
            assert self.may_go.wait(60)

    def _do(self, name, line):
        if Path(f"{name}.raises").exists():
            raise ConnectionError(Path(f"{name}.raises").read_text())
        if Path(f"{name}.exits").exists():
            sys.exit(3)
        with open("ledger", "a") as ledger:
            print(end=line, file=ledger)

    def prepare(self, state):
        self._do("prepare", "")

    def send(self, state, key):
        self.pause()
        Path("key").write_text(key)
        self._do("send", f"paid {state.amount}\n")
        return {"receipt": "r-1"}

    def thank(self, state):
        self._do("thank", "")

    def undo(self, state):
        self._do("undo", "undone\n")


class Bank:
    def __init__(self, folder, specs):
        self.folder, self.package = folder, f"bank_{uuid4().hex}"
        settings = f'[tool.gen]\nout = "{self.package}"\ntargets = ["postgres"]\n'
        write(folder, {"pyproject.toml": settings, f"{self.package}_b.py": BODIES})
        self.specs = folder / "specs"
        self.build(**specs)

    def build(self, **specs):
        write(self.specs, {f"{name}.yaml": text for name, text in specs.items()})
        result = CliRunner().invoke(main, ["build", str(self.specs)])
        assert result.exit_code == 0, result.output

    def nodes(self, name="Nodes"):
        return f"{self.package}_b:{name}"

    def module(self, graph="pay"):
        return import_module(f"{self.package}.{graph}")

    def runner(self, db="runs.db", graph="pay"):
        return self.module(graph).Runner(import_module(f"{self.package}_b").Nodes(), db)

    def start(self, db="runs.db", id="1", amount="12.50", **state):
        runs = self.runner(db)
        runs.start(self.module().State(amount=Decimal(amount), **state), id=id)
        return runs

    def start_batch(self, amounts, db="runs.db"):
        runs = self.runner(db, "batch")
        state = self.module("batch").State(amounts=[*map(Decimal, amounts)])
        runs.start(state, id="1")
        return runs


@contextmanager
def open_bank(folder, **specs):
    bank, path = Bank(folder, specs), sys.path[:]
    sys.path.insert(0, str(folder))
    yield bank
    sys.path[:] = path
    for name in [x for x in sys.modules if x.startswith(bank.package)]:
        del sys.modules[name]


@pytest.fixture(scope="session")
def shared_bank(tmp_path_factory):
    with open_bank(tmp_path_factory.mktemp("bank"), pay=PAY, batch=BATCH) as bank:
        yield bank


@pytest.fixture
def bank(shared_bank, serve, quiet):
    """`serve` makes the test's own folder the working one."""
    for shared in (Bodies.loops, Bodies.entered, Bodies.may_go):
        shared.clear()
    yield shared_bank
    Bodies.may_go.set()


def db_of(where):
    return where if isinstance(where, Path) else parse(where)


def ledger():
    return Path("ledger").read_text().splitlines() if Path("ledger").exists() else []


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def visit(page, address, graph="pay", id="1", **query):
    origin, _, token = address.partition("/?")
    page.goto(f"{origin}{addresses.run(graph, id, **query)}&{token}")


def get(client, graph="pay", id="1", **query):
    return client.get(addresses.run(graph, id, **query))


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", response.text)).split())


def actions(response):
    """The address of each form, by its label."""
    found = re.findall(r'action="([^"]*)"[^>]*aria-label="([^"]*)"', response.text)
    return {html.unescape(label): html.unescape(action) for action, label in found}
