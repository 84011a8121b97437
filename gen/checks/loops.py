"""`unbounded-loop` and `unbounded-wait`."""

from collections.abc import Iterator
from itertools import pairwise

from gen.analysis.flow import Flow
from gen.analysis.unbounded import Unbounded
from gen.analysis.values.prover import Prover
from gen.analysis.waits import Events
from gen.analysis.witness import Pairs, endless_walk, takes_one
from gen.checks.routes import with_walk
from gen.checks.verdict import EndsByValues, WaiverUse
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import unread_at
from gen.model.graph import Waiver
from gen.model.node import Node
from gen.names import listing

LOOP, WAIT = "unbounded-loop", "unbounded-wait"


def check_loops(
    flow: Flow, prover: Prover | None
) -> Iterator[Finding | WaiverUse | EndsByValues]:
    looping = {v for loop in flow.loops if not loop.limits for v in loop.members}
    unread = flow.graph.unread
    # A limit that was refused may bound any loop through its node.
    looping -= {v for v in looping if unread_at(unread, flow.nodes[v].name, "limit")}
    if not looping:
        return
    edges = flow.facts.all_edges
    if not any(x.conditional or x.skips_node or x.timer or x.sets for x in edges):
        prover = None  # values can take every edge
    entered = set(filter(flow.is_node, looping))
    stops = {v for v in entered if flow.nodes[v].rests}
    unattended: Flow = flow  # the moves that need no event
    events: Pairs = set()
    if flow.graph.kind != "machine":
        needs_event = Events(flow.facts).needed
        unattended = flow.without(needs_event)
        # A refused `kind` leaves it open which rule a loop with an event would break.
        for vertex in entered if "kind" not in unread else ():
            events.update(
                (vertex, arc.target)
                for arc in flow.arcs[vertex]
                if arc.edge and needs_event(flow.nodes[vertex], arc.edge)
            )

    def unbounded(rule: str, among: set[int]) -> list[Unbounded]:
        if rule == LOOP:
            return [Unbounded(unattended, x) for x in unattended.unbounded_loops(among)]
        loops = flow.unbounded_loops(among) if events else []
        return [Unbounded(flow, x, events) for x in loops if takes_one(flow, x, events)]

    # A vertex is in one finding at most, since one new limit may fix several loops.
    shown: set[int] = set()
    excused: set[int] = set()
    for members in flow.unbounded_loops(looping - stops):
        if part := Unbounded(flow, members).endless_part(prover):
            shown |= members
            yield _finding(part, LOOP, spins=True)
    for rule in (LOOP, WAIT):
        waived: set[int] = set()
        for loop in unbounded(rule, looping):
            for waiver, vertices in _waivers(
                flow, rule, loop.members & entered
            ).items():
                waived |= vertices
                if loop.can_go_on(prover, vertices):
                    excused |= loop.members
                    yield WaiverUse(waiver)
        for loop in unbounded(rule, looping - waived - shown):
            if part := loop.endless_part(prover):
                shown |= loop.members
                yield _finding(part, rule)
    for members in flow.unbounded_loops(looping) if prover else ():
        if members.isdisjoint(shown) and members.isdisjoint(excused):
            yield EndsByValues(tuple(x.name for x in flow.nodes_at(sorted(members))))


def _waivers(flow: Flow, rule: str, nodes: frozenset[int]) -> dict[Waiver, set[int]]:
    found: dict[Waiver, set[int]] = {}
    for vertex in sorted(nodes):
        if waiver := flow.graph.waiver(rule, flow.nodes[vertex].name):
            found.setdefault(waiver, set()).add(vertex)
    return found


def _finding(loop: Unbounded, rule: str, spins: bool = False) -> Finding:
    flow, (way_in, turn) = loop.flow, endless_walk(*loop)
    names = [node.name for node in flow.nodes_at(turn)]
    edges = [edge for pair in pairwise(turn) if (edge := flow.edge(*pair))]
    message, help = f"{listing(names)} can repeat forever", _help(flow, turn)
    timed = any(e.timer for e in edges) and not any(e.kind == "on" for e in edges)
    if spins:
        message += " without running a body or waiting, which cannot be waived"
    elif rule == WAIT:
        message += ", as long as events keep coming"
    elif timed:
        message += ", since a timer fires with nobody there"
    if rule == WAIT or timed:
        help += f"; if it is meant to go on, say why: `allow: {{{rule}: REASON}}`"
    finding = flow.graph.finding(rule, edges[-1].to.span, message, help, names[0])
    return with_walk(finding, flow, way_in + turn[1:])


def _help(flow: Flow, turn: list[int]) -> str:
    for vertex in filter(flow.is_node, turn):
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
