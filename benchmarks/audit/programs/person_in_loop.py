"""A loop that waits for a person on every turn."""

from typing import Literal, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from .services import model_that_says

llm = model_that_says("First draft.", "Second draft.")


class State(TypedDict):
    request: str
    draft: str


def write(state: State):
    return {"draft": llm.invoke(state["request"]).content}


def human_review(state: State) -> Command[Literal["write", "__end__"]]:
    feedback = interrupt({"draft": state["draft"]})
    if feedback == "yes":
        return Command(goto=END)
    return Command(goto="write", update={"request": feedback})


builder = StateGraph(State)
builder.add_sequence([write, human_review])
builder.add_edge(START, "write")
graph = builder.compile(checkpointer=InMemorySaver())
