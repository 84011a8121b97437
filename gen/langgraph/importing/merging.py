"""Concurrent work: whether the spec can merge its updates, and what stands in the way."""

from collections import Counter
from collections.abc import Iterator

from gen.langgraph.importing.functions import (
    bodies_of,
    commanding,
    edited_keys,
    interrupts,
    leaves_graph,
    overwrites,
    writes_any_key,
)
from gen.langgraph.importing.notes import Note
from gen.langgraph.importing.problems import retry_of, timeout_of
from gen.langgraph.importing.state import State
from gen.langgraph.importing.steps import Step, Steps
from gen.langgraph.model import Graph
from gen.names import listing


def is_direct(step: Step, steps: Steps, state: State) -> bool:
    """Whether the spec's reducers can merge the updates, and only one step can follow.

    If not, each task keeps its result in `results`, and a node after them merges those.
    """
    if state.counts_steps or step.is_mixed:
        return False
    for name in step.members:
        node, (choice, *others) = state.graph.nodes[name], steps.choices[name]
        is_open = writes_any_key(node.body) and not node.tool_node
        if others or choice.sends or is_open or any(map(overwrites, commanding(node))):
            return False
        if any(state.keys[key].own_reducer for key in state.written_by(node)):
            return False
    return True


def problems(step: Step, graph: Graph) -> Iterator[Note]:
    nodes = [graph.nodes[name] for name in step.members]
    for node in nodes:
        for call in interrupts(bodies_of(graph, node.name)):
            text = f"`{node.name}` calls `interrupt()` beside other work"
            yield Note(f"{text}: make it a subgraph, which can wait", call.place)
        if leaves_graph(node):
            text = f"`{node.name}` leaves for the parent graph beside other work"
            yield Note(text, node.place)
        if node.name in step.nodes and (key := next(edited_keys(node.body), None)):
            text = f"`{node.name}` edits `{key}` in place beside other work"
            yield Note(f"{text}: have it return a new value", node.place)
    policies = [(retry_of(node), timeout_of(node)) for node in nodes]
    if step.is_mixed and any(policy != policies[0] for policy in policies):
        text = "run as one `each`, and differ in their retries or timeouts"
        yield Note(f"{listing(step.members)} {text}", nodes[0].place)


def decisions(step: Step, state: State, is_direct: bool) -> Iterator[Note]:
    nodes = state.graph.nodes
    for node in (nodes[name] for name in step.members):
        if node.subgraph and step.is_mixed:
            text = (
                f"the subgraph `{node.name}` runs among `Send`s to other nodes, so "
                "it stays in LangGraph, where it cannot wait. Nothing is proved of it here. "
                "Give it a step of its own"
            )
            yield Note(text, node.place)
        if node.name in step.sends and (key := next(edited_keys(node.body), None)):
            text = (
                f"`{node.name}` edits the `{key}` that it is sent, which is now a copy. "
                "Have it return whatever the state should keep"
            )
            yield Note(text, node.place)
    # LangGraph fails if two writes to a key with no reducer meet, and gen if they could.
    writers = [nodes[name] for name in (*step.nodes, *step.sends * 2) if is_direct]
    counts = Counter(key for node in writers for key in state.written_by(node))
    for key, number in counts.items():
        if number > 1 and "reducer" not in state.keys[key].entry:
            text = f"`{key}` has no reducer, and concurrent work writes it. Give it one"
            yield Note(text, writers[0].place)
