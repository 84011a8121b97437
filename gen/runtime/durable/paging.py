"""What `list` does alike on every runner."""

import logging
from typing import get_args

from ..contract import Status
from ..machine.graph import AnyGraph
from ..values.wording import listing, not_among, show


def check_page(status: object, limit: object, after: object) -> None:
    """Refuse arguments of `list` that could only give a misleading page."""
    if status is not None and status not in get_args(Status):
        raise ValueError(f"{show(status)} is none of {listing(get_args(Status))}")
    if not isinstance(limit, int) or limit < 0:
        raise ValueError(f"`limit` is a number of runs, not {show(limit)}")
    if after is not None and not isinstance(after, str):
        raise ValueError(f"`after` is the id of a run, not {show(after)}")


def saved_names(graph: AnyGraph, node: object) -> set[str] | None:
    """Every name that a run at this node, or in this group, may be saved under."""
    if node is None:
        return None
    nodes = graph.nodes.values()
    if not (names := {x.name for x in nodes if node == x.name or node in x.groups}):
        known = {name: None for x in nodes for name in (*x.groups, x.name)}
        raise ValueError(str(not_among(node, known, f"a node of `{graph.name}`")))
    return names | {old for old, new in graph.was_nodes.items() if new in names}


def skip_incompatible(error: Exception) -> None:
    """One run that no longer fits must not hide all the others from `list`."""
    logging.getLogger("gen").warning("left out of the list: %s", error)
