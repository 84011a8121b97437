"""A loop counted against its configuration."""

import operator
from typing import Annotated, Literal, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph

from .services import model_that_says

llm = model_that_says("Needs work.")


class State(TypedDict):
    topic: str
    draft: str
    critique: str
    revisions: Annotated[int, operator.add]


def write(state: State):
    return {"draft": llm.invoke(state["topic"]).content, "revisions": 1}


def reflect(state: State):
    return {"critique": llm.invoke(f"Criticise {state['draft']}").content}


def should_continue(
    state: State, config: RunnableConfig
) -> Literal["write", "__end__"]:
    limit = config["configurable"].get("max_revisions", 3)
    if "LGTM" in state["critique"] or state["revisions"] >= limit:
        return END
    return "write"


builder = StateGraph(State)
builder.add_sequence([write, reflect])
builder.add_edge(START, "write")
builder.add_conditional_edges("reflect", should_continue)
graph = builder.compile()
