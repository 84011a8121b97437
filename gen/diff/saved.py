"""What a change does to the saved runs of one graph, and whether it needs a `version`.

The rules are the runtime's, in `machine/fitting.py` and `machine/restoring.py`, asked of
every run that could be saved. `tests/diff/test_truth.py` holds the two together.
"""

from collections.abc import Iterator

from gen.analysis.facts import Facts
from gen.checks.verdict import Verdict
from gen.diff.design import Design
from gen.diff.moved import compare_order
from gen.diff.notes import Note, joined, quoted, some
from gen.diff.positions import compare_positions
from gen.diff.promises import new_rules
from gen.diff.renames import Renames
from gen.diff.steps import Steps, by_values
from gen.diff.stored import Stored, write_was
from gen.model.graph import Graph
from gen.model.rules import enforced, invariants

_CHECKED = "deploy once `gen runs check` finds that no run needs it"


def compare_versions(design: Design) -> Iterator[Note]:
    old, new = design.old.version, design.new.version
    if new < old:
        text = f"no run of version {old} will open, since the spec is now of {new}"
        fix = f"write `version: {old + 1}`, even to undo a change"
        yield Note("runs", "stranded", text, fix)
    elif new > old:
        text = f"version {old} becomes {new}: the old code will not move a run of {new}"
        yield Note("version", "change", text)
    elif design.routing_changed:
        text = (
            f"routing changed, and the version is still {old}, "
            "so a worker with the old code would move new runs by the old routes"
        )
        yield Note("version", "unversioned", text, f"write `version: {old + 1}`")


def is_one_way(old: Facts, new: Facts) -> bool:
    """Whether the new spec can save a position or a state that the old cannot open."""
    stored = Stored(new.graph, old.graph, Renames())
    return any(stored.notes()) or any(compare_positions(new, old, Renames()))


def unmarked(old: Facts, new: Facts) -> Iterator[Note]:
    """Of a one-way change. Old code leaves a run alone if any of its versions is higher."""
    version = old.graph.version
    if new.graph.version != version or any(
        x.version > old.callees.get(k, x).version for k, x in new.callees.items()
    ):
        return
    text = (
        "the old code may not open a run that the new saves, and takes it for stranded"
    )
    fix = (
        f"write `version: {version + 1}` if old and new code run side by side, "
        "or you may roll back"
    )
    if to := old.graph.on_cancel:
        text += f": its `cancel` would end the run without going to {quoted(to.name)}"
    yield Note("version", "caution" if to else "change", text, fix)


def compare_saved(old: Verdict, new: Verdict, design: Design) -> Iterator[Note]:
    stored = Stored(old.graph, new.graph, design.renames)
    differs = design.routing_changed or bool(design.differing)
    yield from compare_positions(old.facts, new.facts, design.renames)
    yield from stored.notes()
    yield from Steps(old, new, stored, differs).notes()
    yield from compare_order(old.facts, new.facts)
    yield from _forgotten(old.graph, new.graph)
    yield from _progress(design)
    yield from _proofs(old, new, design)
    if differs:
        yield from _kept_nodes(new)


def _forgotten(old: Graph, new: Graph) -> Iterator[Note]:
    """A run that has not moved since an earlier change is still saved as it was then."""
    levels = {**new.nodes, **new.groups}
    for had, has, known in (
        (old.was_nodes, new.was_nodes, levels),
        (old.was_fields, new.was_fields, new.fields),
    ):
        lost = (x for x in had if x not in has and x not in known)
        if names := [x for x in lost if has.get(had[x], had[x]) in known]:
            text = (
                f"`was` no longer lists {some(names)}, which older runs may still hold"
            )
            yield Note("runs", "stranded", text, f"keep it, or {_CHECKED}")
    if lost_from := [str(n) for n in old.migrations if n not in new.migrations]:
        text = f"runs of version {joined(lost_from)} have lost their `migrate`"
        yield Note("runs", "stranded", text, f"keep it, or {_CHECKED}")
    for number, function in new.migrations.items():
        if number < old.version and old.migrations.get(number) != function:
            text = f"whether runs of version {number} open rests on {quoted(function)}"
            fix = "`gen runs check` tests it on the real runs"
            yield Note("runs", "caution", text, fix)


