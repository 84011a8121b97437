"""LangGraph and the imported graph reach the same state, in memory and on SQLite."""

import pytest
from langgraph.store.memory import InMemoryStore

from tests.importing import programs
from tests.support import edit


def test_a_react_agent(imported):
    project = imported(programs.REACT)
    assert (project.result.exit_code, project.rules()) == (0, ["unbounded-loop"])
    run = project.add_limits().build().agree({"messages": [("user", "Add")]})
    assert run.state.messages[-1].content == "It is 3."
    assert run.visited.count("tools") == 2


def test_a_reflection_loop(imported):
    project = imported(programs.REFLECTION)
    assert project.rules() == ["unbounded-loop"]
    run = project.add_limits().build().agree({"topic": "sky"})
    assert (run.state.draft, len(run.state.critiques)) == ("sky!!!", 2)


def test_the_limit_that_the_user_adds_is_real(imported):
    project = imported(programs.REFLECTION).add_limits(most=1).build()
    [run] = project.in_memory({"topic": "sky"})
    assert run.status == "failed" and "reached its limit of 1" in run.error


def test_a_map_reduce(imported):
    project = imported(programs.MAP_REDUCE).build()
    assert "each: {in: tasks}\n    writes: [jokes]" in project.text()
    assert "To decide" not in project.result.output
    words = " ".join(f"w{number}" for number in range(12))
    assert project.agree({"topic": words}).state.best == "a joke about w10"
    assert "pick" not in project.agree({"topic": ""}).visited


@pytest.mark.parametrize(
    "stop", ['interrupt_before=["send"]', 'interrupt_after=["write", "send"]']
)
def test_an_approval_by_a_pause(imported, stop):
    project = imported(edit(programs.APPROVAL, 'interrupt_before=["send"]', stop))
    run = project.build().agree({"to": "Ada"}, [None])
    assert run.visited == ("write", "before_send", "send", "done")
    assert (
        "\n    gate:" not in project.text()
        and "# DECIDE: `before_send`" in project.text()
    )


def test_an_approval_by_interrupt(imported):
    project = imported(programs.ASKING).build()
    [waiting] = project.in_memory({"draft": "Hi"})
    assert waiting.state.interrupt_value == {"draft": "Hi"}
    run = project.agree({"draft": "Hi"}, [{"ok": True, "text": "Hello"}])
    assert (run.state.outcome, run.state.interrupt_value) == ("sent Hello", None)
    assert project.agree({"draft": "Hi"}, [{"ok": False}]).state.outcome == "refused"


def test_a_node_that_asks_several_times(imported):
    project = imported("""
        class State(TypedDict):
            ages: Annotated[list, operator.add]
        def ask(state):
            while not (age := interrupt("Age?")).isdigit():
                pass
            return {"ages": [age]}
        builder = StateGraph(State).add_node(ask).add_node("again", ask)
        builder.add_edge(START, "ask").add_edge("ask", "again")
        graph = builder.compile(checkpointer=InMemorySaver())
    """)
    assert set(project.rules()) == {"unbounded-wait"}
    run = project.add_limits().build().agree({}, ["x", "y", "3", "z", "4"])
    assert run.state.ages == ["3", "4"]


def test_a_tool_that_asks(imported):
    program = edit(
        programs.REACT,
        *("return a + b", "return a + b + (interrupt(a) if b == 1 else 0)"),
        *("compile()", "compile(checkpointer=InMemorySaver())"),
    )
    run = imported(program).add_limits().build().agree({"messages": "Add"}, [10, 20])
    assert run.state.messages[-3].content == "22"


def test_a_subgraph_adds_what_it_was_given_again_as_in_langgraph(imported):
    project = imported(programs.NESTED).build()
    assert "graph: flow_research" in project.text()
    notes = project.agree({"topic": "sky"}).state.notes
    assert notes == ["opened", "opened", "sky", "closed"]
    assert project.agree({"topic": "sky", "notes": ["a"]}).state.verdict == "long"


