"""Whether a graph promises less or more than it did: its steps, rules and waivers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import assert_never

from gen.checks.promises import promises
from gen.checks.statements import statements
from gen.checks.verdict import Verdict
from gen.diff.conditions import implies, term
from gen.diff.notes import Effect, Note, quoted, some
from gen.diff.renames import Renames
from gen.model.graph import Graph
from gen.model.node import Irreversible
from gen.model.rules import Always, Eventually, Moments, Never, UserRule

# To waive one of these gives up nothing that was proved of a run.
_HARMLESS = ("unreachable", "dead-row", "never-fires")
_STRENGTH = ("broken", "unproved", "waived", "proved")


def _note(effect: Effect, text: str) -> Note:
    return Note("promises", effect, text)


def compare_promises(old: Verdict, new: Verdict, renames: Renames) -> Iterator[Note]:
    rules = _Rules(old, new, renames)
    if old.passed or new.passed:
        for was, now in zip(promises(old), promises(new), strict=True):
            if was.status != now.status:
                text = f'"{now.claim}" was {was.status}, and is now {now.status}'
                yield _note(_shift(was.status, now.status), text)
    yield from _steps(old.graph, new.graph, renames)
    yield from rules.notes()
    yield from _waivers(old, new, renames, rules.renamed)


def new_rules(old: Verdict, new: Verdict, renames: Renames) -> list[UserRule]:
    """Those that do not follow from a rule that was proved of the old spec."""
    return _Rules(old, new, renames).gained()


def _shift(old: str, new: str) -> Effect:
    return "weaker" if _STRENGTH.index(new) < _STRENGTH.index(old) else "stronger"


def _steps(old: Graph, new: Graph, renames: Renames) -> Iterator[Note]:
    needed: dict[str, None] = {}
    for was in old.nodes.values():
        if (node := new.nodes.get(renames.node(was.name))) is None:
            continue
        name = quoted(node.name)
        if was.irreversible and node.irreversible:
            yield from _step(name, was.irreversible, node.irreversible, renames)
            needed |= {ref.name: None for ref in was.irreversible.approval}
        elif was.irreversible and node.has_body:
            text = f"{name} is no longer irreversible, so it may be done twice"
            yield _note("weaker", text)
        elif node.irreversible:
            yield _note("stronger", f"{name} is now guarded as irreversible")
    kept = {*map(renames.field, old.fields)} & new.fields.keys()
    for field in needed:
        before, after = covered(old, field), covered(new, renames.field(field))
        if before is None or after is None:
            continue
        seen, sees = {*map(renames.field, before)} & kept, {*after} & kept
        approval = f"the approval in {quoted(renames.field(field))}"
        if lost := sorted(seen - sees):
            yield _note("weaker", f"{approval} no longer covers {some(lost, 'or')}")
        if gained := sorted(sees - seen):
            yield _note("stronger", f"{approval} now covers {some(gained)}")


def covered(graph: Graph, field: str) -> tuple[str, ...] | None:
    """What the approval in a field covers, or None if it is no gate's."""
    owner = graph.owned.get(field)
    gate = graph.nodes[owner.node].gate if owner and owner.node else None
    return graph.covers(gate) if gate and gate.field.name == field else None


def _step(
    name: str, old: Irreversible, new: Irreversible, renames: Renames
) -> Iterator[Note]:
    before = {
        renames.field(x.name): term(old.needed_when.get(x.name), renames.field)
        for x in old.approval
    }
    after = {x.name: term(new.needed_when.get(x.name), str) for x in new.approval}
    for field in before | after:
        approval = f"the approval in {quoted(field)}"
        if field not in after:
            yield _note("weaker", f"{name} no longer needs {approval}")
        elif field not in before:
            yield _note("stronger", f"{name} now needs {approval}")
        elif not implies(before[field], after[field]):
            text = f"{name} may run without {approval} where it could not before"
            yield _note("weaker", text)
        elif not implies(after[field], before[field]):
            yield _note("stronger", f"{name} needs {approval} in more cases")
    if new.reset and not old.reset:
        after_entry = some((ref.name for ref in new.reset), "or")
        yield _note("weaker", f"{name} ran once, and may run again after {after_entry}")


