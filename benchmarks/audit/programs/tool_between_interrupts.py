"""`interrupt()` and then a tool, for each tool call."""

from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from .services import model_that_calls, transfer


@tool
def pay(account: str) -> str:
    """Pay what is owed to an account."""
    transfer(account)
    return "Paid."


tools_by_name = {each.name: each for each in [pay]}
llm = model_that_calls(pay, {"account": "ann"}, {"account": "bob"})


def agent(state: MessagesState):
    return {"messages": [llm.invoke(state["messages"])]}


def human_approved_tools(state: MessagesState):
    results = []
    for call in state["messages"][-1].tool_calls:
        output = "Declined."
        if interrupt(call) == "yes":
            chosen = tools_by_name[call["name"]]
            output = chosen.invoke(call["args"])  # error: repeated-effect
        results.append(ToolMessage(output, tool_call_id=call["id"]))
    return {"messages": results}


builder = StateGraph(MessagesState)
builder.add_sequence([agent, human_approved_tools])
builder.add_edge(START, "agent")
builder.add_edge("human_approved_tools", END)
graph = builder.compile(checkpointer=InMemorySaver())