def test_a_subgraph_that_waits(imported):
    program = edit(
        programs.NESTED,
        *("inner.compile()", 'inner.compile(interrupt_before=["judge"])'),
        *("outer.compile()", "outer.compile(checkpointer=InMemorySaver())"),
    )
    project = imported(program).build()
    [run] = project.in_memory({"topic": "sky"})
    assert run.waits[0].at == "research/before_judge"
    project.agree({"topic": "sky"}, [None])


SCHEMAS = """
class In(TypedDict):
    topic: str
class Out(TypedDict):
    notes: Annotated[list, operator.add]
class All(In, Out):
    hidden: str
inner = StateGraph(All, input_schema=In, output_schema=Out)
inner.add_node("a", lambda s: {"notes": [f"{s['topic']} {len(s['notes'])}"], "hidden": "x"})
child = inner.add_edge(START, "a").compile()
outer = StateGraph(All, input_schema=In, output_schema=Out)
outer.add_node("one", child).add_node("two", child)
outer.add_node("plain", lambda s: {"notes": [s.get("hidden", "unseen")]})
"""


@pytest.mark.parametrize(
    "edges",
    [
        'outer.add_edge(START, "one").add_edge("one", "two").add_edge("two", "plain")',
        'for name in ("two", "plain", "one"): outer.add_edge(START, name)',
        (
            "outer.add_conditional_edges(START, lambda s: "
            '[Send("one", {"topic": x}) for x in s["topic"]])'
        ),
        (
            'outer.add_edge(START, "plain").add_conditional_edges(START, lambda s: '
            '[Send("one", {"topic": "1"}), Send("two", {"topic": "2"})])'
        ),
    ],
    ids=["in turn", "parallel", "each", "mixed"],
)
def test_subgraphs_with_input_and_output_schemas(imported, edges):
    project = imported(f"{SCHEMAS}{edges}\ngraph = outer.compile()").build()
    assert len(project.agree({"topic": "sky", "hidden": "no input"}).state.notes) == 3


def test_a_command_for_the_parent(imported):
    project = imported("""
        class State(TypedDict):
            hand: bool
            log: Annotated[list, operator.add]
        def sales(state):
            if state["hand"]:
                return Command(goto="help", update={"log": ["over"]}, graph=Command.PARENT)
            return {"log": ["sold"]}
        inner = StateGraph(State).add_node(sales).add_edge(START, "sales")
        outer = StateGraph(State).add_node("team", inner.compile())
        outer.add_node("help", lambda s: {"log": ["helped"]}).add_edge(START, "team")
        graph = outer.compile()
    """).build()
    assert project.agree({"hand": True}).state.log == ["over", "helped"]
    assert project.agree({"hand": False}).state.log == ["sold"]


@pytest.mark.parametrize(
    "head, tags",
    [
        ("@dataclass\nclass State:", "field(default_factory=list)"),
        ("class State(BaseModel):", "Field(default_factory=list)"),
    ],
    ids=["dataclass", "pydantic"],
)
def test_a_state_with_attributes(imported, head, tags):
    project = imported(f"""
class Plan(BaseModel):
    steps: list[str]
{head}
    topic: str
    turns: int = 2
    note: Optional[str] = "unset"
    plan: Plan | None = None
    tags: list[str] = {tags}
    log: Annotated[list[str], operator.add] = {tags}
def first(state: State):
    assert type(state) is State
    return {{"plan": Plan(steps=[state.topic] * state.turns), "note": None, "log": ["a"]}}
def second(state):
    state.turns += 1
    state.tags = [*state.tags, str(state.note), *state.plan.steps]
    return state
builder = StateGraph(State).add_sequence([first, second]).add_edge(START, "first")
graph = builder.compile()
""").build()
    assert "turns: {type: int, default: 2}" in project.text()
    assert 'Plan: "flow:Plan"' in project.text()
    assert project.agree({"topic": "sky"}).state.tags == ["None", "sky", "sky"]
    with pytest.raises(TypeError, match="topic"):
        project.spec.State()


@pytest.mark.parametrize(
    "change",
    [
        ("def agent", "async def agent"),
        ("def add", "async def add"),
        (
            *("builder =", "async def route(s): return tools_condition(s)\nbuilder ="),
            *(", tools_condition)", ', route, ["tools", END])'),
        ),
    ],
    ids=["node", "tool", "router"],
)
def test_async_functions(imported, change):
    project = imported(edit(programs.REACT, *change)).add_limits().build()
    assert project.is_async
    assert len(project.agree({"messages": "Add"}).state.messages) == 8


