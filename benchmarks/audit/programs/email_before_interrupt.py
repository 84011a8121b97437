"""An email sent before `interrupt()`."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from .services import send_email


class State(TypedDict):
    manager: str
    approved: bool


def human_approval(state: State):
    send_email(state["manager"], "Please review this.")  # error: repeated-effect
    answer = interrupt("Approve?")
    return {"approved": answer == "yes"}


builder = StateGraph(State)
builder.add_node(human_approval)
builder.add_edge(START, "human_approval")
builder.add_edge("human_approval", END)
graph = builder.compile(checkpointer=InMemorySaver())
