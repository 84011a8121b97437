"""Timers, event values and waits in called graphs, at the command line."""

import json
import shutil
import sys

import pytest

from tests.cli.test_operating import converse, printed
from tests.operate.test_marked_runs import marked
from tests.output.designs import AGENT, ORDER, PLAYER, TOOL
from tests.support import edit, succeed, write

BODIES = """
import os

def think(state):
    return {"calls": ["ls", "rm", "cat"]}

class use:
    def send(state, key):
        if os.environ.get("DIE"):
            os._exit(9)
        with open("sent", "a") as file:
            file.write(f"{state.call} by {state.who}\\n")
"""
START = ("run", "specs/agent.yaml", "--nodes", "bodies", "--id", "a")
# The deadline is a field, so that a test can put it in the past.
OFFER = """
events:
  bid: {amount: Decimal, note: {type: str, default: none}}
state:
  closes: {type: datetime, reducer: const}
  best: {type: Decimal, default: "0"}
  late: {type: bool, default: false}
start: open
on_error: failed
nodes:
  sale:
    after: {until: closes, to: settle, set: {late: "True"}}
    nodes:
      open:
        after: {delay: 30d, to: settle}
        on: {bid: {when: event.amount > best, set: {best: event.amount}}}
  settle:
    on_error: {KeyError: done, else: failed}
    next: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


@pytest.fixture
def do(gen, tmp_path):
    specs = {"agent": AGENT, "tool": TOOL, "offer": OFFER}
    write(tmp_path, {f"specs/{name}.yaml": text for name, text in specs.items()})
    write(
        tmp_path, {"bodies.py": BODIES + "\ndef settle(state):\n    raise KeyError\n"}
    )
    assert (built := gen("build")).code == 0, built.text
    return lambda *words, **options: gen(*words, process=True, **options)


def offer(do, year):
    closes = f"closes={year}-01-01T00:00:00+00:00"
    words = ("--nodes", "bodies", "--id", "o", "--set", closes, "--json")
    return json.loads(do("run", "specs/offer.yaml", *words).out)


@pytest.mark.parametrize(
    ("specs", "choices", "path"),
    [
        ([ORDER], "after:unpaid", "awaiting_payment release"),
        ([ORDER], "pay,error", "charge release"),
        ([ORDER], "pay,after", "charge ship delivered closed"),
        (
            [ORDER],
            "pay" + ",Declined,after" * 3 + ",Declined",
            "dunning charge release",
        ),
        ([ORDER], "pay,Declined,abandon", "dunning release"),
        ([ORDER], "pay,request_refund,finance,approve", "refund record delivered"),
        ([PLAYER], "power,turn,stay,play,pause,ping,after", "playing paused stopped"),
        ([AGENT, TOOL], "TimeoutError", "think slow"),
        ([AGENT, TOOL], "edit,approve", "use use[0]/confirm use[0]/send done"),
        ([AGENT, TOOL], "ok,after", "use[0]/confirm use[0]/skipped done"),
        (
            [AGENT, edit(TOOL, "reject: skipped", "reject: failed")],
            "reject,TimeoutError",
            "use[0]/failed slow",
        ),
    ],
)
def test_a_walk_chooses_timers_stays_classes_and_called_waits(
    tmp_path, gen, specs, choices, path
):
    write(tmp_path, {f"s{index}.yaml": spec for index, spec in enumerate(specs)})
    result = gen("run", "s0.yaml", "--choose", choices, "--json")
    assert (result.code, result.err) == (0, "")
    assert " ".join(json.loads(result.out)["path"]).endswith(path)


def test_a_walk_that_stops_in_a_called_graph_says_where(tmp_path, gen):
    write(tmp_path, {"agent.yaml": AGENT, "tool.yaml": TOOL})
    data = json.loads(gen("run", "agent.yaml", "--json").out)
    assert (data["status"], data["current"]) == ("waiting", "use")
    assert (data["at"], data["events"][-1]) == ("use[0]/confirm", "after")


def test_a_walk_works_out_assignments_and_fires_a_deadline_once(tmp_path, gen):
    spec = """
    allow: {unbounded-wait: x, no-failure-path: x}
    state: {n: {type: int, default: 0}}
    start: a
    nodes:
      g:
        after: {delay: 1h, to: b}
        nodes:
          a: {on: {go: b}}
          b: {on: {add: [{when: n < 2, set: {n: n + 1}}, {to: out}]}}
      out: {on: {again: g, stop: end}}
      end: {terminal: success, body: false}
    """
    write(tmp_path, {"s.yaml": spec})

    def walked(choices):
        data = json.loads(gen("run", "s.yaml", "--choose", choices, "--json").out)
        return data["current"], data["events"]

    assert walked("go") == ("b", ["add", "after:g"])
    assert walked("after:g,add,add") == ("b", ["add"])
    assert walked("after:g,add,add,add,again") == ("a", ["go", "after:g"])
    preset = gen("run", "s.yaml", "--set", "n=2")
    assert preset.code == 2 and "cannot be preset" in preset.err


def test_each_wait_is_shown_and_answered_from_one_view(do, tmp_path):
    result = do(*START)
    assert "use[1]/confirm asks you to approve (its timer is due at 20" in result.out
    assert (
        "):\n  call: rm\n  gen runs send a approve --at 'use[1]/confirm'" in result.out
    )
    assert "`approve` needs --set by=VALUE (str), and also takes" in result.out
    ls, rm, cat = (printed(result)[index : index + 3] for index in (0, 3, 6))
    vague = do("runs", "send", "a", "reject")
    assert vague.code == 2 and "3 waits: give --at `use[0]/confirm`" in vague.err
    assert "did you mean `by`?" in do(*cat[0], "--set", "bye=x").err
    assert do(*cat[0]).code == 1 and not (tmp_path / "sent").exists()
    assert do(*cat[0], "--set", "by=7").code == 0
    assert do(*rm[1], "--set", "call=rm -i").code == 0
    stale = do(*rm[0], "--set", "by=me")
    assert stale.code == 1 and "began or changed" in stale.out
    assert "  call: rm -i\n" in stale.out and do(*ls[2]).code == 0
    last = do("runs", "send", "a", "approve", "--set", "by=me", "--nodes", "bodies")
    assert "is done" in last.out
    assert (tmp_path / "sent").read_text() == "cat by 7\nrm -i by me\n"


def test_waits_are_listed_and_shown_with_or_without_the_spec(do, gen, tmp_path):
    do(*START)
    answer = ("--at", "use[0]/confirm", "--set", "by=me", "--nodes", "bodies")
    assert do("runs", "send", "a", "approve", *answer, env={"DIE": "1"}).code == 9
    live = json.loads(do("runs", "resume", "a", "--json").out)
    shown = json.loads(gen("runs", "show", "a", "--json").out)
    assert [(x["at"], x["status"], x["covered"]) for x in shown["waits"]] == [
        ("use[0]/send", "in_doubt", {}),
        ("use[1]/confirm", "waiting", {"call": "rm"}),
        ("use[2]/confirm", "waiting", {"call": "cat"}),
    ]
    for key in ("version", "error", "due_at"):
        assert shown[key] == live[key]
    assert "event approve at use[0]/confirm with by" in gen("runs", "show", "a").out
    assert "style c_tool_confirm" in gen("diagram", "--run", "a").out

    shutil.move(tmp_path / "specs", tmp_path / "away")
    assert "use[0]/send and 2 more  20" in gen("runs", "list").out
    [listed] = json.loads(gen("runs", "list", "--json").out)
    assert [x["due_at"] for x in listed["waits"]] == [
        x["due_at"] for x in live["waits"]
    ]
    bare = gen("runs", "show", "a")
    assert "  call: cat\n" in bare.out and "send a EVENT --at 'use[2]" in bare.out
    shutil.move(tmp_path / "away", tmp_path / "specs")
    assert "is waiting" in do(*printed(bare)[0]).out


def test_a_branch_is_answered_by_the_path_that_was_shown(do, gen, tmp_path):
    each = "each: {in: calls}, call: {graph: tool, input: {call: item}}"
    call = "{call: {graph: tool, input: {call: \"'x'\"}}}"
    spec = edit(AGENT, each, f"parallel: {{a-1: {call}, b: {call}}}")
    write(tmp_path, {"specs/agent.yaml": spec})
    write(tmp_path, {"bodies.py": BODIES + "from types import SimpleNamespace\n"})
    with (tmp_path / "bodies.py").open("a") as file:
        file.write("use = SimpleNamespace(a_1=use, b=use)\na_1 = b = use.b\n")
    gen("build")
    assert "use[a-1]/confirm asks" in do(*START).out
    rejections = [x for x in printed(gen("runs", "show", "a")) if "reject" in x]
    assert "use[a-1]/confirm" in rejections[0] + rejections[1]
    assert [do(*words).code for words in rejections] == [0, 0]
    assert "done" in gen("runs", "list").out


def test_on_a_terminal_a_wait_is_chosen_and_its_values_are_asked_for(do, tmp_path):
    code, rest = converse(
        tmp_path,
        START,
        ("? [use[0]/confirm] ", "use[2]/confirm\n"),
        ("call: cat", ""),
        ("reject? ", "approve\n"),
        ("by (str): ", "\n"),
        ("`approve` needs `by`", "me\n"),
        ('note (str, empty for ""): ', "\n"),
        ("? [use[0]/confirm] ", "\n"),
        ("reject? ", "reject\n"),
        ("call: rm", "\x04"),
    )
    assert code == 0 and "--at 'use[1]/confirm'" in rest
    assert (tmp_path / "sent").read_text() == "cat by me\n"


def test_a_script_answers_the_waits_in_order(do):
    assert (
        "is done" in do(*START, "--choose", "reject,use[2]/confirm,reject,reject").out
    )


def test_an_events_values_are_typed_and_a_timer_that_is_not_due_is_left(do):
    assert offer(do, 2999)["commands"][-1].startswith("gen runs resume o")
    bad = do("runs", "send", "o", "bid", "--set", "amount=lots")
    assert bad.code == 2 and "`amount`" in bad.err
    do("runs", "send", "o", "bid", "--set", "amount=0.10")
    later = json.loads(do("runs", "resume", "o", "--json").out)
    assert (later["status"], later["state"]["best"]) == ("waiting", "0.10")


def test_resume_fires_what_is_due_and_calls_no_body_without_nodes(do, gen, tmp_path):
    program = """
from datetime import UTC, datetime
import bodies
from generated import offer
then = datetime(2001, 1, 1, tzinfo=UTC)
runner = offer.Runner(bodies, "runs.db", clock=lambda: then)
runner.start(offer.State(closes=then.replace(day=2)), id="o")
"""
    succeed(sys.executable, "-c", program, cwd=tmp_path)
    late = do("runs", "send", "o", "bid", "--set", "amount=1")
    assert late.code == 1 and "its timer was due at 2001" in late.out
    assert [words[1] for words in printed(late)] == ["resume"]
    fired = do("runs", "resume", "o")
    assert "time is up  late=true" in fired.out and "is ready at settle" in fired.out
    assert "is done" in do("runs", "resume", "o", "--nodes", "bodies").out
    assert "deadline of sale fired at open -> settle" in gen("runs", "show", "o").out
    assert marked(gen("diagram", "--run", "o")) == {
        ("start", "open", ""),
        ("open", "settle", "at closes set late = True"),
        ("settle", "done", "on KeyError"),
    }


def test_a_new_run_goes_past_a_timer_that_is_due_at_once(do):
    report = offer(do, 2001)
    assert [step["kind"] for step in report["steps"]] == ["timer", "node"]
    assert report["status"] == "done"
