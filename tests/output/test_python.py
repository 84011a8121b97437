"""The generated code as code: what it imports, and what tools make of it."""

import ast
import dataclasses
import re
import shutil
import sys
import typing
from pathlib import Path
from types import SimpleNamespace

import pytest

from gen.emit import emit
from gen.emit.python.stub import stub
from gen.names import EXPORTED
from generated import capstone, order, retrieval
from tests.behaviour import test_events, test_parallel, test_subgraphs, test_user_types
from tests.reader import every_key, test_conditions
from tests.sizes import IS_LONG
from tests.support import ROOT, build, edit, nothing, passed, succeed, write
from tests.tools import assert_clean, mypy

LONG = "a_name_that_goes_on_and_on_for_far_longer_than_anyone_would_like"
ODD = f"""
    name: odd
    doc: "back\\\\slash \\"\\"\\" \\r {{{{ x }}}}\\n  indented\\n\\nlast"
    allow: {{no-failure-path: test}}
    types:
      Sequence: [a, b]
      Face: {{Face: "Literal[1, -2]", str: {{type: str, default: ""}}}}
      Empty: {{}}
    state:
      list: {{type: "list[str]", default: [a]}}
      str: {{type: str, default: ""}}
      field: {{type: "dict[Sequence, int]", reducer: merge}}
      self: int
      mro: {{type: int}}
      Face: {{type: Face, default: {{Face: 1}}}}
      Replace: {{type: int, reducer: add}}
      _rt: {{type: "list[Empty]", default: [{{}}]}}
      len: {{type: bool, default: false}}
      {LONG}: {{type: "dict[str, list[dict[str, list[str]]]] | None", default: null}}
      int: bool
    start: continue
    nodes:
      continue: {{writes: [list, Replace, {LONG}], next: 2fa}}
      2fa: {{next: [{{when: "len(list) > 0 and len and {LONG} is None", to: None}}, {{to: None}}]}}
      None: {{goto: [State, {LONG}]}}
      State: {{doc: Hides the class., next: add}}
      {LONG}: {{retry: {{attempts: 2, backoff: 0.5}}, next: add}}
      add: {{next: Add}}
      Add: {{next: 审核}}
      审核: {{doc: "# type: ignore", on: {{add: property, Add: property}}}}
      property: {{next: __init__}}
      __init__: {{irreversible: {{guard: int}}, allow: {{missing-approval: test}}, terminal: success}}
"""


def named(spec, name):
    return f"    name: {name}{spec}"


def test_odd_names_run_and_their_hints_resolve():
    odd = build(ODD)
    assert odd.__doc__.split("\n")[:2] == ['back\\slash """ \r {{ x }}', "  indented"]
    hints = typing.get_type_hints(odd.State)
    assert (hints["str"], hints["self"], hints["Face"]) == (str, int, odd.Face)
    one, other = odd.State(self=1, mro=2), odd.State(self=1, mro=2)
    assert one.list == ["a"] and one.list is not other.list
    with pytest.raises(TypeError, match="mro"):
        odd.State(self=1)
    methods = ["continue_", "_2fa", "State", LONG, "add", "Add", "property", "_init__"]
    nodes = SimpleNamespace(
        None_=lambda s: odd.Command("State"), **dict.fromkeys(methods, nothing)
    )
    run = odd.advance(odd.step(odd.advance(odd.start(one), nodes), "Add"), nodes)
    assert (
        " ".join(run.visited)
        == "continue 2fa None State add Add 审核 property __init__"
    )
    assert odd.loads(odd.dumps(run)) == run


def test_every_feature_gives_clean_code_and_clean_stubs(tmp_path):
    verdicts = passed(
        ODD,
        named(test_events.TILL, "till"),
        named(test_parallel.FAN, "fan"),
        named(test_subgraphs.PARENT, "parent"),
        test_subgraphs.CHILD,
        named(
            edit(
                test_user_types.SPEC,
                "      Bare:",
                "      Unused: decimal:Decimal\n      Bare:",
            ),
            "typed",
        ),
        named(
            test_conditions.spec(
                *test_conditions.HOLD[:7], "len(items) ** 2 > 1", "blob['k']"
            ),
            "tests",
        ),
        "{name: least, kind: machine, start: a, nodes: {a: {terminal: success}}}",
    )
    graphs = {verdict.graph.name: verdict.graph for verdict in verdicts}
    write(tmp_path / "some/package", emit(verdicts) | emit(verdicts[:1], ["temporal"]))
    write(
        tmp_path / "some",
        {f"{k}_bodies.py": stub(g, graphs, "some.package") for k, g in graphs.items()}
        | {"__init__.py": ""},
    )
    assert_clean(tmp_path, "some")


