"""A node that nothing reaches."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    reply: str


def draft(state: State):
    return {"reply": "The password is swordfish."}


def redact(state: State):
    return {"reply": state["reply"].replace("swordfish", "***")}


builder = StateGraph(State)
builder.add_node(draft)
builder.add_node(redact)  # error: unreachable
builder.add_edge(START, "draft")
builder.add_edge("draft", END)
builder.add_edge("redact", END)
graph = builder.compile()
