"""`parallel-write`, held against LangGraph's own scheduler."""

import random
from itertools import product

import pytest

from tests.audit.cases import of_rule, program, run

CODE = """
def whole(state): return {**state, "log": []}
def set_y(state): return {"y": 1}
def to_log(state): return {"log": [1]}
def if_kind(state): return {"x": 1} if state["kind"] == "a" else {}
def if_other(state): return {"x": 1} if state["kind"] == "b" else {}
def one(state): return "a" if state["y"] else "b"
def other(state): return "c" if state["y"] else "a"
def only_a(state): return "a" if state["y"] else END
def only_b(state): return END if state["y"] else "b"
def listed(state): return ["a", "b"]
def twice(state): return ["a", "a"]
def built(state):
    found = ["a"]
    if state["y"]:
        found.append("b")
    return found
def many(state): return [Send("a", {"y": i}) for i in state["log"]]
def single(state): return [Send("a", {"y": 0})]
def pair(state): return [Send("a", {}), Send("a", {})]
def first(state):
    for i in state["log"]:
        return Send("a", {"y": i})
def by_name(state):
    found = []
    for name in state["log"]:
        if name == 1:
            found.append(Send("a", {}))
        elif name == 2:
            found.append(Send("b", {}))
    return found
def go_b(state): return Command(goto="b")
def go_both(state): return Command(goto=["a", "b"])
class Out(TypedDict):
    log: Annotated[list, operator.add]
def inner(body, **schemas):
    return StateGraph(State, **schemas).add_node("i", body).add_edge(START, "i").compile()
"""
CALL = """
def call(y): graph.invoke({"y": y, "kind": "a", "log": [1, 2]})
if __name__ == "__main__": call(0)
"""
AB = "a=set_x b=set_x"

CASES = {
    "fan-out": (AB, "START>a START>b", "x"),
    "in turn": (AB, "START>a a>b", None),
    "a reducer": ("a=to_log b=to_log", "START>a START>b", None),
    "other keys": ("a=set_x b=set_y", "START>a START>b", None),
    "equal branches": (f"{AB} p=idle q=idle", "START>p START>q p>a q>b", "x"),
    "unequal branches": (f"{AB} q=idle", "START>a START>q q>b", None),
    "a node met twice": (f"{AB} p=idle", "START>p START>a p>a a>b", "x"),
    "exclusive": (AB, "START?one", None),
    "two routers, one test": (AB, "START?only_a START?only_b", None),
    "exclusive writes": ("a=if_kind b=if_other", "START>a START>b", None),
    "a conditional write": ("a=if_kind b=set_x", "START>a START>b", "x"),
    "a list": (AB, "START?listed", "x"),
    "a list that is built": (AB, "START?built", "x"),
    "one name twice": ("a=set_x", "START?twice", None),
    "an edge beside a router": (AB, "START>b START?one", "x"),
    "an edge beside a goto": (f"{AB} p=go_b", "START>p p>a", "x"),
    "a goto list": (f"{AB} p=go_both", "START>p", "x"),
    "many sends": ("a=set_x", "START?many", "x"),
    "many sends, reduced": ("a=to_log", "START?many", None),
    "after many sends": ("a=to_log b=set_x", "START?many a>b", None),
    "one send": ("a=set_x", "START?single", None),
    "two sends": ("a=set_x", "START?pair", "x"),
    "a send for each name": ("a=set_x b=set_y", "START?by_name", None),
    "sends for two names": (AB, "START?by_name", "x"),
    "whole states": ("a=whole b=whole", "START>a START>b", "kind"),
    "a whole state, and a key of it": ("a=whole b=set_y", "START>a START>b", "y"),
    "a whole state, and a new key": ("a=whole b=set_x", "START>a START>b", None),
    "sent whole states": ("a=whole", "START?many", "y"),
    "a subgraph's write": ("a=inner(set_x) b=set_x", "START>a START>b", "x"),
    "a subgraph's echo": ("a=inner(to_log) b=set_y", "START>a START>b", "y"),
    "a narrow subgraph": ("a=inner(set_x,output_schema=Out) b=set_x", "START>a START>b", None),
    "deferred": ("a=set_x b=set_x,defer=True", "START>a START>b", None),
    "both deferred": ("a=set_x,defer=True b=set_x,defer=True", "START>a START>b", "x"),
    "a join waits": (f"{AB} p=idle q=idle", "START>p START>q q>a p+a>b", None),
    "edges do not wait": (f"{AB} p=idle q=idle", "START>p START>q q>a p>b a>b", "x"),
}  # fmt: skip


