"""`unbounded-loop`: what bounds a cycle, and what is said of one that nothing bounds."""

from textwrap import dedent, indent

import pytest

from gen.langgraph.checks import loops

PRELUDE = """
import sys, time
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.errors import NodeInterrupt
from langgraph.managed import IsLastStep, RemainingSteps
from somewhere import model, outside
MAX = 3
class State(MessagesState):
    n: int
    cap: int
    left: int
    total: Annotated[int, operator.add]
    steps: list
    log: Annotated[list, operator.add]
    meta: dict
    last: Annotated[int, lambda old, new: new]
    done: bool
    status: str
    score: float
    remaining_steps: RemainingSteps
    is_last_step: IsLastStep
def nothing(state): return {}
def ask(state): return {"messages": [model.invoke(state["messages"])]}
def count(state): return {"n": state.get("n", 0) + 1}
g = StateGraph(State)
"""


@pytest.fixture
def found(read):
    def findings(program):
        return [
            x for graph in read(PRELUDE + dedent(program)) for x in loops.check(graph)
        ]

    return findings


def function(name, lines):
    return f"def {name}(state, config):\n{indent(lines, '    ')}\n"


def one_loop(work, leave, before="", then="pass"):
    """`work` and `then` run by turns, until a router finds that `leave` holds."""
    return (
        f"{before}\n"
        + function("work", work)
        + function("then", then)
        + function("route", f"return END if {leave} else 'work'")
        + "g.add_node(work).add_node(then).add_edge(START, 'work')\n"
        + "g.add_edge('work', 'then').add_conditional_edges('then', route)\n"
    )


RISE = "return {'n': state.get('n', 0) + 1}"
AT_CAP = "state['n'] >= 3"
MODEL = "model.invoke('done?')"
ASK = "return ask(state)"
LAST = "state['messages'][-1]"


