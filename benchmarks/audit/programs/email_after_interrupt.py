"""An email sent after `interrupt()`."""

import logging
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from .services import send_email

logger = logging.getLogger(__name__)


class State(TypedDict):
    customer: str
    sent: bool


def human_approval(state: State):
    logger.info("Asking about %s", state["customer"])
    if interrupt(f"Write to {state['customer'].title()}?") != "yes":
        return {"sent": False}
    send_email(state["customer"], "Your order has shipped.")
    return {"sent": True}


builder = StateGraph(State)
builder.add_node(human_approval)
builder.add_edge(START, "human_approval")
builder.add_edge("human_approval", END)
graph = builder.compile(checkpointer=InMemorySaver())
