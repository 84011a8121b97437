"""`unbounded-loop` and `unbounded-wait`."""

from collections.abc import Iterator
from itertools import pairwise

from gen.analysis.flow import Flow
from gen.analysis.witness import endless_walk
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import unread_at
from gen.model.node import Node
from gen.names import listing

LOOP, WAIT = "unbounded-loop", "unbounded-wait"


def check_loops(flow: Flow) -> Iterator[Finding | WaiverUse]:
    looping = {v for loop in flow.loops if not loop.limits for v in loop.members}
    unread = flow.graph.unread
    # A limit that was refused may bound any loop through its node.
    looping -= {v for v in looping if unread_at(unread, flow.nodes[v].name, "limit")}
    entered = {vertex for vertex in looping if not flow.is_limit_test(vertex)}
    waits = {vertex for vertex in entered if flow.nodes[vertex].waits}
    stops = waits | {vertex for vertex in entered if flow.nodes[vertex].has_body}
    if flow.graph.kind == "machine":
        waits = set()
    elif "kind" in unread:  # it decides which rule a loop that waits would break
        looping -= waits

    # A vertex is in one finding at most, since one new limit may fix several loops.
    shown: set[int] = set()
    for loop in flow.unbounded_loops(looping - stops):
        shown |= loop
        yield _finding(flow, LOOP, loop, spins=True)
    for rule, among in ((LOOP, looping - waits), (WAIT, looping if waits else set())):
        waived = set()
        for loop in flow.unbounded_loops(among):
            if rule == WAIT and loop.isdisjoint(waits):
                continue
            for vertex in loop & entered:
                if waiver := flow.graph.waiver(rule, flow.nodes[vertex].name):
                    waived.add(vertex)
                    yield WaiverUse(waiver)
        for loop in flow.unbounded_loops(among - waived - shown):
            if rule == LOOP or not loop.isdisjoint(waits):
                shown |= loop
                yield _finding(
                    flow, rule, loop, through=waits if rule == WAIT else None
                )


def _finding(
    flow: Flow,
    rule: str,
    loop: frozenset[int],
    spins: bool = False,
    through: set[int] | None = None,
) -> Finding:
    way_in, turn = endless_walk(flow, loop, through)
    names = list(dict.fromkeys(flow.nodes[vertex].name for vertex in turn))
    closing = next(e for pair in [*pairwise(turn)][::-1] if (e := flow.edge(*pair)))
    message = f"{listing(names)} can repeat forever"
    if rule == WAIT:
        message += ", as long as events keep coming"
    if spins:
        message += " without running a body or waiting, which cannot be waived"
    help = _help(flow, turn)
    if rule == WAIT:
        help += f"; if it is meant to go on, say why: `allow: {{{WAIT}: REASON}}`"
    path = flow.names(way_in + turn[1:])
    return flow.graph.finding(rule, closing.to.span, message, help, names[0], path)


def _help(flow: Flow, turn: list[int]) -> str:
    for vertex in turn:
        node = flow.nodes[vertex]
        if resetters := [v for v in flow.resetters.get(vertex, ()) if v in turn]:
            resetter = flow.nodes[resetters[0]]
            lost = f"`{resetter.name}` resets the limit of `{node.name}` on every turn"
            mend = "" if resetter.limit else f", or give `{resetter.name}` a limit"
            return f"{lost}: take it out of `reset`{mend}"
    terminal = _example_terminal(flow)
    for vertex, after in pairwise(turn):
        if (edge := flow.edge(vertex, after)) and edge.skips_node:
            leads = f"the `else` of `{edge.source}` leads back into its own loop"
            return f"{leads}: point it at a node outside, such as `{terminal}`"
    example = f"limit: {{max: 3, else: {terminal}}}"
    return f"give `{flow.nodes[turn[0]].name}` a limit, such as `{example}`"


def _example_terminal(flow: Flow) -> str:
    terminals: list[Node] = [node for node in flow.nodes if node.terminal]
    terminals.sort(key=lambda node: node.terminal != "failure")
    return terminals[0].name if terminals else "NODE"
