"""A run's records, which each history hands on with the run.

A history hands on one *page*: its own records, and those that it was given if they are
few. Otherwise the page names that history, whose input holds the earlier ones. So no
record but those of the open history needs a replay to be read.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..durable.history import details_of, from_entry, to_data
from ..durable.store import Entry
from ..machine.documents import Document
from ..machine.graph import AnyGraph
from ..machine.records import OF_FIELDS, Record
from ..values.encoding import check_writable, encode_values, to_text
from ..values.wording import Refused
from .states import Encoded, compress, expand, size

_LARGEST_VALUE = 100_000  # bytes of JSON, as are the rest
_FULL = 1_000_000  # of values, after which a history gives way to the next
_CARRIED = 200_000  # compressed
_PAYLOAD = 2_090_000  # a run may take 2,000,000 of them, and the server 2 MiB
_TIGHTER = (10_000, 1_000, 0)  # for each value, in turn, until a page fits


class Page(NamedTuple):
    skipped: int = 0  # the records before these
    length: int = 0
    packed: str = ""
    earlier: str | None = None  # the history whose input has the page before

    @property
    def end(self) -> int:
        return self.skipped + self.length

    @property
    def lines(self) -> list[str]:
        return expand(self.packed).decode().split("\n") if self.length else []

    def holding(self, lines: list[str]) -> "Page":
        """With these in the place of its own."""
        return self._replace(length=len(lines), packed=compress("\n".join(lines)))

    def records(self, id: str) -> Iterator[Record]:
        for number, line in enumerate(self.lines, self.skipped + 1):
            yield from_entry(id, number, Entry(line, None))


def page_of(document: Document) -> Page:
    return Page(*document.get("records", ()))


def room_beside(run: str) -> int:
    return _PAYLOAD - size(run)


def with_page(run: str, page: Page) -> str:
    """The packed run, with as much of the page as one payload holds."""
    return f'{run[:-1]},"records":{to_text(_fitted(page, room_beside(run)))}}}'


def _fitted(page: Page, room: int) -> Page:
    """First the largest values are left out, and in the end the oldest records."""
    for limit in _TIGHTER:
        if len(page.packed) > room:
            page = page.holding([_tightened(line, limit) for line in page.lines])
    while len(page.packed) > room:
        lost = (page.length + 1) // 2
        page = page._replace(skipped=page.skipped + lost).holding(
            [] if lost == page.length else page.lines[lost:]
        )
    return page


def _tightened(line: str, limit: int) -> str:
    data = json.loads(line)
    for name in data.keys() & {*OF_FIELDS, "values", "notes"}:
        data[name] = trimmed(data[name], limit)
    for name in data.keys() & {"traceback", "error"}:
        data |= trimmed({name: data[name]}, limit)
    return to_text(data)


def trimmed(values: Mapping[str, Any], limit: int) -> dict[str, Any]:
    """JSON data, with a marker for each value that is larger than the limit."""
    sizes = {name: len(to_text(value)) for name, value in values.items()}
    limit = max(limit, len(marker(_PAYLOAD)) + len('""'))
    return {k: x if sizes[k] <= limit else marker(sizes[k]) for k, x in values.items()}


def marker(weight: int) -> str:
    return f"<left out: {weight:,} bytes>"


class Logbook:
    """The records of one history. `tell` is given each, with its number."""

    def __init__(
        self, graph: AnyGraph, given: Page, tell: Callable[[Record], object]
    ) -> None:
        self._graph, self._given, self._tell = graph, given, tell
        self._lines: list[str] = []
        self._weight = 0  # of values alone, since a traceback may differ in a replay

    @property
    def is_full(self) -> bool:
        return self._weight > _FULL

    def add(self, record: Record, state: Encoded | None) -> None:
        """`state` may spare it the encoding of some of the values."""
        data = to_data(record) | details_of(record)
        for name in data.keys() & OF_FIELDS:
            data[name] = self._encoded(data[name], record.called, state)
        for name in data.keys() & {*OF_FIELDS, "values"}:
            data[name] = trimmed(data[name], _LARGEST_VALUE)
            self._weight += len(to_text(data[name]))
        self._lines.append(to_text(data))
        self._tell(record._replace(number=self._given.end + len(self._lines)))

    def _encoded(
        self, values: Mapping[str, Any], called: str | None, state: Encoded | None
    ) -> dict[str, Any]:
        graph = self._graph.family[called] if called else self._graph
        data: dict[str, Any] = {}
        for name, value in values.items():
            try:
                if state and not called and getattr(state.state, name) is value:
                    one = {name: state.data[name]}
                else:
                    one = encode_values(graph.schema, {name: value})
                check_writable(one)
            except Refused as error:
                one = {name: f"<left out: {error}>"}
            data |= one
        return data

    def handover(self, run: str, here: str) -> str:
        """The packed run, with the page for the next history or for the result."""
        given, room = self._given, min(_CARRIED, room_beside(run))
        if len(given.packed) <= room:
            page = given.holding(given.lines + self._lines)
            if len(page.packed) <= room or not given.length:
                return with_page(run, page)
        return with_page(run, Page(given.end, earlier=here).holding(self._lines))

    def after(self, number: int, here: str) -> Page:
        """This history's records after that one, for a query."""
        skip = min(max(number - self._given.end, 0), len(self._lines))
        page = Page(self._given.end + skip, earlier=here).holding(self._lines[skip:])
        return _fitted(page, _PAYLOAD)
