"""A route that is missing from its path map."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    text: str
    score: int
    published: bool


def review(state: State):
    return {"score": len(state["text"].split())}


def verdict(state: State):
    if state["score"] == 0:
        return "empty"  # error: unknown-node
    return "accept" if state["score"] > 3 else "reject"


builder = StateGraph(State)
builder.add_node(review)
builder.add_node("publish", lambda state: {"published": True})
builder.add_edge(START, "review")
builder.add_conditional_edges("review", verdict, {"accept": "publish", "reject": END})
builder.add_edge("publish", END)
graph = builder.compile()
