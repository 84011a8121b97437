"""Which code may replay a history.

A replay by a changed spec could give an answer to another gate than the one it was for.
So a history belongs to one *edition*: the `version` and `was` of each graph. Other code
only takes over a history in which the run has not moved, and is then its input alone.
It reads that as it would any saved run, and continues as new before the run moves.
"""

from functools import lru_cache
from typing import Any

from ..contract import IncompatibleRun
from ..machine.documents import Document
from ..machine.graph import AnyGraph
from ..machine.keys import derive
from ..machine.rewriting import in_called, incompatible, require_not_newer
from ..values.wording import Refused

# By graph, its version and a hash of its renames. One with neither is left out.
Edition = dict[str, Any]

_UNFIT = " does not fit `"


@lru_cache(256)
def edition_of(root: AnyGraph) -> Edition:
    edition = {}
    for name, graph in sorted(root.family.items()):
        was = sorted(graph.was_nodes.items()), sorted(graph.was_fields.items())
        if graph.version > 1 or any(was):
            edition[name] = [graph.version, derive(*was)[:8]]
    return edition


@lru_cache(256)
def suffix(root: AnyGraph) -> str:
    """For the names of activities, so that a worker of another edition has none of them."""
    edition = edition_of(root)
    return f" v{root.version}-{derive(*edition.items())[:8]}" if edition else ""


def _version(edition: Edition, name: str) -> int:
    return int(edition[name][0]) if name in edition else 1


def is_foreign(root: AnyGraph, document: Document) -> bool:
    return bool(document.get("edition", {}) != edition_of(root))


def is_ahead(root: AnyGraph, edition: Edition) -> bool:
    return any(_version(edition, k) > x.version for k, x in root.family.items())


def is_behind(root: AnyGraph, edition: Edition) -> bool:
    return any(_version(edition, k) < x.version for k, x in root.family.items())


def require_not_ahead(root: AnyGraph, id: str, edition: Edition) -> None:
    for name, graph in root.family.items():
        try:
            require_not_newer(graph, _version(edition, name))
        except Refused as error:
            cause = error if graph is root else in_called(graph, error)
            raise incompatible(root, id, cause) from None


def has_moved(root: AnyGraph, id: str) -> IncompatibleRun:
    cause = "a spec with another `version` or `was` is part way through it"
    mend = (
        "keep a worker of that spec until the run has waited for 10 seconds, or ended"
    )
    return incompatible(root, id, Refused(f"{cause}: {mend}"))


def is_refusal(message: str) -> bool:
    """Whether a task or a query failed with an `IncompatibleRun`, which comes as text."""
    return _UNFIT in message
