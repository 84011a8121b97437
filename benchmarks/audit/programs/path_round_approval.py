"""A path to a payment that goes round its approval."""

from typing import Literal, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from .services import transfer


class State(TypedDict):
    account: str
    note: str


def human_approval(state: State) -> Command[Literal["pay", "__end__"]]:
    return Command(goto="pay" if interrupt("Pay?") == "yes" else END)


def pay(state: State):
    transfer(state["account"])


def triage(state: State):
    return "pay" if "urgent" in state["note"] else "human_approval"


builder = StateGraph(State)
builder.add_node(human_approval)
builder.add_node(pay)
builder.add_conditional_edges(START, triage, ["human_approval", "pay"])
builder.add_edge("pay", END)
graph = builder.compile(checkpointer=InMemorySaver())