class _Rules:
    def __init__(self, old: Verdict, new: Verdict, renames: Renames) -> None:
        self.old, self.new, self.renames = old, new, renames
        self.before, self.after = old.graph.rules, new.graph.rules
        self.common = {*map(renames.node, old.graph.nodes)} & new.graph.nodes.keys()
        gone = {
            self._key(rule, renames): name
            for name, rule in self.before.items()
            if name not in self.after
        }
        self.renamed = {
            was: name
            for name, rule in self.after.items()
            if name not in self.before
            and (was := gone.pop(self._key(rule, Renames()), None)) is not None
        }
        self.pairs = {self.renamed.get(k, k): rule for k, rule in self.before.items()}

    def gained(self) -> list[UserRule]:
        proved = {x.rule.name for x in self.old.rules if x.status == "proved"}
        return [
            rule
            for name, rule in self.after.items()
            if (was := self.pairs.get(name)) is None
            or was.name not in proved
            or not self._implies(was, self.renames, rule, Renames())
        ]

    def notes(self) -> Iterator[Note]:
        said, says = (
            {x.name: x for x in statements(verdict, quoted) if not x.called}
            for verdict in (self.old, self.new)
        )
        for name, rule in self.after.items():
            now, the_rule = says[name], f"the rule {quoted(name)}"
            if (old := self.pairs.get(name)) is None:
                effect: Effect = "stronger" if now.status == "proved" else "change"
                text = f"new rule {quoted(name)} ({now.status}): {now.words}"
                yield _note(effect, text)
                continue
            was = said[old.name]
            if old.name != name:
                yield _note(
                    "change", f"the rule {quoted(old.name)} is now {quoted(name)}"
                )
            if was.status != now.status:
                text = f"{the_rule} was {was.status}, and is now {now.status}"
                yield _note(_shift(was.status, now.status), text)
            keeps = self._implies(rule, Renames(), old, self.renames)
            adds = not self._implies(old, self.renames, rule, Renames())
            text = f"{the_rule} said that {was.words}, and now that {now.words}"
            if not keeps:
                yield _note("weaker", text + "; the old may no longer hold" * adds)
            elif adds:
                yield _note("stronger", text)
        for name, rule in self.pairs.items():
            if name not in self.after:
                was = said[rule.name]
                effect = "weaker" if was.status == "proved" else "change"
                yield _note(effect, f"the rule {quoted(name)} is gone: {was.words}")

    def _moments(self, moments: Moments, renames: Renames) -> frozenset[Hashable]:
        """A node that has come to a group or gone from it does not change the rule."""
        return frozenset(
            (kind, name if kind == "event" else renames.node(name))
            for kind, written, names in moments
            for name in names
            if name == written.name or renames.node(name) in self.common
        )

    def _key(self, rule: UserRule, renames: Renames) -> tuple[Hashable, ...]:
        match rule:
            case Never():
                lists = [rule.never, rule.after, rule.until]
            case Eventually():
                lists = [rule.eventually, rule.after]
            case Always():
                at = self._moments(rule.at, renames)
                return term(rule.condition, renames.field), at
            case _:
                assert_never(rule)
        return tuple(self._moments(moments, renames) for moments in lists)

    def _implies(
        self, one: UserRule, ours: Renames, other: UserRule, theirs: Renames
    ) -> bool:
        """Whether a run that keeps one rule plainly keeps the other."""

        def holds(first: Moments, second: Moments) -> bool:
            return self._moments(first, ours) >= self._moments(second, theirs)

        def within(first: Moments, second: Moments) -> bool:
            return self._moments(first, ours) <= self._moments(second, theirs)

        def opens(first: Moments, second: Moments) -> bool:
            """With no `after`, a rule opens at the start alone."""
            return bool(first) == bool(second) and holds(first, second)

        match one, other:
            case Never(), Never():
                for_ever = not one.after and not one.until
                return holds(one.never, other.never) and (
                    for_ever
                    or (
                        opens(one.after, other.after) and within(one.until, other.until)
                    )
                )
            case Eventually(), Eventually():
                return opens(one.after, other.after) and within(
                    one.eventually, other.eventually
                )
            case Always(), Always():
                wherever = not one.at or (bool(other.at) and holds(one.at, other.at))
                return wherever and implies(
                    term(one.condition, ours.field), term(other.condition, theirs.field)
                )
        return False


def _waivers(
    old: Verdict, new: Verdict, renames: Renames, rules: dict[str, str]
) -> Iterator[Note]:
    before = {
        (rules.get(rule, rule), node and renames.node(node)): reason
        for (rule, node), reason in _excused(old).items()
    }
    after, steps = _excused(new), {*map(renames.node, old.graph.nodes)}
    gained: dict[tuple[str, str], list[str | None]] = defaultdict(list)
    lost: dict[str, list[str | None]] = defaultdict(list)
    for (rule, node), reason in after.items():
        # A waiver for the whole graph does not say which loop, say, it excused.
        is_moved = (rule, None) in before and node in steps
        if (rule, node) not in before and not is_moved:
            gained[rule, reason].append(node)
    for rule, node in before:
        if (rule, node) not in after and (rule, None) not in after:
            lost[rule].append(node)
    for (rule, reason), nodes in gained.items():
        # The note on a rule of the user's says whether it is weaker.
        harmless = rule in _HARMLESS or rule in new.graph.rules
        text = f"{quoted(rule)} is now waived {_where(nodes)}: {quoted(reason)}"
        yield _note("change" if harmless else "weaker", text)
    for rule, nodes in lost.items():
        yield _note("change", f"{quoted(rule)} is no longer waived {_where(nodes)}")


def _where(nodes: list[str | None]) -> str:
    return "for the whole graph" if None in nodes else f"at {some(nodes)}"


def _excused(verdict: Verdict) -> dict[tuple[str, str | None], str]:
    """The reason for each rule and node at which a waiver has some effect."""
    graph = verdict.graph
    used = {(x.waiver.rule, x.step or x.waiver.node) for x in verdict.waiver_uses}
    used |= {(x, step) for step, y in verdict.facts.waived_tests.items() for x in y}
    if ("missing-approval", None) in used:
        used.remove(("missing-approval", None))
        steps = (x for x in graph.nodes.values() if x.irreversible)
        bare = (x for x in steps if x.irreversible and not x.irreversible.approval)
        used |= {("missing-approval", x.name) for x in bare}
    waivers = {key: graph.waiver(*key) for key in sorted(used, key=str)}
    return {key: waiver.reason for key, waiver in waivers.items() if waiver}
