"""Rewriting a saved run's document as today's spec would have saved it.

It applies `migrate` and then `was`, in called graphs too. The result is then read like
any other document.
"""

from collections.abc import Mapping

from ..contract import IncompatibleRun
from ..values.encoding import saved_data
from ..values.widening import same_data
from ..values.wording import Refused, describe
from . import migrating
from .documents import Document, bare_child, require
from .graph import AnyGraph
from .renaming import renamed, work_of

# In a document that has been migrated: its state as it was saved, by today's names.
UNMIGRATED = "unmigrated"


def follow(graph: AnyGraph, document: Document) -> Document:
    """The document itself, if there is nothing to change. Raises `Refused`."""
    require_calls_not_newer(graph, document)
    family = graph.family.values()
    has_changed = any(x.was_nodes or x.was_fields or x.version > 1 for x in family)
    if not has_changed and not _remembers(document, graph.calls_whole):
        return document
    try:
        new = _follow(graph, document)
    except (IncompatibleRun, Refused):
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise IncompatibleRun(f"the saved run is damaged: {describe(error)}") from None
    if new == document:
        return document
    version = document["version"] + sum(x.version for x in family)
    return new | {"version": version} if _renew_gates(graph, new, version) else new


def _renew_gates(graph: AnyGraph, document: Document, version: int) -> bool:
    """An answer from before `migrate` changed what a gate covers is for an older wait.

    Until the run is saved, the version rises anew at each reading, so it rises by an amount
    that differs for each deploy. False if no gate is affected.
    """
    children = children_of(document).items()
    below = [_renew_gates(graph.callees.get(k, graph), x, version) for k, x in children]
    node = graph.nodes.get(document.get("current", ""))
    if (
        UNMIGRATED in document
        and node
        and node.gate
        and document["status"] == "waiting"
    ):
        old, new = document[UNMIGRATED], document["state"]
        covered = old.keys() | new.keys()
        covered &= {*graph.covers[node.gate]}
        if not all(same_data(old.get(x), new.get(x)) for x in covered):
            document["wait_version"] = 0 if "format" in document else version
            return True
    return any(below)


def require_not_newer(graph: AnyGraph, version: int) -> None:
    if version > graph.version:
        cause = (
            f"it is of version {version}, and this code of `version` {graph.version}"
        )
        raise Refused(f"{cause}: deploy the newer code")


def require_not_renamed(graph: AnyGraph, was: Mapping[str, str], current: str) -> None:
    """A run that is at a new name for one of this spec's nodes was saved by newer code."""
    if graph.was_nodes.get(current, current) not in graph.nodes:
        for old in (x for x, now in was.items() if now == current and x in graph.nodes):
            raise Refused(
                f"newer code has renamed `{old}` to `{current}`: deploy that code"
            )


def require_calls_not_newer(graph: AnyGraph, document: Document) -> None:
    """Of a root, which may yet call a graph that is not under way."""
    versions = document.get("called_versions", {})
    require(type(versions) is dict, "called_versions")
    for name in sorted(versions.keys() & graph.family.keys()):
        require(type(versions[name]) is int, "called_versions")
        try:
            require_not_newer(graph.family[name], versions[name])
        except Refused as error:
            raise in_called(graph.family[name], error) from None


def children_of(document: Document) -> Document:
    documents: Document = document.get("children", {})
    require(type(documents) is dict, "children")
    require(all(type(each) is dict for each in documents.values()), "children")
    return documents


def refuse_if_whole(key: str, document: Document, cause: str) -> None:
    """A child that is saved whole may have been answered, or have had an effect."""

    def is_whole(document: Document) -> bool:
        below = children_of(document).values()
        return bool(document.get("nonce")) or any(map(is_whole, below))

    if is_whole(document):
        lost = f"`{key}` was begun, and its work would be lost or done again"
        raise Refused(f"{lost}, since {cause}")


def incompatible(graph: AnyGraph, id: str, error: Refused) -> IncompatibleRun:
    problem = f"run {id!r} does not fit `{graph.name}`: {error}"
    return IncompatibleRun(
        f"{problem}. Code built from the spec that saved it opens it"
    )


def in_called(graph: AnyGraph, error: Refused) -> Refused:
    refused = Refused(f"in the called graph `{graph.name}`, {error}")
    refused.__cause__ = error.__cause__
    return refused


def _remembers(document: Document, in_children: bool) -> bool:
    """Whether it has followed a `was` that the spec may have dropped."""
    below = children_of(document).values() if in_children else ()
    return bool(document.get("was")) or any(_remembers(x, True) for x in below)


def _follow(graph: AnyGraph, document: Document) -> Document:
    require_not_newer(graph, document["spec_version"])
    require_not_renamed(graph, document.get("was", {}), document.get("current", ""))
    if "state" in document and migrating.due(graph, document["spec_version"]):
        new = _migrated(graph, document)
    else:
        new = renamed(graph, document)
    if "current" in document:
        new["spec_version"] = graph.version
    work = work_of(graph, new)
    if work is None or not work.callees or not children_of(new):
        return new
    if not work.fans_out:
        return _with_calls_followed(graph, new)
    parts = new["children"].items()
    return new | {"children": {k: _with_calls_followed(graph, x) for k, x in parts}}


def _with_calls_followed(graph: AnyGraph, caller: Document) -> Document:
    children = dict(children_of(caller))
    for name in children.keys() & graph.callees.keys():
        callee, child = graph.callees[name], children[name]
        version = bare_child(child).spec_version
        is_replayed = "current" in child and "state" not in child
        if is_replayed and migrating.due(callee, version):
            del children[name]  # it has no state to migrate, so it begins again
            continue
        try:
            children[name] = _follow(callee, child)
        except Refused as error:
            raise in_called(callee, error) from error.__cause__
    return caller | {"children": children} if "children" in caller else caller


def _migrated(graph: AnyGraph, document: Document) -> Document:
    state = {name: saved_data(x) for name, x in document["state"].items()}
    document = document | {"state": state}
    values = migrating.migrated(graph, document)
    types = dict.fromkeys(values, "unknown")  # so only the values can be checked
    new = renamed(graph, document | {"state": values, "types": types})
    was = graph.was_fields
    new[UNMIGRATED] = {was.get(k, k): x for k, x in document["state"].items()}
    if migrating.changes_work(
        graph, document, values, (), [document.get("writes", {})]
    ):
        cause = "`migrate` changes a field that it has yet to hand back to its caller"
        raise Refused(f"{cause}: deploy that change when no such call is under way")
    work, children = work_of(graph, new), children_of(document)
    if work is None or not children:
        return new
    calls = [each.call for each in work.branches or [work] if each.call]
    read = [name for call in calls for name in call.shared]
    read += [work.each.field] if work.each else []
    logs = [x.get("writes", {}) for x in children.values()] if work.fans_out else []
    if migrating.changes_work(graph, document, values, read, logs):
        cause = "`migrate` changes a field that it works on: deploy that change later"
        for key, child in new.pop("children").items():
            refuse_if_whole(key, child, cause)
    return new
