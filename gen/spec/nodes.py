"""Reading one node, and refusing keys that do not go together."""

from gen.model.node import Exit, InvalidExit, Next, Node, OnEvent
from gen.spec.exits import Context, exit_key, read_exit
from gen.spec.safeguards import read_gate, read_irreversible, read_limit
from gen.spec.sections import Section
from gen.spec.work import read_work

_IN_PLACE_OF_A_BODY = ("parallel", "each", "call")
_NEED_A_BODY = ("goto", "writes", "retry", "irreversible", *_IN_PLACE_OF_A_BODY)


def read_node(keys: Section, context: Context) -> Node:
    exit, doc = read_exit(keys, context), keys.doc()
    has_body = _has_body(keys, exit, context)
    if has_body:
        _check_combination(keys, exit)
    return Node(
        name=keys.key,
        span=keys.span,
        doc=doc,
        exit=exit,
        work=read_work(keys, doc, context.declared) if has_body else None,
        on_error=keys.reference("on_error", "node", context.nodes),
        limit=read_limit(keys, context),
        gate=read_gate(keys, exit, context.declared),
        irreversible=read_irreversible(keys, exit, context),
    )


def _has_body(keys: Section, exit: Exit, context: Context) -> bool:
    wanted = keys.flag("body")
    if context.machine:
        why, help = "no node of a machine has one", "remove it, or make this a workflow"
    elif isinstance(exit, OnEvent):
        why = "a waiting node has none"
        help = "move it to another node; an event's values go in its row's `writes`"
    elif wanted is False:
        why, help = "this node has `body: false`", "remove one of the two"
    else:
        return True
    for key in keys.entries:
        if key in _NEED_A_BODY or (key == "body" and wanted):
            keys.refuse(key, f"`{key}` needs a body, and {why}", help)
    return False


def _check_combination(keys: Section, exit: Exit) -> None:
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
    if not isinstance(exit, (Next, InvalidExit)):
        key = exit_key(keys)
        message = f"a node with `{given[0]}` leaves by `next`, not `{key}`"
        keys.refuse(key, message, f"move `{key}` to a node after it")
    if "writes" in keys and given != ["each"]:
        instead = "its `output`" if "call" in given else "each branch's `writes`"
        message = f"`writes` has no place here: {instead} says what is written"
        keys.refuse("writes", message, "remove it")