COUNT = "class State(TypedDict):\n    n: int\n"
BUILT = {
    "build()": """
def build(step=2):
    def add(state):
        return {"n": state["n"] + step}
    return StateGraph(State).add_node(add).add_edge(START, "add").compile()
if __name__ == "__main__":
    app = build()
""",
    "Agent().graph": """
class Agent:
    def __init__(self):
        self.step = 2
        builder = StateGraph(State).add_node("add", self.add)
        self.graph = builder.add_edge(START, "add").compile()
    def add(self, state):
        return {"n": state["n"] + self.step}
""",
    "agent.make()": """
class Agent:
    def __init__(self, step):
        self.step = step
    def __call__(self, state):
        return {"n": state["n"] + self.step}
    def make(self):
        return StateGraph(State).add_node("add", self).add_edge(START, "add")
agent = Agent(2)
""",
    "app": """
def build(step):
    builder = StateGraph(State).add_node("add", lambda s: {"n": s["n"] + step})
    return builder.add_edge(START, "add")
builder = build(2)
app = builder.compile()
""",
}


@pytest.mark.parametrize("way", BUILT)
def test_a_graph_built_in_a_function_or_a_class(imported, way):
    project = imported(COUNT + BUILT[way]).build()
    assert f"nodes = Nodes(source.{way})" in project.text("flow_bodies.py")
    assert project.agree({"n": 1}).state.n == 3


def test_a_graph_that_needs_arguments_is_the_users_to_build(imported):
    project = imported(COUNT + BUILT["build()"].replace("step=2", "step")).build()
    line = project.line_of("StateGraph(State)")
    assert f"flow.py:{line}: no variable, and no call" in project.result.output
    with pytest.raises(NotImplementedError):
        project.bodies.nodes()
    project.nodes = project.bodies.Nodes(project.source.build(5))
    assert project.agree({"n": 1}).state.n == 6


def chain(state, *bodies):
    """A program whose nodes run in turn. Each body is statements on `s`."""
    text = "class State(TypedDict):\n" + "".join(f"    {x}\n" for x in state)
    text += "".join(f"def n{n}(s):\n    {x}\n" for n, x in enumerate(bodies))
    nodes = ", ".join(f"n{n}" for n in range(len(bodies)))
    return f'{text}graph = StateGraph(State).add_sequence([{nodes}]).add_edge(START, "n0").compile()'


def test_an_absent_key_is_not_none(imported):
    look = 'return {"seen": [s.get("x", "absent")]}'
    state = ["x: str", "seen: Annotated[list, operator.add]"]
    program = chain(state, look, 'return {"x": None}', look, 'return {"x": "a"}', look)
    project = imported(program).build()
    assert project.agree({}).state.seen == ["absent", None, "a"]
    assert project.agree({"x": None}).state.seen == [None, None, "a"]


def test_a_state_made_by_hand_may_give_none_for_an_optional_key(imported):
    program = chain(["x: Optional[str]", "y: str"], 'return {"y": str(s["x"])}')
    project = imported(program).build()
    start = project.spec.start(project.spec.State(x=None))
    assert project.spec.advance(start, project.nodes).state.y == "None"


def test_messages_are_coerced_replaced_and_removed(imported):
    program = chain(
        ["messages: Annotated[list, add_messages]"],
        'return {"messages": [("ai", "b"), {"role": "user", "content": "c", "id": "c"}]}',
        'return {"messages": [RemoveMessage(id=s["messages"][0].id), "d"]}',
        'return {"messages": HumanMessage("C", id="c")}',
        "return s",
    )
    project = imported(program).build()
    run = project.agree({"messages": "a"})
    assert [x.content for x in run.state.messages] == ["b", "C", "d"]
    by_hand = project.spec.State(messages=[project.source.HumanMessage("a")])
    run = project.spec.advance(project.spec.start(by_hand), project.nodes)
    assert [x.content for x in run.state.messages] == ["b", "C", "d"]


