"""Running every check on the graphs of a build, to give a `Verdict` on each.

A check is a function that yields findings, or a `WaiverUse` in place of a waived one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from gen.analysis.bounds import find_bounds
from gen.analysis.facts import Facts, analyse
from gen.analysis.flow import Flow
from gen.analysis.values.lengths import with_lengths
from gen.analysis.values.prover import Prover
from gen.checks import (
    calls,
    dead_rows,
    effects,
    file_names,
    firing,
    keys,
    loops,
    paths,
    reach,
    rows,
    user_rules,
    writes,
)
from gen.checks.verdict import (
    EndsByValues,
    HoldsByValues,
    RuleResult,
    Verdict,
    WaiverUse,
)
from gen.diagnostics.findings import Finding
from gen.diagnostics.rules import READING, RULES
from gen.diagnostics.unread import EXITS
from gen.model.graph import Graph, Waiver
from gen.names import listing

# If the reader refused one of these keys, a waiver may only seem to excuse nothing.
_BEAR_ON_WAIVERS = {
    *(*EXITS, "start", "nodes", "kind", "allow", "duplicate", "body", "on_error"),
    *("to", "when", "limit", "limit.reset", "counter", "gate", "field", "covers"),
    *("irreversible", "guard", "approval", "reset", "state", "error_field"),
    *("writes", "parallel", "call", "graph", "output"),
    *("after", "set", "on_enter", "on_exit", "events", "key", "rules", "on_cancel"),
}
_LOOP_RULES = (loops.LOOP, loops.WAIT)

T = TypeVar("T")
Check = Callable[[Facts, list[Finding]], Verdict]


def check_all(
    read: Sequence[tuple[Graph, list[Finding]]],
    all_read: bool,
    check: Check | None = None,
) -> list[Verdict]:
    """A verdict on each graph of a build, given with the findings of its reader.

    `check` stands in for `check_graph`, which is the slow part.
    """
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
        (check or check_graph)(
            analyse(graph, by_name),
            [
                *findings,
                *between.get(graph.source.path, ()),
                *calls.check_calls(graph, by_name, all_read),
            ],
        )
        for graph, findings in read
    ]
    verdicts = _with_calls_bounded(verdicts)
    alone = {verdict.graph.name: verdict for verdict in reversed(verdicts)}
    return [
        replace(verdict, callees=tuple(alone[name] for name in verdict.facts.callees))
        for verdict in verdicts
    ]


def check_graph(facts: Facts, findings: list[Finding]) -> Verdict:
    """It depends only on the graph, the graphs that it calls and the findings so far."""
    graph = facts.graph
    flow = Flow(facts, [] if graph.start is None else [graph.start])
    results: list[object] = [*findings, *_check_structure(facts, flow)]
    errors = {x.rule for x in results if isinstance(x, Finding) and x.is_error}
    is_read = graph.start and not graph.unread and errors.isdisjoint(READING)
    prover = Prover(facts) if is_read else None
    results += paths.check_paths(flow, prover)
    # A proof assumes all that cannot be waived, such as that no owned field is written.
    can_prove = all(RULES[rule].waivable for rule in errors)
    if prover and can_prove:
        results += [*user_rules.check_rules(prover), *dead_rows.check_dead_rows(prover)]
    else:
        results += (RuleResult(rule, "unproved") for rule in graph.rules.values())
        unjudged = (*graph.rules, "dead-row")
        results += (WaiverUse(x) for x in graph.waivers if x.rule in unjudged)
    findings, uses = [*_only(Finding, results)], frozenset(_only(WaiverUse, results))
    if graph.unread.isdisjoint(_BEAR_ON_WAIVERS):
        findings += _unused_waivers(facts, {use.waiver for use in uses})
    # An alias, or a row of the graph's `on`, is one mistake however many nodes share it.
    distinct = {(f.span, f.rule, f.message): f for f in reversed(findings)}
    verdict = Verdict(
        facts,
        tuple(distinct[key] for key in sorted(distinct)),
        uses,
        _only(RuleResult, results),
        _only(EndsByValues, results),
        frozenset(_only(HoldsByValues, results)),
    )
    if prover and (verdict.ends_by_values or verdict.holds_by_values):
        decimals = prover.system.translator.uses_decimal_arithmetic
        verdict = replace(verdict, assumes_exact_decimals=decimals)
    if not (flow.origins and verdict.passed):
        return verdict
    bounds = find_bounds(flow)
    looping = {name for loop in verdict.ends_by_values for name in loop.nodes}
    if prover and looping and not any(x.waiver.rule in _LOOP_RULES for x in uses):
        bounds = with_lengths(bounds, prover, looping)
    return replace(verdict, bounds=bounds, keeps_nodes=bool(flow.lost_regions))


def _only(kind: type[T], results: list[object]) -> tuple[T, ...]:
    return tuple(result for result in results if isinstance(result, kind))


def _check_structure(facts: Facts, flow: Flow) -> Iterator[Finding | WaiverUse]:
    yield from rows.check_rows(facts)
    yield from rows.check_error_classes(facts)
    yield from writes.check_owners(facts)
    yield from writes.check_writes(facts)
    yield from writes.check_parallel_writes(facts)
    yield from effects.check_declarations(facts)
    yield from reach.check_failure_path(facts)
    yield from reach.check_handlers(facts)
    yield from firing.check_firing(facts)
    yield from keys.check_keys(flow)
    yield from reach.check_unreachable(flow)
    yield from reach.check_way_out(flow)


def _unused_waivers(facts: Facts, used: set[Waiver]) -> Iterator[Finding]:
    graph = facts.graph
    lifts: dict[Waiver | None, list[str]] = {}
    for step, rules in facts.waived_tests.items():
        for rule in rules:
            lifts.setdefault(graph.waiver(rule, step), []).append(step)
    for waiver in graph.waivers:
        # Keys are not judged while any part of the spec is unread.
        if waiver not in used and not (graph.unread and waiver.rule == "unsafe-key"):
            message = f"the waiver of `{waiver.rule}` excuses nothing"
            help = "remove it, so that it cannot hide a later mistake"
            if waiver in lifts:
                help += f"; it also lifts a run-time test at {listing(lifts[waiver])}"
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
