"""Giving what a saved frame holds the names that `was` has given it since."""

from collections.abc import Callable, Mapping
from typing import Any

from ..values.wording import Refused
from .graph import AnyGraph, Work

Saved = dict[str, Any]  # a frame's document, or its fields as a pickle holds them

USED_BY = "used by "  # with a step's name, a key among an approval's fingerprints


def renamed(graph: AnyGraph, saved: Saved) -> Saved:
    """The frame of a graph with its items or branches, but not the graphs that it calls."""
    node, field = _lookup(graph.was_nodes), _lookup(graph.was_fields)

    def print_name(name: str) -> str:
        step = name.removeprefix(USED_BY)
        return field(name) if step == name else USED_BY + node(step)

    rules: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("current", "failed_at"), node),
        **dict.fromkeys(("each", "error_field"), field),
        **dict.fromkeys(("counts", "rounds"), lambda x: _counts(x, node)),
        **dict.fromkeys(("state", "types"), lambda x: _by_field(x, field)),
        "timers": lambda x: {node(k): due for k, due in x.items()},
        "needed": lambda x: [*map(field, x)] or x,
        "gates": lambda x: {field(k): node(at) for k, at in x.items()},
        "guards": lambda x: {field(k): node(at) for k, at in x.items()},
        "approved": lambda x: {
            field(gate): {print_name(k): text for k, text in prints.items()}
            for gate, prints in x.items()
        },
    }
    new = _writes(saved, field)
    new |= {key: rule(saved[key]) for key, rule in rules.items() if saved.get(key)}
    if "current" in saved:
        new["was"] = _names_known(graph, saved)
    if (work := work_of(graph, new)) is not None:
        new |= _children(graph, work, saved, field)
    return new


def first_name(was: Mapping[str, str], node: str) -> str:
    return next((old for old, now in was.items() if now == node), node) if was else node


def trail_names(graph: AnyGraph, saved: Saved) -> Mapping[str, str]:
    """The present name of each old one in the frame's history."""
    if not saved.get("was"):
        return graph.was_nodes
    known = _names_known(graph, saved).items()
    return {old: now for old, now in known if old not in graph.nodes}


def _names_known(graph: AnyGraph, saved: Saved) -> dict[str, str]:
    """`Frame.was`: what the frame remembers, and then what the spec adds."""
    node, earlier = _lookup(graph.was_nodes), saved.get("was", {})
    present = {*graph.nodes, *graph.was_nodes.values()}
    known = {old: node(now) for old, now in earlier.items() if node(now) in present}
    known |= {old: now for old, now in graph.was_nodes.items() if old not in known}
    step = node(saved["current"])
    if saved.get("effect_pending") and step in known.values():
        # Whatever `was` says now, the attempt has been made under this name.
        known = {first_name(earlier, saved["current"]): step} | known
    # A new node that takes an old name must not take that node's keys too.
    taken = sorted((known.keys() & graph.nodes.keys()) - {*known.values()})
    return known | {f"{name} again": name for name in taken}


def work_of(graph: AnyGraph, saved: Saved) -> Work | None:
    """A called graph is not saved until it leaves its first node."""
    node = graph.nodes.get(saved.get("current", graph.start))
    return node.work if node else None


def _children(
    graph: AnyGraph, work: Work, saved: Saved, field: Callable[[str], str]
) -> Saved:
    """A node's method has its name, and is in the key of each item and of `outputs`."""
    new: Saved = {}
    is_renamed = work.name in graph.was_nodes.values() and not work.branches
    if "outputs" in saved:
        new["outputs"] = {}
        calls = {x.method: x.call for x in work.branches or [work] if x.call}
        for method, outputs in saved["outputs"].items():
            method = work.method if is_renamed else method
            was = calls[method].graph.was_fields if method in calls else {}
            taken = {k: [was.get(x, x), shared] for k, (x, shared) in outputs.items()}
            new["outputs"][method] = _by_field(taken, field)
    if work.fans_out and saved.get("children"):
        new["children"] = {}
        for key, part in saved["children"].items():
            _, bracket, index = key.partition("[")
            name = work.method + bracket + index if is_renamed and bracket else key
            new["children"][name] = _writes(part, field)
    return new


def _lookup(was: Mapping[str, str]) -> Callable[[str], str]:
    return lambda name: was.get(name, name)


def _writes(saved: Saved, field: Callable[[str], str]) -> Saved:
    new = dict(saved)
    if saved.get("writes"):
        new["writes"] = _by_field(saved["writes"], field)
    if "replace" in saved:
        new["replace"] = [*map(field, saved["replace"])]
    return new


def _counts(counts: Mapping[str, int], node: Callable[[str], str]) -> dict[str, int]:
    """If two nodes have become one, it has the higher count."""
    new: dict[str, int] = {}
    for name, count in counts.items():
        new[node(name)] = max(count, new.get(node(name), 0))
    return new


def _by_field(values: Mapping[str, Any], field: Callable[[str], str]) -> Saved:
    names: dict[str, str] = {}
    for name in values:
        if (other := names.setdefault(field(name), name)) != name:
            both = f"it has both `{other}` and `{name}`, which `was` makes one field"
            raise Refused(f"{both}: have `migrate` return only one of them")
    return {new: values[old] for new, old in names.items()}