def _progress(design: Design) -> Iterator[Note]:
    """The counts, timers and keys of runs that do open."""
    old, new = design.old, design.new
    for was, name in design.renames.nodes.items():
        if new.was_nodes.get(was) == name:
            continue
        node, group = old.nodes.get(was), old.groups.get(was)
        if (node and node.limit and not node.rests) or (group and group.timer):
            what = "count" if node else "deadline"
            text = f"a run under way loses the {what} of {quoted(was)}"
            yield Note("runs", "caution", text, write_was(name, was))
    gained: list[str] = []
    changed: list[str] = []
    keyed = []
    for name, differences in design.differing.items():
        for label, before, after in differences:
            if label in ("timer", "deadline") and after:
                (changed if before else gained).append(name)
            elif label == "key":
                keyed.append(name)
    kept = {design.renames.node(name) for name in old.groups}
    gained += (k for k, x in new.groups.items() if x.timer and k not in kept)
    if gained:
        text = (
            f"the new timer of {some(gained)} counts from when a run began to wait, "
            "so it may fire at once"
        )
        yield Note("runs", "caution", text)
    if changed:
        text = f"a timer of {some(changed)} that has begun keeps its due time"
        yield Note("runs", "change", text)
    for earlier in old.nodes.values():
        now = new.nodes.get(design.renames.node(earlier.name))
        if now and now.irreversible and now.irreversible.key and earlier.irreversible:
            first = [x.was[0].name if x.was else x.name for x in (earlier, now)]
            keyed += [now.name] * (first[0] != first[1])
    if keyed:
        text = (
            f"{some(dict.fromkeys(keyed))} gets other idempotency keys, so a service "
            "will not know an effect that another run had before the deploy"
        )
        yield Note("runs", "caution", text)


def _kept_nodes(new: Verdict) -> Iterator[Note]:
    """What can go wrong only from a node that is kept for saved runs is a mere warning."""
    warnings = [x for x in new.findings if x.only_warns and x.path]
    if warnings:
        nodes, rules = {x.path[0] for x in warnings}, {x.rule for x in warnings}
        text = (
            f"`gen check` warns of {some(sorted(rules))} for a run that is still at "
            f"{some(sorted(nodes), 'or')}, which may loop or be refused a step"
        )
        yield Note("runs", "caution", text)


def _proofs(old: Verdict, new: Verdict, design: Design) -> Iterator[Note]:
    """A proof is of runs that begin under its own spec."""
    graph, gained = new.graph, new_rules(old, new, design.renames)
    read = {name for rule in invariants(gained) for name in rule.reads}
    nodes = graph.nodes.values()
    writers = [x for x in nodes if any(ref.name in read for ref in x.all_writes)]
    if steps := [node.name for node in writers if node.irreversible]:
        written = (ref for x in steps for ref in graph.nodes[x].all_writes)
        rules = some(rule.name for rule in enforced(gained, written))
        text = (
            f"a saved run may break {rules} already, and the result of "
            f"{some(steps, 'or')} would then be refused after its effect"
        )
        yield Note("runs", "stranded", text, "let such runs finish first")
    tested = enforced(gained, (ref for node in writers for ref in node.all_writes))
    if tested:
        text = (
            f"a saved run may break {some((x.name for x in tested), 'or')} already. "
            f"A write at {some((x.name for x in writers), 'or')} that leaves it broken "
            "is then refused"
        )
        yield Note("runs", "caution", text)
    doubted = dict.fromkeys(gained)
    if design.routing_changed:
        always = set(invariants(graph.rules.values()))
        doubted |= {x: None for x in graph.rules.values() if x not in always}
    proved = {x.rule for x in new.rules if x.status == "proved"}.difference(tested)
    if names := [rule.name for rule in doubted if rule in proved]:
        text = (
            "a run under way may have passed a point that a rule relies on, "
            f"and so break {some(names, 'or')}: a proof is of runs that begin under it"
        )
        yield Note("runs", "caution", text)
    if design.routing_changed and (steps := sorted({x for x, _ in by_values(new)})):
        text = (
            f"whether {some(steps, 'or')} needs an approval turns on values, and a run "
            "that came by the old routes may reach it with none, and be refused"
        )
        yield Note("runs", "caution", text)
