"""A tool loop with no cap."""

from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from .services import model_that_calls


@tool
def search(query: str) -> str:
    """Search the web."""
    return "No results."


llm = model_that_calls(search, {"query": "weather"})


def agent(state: MessagesState):
    return {"messages": [llm.invoke(state["messages"][-2:])]}


builder = StateGraph(MessagesState)
builder.add_node(agent)
builder.add_node("tools", ToolNode([search]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)  # warning: unbounded-loop
builder.add_edge("tools", "agent")
graph = builder.compile()