def test_the_users_own_reducers(imported):
    reducers = """
def keep(old, new):
    if new == "clear":
        return []
    old.append(new)
    return old
"""
    program = chain(
        [
            "kept: Annotated[list[str], keep]",
            "most: Annotated[int, lambda old, new: max(old, new)]",
            "tags: Annotated[set, operator.or_]",
        ],
        'return {"kept": "a", "most": -5, "tags": {1}}',
        'return {"kept": "clear", "most": len(s["kept"]), "tags": {2}}',
        'return {"kept": "b", "most": 1}',
    )
    state = imported(reducers + program).build().agree({"most": -1}).state
    assert (state.kept, state.most, state.tags) == (["b"], 1, {1, 2})


def test_edits_in_place_overwrites_and_undeclared_keys(imported):
    program = chain(
        ["items: list[str]", "log: Annotated[list, operator.add]", "d: dict", "n: int"],
        's["items"].append("a"); s["d"]["k"] = 1; s["n"] = 7; return {"other": 1}',
        's["log"].append("b"); return {"log": s["log"]}',
        'return {"log": Overwrite(s["log"][1:])}',
    )
    project = imported(program).build()
    given = {"items": [], "log": ["0"], "d": {}, "n": 0}
    [run] = project.saved(given)
    assert given == {"items": [], "log": ["0"], "d": {}, "n": 0}
    assert [project.nodes.bridge.output(run.state)] == project.langgraph(given)
    assert (run.state.items, run.state.log) == (["a"], ["b", "0", "b"])


def test_a_type_is_widened_for_what_is_plainly_written(imported):
    state = ["a: int", "b: list[str]", "c: Literal['x']"]
    program = chain(state, 'return {"a": "one", "b": [("k", 1)], "c": "y"}')
    assert imported(program).build().agree({}).state.b == [("k", 1)]


def test_a_router_sees_its_nodes_update_and_not_a_neighbours(imported):
    project = imported("""
        class State(TypedDict):
            log: Annotated[list, operator.add]
        def route(state):
            return "yes" if state["log"] == ["b"] and state["extra"] else "no"
        builder = StateGraph(State)
        for name in ("a", "b", "yes", "no"):
            builder.add_node(name, lambda s, name=name: {"log": [name], "extra": 1})
        builder.add_edge(START, "a").add_edge(START, "b")
        graph = builder.add_conditional_edges("b", route).compile()
    """).build()
    assert project.agree({}).state.log == ["a", "b", "yes"]


def test_config_runtime_writer_and_store(imported):
    project = imported("""
        from langchain_core.runnables import RunnableConfig
        from langgraph.config import get_config
        from langgraph.runtime import Runtime
        from langgraph.store.base import BaseStore
        from langgraph.types import StreamWriter
        @dataclass
        class Context:
            user: str
        class State(TypedDict):
            seen: list
        def look(s, config: RunnableConfig, runtime: Runtime, writer: StreamWriter, store: BaseStore):
            writer("token")
            store.put(("a",), "b", {"c": 1})
            settings, node = config["configurable"], get_config()["metadata"]["langgraph_node"]
            return {"seen": [settings["thread_id"], settings["model"], runtime.context.user, node]}
        inner = StateGraph(State, context_schema=Context).add_node(look).add_edge(START, "look")
        outer = StateGraph(State, context_schema=Context).add_node("inner", inner.compile())
        graph = outer.add_edge(START, "inner").compile()
    """).build()
    store, records, spec = InMemoryStore(), [], project.spec
    settings = {"config": {"configurable": {"model": "m"}}, "context": {"user": "ada"}}
    nodes = project.bodies.Nodes(project.source.graph, store=store, **settings)
    run = spec.advance(spec.start(id="7"), nodes, observe=records.append)
    assert run.state.seen == ["7", "m", "ada", "look"], run.error
    assert [x.data for x in records if x.kind == "emit"] == ["token"]
    assert store.get(("a",), "b").value == {"c": 1}