def fails(source, *calls):
    call = run(source)["call"]
    from langgraph.errors import InvalidUpdateError

    try:
        for arguments in calls:
            call(arguments)
    except InvalidUpdateError:
        return True
    return False


@pytest.mark.parametrize(("nodes", "edges", "key"), CASES.values(), ids=CASES)
def test_it_is_reported_just_when_langgraph_fails(audit, nodes, edges, key):
    source = program(nodes, edges, CODE) + CALL
    found = of_rule("parallel-write", audit(source))
    assert [(x.is_error, f"`{key}`" in x.message) for x in found] == [
        (True, True)
    ] * bool(key)
    assert fails(source, 0, 1) == bool(key)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_is_reported_just_when_some_run_fails(audit, seed):
    dice, names = random.Random(seed), "abcdefg"
    nodes, edges, code = [], ["START>a"], ""
    for index, name in enumerate(names):
        deferred = ",defer=True" * (dice.random() < 0.15)
        nodes.append(f"{name}={dice.choice(['idle', 'set_x'])}{deferred}")
        later = [*names[index + 1 :], "END"]
        edges += {f"{name}>{dice.choice(later)}" for _ in range(dice.randint(1, 2))}
        if index in (1, 3):
            yes, no = dice.choice(later[:-1]), dice.sample(later[:-1], 2)
            code += f"def after_{name}(s): return {yes!r} if s['log'][{index // 2}] else {no}\n"
            edges.append(f"{name}?after_{name}")
    edges.append("+".join(dice.sample(names[:5], 2)) + ">g")
    source = program(" ".join(nodes), " ".join(sorted(edges)), code)
    source += "def call(log): graph.invoke({'log': list(log)})"
    found = [x for x in audit(source) if x.rule == "parallel-write"]
    assert bool(found) == fails(source, *product((0, 1), repeat=2))


def test_a_plain_dict_is_one_value(audit):
    source = program("a=set_x b=set_y", "START>a START>b", CODE, "dict") + CALL
    (found,) = audit(source)
    assert "plain `dict`" in found.message
    assert fails(source, 0)


def test_a_key_that_only_an_unseen_caller_could_give_is_a_warning(audit):
    (found,) = audit(program("a=whole b=set_y", "START>a START>b", CODE))
    assert not found.is_error
    assert "`a` returns the whole state" in found.help


def test_two_whole_states_clash_whatever_the_input(audit):
    (found,) = audit(program("a=whole b=whole", "START>a START>b", CODE))
    assert found.is_error


def test_an_unresolved_type_may_carry_a_reducer(audit):
    code = "from elsewhere import Total\nclass Sums(TypedDict):\n    x: Total"
    assert audit(program(AB, "START>a START>b", code, "Sums")) == []


def test_edges_of_different_builds_are_not_taken_together(audit):
    more = """
        import os
        if os.environ.get("A"):
            builder.add_edge(START, "a")
        else:
            builder.add_edge(START, "b")
        builder.compile()
        """
    assert audit(program(AB, "", more=more)) == []


def test_a_gap_does_not_hide_a_later_clash(audit):
    code = "from elsewhere import route"
    (found,) = audit(program(f"{AB} p=idle", "START?route p>a p>b", code))
    assert found.message.startswith("`a` and `b` run in the same step")


def test_a_wide_fan_out_is_one_finding(audit):
    nodes = " ".join(f"n{i}=set_x" for i in range(300))
    (found,) = audit(program(nodes, " ".join(f"START>n{i}" for i in range(300))))
    assert "294 more" in found.message


@pytest.mark.parametrize(("part", "clashes"), [(":1", 0), ("-1:", 0), (":2", 1)])
def test_a_slice_of_one_item_is_one_send(audit, part, clashes):
    code = f"def some(state): return [Send('a', i) for i in state['log'][{part}]]"
    assert len(audit(program("a=set_x", "START?some", code))) == clashes


def test_whole_states_are_blamed_for_the_key_that_the_input_gives(audit):
    code = """
        class Small(TypedDict):
            q: str
            x: int
            y: int
        def a(state): return {**state, "x": 1}
        def b(state): return {**state, "y": 1}
        """
    source = program("a b", "START>a START>b", code, "Small")
    (found,) = audit(source)
    assert "each writes `q`, which has no reducer" in found.message
    with pytest.raises(Exception, match="At key 'q'"):
        run(source)["graph"].invoke({"q": ""})
