"""A comparison as text, as JSON and as Markdown."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from gen.checks.verdict import Verdict
from gen.diff.notes import FAILING, GraphDiff, Note, Topic, joined, quoted
from gen.emit.diagram.change import change_diagram
from gen.emit.markdown import prose
from gen.emit.templating import render

_TITLES: dict[Topic, str] = {
    "check": "Errors",
    "design": "Design",
    "promises": "Promises",
    "cost": "Cost ceiling",
    "runs": "Saved runs",
    "version": "Version",
}
_FAULTS = {
    "error": "a spec has errors",
    "stranded": "a saved run could be stranded",
    "weaker": "a promise or rule is weaker",
    "unversioned": "routing changed with no new `version`",
}
_MOST_NOTES = 15  # under one title. JSON has them all
_MOST_DIAGRAMS = 10


class _Section(NamedTuple):
    title: str
    notes: list[Note]
    more: int


class _Part(NamedTuple):
    heading: str
    sections: list[_Section]
    diagram: str | None
    is_too_large: bool


def as_text(diffs: Sequence[GraphDiff], ref: str) -> str:
    parts = [_part(diff, False) for diff in _changed(diffs)]
    return render("diff.txt", parts=parts, summary=_summary(diffs, ref))


def as_markdown(diffs: Sequence[GraphDiff], ref: str) -> str:
    diffs = [x._replace(notes=tuple(map(_escaped, x.notes))) for x in diffs]
    parts = [_part(x, i < _MOST_DIAGRAMS) for i, x in enumerate(_changed(diffs))]
    return render("diff.md", parts=parts, summary=_summary(diffs, ref), failing=FAILING)


def _escaped(note: Note) -> Note:
    if note.topic != "check":
        return note
    return note._replace(text=prose(note.text), fix=prose(note.fix))


def as_json(diffs: Sequence[GraphDiff], ref: str) -> str:
    graphs = [
        {
            "name": diff.name,
            "status": diff.status,
            "passed": diff.passed,
            "saved_runs": diff.saved_runs,
            "routing_changed": diff.routing_changed,
            "file": diff.file,
            "old": _side(diff.old),
            "new": _side(diff.new),
            "notes": [note._asdict() for note in diff.notes],
        }
        for diff in _changed(diffs)
    ]
    passed = all(diff.passed for diff in diffs)
    return json.dumps({"ref": ref, "passed": passed, "graphs": graphs}, indent=2) + "\n"


def _side(verdict: Verdict | None) -> dict[str, object] | None:
    if verdict is None:
        return None
    graph = verdict.graph
    return {
        "name": graph.name,
        "file": graph.source.path,
        "version": graph.version,
        "max_steps": verdict.max_steps,
    }


def _changed(diffs: Sequence[GraphDiff]) -> list[GraphDiff]:
    return [diff for diff in diffs if diff.status != "unchanged"]


def _summary(diffs: Sequence[GraphDiff], ref: str) -> str:
    since = f"since {quoted(ref)}"
    if not (number := len(_changed(diffs))):
        texts = ({x.graph.source.text for x in (y.old, y.new) if x} for y in diffs)
        edited = any(len(both) > 1 for both in texts)
        return f"No graph has changed {since}{', but for wording or order' * edited}."
    effects = {note.effect for diff in diffs for note in diff.notes}
    verdict = joined(words for effect, words in _FAULTS.items() if effect in effects)
    if not verdict:
        verdict = "read the cautions" if "caution" in effects else "safe to deploy"
    return f"{number} graph{'s' * (number > 1)} changed {since}: {verdict}."


def _part(diff: GraphDiff, drawn: bool) -> _Part:
    heading = f"{quoted(diff.name)} ({quoted(diff.file)}): {diff.status}"
    if diff.old and diff.status == "renamed":
        heading += f" from {quoted(diff.old.graph.name)}"
    if diff.old and (file := diff.old.graph.source.path) != diff.file:
        heading += f"{', and moved' * (diff.status != 'moved')} from {quoted(file)}"
    notes = list(diff.notes)
    if diff.status == "changed" and diff.saved_runs == "safe":
        notes.insert(0, Note("runs", "change", "every saved run opens, and can go on"))
    notes.sort(key=lambda x: (x.effect not in FAILING, x.effect != "caution"))
    sections = [
        _Section(title, own[:_MOST_NOTES], len(own[_MOST_NOTES:]))
        for topic, title in _TITLES.items()
        if (own := [note for note in notes if note.topic == topic])
    ]
    if not (drawn and diff.change):
        return _Part(heading, sections, None, False)
    diagram = change_diagram(diff.change)
    return _Part(heading, sections, diagram, diagram is None)
