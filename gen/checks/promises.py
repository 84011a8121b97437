"""The four promises that `gen check` and the design sheet report, with evidence."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Ref
from gen.diagnostics.rules import RULES
from gen.names import listing

_MOST_SHOWN = 8  # of limits and of waivers. Every irreversible step is shown.
# What the runtime tests before an irreversible step, unless the rule is waived there.
_TESTS = {
    "gate-bypass": "that the approval stands",
    "stale-approval": "that the values are those approved",
}


class Promise(NamedTuple):
    claim: str
    status: Literal["proved", "waived", "broken", "unproved"]
    evidence: str


class _Definition(NamedTuple):
    claim: str
    rules: tuple[str, ...]  # a finding of one of these breaks it
    evidence: Callable[[Verdict], list[str]]  # each part is true whatever is waived
    trivially: str  # why it holds when there is no evidence and no waiver


def promises(verdict: Verdict) -> list[Promise]:
    return [_promise(verdict, definition) for definition in _PROMISES]


def _promise(verdict: Verdict, definition: _Definition) -> Promise:
    claim, rules, evidence, trivially = definition
    errors = list(dict.fromkeys(f.rule for f in verdict.findings if f.is_error))
    if broken := [rule for rule in errors if rule in rules]:
        return Promise(claim, "broken", f"see {listing(broken)}")
    # Every proof assumes that the whole spec was read and no owned field is written.
    if blocking := [rule for rule in errors if not RULES[rule].waivable]:
        return Promise(claim, "unproved", f"mend {listing(blocking)} first")
    used = {use.waiver for use in verdict.waiver_uses}
    reasons = [
        f"`{w.rule}`{f' at `{w.node}`' if w.node else ''}: {w.reason}"
        for w in verdict.graph.waivers
        if w.rule in rules and w in used
    ]
    if warned := [f.message for f in verdict.findings if f.rule in rules]:
        found = "; ".join([*evidence(verdict), *_shortened(reasons)]) or trivially
        start = f"for a run from `{verdict.graph.start}`, {found}"
        if "unbounded-loop" in rules and verdict.endless_calls:
            start += (
                f", but it calls {listing(verdict.endless_calls)}, which may never end"
            )
        return Promise(claim, "unproved", "; ".join([*_shortened(warned), start]))
    if reasons:
        why, proved = "; ".join(_shortened(reasons)), "; ".join(evidence(verdict))
        separator = " " if why.endswith(".") else "; "
        return Promise(claim, "waived", f"{why}{separator}{proved}" if proved else why)
    if "unbounded-loop" in rules and verdict.endless_calls:
        called = listing(verdict.endless_calls)
        return Promise(claim, "unproved", f"it calls {called}, which may never end")
    return Promise(claim, "proved", "; ".join(evidence(verdict)) or trivially)


def _shortened(parts: list[str]) -> list[str]:
    more = [f"and {len(parts) - _MOST_SHOWN} more"] if parts[_MOST_SHOWN:] else []
    return parts[:_MOST_SHOWN] + more


def _guards(verdict: Verdict) -> list[str]:
    guards = (owner for owner in verdict.graph.owners if owner.role == "guard")
    return [f"`{g.node}` is guarded by `{g.field.name}`" for g in guards]


def _limits(verdict: Verdict) -> list[str]:
    found = []
    for name, node in verdict.graph.nodes.items():
        if (limit := node.limit) is not None:
            most = f"`{limit.max.name}`" if isinstance(limit.max, Ref) else limit.max
            times = "once" if most == 1 else f"{most} times"
            resets = listing([ref.name for ref in limit.reset], "or")
            per = f" for each entry of {resets}" if resets else ""
            then = f"then `{limit.otherwise.name}`"
            found.append(f"`{name}` is entered at most {times}{per}, {then}")
    return _shortened(found)


def _failure(verdict: Verdict) -> list[str]:
    facts, nodes = verdict.facts, verdict.graph.nodes.values()
    ends = listing([node.name for node in nodes if node.terminal == "failure"], "or")
    targets = {e.to.name: None for node in nodes for e in facts.error_edges(node)}
    found = [f"a run can end failed at {ends}"] if ends else []
    if targets:
        some = any(use.waiver.rule == "no-failure-path" for use in verdict.waiver_uses)
        subject = "some failures lead" if some else "a failing node leads"
        found.append(f"{subject} to {listing(list(targets), 'or')}")
    return found


def _approvals(verdict: Verdict) -> list[str]:
    gates = {g.field.name: g.node for g in verdict.graph.owners if g.role == "gate"}
    waived = {(use.waiver.rule, use.step, use.field) for use in verdict.waiver_uses}
    found, needed = [], set()
    for name, node in verdict.graph.nodes.items():
        if node.irreversible is None:
            continue
        if not node.irreversible.approval:
            found.append(f"`{name}` needs no approval")
        for field, _ in node.irreversible.approval:
            needed.add(field)
            if ("gate-bypass", name, field) in waived:
                found.append(f"`{name}` can run without a new approval in `{field}`")
            elif field in gates:
                sets = f"which only `approve` at `{gates[field]}` sets"
                if ("stale-approval", name, field) in waived:
                    sets += ", but what was approved can change"
                found.append(f"every path to `{name}` needs `{field}`, {sets}")
        found += [
            f"waiving `{rule}` lifts the test before `{name}` {_TESTS[rule]}"
            for rule in verdict.facts.waived_tests[name]
        ]
    unneeded = [
        f"only `approve` at `{gate}` sets `{field}`, but no step needs it"
        for field, gate in gates.items()
        if field not in needed
    ]
    return [*_shortened(unneeded), *found]


_PROMISES = (
    _Definition(
        "every irreversible step has a guard flag",
        ("missing-guard", "repeated-effect"),
        _guards,
        "there is no irreversible step",
    ),
    _Definition(
        "every loop has a limit",
        ("unbounded-loop", "unbounded-wait"),
        _limits,
        "there is no loop",
    ),
    _Definition(
        "failure has its own terminal",
        ("no-failure-path",),
        _failure,
        "no node has a body that could fail",
    ),
    _Definition(
        "approval is a state field that only a person sets",
        ("missing-approval", "gate-bypass", "stale-approval"),
        _approvals,
        "no step needs an approval",
    ),
)


def length_in_words(verdict: Verdict) -> str:
    """What is known of `max_steps`."""
    bounds = verdict.bounds
    if bounds is None or not bounds.finite:
        return "no bound on the length of a run"
    # The bounds say nothing of a saved run at a node that the start does not lead to.
    start = f" from `{verdict.graph.start}`" if verdict.keeps_nodes else ""
    if bounds.max_steps is None:
        return f"every run{start} ends, but its limits give no fixed number of steps"
    return f"at most {bounds.max_steps} steps{start}{'' if bounds.exact else ' (an upper bound)'}"
