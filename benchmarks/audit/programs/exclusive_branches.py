"""Two branches that write one key, and never both run."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    answer: str


def billing(state: State):
    return {"answer": "See your invoice."}


def technical(state: State):
    return {"answer": "Turn it off and on."}


def choose_desk(state: State):
    return "billing" if "invoice" in state["question"] else "technical"


builder = StateGraph(State)
builder.add_node(billing)
builder.add_node(technical)
builder.add_conditional_edges(START, choose_desk, ["billing", "technical"])
builder.add_edge("billing", END)
builder.add_edge("technical", END)
graph = builder.compile()
