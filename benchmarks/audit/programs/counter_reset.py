"""A counter that its own loop resets."""

from dataclasses import dataclass

from langgraph.graph import END, START, StateGraph

from .services import model_that_says

llm = model_that_says("FAIL")


@dataclass
class State:
    task: str
    plan: str = ""
    result: str = ""
    attempts: int = 0


def plan(state: State):
    return {"plan": llm.invoke(state.task).content, "attempts": 0}


def execute(state: State):
    return {"result": llm.invoke(state.plan).content, "attempts": state.attempts + 1}


def after_execute(state: State):
    if state.result == "FAIL" and state.attempts < 3:  # error: unbounded-loop
        return "plan"
    return END


graph = (
    StateGraph(State)
    .add_node(plan)
    .add_node(execute)
    .add_edge(START, "plan")
    .add_edge("plan", "execute")
    .add_conditional_edges("execute", after_execute, ["plan", END])
    .compile()
)
