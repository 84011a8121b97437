"""A run's open waits, with what a person must know to answer each."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from gen.model.graph import Field, Graph
from gen.runtime.machine.graph import graph_of


class Value(NamedTuple):
    """One that an event takes."""

    name: str
    declared: Field | None  # None for a field of the state that only `writes` names

    @property
    def is_required(self) -> bool:
        return self.declared is not None and self.declared.default is None


class OpenWait(NamedTuple):
    at: str
    graph: str
    node: str
    status: str  # `waiting`, `in_doubt`, or `ready` until a backoff is over
    due_at: datetime | None
    since: datetime | None
    state: Mapping[str, Any]  # of its graph, as JSON data
    # Only the spec says these two, so they are None until `explained`.
    events: Mapping[str, list[Value]] | None = None
    covered: Mapping[str, Any] | None = None  # empty unless it waits at a gate
    # Only a wait that was read from a store has these two.
    part: str = ""  # the name of the part that holds it; "" for the head
    is_gate: bool = False  # as the spec was when it was saved

    @property
    def is_called(self) -> bool:
        """Whether it is inside an item, a branch or a called graph."""
        return self.at != self.node

    @property
    def is_due(self) -> bool:
        """Whether its timer is ready to fire, so that it refuses every event."""
        due = self.due_at if self.status == "waiting" else None
        return due is not None and due <= datetime.now(UTC)

    def explained(self, graphs: Mapping[str, Graph]) -> "OpenWait":
        """With its events and covered values, if these specs have its node."""
        graph = graphs.get(self.graph)
        if graph is None or (node := graph.nodes.get(self.node)) is None:
            return self
        if self.status != "waiting":
            return self._replace(events={}, covered={})
        takes: dict[str, dict[str, Field | None]] = {}
        for row in node.rows:
            if row.event is not None:
                own = takes.setdefault(row.event, {**graph.events.get(row.event, {})})
                own |= {ref.name: None for ref in row.writes if ref.name not in own}
        names = graph.covers(node.gate) if node.gate else ()
        return self._replace(
            events={k: [Value(*x) for x in own.items()] for k, own in takes.items()},
            covered={name: self.state[name] for name in names if name in self.state},
        )

    def data(self) -> dict[str, Any]:
        """As JSON data."""
        data: dict[str, Any] = {
            "at": self.at,
            "graph": self.graph,
            "node": self.node,
            "status": self.status,
            "due_at": self.due_at and self.due_at.isoformat(),
            "since": self.since and self.since.isoformat(),
        }
        if self.events is not None:
            data |= {"events": list(self.events), "covered": self.covered}
        return data


def open_waits(run: Any, graphs: Mapping[str, Graph]) -> list[OpenWait]:
    """Those of a `Run` that generated code has read, so with the present names and types."""
    found = []
    for at, node, status, _, state, due_at, since in run.waits:
        compiled = graph_of(state)
        kinds = compiled.schema.kinds.items()
        data = {name: kind.encode(getattr(state, name)) for name, kind in kinds}
        wait = OpenWait(at, compiled.name, node, status, due_at, since, data)
        found.append(wait.explained(graphs))
    return found


def earliest(waits: list[OpenWait]) -> datetime | None:
    return min((wait.due_at for wait in waits if wait.due_at), default=None)
