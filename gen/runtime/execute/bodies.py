"""Finding the bodies on the object that a program passes as `nodes`."""

import weakref
from collections.abc import Callable
from inspect import iscoroutinefunction, signature
from typing import Any

from ..machine import errors
from ..machine.graph import AnyGraph, Work


def find_body(nodes: Any, owner: tuple[str, ...], work: Work) -> Callable[..., Any]:
    for name in owner:
        nodes = getattr(nodes, name)
    body: Callable[..., Any] = getattr(nodes, work.method)
    return body


def check_bodies(graph: AnyGraph, nodes: object, allow_async: bool) -> None:
    """Raise `TypeError` unless every body is there in a form the driver can call,
    and every class of exception that the spec names.
    """
    known = graph.checked_bodies[allow_async]
    if known is not None and nodes is not None and known() is nodes:
        return
    missing = []
    for owner, work in graph.bodies():
        name = ".".join([*owner, work.method])
        try:
            body: object = find_body(nodes, owner, work)
        except AttributeError:
            body = None
        if not callable(body):
            missing.append(f"`{name}`")
        elif not allow_async and iscoroutinefunction(body):
            use = "use advance_async, stream_async or AsyncRunner"
            raise TypeError(f"the body `{name}` of `{graph.name}` is async: {use}")
        elif work.irreversible and not _takes_a_key(body):
            # The call itself would raise, and leave the run in doubt over nothing.
            raise TypeError(f"the body `{name}` must take (state, key)")
    if missing:
        raise TypeError(f"`{graph.name}` lacks a body for {', '.join(missing)}")
    for name in sorted(graph.error_classes):
        errors.home_of(name)
    if type(nodes).__weakrefoffset__:
        graph.checked_bodies[allow_async] = weakref.ref(nodes)


def _takes_a_key(body: Callable[..., Any]) -> bool:
    try:
        signature(body, follow_wrapped=False).bind("state", "key")
    except TypeError:
        return False
    except ValueError:
        pass  # a builtin, whose signature is not known
    return True
