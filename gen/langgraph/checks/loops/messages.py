"""The words for each cause."""

from gen.analysis.search import breadth_first
from gen.diagnostics.findings import Finding
from gen.langgraph.checks.loops.causes import Cause, Kind
from gen.langgraph.checks.loops.cycles import cycle_through, decisive, nodes_of
from gen.langgraph.checks.loops.moves import Move
from gen.langgraph.checks.loops.slots import number_of
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.checks.reporting import finding
from gen.langgraph.model import START, Graph
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import Operation
from gen.names import listing

_RULE = "unbounded-loop"
_DEFAULT_LIMIT = 10_007
_MAX_TRIES = 8  # at a short cycle to show

# What is wrong, a remark on the change that is at fault, and the help.
_DEAD: dict[Kind, tuple[str, str, str]] = {
    "unwritten": (
        "no node of the loop changes {key}",
        "written back as it was",
        "return {next} from a node that every turn runs",
    ),
    "undeclared": (
        "{key} is not in the state's schema, so each write to it is dropped",
        "dropped",
        "declare {key} in the state's schema",
    ),
    "in place": (
        "{key} is only set in place, which LangGraph does not keep",
        "set, and not returned",
        "return {next} from a node; a router cannot change the state",
    ),
    "elsewhere": (
        "{key} changes only outside the loop",
        "outside the loop",
        "return {next} from a node that every turn runs",
    ),
    "constant": (
        "{key} is set to the same value on every turn, and no reducer adds it up",
        "replaces the old value",
        "return {next}, from a node whose schema has the key",
    ),
    "reset": (
        "{key} is reset on every turn",
        "reset here",
        "set its first value before the loop, or in the graph's input",
    ),
    "backwards": (
        "{key} moves away from it",
        "moves the wrong way",
        "turn round the comparison or the change",
    ),
}


def report(graph: Graph, cause: Cause) -> Finding:
    from_start = breadth_first([START], graph.targets)
    cycle = _cycle(cause, from_start.reached)
    names = [move.source.node for move in cycle]
    shown = nodes_of(cause.moves if cause.kind == "no cap" else cycle)
    who = listing([name for name in graph.nodes if name in shown])
    edge = cause.closing.step.edge if cause.closing else decisive(cycle).step.edge
    place = edge.place
    also: list[tuple[str, Place]] = []
    if cause.kind == "no cap":
        message = (
            f"nothing bounds the loop through {who}, so it can run to {_limit(graph)}"
        )
        help = (
            "count its turns in the state and leave at a cap, or test `RemainingSteps`"
        )
    elif cause.kind == "plain":
        message, help, place, also = _plain(graph, cycle, who)
    else:
        message, help, place, also = _about_a_cap(cause, who)
    path = [*from_start.walk_to(names[0])[1:], *names[1:], names[0]]
    return finding(
        _RULE, place, message, help, edge.source, path, also, cause.kind == "no cap"
    )


_Words = tuple[str, str, Place, list[tuple[str, Place]]]


def _plain(graph: Graph, cycle: list[Move], who: str) -> _Words:
    message = f"no run can leave the loop through {who}"
    for move in cycle:
        edge = move.step.edge
        for other in graph.leaving[edge.source]:
            if other.kind in ("router", "command"):
                chooser = "router" if other.router else "`Command`"
                message += f": the plain edge from `{edge.source}` to `{edge.target}`"
                return (
                    f"{message} is taken whatever the {chooser} chooses",
                    f"remove this edge, and let the {chooser} go to `{edge.target}`",
                    edge.place,
                    [("this adds to the plain edge", other.place)],
                )
    return (
        f"{message}: its edges are all plain",
        "replace this edge with `add_conditional_edges`, and leave at a cap",
        cycle[-1].step.edge.place,
        [],
    )


def _about_a_cap(cause: Cause, who: str) -> _Words:
    assert cause.cap and cause.test and cause.closing
    cap, test, change = cause.cap, cause.test, cause.change
    key, edge = f"`{cap.slot}`", cause.closing.step.edge
    at = test.atom.place if isinstance(test.atom, Operation) else _read_at(cause)
    if cause.kind == "stays":
        return (
            f"the cap on {key} does not end the loop through {who}: both of its outcomes stay in it",
            "at the cap, go to `END` or to a node outside the loop",
            at,
            [],
        )
    if cause.kind in _DEAD:
        why, remark, help = _DEAD[cause.kind]
        following = (
            "the rest of the list"
            if test.of_size and cap.way is Way.DOWN
            else (f"{key} {'plus' if cap.way is Way.UP else 'minus'} one")
        )
        if change and change.added:
            why = "{key} has a reducer, which adds what is returned to the old value"
            help = "remove the reducer, or return only the change"
        return (
            f"the cap on the loop through {who} can never fire: {why.format(key=key)}",
            help.format(key=key, next=following),
            at,
            [(remark, change.place)] if change else [],
        )
    message = f"the cycle through {who} goes round the cap on {key}"
    place = edge.routes[0].place if len(edge.routes) == 1 else edge.place
    if cause.kind == "skips test":
        help = f"test the cap before going from `{edge.source}` to `{edge.target}`"
        return (
            f"{message}: it can be taken after the cap is reached",
            help,
            place,
            [("the cap", at)],
        )
    also = [("the cap", at), *([("the count", change.place)] if change else [])]
    help = f"count and test {key} on this cycle too, or give it a cap of its own"
    return f"{message}: it can be taken without counting", help, place, also


def _read_at(cause: Cause) -> Place:
    assert cause.cap and cause.test
    body, key = cause.test.part.body, cause.cap.slot.path[0]
    return next((read.place for read in body.reads if read.key == key), body.place)


def _limit(graph: Graph) -> str:
    numbers = [number_of(value) for value in graph.recursion_limits]
    if known := [number for number in numbers if number is not None]:
        return f"the `recursion_limit` of {max(known):,.0f} steps that it is given"
    if numbers:
        return "the `recursion_limit` that it is given"
    return (
        f"the default recursion limit, {_DEFAULT_LIMIT:,} steps since LangGraph 1.0.6"
        ", unless a caller sets another"
    )


def _cycle(cause: Cause, steps: dict[str, int]) -> list[Move]:
    """A short cycle that shows the cause, from its node that is nearest the start.

    `steps` is how far each node is from there.
    """
    closing = cause.closing or min(cause.moves, key=lambda x: steps[x.target.node])
    alike = [x for x in cause.moves if x.step is closing.step][:_MAX_TRIES]
    cycle = min((cycle_through(x, cause.moves) for x in alike), key=len)
    first = cycle.index(min(cycle, key=lambda x: steps[x.source.node]))
    return cycle[first:] + cycle[:first]
