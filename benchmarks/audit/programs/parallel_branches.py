"""Two branches at once that write one key."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    query: str
    documents: list[str]
    answer: str


def search_web(state: State):
    return {"documents": [f"A page on {state['query']}"]}


def search_wiki(state: State):
    return {"documents": [f"An article on {state['query']}"]}  # error: parallel-write


def answer(state: State):
    return {"answer": "\n".join(state["documents"])}


builder = StateGraph(State)
for search in (search_web, search_wiki):
    builder.add_node(search)
    builder.add_edge(START, search.__name__)
builder.add_node(answer)
builder.add_edge(["search_web", "search_wiki"], "answer")
builder.add_edge("answer", END)
graph = builder.compile()