@pytest.mark.parametrize(
    "program",
    [
        one_loop(RISE, AT_CAP),
        one_loop(RISE, f"{MODEL} or state['n'] > MAX"),
        one_loop(RISE, "state['n'] == 3"),
        one_loop("return {'status': state['status'][9:]}", "state['status'] == ''"),
        one_loop(
            "return {'meta': {'n': state['meta']['n'] + 1}}", "state['meta']['n'] == 3"
        ),
        one_loop(RISE, "not state['n'] < state['cap']"),
        one_loop(RISE, "state['cap'] - state['n'] <= 0"),
        one_loop(RISE, "state['n'] >= config['configurable'].get('most', 3)"),
        one_loop(RISE, "over(state)", "def over(s): return s['n'] + 1 >= MAX"),
        one_loop("state['n'] += 1\nreturn state", AT_CAP),
        one_loop("return {**state, 'n': 1 + state['n']}", AT_CAP),
        one_loop(
            "return {'n': (state.get('n') or 0) + 1}", "(state.get('n') or 0) > 3"
        ),
        one_loop("return {'n': state['n'] + 1 if 'n' in state else 1}", AT_CAP),
        one_loop("return {'n': min(state['n'] + 1, 3)}", AT_CAP),
        one_loop(f"if state['n'] < 3:\n    {RISE}", AT_CAP),
        one_loop("return {'total': 1}", "state['total'] >= 3"),
        one_loop("return {'left': state['left'] - 1}", "state['left'] <= 0"),
        one_loop("return {'left': state['left'] - 1}", "not state['left']"),
        one_loop("return {'log': ['x']}", "len(state['log']) > 3"),
        one_loop("return {'steps': [*state['steps'], 1]}", "len(state['steps']) > 3"),
        one_loop("state['steps'].append(1)", "len(state['steps']) > 3"),
        one_loop("return {'n': len(state['log']), 'log': [1]}", AT_CAP),
        one_loop(ASK, "len(state['messages']) > 6"),
        one_loop(ASK, "len([m for m in state['messages'] if m.name == 'a']) > 2"),
        one_loop(ASK, "sum(1 for m in state['messages'] if m.type == 'ai') > 2"),
        one_loop(
            ASK,
            "answers(state) > 2",
            "def answers(s):\n n = 0\n for m in s['messages']:\n  if m.ai: n += 1\n return n",
        ),
        one_loop("state['meta']['n'] += 1", "state['meta']['n'] > 3"),
        one_loop(
            "return {'meta': {**state['meta'], 'n': state['meta'].get('n', 0) + 1}}",
            "state.get('meta', {}).get('n', 0) > 3",
        ),
        one_loop("global turns\nturns += 1", "turns > 3", "turns = 0"),
        one_loop("SEEN['n'] += 1", "SEEN['n'] > 3", "SEEN = {'n': 0}"),
        one_loop("JOBS.pop()", "not JOBS", "JOBS = [1, 2]"),
        one_loop(
            "it.n += 1",
            "it.n > 3",
            "class C:\n def __init__(self): self.n = 0\nit = C()",
        ),
        one_loop("return {'steps': state['steps'][1:]}", "not state['steps']"),
        one_loop("return {'steps': state['steps'][1:]}", "state['steps'] == []"),
        one_loop(
            "return {'steps': state['steps'][1:]}", "len(state['steps'] or []) == 0"
        ),
        one_loop(
            "a, *b = state['steps']\nreturn {'steps': b}", "len(state['steps']) < 1"
        ),
        one_loop("if state['steps']:\n    state['steps'].pop(0)", "not state['steps']"),
        one_loop(RISE, "state['n'] >= len(state['steps'])"),
        one_loop(
            "state['steps'][0].done = True", "all(x.done for x in state['steps'])"
        ),
        one_loop("pass", "state['remaining_steps'] < 2"),
        one_loop("pass", "state['is_last_step']"),
        one_loop("pass", "config['metadata']['langgraph_step'] > 9"),
        one_loop("pass", "time.time() - state['score'] > 60"),
        one_loop(
            f"if state['is_last_step']:\n    return {{'messages': [AIMessage('no')]}}\n{ASK}",
            f"not {LAST}.tool_calls",
        ),
        one_loop(
            "reply = model.invoke(1)\nif reply.tool_calls:\n"
            "    return {'messages': [reply], 'n': state['n'] + 1}\n"
            "return {'messages': [reply]}",
            f"not {LAST}.tool_calls or {AT_CAP}",
        ),
        one_loop(f"return {{'n': state['n'] + 1, 'done': {AT_CAP}}}", "state['done']"),
        one_loop(
            f"if {AT_CAP}:\n    return {{'status': 'failed'}}\n"
            f"return {{'status': {MODEL}, 'n': state['n'] + 1}}",
            "state['status'] in ('failed', 'fine')",
        ),
        one_loop("return {'done': True}", "state['done']"),
        one_loop(f"if {AT_CAP}:\n    raise ValueError\n{RISE}", MODEL),
        one_loop(f"assert state['n'] < 3\n{RISE}", MODEL),
        one_loop(f"if {AT_CAP}:\n    sys.exit()\n{RISE}", MODEL),
        one_loop("interrupt('go on?')", MODEL),
        one_loop("try:\n    input()\nexcept EOFError:\n    pass", MODEL),
        one_loop(f"for x in {LAST}.tool_calls:\n    interrupt(x)", MODEL),
        one_loop("if outside.broken:\n    raise ValueError\ninterrupt(1)", MODEL),
        one_loop("raise NodeInterrupt('look')", MODEL),
        one_loop("pass", "input() == 'stop'"),
        one_loop("pass", MODEL) + "g.compile(interrupt_before=['then'])",
        one_loop("pass", MODEL) + "g.compile(interrupt_after='*')",
        one_loop(
            "inner.invoke(state)",
            MODEL,
            "inner = StateGraph(State).add_node('a', lambda s: interrupt(1))"
            ".add_edge(START, 'a').compile()",
        ),
    ],
)
def test_a_bounded_loop_is_not_reported(found, program):
    assert found(program) == []


@pytest.mark.parametrize(
    "program",
    [
        one_loop("return outside.update(state)", AT_CAP),
        one_loop("return {'n': outside.bump(state['n'])}", AT_CAP),
        one_loop("return {'n': outside.invoke(state)['n']}", AT_CAP),
        one_loop("pass", "outside.should_stop(state)"),
        one_loop(RISE, "outside.should_stop(state['n'])"),
        one_loop("pass", MODEL).replace("add_node(work)", "add_node('work', outside)"),
        one_loop("pass", MODEL).replace("'then', route", "'then', outside, ['work']"),
        """
        g.add_node(ask).add_edge(START, "ask")
        if outside:
            g.add_edge("ask", "ask")
        g.compile()
        """,
    ],
)
def test_what_is_not_resolved_is_not_reported(found, program):
    assert found(program) == []


