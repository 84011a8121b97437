"""What a comparison gives: for each graph, notes on its change."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from gen.checks.verdict import Verdict
from gen.emit.diagram.change import Change
from gen.emit.markdown import code

Topic = Literal["check", "version", "runs", "promises", "design", "cost"]
# A `caution` is what a reviewer must judge, since the specs alone do not tell.
Effect = Literal[
    "error", "stranded", "weaker", "unversioned", "caution", "stronger", "change"
]
FAILING: tuple[Effect, ...] = ("error", "stranded", "weaker", "unversioned")
_MOST_NAMES, _LONGEST = 5, 120


class Note(NamedTuple):
    """Its texts are Markdown, in which all that comes from a spec is `quoted`.

    But under the topic `check`, they are a finding's own.
    """

    topic: Topic
    effect: Effect
    text: str
    fix: str = ""


class GraphDiff(NamedTuple):
    name: str
    status: Literal["added", "removed", "renamed", "moved", "changed", "unchanged"]
    file: str
    old: Verdict | None = None
    new: Verdict | None = None
    notes: tuple[Note, ...] = ()
    routing_changed: bool = False
    change: Change | None = None  # what to mark in a diagram
    is_one_way: bool = False  # the old code cannot open every run that the new saves

    @property
    def passed(self) -> bool:
        return not any(note.effect in FAILING for note in self.notes)

    @property
    def saved_runs(self) -> Literal["safe", "caution", "stranded", "unknown"]:
        effects = {x.effect for x in self.notes if x.topic == "runs"}
        if "stranded" in effects:
            return "stranded"
        if any(note.effect == "error" for note in self.notes):
            return "unknown"
        return "caution" if "caution" in effects else "safe"


def quoted(text: object) -> str:
    """A spec's text as code, on one line and cut short."""
    whole = str(text).replace("\n", " ")
    return code(whole if len(whole) <= _LONGEST else f"{whole[:_LONGEST]}...")


def joined(parts: Iterable[str], last: str = "and") -> str:
    """a, b and c; a long list is cut short."""
    words = list(parts)
    if len(words) > _MOST_NAMES + 1:
        words[_MOST_NAMES:] = [f"{len(words) - _MOST_NAMES} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def some(names: Iterable[object], last: str = "and") -> str:
    return joined(map(quoted, names), last)
