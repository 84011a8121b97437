"""`Run`, the immutable value that programs hold, and the way to and from its frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from .contract import Rejected, Status
from .machine.clocks import Now, to_datetime
from .machine.frames import Frame, Trail, copy_frame, visited
from .machine.graph import AnyGraph, N, S, graph_of
from .readonly import read_only_copy

if TYPE_CHECKING:
    from .machine.places import Place


class Wait(NamedTuple):
    """A place where a run needs an event, a time or a resolution."""

    at: str  # the node's name, or in a called graph a path such as `review[2]/confirm`
    node: str
    status: Status  # `waiting`, `in_doubt`, or `ready` until a backoff is over
    events: tuple[str, ...]
    state: Any  # of the graph that the node is in
    due_at: Now
    since: Now  # None unless a runner saved it

    @property
    def covered(self) -> dict[str, Any]:
        """At a gate, the values that `approve` would sign off, by field."""
        graph = graph_of(self.state)
        gate = graph.nodes[self.node].gate
        return {x: getattr(self.state, x) for x in graph.covers[gate]} if gate else {}


class Run(Generic[S, N]):
    """One run of a graph at one moment. Every change gives a new `Run`."""

    # A simple event changes only four values, so they are held here. `_rest` holds all
    # the others: it never moves, and successive runs share it.
    __slots__ = ("_rejected", "_rest", "_status", "_trail", "_version", "_visited")

    _rest: Frame
    _trail: Trail
    _status: Status
    _version: int
    _rejected: Rejected | None
    _visited: tuple[N, ...]  # unset until it is first asked for

    @property
    def id(self) -> str:
        return self._rest.id

    @property
    def state(self) -> S:
        state: S = self._rest.state
        return state

    @property
    def current(self) -> N:
        """The node that the run is at."""
        name: N = self._trail[1]
        return name

    @property
    def status(self) -> Status:
        return self._status

    @property
    def version(self) -> int:
        """A number that rises with every accepted change."""
        return self._version

    @property
    def visited(self) -> tuple[N, ...]:
        """The nodes entered, in order, from the start node."""
        if not hasattr(self, "_visited"):
            self._visited = tuple(visited(self._trail))
        return self._visited

    @property
    def rejected(self) -> Rejected | None:
        """Why the last event was refused, if it was."""
        return self._rejected

    @property
    def error(self) -> str:
        """The latest failure in words, or empty."""
        if self._rest.children:
            for place in self._waiting_places():
                if place.status == "in_doubt":
                    return f"at `{place.at}`: {place.frame.error}"
        return self._rest.error

    @property
    def groups(self) -> tuple[str, ...]:
        """The groups around `current`, outermost first."""
        return graph_of(self.state).nodes[self.current].groups

    @property
    def waits(self) -> tuple[Wait, ...]:
        """Each place that needs an event, a time or a resolution."""
        from .machine.events import accepted  # not at the top: see `lazy.py`

        return tuple(
            Wait(
                x.at,
                x.node,
                x.status,
                accepted(x.graph, x.frame) if x.status == "waiting" else (),
                x.state,
                to_datetime(x.due),
                to_datetime(x.frame.since),
            )
            for x in self._waiting_places()
        )

    @property
    def due_at(self) -> Now:
        """When the next timer is due or backoff over, in UTC. None if there is none."""
        times = (due for x in self._waiting_places() if (due := x.due) is not None)
        return to_datetime(min(times, default=None))

    def _frames(self) -> Frame:
        """Its frames, only to look at where they stand."""
        return to_cursor(self)

    def _waiting_places(self) -> list[Place]:
        from .machine.places import is_at_rest, places

        found = places(graph_of(self.state), self._frames())
        return [x for x in found if is_at_rest(x.frame) or x.frame.due is not None]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Run):
            return NotImplemented
        return (
            _alike(to_cursor(self), to_cursor(other)) and self.visited == other.visited
        )

    def __hash__(self) -> int:
        return hash((self.id, self.version, self.current))

    def __repr__(self) -> str:
        shown = ["id", "status", "current", "version", "state"]
        shown += [name for name in ("error", "rejected") if getattr(self, name)]
        return f"Run({', '.join(f'{k}={getattr(self, k)!r}' for k in shown)})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Run[S, N]:
        restore, (values,) = self.__reduce__()
        copy: Run[S, N] = restore(read_only_copy(values))
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        from .machine.pickling import flattened

        return _restore, (flattened(to_cursor(self)),)


def _alike(one: Frame, other: Frame) -> bool:
    """A child counts if it is saved whole. Any other is only work that is under way."""
    ours, theirs = (
        {k: x for k, x in y.children.items() if x.nonce} for y in (one, other)
    )
    return (
        one == other
        and (one.trail and one.current) == (other.trail and other.current)
        and ours.keys() == theirs.keys()
        and all(_alike(ours[key], theirs[key]) for key in ours)
    )


def _restore(values: dict[str, Any]) -> Run[Any, Any]:
    """Pickles call this by its name."""
    from .machine.pickling import unflattened

    return to_run(unflattened(values))


def to_run(frame: Frame) -> Run[Any, Any]:
    """A root frame as a run. If the frame is to move again, pass a copy."""
    run: Run[Any, Any] = Run()
    run._rest = frame
    run._trail = frame.trail
    run._status = frame.status
    run._version = frame.version
    run._rejected = frame.rejected
    return run


def to_cursor(run: Run[Any, Any], graph: AnyGraph | None = None) -> Frame:
    """A copy of the run's frames, for the core to move in that graph."""
    if graph and not (
        isinstance(run, Run) and type(run._rest.state) is graph.schema.cls
    ):
        raise TypeError(f"expected a run of `{graph.name}`")
    trail = run._trail  # first, since a listed run then gives it to `_rest` too
    frame = copy_frame(run._rest)
    if frame.trail is not trail:
        frame.trail, frame.since = trail, None
    frame.status = run._status
    frame.version = run._version
    frame.rejected = run._rejected
    return frame
