"""The four usual designs, each with a scripted model."""

REACT = '''
@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b

def model(messages):
    turns = sum(message.type == "ai" for message in messages)
    if turns == 2:
        return AIMessage(f"It is {messages[-1].content}.")
    calls = [
        {"name": "add", "args": {"a": turns, "b": n}, "id": f"{turns}-{n}"}
        for n in (1, 2)
    ]
    return AIMessage("", tool_calls=calls)

def agent(state: MessagesState):
    return {"messages": model(state["messages"])}

builder = StateGraph(MessagesState)
builder.add_node(agent)
builder.add_node("tools", ToolNode([add]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
graph = builder.compile()
'''

REFLECTION = """
class State(TypedDict):
    topic: str
    draft: str
    critiques: Annotated[list[str], operator.add]
    turns: int

def write(state):
    text = state.get("draft", state["topic"]) + "!"
    return {"draft": text, "turns": state.get("turns", 0) + 1}

def reflect(state):
    return {"critiques": [f"{len(state['draft'])} is short"]}

builder = StateGraph(State)
builder.add_node(write)
builder.add_node(reflect)
builder.set_entry_point("write")
builder.add_conditional_edges(
    "write", lambda state: state["turns"] >= 3, {True: END, False: "reflect"}
)
builder.add_edge("reflect", "write")
graph = builder.compile()
"""

MAP_REDUCE = """
class State(TypedDict):
    topic: str
    subjects: list[str]
    jokes: Annotated[list, operator.add]
    best: str

class Joke(TypedDict):
    subject: str

def plan(state):
    return {"subjects": state["topic"].split()}

def joke(state: Joke):
    return {"jokes": [f"a joke about {state['subject']}"]}

def fan_out(state):
    return [Send("joke", {"subject": x}) for x in state["subjects"]]

builder = StateGraph(State)
builder.add_node(plan)
builder.add_node(joke)
builder.add_node("pick", lambda state: {"best": max(state["jokes"], key=len)})
builder.add_edge(START, "plan")
builder.add_conditional_edges("plan", fan_out, ["joke"])
builder.add_edge("joke", "pick")
builder.add_edge("pick", END)
graph = builder.compile()
"""

APPROVAL = """
class State(TypedDict):
    to: str
    draft: str
    sent: bool

def write(state):
    return {"draft": f"Dear {state['to']}"}

def send(state):
    return {"sent": True}

builder = StateGraph(State).add_sequence([write, send]).add_edge(START, "write")
graph = builder.compile(checkpointer=InMemorySaver(), interrupt_before=["send"])
"""

ASKING = """
class State(TypedDict):
    draft: str
    outcome: str

def review(state) -> Command[Literal["send", "__end__"]]:
    answer = interrupt({"draft": state["draft"]})
    if answer["ok"]:
        return Command(goto="send", update={"draft": answer["text"]})
    return Command(goto=END, update={"outcome": "refused"})

builder = StateGraph(State)
builder.add_node(review)
builder.add_node("send", lambda state: {"outcome": "sent " + state["draft"]})
builder.add_edge(START, "review")
graph = builder.compile(checkpointer=InMemorySaver())
"""

NESTED = """
class Inner(TypedDict):
    topic: str
    notes: Annotated[list[str], operator.add]
    private: int
    verdict: str

class Outer(TypedDict):
    topic: str
    notes: Annotated[list[str], operator.add]
    verdict: str

inner = StateGraph(Inner)
inner.add_node("look", lambda s: {"notes": [s["topic"]], "private": len(s["notes"])})
inner.add_node("judge", lambda s: {"verdict": "long"} if s["private"] > 1 else None)
inner.add_edge(START, "look").add_edge("look", "judge")

outer = StateGraph(Outer)
outer.add_node("open", lambda s: {"notes": ["opened"]})
outer.add_node("research", inner.compile())
outer.add_node("close", lambda s: {"notes": ["closed"]})
outer.add_edge(START, "open").add_edge("open", "research")
outer.add_conditional_edges("research", lambda s: END if "verdict" in s else "close")
graph = outer.compile()
"""
