"""A run's history, as `gen runs show` prints it."""

import json
from collections.abc import Iterator

from gen.operate.stored.records import record_in_words, values_of
from gen.runtime.machine.records import Record

_LONGEST_VALUE = 70


def history_lines(record: Record, tracebacks: bool) -> Iterator[str]:
    when = record.time.astimezone().isoformat(" ", "milliseconds")
    is_work = record.kind in ("node", "part")
    took = f" took {(record.seconds or 0) * 1000:.1f} ms" if is_work else ""
    by = f" by {record.by}" if record.by is not None else ""
    error = f"; {record.error}" if record.error else ""
    onward = "".join(f" -> {name}" for name in record.entered)
    yield f"  {when}  {record_in_words(record)}{took}{by}{error}{onward}"
    for label, values in values_of(record).items():
        if label == "began with":
            continue
        added = record.appended if label == "wrote" else ()
        if words := [write_in_words(k, x, k in added) for k, x in values.items()]:
            yield f"    {label} {'  '.join(words)}"
    if tracebacks and record.traceback:
        yield from (f"    {line}" for line in record.traceback.splitlines())


def write_in_words(name: str, data: object, is_added: bool) -> str:
    text = json.dumps(data, ensure_ascii=False)
    rest = "..." * (len(text) > _LONGEST_VALUE)
    return f"{name}{'+=' if is_added else '='}{text[:_LONGEST_VALUE]}{rest}"
