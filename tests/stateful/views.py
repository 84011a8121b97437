"""Runs and states as plain data, which is all that the driver sees of them."""

from dataclasses import asdict


def plain(state):
    data = {}
    for name in state.__dataclass_fields__:
        value = getattr(state, name)
        if hasattr(value, "__dataclass_fields__"):
            value = asdict(value)
        data[name] = list(value) if isinstance(value, list) else value
    return data


def view(run, with_waits):
    names = ("id", "status", "current", "version", "visited", "error")
    seen = {name: getattr(run, name) for name in names} | {"state": plain(run.state)}
    if with_waits:
        waits = [x._asdict() | {"state": plain(x.state)} for x in run.waits]
        seen |= {"due_at": run.due_at, "waits": waits}
    return seen
