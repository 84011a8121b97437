"""What an action will do to a run, in words, for a person who has yet to choose it."""

from collections.abc import Iterable

from gen.analysis.successors import successors
from gen.model.graph import Graph
from gen.model.node import APPROVE, Each, Node, Parallel
from gen.names import listing


def of_event(graph: Graph, node: Node, event: str) -> list[str]:
    rows = [row for row in node.rows if row.event == event]
    targets = [row.to.name for row in rows if not row.stays]
    if not targets:
        return [f"The run goes on waiting at `{node.name}`."]
    stays = ", or stays here" * any(row.stays for row in rows)
    return _going(graph, targets, stays)


def of_setting(gate: Node, field: str) -> list[str]:
    """A row's `set` comes before its approval, so it is the result that gets approved."""
    rows = [row for row in gate.rows if row.event == APPROVE and not row.stays]
    texts = [x.value.text for row in rows for x in row.sets if x.field.name == field]
    if not texts:
        return []
    sets = "sets" if len(texts) == len(rows) else "may set"
    formulas = listing([*dict.fromkeys(texts)], "or")
    return [f"Approving {sets} it to {formulas}, and the approval covers the result."]


def of_happened(graph: Graph, node: Node) -> list[str]:
    done = f"`{node.name}` is recorded as done, and its body is not called again."
    if node.terminal:
        return [done, f"`{graph.name}` ends there, in {node.terminal}."]
    return [done, *_going(graph, (row.to.name for row in node.rows))]


def of_not_happened(graph: Graph, node: Node) -> list[str]:
    failed = f"`{node.name}` is recorded as failed, and its body is not called again."
    targets = [edge.to.name for edge in successors(graph, node) if edge.is_failure]
    ends = [f"`{graph.name}` ends there, in failure."]
    return [failed, *(_going(graph, targets) if targets else ends)]


def of_calling_again(node: Node) -> list[str]:
    return [
        f"The body of `{node.name}` is called again, with the same key.",
        (
            "If it did happen, or is still under way, it may happen twice: only a receiver "
            "that drops a repeated key prevents that."
        ),
    ]


def of_cancel(graph: Graph, current: str, is_under_way: bool) -> list[str]:
    first = f"`{current}` stops waiting."
    if is_under_way:
        first = (
            f"The work of `{current}` is dropped. If a body is running, it may end "
            "first, and an irreversible step always does."
        )
    if graph.on_cancel is None:
        then = ["The spec has no `on_cancel`, so the run ends, and nothing is undone."]
    elif graph.on_cancel.name == current:
        return [f"The run is at `{current}`, its `on_cancel`, and goes on from there."]
    else:
        then = _going(graph, [graph.on_cancel.name], ", the spec's `on_cancel`")
    return [first, *then, "A cancel cannot be taken back."]


def of_unfit_cancel() -> list[str]:
    return [
        "The run ends as cancelled, with all its data.",
        "It does not fit the spec, so no `on_cancel` applies, and nothing is undone.",
    ]


def of_retry(node: Node) -> list[str]:
    words = [
        (
            f"The run goes back to just before `{node.name}` failed, and `{node.name}` runs "
            "again, with all its attempts."
        ),
        "Whatever it did before it failed may be done again.",
    ]
    if node.irreversible:
        words.append("It is irreversible, and keeps its key and any approval.")
    if isinstance(node.work, (Each, Parallel)):
        words.append("Its finished items and branches are kept.")
    if node.calls:
        words.append("A called graph goes on from its own failed node, if it can.")
    return words


def of_resume(graph: Graph, current: str, timers: list[str]) -> list[str]:
    if timers:
        return [f"The time is up at {listing(timers)}, so the run moves on from there."]
    return [f"The work of `{current}` runs now.", *_warnings(graph, [current])]


def _going(graph: Graph, targets: Iterable[str], more: str = "") -> list[str]:
    names = list(dict.fromkeys(targets))
    words = [f"The run goes to {listing(names, 'or')}{more}."]
    for name in names:
        if limit := graph.nodes[name].limit:
            words.append(
                f"Past its limit, `{name}` gives way to `{limit.otherwise.name}`."
            )
    return words + _warnings(graph, names)


def _warnings(graph: Graph, names: list[str]) -> list[str]:
    return [f"`{x}` is irreversible." for x in names if graph.nodes[x].irreversible]