@pytest.mark.parametrize(
    "error, calls, status",
    [("ConnectionError", 3, "done"), ("OSError", 1, "failed")],
)
def test_a_retry_policy_retries_what_langgraph_would(imported, error, calls, status):
    project = imported(f"""
        class State(TypedDict):
            n: int
        calls = []
        def flaky(state):
            calls.append(1)
            if len(calls) < 3:
                raise {error}("down")
            return {{"n": len(calls)}}
        policy = RetryPolicy(max_attempts=4, initial_interval=0.001, jitter=False)
        builder = StateGraph(State).add_node(flaky, retry_policy=policy)
        graph = builder.add_edge(START, "flaky").compile()
    """).build()
    assert "retry: {attempts: 4, backoff: 0.001," in project.text()
    [run] = project.in_memory({})
    assert (len(project.source.calls), run.status) == (calls, status)


def test_the_step_budget(imported):
    project = imported("""
        from langgraph.managed import IsLastStep, RemainingSteps
        class State(TypedDict):
            left: RemainingSteps
            last: IsLastStep
            log: Annotated[list, operator.add]
        builder = StateGraph(State).add_edge(START, "a")
        builder.add_node("a", lambda s: {"log": [[s["left"], s["last"]]]})
        builder.add_conditional_edges("a", lambda s: END if s["left"] <= 1 else "a")
        graph = builder.compile().with_config(recursion_limit=5)
    """)
    assert project.add_limits().build().agree({}).state.log[-1] == [1, True]


def test_tools_that_take_the_state_and_return_commands(imported):
    project = imported('''
        from langchain_core.messages import ToolMessage
        from langchain_core.tools import InjectedToolCallId
        from langgraph.prebuilt import InjectedState
        class State(MessagesState):
            user: str
        @tool
        def shout(state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]):
            """Shout."""
            update = {"user": state["user"].upper(), "messages": [ToolMessage("ok", tool_call_id=id)]}
            return Command(update=update, goto="bye")
        def ask(state):
            return {"messages": AIMessage("", tool_calls=[{"name": "shout", "args": {}, "id": "1"}])}
        builder = StateGraph(State).add_node(ask).add_node(ToolNode([shout]))
        builder.add_node("bye", lambda s: {"messages": "Bye " + s["user"]})
        graph = builder.add_edge(START, "ask").add_edge("ask", "tools").compile()
    ''').build()
    assert project.agree({"user": "ada"}).state.messages[-1].content == "Bye ADA"


def test_odd_names_are_mapped_and_odd_text_stays_text(imported):
    names = ["a b", "a-b", "a_b", "class", "Done", "done", "failed", "bridge", "null"]
    names += [
        "2",
        '"# {x}\\',
        "line\nbreak",
        "é\u202e",
        "__init__",
        "Any",
        "flow",
        "on",
    ]
    keys = ["my key", "my_key", "from", "results", "holds_none", "self", "no", "__x"]
    project = imported(f"""
        State = TypedDict("State", {{{", ".join(f"{x!r}: Annotated[str, operator.add]" for x in keys)}}})
        builder = StateGraph(State)
        names = {names!r}
        for name in names:
            builder.add_node(name, lambda s, name=name: {{key: name for key in {keys!r}}})
        builder.add_edge(START, names[0])
        for n in range({len(names) - 1}):
            builder.add_edge(names[n], names[n + 1])
        graph = builder.compile()
    """).build()
    run = project.agree({"my key": "!"})
    assert run.state.my_key_2 == "!" + "".join(names)
    assert {"a_b", "class", "done", "2", "null"} < set(run.visited)


TEMPLATE = """
from typing import Sequence
from langchain_core.messages import AnyMessage
from langgraph.managed import IsLastStep
@dataclass
class Input:
    messages: Annotated[Sequence[AnyMessage], add_messages] = field(default_factory=list)
@dataclass
class State(Input):
    is_last_step: IsLastStep = field(default=False)
    turns: Annotated[int, operator.add] = 5
    tone: str = "dry"
"""
PYDANTIC = """
from langchain_core.messages import AnyMessage
class State(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]
    turns: Annotated[int, operator.add] = 5
    tone: str = Field("dry", description="How to sound.")
Input = State
"""


