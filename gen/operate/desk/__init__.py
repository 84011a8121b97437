"""Where a long-lived process looks at runs, and acts on them for a person."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

from gen.errors import CannotRun, is_runtime_error
from gen.operate.designs.catalog import Catalog
from gen.operate.desk.codebase import Code, Codebase
from gen.operate.desk.drivers import Drivers
from gen.operate.desk.offers import Case, Offer
from gen.operate.running.operator import Operator, Texts, Wait
from gen.operate.running.store_views import Changed
from gen.operate.stored.runs import Db, SavedRun
from gen.operate.stored.snapshots import Snapshot, look
from gen.runtime.durable import lookup
from gen.runtime.durable.store import Store

_RUNS_KEPT = 16
_TRIES = 5  # for an answer to one wait, while the run changes at others


class Action(NamedTuple):
    """An offer that a person has taken up, as their page had it."""

    verb: str
    event: str | None
    at: str
    version: int
    mark: str
    by: str


class _Seat:
    """What is kept of a run between looks."""

    def __init__(self) -> None:
        self.looking = threading.Lock()
        self.case: Case | None = None
        self.archive: Any = None


class Desk:
    """Threads may share it."""

    def __init__(
        self, catalog: Catalog, db: Db, nodes: str | None, read_only: bool
    ) -> None:
        self.codebase, self.drivers = Codebase(catalog, nodes, read_only), Drivers(db)
        self._db, self._mutex = db, threading.Lock()
        self._seats: OrderedDict[tuple[str, str], _Seat] = OrderedDict()

    def case(self, store: Store, graph: str, id: str) -> Case:
        """The same object, until the run or its code changes. Raises `UnknownRun`."""
        seat = self._seat(graph, id)
        code = self.codebase.code(graph) if store.find(graph, id) else Code()
        with seat.looking:
            if (seen := lookup.observe(store, store.find(graph, id))) is None:
                raise lookup.unknown(store, graph, id)
            last = seat.case
            snapshot = look(SavedRun(store, *seen), last.snapshot if last else None)
            if not (last and last.snapshot is snapshot and last.code is code):
                last = Case(snapshot, code, *_read(seat, store, snapshot, code))
            seat.case = last
            return last

    def _seat(self, graph: str, id: str) -> _Seat:
        with self._mutex:
            seat = self._seats[graph, id] = self._seats.pop((graph, id), _Seat())
            if len(self._seats) > _RUNS_KEPT:
                self._seats.popitem(last=False)
            return seat

    def act(
        self,
        store: Store,
        graph: str,
        id: str,
        action: Action,
        texts: Callable[[Case, Offer], Texts],
    ) -> None:
        """Save it, and have the run driven on if it can be. Raises `CannotRun`."""
        for left in reversed(range(_TRIES)):
            try:
                case = self.case(store, graph, id)
                offer = _offer_for(case, action)
                return self._carry_out(case, offer, action, texts(case, offer))
            except Changed:
                if not left:
                    raise
            except Exception as error:
                if not is_runtime_error(error):
                    raise
                is_busy = type(error).__name__ == "Busy"
                why = (
                    "a step of this run is under way; send it again when that has ended"
                )
                raise CannotRun(why if is_busy else str(error)) from None

    def _carry_out(
        self, case: Case, offer: Offer, action: Action, texts: Texts
    ) -> None:
        loaded, head = case.code.loaded, case.snapshot.head
        assert loaded is not None
        id, wait = head.id, Wait(action.at, action.version)
        with Operator(
            loaded._replace(bodies=None), self._db, action.by, head
        ) as operator:
            match offer.verb:
                case "send":
                    run = operator.send(id, offer.event or "", texts, wait)
                    if run.rejected:
                        raise CannotRun(str(run.rejected))
                case "happened" | "not_happened" | "again":
                    happened, again = offer.verb == "happened", offer.verb == "again"
                    operator.resolve(id, happened, texts, again, wait)
                case "cancel":
                    operator.cancel(id)
                case "retry":
                    operator.retry(id)
                case "resume":
                    operator.fire(id)
        if loaded.can_advance:
            self.drivers.drive(case.code, head.graph, id)


def _read(seat: _Seat, store: Store, snapshot: Snapshot, code: Code) -> tuple[Any, str]:
    """The run as its code reads it, if there may be something to answer; or why not."""
    is_moot = snapshot.status in ("running", "done", "cancelled")
    if code.loaded is None or snapshot.damage or (is_moot and not snapshot.now.waits):
        return None, ""
    module, archive = code.loaded.module, seat.archive
    if (
        archive is None
        or archive.graph is not module._GRAPH
        or archive.store is not store
    ):
        archive = code.runtime("durable.archive").Archive(module._GRAPH, store)
        seat.archive = archive  # it reads a long history only once
    try:
        return archive.get(snapshot.head.id), ""
    except module.IncompatibleRun as error:
        return None, str(error)
    except module.UnknownRun:
        raise lookup.unknown(store, *snapshot.head[:2]) from None


def _offer_for(case: Case, action: Action) -> Offer:
    """The one that the person saw, if it still stands."""
    waits = (wait for wait in case.waits if wait.at == action.at)
    offers = [x for wait in waits for x in case.answers(wait)]
    for offer in (*offers, *case.commands().values()):
        # The runner judges the version of an answer in a called graph, which may be older.
        is_called = offer.wait is not None and offer.wait.is_called
        version = action.version if is_called else case.version
        if action[:5] == (offer.verb, offer.event, offer.at, version, offer.mark):
            return offer
    if case.problem:
        raise CannotRun(case.problem)
    if any(wait.at == action.at and wait.is_due for wait in case.waits):
        raise CannotRun(f"the time to answer `{action.at}` is up")
    raise Changed("the run, or its spec, has changed since the page showed it")
