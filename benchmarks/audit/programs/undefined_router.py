"""A router that does not exist."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    text: str
    is_spam: bool


def classify(state: State):
    return {"is_spam": "prize" in state["text"]}


def route_message(state: State):
    return "discard" if state["is_spam"] else END


def build_graph():
    builder = StateGraph(State)
    builder.add_node(classify)
    builder.add_node("discard", lambda state: {"text": ""})
    builder.add_edge(START, "classify")
    builder.add_conditional_edges(
        "classify",
        route_email,  # noqa: F821  # error: undefined-name
        ["discard", END],
    )
    builder.add_edge("discard", END)
    return builder.compile()


graph = build_graph()
