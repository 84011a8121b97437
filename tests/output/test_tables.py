"""The code that is generated for timers, groups, assignments and error classes."""

import ast
import inspect
import typing
from datetime import UTC, datetime, timedelta

import pytest

from gen.emit import emit
from gen.emit.python.stub import stub
from tests.support import ROOT, build, edit, only_finding, passed, rules, succeed, write
from tests.tools import assert_clean

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
NAIVE = NOON.replace(tzinfo=None)
ORDER = """
    name: order
    allow: {missing-approval: test}
    events:
      note: {text: str, weight: {type: int, default: 1, doc: How much it counts.}}
    state:
      order_id: {type: str, default: o1, reducer: const}
      notes: {type: int, default: 0}
      tries: {type: int, default: 0}
      reason: {type: str, default: ""}
      charged: bool
    start: unpaid
    on_error: failed
    on:
      halt: [{when: notes > 5, to: failed, set: {reason: "'halted'"}}]
    nodes:
      unpaid:
        doc: "No money has moved.\\n# type: ignore"
        after: {delay: 14d, to: failed, set: {reason: "'late'"}}
        on_exit: {tries: 0}
        on:
          note: [{when: event.weight > 0, set: {notes: notes + event.weight}}]
        nodes:
          cart: {on: {pay: charge, quit: {to: failed, writes: [reason]}}}
          charge:
            irreversible: {guard: charged, idempotent: true, key: order_id, reset: dunning}
            timeout: 2m
            retry:
              {attempts: 3, backoff: 500ms, max_backoff: 1h, jitter: true, only: [OSError], never: [PermissionError]}
            on_error: {"json:JSONDecodeError": dunning, TimeoutError: dunning, else: failed}
            next: paid
          dunning:
            limit: {max: 3, else: failed}
            on_enter: {tries: tries + 1}
            after: {delay: [90s, 36h, 7d], to: charge}
      paid: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
HOSTILE = """
    name: hostile
    allow: {no-failure-path: test}
    types:
      Wait: {Wait: int}
      tick: [a]
      After: {}
      TIMERS: [b]
      Now: [c]
      AnyEvent: [d]
      Send: [e]
      runner: [f]
      Day: [g]
      Sets: [h]
      overload: [i]
      NotRequired: [j]
      GoOnValues: [k]
    events:
      go on: {str: str, int: {type: int, default: 0}, Wait: Wait, mro: "list[tick]"}
      go_on: {self: Decimal, Decimal: {type: Decimal, default: "1"}, Literal: Now}
      class: {dict: "dict[int, bytes]", object: {type: "float | None", default: null}}
      "1": {}
    state:
      now: {type: "datetime | None", default: null}
      timedelta: {type: timedelta, default: 90s}
      datetime: {type: int, default: 0}
    start: tick
    nodes:
      tick:
        doc: '\"\"\" # noqa'
        after: {until: now, to: done}
        on_enter: {datetime: datetime + 1}
        nodes:
          after:
            after: {delay: timedelta, to: Wait}
            on:
              go on: [{when: event.str == 'x' and event.int > 0, to: Wait, writes: [now]}]
              go_on: [{when: event.self > event.Decimal, set: {datetime: 1}}]
              class: {to: Wait, set: {datetime: len(event.dict)}}
              "1": done
              a b: done
          Wait: {after: {delay: 1d, to: done}}
      done: {terminal: success, body: false}
"""
FIELD_EVENT = """
    name: tick
    kind: machine
    events: {go: {event: int}}
    state: {event: {type: int, default: 1}, now: {type: int, default: 0}}
    start: a
    nodes:
      a: {on: {go: [{when: event > 1, to: b, writes: [event], set: {now: event}}]}}
      b: {terminal: success}
"""
CALLER = """
    name: caller
    allow: {no-failure-path: test}
    start: checks
    nodes:
      checks:
        nodes:
          both:
            parallel:
              legal: {call: {graph: tick, input: {event: 2}}}
              billing: {call: {graph: order}}
              own: {doc: A plain branch.}
            next: done
      done: {terminal: success}
"""


LISTS = """
    name: lists
    kind: machine
    events: {add: {more: "list[int]", one: "int | None"}}
    state:
      items: {type: "list[int]", default: [1]}
      spare: {type: "list[int] | None", default: [9]}
      size: {type: int, default: 0}
    start: a
    nodes:
      a:
        on:
          add:
            - when: event.one is not None and spare and len(items + spare) > 1
              set:
                items: (items + [event.one + 1] + event.more + spare)[-4:]
                size: len([] + event.more[:1] + items)
          stop: b
      b: {terminal: success}
