"""Standard types, messages and awkward objects pass through every driver unchanged."""

from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from tests.support import build
from tests.values import classes as c

SPEC = """
    name: keeper
    types:
      Message: langchain_core.messages:BaseMessage
      Turn: langchain_core.messages:AnyMessage
      Holder: tests.values.classes:Holder
    state:
      messages: {type: "list[Message]", reducer: add}
      turns: {type: "list[Turn]", default: []}
      held: {type: Holder | None, default: null}
      times: {type: "list[datetime]", default: []}
      total: {type: Decimal, reducer: add}
      spent: {type: timedelta, reducer: add}
      raw: {type: "dict[int, bytes]", reducer: merge}
    start: write
    on_error: failed
    nodes:
      write: {writes: [messages, held, times], next: count}
      count: {each: {in: times}, writes: [total, spent, raw], next: tip}
      tip:
        call: {graph: tipper, input: {total: total}, output: {total: total}}
        next: wait
      wait: {on: {go: {when: total == 0.3, to: read, writes: [turns]}}}
      read: {terminal: success}
      failed: {terminal: failure, body: false}
"""
TIPPER = """
    name: tipper
    state: {total: {type: Decimal, reducer: add}}
    start: add
    on_error: failed
    nodes:
      add: {writes: [total], terminal: success}
      failed: {terminal: failure, body: false}
"""


def test_what_a_body_wrote_is_what_a_later_one_reads(drive):
    held, seen = c.Holder([*c.PARTS, *c.OBJECTS]), []
    times = [c.TWICE.replace(fold=0), c.TWICE]
    # No cache holds this zone, so whoever reads it first must load it.
    held.when = c.TWICE.replace(tzinfo=ZoneInfo.no_cache("Asia/Tokyo"))
    nodes = SimpleNamespace(
        write=lambda state: {"messages": c.MESSAGES, "held": held, "times": times},
        count=lambda state, item: {
            "total": Decimal("0.10"),
            "spent": timedelta(hours=1),
            "raw": {item.fold: item.tzname().encode()},
        },
        tip=SimpleNamespace(add=lambda state: {"total": Decimal("0.1")}),
        read=seen.append,
    )
    module = build(SPEC, TIPPER)
    runs = drive(module, nodes)
    run = runs.send(runs.start(), "go", {"turns": c.MESSAGES})
    assert (run.status, run.error, run.rejected) == ("done", "", None)
    for state in (*seen, run.state):
        kept = [[*state.messages], [*state.turns], state.held, [*state.times]]
        assert c.observe(kept) == c.observe([c.MESSAGES, c.MESSAGES, held, times])
        assert (str(state.total), state.spent) == ("0.30", timedelta(hours=2))
        assert state.raw == {0: b"CEST", 1: b"CET"}
