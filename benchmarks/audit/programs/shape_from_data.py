"""A node that nothing reaches, in edges read from a file."""

import json
from pathlib import Path
from typing import TypedDict

from langgraph.graph import StateGraph


class State(TypedDict):
    done: list[str]


def make_stage(name):
    return lambda state: {"done": [*state["done"], name]}


pipeline = json.loads(Path(__file__).with_suffix(".json").read_text())
builder = StateGraph(State)
for name in pipeline["stages"]:
    builder.add_node(name, make_stage(name))
for source, target in pipeline["edges"]:
    builder.add_edge(source, target)
graph = builder.compile()