@pytest.mark.parametrize("state", [TEMPLATE, PYDANTIC], ids=["dataclass", "pydantic"])
def test_an_agent_whose_state_has_attributes_and_whose_tools_wait(imported, state):
    program = edit(
        programs.REACT,
        *(
            "state: MessagesState",
            "state",
            "(MessagesState)",
            "(State, input_schema=Input)",
        ),
        *(
            'model(state["messages"])',
            'model(state.messages), "turns": len(state.tone)',
        ),
        *("ToolNode([add])", "ToolNode([add]).with_fallbacks([ToolNode([add])])"),
        *(
            "compile()",
            'compile(checkpointer=InMemorySaver(), interrupt_before=["tools"])',
        ),
    )
    project = imported(state + program).add_limits().build()
    run = project.agree({"messages": [("user", "Add")], "tone": "wry"}, [None, None])
    assert (len(run.state.messages), run.state.turns) == (8, 9)


def test_each_subgraph_that_is_sent_work_waits_by_itself(imported):
    project = imported("""
        @dataclass
        class Bill:
            cents: int
            paid: Annotated[list, operator.add] = field(default_factory=list)
        class Paid(TypedDict):
            paid: Annotated[list, operator.add]
        def pay(bill):
            return {"paid": [bill.cents] if interrupt(bill.cents) else []}
        inner = StateGraph(Bill, output_schema=Paid).add_node(pay).add_edge(START, "pay")
        outer = StateGraph(Paid).add_node("bill", inner.compile())
        outer.add_conditional_edges(START, lambda s: [Send("bill", Bill(n)) for n in (1, 2)])
        graph = outer.compile()
    """).build()
    runs = project.spec.Runner(project.nodes, "runs.db")
    run = runs.start(project.spec.State(), id="1")
    assert [wait.state.interrupt_value for wait in run.waits] == [1, 2]
    for wait, answer in zip(run.waits, (False, True), strict=True):
        run = runs.send("1", "resume", {"value": answer}, at=wait.at)
    assert (run.status, run.state.paid) == ("done", [2])


def test_runnables_enums_and_whole_states_side_by_side(imported):
    project = imported("""
        from enum import Enum
        from functools import partial
        from langchain_core.runnables import RunnableLambda
        class Way(str, Enum):
            BOTH = "both"
            NEITHER = "neither"
        class State(TypedDict):
            way: Way
            log: Annotated[list[str], operator.add]
            found: Annotated[dict, lambda old, new: old | new]
            maybe: str
        def note(name, state):
            return {"log": [name], "found": {name: state.get("maybe", 0)}}
        def route(state) -> list[str]:
            return ["left", "right"] if state["way"] is Way.BOTH else []
        builder = StateGraph(State).add_node("first", lambda s: {"maybe": s.get("nothing")})
        builder.add_node("left", partial(note, "left"))
        builder.add_node("right", RunnableLambda(lambda s: s) | partial(note, "right"))
        builder.add_node("last", lambda state: state).add_edge(START, "first")
        builder.add_conditional_edges("first", route, ["left", "right"])
        graph = builder.add_edge(["left", "right"], "last").compile()
    """).build()
    way = project.source.Way
    state = project.agree({"way": way.BOTH}).state
    assert (state.found, len(state.log)) == ({"left": None, "right": None}, 4)
    assert project.agree({"way": way.NEITHER}).visited[-2:] == ("first", "done")


def test_a_prebuilt_agent_as_a_node(imported):
    project = imported("""
        import warnings
        from langchain_core.language_models import FakeListChatModel
        from langgraph.prebuilt import create_react_agent
        with warnings.catch_warnings(action="ignore"):
            agent = create_react_agent(FakeListChatModel(responses=["Hello"]), [])
        builder = StateGraph(MessagesState).add_node("agent", agent)
        graph = builder.add_edge(START, "agent").compile()
    """).build()
    assert project.agree({"messages": "Hi"}).state.messages[-1].content == "Hello"
    assert "runs a prebuilt agent, which stays in LangGraph" in project.result.output


def test_the_step_budget_is_langgraphs_by_default(imported):
    program = chain(["left: RemainingSteps", "n: int"], 'return {"n": s["left"]}')
    project = imported(f"from langgraph.managed import RemainingSteps\n{program}")
    assert project.build().agree({}).state.n > 1000


