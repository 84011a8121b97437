"""Reading a node's work: its body, or `parallel`, `each` and `call`."""

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.node import Body, Call, Each, Parallel, Retry, Task, Work
from gen.spec import limits
from gen.spec.embedded_python import read_expression
from gen.spec.fields import Declarations
from gen.spec.sections import Section

_DEFAULT_CONCURRENCY = 8
_NO_RETRY = Retry()


def read_work(node: Section, doc: str, declared: Declarations) -> Work:
    """Every key is read, for its findings, even in a combination that was refused."""
    retry = _retry(node)
    field, item_type, concurrency = _each(node, declared)
    writes = node.references("writes", "field", declared.fields)
    body = Body(node.key, node.span, doc, writes, retry)
    task: Task = _call(node, body, declared, item_type) or body
    if branches := _branches(node, declared, retry):
        return Parallel(branches, retry)
    return Each(field, item_type, concurrency, task) if field else task


def _retry(node: Section, otherwise: Retry = _NO_RETRY) -> Retry:
    if (keys := node.section("retry")) is None:
        return otherwise
    keys.require("attempts")
    attempts = keys.number("attempts", True, 1, limits.ATTEMPTS)
    backoff = keys.number("backoff", False, 0, limits.BACKOFF_SECONDS)
    return Retry(int(attempts or 1), backoff or 0)


def _branches(node: Section, declared: Declarations, retry: Retry) -> tuple[Body, ...]:
    if "parallel" not in node:
        return ()
    reader, branches = node.reader, []
    for ref, value in reader.entries(node.get("parallel"), "parallel"):
        if not ref.name:
            reader.report("bad-name", ref.span, "a branch has no name", "name it")
        keys = Section(reader, value, ref.name, "branch", ref.span)
        writes = keys.references("writes", "field", declared.fields)
        branches.append(Body(*ref, keys.doc(), writes, _retry(keys, retry)))
    if not branches and "parallel" not in reader.unread:
        node.refuse(
            "parallel", "`parallel` has no branches", "add `name: {writes: []}`"
        )
    return tuple(branches)


def _each(node: Section, declared: Declarations) -> tuple[Ref | None, t.Type, int]:
    """The list field if there is one, the type of its items, and the concurrency."""
    if (keys := node.section("each")) is None:
        return None, t.UNKNOWN, _DEFAULT_CONCURRENCY
    keys.require("in")
    ref = keys.reference("in", "field", declared.fields)
    concurrency = keys.number("concurrency", True, 1, limits.CONCURRENCY)
    type_ = declared.fields[ref.name].type if ref else t.UNKNOWN
    if ref and not isinstance(type_, t.ListType) and type_ != t.UNKNOWN:
        message = f"`each` needs a list, and `{ref.name}` is {type_}"
        keys.reader.report("bad-type", ref.span, message, "name a `list[...]` field")
    item_type = type_.item if isinstance(type_, t.ListType) else t.UNKNOWN
    return ref, item_type, int(concurrency or _DEFAULT_CONCURRENCY)


def _call(
    node: Section, body: Body, declared: Declarations, item_type: t.Type
) -> Call | None:
    """The call that takes the place of the body, if there is one."""
    if (keys := node.section("call")) is None:
        return None
    keys.require("graph")
    reader, environment = keys.reader, declared.environment
    if "each" in node or "each" in reader.unread:
        environment = environment._replace(variables={"item": item_type})
    inputs = tuple(
        (ref, read_expression(reader, value, environment))
        for ref, value in reader.entries(keys.get("input"), "input")
    )
    outputs = []
    for ref, value in reader.entries(keys.get("output"), "output"):
        ours = reader.resolve(ref, "output", "field", declared.fields)
        theirs = reader.name(value, "output")
        if ours and theirs:
            outputs.append((ours, theirs))
    if (graph := keys.name("graph")) is None:
        return None
    writes = tuple(ours for ours, _ in outputs)
    return Call(
        body.name, body.span, body.doc, writes, body.retry, graph, inputs, (*outputs,)
    )
