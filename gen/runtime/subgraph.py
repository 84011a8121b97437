"""Carrying values into a called graph and back."""

from typing import Any

from .contract import Replace
from .graph import Work
from .kinds import by_fields
from .state import Values
from .tables import Call


def child_state(call: Call, *args: Any) -> Any:
    given = call.input(*args) if call.input else {}
    return call.graph.schema.build({k: by_fields(v) for k, v in given.items()})


def child_update(work: Work, call: Call, parent: Any, child: Any) -> Values:
    """What a child's final state writes to its parent."""
    output = (call.output or {}).items()
    raw = {ours: by_fields(getattr(child, theirs)) for ours, theirs in output}
    update = work.schema.check_update(raw, work.writes)
    for name in call.shared:
        update[name] = _news(getattr(parent, name), update[name])
    return update


def _news(old: Any, new: Any) -> Any:
    """The write that turns `old` into `new`, so that nothing is added twice."""
    if isinstance(old, (int, float)):
        return new - old
    if isinstance(old, dict):
        if old.keys() <= new.keys():
            return {k: v for k, v in new.items() if k not in old or old[k] != v}
    elif new[: len(old)] == old:
        return new[len(old) :]
    return Replace(new)