def test_an_int_in_a_float_key_stays_one(imported):
    state = [
        "a: float",
        "b: dict[str, float]",
        "c: Annotated[float, operator.add]",
        "text: str",
    ]
    program = chain(
        state,
        'return {"b": {"k": 2}, "c": 3}',
        'return {"text": str([s["a"], s["b"], s["c"]])}',
    )
    assert imported(program).build().agree({"a": 1}).state.text == "[1, {'k': 2}, 3.0]"


def test_an_input_is_what_its_reducer_takes(imported):
    reducer = "lambda old, new: old + (new if isinstance(new, list) else [str(new)])"
    program = chain([f"tags: Annotated[list[str], {reducer}]"], 'return {"tags": "b"}')
    project = imported(program).build()
    for given, first in (("a", "a"), (["a"], "a"), (None, "None")):
        state = project.agree({"tags": given}).state
        assert (state.tags, state.unreduced) == ([first, "b"], {})


@pytest.mark.parametrize("made", ["Counter('aab')", "defaultdict(int, z=0)"])
def test_a_dict_of_another_class_is_kept_if_the_source_shows_it(imported, made):
    program = chain(
        ["c: dict[str, int]", "n: int"],
        f'return {{"c": {made}}}',
        'return {"n": s["c"]["z"]}',
    )
    project = imported(f"from collections import Counter, defaultdict\n{program}")
    assert project.build().agree({}).state.n == 0


@pytest.mark.parametrize(
    "kind, made, name",
    [
        ("dict[str, int]", "Counter('a')", "Counter"),
        ("list[dict[str, int]]", "[Counter('a')]", "Counter"),
        ("list[int]", "(1, 2)", "tuple"),
    ],
)
def test_a_class_that_a_field_would_lose_is_refused(imported, kind, made, name):
    program = chain([f"c: {kind}"], f'return {{"c": eval("{made}")}}')
    project = imported(f"from collections import Counter\n{program}").build()
    error = f"`c` would not keep a {name} as one"
    assert error in project.in_memory({})[0].error
    with pytest.raises(Exception, match=error):
        project.nodes.bridge.input(project.source.n0({}))


HEAP = "import heapq\n" + chain(
    ["q: list", "n: int"], 'heapq.heappush(s["q"], 0); return {"n": 1}'
)


@pytest.mark.parametrize(
    "more", ["", '.add_node("b", lambda s: None).add_edge(START, "b")']
)
def test_an_unseen_edit_in_place_is_named(imported, more):
    [run] = (
        imported(edit(HEAP, ".compile", f"{more}.compile"))
        .build()
        .in_memory({"q": [3]})
    )
    assert "`n0` edited `q` in place" in run.error and "to its `writes`" in run.error


def test_an_unseen_edit_in_place_is_kept_once_it_is_in_writes(imported):
    project = imported(HEAP)
    spec = edit(project.text(), "writes: [", "writes: [q, ")
    (project.folder / "specs/flow.yaml").write_text(spec)
    [run] = project.build().saved({"q": [3]})
    assert run.state.q == [0, 3]


def test_an_edit_in_place_that_is_now_lost_is_a_decision(imported):
    program = chain(
        ["plan: list", "now: dict"],
        'return {"now": s["plan"][0]}',
        's["now"]["done"] = True',
    )
    retried = (
        "add_node(n0).add_node(n1, retry_policy=RetryPolicy()).add_edge('n0', 'n1')"
    )
    output = imported(edit(program, "add_sequence([n0, n1])", retried)).result.output
    assert "`n1` edits `now` in place, and `plan`, which may share an object" in output
    assert "the edit of an attempt that fails is now dropped" in output


def test_a_message_sent_into_a_subgraph_is_not_doubled(imported):
    project = imported("""
        inner = StateGraph(MessagesState).add_node("x", lambda s: {}).add_edge(START, "x")
        outer = StateGraph(MessagesState).add_node("a", lambda s: {"messages": [("ai", "t")]})
        outer.add_node("inner", inner.compile()).add_edge(START, "a")
        graph = outer.add_conditional_edges("a", lambda s: Send("inner", s)).compile()
    """).build()
    assert len(project.langgraph({"messages": []})[0]["messages"]) == 2
    assert len(project.in_memory({"messages": []})[0].state.messages) == 1
