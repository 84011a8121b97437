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
    if missing := _missing_bodies(graph, nodes, allow_async):
        raise TypeError(f"`{graph.name}` lacks a body for {', '.join(missing)}")
    for name in sorted(graph.error_classes):
        errors.home_of(name)
    if type(nodes).__weakrefoffset__:
        graph.checked_bodies[allow_async] = weakref.ref(nodes)


def _missing_bodies(root: AnyGraph, nodes: object, allow_async: bool) -> list[str]:
    """Their names. Raises `TypeError` for one that is there in the wrong form.

    Two calls at each of 17 levels make 131,072 paths, so a graph is checked only once
    with each object. A later path to the same pair names just the first that it lacks.
    """
    # Each value holds its object, so that no other can take the same `id`.
    seen: dict[tuple[AnyGraph, int], tuple[object, list[str]]] = {}

    def lacking(graph: AnyGraph, owner: object, path: str) -> list[str]:
        if (key := (graph, id(owner))) in seen:
            return seen[key][1][:1]
        names = []
        for method, work in graph.works.items():
            body = getattr(owner, method, None)
            name = path + method
            if work.call is not None:
                below = lacking(work.call.graph, body, f"{name}.")
                names += [f"{method}.{each}" for each in below]
            elif not callable(body):
                names.append(method)
            elif not allow_async and iscoroutinefunction(body):
                use = "use advance_async, stream_async or AsyncRunner"
                raise TypeError(f"the body `{name}` of `{root.name}` is async: {use}")
            elif work.irreversible and not _takes_a_key(body):
                # The call itself would raise, and leave the run in doubt over nothing.
                raise TypeError(f"the body `{name}` must take (state, key)")
        seen[key] = owner, names
        return names

    return [f"`{name}`" for name in lacking(root, nodes, "")]


def _takes_a_key(body: Callable[..., Any]) -> bool:
    try:
        signature(body, follow_wrapped=False).bind("state", "key")
    except TypeError:
        return False
    except ValueError:
        pass  # a builtin, whose signature is not known
    return True
