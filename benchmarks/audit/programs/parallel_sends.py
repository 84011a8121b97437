"""A `Send` for each item, into a key with no reducer."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    subjects: list[str]
    jokes: list[str]


class JokeState(TypedDict):
    subject: str


def fan_out(state: State):
    return [Send("joke", {"subject": subject}) for subject in state["subjects"]]


def joke(state: JokeState):
    return {"jokes": [f"A joke about {state['subject']}"]}  # error: parallel-write


builder = StateGraph(State)
builder.add_node(joke)
builder.add_conditional_edges(START, fan_out, ["joke"])
builder.add_edge("joke", END)
graph = builder.compile()
