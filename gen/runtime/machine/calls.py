"""Carrying values into a called graph, and what it writes back to its caller."""

from collections.abc import Callable
from typing import Any

from ..contract import Replace
from ..values.fingerprint import fingerprint
from ..values.kinds import DictOf, Kind, ListOf, check_field
from ..values.record_kind import by_fields
from ..values.schema import Relayed, Schema, Values
from ..values.wording import Refused
from . import core, keys
from .frames import EMPTY, Frame, new_frame
from .graph import Work
from .outcome import Failure, Outcome, broken, failure
from .tables import Call


def start_call(
    caller: Frame,
    work: Work,
    call: Call,
    args: tuple[Any, ...],
    check_savable: Callable[[Schema, Values], object] | None = None,
) -> Frame | Failure:
    """The called graph's frame, at its start."""
    graph, child = call.graph, new_frame()
    child.id, child.clock, child.writes = caller.id, caller.clock, EMPTY
    if graph.is_saved_whole:
        make_whole(caller, call, child)
    try:
        inputs = call.input(*args) if call.input else {}
        given = graph.schema.build({k: by_fields(v) for k, v in inputs.items()})
        if check_savable is not None and child.nonce:
            check_savable(graph.schema, {k: getattr(given, k) for k in inputs})
        # One that is saved whole must not change when a sibling edits what they share.
        if child.nonce:
            return core.start(graph, child, graph.schema.isolate(given))
        return core.start(graph, child, graph.schema.detach(given, inputs))
    except Exception as error:  # noqa: BLE001 - an `input` expression may raise
        return failure(work.name, f"could not start `{graph.name}`:", error)


def make_whole(caller: Frame, call: Call, child: Frame) -> None:
    """Have the child saved with its state. It then logs only what it will relay."""
    child.nonce = child.nonce or keys.child_nonce(caller, call.graph.name)
    relayed, written = [(call.output or {})[x] for x in call.shared], child.writes or {}
    child.writes = {name: written.get(name, ()) for name in relayed} or None


def end_call(work: Work, call: Call, state: Any, child: Frame) -> Outcome:
    """What a called graph that has ended writes to its caller's state."""
    if child.status == "failed":
        called = f"`{work.name}` called `{call.graph.name}`, which failed"
        return Failure(f"{called}: {child.error}", classes=tuple(child.raised))
    schema, output = work.schema, call.output or {}
    try:
        raw = {k: by_fields(getattr(child.state, x)) for k, x in output.items()}
        update = schema.check_update(raw, work.writes)
        for ours in call.shared:
            theirs, final = output[ours], update[ours]
            writes = (child.writes or {}).get(theirs, ())
            if _can_relay(schema, ours, call.graph.schema.reducers.get(theirs), writes):
                kind = schema.kinds[ours]
                own = (check_field(kind, by_fields(write), ours) for write in writes)
                update[ours] = Relayed(final, tuple(own))
            else:
                update[ours] = _write_for(schema, ours, getattr(state, ours), final)
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return broken(work, error)
    return None, update


def _can_relay(
    schema: Schema, name: str, reducer: Any, writes: tuple[Any, ...]
) -> bool:
    """Whether the child's own writes mean the same to the caller's reducer.

    A `merge` is compared instead, so that a key set to the value it had is no clash.
    """
    same = reducer == schema.reducers.get(name) != "merge"
    return not writes or (same and type(writes[0]) is not Replace)


def _write_for(schema: Schema, name: str, old: Any, final: Any) -> Any:
    """A write that takes a field from what the child was given to what it ended with."""
    kind = schema.kinds[name]
    delta = _delta(kind, old, final)
    if isinstance(schema.reducers[name], str):
        return Replace(final) if delta is None else Relayed(final, (delta,))
    # The user's reducer may want either the new part or the whole, so try both.
    results = []
    for write in (final,) if delta is None else (delta, final):
        try:
            results.append(schema.fold(name, old, (write,)))
        except Refused:
            continue
        if _same(kind, results[-1], final):
            return Relayed(final, (write,))
    if delta is None:
        return Replace(final)
    # If both give one result, the reducer sorts or trims what it gets, as it should here.
    tidied = len(results) == 2 and _same(kind, *results)
    return Relayed(results[0] if tidied else final, (delta,))


def _delta(kind: Kind, old: Any, new: Any) -> Any:
    """What `new` adds to `old`, or None if it does more than add."""
    if isinstance(kind, DictOf):
        if not old.keys() <= new.keys():
            return None
        item = kind.item
        added = {
            k: x for k, x in new.items() if k not in old or not _same(item, old[k], x)
        }
        return kind.check(added)
    if isinstance(kind, ListOf):
        kept = all(_same(kind.item, *pair) for pair in zip(old, new))
        return kind.check(new[len(old) :]) if kept and len(new) >= len(old) else None
    if isinstance(old, str) and isinstance(new, str):
        return new[len(old) :] if new.startswith(old) else None
    try:
        return kind.check(new - old)
    except (ArithmeticError, Refused, TypeError):
        return None


def _same(kind: Kind, one: Any, other: Any) -> bool:
    """Alike as they would be saved, so `1` is not `True`."""
    return one is other or fingerprint(kind, one) == fingerprint(kind, other)
