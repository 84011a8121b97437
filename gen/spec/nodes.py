"""Reading one node, and refusing keys that do not go together."""

from gen.model.node import Exit, InvalidExit, Next, Node, OnEvent, Terminal, Timer
from gen.spec.assignments import read_hook
from gen.spec.context import Context
from gen.spec.exits import exit_key, read_exit
from gen.spec.failures import read_on_error
from gen.spec.safeguards import read_gate, read_irreversible, read_limit
from gen.spec.sections import Reader, Section
from gen.spec.timers import read_timer
from gen.spec.versions import read_was
from gen.spec.work import read_work

_IN_PLACE_OF_A_BODY = ("parallel", "each", "call")
_NEED_A_BODY = (
    "goto",
    "writes",
    "retry",
    "timeout",
    "irreversible",
    *_IN_PLACE_OF_A_BODY,
)


def read_node(keys: Section, context: Context) -> Node:
    exit, doc = read_exit(keys, context), keys.doc()
    has_body = _has_body(keys, exit, context)
    if has_body:
        _check_combination(keys, exit)
    if isinstance(exit, Terminal) and "on_exit" in keys:
        message = f"a run ends at `{keys.key}`, so its `on_exit` never applies"
        keys.refuse("on_exit", message, "use `on_enter`")
    on_error, catches = read_on_error(keys, context)
    node = Node(
        name=keys.key,
        span=keys.span,
        doc=doc,
        exit=exit,
        work=read_work(keys, doc, context.declared) if has_body else None,
        on_error=on_error,
        limit=read_limit(keys, context),
        gate=read_gate(keys, exit, context.declared),
        irreversible=read_irreversible(keys, exit, context),
        catches=catches,
        groups=context.groups,
        timer=_timer(keys, exit, has_body, context),
        on_enter=read_hook(keys, "on_enter", context),
        on_exit=read_hook(keys, "on_exit", context),
        was=read_was(keys),
    )
    _warn_of_unused_parts(keys.reader, node)
    return node


def _warn_of_unused_parts(reader: Reader, node: Node) -> None:
    if node.catches and not node.has_body and "body" not in reader.unread:
        message = f"`{node.name}` has no body to raise, so only `else` can apply"
        reader.warn("bad-value", node.catches[0].to.span, message, "name one node")
    most = node.limit.max if node.limit else None
    if node.timer and isinstance(most, int) and len(node.timer.delays) > most:
        message = (
            f"the limit of `{node.name}` is {most}, so a later delay is never used"
        )
        help = "shorten the list, or raise `max`"
        reader.warn("bad-value", node.timer.span, message, help)


def _timer(keys: Section, exit: Exit, has_body: bool, context: Context) -> Timer | None:
    if "after" not in keys:
        return None
    if not isinstance(exit, (OnEvent, InvalidExit)):
        message = (
            f"`after` is for a node that waits, and `{keys.key}` has `{exit_key(keys)}`"
        )
        help = "make the wait a node of its own, with `after` as its exit"
        help += "; to limit a body's time, use `timeout`" if has_body else ""
        keys.refuse("after", message, help, "conflicting-exits")
        return None
    return read_timer(keys, context)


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
        if key == "timeout" and isinstance(exit, OnEvent):
            limit = "to limit a wait, write `after: {delay: 30m, to: NODE}`"
            keys.refuse(key, f"`timeout` needs a body, and {why}", limit)
            keys.reader.unread.add("after")
        elif key in _NEED_A_BODY or (key == "body" and wanted):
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