@pytest.mark.parametrize(
    "program",
    [
        one_loop(ASK, f"not {LAST}.tool_calls"),
        one_loop("return model.invoke(state)", "state['status'] == 'fine'"),
        one_loop(f"return {{'score': {MODEL}.score}}", "state['score'] >= 8"),
        one_loop(f"return {{'steps': {MODEL}.steps}}", "not state['steps']"),
        one_loop(RISE, MODEL),
        one_loop(RISE, f"state['n'] > 0 and {MODEL}"),
        one_loop(ASK, f"len(state['messages']) == 0 or {MODEL}"),
        one_loop("pass", f"state['cap'] == 0 or state['done'] or {MODEL}"),
        one_loop(f"if {MODEL}:\n    interrupt(1)", MODEL),
        one_loop(
            f"return {{'n': state['n'] + 1 if {MODEL} else 0}}", f"{AT_CAP} or {MODEL}"
        ),
    ],
)
def test_a_loop_that_only_a_model_ends_is_a_warning(found, program):
    (finding,) = found(program)
    assert finding.severity == "warning"
    assert "10,007 steps" in finding.message
    assert finding.path == ("work", "then", "work")


def test_the_warning_quotes_the_limit_that_the_graph_is_run_with(found):
    run = "def main(): g.compile().invoke({}, {'recursion_limit': 3000})"
    (finding,) = found(one_loop(ASK, MODEL) + run)
    assert "`recursion_limit` of 3,000 steps" in finding.message


@pytest.mark.parametrize(
    "program, why",
    [
        (one_loop(ASK, f"{MODEL} or {AT_CAP}"), "no node of the loop changes `n`"),
        (one_loop(RISE, f"{MODEL} or state.get('tries', 0) > MAX"), "changes `tries`"),
        (one_loop("return {'n': state['n']}", AT_CAP), "changes `n`"),
        (one_loop("return {'last': 1}", "state['last'] > 3"), "same value"),
        (
            one_loop("return {'k': state.get('k', 0) + 1}", "state.get('k', 0) > 3"),
            "`k` is not in the state's schema",
        ),
        (one_loop("state['n'] += 1", AT_CAP), "only set in place"),
        (one_loop("state['n'] += 1\nreturn {'done': False}", AT_CAP), "in place"),
        (
            one_loop(
                "pass",
                "over(state)",
                f"def over(state):\n state['n'] += 1\n return {AT_CAP}",
            ),
            "only set in place",
        ),
        (
            one_loop("state['steps'] = state['steps'][1:]", "not state['steps']"),
            "in place",
        ),
        (
            one_loop("return {'n': 1}", f"{MODEL} or {AT_CAP}"),
            "same value on every turn",
        ),
        (one_loop("return {'n': 0}", AT_CAP, then=RISE), "reset on every turn"),
        (one_loop("return {'n': state['n'] - 1}", AT_CAP), "moves away"),
        (
            one_loop("return {'left': state['left'] + 1}", "state['left'] <= 0"),
            "moves away",
        ),
        (
            one_loop("return {'log': state['log'][1:]}", "not state['log']"),
            "has a reducer",
        ),
        (one_loop("pass", "len(state['steps']) == 0"), "changes `steps`"),
        (
            one_loop(f"return {{'done': {MODEL} or {AT_CAP}}}", "state['done']"),
            "changes `n`",
        ),
        (
            one_loop("pass", AT_CAP).replace("START, 'work'", "START, 'count'")
            + "g.add_node(count).add_edge('count', 'work')",
            "only outside the loop",
        ),
    ],
)
def test_a_cap_that_can_never_fire_is_an_error(found, program, why):
    (finding,) = found(program)
    assert finding.severity == "error"
    assert "can never fire" in finding.message and why in finding.message


def test_a_dead_cap_points_at_its_test_and_at_the_write(found):
    (finding,) = found(one_loop("return {'n': 1}", AT_CAP))
    line, column, length = finding.span
    assert finding.source.line(line)[column - 1 :][:length] == AT_CAP
    assert [finding.source.line(x.span.line).strip() for x in finding.also] == [
        "return {'n': 1}"
    ]


def revising(route, more=""):
    """`draft` and `count` make a capped cycle, and `other` leads back to `draft`."""
    return (
        function("route", route)
        + "g.add_node('draft', ask).add_node(count).add_edge(START, 'draft')\n"
        + "g.add_edge('count', 'draft').add_conditional_edges('draft', route)\n"
        + (more or "g.add_node('other', nothing).add_edge('other', 'draft')")
    )


CAPPED = f"return END if {AT_CAP} else 'count'"
TOOLS = "g.add_node('other', ToolNode([])).add_edge('other', 'draft')"


def test_a_cycle_that_does_not_count_is_an_error(found):
    (finding,) = found(revising(f"if {MODEL}:\n    return 'other'\n{CAPPED}"))
    assert finding.severity == "error"
    assert "goes round the cap on `n`: it can be taken without" in finding.message
    assert finding.path == ("draft", "other", "draft")
    assert finding.source.line(finding.span.line).strip() == "return 'other'"


