"""Reading a node's work: its body, or `parallel`, `each` and `call`."""

from gen.diagnostics.findings import Ref
from gen.model import datatypes as t
from gen.model.node import Body, Call, Each, Parallel, Retry, Task, Work
from gen.spec import limits
from gen.spec.durations import read_timeout
from gen.spec.embedded_python import read_expression
from gen.spec.failures import read_retry
from gen.spec.fields import Declarations
from gen.spec.sections import Section

_DEFAULT_CONCURRENCY = 8


def read_work(node: Section, doc: str, declared: Declarations) -> Work:
    """Every key is read, for its findings, even in a combination that was refused."""
    retry, timeout = read_retry(node, Retry()), read_timeout(node)
    field, item_type, concurrency = _each(node, declared)
    writes = node.references("writes", "field", declared.fields)
    body = Body(node.key, node.span, doc, writes, retry, timeout=timeout)
    task: Task = _call(node, body, declared, item_type) or body
    if branches := _branches(node, declared, body):
        return Parallel(branches, retry)
    return Each(field, item_type, concurrency, task) if field else task


def _branches(node: Section, declared: Declarations, shared: Body) -> tuple[Task, ...]:
    """`shared` has the node's `retry` and `timeout`, for a branch without its own."""
    if "parallel" not in node:
        return ()
    reader = node.reader
    branches = [
        _branch(Section(reader, value, ref.name, "branch", ref.span), declared, shared)
        for ref, value in reader.entries(node.get("parallel"), "parallel")
    ]
    if not branches and "parallel" not in reader.unread:
        node.refuse(
            "parallel", "`parallel` has no branches", "add `name: {writes: []}`"
        )
    calls = [branch.name for branch in branches if isinstance(branch, Call)]
    if calls and shared.timeout and "call" not in node:
        message = f"`timeout` cannot apply to `{calls[0]}`, which is a `call`"
        help = "move it to the branches that have a body"
        node.refuse("timeout", message, help, "unsupported")
    return tuple(branches)


def _branch(keys: Section, declared: Declarations, shared: Body) -> Task:
    if not keys.key:
        keys.reader.report("bad-name", keys.span, "a branch has no name", "name it")
    writes = keys.references("writes", "field", declared.fields)
    if "call" in keys and "writes" in keys:
        message = "`writes` has no place here: its `output` says what is written"
        keys.refuse("writes", message, "remove it")
    retry = read_retry(keys, shared.retry)
    timeout = read_timeout(keys) or shared.timeout
    body = Body(keys.key, keys.span, keys.doc(), writes, retry, timeout=timeout)
    return _call(keys, body, declared, t.UNKNOWN) or body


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
    if "timeout" in node and "timeout" not in node.reader.unread:
        help = "put it on the nodes of the called graph, or give them an `after`"
        message = "`timeout` cannot be combined with `call`"
        node.refuse("timeout", message, help, "unsupported")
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
