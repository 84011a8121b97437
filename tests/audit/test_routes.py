"""`unknown-node`, `undefined-name` and `unreachable`."""

import pytest

from tests.audit.cases import line_of, of_rule, program, run

CODE = """
from enum import Enum
from typing import Optional, assert_never
from langchain_core.tools import tool
class Side(str, Enum):
    LEFT = "left"
    RIGHT = "right"
class Typed(State):
    mode: Literal["a", "b", "c"]
    side: Side
    ok: bool
def to_b(state): return "b"
def to_end(state): return END
def ends(state): return "b" if state["x"] else END
def says_end(state): return "b" if state["x"] else "end"
def hinted(state) -> Literal["b"]: return "b" if state["x"] else END
def loosely(state) -> Optional[Literal["b"]]: return "b" if state["x"] else END
def misspelt(state) -> Literal["bb"]: return "b"
def by_kind(state): return state["kind"]
def choose(state): return {"kind": "b" if state["x"] else "c"}
def choose_b(state): return {"kind": "b"}
def b_or_c(state): return "b" if state["kind"] == "b" else "c"
def go(state): return Command(goto="bee")
def promises(state) -> Command[Literal["bee"]]: return Command()
def send(state): return Send("bee", {})
def send_end(state): return Send(END, {})
def up(target):
    def leave(state): return Command(goto=target, graph=Command.PARENT)
    return StateGraph(State).add_node(leave).add_edge(START, "leave").compile()
"""
AB = "a=idle b=idle"
CASES = {
    "a target": (AB, "START>a a>bee", "`bee`, which is not a node"),
    "a source": (AB, "START>a aa>b", "an edge starts at `aa`"),
    "a join": (AB, "START>a a+z>b", "an edge starts at `z`"),
    "a node never added": (AB, "START>a a>z z>b", "goes to `z`"),
    "a router's source": (AB, "START>a aa?to_b", "a router follows `aa`"),
    "a map's target": (AB, "START>a a?to_b,{'b':'bee'}", "path map after `a` names `bee`"),
    "a list's target": (AB, "START>a a?to_b,['bb']", "names `bb`"),
    "a hint's target": (AB, "START>a a?misspelt", "hint after `a` names `bb`"),
    "tools_condition": ("a=idle", "START>a a?tools_condition", "`tools`, which is not a node, so LangGraph refuses"),
    "a hint under a map": (AB, "START>a a?misspelt,['b']", None),
    "END, not in a list": (AB, "START>a a?ends,['b']", "`END`, which its path map lacks"),
    "END for end": (AB, "START>a a?ends,{'b':'b','end':END}", "return `END`"),
    "end for END": (AB, "START>a a?says_end,['b',END]", 'return `"end"`'),
    "end, mapped": (AB, "START>a a?says_end,{'b':'b','end':END}", None),
    "outside a hint": (AB, "START>a a?hinted", "its `Literal` hint lacks"),
    "outside a loose hint": (AB, "START>a a?loosely", None),
    "a key's value": ("a=choose b=idle", "START>a a?by_kind,['b']", 'return `"c"`'),
    "a label ruled out": ("a=choose_b b=idle", "START>a a?b_or_c,['b']", None),
    "a Command's hint": ("a=promises", "START>a", "may go to `bee`"),
    "destinations": ("a=idle,destinations=('z',)", "START>a", "may go to `z`"),
    "a Send to END": ("a=idle", "START>a a?send_end", "`Send` to `END`"),
}  # fmt: skip


def fails(source):
    from langgraph.errors import InvalidUpdateError

    try:
        for x in (0, 1):
            run(source)["graph"].invoke({"x": x})
    except (KeyError, ValueError, InvalidUpdateError):
        return True
    return False


@pytest.mark.parametrize(("nodes", "edges", "words"), CASES.values(), ids=CASES)
def test_a_name_is_reported_once_just_when_langgraph_fails(audit, nodes, edges, words):
    source = program(nodes, edges, CODE)
    found = of_rule("unknown-node", audit(source))
    assert [(x.is_error, words in x.message) for x in found] == [(True, True)] * bool(
        words
    )
    assert fails(source) == bool(words)


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [("a=go", ""), ("a=idle", "a?send"), ("a=up('bee')", ""), ("a=idle", "a?lambda_")],
)
def test_a_route_to_nowhere_is_ignored_by_langgraph(audit, nodes, edges):
    code = CODE + "lambda_ = lambda state: 'bee'"
    source = program(f"{nodes} beer=set_x", f"START>a {edges}", code)
    (found,) = audit(source)
    assert (found.rule, found.help) == ("unknown-node", "did you mean `beer`?")
    assert run(source)["graph"].invoke({"x": 0})["x"] == 0


def test_an_interrupt_names_a_node(audit):
    more = "builder.compile(interrupt_before=['z'])"
    (found,) = audit(program("a=idle", "START>a", more=more))
    assert line_of(found) == more


