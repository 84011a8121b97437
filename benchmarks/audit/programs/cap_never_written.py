"""A cap on a field that nobody writes."""

from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph

from .services import model_that_says

MAX_REVISIONS = 3
llm = model_that_says("Needs work.")


class State(TypedDict):
    topic: str
    draft: str
    critique: str
    revisions: int


def write(state: State):
    return {"draft": llm.invoke(f"Write about {state['topic']}").content}


def reflect(state: State):
    return {"critique": llm.invoke(f"Criticise {state['draft']}").content}


def should_continue(state: State) -> Literal["write", "__end__"]:
    if state.get("revisions", 0) >= MAX_REVISIONS:  # error: unbounded-loop
        return END
    return END if "LGTM" in state["critique"] else "write"


builder = StateGraph(State)
builder.add_sequence([write, reflect])
builder.add_edge(START, "write")
builder.add_conditional_edges("reflect", should_continue)
graph = builder.compile()
