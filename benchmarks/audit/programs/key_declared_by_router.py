"""A key that only a router's annotation declares."""

from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph

from .services import model_that_says

llm = model_that_says("urgent")


class State(TypedDict):
    ticket: str
    queue: str


class Triage(TypedDict):
    priority: str


def classify(state: State):
    return {"priority": llm.invoke(state["ticket"]).content}


def enqueue(state: State):
    return {"queue": "support"}


def escalate(state: State):
    return {"queue": "on call"}


def by_priority(state: Triage) -> Literal["escalate", "__end__"]:
    return "escalate" if state["priority"] == "urgent" else END


builder = StateGraph(State)
builder.add_sequence([classify, enqueue])
builder.add_node(escalate)
builder.add_edge(START, "classify")
builder.add_conditional_edges("enqueue", by_priority)
builder.add_edge("escalate", END)
graph = builder.compile()
