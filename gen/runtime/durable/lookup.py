"""Finding and removing runs in a store, with no need of their graph's code."""

import heapq
import time
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, get_args

from ..contract import Busy, RunExists, Status, UnknownRun
from .store import Head, Lock, Store

_START_PATIENCE = 2.0  # seconds to wait for a rival `start` to save, or give up
_REST_PATIENCE = 1.0  # seconds to wait for a caller that holds a run at rest
_DRIVABLE = ("ready", "in_doubt")


class Seen(NamedTuple):
    head: Head
    status: Status  # `running` while a driver holds the run


def unknown(store: Store, graph: str, id: object) -> UnknownRun:
    return UnknownRun(f"`{graph}` has no run {id!r} in {store.name}")


def take_lock(store: Store, graph: str, id: str) -> Lock:
    if not isinstance(id, str):
        raise unknown(store, graph, id)
    if (lock := store.lock(graph, id)) is None:
        raise Busy(f"run {id!r} of `{graph}` is in use by another caller")
    return lock


def lock_for_start(store: Store, graph: str, id: str) -> Lock:
    deadline = time.monotonic() + _START_PATIENCE
    while True:
        try:
            return take_lock(store, graph, id)
        except Busy:
            if store.find(graph, id):
                exists = f"`{graph}` already has a run {id!r} in {store.name}"
                raise RunExists(exists) from None
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def lock_at_rest(store: Store, graph: str, id: str, status: Status) -> Lock:
    """A worker lets go a moment after it saves this status, which others may see first."""
    deadline = time.monotonic() + _REST_PATIENCE
    while True:
        try:
            return take_lock(store, graph, id)
        except Busy:
            head = store.find(graph, id)
            if not head or head.status != status or time.monotonic() > deadline:
                raise
            time.sleep(0.002)


def status_of(store: Store, head: Head) -> Status | None:
    """None if the run has changed since `head` was read, and must be read again."""
    if head.status not in _DRIVABLE:
        return head.status
    if store.is_locked(head.graph, head.id):
        return "running"
    # A driver may have saved and let go between the two looks.
    return head.status if store.find(head.graph, head.id) == head else None


def observe(store: Store, head: Head | None) -> Seen | None:
    """The run as it is now. None if it has been deleted."""
    while head is not None:
        if status := status_of(store, head):
            return Seen(head, status)
        head = store.find(head.graph, head.id)
    return None


def scan(
    store: Store,
    graph: str,
    status: str | None,
    after: str | None,
    nodes: Collection[str] | None = None,
    backwards: bool = False,
) -> Iterator[Seen]:
    """The runs in order of id. With `nodes`, only those saved at one of them."""
    at: Collection[str | None] = nodes or (None,)
    if status == "running":
        heads = _driven(store, graph, after, at, backwards)
    else:
        pages = (store.scan(graph, status, after, node, backwards) for node in at)
        heads = heapq.merge(*pages, key=lambda head: head.id, reverse=backwards)
    for head in heads:
        seen = observe(store, head)
        if seen is not None and status in (None, seen.status):
            yield seen


def _driven(
    store: Store,
    graph: str,
    after: str | None,
    nodes: Collection[str | None],
    backwards: bool,
) -> Iterator[Head]:
    """It starts from the locks, since few of the runs that are ready may have one."""
    ids = (id for x in _DRIVABLE for node in nodes for id in store.ids(graph, x, node))
    for id in sorted(store.locked(graph, ids), reverse=backwards):
        is_next = after is None or (id < after if backwards else id > after)
        if is_next and (head := store.find(graph, id)):
            yield head


def each_status(
    scan: Callable[[str], Iterator[Head]], status: str | None, backwards: bool
) -> Iterator[Head]:
    """For a store whose index is by status: the scan of one, or of all as one."""
    statuses = [status] if status else [x for x in get_args(Status) if x != "running"]
    return heapq.merge(
        *map(scan, statuses), key=lambda head: head.id, reverse=backwards
    )


def delete(store: Store, graph: str, id: str) -> None:
    """This reads no document, so a run that no longer fits can be deleted too."""
    lock = take_lock(store, graph, id)
    try:
        if not lock.delete():
            raise unknown(store, graph, id)
    finally:
        lock.release()
