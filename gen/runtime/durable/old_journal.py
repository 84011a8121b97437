"""A journal of format 1, by the names that `was` has given since."""

from collections.abc import Mapping
from typing import Any

from ..machine.documents import Document
from ..machine.graph import AnyGraph
from ..machine.keys import method_of


def followed_journal(
    graph: AnyGraph, document: Document, outcomes: Mapping[str, Any]
) -> dict[str, Any]:
    """An outcome that is left out, or is of a called graph's old name, is done again."""
    if not outcomes or any(each.migrations for each in graph.family.values()):
        return {}
    node, was = document["current"], graph.was_fields
    old, new = method_of(node), method_of(graph.was_nodes.get(node, node))
    followed = {}
    for address, outcome in outcomes.items():
        # Such as `/ask[2]/ask#0`, after which come the steps of any called graph.
        own, _, called = address.partition("#")
        own = f"{own}#".replace(f"/{old}[", f"/{new}[").replace(f"/{old}#", f"/{new}#")
        if "/" not in called and "values" in outcome:
            values = {was.get(k, k): x for k, x in outcome["values"].items()}
            replace = [was.get(name, name) for name in outcome["replace"]]
            outcome = outcome | {"values": values, "replace": replace}
        followed[own + called] = outcome
    return followed
