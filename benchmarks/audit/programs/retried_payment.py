"""A payment in a node with a retry policy."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import RetryPolicy

from .services import transfer

replies = iter([None, "receipt 1"])  # The bank's first reply is lost.


class State(TypedDict):
    account: str
    receipt: str


def pay(state: State):
    transfer(state["account"])
    if (receipt := next(replies)) is None:
        raise ConnectionError("no reply from the bank")
    return {"receipt": receipt}


builder = StateGraph(State)
builder.add_node(pay, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
builder.add_edge(START, "pay")
builder.add_edge("pay", END)
graph = builder.compile()
