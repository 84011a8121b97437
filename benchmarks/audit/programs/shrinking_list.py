"""A loop over a list that shrinks."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from .services import model_that_says

llm = model_that_says("shop, cook, eat")


class State(TypedDict):
    goal: str
    steps: list[str]
    done: Annotated[list[str], operator.add]


def plan(state: State):
    return {"steps": llm.invoke(state["goal"]).content.split(", ")}


def execute(state: State):
    step, *rest = state["steps"]
    return {"steps": rest, "done": [step]}


builder = StateGraph(State)
builder.add_sequence([plan, execute])
builder.add_edge(START, "plan")
builder.add_conditional_edges(
    "execute", lambda state: "execute" if state["steps"] else END, ["execute", END]
)
graph = builder.compile()
