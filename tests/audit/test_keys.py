"""`undeclared-key`."""

import pytest

from tests.audit.cases import line_of, of_rule, program, run

CODE = """
from dataclasses import dataclass
from functools import partial
from pydantic import BaseModel
class Private(TypedDict):
    z: int
class Model(BaseModel):
    x: int = 0
    @property
    def double(self): return self.x * 2
    def show(self): return str(self.x)
@dataclass
class Record:
    x: int = 0
    LIMIT = 3
def set_z(state): return {"z": 1}
def command_z(state): return Command(update={"z": 1})
def get_z(state): print(state["z"])
def get_x(state): print(state["x"])
def dot_z(state): print(state.z)
def private_z(state: Private): print(state["z"])
def private_x(state: Private): print(state["x"])
def members(state): print(state.double, state.show(), state.model_dump_json())
def constant(state): print(state.LIMIT)
def bare(state): return END if state["z"] else []
def bare_x(state): return END if state["x"] else []
def annotated(state: State): return END if state["z"] else []
def declaring(state: Private): return END if state["z"] else []
def send_z(state): return Send("b", {"z": 1})
def send_all(state): return Send("b", {**state, "z": 1})
def inner(body):
    return StateGraph(Private).add_node("i", body).add_edge(START, "i").compile()
"""
AB = "START>a a>b"
CASES = {
    "dropped, then read": ("a=set_z b=get_z", AB, "State", "LangGraph drops it; `b` reads it"),
    "never written": ("a=get_z", "START>a", "State", "no schema declares"),
    "a node's annotation": ("a=set_z b=private_z", AB, "State", None),
    "a node's input_schema": ("a=set_z b=get_z,input_schema=Private", AB, "State", None),
    "a partial's annotation": ("a=set_z b=partial(private_z)", AB, "State", "drops it"),
    "declared for another": ("a=set_z b=get_z c=private_z", f"{AB} b>c", "State", "`State` lacks"),
    "a narrow schema": ("a=set_z b=private_x", AB, "State", "`Private` lacks"),
    "its own router": ("a=set_z", "START>a a?bare", "State", None),
    "a router's annotation": ("a=set_z", "START>a a?declaring", "State", None),
    "an annotated router": ("a=set_z", "START>a a?annotated", "State", "drops it"),
    "a router after a Command": ("a=command_z", "START>a a?bare", "State", "drops it"),
    "another's router": ("a=set_z b=idle", f"{AB} b?bare", "State", "drops it"),
    "a router has its node's schema": ("a=set_z b=private_z", f"{AB} b?bare_x", "State", "`Private` lacks"),
    "a payload": ("b=get_z", "START?send_z", "State", None),
    "not in the payload": ("b=get_x", "START?send_z", "State", "no `Send` to `b`"),
    "the state in the payload": ("b=get_x", "START?send_all", "State", None),
    "a dict": ("a=set_z b=get_z", AB, "dict", None),
    "a model's members": ("a=members", "START>a", "Model", None),
    "a model's field": ("a=dot_z", "START>a", "Model", "no schema declares"),
    "a dataclass's constant": ("a=constant", "START>a", "Record", None),
    "a subgraph's own key": ("a=inner(set_z)", "START>a", "State", None),
    "a subgraph's key, outside": ("a=inner(set_z) b=get_z", AB, "State", "no schema declares"),
    "a key that a subgraph needs": ("a=inner(get_z)", "START>a", "State", "the parent graph"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("nodes", "edges", "state", "words"), CASES.values(), ids=CASES
)
def test_it_is_reported_just_when_the_read_fails(audit, nodes, edges, state, words):
    source = program(nodes, edges, CODE, state)
    found = of_rule("undeclared-key", audit(source))
    assert [(x.is_error, words in x.message) for x in found] == [(True, True)] * bool(
        words
    )
    graph = run(source)["graph"]
    if words:
        with pytest.raises((KeyError, AttributeError)):
            graph.invoke({"x": 1})
    else:
        graph.invoke({"x": 1})


def one_node(body, code=""):
    return program("a", "START>a", f"{code}\ndef a(state): {body}")


def test_a_dropped_key_is_an_error_with_a_near_name(audit):
    source = one_node('return {"kinds": "a"}')
    (found,) = audit(source)
    assert (found.is_error, found.node) == (True, "a")
    assert found.help.startswith("did you mean `kind`?")
    assert run(source)["graph"].invoke({"x": 1}) == {"x": 1, "log": []}


def test_several_writers_and_readers_are_one_finding(audit):
    (found,) = audit(program("a=set_z b=command_z c=get_z", f"{AB} b>c", CODE))
    assert line_of(found).startswith("def set_z")
    assert [x.name for x in found.also] == ["written here too", "read here"]


def test_a_router_sees_a_count_that_its_node_never_will(audit):
    code = CODE + 'def a(state): return {"z": state.get("z", 0) + 1}'
    (found,) = audit(program("a", "START>a a?bare", code))
    assert "`a` reads it, and it never finds a value" in found.message


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ('print(state.get("z", 3))', "error"),
        ('print(state["z"] if "z" in state else 0)', "error"),
        ('print(state.get("x") or state.get("z"))', "warning"),
        ('print(state.get("z") or\n state["x"])', "warning"),
        ('print(state.get("z"), state.get("x") or 1)', "error"),
        ("print(helper(state))", "warning"),
        ('assert "z" not in state', "warning"),
    ],
)
def test_a_read_that_does_not_raise(audit, body, severity):
    (found,) = audit(one_node(body, 'def helper(state): return state.get("z")'))
    assert found.severity == severity
    assert found.message.endswith("it never finds a value")


