"""A finding's counterexample: how it is told, and the command that replays it."""

import json
import shlex

import pytest

from tests.cli.replaying import replays
from tests.support import CAPSTONE, edit, run, write

SHOP = """
allow: {unbounded-wait: x}
events:
  ask: {amount: Decimal, by: str}
state:
  total: {type: Decimal, reducer: const}
  order: {type: UUID, reducer: const}
  asked: {type: Decimal, default: "0"}
  refunded: {type: Decimal, default: "0"}
start: charge
on_error: failed
rules:
  paid_first: {never: ship, until: charge}
  not_overpaid: {always: refunded <= total}
nodes:
  charge: {on_error: {"shop.errors:Declined": dunning, else: failed}, next: ship}
  dunning: {after: {delay: 1d, to: ship}}
  ship: {next: open}
  open:
    on:
      close: closed
      ask: [{when: 0 < event.amount <= total, to: refund, set: {asked: event.amount}}]
  refund: {body: false, on_enter: {refunded: refunded + asked}, next: open}
  closed: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
ENDS = {
    "bad": {"terminal": "failure", "body": False},
    "good": {"terminal": "success", "body": False},
}
WAIVED = ["unreachable", "no-way-out", "no-failure-path", "missing-approval"]
WAIVED += ["unbounded-wait", "unbounded-loop"]
NEVER_BAD = {"never": "bad"}
IMPORTED = {"Thing": "not_written_yet:Thing"}
ZERO = {"type": "int", "default": 0}


def design(nodes, rule=NEVER_BAD, **more):
    """It starts at `a`, and has one rule, `r`."""
    allow = dict.fromkeys(WAIVED, "x")
    spec = {"allow": allow, "start": "a", "rules": {"r": rule}, "nodes": nodes | ENDS}
    return json.dumps(spec | more)


def bad_if(condition):
    return [{"when": condition, "to": "bad"}, {"to": "good"}]


def choice(condition, **more):
    return {"body": False, "next": bad_if(condition), **more}


@pytest.fixture
def replay(tmp_path, gen):
    """The one finding that has an example, and its replay."""

    def replayed(spec, **others):
        write(tmp_path, {"s.yaml": spec} | {f"{k}.yaml": x for k, x in others.items()})
        [(finding, walk)] = replays(gen, tmp_path, "s.yaml")
        return finding, walk

    return replayed


def test_a_finding_tells_its_run_and_the_shell_replays_it(tmp_path, gen):
    write(tmp_path, {"my specs/shop.yaml": SHOP})
    out = gen("check", "my specs").out
    assert (
        "   = path: charge -> dunning -> ship\n"
        "   = for example:\n"
        '       1. the run starts with total = "0" -> charge\n'
        "       2. charge fails with Declined -> dunning\n"
        "       3. dunning waits, and its timer fires after 1d -> ship\n"
    ) in out
    first, second = [x.strip() for x in out.splitlines() if "gen run " in x]
    assert first.endswith("--choose charge=Declined,after")
    assert run("sh", "-c", first, cwd=tmp_path).stdout.endswith(
        "-> ship\n"
        "   the rule `paid_first` is broken: `ship` is entered before `charge`\n"
        "ready at ship: `charge` raised Declined: chosen in the walk\n"
        "path: charge -> dunning -> ship\n"
    )
    assert "order" not in second and "by" not in second
    [*_, broken] = json.loads(gen(*shlex.split(second)[1:], "--json").out)["broken"]
    values = {name: float(value) for name, value in broken["values"].items()}
    assert (broken["rule"], broken["at"]) == ("not_overpaid", "refund")
    assert values["refunded"] > values["total"] and not broken["assumed"]
    notes = gen("check", "my specs", "--format", "github").out.splitlines()
    assert "%0A  2. charge fails with Declined" in notes[0] and notes[0].endswith(first)
    assert first in gen("build", "my specs").out


ONCE = {"irreversible": {"guard": "did"}, "allow": {"repeated-effect": "x"}}
CASES = {
    "a body's value, past its reducer": (
        design(
            {"a": {"writes": ["n"], "next": bad_if("n == 7")}},
            state={"n": {"type": "int", "default": 2, "reducer": "mine:combine"}},
        ),
        "a bad",
    ),
    "a record": (
        design(
            {"a": {"writes": ["p"], "next": bad_if("p is not None and p.x > 3")}},
            types={"P": {"x": "int", "y": "str"}},
            state={"p": {"type": "P | None", "default": None}},
        ),
        "a bad",
    ),
    "a goto to a group": (
        design({"a": {"goto": ["good", "g"]}, "g": {"nodes": {"b": {"next": "bad"}}}}),
        "a b bad",
    ),
    "a failure on the second visit": (
        design(
            {
                "a": {
                    "on_enter": {"n": "n + 1"},
                    "next": "a",
                    "limit": {"max": 3, "else": "good"},
                    "on_error": "b",
                },
                "b": choice("n == 2"),
            },
            state={"n": ZERO},
        ),
        "a a b bad",
    ),
    "a failure with no edge": (
        design({"a": {"next": "good"}}, {"eventually": "a"}),
        "a",
    ),
    "a terminal's body": (
        design({"a": {"terminal": "success"}}, {"never": {"done": "a"}}),
        "a",
    ),
    "a condition that raises": (
        design({"a": {**choice("6 // n > 9"), "on_error": "bad"}}, state={"n": "int"}),
        "a bad",
    ),
    "a timer's set that raises": (
        design(
            {
                "a": {
                    "after": {"delay": "1s", "to": "good", "set": {"m": "1 // n"}},
                    "on_error": "bad",
                }
            },
            state={"n": "int", "m": ZERO},
        ),
        "a bad",
    ),
    "a skipped step": (
        design(
            {"a": {**ONCE, "on_enter": {"n": "n + 1"}, "next": "b"}}
            | {
                "b": {
                    "body": False,
                    "next": [{"when": "n < 2", "to": "a"}, {"to": "bad"}],
                }
            },
            state={"n": ZERO, "did": "bool"},
        ),
        "a b a b bad",
    ),
    "stays": (
        design(
            {"a": {"on": {"add": {"set": {"n": "n + 1"}}, "go": bad_if("n == 2")}}},
            state={"n": ZERO},
        ),
        "a bad",
    ),
    "an event's writes, declared or not": (
        design(
            {
                "a": {"on": {"go": {"to": "b", "writes": ["n", "m"]}}},
                "b": choice("n == 5 and m == 9"),
            },
            events={"go": {"n": "int"}},
            state={k: {"type": "int", "default": 1, "reducer": "add"} for k in "nm"},
        ),
        "a b bad",
    ),
    "a deadline and a limit": (
        design(
            {
                "g": {
                    "after": {"delay": "1d", "to": "a"},
                    "nodes": {
                        "a": {
                            "limit": {"max": 1, "else": "bad"},
                            "after": {"delay": "1h", "to": "good"},
                        }
                    },
                }
            }
        ),
        "a bad",
    ),
    "each and parallel": (
        design(
            {
                "a": {"each": {"in": "items"}, "writes": ["n"], "next": "b"},
                "b": {"parallel": {"x": {}, "y": {}}, "on_error": "c", "next": "good"},
                "c": choice("n == 4"),
            },
            state={"items": "list[str]", "n": {**ZERO, "reducer": "add"}},
        ),
        "a b c bad",
    ),
    "nodes named like the walk's words": (
        design(
            {
                "a": {"next": "ok"},
                "ok": {"goto": ["error", "good"], "on_error": "good"},
                "error": {"next": "good", "on_error": "bad"},
            }
        ),
        "a ok error bad",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_step_replays_with_real_values(replay, case):
    spec, path = CASES[case]
    finding, walk = replay(spec)
    assert " ".join(walk["path"]) == path
    assert "assumed" not in json.dumps([finding["example"], walk["notes"]])
    assert [(x["rule"], x["assumed"]) for x in walk["broken"]] == [("r", False)]


def test_a_called_graph_that_waits_is_one_piece_of_work(replay):
    child = {"start": "w", "state": {"k": ZERO}, "allow": {"no-failure-path": "x"}}
    child["nodes"] = {"w": {"on": {"go": {"to": "good", "writes": ["k"]}}}}
    child["nodes"]["good"] = ENDS["good"]
    call = {"call": {"graph": "child", "output": {"n": "k"}}, "next": bad_if("n > 3")}
    _, walk = replay(design({"a": call}, state={"n": ZERO}), child=json.dumps(child))
    assert walk["path"] == ["a", "bad"]


@pytest.mark.parametrize(
    ("condition", "state"),
    [("thing.size > 3", {"thing": "Thing"}), ("x * x < 0.0", {"x": "float"})],
)
def test_what_the_checker_assumed_is_followed_and_said(replay, gen, condition, state):
    spec = design({"a": choice(condition)}, types=IMPORTED, state=state)
    finding, walk = replay(spec)
    assert finding["example"][-1]["assumed"] == [condition]
    assert f"assumed: `{condition}` holds" in [note["text"] for note in walk["notes"]]
    assert f"the checker cannot work out `{condition}`" in gen("check", "s.yaml").out


def test_a_rule_that_the_walk_cannot_work_out_is_broken_by_assumption(replay):
    rule = {"always": "thing.size > 3", "at": "good"}
    spec = design(
        {"a": {"next": "good"}}, rule, types=IMPORTED, state={"thing": "Thing"}
    )
    _, walk = replay(spec)
    assert [(x["at"], x["assumed"]) for x in walk["broken"]] == [("good", True)]


MURKY = {
    "an assignment from an imported value": design(
        {
            "a": {"next": [{"to": "b", "set": {"n": "thing.size"}}]},
            "b": choice("n == 3"),
        },
        types=IMPORTED,
        state={"thing": "Thing", "n": ZERO},
    ),
    "an event's imported value": design(
        {"a": {"on": {"go": bad_if("event.n > 1 and event.thing.size > 1")}}},
        types=IMPORTED,
        events={"go": {"n": "int", "thing": "Thing"}},
    ),
    "an event's value through the user's reducer": design(
        {"a": {"on": {"go": {"to": "b", "writes": ["n"]}}}, "b": choice("n == 5")},
        events={"go": {"n": "int"}},
        state={"n": {**ZERO, "reducer": "mine:combine"}},
    ),
    "a set that would really raise": design(
        {
            "a": {"body": False, "next": [{"to": "b", "set": {"n": "d['k']"}}]},
            "b": choice("n == 3"),
        },
        state={"d": "dict[str, int]", "n": ZERO},
    ),
    "a set that is taken to raise": design(
        {
            "a": {
                "body": False,
                "next": [{"to": "good", "set": {"n": "thing.size"}}],
                "on_error": "bad",
            }
        },
        types=IMPORTED,
        state={"thing": "Thing", "n": ZERO},
    ),
    "the text of an error": design(
        {"a": {"next": "good", "on_error": "b"}, "b": choice("why == 'boom'")},
        state={"why": "str"},
        error_field="why",
    ),
    "a float that is worked out earlier": design(
        {"a": choice("y < 0.0", on_enter={"y": "x * x"})},
        state={"x": "float", "y": {"type": "float", "default": 0}},
    ),
    "an always that would refuse the values": design(
        {"a": {"writes": ["x"], "next": bad_if("x == 1.0")}},
        state={"x": {"type": "float", "default": 9}},
        rules={"r": NEVER_BAD, "big": {"always": "x * x > 4.0"}},
    ),
    "an optional imported value": design(
        {"a": choice("thing is not None")},
        types=IMPORTED,
        state={"thing": {"type": "Thing | None", "default": None}},
    ),
    "any JSON": design({"a": choice("x == 'k'")}, state={"x": "Any"}),
    "an item of a list": design(
        {"a": choice("len(x) == 2 and x[1] == 7")}, state={"x": "list[int]"}
    ),
}


@pytest.mark.parametrize("case", MURKY)
def test_a_replay_keeps_to_its_path_where_values_cannot(replay, case):
    _, walk = replay(MURKY[case])
    assert walk["path"][-1] == "bad"


TEXTS = [
    'it\'s "so", $HOME `id` \\',
    "-x",
    "null",
    "1",
    " é 审 ",
    "a\nb\u202e",
    "a,,b={",
]


@pytest.mark.parametrize("text", TEXTS)
def test_the_users_text_stays_text(tmp_path, gen, text):
    name = text.replace("\n", "").replace("\u202e", "")
    spec = design(
        {
            "a": {"on": {name: "b"}},
            "b": {"writes": ["t"], "next": name},
            name: {"next": "good", "on_error": "c"},
            "c": choice(f"s == {text!r} and t == s"),
        },
        state={"s": "str | None", "t": {"type": "str", "default": ""}},
    )
    write(tmp_path, {"-it's $x/s.yaml": spec})
    out = gen("check", "--", "-it's $x").out
    [command] = [
        x.strip() for x in out.splitlines() if x.strip().startswith("gen run ")
    ]
    result = run("sh", "-c", f"{command} --json", cwd=tmp_path)
    assert json.loads(result.stdout)["path"] == ["a", "b", name, "c", "bad"]


def test_a_long_run_is_told_briefly(tmp_path, gen, replay):
    nodes = {f"n{i}": {"next": f"n{i + 1}"} for i in range(200)}
    nodes |= {"a": {"next": "n0"}, "n200": {"next": "bad"}}
    finding, walk = replay(design(nodes))
    assert finding["example"] == [] and len(walk["path"]) == 203
    assert finding["command"] == "gen run s.yaml --replay --choose n200=ok"
    assert "for example" not in gen("check", "s.yaml").out
    waits = {name: {"on": {"go": node["next"]}} for name, node in nodes.items()}
    finding, _ = replay(design(waits))
    assert [x["step"] for x in finding["example"]] == [*range(2, 22), *range(184, 204)]
    told = gen("check", "s.yaml").out.partition("for example:\n")[2]
    told = told.partition("= help")[0].strip().splitlines()
    assert len(told) == 13 and "(191 more)" in told[4]
    assert told[-1].endswith("203. n200 gets `go` -> bad")


def test_limits_that_lead_to_each_other_end_the_walk(tmp_path, gen):
    nodes = {
        "a": {"limit": {"max": 1, "else": "b"}, "next": "b"},
        "b": {"limit": {"max": 1, "else": "a"}, "next": "a"},
    }
    write(tmp_path, {"s.yaml": design(nodes)})
    result = gen("run", "s.yaml", "--replay", "--choose", "b=ok")
    assert result.code == 0 and "back to `a` for ever" in result.out


def test_a_replay_goes_past_a_missing_approval_and_says_so(tmp_path, gen):
    write(
        tmp_path, {"s.yaml": edit(CAPSTONE, "[draft, approval]", "[publish, approval]")}
    )
    words = ("run", "s.yaml", "--choose", "publish,publish=ok")
    assert gen(*words).code == 1
    result = gen(*words, "--replay")
    assert result.code == 0 and "done at publish" in result.out
    assert (
        "a real run would not call `publish`, since `approved` is false" in result.out
    )


def test_a_walk_by_hand_watches_the_rules(tmp_path, gen):
    write(tmp_path, {"s.yaml": SHOP})
    result = gen("run", "s.yaml", input="Declined\nafter\nask\nrefund\nclose\n")
    assert result.code == 0 and "done at closed" in result.out
    assert "-> ship\n   the rule `paid_first` is broken" in result.out
    assert "is broken" not in gen("run", "s.yaml", "--choose", "close").out


def test_a_walk_does_not_ask_whether_an_approval_is_needed(tmp_path, gen):
    approval = {"field": "yes", "when": "n > 5"}
    nodes = {
        "a": {"writes": ["n"], "next": [{"when": "n > 5", "to": "g"}, {"to": "pay"}]},
        "g": {"gate": {"field": "yes"}, "on": {"approve": "pay"}},
        "pay": {"irreversible": {"guard": "did", "approval": approval}, "next": "good"},
    }
    write(
        tmp_path,
        {"s.yaml": design(nodes, state={"n": ZERO, "yes": "bool", "did": "bool"})},
    )
    walk = json.loads(gen("run", "s.yaml", "--choose", "pay", "--json").out)
    assert (walk["path"], walk["notes"]) == (["a", "pay", "good"], [])


def test_the_generated_code_refuses_what_would_break_an_always(tmp_path, gen):
    nodes = {"a": {"writes": ["n"], "next": "good", "on_error": "bad"}}
    write(tmp_path, {"s.yaml": design(nodes, {"always": "n < 5"}, state={"n": ZERO})})
    result = gen("run", "s.yaml", "--replay", "--choose", 'a=ok{"n": 5}')
    assert "failed at bad" in result.out and "would break the rule `r`" in result.out
    assert "is broken" not in result.out
    assert gen("run", "s.yaml", "--replay", "--set", "n=5").code == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ('--choose ask{"amount":1}', "only a walk with --replay takes values"),
        ("--replay --choose ask{amount}", "expected JSON at `{amount}`"),
        ("--replay --choose charge=", "expected a name at its end"),
        ("--replay --choose clsoe", "did you mean `close`?"),
        ('--replay --choose ask{"amont":1}', "did you mean `amount`?"),
        ('--replay --choose ask{"amount":[]}', "`amount`: expected Decimal"),
        ('--replay --choose charge=ok{"total":1}', "takes no value `total`"),
        ('--replay --choose ask{"amount":6},open=refund', "the values do not give"),
        ("--replay --set asked:=x", "must be JSON"),
        ("--replay --assume paid_frist", "did you mean `paid_first`?"),
        ("--assume paid_first", "goes with --replay"),
        ("--replay --id 1", "is a walk"),
    ],
)
def test_a_bad_replay_names_its_cause(tmp_path, gen, words, cause):
    write(tmp_path, {"s.yaml": SHOP})
    result = gen("run", "s.yaml", "--set", "total=5", *words.split())
    assert result.code == 2 and cause in result.err


@pytest.mark.parametrize("spec", ["[", edit(SHOP, "next: ship", "next: shop")])
def test_a_design_that_cannot_be_read_is_not_replayed(tmp_path, gen, spec):
    write(tmp_path, {"s.yaml": spec})
    result = gen("run", "s.yaml", "--replay")
    assert (result.code, result.out) == (1, "") and "error[" in result.err