def test_a_cycle_that_counts_but_skips_the_test_is_an_error(found):
    (finding,) = found(revising(f"if {MODEL}:\n    return 'count'\n{CAPPED}"))
    assert "after the cap is reached" in finding.message


def test_a_handler_that_does_not_count_is_an_error(found):
    work = f"try:\n    {MODEL}\n    {RISE}\nexcept OSError:\n    return {{}}"
    (finding,) = found(one_loop(work, AT_CAP))
    assert "without counting" in finding.message


def test_a_cap_whose_outcomes_both_stay_in_the_loop_is_an_error(found):
    route = f"if {MODEL}:\n    return END\nreturn 'other' if {AT_CAP} else 'count'"
    more = "g.add_node('other', nothing).add_edge('other', 'count')"
    (finding,) = found(revising(route, more))
    assert "both of its outcomes stay" in finding.message


def test_so_is_one_whose_outcome_does_not_count(found):
    route = f"if {MODEL}:\n    return END\nreturn 'other' if {AT_CAP} else 'count'"
    (finding,) = found(revising(route))
    assert "both of its outcomes stay" in finding.message


@pytest.mark.parametrize(
    "route",
    [
        f"if {LAST}.tool_calls:\n    return 'other'\n{CAPPED}",
        f"if {AT_CAP}:\n    return END\nreturn 'other' if {MODEL} else 'count'",
    ],
)
def test_a_tool_loop_beside_a_capped_loop_is_a_warning(found, route):
    (finding,) = found(revising(route, TOOLS))
    assert (finding.severity, finding.path) == ("warning", ("draft", "other", "draft"))


SUPERVISOR = f"""
def boss(state):
    return {{"status": {MODEL}.next}}
g.add_node(boss).add_edge(START, "boss")
g.add_conditional_edges("boss", lambda s: s["status"], [*WORKERS, END])
"""


def test_the_cycles_round_a_supervisor_give_one_warning(found):
    workers = "for x in WORKERS: g.add_node(x, ask).add_edge(x, 'boss')"
    (finding,) = found("WORKERS = [f'w{i}' for i in range(30)]" + SUPERVISOR + workers)
    assert finding.severity == "warning"


def test_a_workers_own_retries_do_not_make_its_supervisor_an_error(found):
    (finding,) = found("WORKERS = ['count']" + SUPERVISOR + f"""
g.add_node(count)
g.add_conditional_edges("count", lambda state: "boss" if {AT_CAP} else "count")
""")
    assert (finding.severity, finding.path) == ("warning", ("boss", "count", "boss"))


def test_flags_can_force_every_cycle_through_the_count(found):
    assert not found("""
        def boss(state):
            global to_a, to_b
            if state["n"] >= 3:
                return Command(goto=END)
            return Command(goto="edit" if state["status"] == "written" else "write")
        g.add_node(boss).add_edge(START, "boss")
        g.add_node("write", lambda s: {"status": "written"}).add_edge("write", "boss")
        g.add_node("edit", lambda s: {"status": "edited", "n": s["n"] + 1})
        g.add_edge("edit", "boss")
        """)


def test_an_inner_count_may_be_reset_by_a_bounded_outer_loop(found):
    assert not found("""
        def work(state):
            if state["n"] >= 3:
                return {"n": 0, "steps": state["steps"][1:]}
            return {"n": state["n"] + 1}
        g.add_node(work).add_edge(START, "work")
        g.add_conditional_edges("work", lambda s: "work" if s["steps"] else END)
        """)


def test_a_count_in_one_of_two_parallel_branches_bounds_both(found):
    assert not found("""
        g.add_node("fork", nothing).add_node(ask).add_node(count).add_node("join", nothing)
        g.add_edge(START, "fork").add_edge("fork", "ask").add_edge("fork", "count")
        g.add_edge(["ask", "count"], "join")
        g.add_conditional_edges("join", lambda s: END if s["n"] > 3 else "fork")
        """)


@pytest.mark.parametrize("tools, findings", [("[pay]", 0), ("[pay, look]", 1)])
def test_a_person_bounds_a_tool_loop_only_if_every_tool_waits(found, tools, findings):
    assert len(found(f"""
        @tool
        def pay(): return interrupt("pay?")
        @tool
        def look(): return 1
        g.add_node(ask).add_node(ToolNode({tools})).add_edge(START, "ask")
        g.add_conditional_edges("ask", tools_condition).add_edge("tools", "ask")
        """)) == findings