def test_a_key_that_a_node_only_sets_for_itself_is_fine(audit):
    assert audit(one_node('state["z"] = 1; print(state["z"])')) == []


@pytest.mark.parametrize("state", ["Base", "Derived"])
def test_an_unresolved_schema_may_have_any_key(audit, state):
    code = CODE + "from elsewhere import Base\nclass Derived(Base):\n    x: int"
    assert audit(program("a=set_z b=get_z", AB, code, state)) == []


def test_an_unread_node_may_declare_a_key_but_cannot_give_it_to_another(audit):
    code = CODE + "from elsewhere import unread"
    (doubtful,) = audit(program("a=set_z b=unread", AB, code))
    (certain,) = audit(program("a=unread b=get_z", AB, code))
    assert (doubtful.is_error, certain.is_error) == (False, True)


def test_an_unread_router_may_send_any_key(audit):
    code = CODE + "from elsewhere import unread"
    assert audit(program("b=get_z", "START?unread,['b']", code)) == []


def test_a_tool_node_needs_its_messages(audit):
    (found,) = audit(program("tools=ToolNode([])", "START>tools"))
    assert found.message.startswith("`tools` reads `messages`")


@pytest.mark.parametrize(
    "look", ['state.get("z", state.get("x"))', 'state.get("x", state.get("z"))']
)
def test_a_fallback_is_a_warning_even_if_others_write_it(audit, look):
    code = CODE + f"def b(state): print({look})"
    (found,) = audit(program("a=set_x b", "START>a a?send_z", code))
    assert not found.is_error


def test_an_annotation_is_the_class_as_it_was(audit):
    more = "graph = builder.compile()\nclass State(TypedDict):\n    other: int"
    source = program("a", "START>a", "def a(s: State): print(s['x'])", more=more)
    assert audit(source) == []
    assert run(source)["graph"].invoke({"x": 1})["x"] == 1


def test_a_gap_says_that_the_builder_is_never_imported(read):
    (graph,) = read("", {"other.py": "import langgraph\ng = StateGraph(dict)"})
    assert [gap.why for gap in graph.gaps] == ["`StateGraph` is never imported"]
