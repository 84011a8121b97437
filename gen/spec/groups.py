"""Reading a group, and what it hands down to the nodes in it."""

from collections.abc import Iterable

from gen.model.node import Group, InvalidExit, Node
from gen.spec.assignments import read_hook
from gen.spec.context import Context
from gen.spec.failures import read_on_error
from gen.spec.rows import read_events
from gen.spec.scalars import is_empty
from gen.spec.sections import Section
from gen.spec.timers import read_timer
from gen.spec.versions import read_was

_FOR_WAITING_NODES = {
    "on": "a body is never interrupted by an event: move `on` to where the run waits",
    "after": "a deadline never interrupts a body: give that a `timeout` instead",
}


def read_group(keys: Section, context: Context) -> tuple[Group, Context]:
    """The group, and the context of what is inside it."""
    on_error, catches = read_on_error(keys, context)
    group = Group(
        name=keys.key,
        span=keys.span,
        doc=keys.doc(),
        groups=context.groups,
        start=context.starts[keys.key],
        timer=read_timer(keys, context),
        on_enter=read_hook(keys, "on_enter", context),
        on_exit=read_hook(keys, "on_exit", context),
        on_error=on_error,
        catches=catches,
        was=read_was(keys),
    )
    events = read_events(keys, context)
    return group._replace(inherited=tuple(events)), context._replace(
        groups=(*context.groups, group.name),
        inherited_events=events,
        has_deadline=context.has_deadline or "after" in keys,
    )


def groups_that_wait(nodes: Iterable[Node]) -> set[str]:
    """Those with a node inside that waits, or that may be meant to."""
    return {
        group
        for node in nodes
        if node.waits or isinstance(node.exit, InvalidExit)
        for group in node.groups
    }


def warn_of_keys_for_waiting(keys: Section) -> None:
    """For a group in which no node waits."""
    for key, help in _FOR_WAITING_NODES.items():
        if not is_empty(keys.get(key)) and keys.reader.unread.isdisjoint(
            (key, "nodes")
        ):
            message = f"no node in `{keys.key}` waits, so its `{key}` never applies"
            keys.reader.warn("bad-value", keys.span_of(key), message, help)
