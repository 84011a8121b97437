"""A page of a run's history, with its long values folded."""

from collections.abc import Mapping
from typing import NamedTuple

from gen.model.datatypes import Type
from gen.model.graph import Graph
from gen.names import printable
from gen.operate.desk.offers import Case
from gen.operate.stored.records import record_in_words, values_of
from gen.runtime.durable.history import read_records
from gen.runtime.durable.store import Store
from gen.runtime.machine.records import Record
from gen.ui import addresses, showing
from gen.ui.exact import Shown, folded

PAGE = 30
_LONGEST_TEXT = 4000  # characters of an error or a traceback
_MOST_NAMES = 12  # of the nodes that one record went through
_TONES = {"event": "info", "resolve": "special", "manual_retry": "info"}
_TONES |= dict.fromkeys(("timer", "cancel", "interrupted", "late_cancel"), "warn")


class Line(NamedTuple):
    """A named value."""

    name: str
    shown: Shown
    whole: str  # the address of all of it


class Item(NamedTuple):
    record: Record  # less its values and its traceback
    title: str
    tone: str
    onward: str
    values: dict[str, list[Line]]  # by what was done with them
    error: str
    traceback: str
    whole: str | None  # the address of all of those two, if they are cut


class Timeline(NamedTuple):
    items: list[Item]  # the latest first
    older: int | None  # the last record of the page before
    newer: int | None
    size: int = PAGE


def timeline(store: Store, case: Case, until: int | None) -> Timeline:
    """With no `until`, the latest records."""
    head = case.snapshot.head
    last = min(until or head.records, head.records)
    skip = max(0, last - PAGE)
    records = read_records(store, head.graph, head.id, skip, last - skip)[1]
    items = [_item(record, case) for record in reversed(records)]
    return Timeline(items, skip or None, last + PAGE if last < head.records else None)


def lines(
    case: Case, values: Mapping[str, object], graph: Graph | None, **place: object
) -> list[Line]:
    """`place` is where the values are, for the address of each."""
    head = case.snapshot.head
    return [
        Line(
            name,
            folded(data, type_of(graph, name)),
            addresses.run_value(head.graph, head.id, name=name, **place),
        )
        for name, data in values.items()
    ]


def type_of(graph: Graph | None, name: str) -> Type | None:
    return graph.fields[name].type if graph and name in graph.fields else None


def _item(record: Record, case: Case) -> Item:
    head = case.snapshot.head
    values: dict[str, list[Line]] = {}
    own = case.code.graphs.get(record.called or head.graph)
    for part, data in values_of(record).items():
        graph = None if part in ("given", "noted") else own
        for line in lines(case, data, graph, record=record.number, part=part):
            is_added = part == "wrote" and line.name in record.appended
            values.setdefault("added" if is_added else part, []).append(line)
    error, traceback = record.error or "", record.traceback or ""
    whole = addresses.run_value(*head[:2], record=record.number, part="failure")
    entered = record.entered
    if len(entered) > _MOST_NAMES:
        entered = [*entered[: _MOST_NAMES - 2], "…", entered[-1]]
    return Item(
        record._replace(changes={}, covered={}, values={}, notes={}, traceback=None),
        printable(record_in_words(record)),
        "bad" if error else _TONES.get(record.kind, "good" * (record.kind == "node")),
        printable(" → ".join(entered)),
        values,
        showing.lines(error[:_LONGEST_TEXT]),
        showing.lines(traceback[-_LONGEST_TEXT:]),
        whole if max(len(error), len(traceback)) > _LONGEST_TEXT else None,
    )
