"""The runs of all graphs that pass a filter, in order of id, from their heads alone."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from gen.operate.stored.runs import DAMAGE, SavedRun, damage_in_words
from gen.operate.stored.standing import Standing, standing
from gen.runtime.durable import lookup
from gen.runtime.durable.archive import read_head
from gen.runtime.durable.store import Store


class Filter(NamedTuple):
    graph: str | None = None
    status: str | None = None
    node: str | None = None
    id: str | None = None  # what the ids start with


class Mark(NamedTuple):
    """A place in the list. Two graphs may each have a run with one id."""

    id: str
    graph: str


class Listed(NamedTuple):
    run: SavedRun
    now: Standing | None  # without what is in its parts; None if it cannot be read
    fault: str = ""

    @property
    def mark(self) -> Mark:
        return Mark(self.run.head.id, self.run.head.graph)


def listed_runs(
    store: Store, wanted: Filter, mark: Mark | None, backwards: bool
) -> Iterator[Listed]:
    """Those beyond the mark, nearest first."""
    graphs = [x for x in store.graphs() if wanted.graph in (None, x)]
    scans = (_of_graph(store, wanted, x, mark, backwards) for x in graphs)
    runs = heapq.merge(
        *scans, key=lambda x: (x.head.id, x.head.graph), reverse=backwards
    )
    return map(_listed, runs)


def _of_graph(
    store: Store, wanted: Filter, graph: str, mark: Mark | None, backwards: bool
) -> Iterator[SavedRun]:
    prefix, nodes = wanted.id or "", None if wanted.node is None else [wanted.node]
    # A scan leaves out the id that it starts from, so it starts just short of the first.
    if backwards:
        start = mark and mark.id + "\0"
    else:
        start = _just_below(max(prefix, mark.id) if mark else prefix)
    for head, status in lookup.scan(
        store, graph, wanted.status, start, nodes, backwards
    ):
        here = Mark(head.id, graph)
        if head.id.startswith(prefix):
            if mark is None or (here < mark if backwards else here > mark):
                yield SavedRun(store, head, status)
        elif (head.id < prefix) == backwards:
            return


def _just_below(text: str) -> str | None:
    if not text or text[-1] == "\0":
        return text[:-1] if text else None
    return text[:-1] + chr(ord(text[-1]) - 1) + "\U0010ffff"


def _listed(run: SavedRun) -> Listed:
    try:
        return Listed(run, standing(read_head(run.head), run.status == "running"))
    except DAMAGE as error:
        return Listed(run, None, damage_in_words(error))
