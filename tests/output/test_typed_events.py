"""What mypy and pyright catch in the events that a program sends."""

import json
import re
import sys

import pytest

from gen.emit import emit
from tests.support import need, passed, run, write
from tests.tools import assert_clean, mypy

SHOP = """
    name: shop
    allow: {no-failure-path: test, unbounded-wait: test}
    types:
      Address: {street: str}
      Speed: [slow, fast]
    events:
      refund: {amount: Decimal, note: {type: str, default: ""}}
      hurry: {speed: {type: Speed, default: fast}}
      move: {to: Address, days: "list[date]", boxes: "dict[int, UUID | None]"}
      sign: {name: str}
    state:
      asked: {type: Decimal, default: "0"}
      reason: {type: str, default: ""}
    start: open
    nodes:
      open:
        on:
          refund: {set: {asked: event.amount}, writes: [reason]}
          hurry: open
          move: open
          sign: open
          close: {to: review, writes: [reason]}
      review: {call: {graph: middle}, next: closed}
      closed: {terminal: success, body: false}
"""
MIDDLE = """
    name: middle
    allow: {no-failure-path: test}
    start: ask
    nodes:
      ask: {call: {graph: desk}, next: done}
      done: {terminal: success, body: false}
"""
DESK = """
    name: desk
    allow: {no-failure-path: test}
    types: {ApproveValues: [taken]}
    events:
      approve: {by: str}
      sign: {initials: str}
    start: confirm
    nodes:
      confirm: {on: {approve: done, sign: done, reject: done}}
      done: {terminal: success, body: false}
"""
HEAD = """\
import asyncio
from datetime import date
from decimal import Decimal

from out import shop, shop_temporal

async def program(
    run: shop.Run,
    runner: shop.Runner,
    later: shop.AsyncRunner,
    remote: shop_temporal.Runner,
    text: str,
    known: shop.Event,
    form: dict[str, object],
) -> None:
    asyncio.create_task(later.send("1", "hurry"))
    asyncio.create_task(remote.send("1", "hurry"))
    runner.send(id="1", event="sign", values={"name": "x"}, advance=False)
    runner.get("1").state.asked.quantize(Decimal(1))
    shop.step(run, "refund", {"amount": 1}, now=None).state.aksed  # wrong
"""
SENT = """\
"refund", {"amount": Decimal(1)}
"refund", {"amount": "800.00", "note": "late", "reason": "x"}, at="open", version=1
"refund"  # wrong
"refund", {}  # wrong
"refund", {"note": "late"}  # wrong
"refund", {"amuont": "1"}  # wrong
"refund", {"amount": "1", "ntoe": "late"}  # wrong
"refund", {"amount": None}  # wrong
"refund", {"amount": "1", "reason": 2}  # wrong
"refnud", {"amount": "1"}  # wrong
"hurry"
"hurry", {"speed": "slow"}
"hurry", {"speed": "slwo"}  # wrong
"move", {"to": shop.Address(street="x"), "days": [date.min], "boxes": {1: None}}
"move", {"to": {"street": "x"}, "days": ["2026-01-01"], "boxes": {"1": "00"}}
"move", {"to": "x", "days": [], "boxes": {}}  # wrong
"close"
"close", form
"close", {"reason": "x"}
"approve", {"by": "x"}
"approve"  # wrong
"approve", {"name": "x"}  # wrong
"reject"
"sign", {"name": "x"}
"sign", {"initials": "x"}
"sign", {}  # wrong
shop.events(run)[0]
shop.events(run)[0], form
shop.AnyEvent(known), form
text  # wrong
"""
SENDERS = (
    "shop.step(run, ",
    'runner.send("1", ',
    'await later.send("1", ',
    'await remote.send("1", ',
)


def program():
    lines = [HEAD]
    for sender in SENDERS:
        for line in SENT.splitlines():
            arguments, mark, remark = line.partition("  #")
            lines.append(f"    run = {sender}{arguments}){mark}{remark}")
        lines.append(f"    if shop.is_event(text): run = {sender}text, form)")
    return "\n".join([*lines, ""])


def mypy_errors(folder):
    found = re.findall(r"program.py:(\d+): error", mypy(folder, "program.py").stdout)
    return set(map(int, found))


def pyright_errors(folder):
    need("node")
    command = ("pyright", "--outputjson", "--pythonpath", sys.executable, "program.py")
    report = run(*command, cwd=folder, env={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"})
    found = json.loads(report.stdout)["generalDiagnostics"]
    return {x["range"]["start"]["line"] + 1 for x in found if x["severity"] == "error"}


@pytest.mark.parametrize("errors", [mypy_errors, pyright_errors])
def test_every_sender_is_typed_for_each_event(tmp_path, errors):
    write(tmp_path / "out", emit(passed(SHOP, MIDDLE, DESK), ["temporal"]))
    write(tmp_path, {"program.py": program()})
    lines = dict(enumerate(program().split("\n"), 1))
    wrong = [line for line in lines.values() if "# wrong" in line]
    assert [lines[number] for number in sorted(errors(tmp_path))] == wrong


def test_typed_events_are_clean_with_and_without_runners(tmp_path):
    verdicts = passed(SHOP, MIDDLE, DESK)
    write(tmp_path / "both", emit(verdicts, ["temporal"]))
    write(tmp_path / "remote", emit(verdicts, ["temporal"], runner=False))
    write(tmp_path / "neither", emit(verdicts, runner=False))
    assert_clean(tmp_path, *(x.relative_to(tmp_path) for x in tmp_path.glob("*/*.py")))