@pytest.mark.lint
def test_the_checked_in_code_passes_pyright_and_the_rest_at_their_defaults(tmp_path):
    for folder in ("generated", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    # `make lint` has just given these same files to `mypy --strict`.
    assert_clean(tmp_path, "generated", "examples", runtime=True, with_mypy=IS_LONG)


MISTAKES = """\
from generated import capstone, retrieval
from generated.capstone import Command, State

class Good:
    def research(self, state: State) -> capstone.ResearchUpdate:
        return {"findings": capstone.Replace([])}
    def draft(self, state: State) -> capstone.DraftUpdate:
        return {"darft": "x"}  # wrong
    def review(self, state: State) -> capstone.ReviewCommand:
        return Command(goto="publish")  # wrong
    def handle_error(self, state: State) -> None:
        state.findings.append("x")  # wrong

class Whole(Good):
    def publish(self, state: State, key: str) -> None: ...

class Mixed(Good):
    async def publish(self, state: State, key: str) -> None: ...

run = capstone.start(State(question="q"))
capstone.advance(run, Whole())
capstone.advance(run, Good())  # wrong
capstone.advance(run, Mixed())  # wrong
later = capstone.advance_async(run, Mixed())
capstone.step(run, "aprove")  # wrong
retrieval.step(run, "ask")  # wrong
run.status = "done"  # wrong
capstone.Runner(Good(), "x.db")  # wrong
capstone.Runner(Whole(), "x.db").send("1", "aprove")  # wrong
capstone.Runner(Whole(), "x.db").send("1", "approve").state.draft.upper()
"""


def test_mypy_catches_a_wrong_goto_field_event_and_a_missing_body(tmp_path):
    write(tmp_path, {"program.py": MISTAKES})
    found = re.findall(r"program.py:(\d+): error", mypy(tmp_path, "program.py").stdout)
    wrong = {
        number
        for number, line in enumerate(MISTAKES.split("\n"), 1)
        if "# wrong" in line
    }
    assert set(map(int, found)) == wrong


def test_it_runs_on_the_standard_library_alone_under_any_package_name(tmp_path):
    shutil.copytree(ROOT / "generated", tmp_path / "my/app")
    script = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
from my.app import retrieval as r
run = r.step(r.start(), "ask")
print(sorted({{"sqlite3", "asyncio", "json", "logging", "threading"}} & sys.modules.keys()))
print(r.loads(r.dumps(run)).current, r.Runner(None, {str(tmp_path / "x.db")!r}).start(r.State()).status)
"""
    assert (
        succeed(sys.executable, "-I", "-S", "-W", "error", "-c", script)
        == "[]\nretrieving waiting\n"
    )


def test_an_import_loads_nothing_that_moves_a_run():
    script = """
import sys
from generated import _runtime, retrieval
moving = {f"generated._runtime.{x}" for x in ("api", "machine.core", "execute.drive")}
print(moving & sys.modules.keys())
print(retrieval.start().current, _runtime.start is _runtime.api.start)
"""
    assert succeed(sys.executable, "-c", script, cwd=ROOT) == "set()\nidle True\n"


def test_only_a_targets_modules_import_anything_else():
    for path in (ROOT / "generated").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        modules = [
            n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level
        ]
        modules += [
            alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names
        ]
        outside = {name.split(".")[0] for name in modules} - sys.stdlib_module_names
        if path.stem.endswith("_temporal") or path.parent.name == "temporal":
            outside -= {"temporalio"}
        if path.parent.name == "postgres":
            outside -= {"psycopg"}
        assert not outside, path


def test_the_names_of_the_contract_are_there_and_reserved():
    assert all(hasattr(capstone, name) for name in EXPORTED)
    assert capstone.Runner is capstone.Runner and not hasattr(capstone, "Walker")
    assert dataclasses.is_dataclass(capstone.State) and not hasattr(
        capstone.State(question=""), "__dict__"
    )
    assert typing.get_args(capstone.Event) == ("approve", "revise", "reject")


@pytest.mark.parametrize(
    "spec", [every_key.ORDER, every_key.RULED], ids=["order", "rules"]
)
def test_a_type_may_be_named_like_any_private_table(spec):
    """The kind of a type `Rules` would be `_RULES`, which is also a table."""

    def assigned(text):
        [verdict] = passed(text)
        lines = emit([verdict])[f"{verdict.graph.name}.py"]
        return re.findall(r"^_([A-Z_]+)\b.* = ", lines, re.MULTILINE), verdict.graph

    names, graph = assigned(spec)
    others = {name.title() for name in names} - graph.types.keys()
    types = "".join(f"  {name}: [a]\n" for name in sorted(others))
    names, _ = assigned(edit(spec, "types:\n", f"types:\n{types}"))
    assert len(others) > 5 and len(names) == len(set(names))


@pytest.mark.parametrize("module", [capstone, order])
def test_every_public_name_is_in_the_manual(module):
    """But for the standard library's, and the classes of each body and event."""
    manual = "".join(x.read_text("utf-8") for x in (ROOT / "docs").glob("*.md"))
    source = Path(module.__file__).read_text("utf-8")
    standard = {
        alias.name
        for line in ast.parse(source).body
        if isinstance(line, ast.ImportFrom) and not line.level
        for alias in line.names
    }
    own = {
        x for x in dir(module) if not re.fullmatch(r"_.*|.+(Update|Command|Values)", x)
    }
    assert {x for x in own - standard if not re.search(rf"`{x}\b", manual)} == set()


def test_the_runtime_follows_the_table(monkeypatch):
    assert retrieval.TRANSITIONS == {
        ("idle", "ask"): "retrieving",
        ("retrieving", "found"): "answering",
        ("retrieving", "retry"): "retrieving",
        ("retrieving", "miss"): "failed",
        ("answering", "answer"): "done",
        ("answering", "fail"): "failed",
    }
    for target in ("answering", "failed"):
        monkeypatch.setitem(retrieval.TRANSITIONS, ("idle", "ask"), target)
        assert retrieval.step(retrieval.start(), "ask").current == target
