"""What changed between two versions of a project's specs, and what that means."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gen.analysis.search import components
from gen.checks.promises import length_in_words
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding
from gen.diagnostics.rules import READING
from gen.diff.costs import compare_costs
from gen.diff.design import Design
from gen.diff.notes import GraphDiff, Note, quoted, some
from gen.diff.positions import DRAIN, cannot_begin_again, saved_whole
from gen.diff.promises import compare_promises
from gen.diff.renames import likely
from gen.diff.saved import compare_saved, compare_versions, is_one_way, unmarked
from gen.emit.diagram.change import Change
from gen.emit.markdown import prose
from gen.model.node import InvalidExit
from gen.names import printable


class Specs(NamedTuple):
    """A checked project. A file that is no graph at all has only findings."""

    verdicts: Sequence[Verdict] = ()
    findings: Sequence[Finding] = ()


def compare(old: Specs, new: Specs) -> list[GraphDiff]:
    """One for each graph of either project, the unchanged ones too."""
    before = {_file(x): x for x in old.verdicts}
    after = {_file(x): x for x in new.verdicts}
    was_broken, is_broken = _unreadable(old, before), _unreadable(new, after)
    origins, found = _origins(before, after), []
    for file, verdict in after.items():
        if file in origins:
            found.append(_compare(before.pop(origins[file]), verdict))
        elif file in was_broken:
            notes = (_cannot_compare(was_broken[file]), *_errors(verdict.findings))
            found.append(
                GraphDiff(verdict.graph.name, "changed", file, None, verdict, notes)
            )
        else:
            found.append(_added(verdict))
    for file, findings in is_broken.items():
        was = before.pop(file, None)
        name = was.graph.name if was else file
        found.append(GraphDiff(name, "changed", file, was, None, _errors(findings)))
    found += map(_removed, before.values())
    return _with_calls(found)


def _file(verdict: Verdict) -> str:
    return verdict.graph.source.path


def _unreadable(specs: Specs, read: Mapping[str, Verdict]) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {}
    for finding in specs.findings:
        if finding.source.path not in read:
            found.setdefault(finding.source.path, []).append(finding)
    return found


def _origins(
    before: Mapping[str, Verdict], after: Mapping[str, Verdict]
) -> dict[str, str]:
    """The old file of each graph: by its name, or else by its file or its nodes."""
    found: dict[str, str] = {}
    for key in (
        lambda x: (x.graph.name, _file(x)),
        lambda x: x.graph.name,
        _file,
        lambda x: frozenset(x.graph.nodes),
    ):
        taken = set(found.values())
        free = {key(x): file for file, x in before.items() if file not in taken}
        for file, verdict in after.items():
            if file not in found and key(verdict) in free:
                found[file] = free.pop(key(verdict))
    return found


def _is_read(verdict: Verdict) -> bool:
    """Whether the graph is all that its author meant, safe or not."""
    graph, errors = verdict.graph, {x.rule for x in verdict.findings if x.is_error}
    exits = (node.exit for node in graph.nodes.values())
    return (
        bool(graph.start)
        and not graph.unread
        and errors.isdisjoint(READING)
        and not any(isinstance(exit, InvalidExit) for exit in exits)
    )


def _compare(old: Verdict, new: Verdict) -> GraphDiff:
    name, was = new.graph.name, old.graph.name
    diff = GraphDiff(name, "changed", _file(new), old, new, _errors(new.findings))
    same_text = old.graph.source.text == new.graph.source.text
    if not _is_read(new) or (same_text and diff.notes):
        return diff
    if not _is_read(old):
        return diff._replace(notes=(*diff.notes, _cannot_compare(old.findings)))
    design = Design(old.facts, new.facts, likely(old.facts, new.facts))
    notes = [
        *diff.notes,
        *compare_versions(design),
        *compare_saved(old, new, design),
        *compare_promises(old, new, design.renames),
        *design.notes,
        *compare_costs(old, new, design.renames),
    ]
    if was != name:
        text = f"no saved run will open, since each is of {quoted(was)}"
        fix = f"a graph has no `was`: keep {quoted(f'name: {was}')}, or {DRAIN}"
        notes.insert(0, Note("runs", "stranded", text, fix))
        diff = diff._replace(status="renamed")
    elif not notes:
        diff = diff._replace(status="unchanged" if _file(old) == diff.file else "moved")
    return diff._replace(
        notes=tuple(notes),
        routing_changed=design.routing_changed,
        change=design.change,
        is_one_way=is_one_way(old.facts, new.facts),
    )


def _added(new: Verdict) -> GraphDiff:
    graph, notes = new.graph, [*_errors(new.findings)]
    notes.append(Note("design", "change", f"its nodes are {some(graph.nodes)}"))
    if steps := [name for name, node in graph.nodes.items() if node.irreversible]:
        notes.append(Note("design", "change", f"irreversible: {some(steps)}"))
    for rule, reason, _, node in graph.waivers:
        where = f" at {quoted(node)}" if node else ""
        text = f"{quoted(rule)} is waived{where}: {quoted(reason)}"
        notes.append(Note("promises", "change", text))
    if new.passed:
        notes.append(Note("cost", "change", prose(length_in_words(new))))
    change = Change(new.facts, new.facts, {}, {}, (), ()) if _is_read(new) else None
    return GraphDiff(
        graph.name, "added", _file(new), None, new, (*notes,), False, change
    )


def _removed(old: Verdict) -> GraphDiff:
    text = "no code is left to open its saved runs"
    note = Note("runs", "stranded", text, "keep the spec until none is needed")
    notes = (note,) if old.graph.nodes else ()  # or it was some other kind of file
    return GraphDiff(old.graph.name, "removed", _file(old), old, None, notes)


def _errors(findings: Sequence[Finding]) -> tuple[Note, ...]:
    return tuple(
        Note("check", "error", _placed(x), printable(x.help))
        for x in findings
        if x.is_error
    )


def _placed(finding: Finding) -> str:
    message = printable(finding.message[:300])
    return f"{quoted(finding.rule)} at line {finding.span.line}: {message}"


def _cannot_compare(findings: Sequence[Finding]) -> Note:
    cause = "".join([f" ({_placed(x)})" for x in findings if x.is_error][:1])
    text = f"the old spec cannot be read{cause}, so nothing can be said of the change"
    fix = "compare with a commit that can be read, and try `gen runs check`"
    return Note("check", "error", text, fix)


def _with_calls(diffs: list[GraphDiff]) -> list[GraphDiff]:
    """A run is saved with the calls that it is in, so their changes are its own."""
    by_name = {x.name: x for x in diffs if x.old and x.new and x.status != "renamed"}

    def called(name: str) -> list[str]:
        """The graphs that it called, and still does."""
        old, new = by_name[name].old, by_name[name].new
        assert old and new
        had = {call.graph.name for call in old.graph.calls}
        names = {call.graph.name: None for call in new.graph.calls}
        return [x for x in names if x in had and x in by_name]

    for name, *_ in components(by_name, called):
        diff, callees = by_name[name], [by_name[x] for x in called(name)]
        assert diff.old and diff.new
        old, new = diff.old.facts, diff.new.facts
        notes, whole = tuple(_from_calls(diff, callees)), saved_whole(new)
        if diff.is_one_way or any(x.is_one_way and x.name in whole for x in callees):
            by_name[name] = diff = diff._replace(is_one_way=True)
            notes += tuple(unmarked(old, new))
        if notes:
            by_name[name] = diff._replace(status="changed", notes=diff.notes + notes)
    done = {diff.file: diff for diff in by_name.values()}
    return [done.get(x.file, x) if x.new else x for x in diffs]


def _from_calls(caller: GraphDiff, callees: list[GraphDiff]) -> Iterator[Note]:
    assert caller.old is not None
    for callee in (x for x in callees if x.notes):
        name, outlook = quoted(callee.name), callee.saved_runs
        yield Note("design", "change", f"it calls {name}, which has changed")
        if outlook == "safe":
            continue
        calls = caller.old.graph.calls_by_node
        nodes = {node.name: None for node, x in calls if x.graph.name == callee.name}
        text = f"a run at {some(nodes, 'or')} may be in a call of {name}"
        assert callee.old and callee.new
        is_whole = callee.name in saved_whole(caller.old.facts)
        if outlook == "stranded" and (
            is_whole or cannot_begin_again(callee.old.facts, callee.new.facts)
        ):
            yield Note("runs", "stranded", f"{text}, and is stranded with it")
        else:
            yield Note("runs", "caution", f"{text}: see what is said of that graph")
