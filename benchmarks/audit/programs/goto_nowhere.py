"""A `goto` to a node that does not exist."""

from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command


class State(TypedDict):
    amount: int
    status: str


def triage(state: State) -> Command[Literal["approve", "escalate"]]:
    if state["amount"] > 100:
        return Command(goto="escalation")  # error: unknown-node
    return Command(goto="approve")


builder = StateGraph(State)
builder.add_node(triage)
builder.add_node("approve", lambda state: {"status": "approved"})
builder.add_node("escalate", lambda state: {"status": "escalated"})
builder.add_edge(START, "triage")
builder.add_edge("approve", END)
builder.add_edge("escalate", END)
graph = builder.compile()
