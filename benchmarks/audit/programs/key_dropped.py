"""A returned key that no schema declares."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from .services import model_that_says

llm = model_that_says("In short, yes.")


class State(TypedDict):
    text: str
    summary: str


def summarise(state: State):
    reply = llm.invoke(f"Summarise {state['text']}")
    return {"sumary": reply.content}  # error: undeclared-key


builder = StateGraph(State)
builder.add_node(summarise)
builder.add_edge(START, "summarise")
builder.add_edge("summarise", END)
graph = builder.compile()
