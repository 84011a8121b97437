"""A node's work, safeguards and edges, in the design sheet's Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.emit.markdown import code
from gen.emit.wording import time_of
from gen.model.graph import Graph
from gen.model.node import (
    Assignments,
    Body,
    Call,
    Each,
    Irreversible,
    Level,
    Node,
    Parallel,
    Retry,
    Work,
)


def names(refs: Iterable[Ref]) -> str:
    return ", ".join(code(ref.name) for ref in refs)


def link(graph: str) -> str:
    return f"[{code(graph)}]({graph}.md)"


def does(graph: Graph, node: Node) -> Iterator[str]:
    if node.name == graph.start:
        yield "start"
    if node.groups:
        yield f"in {code(node.groups[-1])}"
    if node.gate:
        covered = ", ".join(map(code, graph.covers(node.gate))) or "nothing"
        yield f"gate for {code(node.gate.field.name)}, covering {covered}"
    elif node.waits:
        yield "waits"
    if node.irreversible:
        yield from safeguards(node.irreversible)
    if node.work:
        yield from work_done(node.work)
    yield from on_entry_and_exit(node)
    if node.terminal:
        yield f"ends in {node.terminal}"


def safeguards(step: Irreversible) -> Iterator[str]:
    yield "irreversible, idempotent" if step.idempotent else "irreversible"
    if plain := [x for x in step.approval if x.name not in step.needed_when]:
        yield f"needs {names(plain)}"
    for field, when in step.needed_when.items():
        yield f"needs {code(field)} when {code(when.text)}"
    if step.key:
        yield f"key from {code(step.key.text)}"
    if step.reset:
        yield f"due again after {names(step.reset)}"


def work_done(work: Work) -> Iterator[str]:
    match work:
        case Body():
            if work.timeout is not None:
                yield f"times out after {work.timeout.text}"
        case Call():
            yield f"calls {code(work.graph.name)}"
        case Each(field, _, concurrency, task):
            yield f"for each of {code(field.name)}, {concurrency} at once"
            yield from work_done(task)
            return
        case Parallel(branches):
            yield f"in parallel: {', '.join(code(b.name) for b in branches)}"
            for branch in branches:
                shared = list(attempts(work.retry))
                if own := [text for text in work_done(branch) if text not in shared]:
                    yield f"{code(branch.name)}: {', '.join(own)}"
        case _:
            assert_never(work)
    yield from attempts(work.retry)


def attempts(retry: Retry) -> Iterator[str]:
    if retry.attempts > 1:
        limits = (("only", retry.only), ("never", retry.never))
        classes = "".join(
            f", {word} after {' or '.join(code(str(x)) for x in errors)}"
            for word, errors in limits
            if errors
        )
        yield f"{retry.attempts} attempts{classes}"


def on_entry_and_exit(level: Level) -> Iterator[str]:
    for when, assignments in (("entry", level.on_enter), ("exit", level.on_exit)):
        if assignments:
            yield f"on {when} sets {_sets(assignments)}"


def _sets(assignments: Assignments) -> str:
    return ", ".join(code(f"{x.field.name} = {x.value.text}") for x in assignments)


def way(edge: Edge, siblings: Sequence[Edge]) -> str:
    """`siblings` are all the edges of its node."""
    target = "stays" if edge.stays else code(edge.to.name)
    return target + how(edge, siblings)


def how(edge: Edge, siblings: Sequence[Edge]) -> str:
    """What follows its target's name: when it is taken, and what it sets."""
    sets = f", setting {_sets(edge.sets)}" if edge.sets else ""
    return _cause(edge, siblings) + sets


def _cause(edge: Edge, siblings: Sequence[Edge]) -> str:
    match edge.kind:
        case "next" | "goto" | "on":
            assert edge.row is not None
            event = f" on {code(edge.row.event)}" if edge.row.event else ""
            when = f" if {code(edge.row.when.text)}" if edge.row.when else ""
            writes = f" with {names(edge.row.writes)}" if edge.row.writes else ""
            return f"{event}{writes}{when}"
        case "after":
            assert edge.timer is not None
            return f" {time_of(edge.timer, code)}"
        case "limit":
            return " at its limit"
        case "cancel":
            return " on a cancel"
        case "error":
            if edge.catch:
                return f" on {code(str(edge.catch.error))}"
            return f" on {'any other ' * any(x.catch for x in siblings)}error"
        case _:
            assert_never(edge.kind)
