"""`gen.operate`, used with no command line."""

import sys

import pytest

from gen.errors import CannotRun
from gen.operate.walks.walking import Walk
from tests.support import CAPSTONE, RETRIEVAL, passed, run, write

SPEC = """
state:
  notes: {type: "list[str]", reducer: add}
  extra: {type: "dict[str, int]", default: {}}
  price: {type: float, default: 1.5}
  cents: {type: int, default: 0}
  rates: {type: "dict[str, int]", default: {}}
  kind: {type: str, default: tea}
  approved: bool
  paid: bool
start: note
on_error: failed
nodes:
  note:
    writes: [notes, extra, price]
    limit: {max: 3, else: failed}
    next: review
  review:
    gate: {field: approved, covers: [notes]}
    on:
      approve: {to: pay, writes: [cents]}
      again: note
      reject: failed
  pay:
    irreversible: {guard: paid, approval: approved}
    next: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
BODIES = """
class Sync:
    def note(self, state):
        return {"notes": [f"n{len(state.notes)}"], "extra": {"a": 1}, "price": 3 / 2}

    def pay(self, state, key):
        raise OSError("no line")

class Async(Sync):
    async def note(self, state):
        return super().note(state)
"""
# A process of its own, since pytest's logging handlers would hide a printed traceback.
PROGRAM = """
import logging, sys
from pathlib import Path
from gen.errors import CannotRun
from gen.operate.running.loading import OutputFolder, StaleCode
from gen.operate.running.operator import Operator, Wait
from gen.operate.walks.walking import Walk
from gen.project.specs import load

def refusal(kind, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        return str(error)
    raise AssertionError("it was not refused")

spec, db = Path("specs/shop.yaml"), Path("runs.db")
folder = OutputFolder(spec)
with Operator(folder.load(load([spec]), sys.argv[1]), db) as operator:
    assert "expected int" in refusal(CannotRun, operator.start, {"cents": "x"})
    assert not db.exists()
    [step] = operator.advance(operator.start({}, "a"))
    assert step.writes == {"notes": ["n0"], "extra": {"a": 1}} and not step.added
    [step] = operator.advance(operator.send("a", "again", {}, Wait()))
    assert (step.writes, step.added) == ({"notes": ["n0", "n1"]}, {"notes": ["n1"]})
    assert operator.covered(step.run) == {"notes": ["n0", "n1"]}
    assert operator.events(step.run) == {"approve": ["cents"], "again": [], "reject": []}
    assert operator.send("a", "approve", {}, Wait(version=0)).rejected
    assert operator.send("a", "approve", {"cents": "7"}, Wait(version=step.run.version)).state.cents == 7
    [step] = operator.advance(operator.resume("a"))
    assert step.run.status == "in_doubt" and step.error.endswith("bodies.py:7)")
    assert operator.resolve("a", True, {}, False, Wait()).status == "done"

with Operator(folder.load(load([spec])), db) as operator:
    assert not list(operator.advance(operator.start({}, "b")))
    assert "is due" in refusal(CannotRun, operator.resume, "b")

failing = "next: [{when: 'rates[kind] > 1', to: review}, {to: failed}]"
spec.write_text(spec.read_text().replace("next: review", failing))
assert "shop.py is changed" in refusal(StaleCode, folder.load, load([spec]))
*_, last = Walk(load([spec]).asked[0].graph, {}).positions(lambda question: None)
assert "KeyError" in last.run.error
spec.write_text("start: nowhere")
assert "has errors" in refusal(CannotRun, folder.load, load([spec]))
assert not logging.getLogger("gen").handlers
"""


@pytest.mark.parametrize("nodes", ["bodies:Sync", "bodies:Async"])
def test_the_layer_operates_a_run_and_prints_nothing(tmp_path, gen, nodes):
    write(tmp_path, {"specs/shop.yaml": SPEC, "bodies.py": BODIES, "use.py": PROGRAM})
    assert gen("build").code == 0
    result = run(sys.executable, "use.py", nodes, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def walking(spec, *answers):
    left = iter(answers)
    return Walk(passed(spec)[0].graph, {}).positions(lambda _: next(left, None))


def test_walks_of_different_designs_overlap_and_leave_nothing_imported():
    path = list(sys.path)
    capstone = walking(CAPSTONE, "approval", "approve")
    assert next(capstone).run.current == "research"
    *_, waiting = walking(RETRIEVAL, "ask")
    *_, done = capstone
    assert (waiting.run.current, done.run.status) == ("retrieving", "done")
    assert sys.path == path and not [x for x in sys.modules if "_gen_walk" in x]


def test_a_fault_of_the_chooser_is_not_taken_for_a_failure_of_the_node():
    with pytest.raises(CannotRun, match="`review` needs a choice"):
        list(walking(CAPSTONE, "publish"))
    with pytest.raises(ZeroDivisionError):
        list(Walk(passed(CAPSTONE)[0].graph, {}).positions(lambda _: 1 / 0))
