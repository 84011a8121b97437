"""A run's history, as `gen runs show` prints it."""

import json
from collections.abc import Iterator

from gen.runtime.machine.records import Record

_LONGEST_VALUE = 70


def history_lines(record: Record, tracebacks: bool) -> Iterator[str]:
    when = record.time.astimezone().isoformat(" ", "milliseconds")
    by = f" by {record.by}" if record.by is not None else ""
    error = f"; {record.error}" if record.error else ""
    onward = "".join(f" -> {name}" for name in record.entered)
    yield f"  {when}  {_in_words(record)}{by}{error}{onward}"
    for label, values in (
        ("wrote", record.changes if record.kind != "start" else {}),
        ("approved", record.covered),
        ("given", record.values),
        ("noted", record.notes),
    ):
        added = record.appended if label == "wrote" else ()
        if words := [write_in_words(k, x, k in added) for k, x in values.items()]:
            yield f"    {label} {'  '.join(words)}"
    if tracebacks and record.traceback:
        yield from (f"    {line}" for line in record.traceback.splitlines())


def write_in_words(name: str, data: object, is_added: bool) -> str:
    text = json.dumps(data, ensure_ascii=False)
    rest = "..." * (len(text) > _LONGEST_VALUE)
    return f"{name}{'+=' if is_added else '='}{text[:_LONGEST_VALUE]}{rest}"


def _in_words(record: Record) -> str:
    node = record.place or record.node
    match record.kind:
        case "node" | "part":
            return f"{node} took {(record.seconds or 0) * 1000:.1f} ms"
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