def test_a_quoted_constant_is_pointed_out(audit):
    (found,) = audit(program("a=idle", "START>a a>End"))
    assert found.help == "use the constant `END` from `langgraph.graph`"


@pytest.mark.parametrize(
    ("tests", "severity"),
    [
        (["s['x'] > 1"], "error"),
        (["s['mode'] == 'a'", "s['mode'] == 'b'"], "error"),
        (["s['kind'] == 'a'", "s['kind'] == 'b'"], "warning"),
        (["s['mode'] in ('a', 'b')", "s['mode'] == 'c'"], None),
        (["s['side'] == Side.LEFT", "s['side'] is Side.RIGHT"], None),
        (["s['ok'] is True", "s['ok'] == False"], None),
        (["s['x'] > 5", "s['x'] < 5", "s['x'] == 5"], None),
        (["len(s['log']) == 0", "len(s['log']) >= 1"], None),
        (["s['kind']", "not s['kind']"], None),
        (["s['x']", "assert_never(s) and False"], None),
    ],
)
def test_a_router_falls_off_its_end_only_if_a_case_is_left(audit, tests, severity):
    code = (
        CODE + "def route(s):\n" + "".join(f"    if {x}: return END\n" for x in tests)
    )
    found = audit(program("a=idle", "START>a a?route", code, "Typed"))
    assert [x.severity for x in found] == [severity] * bool(severity)


def test_a_model_that_must_call_a_tool_leaves_no_case(audit):
    code = """
        from elsewhere import llm
        model = llm.bind_tools([], tool_choice=%r)
        def a(state): return {"messages": [model.invoke(state["messages"])]}
        def route(state):
            if state["messages"][-1].tool_calls:
                return END
        """
    forced, free = (
        audit(program("a", "START>a a?route", code % x, "MessagesState"))
        for x in ("any", "auto")
    )
    assert (len(forced), len(free)) == (0, 1)


def test_a_shared_router_may_keep_a_label_for_another_node(audit):
    (found,) = audit(program(AB, "START>a a?ends,['b',END] b?ends,[END]", CODE))
    assert not found.is_error


def test_a_node_with_an_unresolved_name_may_be_any(audit):
    more = "from elsewhere import name\nbuilder.add_node(name, idle).compile()"
    assert audit(program(AB, "START>a a>z", more=more)) == []


def test_an_unread_body_hides_no_misspelt_name(audit):
    (found,) = audit(program("a", "START>a a>z", "from elsewhere import a"))
    assert found.rule == "unknown-node"


@pytest.mark.parametrize(
    ("nodes", "edges", "state", "role"),
    [
        ("a=nope b=idle", "START>a", "State", "the body of `a`"),
        ("a=nope(1) b=nope(2)", "START>a a>b", "State", "the body of `a`"),
        (AB, "START>a a?nope", "State", "the router after `a`"),
        ("a=idle", "START>a", "nope", "the state schema"),
        ("a=ToolNode([nope])", "START>a", "MessagesState", "a tool of `a`"),
    ],
)
def test_an_undefined_name_is_the_only_finding(audit, nodes, edges, state, role):
    (found,) = audit(program(nodes, edges, state=state))
    assert found.rule == "undefined-name"
    assert found.message == f"`nope` is not defined, so {role} does not exist"


def test_each_lost_region_is_named_by_its_first_node(audit):
    nodes = "a=idle d=idle c=idle e=idle f=idle"
    found = of_rule("unreachable", audit(program(nodes, "START>a c>d e>f f>e")))
    assert [x.node for x in found] == ["c", "e"]
    assert found[0].message.endswith("never runs, and nor does `d`")


def test_no_entry_is_one_finding_once_the_graph_is_compiled(audit):
    (found,) = audit(program(AB, "a>b"))
    assert found.message.startswith("no edge leaves `START`")
    assert audit(program(AB, "a>b", more="pass")) == []


@pytest.mark.parametrize(
    ("body", "edges", "is_lost"),
    [
        ("unread", "", False),
        ("lambda_", "", False),
        ("idle", "a?unread", False),
        ("idle", "a?by_kind", False),
        ("up('b')", "", False),
        ("ToolNode([hand_off])", "", False),
        ("ToolNode(unread)", "", False),
        ("ToolNode([plain])", "", True),
        ("idle", "a?unread,[END]", True),
        ("idle", "a?to_end b?unread", True),
    ],
)
def test_a_node_is_lost_only_if_nothing_could_reach_it(audit, body, edges, is_lost):
    code = CODE + """
from elsewhere import unread
class Chat(State, MessagesState): pass
lambda_ = lambda state: unread(state)
@tool
def hand_off(): return Command(goto="b")
@tool
def plain(): return unread()
"""
    found = audit(program(f"a={body} b=idle", f"START>a {edges}", code, "Chat"))
    assert [x.node for x in of_rule("unreachable", found)] == ["b"] * is_lost