@pytest.mark.parametrize(
    "beside, why",
    [
        ("", "its edges are all plain"),
        ("g.add_edge('count', END)", "its edges are all plain"),
        (
            f"g.add_conditional_edges('count', lambda state: END if {AT_CAP} else 'ask')",
            "is taken whatever the router chooses",
        ),
    ],
)
def test_a_cycle_of_plain_edges_is_an_error(found, beside, why):
    (finding,) = found(f"""
        g.add_node(ask).add_node(count).add_edge(START, "ask").add_edge("ask", "count")
        g.add_edge("count", "ask")
        {beside}
        """)
    assert finding.severity == "error" and why in finding.message
    assert finding.source.line(finding.span.line) == 'g.add_edge("count", "ask")'


def test_a_tool_loop_that_counts_but_skips_the_test_is_an_error(found):
    (finding,) = found(f"""
        g.add_node(count).add_node(ToolNode([])).add_node(ask).add_edge(START, "count")
        g.add_conditional_edges("count", tools_condition, {{"tools": "tools", END: "ask"}})
        g.add_edge("tools", "count")
        g.add_conditional_edges("ask", lambda state: END if {AT_CAP} else "count")
        """)
    assert (finding.severity, finding.path) == ("error", ("count", "tools", "count"))


def test_waiting_for_a_result_beside_a_cap_is_a_warning(found):
    route = f"if not state['status']:\n    return 'other'\n{CAPPED}"
    more = f"g.add_node('other', lambda s: {{'status': {MODEL}}}).add_edge('other', 'draft')"
    (finding,) = found(revising(route, more))
    assert finding.severity == "warning"


def test_a_result_may_clear_the_retries(found):
    work = (
        f"try:\n    return {{'status': {MODEL}, 'n': 0}}\nexcept OSError:\n    {RISE}"
    )
    assert not found(one_loop(work, f"state['status'] or {AT_CAP}"))


def test_a_cap_that_sets_a_label_which_a_model_also_chooses(found):
    boss = SUPERVISOR.replace(
        "return {", f"return {{'status': END}} if {AT_CAP} else {{"
    )
    (finding,) = found("WORKERS = ['ask', 'count']" + boss + """
g.add_node(ask).add_node(count).add_edge("ask", "boss").add_edge("count", "boss")
""")
    assert (finding.severity, finding.path) == ("error", ("boss", "ask", "boss"))


def supervising(tail):
    """A model picks a worker, and the supervisor counts the visits to each."""
    return f"""
        to_a = to_b = 0
        def boss(state) -> Command[Literal["a", "b", "__end__"]]:
            global to_a, to_b
            if to_a == 3 or to_b == 3:
                return Command(goto=END)
            goto = model.invoke("who?")
            if goto == "a":
                to_a += 1
            {tail}
            return Command(goto=goto)
        g.add_node(boss).add_node("a", nothing).add_node("b", nothing)
        g.add_edge(START, "boss").add_edge("a", "boss").add_edge("b", "boss")
    """


def test_a_count_that_depends_on_a_computed_target_bounds_that_target(found):
    assert found(supervising('if goto == "b": to_b += 1')) == []
    (finding,) = found(supervising("").replace(" or to_b == 3", ""))
    assert "b" in finding.path and "a" not in finding.path


@pytest.mark.parametrize(("output", "errors"), [("MessagesState", 1), ("State", 0)])
def test_a_subgraph_counts_only_if_its_output_has_the_count(found, output, errors):
    findings = found(f"""
        inner = StateGraph(State, output_schema={output})
        inner.add_node(count).add_edge(START, "count")
        g.add_node("inner", inner.compile()).add_edge(START, "inner")
        g.add_conditional_edges("inner", lambda state: END if {AT_CAP} else "inner")
        """)
    assert [x.is_error for x in findings] == [True] * errors


@pytest.mark.parametrize(
    ("test", "is_error"),
    [
        (f"{LAST}.type == 'tool'", False),
        (f"isinstance({LAST}, ToolMessage)", False),
        (f"{LAST}.content == 'again'", True),
    ],
)
def test_going_back_with_a_tools_answer_is_part_of_a_tool_loop(found, test, is_error):
    findings = found(f"""
        from langchain_core.messages import ToolMessage
        def route(state):
            if {AT_CAP}: return Command(goto=END)
            if {LAST}.tool_calls: return Command(goto="count")
            return Command(goto="ask" if {test} else END)
        g.add_node(ask).add_node(route).add_node(count).add_edge(START, "ask")
        g.add_edge("ask", "route").add_edge("count", "route")
        """)
    assert any(x.is_error for x in findings) == is_error
