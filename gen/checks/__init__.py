"""Running every check on the graphs of a build, to give a `Verdict` on each.

A check is a function that yields findings, or a `WaiverUse` in place of a waived one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gen.analysis.bounds import find_bounds
from gen.analysis.facts import Facts, analyse
from gen.analysis.flow import Flow
from gen.checks import approvals, calls, effects, file_names, loops, reach, rows, writes
from gen.checks.verdict import Verdict, WaiverUse
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph, Waiver

Results = Iterable[Finding | WaiverUse]

# Each check is listed with the keys that it depends on. If the reader refused one of
# them the check is skipped, since it would report the same mistake again.
_EDGES = {
    "next",
    "goto",
    "on",
    "to",
    "terminal",
    "else",
    "limit",
    "on_error",
    "duplicate",
}
_GATES = {"gate", "field", "covers", "approval", "guard", "reset", "duplicate"}
_ON_THE_GRAPH: list[tuple[Callable[[Facts], Results], set[str]]] = [
    (rows.check_rows, {"when"}),
    (writes.check_owners, set()),
    (writes.check_writes, set()),
    (writes.check_parallel_writes, {"reducer"}),
    (effects.check_declarations, {"irreversible", "allow"}),
    (
        reach.check_failure_path,
        {"on_error", "terminal", "kind", "body", "nodes", "allow"},
    ),
]
_ON_THE_FLOW: list[tuple[Callable[[Flow], Results], set[str]]] = [
    (reach.check_unreachable, _EDGES | {"body", "when", "allow"}),
    (reach.check_way_out, _EDGES | {"allow"}),
    (loops.check_loops, {"limit", "reset", "kind", "duplicate", "allow"}),
    (effects.check_repeats, {"reset", "allow"}),
    (approvals.check_approvals, _GATES | {"allow"}),
]


def check_all(
    read: Sequence[tuple[Graph, list[Finding]]], all_read: bool
) -> list[Verdict]:
    """A verdict on each graph of a build, given with the findings of its reader."""
    graphs = [graph for graph, _ in read]
    by_name = {graph.name: graph for graph in reversed(graphs)}
    between: dict[str, list[Finding]] = {}
    for finding in (
        *file_names.check_reserved(graphs),
        *file_names.check_clashes(graphs),
        *calls.check_nesting(by_name),
    ):
        between.setdefault(finding.source.path, []).append(finding)
    verdicts = [
        _check(
            graph,
            [
                *findings,
                *between.get(graph.source.path, ()),
                *calls.check_calls(graph, by_name, all_read),
            ],
        )
        for graph, findings in read
    ]
    return _with_calls_bounded(verdicts)


def _check(graph: Graph, findings: list[Finding]) -> Verdict:
    facts = analyse(graph)
    flow = None if graph.start is None else Flow(facts, graph.start)
    results = list(_run_checks(facts, flow))
    findings += [result for result in results if isinstance(result, Finding)]
    uses = frozenset(result for result in results if isinstance(result, WaiverUse))
    if not graph.unread:
        findings += _unused_waivers(graph, {use.waiver for use in uses})
    # An alias, or a row of the graph's `on`, is one mistake however many nodes share it.
    distinct = {(f.span, f.rule, f.message): f for f in reversed(findings)}
    verdict = Verdict(facts, tuple(distinct[key] for key in sorted(distinct)), uses)
    return (
        replace(verdict, bounds=find_bounds(flow))
        if flow and verdict.passed
        else verdict
    )


def _run_checks(facts: Facts, flow: Flow | None) -> Iterator[Finding | WaiverUse]:
    graph = facts.graph
    for check_graph, needs in _ON_THE_GRAPH:
        if graph.unread.isdisjoint(needs):
            yield from check_graph(facts)
    for check_flow, needs in _ON_THE_FLOW:
        if flow is not None and graph.unread.isdisjoint(needs):
            yield from check_flow(flow)


def _unused_waivers(graph: Graph, used: set[Waiver]) -> Iterator[Finding]:
    for waiver in graph.waivers:
        if waiver not in used:
            message = f"the waiver of `{waiver.rule}` excuses nothing"
            help = "remove it, so that it cannot hide a later mistake"
            yield graph.finding(
                "unused-waiver", waiver.span, message, help, waiver.node
            )


def _with_calls_bounded(verdicts: list[Verdict]) -> list[Verdict]:
    """A run is only known to end if the graphs that it calls are."""
    by_name = {verdict.graph.name: verdict for verdict in verdicts}
    ends: set[str] = set()
    for name, *_ in calls.call_order({k: v.graph for k, v in by_name.items()}):
        graph, bounds = by_name[name].graph, by_name[name].bounds
        if bounds and bounds.finite and all(c.graph.name in ends for c in graph.calls):
            ends.add(name)
    return [_unless_calls_end(verdict, ends) for verdict in verdicts]


def _unless_calls_end(verdict: Verdict, ends: set[str]) -> Verdict:
    called = dict.fromkeys(call.graph.name for call in verdict.graph.calls)
    endless = tuple(name for name in called if name not in ends)
    if not endless:
        return verdict
    bounds = verdict.bounds and verdict.bounds._replace(finite=False, max_steps=None)
    return replace(verdict, bounds=bounds, endless_calls=endless)
