"""A record of a run's history in words, for the terminal and the page."""

from collections.abc import Mapping
from typing import Any

from gen.runtime.machine.records import Record


def values_of(record: Record) -> dict[str, Mapping[str, Any]]:
    """The values that it holds, by what was done with them."""
    return {
        "began with" if record.kind == "start" else "wrote": record.changes,
        "approved": record.covered,
        "given": record.values,
        "noted": record.notes,
    }


def record_in_words(record: Record) -> str:
    node = record.place or record.node
    match record.kind:
        case "node" | "part":
            return node
        case "event":
            values = f" with {', '.join(record.fields)}" if record.fields else ""
            return f"event {record.event} at {node}{values}"
        case "timer":
            timer = f"deadline of {record.group}" if record.group else "timer"
            return f"{timer} fired at {node}"
        case "resolve":
            outcome = "happened" if record.happened else "did not happen"
            again = ", and is due again" * bool(record.retry)
            return f"resolved: {node} {outcome}{again}"
        case "cancel":
            return f"cancelled at {node}"
        case "late_cancel":
            return "the run ended before a cancel"
        case "manual_retry":
            return f"{node} made due again"
        case "start":
            return "start"
    return f"{record.kind}: {node}"
