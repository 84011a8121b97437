"""A tool loop that watches `remaining_steps`."""

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode, tools_condition

from .services import model_that_calls


class State(MessagesState):
    remaining_steps: RemainingSteps


@tool
def search(query: str) -> str:
    """Search the web."""
    return "No results."


llm = model_that_calls(search, {"query": "weather"})


def agent(state: State):
    response = llm.invoke(state["messages"][-2:])
    if state["remaining_steps"] <= 3 and response.tool_calls:
        return {"messages": [AIMessage("Out of steps.")]}
    return {"messages": [response]}


builder = StateGraph(State)
builder.add_node(agent)
builder.add_node("tools", ToolNode([search]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
graph = builder.compile()
