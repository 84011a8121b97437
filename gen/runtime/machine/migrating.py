"""Taking a saved frame's fields through the spec's `migrate` functions."""

import json
from collections.abc import Collection, Coroutine, Mapping
from typing import Any

from ..values.encoding import to_text
from ..values.schema import Values
from ..values.widening import same_data
from ..values.wording import Refused, describe, show
from .documents import Document
from .graph import AnyGraph

_ABSENT = object()


def due(graph: AnyGraph, version: int) -> list[int]:
    """The keys of `migrate` that a run of this version has yet to go through."""
    return sorted(number for number in graph.migrations if number >= version)


def migrated(graph: AnyGraph, document: Document) -> Values:
    """The document's state in today's version, but not yet by today's names."""
    saved: Values = document["state"]
    values = _through(graph, document["spec_version"], saved)

    def is_owned(name: str) -> bool:
        return graph.was_fields.get(name, name) in graph.owned

    for name in filter(is_owned, [*values]):
        if not same_data(values[name], saved.get(name, _ABSENT)):
            if name in saved or values[name]:
                cause = f"`migrate` sets `{name}`, which belongs to the graph"
                raise Refused(f"{cause}: leave it as it is, and rename it with `was`")
            del values[name]  # it has only spelt out the default
    # Leaving out a gate's or a guard's field does not clear it. Format 1 lists no guards.
    kept = [*document["gates"], *document.get("guards", saved)]
    return values | {k: saved[k] for k in kept if k in saved and is_owned(k)}


def changes_work(
    graph: AnyGraph,
    document: Document,
    values: Values,
    read: Collection[str],
    logs: list[Document],
) -> bool:
    """Whether work under way rests on a field that the functions change.

    `values` are what they made of the state. `read` has fields by today's names, and
    `logs` the writes that are not yet in any state. A function cannot be asked to migrate
    those, so it is shown them in the state, to see if it would leave them as they are.
    """
    saved, written = document["state"], _gathered(logs)
    names = [x for x in saved if x in written or graph.was_fields.get(x, x) in read]
    if _differs(graph, saved, values, names):
        return True
    if not written:
        return False
    try:
        shown = _through(graph, document["spec_version"], saved | written)
    except Refused:
        return True
    return _differs(graph, written, shown, written)


def _gathered(logs: list[Document]) -> Values:
    """For each field, one value that holds as much as it can of the writes to it."""
    values: Values = {}
    for name, writes in (pair for log in logs for pair in log.items()):
        for write in writes:
            if type(write) is list and type(values.get(name)) is list:
                values[name].extend(write)
            elif type(write) is dict and type(values.get(name)) is dict:
                values[name].update(write)
            else:
                values[name] = write.copy() if type(write) in (list, dict) else write
    return values


def _differs(graph: AnyGraph, old: Values, new: Values, names: Collection[str]) -> bool:
    now = {graph.was_fields.get(name, name): value for name, value in new.items()}
    return not all(
        same_data(old[name], now.get(graph.was_fields.get(name, name), _ABSENT))
        for name in names
    )


def _through(graph: AnyGraph, version: int, values: Values) -> Values:
    """Each function gets a copy, which it may edit."""
    text = to_text(values)
    for number in due(graph, version):
        who = f"the `migrate` function of version {number}"
        try:
            result: Any = graph.migrations[number](json.loads(text))
        except Exception as error:
            raise Refused(f"{who} raised {describe(error)}: mend it") from error
        if isinstance(result, Coroutine):
            result.close()
            raise Refused(f"{who} is async: make it a plain function")
        if not isinstance(result, Mapping):
            raise Refused(f"{who} returned {show(result)}: return a dict of the fields")
        try:
            text = to_text(dict(result))
        except (TypeError, ValueError, RecursionError) as error:
            cause = f"{who} returned what is not JSON data ({describe(error)})"
            raise Refused(f"{cause}: give each value as `dumps` would") from None
    new: Values = json.loads(text)
    return new
