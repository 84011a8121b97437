"""A second cycle that goes round the counter."""

from typing import TypedDict

from langgraph.graph import END, StateGraph

from .services import model_that_says

llm = model_that_says("unsupported")


class State(TypedDict):
    question: str
    answer: str
    grade: str
    rewrites: int


def generate(state):
    return {"answer": llm.invoke(state["question"]).content}


def grade(state):
    return {"grade": llm.invoke(f"Grade {state['answer']}").content}


def rewrite(state):
    question = llm.invoke(f"Rephrase {state['question']}").content
    return {"question": question, "rewrites": state.get("rewrites", 0) + 1}


def decide(state):
    if state["grade"] == "useful" or state.get("rewrites", 0) >= 3:
        return "done"
    if state["grade"] == "unsupported":
        return "retry"  # error: unbounded-loop
    return "rewrite"


workflow = StateGraph(State)
workflow.add_node("generate", generate)
workflow.add_node("grade", grade)
workflow.add_node("rewrite", rewrite)
workflow.set_entry_point("generate")
workflow.add_edge("generate", "grade")
workflow.add_conditional_edges(
    "grade", decide, {"done": END, "retry": "generate", "rewrite": "rewrite"}
)
workflow.add_edge("rewrite", "generate")
graph = workflow.compile()
