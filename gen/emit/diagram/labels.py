"""The words on a diagram's boxes and arrows, as lines that are short enough to draw."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import assert_never

from gen.analysis.successors import Edge
from gen.diagnostics.findings import Ref
from gen.emit.inheriting import Shared
from gen.emit.wording import time_of
from gen.model.node import (
    Assignments,
    Body,
    Call,
    Each,
    Level,
    Node,
    Parallel,
    Work,
)
from gen.names import printable

# Mermaid breaks a longer line again, at about this many characters.
_WIDTH = 26
_LONGEST_WORD = 60
_MOST_NAMES = 6
_BEFORE_A_CLAUSE = re.compile(r" (?=(?:and|or) |\[)|(?<=:) (?=set )")


def wrapped(texts: Iterable[str]) -> list[str]:
    """A long text breaks before `and` or `or` where it can, or else between words."""
    lines: list[str] = []
    for text in map(printable, texts):
        first = len(lines)
        for clause in _BEFORE_A_CLAUSE.split(text) if text else ():
            if lines[first:] and len(lines[-1]) + 1 + len(clause) <= _WIDTH:
                lines[-1] += f" {clause}"
            elif len(clause) <= _WIDTH:
                lines.append(clause)
            else:
                lines += _between_words(clause)
    return lines


@lru_cache(4096)  # an open page draws its picture again and again
def _between_words(text: str) -> tuple[str, ...]:
    """As few lines as will do, of about one length."""

    def wrap(width: int) -> list[str]:
        return textwrap.wrap(
            text, width, break_long_words=False, break_on_hyphens=False
        )

    tries = [wrap(width) for width in range(_WIDTH - 10, _WIDTH + 1, 2)]
    lines = min(tries, key=len)
    return tuple(x for line in lines for x in textwrap.wrap(line, _LONGEST_WORD))


def details(node: Node) -> Iterator[str]:
    """What a node's box says below its name."""
    if node.gate:
        yield f"gate sets {node.gate.field.name}"
    if step := node.irreversible:
        yield "irreversible, idempotent" if step.idempotent else "irreversible"
        for field, when in step.needed_when.items():
            yield f"needs {field} if {_flat(when.text)}"
    if node.work:
        yield from _work(node.work)
    if node.limit:
        most = node.limit.max
        resets = " or ".join(ref.name for ref in node.limit.reset)
        per = f" per {resets}" if resets else ""
        yield f"limit {most.name if isinstance(most, Ref) else most}{per}"
    yield from on_entry_and_exit(node)
    if node.terminal:
        yield f"ends in {node.terminal}"


def _work(work: Work) -> Iterator[str]:
    match work:
        case Body():
            if work.timeout is not None:
                yield f"timeout {work.timeout.text}"
        case Call():
            yield f"calls {work.graph.name}"
        case Each(field, task=task):
            yield f"for each of {field.name}"
            yield from _work(task)
        case Parallel(branches):
            yield f"in parallel: {', '.join(branch.name for branch in branches)}"
            for branch in branches:
                yield from (f"{branch.name}: {text}" for text in _work(branch))
        case _:
            assert_never(work)


def on_entry_and_exit(level: Level) -> Iterator[str]:
    for when, assignments in (("entry", level.on_enter), ("exit", level.on_exit)):
        if assignments:
            yield f"on {when}: {_sets(assignments)}"


def _sets(assignments: Assignments) -> str:
    """With the values if they fit on a line. The design sheet always has them."""
    whole = ", ".join(f"{x.field.name} = {_flat(x.value.text)}" for x in assignments)
    short = len(whole) + len("set ") <= _WIDTH
    return f"set {whole if short else ', '.join(x.field.name for x in assignments)}"


def _flat(text: str) -> str:
    return text.replace("\n", " ").strip()


def label(edge: Edge, siblings: Sequence[Edge]) -> list[str]:
    """`siblings` are all the edges of its node."""
    return [_cause(edge, siblings), *([_sets(edge.sets)] if edge.sets else ())]


def _cause(edge: Edge, siblings: Sequence[Edge]) -> str:
    match edge.kind:
        case "next" | "goto" | "on":
            assert edge.row is not None
            when, event = edge.row.when, edge.row.event
            fallback = "otherwise" if edge.conditional else ""
            test = _flat(when.text) if when else fallback
            return f"{event} [{test}]" if event and test else event or test
        case "after":
            assert edge.timer is not None
            since = f" in {edge.group}" if edge.group and not edge.timer.until else ""
            return time_of(edge.timer) + since
        case "limit":
            return "limit reached"
        case "cancel":
            return "on cancel"
        case "error":
            # One arrow stands for all the classes that lead to its target.
            routes = [x for x in siblings if x.is_failure]
            own = [x.catch for x in routes if x.to.name == edge.to.name]
            if len(own) == len(routes):
                return "on error"
            names = (catch.error.name if catch else "other error" for catch in own)
            return f"on {' or '.join(names)}"
        case _:
            assert_never(edge.kind)


def stay(edge: Edge) -> list[str]:
    cause, *sets = label(edge, ())
    return [f"stays on {cause}", *sets]


def scope(shared: Shared) -> list[str]:
    """Where a group's edge applies, unless that is wherever it could."""
    heirs = [edge.source for edge in shared.edges]
    if not shared.exceptions:
        return []
    if len(heirs) < len(shared.exceptions):
        return [f"(only at {some(heirs)})"]
    return [f"(not at {some(shared.exceptions)})"]


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def called_wait(edges: Sequence[Edge]) -> Iterator[str]:
    """What ends a wait in a called graph, whose arrows are in its own diagram."""
    if events := {x.row.event: None for x in edges if x.row and x.row.event}:
        yield f"on {', '.join(events)}"
    yield from (f"leaves {time_of(edge.timer)}" for edge in edges if edge.timer)
