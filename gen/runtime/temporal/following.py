"""Reading a run's records from the pages that hold them, and then those that it gains."""

import asyncio
import json
from collections.abc import AsyncIterator

from ..durable.history import as_of_today
from ..machine.graph import AnyGraph
from ..machine.records import Record
from .logbook import page_of
from .server import Server, pauses


async def read_records(
    server: Server, graph: AnyGraph, id: str, after: int
) -> tuple[list[Record], bool]:
    """Those after that number, and whether the run has ended."""
    seen = await server.read(id, "records", after)
    pages = [page := page_of(json.loads(seen.packed))]
    while page.skipped > after and page.earlier:
        if (packed := await server.input_of(id, page.earlier)) is None:
            break
        pages.append(page := page_of(json.loads(packed)))
    found = (record for page in reversed(pages) for record in page.records(id))
    records = [as_of_today(graph, x) for x in found if x.number > after]
    return records, bool(seen.result_of or seen.cut_short)


async def follow(
    server: Server, graph: AnyGraph, id: str, after: int
) -> AsyncIterator[Record]:
    waits = pauses()
    while True:
        records, has_ended = await read_records(server, graph, id, after)
        for record in records:
            yield record
        if has_ended:
            return
        if records:
            after, waits = records[-1].number, pauses()
        await asyncio.sleep(next(waits))
