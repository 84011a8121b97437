"""The views `/inbox` and `/runs`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar, get_args

from starlette.requests import Request
from starlette.responses import Response

from gen.model.graph import Graph
from gen.names import listing
from gen.operate.stored.inbox import MOST, Inbox, Item, Kind, Tray
from gen.operate.stored.paging import Page, page_of
from gen.operate.stored.run_list import Filter, Listed, Mark, listed_runs
from gen.operate.stored.shared_store import NoRunsYet
from gen.runtime.contract import Status
from gen.runtime.durable.store import Store, Turn
from gen.ui.addresses import address
from gen.ui.pages import NotFound, page, query
from gen.ui.site import Site, site_of

Row = TypeVar("Row")

_KINDS = {None: "All", "approval": "Approvals", "doubt": "In doubt", "event": "Events"}


class Narrowing(NamedTuple):
    """A link that narrows the inbox."""

    label: str
    length: str
    address: str
    is_chosen: bool
    kind: str | None


class Pager(NamedTuple):
    first: str | None
    earlier: str | None
    later: str | None


def inbox(request: Request) -> Response:
    site, given = site_of(request), _given(request)
    kind, graph, node = (given.get(name) for name in ("kind", "graph", "node"))
    _require_among("kind", kind, [*get_args(Kind)])
    after, before = (_read_turn(given.get(name)) for name in ("after", "before"))
    link = partial(address, "/inbox", kind=kind, graph=graph, node=node)
    trays: list[Tray] = []
    found: Page[Item] = Page([])
    if store := _store(site):
        box = Inbox(store, partial(_specs, site), site.inbox_memory)
        trays = box.trays()
        found = page_of(
            partial(box.items, _among(trays, kind, graph, node)), after, before
        )

    def choice(
        label: str, kind: str | None, graph: str | None, node: str | None
    ) -> Narrowing:
        own = _among(trays, kind, graph, node)
        to = link(kind=kind, graph=graph, node=node)
        kinds = {tray.kind for tray in own}
        return Narrowing(
            label,
            _count(own),
            to,
            to == link(),
            kinds.pop() if len(kinds) == 1 else None,
        )

    places = []
    for name, own in groupby(_among(trays, kind), lambda tray: tray.queue.graph):
        nodes = [choice(x, kind, name, x) for x in {tray.place: None for tray in own}]
        places.append((choice(name, kind, name, None), nodes))
    return page(
        request,
        "inbox",
        has_store=store is not None,
        kinds=[choice(y, x, graph, node) for x, y in _KINDS.items()],
        everywhere=choice("All graphs", kind, None, None),
        places=places,
        narrowed=[x for x in (graph, node) if x],
        is_filtered=any((kind, graph, node)),
        items=found.rows,
        pager=_pager(found, link, lambda item: ".".join(map(str, item.turn))),
        now=datetime.now(UTC),
    )


def runs(request: Request) -> Response:
    site, given = site_of(request), _given(request)
    wanted = Filter(*map(given.get, Filter._fields))
    _require_among("status", wanted.status, [*get_args(Status)])
    after, before = (_read_mark(given.get(name)) for name in ("after", "before"))
    drawn = (spec.drawn for spec in site.catalog.specs(lambda spec: False))
    designs = [facts.graph for facts in drawn if facts]
    graphs = {x.name for x in designs} | {*filter(None, [wanted.graph])}
    found: Page[Listed] = Page([])
    if store := _store(site):
        found = page_of(partial(listed_runs, store, wanted), after, before)
        graphs |= set(store.graphs())
    link = partial(address, "/runs", **wanted._asdict())
    return page(
        request,
        "runs",
        has_store=store is not None,
        wanted=wanted,
        graphs=sorted(graphs),
        statuses=get_args(Status),
        nodes=sorted(
            {y for x in designs if wanted.graph in (None, x.name) for y in x.nodes}
        ),
        is_filtered=any(wanted),
        rows=found.rows,
        pager=_pager(found, link, lambda row: f"{row.mark.graph}:{row.mark.id}"),
        now=datetime.now(UTC),
    )


def _given(request: Request) -> dict[str, str]:
    """A form sends the fields that were left empty too."""
    return {name: text for name, text in query(request).items() if text}


def _require_among(name: str, text: str | None, choices: list[str]) -> None:
    if text is not None and text not in choices:
        raise NotFound(
            f"The `{name}` in this address must be {listing(choices, 'or', 9)}."
        )


def _store(site: Site) -> Store | None:
    with suppress(NoRunsYet):
        return site.store()
    return None


def _specs(site: Site, name: str) -> Mapping[str, Graph]:
    spec = site.catalog.of_graph(name, site.db)
    return spec.drawn.graphs if spec and spec.drawn else {}


def _among(
    trays: list[Tray],
    kind: str | None,
    graph: str | None = None,
    node: str | None = None,
) -> list[Tray]:
    return [
        tray
        for tray in trays
        if kind in (None, tray.kind) and graph in (None, tray.queue.graph)
        if node in (None, tray.place)
    ]


def _count(trays: list[Tray]) -> str:
    total = sum(tray.length for tray in trays)
    return f"{total:,}" if total < MOST else f"{MOST - 1}+"


def _read_turn(text: str | None) -> Turn | None:
    if text is None:
        return None
    with suppress(ValueError):
        since, key, part = text.split(".", 2)
        turn = Turn(int(since), int(key), part)
        if part.isprintable() and max(abs(turn.since), abs(turn.key)) < 2**63:
            return turn
    raise NotFound("This address names no page of the inbox.")


def _read_mark(text: str | None) -> Mark | None:
    if text is None:
        return None
    graph, _, id = text.partition(":")
    return Mark(id, graph)


def _pager(
    found: Page[Row], link: Callable[..., str], mark: Callable[[Row], str]
) -> Pager:
    rows = found.rows
    return Pager(
        link() if found.has_earlier else None,
        link(before=mark(rows[0])) if found.has_earlier and rows else None,
        link(after=mark(rows[-1])) if found.has_later else None,
    )
