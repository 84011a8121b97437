"""A declared key that one path reads before any write."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Request(TypedDict):
    is_member: bool


class State(Request):
    price: int
    receipt: str


def quote(state: State):
    return {"price": 100}


def confirm(state: State):
    return {"receipt": f"You owe {state['price']}."}


def fast_track(state: Request):
    return "confirm" if state["is_member"] else "quote"


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([quote, confirm])
builder.add_conditional_edges(START, fast_track, ["quote", "confirm"])
builder.add_edge("confirm", END)
graph = builder.compile()
