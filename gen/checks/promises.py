"""The four promises that `gen check` and the design sheet report, with evidence."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from gen.analysis.flow import Flow
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Ref
from gen.diagnostics.rules import RULES
from gen.model.node import Limit
from gen.names import listing

_MOST_SHOWN = 8  # of limits and of waivers. Every irreversible step is shown.
# What the runtime tests before an irreversible step, unless the rule is waived there.
_TESTS = {
    "gate-bypass": "that the approval stands",
    "stale-approval": "that the values are those approved",
}
EXACT_DECIMALS = "the proof assumes that Decimals are finite and never rounded"


Status = Literal["proved", "waived", "broken", "unproved"]
_WEAKEST_FIRST: tuple[Status, ...] = ("unproved", "waived", "proved")


class Promise(NamedTuple):
    claim: str
    status: Status
    evidence: str


class _Definition(NamedTuple):
    claim: str
    rules: tuple[str, ...]  # a finding of one of these breaks it
    evidence: Callable[[Verdict], list[str]]  # each part is true whatever is waived
    trivially: str  # why it holds when there is no evidence and no waiver
    # Whether it is also a claim about the called graphs. A failure in one fails the call.
    spans_calls: bool = True


def promises(verdict: Verdict) -> list[Promise]:
    return [_with_callees(verdict, definition) for definition in _PROMISES]


def _with_callees(verdict: Verdict, definition: _Definition) -> Promise:
    """Each called graph is proved alone, and the caller's promise is the weakest of all."""
    claim, status, evidence = _alone(verdict, definition)
    if status == "broken" or _blocking(verdict):
        return Promise(claim, status, evidence)
    parts, statuses = [], {status}
    for callee in verdict.callees:
        _, theirs, found = _alone(callee, definition)
        if callee.graph is verdict.graph or not found:
            continue
        if theirs != "proved" or definition.spans_calls:
            statuses.add("unproved" if theirs == "broken" else theirs)
            mark = "" if theirs == "proved" else f" ({theirs})"
            parts.append(f"in each call of `{callee.graph.name}`{mark}, {found}")
    if "unbounded-loop" in definition.rules and verdict.endless_calls:
        statuses.add("waived" if status == "waived" else "unproved")
        parts.insert(
            0, f"it calls {listing(verdict.endless_calls)}, which may never end"
        )
    weakest = next(x for x in _WEAKEST_FIRST if x in statuses)
    return Promise(claim, weakest, joined([evidence, *parts]) or definition.trivially)


def _alone(verdict: Verdict, definition: _Definition) -> Promise:
    """The promise of one graph, with no evidence if it holds trivially."""
    claim, rules, evidence, trivially, _ = definition
    errors = list(dict.fromkeys(f.rule for f in verdict.findings if f.is_error))
    if broken := [rule for rule in errors if rule in rules]:
        return Promise(claim, "broken", f"see {listing(broken)}")
    if blocking := _blocking(verdict):
        return Promise(claim, "unproved", f"mend {listing(blocking)} first")
    used = {use.waiver for use in verdict.waiver_uses}
    reasons = [
        f"`{w.rule}`{f' at `{w.node}`' if w.node else ''}: {w.reason}"
        for w in verdict.graph.waivers
        if w.rule in rules and w in used
    ]
    if warned := [f for f in verdict.findings if f.rule in rules]:
        found = "; ".join([*evidence(verdict), *_shortened(reasons)])
        if any(finding.path for finding in warned):  # from a node kept for saved runs
            found = f"for a run from `{verdict.graph.start}`, {found or trivially}"
        messages = _shortened([finding.message for finding in warned])
        return Promise(claim, "unproved", "; ".join(filter(None, [*messages, found])))
    found = joined(["; ".join(_shortened(reasons)), "; ".join(evidence(verdict))])
    return Promise(claim, "waived" if reasons else "proved", found)


def _blocking(verdict: Verdict) -> list[str]:
    """Every proof assumes that the whole spec was read and no owned field is written."""
    errors = dict.fromkeys(f.rule for f in verdict.findings if f.is_error)
    return [rule for rule in errors if not RULES[rule].waivable]


def joined(parts: list[str]) -> str:
    """A waiver's reason may be a sentence, which needs no semicolon after it."""
    text = ""
    for part in filter(None, parts):
        text += part if not text else f" {part}" if text.endswith(".") else f"; {part}"
    return text


def _shortened(parts: list[str]) -> list[str]:
    more = [f"and {len(parts) - _MOST_SHOWN} more"] if parts[_MOST_SHOWN:] else []
    return parts[:_MOST_SHOWN] + more


def _guards(verdict: Verdict) -> list[str]:
    guards = (owner for owner in verdict.graph.owners if owner.role == "guard")
    found = [f"`{g.node}` is guarded by `{g.field.name}`" for g in guards]
    by_values = any(x.rule == "repeated-effect" for x in verdict.holds_by_values)
    return found + _assumed(verdict, by_values)


def _assumed(verdict: Verdict, by_values: bool) -> list[str]:
    return [EXACT_DECIMALS] if by_values and verdict.assumes_exact_decimals else []


def limit_in_words(name: str, limit: Limit) -> str:
    most = f"`{limit.max.name}`" if isinstance(limit.max, Ref) else limit.max
    times = "once" if most == 1 else f"{most} times"
    resets = listing([ref.name for ref in limit.reset], "or")
    per = f" for each entry of {resets}" if resets else ""
    return f"`{name}` is entered at most {times}{per}, then `{limit.otherwise.name}`"


def _limits(verdict: Verdict) -> list[str]:
    nodes = verdict.graph.nodes.values()
    found = [limit_in_words(x.name, x.limit) for x in nodes if x.limit]
    once = Flow(verdict.facts, []).deadlines.values() if verdict.graph.groups else ()
    found += [f"the deadline of `{x}` fires once for each entry of it" for x in once]
    ended = [
        f"no values can keep up the loop through {listing(loop.nodes)}"
        for loop in verdict.ends_by_values
    ]
    return _shortened(found) + _shortened(ended) + _assumed(verdict, bool(ended))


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
    by_values = {(x.step, x.field) for x in verdict.holds_by_values if x.field}
    found, needed = [], set()
    for name, node in verdict.graph.nodes.items():
        if node.irreversible is None:
            continue
        if not node.irreversible.approval:
            found.append(f"`{name}` needs no approval")
        for field, _ in node.irreversible.approval:
            needed.add(field)
            when = node.irreversible.needed_when.get(field)
            condition = f" when `{when.text}`" if when else ""
            if ("gate-bypass", name, field) in waived:
                found.append(
                    f"`{name}` can run without a new approval in `{field}`{condition}"
                )
            elif field in gates:
                taken = " that values can take" * ((name, field) in by_values)
                needs = (
                    f"needs `{field}`, which only `approve` at `{gates[field]}` sets"
                )
                if ("stale-approval", name, field) in waived:
                    needs += ", but what was approved can change"
                lead = f"when `{when.text}`, " if when else ""
                found.append(f"{lead}every path to `{name}`{taken} {needs}")
            elif (name, field) in by_values:
                found.append(f"no values can take a run to `{name}`{condition}")
        found += [
            f"waiving `{rule}` lifts the test before `{name}` {_TESTS[rule]}"
            for rule in verdict.facts.waived_tests[name]
        ]
    unneeded = [
        f"only `approve` at `{gate}` sets `{field}`, but no step needs it"
        for field, gate in gates.items()
        if field not in needed
    ]
    return [*_shortened(unneeded), *found, *_assumed(verdict, bool(by_values))]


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
        spans_calls=False,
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
