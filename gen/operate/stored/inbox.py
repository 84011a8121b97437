"""What waits for a person or is in doubt, oldest first, read from a store's queues."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from gen.model.graph import Graph
from gen.operate.stored.paging import SIZE
from gen.operate.stored.runs import DAMAGE, SavedRun, damage_in_words
from gen.operate.stored.waits import OpenWait
from gen.runtime.contract import UnknownRun
from gen.runtime.durable import lookup
from gen.runtime.durable.queues import Queue
from gen.runtime.durable.store import Queued, Store, Turn
from gen.runtime.machine.clocks import to_datetime

Kind = Literal["approval", "doubt", "event"]
# For the graph of a run: its spec and those that it calls, by name. Empty if it has none.
Specs = Callable[[str], Mapping[str, Graph]]

MOST = 1000  # a queue is counted no further
_FIRST = Turn(-(2**63), 0, "")
_RUNS_KEPT = 500


class Tray(NamedTuple):
    """A queue whose waits are for a person."""

    queue: Queue
    kind: Kind
    length: int
    graphs: Mapping[str, Graph]

    @property
    def place(self) -> str:
        graph, _, called, node = self.queue
        return node if called == graph else f"{called}/{node}"


class Item(NamedTuple):
    tray: Tray
    id: str
    turn: Turn
    wait: OpenWait | None  # None if the run cannot be read
    fault: str = ""
    is_cancelling: bool = False

    @property
    def since(self) -> datetime | None:
        try:
            return to_datetime(self.turn.since or None)
        except OverflowError:
            return None


class Memory:
    """What is slow to read and seldom changes. It lasts from one `Inbox` to the next."""

    def __init__(self) -> None:
        self.gates: dict[Queue, bool] = {}  # of the nodes that have no spec
        self._runs: dict[tuple[str, str], tuple[lookup.Seen, dict[str, OpenWait]]] = {}

    def waits(self, store: Store, seen: lookup.Seen) -> dict[str, OpenWait]:
        """By part. A run's head changes whenever one of its waits does."""
        key = seen.head.graph, seen.head.id
        if (kept := self._runs.get(key)) is None or kept[0] != seen:
            kept = seen, {x.part: x for x in SavedRun(store, *seen).standing().waits}
            if len(self._runs) >= _RUNS_KEPT:
                self._runs = {}
            self._runs[key] = kept
        return kept[1]


class Inbox:
    """One look at a store."""

    def __init__(self, store: Store, specs: Specs, memory: Memory) -> None:
        self._store, self._specs, self._memory = store, specs, memory
        self._seen: dict[tuple[str, str], lookup.Seen | None] = {}

    def trays(self) -> list[Tray]:
        """By graph. Approvals and doubts come first, so that events do not bury them."""
        lengths = {
            Queue(*x.split(" ", 3)): n for x, n in self._store.queues(MOST).items()
        }
        specs = {graph: self._specs(graph) for graph in {x.graph for x in lengths}}
        trays = (self._tray(x, n, specs[x.graph]) for x, n in lengths.items())
        found = [tray for tray in trays if tray and tray.length]
        found.sort(key=lambda x: (x.kind, x.place))
        urgent = {x.queue.graph for x in found if x.kind != "event"}
        return sorted(found, key=lambda x: (x.queue.graph not in urgent, x.queue.graph))

    def items(
        self, trays: Sequence[Tray], after: Turn | None, backwards: bool = False
    ) -> Iterator[Item]:
        """Those beyond this turn, nearest first."""
        by_name, turn = {str(tray.queue): tray for tray in trays}, after or _FIRST
        while found := self._queued([*by_name], turn, SIZE + 1, backwards):
            yield from filter(None, (self._item(by_name[x.queue], x) for x in found))
            if len(found) <= SIZE:
                return
            turn = found[-1].turn

    def _queued(
        self, names: list[str], after: Turn, limit: int, backwards: bool = False
    ) -> list[Queued]:
        # A run must be looked at after its wait was, or a step begun since is a doubt.
        self._seen.clear()
        return self._store.queued(names, after, limit, backwards)

    def _tray(
        self, queue: Queue, length: int, graphs: Mapping[str, Graph]
    ) -> Tray | None:
        tray = Tray(queue, "event", length, graphs)
        if queue.status == "in_doubt":
            return tray._replace(kind="doubt", length=self._count_doubts(tray))
        graph = graphs.get(queue.called)
        node = (
            graph.nodes.get(graph.was_nodes.get(queue.node, queue.node))
            if graph
            else None
        )
        if node is not None and not any(row.event for row in node.rows):
            return None  # only its timer ends the wait
        is_gate = self._is_saved_as_gate(tray) if node is None else node.gate
        return tray._replace(kind="approval") if is_gate else tray

    def _is_saved_as_gate(self, tray: Tray) -> bool:
        gates = self._memory.gates
        if tray.queue not in gates:
            some = self._queued([str(tray.queue)], _FIRST, SIZE)
            items = (self._item(tray, queued) for queued in some)
            if wait := next((x.wait for x in items if x and x.wait), None):
                gates[tray.queue] = wait.is_gate
        return gates.get(tray.queue, False)

    def _count_doubts(self, tray: Tray) -> int:
        """A step is in its queue from when it is called, but is no doubt while it runs."""
        names = [str(tray.queue)]
        if tray.length == MOST:
            return MOST
        before = self._queued(names, _FIRST, MOST)
        locked = self._store.locked(tray.queue.graph, (x.id for x in before))
        # One may have ended, and its driver let go, between those two looks.
        still = set(before) & set(self._queued(names, _FIRST, MOST))
        return sum(x.id not in locked or bool(self._item(tray, x)) for x in still)

    def _item(self, tray: Tray, queued: Queued) -> Item | None:
        """None if the wait is over, or is a step that is being driven."""
        store, queue, key = self._store, tray.queue, (tray.queue.graph, queued.id)
        if key not in self._seen:
            self._seen[key] = lookup.observe(store, store.find(*key))
        if (seen := self._seen[key]) is None:
            return None
        item = Item(
            tray, queued.id, queued.turn, None, "", seen.head.cancel is not None
        )
        try:
            wait = self._memory.waits(store, seen).get(queued.turn.part)
        except UnknownRun:
            return None
        except DAMAGE as error:
            return item._replace(fault=damage_in_words(error))
        if wait is None or (wait.status, wait.node) != (queue.status, queue.node):
            return None
        if wait.since not in (None, item.since):  # format 1 dates no wait
            return None
        if graph := tray.graphs.get(wait.graph):
            state = {graph.was_fields.get(k, k): x for k, x in wait.state.items()}
            node = graph.was_nodes.get(wait.node, wait.node)
            wait = wait._replace(node=node, state=state)
        return item._replace(wait=wait.explained(tray.graphs))
