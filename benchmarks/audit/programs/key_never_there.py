"""A read of a key that no schema declares."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    answer: str


def answer(state: State):
    name = state["user_name"]  # error: undeclared-key
    return {"answer": f"{name} asked: {state['question']}"}


builder = StateGraph(State)
builder.add_node(answer)
builder.add_edge(START, "answer")
builder.add_edge("answer", END)
graph = builder.compile()