"""


def source(*specs):
    return inspect.getsource(build(*specs))


def test_the_new_keys_give_clean_code_and_clean_stubs(tmp_path):
    verdicts = passed(ORDER, HOSTILE, FIELD_EVENT, CALLER, ZONES, LISTS)
    graphs = {verdict.graph.name: verdict.graph for verdict in verdicts}
    write(tmp_path / "out", emit(verdicts, ["temporal"]))
    stubs = {f"{k}_bodies.py": stub(g, graphs, "out") for k, g in graphs.items()}
    write(tmp_path, stubs)
    assert_clean(tmp_path, "out", *stubs)
    script = (
        "from out import caller; from caller_bodies import nodes\n"
        "print(caller.advance(caller.start(), nodes).error)"
    )
    assert "write `own`" in succeed("python", "-c", script, cwd=tmp_path)


def test_an_inherited_row_has_one_function_of_each_sort():
    functions = [x.name for x in ast.parse(source(ORDER)).body if hasattr(x, "name")]
    assert [name for name in functions if "note_" in name or "halt" in name] == [
        "_unpaid_note_stays",
        "_set_unpaid_note_stays",
        "_any_halt_to_failed",
        "_set_any_halt_to_failed",
    ]
    rows = {k: to for k, to in build(ORDER).TRANSITIONS.items() if k[1] == "note"}
    assert [(k[0], to) for k, to in rows.items()] == [("cart", None), ("dunning", None)]


def test_lists_are_joined_in_order():
    lists = build(LISTS)
    state = lists.step(lists.start(), "add", {"more": [3, 4], "one": 1}).state
    assert (state.items, state.size) == ([2, 3, 4, 9], 2)


def test_durations_read_as_the_spec_counts_them():
    text, timers = source(ORDER), build(ORDER).TIMERS
    assert "delay=14 * _DAY" in text and "delay=(90, 36 * _HOUR, 7 * _DAY)" in text
    assert list(timers) == ["unpaid", "dunning"]
    assert timers["unpaid"].delay == timedelta(days=14).total_seconds()
    assert timers["dunning"].delay == (90, 36 * 3600, 7 * 86400)
    body = build(ORDER)._BODIES["charge"]
    assert (body.timeout, body.backoff, body.max_backoff) == (120, 0.5, 3600)


def test_the_doc_of_a_group_is_in_the_module():
    assert '#: `unpaid`: No money has moved.\n    #: (#) type: ignore\n    "cart"' in (
        source(ORDER)
    )


def test_only_a_field_that_nothing_else_writes_cannot_be_preset():
    order = build(ORDER)
    assert order.start(order.State(reason="given")).state.reason == "given"
    for name in ("notes", "tries"):
        with pytest.raises(ValueError, match=name):
            order.start(order.State(**{name: 1}))


def test_a_type_of_the_spec_wins_over_a_new_name_of_the_module():
    hostile = build(HOSTILE)
    assert hostile.Wait(Wait=1).Wait == 1
    assert typing.get_args(hostile.tick) == ("a",)
    run = hostile.start(now=NOON)
    assert isinstance(run.waits[0], hostile.Wait_)
    assert hostile.tick_(run, NOON + timedelta(seconds=90)).current == "Wait"
    assert list(hostile.TIMERS_) == ["tick", "after", "Wait"]
    stayed = hostile.step(run, "go_on", {"self": "2", "Literal": "c"}, now=NOON)
    values = {"str": "x", "int": 1, "Wait": {"Wait": 1}, "mro": ["a"]}
    assert stayed.rejected is None
    assert hostile.step(run, "go on", values, now=NOON).current == "Wait"


def test_a_field_a_node_or_a_graph_leaves_the_new_names_alone():
    caller, child = build(CALLER, FIELD_EVENT, ORDER), build(FIELD_EVENT)
    assert caller.tick(caller.start()).current == "both"
    assert {"go", "note", "pay"} <= set(typing.get_args(caller.Event))
    assert child.step(child.start(), "go", {"event": 5}).state.now == 5


ZONES = """
    name: zones
    kind: machine
    types:
      Parcel: {sent: datetime, seen: datetime}
    state:
      due: {type: "datetime | None", default: null}
      promised: datetime
      placed: datetime
      parcel: Parcel
      born: datetime
      packed: datetime
      grace: {type: timedelta, default: 1d}
    start: a
    nodes:
      a: {on_exit: {promised: placed + grace}, on: {go: b, skip: d}}
      d: {on_enter: {due: parcel.sent}, on: {go: c, guess: {set: {due: born}}}}
      b:
        on_enter: {due: promised}
        on: {go: c, repack: {set: {parcel: "{'sent': packed, 'seen': born}"}}}
      c: {after: {until: due, to: end}, on: {go: end}}
      end: {terminal: success}
"""


@pytest.mark.parametrize("name", ["promised", "placed", "sent", "packed"])
def test_whatever_an_until_is_worked_out_from_needs_a_zone(name):
    zones = build(ZONES)

    def state(**changed):
        given = dict.fromkeys(["promised", "placed", "sent", "packed"], NOON) | changed
        parcel = zones.Parcel(sent=given.pop("sent"), seen=NAIVE)
        return zones.State(**given, parcel=parcel, born=NAIVE)

    run = zones.step(zones.step(zones.start(state()), "go"), "go", now=NOON)
    assert run.due_at == NOON + timedelta(days=1)
    with pytest.raises(ValueError, match=f"`{name}`.*no time zone"):
        zones.start(state(**{name: NAIVE}))


def test_a_naive_default_that_an_until_depends_on_is_a_finding():
    naive = 'placed: {type: datetime, default: "2026-03-01T12:00"}'
    finding = only_finding(edit(ZONES, "placed: datetime", naive))
    assert "`placed`" in finding.message and "time zone" in finding.message
    assert not rules(edit(ZONES, "born: datetime", naive.replace("placed", "born")))


@pytest.mark.parametrize(
    "name, lines", [("capstone", 261), ("dice_router", 293), ("retrieval", 149)]
)
def test_the_first_examples_stay_short(name, lines):
    assert (ROOT / "generated" / f"{name}.py").read_text().count("\n") <= lines
