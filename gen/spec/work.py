"""The work of a node: `retry`, `parallel`, `each` and `call`."""

from gen.model import datatypes as t
from gen.model.graph import Branch, Call, Each, Retry
from gen.spec import limits
from gen.spec.expressions import read_expression
from gen.spec.fields import Data
from gen.spec.values import Keys

_CONCURRENCY = 8
_ONCE = Retry()


def read_retry(node: Keys, otherwise: Retry = _ONCE) -> Retry:
    if (keys := node.table("retry")) is None:
        return otherwise
    keys.require("attempts")
    attempts = keys.number("attempts", True, 1, limits.ATTEMPTS)
    backoff = keys.number("backoff", False, 0, limits.BACKOFF_SECONDS)
    return Retry(int(attempts or 1), backoff or 0)


def read_branches(node: Keys, data: Data, retry: Retry) -> tuple[Branch, ...]:
    reader, branches = node.reader, []
    for ref, value in reader.entries(node.get("parallel"), "parallel"):
        if not ref.name:
            reader.report("bad-name", ref.span, "a branch has no name", "name it")
        keys = Keys(reader, value, ref.name, "branch", ref.span)
        writes = keys.many("writes", "field", data.fields)
        branches.append(Branch(*ref, keys.doc(), writes, read_retry(keys, retry)))
    if "parallel" in node and not branches and "parallel" not in reader.unread:
        node.refuse(
            "parallel", "`parallel` has no branches", "add `name: {writes: []}`"
        )
    return tuple(branches)


def read_each(node: Keys, data: Data) -> Each | None:
    if (keys := node.table("each")) is None:
        return None
    keys.require("in")
    ref = keys.one("in", "field", data.fields)
    concurrency = keys.number("concurrency", True, 1, limits.CONCURRENCY)
    if ref is None:
        return None
    type_ = data.fields[ref.name].type
    if not isinstance(type_, t.ListType) and type_ != t.UNKNOWN:
        message = f"`each` needs a list, and `{ref.name}` is {type_}"
        keys.reader.report("bad-type", ref.span, message, "name a `list[...]` field")
    return Each(ref, int(concurrency or _CONCURRENCY))


def read_call(node: Keys, data: Data, each: Each | None) -> Call | None:
    if (keys := node.table("call")) is None:
        return None
    keys.require("graph")
    reader, item = keys.reader, None
    if "each" in node or "each" in reader.unread:
        listed = data.fields[each.field.name].type if each else None
        item = listed.item if isinstance(listed, t.ListType) else t.UNKNOWN
    inputs = tuple(
        (ref, read_expression(reader, value, data, item))
        for ref, value in reader.entries(keys.get("input"), "input")
    )
    outputs = []
    for ref, value in reader.entries(keys.get("output"), "output"):
        ours = reader.known(ref, "output", "field", data.fields)
        theirs = reader.name(value, "output")
        if ours and theirs:
            outputs.append((ours, theirs))
    graph = keys.name("graph")
    return Call(graph, inputs, tuple(outputs)) if graph else None
