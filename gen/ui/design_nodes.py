"""What the view `/design` says of a selected node or group."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.checks.promises import limit_in_words
from gen.diagnostics.excerpts import Stretch, block
from gen.emit.called import called_by
from gen.emit.inheriting import shared_edges
from gen.emit.markdown import code
from gen.emit.sheet import phrases
from gen.emit.wording import time_of
from gen.langgraph.model import END
from gen.model.graph import Graph
from gen.model.node import Group, Level, Node, Parallel, Task
from gen.names import printable
from gen.operate.designs.audit_report import Audited
from gen.ui.pages import prose

_CODE = re.compile(r"(`+)(?!`)(.*?[^`])\1(?!`)")


class Item(NamedTuple):
    """Some words, after the name of the node or the graph that they link to, if any."""

    words: Markup = Markup()
    node: str | None = None
    graph: str | None = None  # a spec's name, or an audited graph's key


class Detail(NamedTuple):
    name: str
    kind: str
    doc: str
    rows: dict[str, list[Item]]  # by their label; some are empty
    places: list[Stretch]


def of_spec(facts: Facts, name: str) -> Detail | None:
    graph = facts.graph
    if node := graph.nodes.get(name):
        place = block(graph.source, node.span)
        return Detail(name, _kind(node), node.doc, _node_rows(facts, node), [place])
    if group := graph.groups.get(name):
        place = block(graph.source, group.span)
        return Detail(name, "group", group.doc, _group_rows(facts, group), [place])
    return None


def of_audited(graph: Audited, name: str) -> Detail | None:
    if (node := graph.nodes.get(name)) is None:
        return None
    rows = {
        "Notes": [Item(prose(text)) for text in node.details],
        "Runs": [Item(graph=node.subgraph)] if node.subgraph else [],
        "Seen to write": _names(node.writes),
        "Leads to": [_arrow(graph, *exit) for exit in node.exits],
    }
    return Detail(name, "node", "", rows, [*filter(None, (node.added, node.function))])


def _arrow(graph: Audited, target: str, label: str) -> Item:
    words = f"({printable(label)})" if label else ""
    if target in graph.nodes:
        return Item(escape(words), target)
    return Item(escape(f"{'the end' if target == END else printable(target)} {words}"))


def _kind(node: Node) -> str:
    if node.irreversible:
        return "irreversible step"
    if node.waits:
        return "gate" if node.gate else "wait"
    if node.terminal:
        return f"ends in {node.terminal}"
    return "step" if node.has_body else "no work"


def _node_rows(facts: Facts, node: Node) -> dict[str, list[Item]]:
    graph, edges, step = facts.graph, facts.edges[node.name], node.irreversible
    guard = [f"guarded by {code(step.guard.name)}"] if step and step.guard else []
    limit = [limit_in_words(node.name, node.limit)] if node.limit else []
    return {
        "In group": [Item(node=name) for name in node.groups],
        "Work": _items(_work(node)),
        "Calls": [Item(graph=name) for name in called_by(node)],
        "Writes": _names(ref.name for ref in node.all_writes),
        "Sets": _items(phrases.on_entry_and_exit(node)),
        "Gate": _items(
            [f"`approve` sets {code(node.gate.field.name)}"] if node.gate else []
        ),
        "Covers": (
            (_names(graph.covers(node.gate)) or _items(["nothing"]))
            if node.gate
            else []
        ),
        "Safeguards": _items([*phrases.safeguards(step), *guard] if step else []),
        "Limit": [Item(prose(printable(text))) for text in limit],
        "Timers": _items(_timers(graph.levels_at(node) if node.waits else [])),
        "Retry": _items(filter(None, (_retry(node, task) for task in node.tasks))),
        "Leads to": [_exit(edge, edges, _whence(edge)) for edge in edges],
        "Waivers": _waivers(graph, node.name),
    }


def _group_rows(facts: Facts, group: Group) -> dict[str, list[Item]]:
    graph = facts.graph
    inside = (x for x in graph.levels if x.groups[-1:] == (group.name,))
    exits = [
        _exit(edges[0], facts.edges[edges[0].source], _not_at(others))
        for edges, others in shared_edges(facts).get(group.name, ())
    ]
    return {
        "In group": [Item(node=name) for name in group.groups],
        "Starts at": [Item(node=group.start)] if group.start else [],
        "Holds": [Item(node=x.name) for x in sorted(inside, key=lambda x: x.span)],
        "Sets": _items(phrases.on_entry_and_exit(group)),
        "Timers": _items(_timers([group])),
        "Leads to": exits,
        "Waivers": _waivers(graph, group.name),
    }


def _work(node: Node) -> Iterator[str]:
    """Less what has a row of its own."""
    if node.work:
        told = {text for task in node.tasks for text in phrases.attempts(task.retry)}
        told |= {f"calls {code(name)}" for name in called_by(node)}
        yield from (text for text in phrases.work_done(node.work) if text not in told)


def _retry(node: Node, task: Task) -> str:
    retry = task.retry
    if not (parts := [*phrases.attempts(retry)]):
        return ""
    if retry.backoff:
        most = "" if retry.max_backoff is None else f" up to {retry.max_backoff:g} s"
        parts.append(f"waits {retry.backoff:g} s, doubled each time{most}")
        parts += ["with jitter"] * retry.jitter
    whose = f"{code(task.name)}: " * isinstance(node.work, Parallel)
    return whose + "; ".join(parts)


def _timers(levels: Iterable[Level]) -> Iterator[str]:
    for level in levels:
        if level.timer:
            whose = f"the deadline of {code(level.name)} " * isinstance(level, Group)
            yield f"{whose}fires {time_of(level.timer, code)}"


def _exit(edge: Edge, siblings: Sequence[Edge], note: str) -> Item:
    how = phrases.how(edge, siblings) + note
    if edge.stays:
        return Item(_marked_up(f"stays{how}"))
    is_fallback = edge.conditional and edge.row and not edge.row.when
    return Item(_marked_up(how + " (otherwise)" * bool(is_fallback)), edge.to.name)


def _whence(edge: Edge) -> str:
    return f" (from {code(edge.group)})" if edge.group else ""


def _not_at(names: Sequence[str]) -> str:
    return f" (not at {', '.join(map(code, names))})" if names else ""


def _waivers(graph: Graph, name: str) -> list[Item]:
    return [
        Item(prose(printable(f"`{x.rule}`: {x.reason.strip()}")))
        for x in graph.waivers
        if x.node == name
    ]


def _names(names: Iterable[str]) -> list[Item]:
    return _items(filter(None, [", ".join(map(code, dict.fromkeys(names)))]))


def _items(texts: Iterable[str]) -> list[Item]:
    return [Item(_marked_up(text)) for text in texts]


def _marked_up(text: str) -> Markup:
    """One of the design sheet's phrases, whose code may itself hold backticks."""
    parts = _CODE.split(text)
    del parts[1::3]  # the fences
    tag = Markup("<code>{}</code>")
    return Markup().join(
        tag.format(x.strip()) if i % 2 else x for i, x in enumerate(parts)
    )