@pytest.mark.parametrize(
    ("labels", "is_lost"), [("'a' if s['y'] else 'b'", True), ("['a', 'b']", False)]
)
def test_a_join_of_exclusive_branches_waits_for_ever(audit, labels, is_lost):
    source = program(
        f"{AB} c=set_x", "START?route a+b>c", f"def route(s): return {labels}"
    )
    assert [x.node for x in of_rule("unreachable", audit(source))] == ["c"] * is_lost
    assert ("x" not in run(source)["graph"].invoke({"y": 1})) == is_lost


def test_an_error_handler_can_misspell_a_node(audit):
    (found,) = audit(program("a=idle,error_handler=go b=idle", "START>a", CODE))
    assert found.message.startswith("the error handler of `a` can go to `bee`")


def test_a_default_label_that_the_map_lacks_is_a_warning(audit):
    code = "def route(state): return state.get('kind', 'end')"
    (found,) = audit(program(AB, "START>a a?route,['b',END]", code))
    assert not found.is_error
    assert found.help.startswith("did you mean `END`?")


@pytest.mark.parametrize("is_on", [False, True])
def test_a_label_behind_a_switch_counts_only_if_that_is_on(audit, is_on):
    code = f"EXTRA = {is_on}\ndef route(s): return 'c' if EXTRA and s['x'] else 'b'"
    assert len(audit(program(AB, "START>a a?route,['b']", code))) == is_on


@pytest.mark.parametrize("table", ["", ",['b']"])
def test_a_command_from_a_router_leads_nowhere(audit, table):
    code = "def route(state): return Command(goto='b')"
    source = program("a=idle b=set_x", f"START>a a?route{table}", code)
    (finding,) = of_rule("unknown-node", audit(source))
    assert finding.is_error and "can return a `Command`" in finding.message
    assert fails(source) or run(source)["graph"].invoke({"x": 0})["x"] == 0


BY_ACTION = """
def last(old, new): return new
class Acts(State):
    action: Annotated[str, %s]
def a(state): return {"action": "b"}
def route(state):
    if state["action"] == "end":
        return END
    return "b"
"""


@pytest.mark.parametrize(
    ("reducer", "severity"),
    [
        ("lambda old, new: new", []),
        ("last", []),
        ("lambda old, new: old or new", ["warning"]),
    ],
)
def test_a_reducer_may_keep_what_the_node_wrote(audit, reducer, severity):
    source = program("a b=idle", "START>a a?route,['b']", BY_ACTION % reducer, "Acts")
    assert [x.severity for x in audit(source)] == severity
    assert not fails(source)


def test_a_label_that_the_node_never_asks_for_is_a_warning(audit):
    code = CODE + "def a(state): return {'kind': 'b'} if state['x'] else {}"
    (found,) = audit(program("a b=idle", "START>a a?b_or_c,['b']", code))
    assert not found.is_error


def test_a_missing_end_is_shown_where_it_is_returned(audit):
    code = "def route(state):\n    if state['x']:\n        return END\n    return 'b'"
    (found,) = audit(program(AB, "START>a a?route,['b']", code))
    assert (line_of(found), found.is_error) == ("return END", True)


@pytest.mark.parametrize(("first", "is_error"), [("set_x", False), ("idle", True)])
def test_a_label_written_under_a_guard_that_a_node_may_meet(audit, first, is_error):
    edges = "START>first first>a a?by_kind,['b']"
    source = program(f"first={first} a=choose b=idle", edges, CODE)
    assert [x.is_error for x in audit(source)] == [is_error]
    assert fails(source) == is_error


def test_a_shared_router_may_be_steered_by_a_flag(audit):
    edges = "START>a a?ends,['b'] b?ends,[END]"
    source = program("a=set_x b", edges, CODE + "def b(state): return {'x': int()}")
    assert audit(source) == []
    assert not fails(source)


@pytest.mark.parametrize(
    ("package", "is_module"),
    [("", True), ("from .plan import *", False), ("from .plan import plan", False)],
)
def test_a_module_is_no_body(audit, package, is_module):
    others = {"steps/__init__.py": package, "steps/plan.py": "def plan(state): pass"}
    found = audit(program("a=plan", "START>a", "from steps import plan"), others)
    assert [(x.rule, x.message) for x in found] == is_module * [
        ("undefined-name", "`plan` is a module, so it cannot be the body of `a`")
    ]


def test_a_goto_is_shown_where_it_is_made(audit):
    code = "from names import NEXT\ndef a(state): return Command(goto=NEXT)"
    (found,) = audit(program("a", "START>a", code), {"names.py": "NEXT = 'z'"})
    assert line_of(found).endswith("Command(goto=NEXT)")
