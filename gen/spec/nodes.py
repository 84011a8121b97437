"""One node, and which of its keys go together."""

from gen.model.graph import Node
from gen.spec.exits import Context, Exit, read_exit
from gen.spec.safeguards import read_gate, read_irreversible, read_limit
from gen.spec.values import Keys
from gen.spec.work import read_branches, read_call, read_each, read_retry

_IN_PLACE_OF_A_BODY = ("parallel", "each", "call")
_NEED_A_BODY = ("goto", "writes", "retry", "irreversible", *_IN_PLACE_OF_A_BODY)


def read_node(keys: Keys, context: Context) -> Node:
    data, exit = context.data, read_exit(keys, context)
    has_body = _has_body(keys, exit, context)
    if has_body:
        _check_combination(keys, exit)
    retry, each = read_retry(keys), read_each(keys, data)
    call = read_call(keys, data, each)
    writes = keys.many("writes", "field", data.fields)
    return Node(
        name=keys.key,
        span=keys.span,
        doc=keys.doc(),
        exit=exit.kind,
        rows=exit.rows,
        terminal=exit.terminal,
        has_body=has_body,
        writes=tuple(ours for ours, _ in call.output) if call else writes,
        on_error=keys.one("on_error", "node", context.nodes),
        retry=retry,
        limit=read_limit(keys, context),
        gate=read_gate(keys, exit, data),
        irreversible=read_irreversible(keys, exit, context),
        branches=read_branches(keys, data, retry),
        each=each,
        call=call,
    )


def _has_body(keys: Keys, exit: Exit, context: Context) -> bool:
    wanted = keys.flag("body")
    if context.machine:
        why, help = "no node of a machine has one", "remove it, or make this a workflow"
    elif exit.kind == "on":
        why = "a waiting node has none"
        help = "move it to another node; an event's values go in its row's `writes`"
    elif wanted is False:
        why, help = "this node has `body: false`", "remove one of the two"
    else:
        return True
    for key in (*_NEED_A_BODY, *(["body"] if wanted else [])):
        if key in keys:
            keys.refuse(key, f"`{key}` needs a body, and {why}", help)
    return False


def _check_combination(keys: Keys, exit: Exit) -> None:
    given = [key for key in _IN_PLACE_OF_A_BODY if key in keys]
    if not given:
        return
    if given[0] == "parallel" and given[1:]:
        message = f"`parallel` cannot be combined with `{given[1]}`"
        help = "put the branches in a graph of their own, and `call` it"
        keys.refuse(given[1], message, help, "unsupported")
    if "irreversible" in keys:
        message = f"`irreversible` cannot be combined with `{given[0]}`"
        help = "make the irreversible step a node of its own"
        keys.refuse("irreversible", message, help, "unsupported")
    if exit.kind is not None and exit.kind != "next":
        message = f"a node with `{given[0]}` leaves by `next`, not `{exit.kind}`"
        keys.refuse(exit.kind, message, f"move `{exit.kind}` to a node after it")
    if "writes" in keys and given != ["each"]:
        instead = "its `output`" if "call" in given else "each branch's `writes`"
        message = f"`writes` has no place here: {instead} says what is written"
        keys.refuse("writes", message, "remove it")
