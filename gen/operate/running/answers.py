"""Reading the values that a person gives with an event or a resolution."""

import sys
from collections.abc import Mapping
from typing import Any

from gen.errors import CannotRun
from gen.names import listing, suggest
from gen.operate.stored.waits import OpenWait
from gen.operate.values import parse_values


def parse_answer(
    module: Any, wait: OpenWait | None, event: str | None, texts: Mapping[str, str]
) -> Mapping[str, object]:
    """The values of an answer, by the types of its event and of its wait's graph."""
    if wait is None or (event is not None and event not in (wait.events or ())):
        return texts  # the runner will refuse the answer, and say why
    # A called graph's module is beside its caller's, which has imported it.
    compiled = sys.modules[f"{module.__package__}.{wait.graph}"]._GRAPH
    declared = compiled.nodes[wait.node].event_values.get(event)
    if event is None or declared is None:
        return parse_values(texts, compiled.schema.kinds)
    names = [value.name for value in (wait.events or {})[event]]
    for name in (name for name in texts if name not in names):
        help = suggest(name, names, f"it takes {listing(names) or 'none'}")
        raise CannotRun(f"`{event}` has no value `{name}`; {help}")
    return parse_values(texts, {**compiled.schema.kinds, **declared.fields})
