"""A `Send` for each item, into a key with a reducer."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    subjects: list[str]
    jokes: Annotated[list[str], operator.add]
    best: str


def fan_out(state: State):
    return [Send("joke", {"subject": subject}) for subject in state["subjects"]]


def joke(state):
    return {"jokes": [f"A joke about {state['subject']}"]}


def choose(state: State):
    return {"best": max(state["jokes"])}


builder = StateGraph(State)
builder.add_sequence([joke, choose])
builder.add_conditional_edges(START, fan_out, ["joke"])
builder.add_edge("choose", END)
graph = builder.compile()
