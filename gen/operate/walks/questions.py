"""What a walk asks, and the words that answer it."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.model.node import Goto, Node, Row
from gen.operate.walks.sketch import timer_events, unused


class Question(NamedTuple):
    node: str  # with its path, in a called graph
    options: list[str]  # events, timers, nodes to go to, or how a body ends
    hints: tuple[str, ...] = ()  # a line for each option that needs explaining
    default: str | None = None  # the option to take if no other is given


# Gives one of the options, or None if it has no answer.
Chooser = Callable[[Question], str | None]


def row_options(rows: Sequence[Row]) -> list[str]:
    """Each row's word. Rows share one if they lead the same way and write the same."""
    stay = unused("stay", {row.to.name for row in rows if not row.stays})
    ways: dict[str, list[object]] = {}
    words = []
    for row in rows:
        word = stay if row.stays else row.to.name
        sets = [(x.field.name, x.value.text) for x in row.sets]
        sets += [(ref.name, "") for ref in row.writes]
        if sets not in (seen := ways.setdefault(word, [])):
            seen.append(sets)
        words.append(f"{word}:{seen.index(sets) + 1}" if seen.index(sets) else word)
    return words


def which_row(node: str, rows: Sequence[Row]) -> Question:
    words = row_options(rows)
    hints = tuple(
        f"{word} if {row.when.text}" if row.when else f"{word} otherwise"
        for word, row in zip(words, rows, strict=True)
    )
    no_row = [unused("none", words)] if rows[-1].when else []
    return Question(node, [*dict.fromkeys(words), *no_row], hints)


def failure_options(routes: Sequence[Edge], taken: Collection[str]) -> list[str]:
    """Each route's word: its class, with the module if it needs one, or `error`."""
    names = Counter(edge.catch.error.name for edge in routes if edge.catch)

    def word(edge: Edge) -> str:
        if edge.catch is None:
            return unused("error", names)
        error = edge.catch.error
        return error.name if names[error.name] == 1 else str(error)

    return [unused(word(edge), taken) for edge in routes]


class Endings(NamedTuple):
    """The words for how a node's work may end."""

    wins: list[str]  # `ok`, or the targets of its `goto`
    fails: list[str]  # one for each error edge; the last is for any other error


def endings(facts: Facts, node: Node, taken: Collection[str]) -> Endings:
    """`ok` and the failures avoid the words that are `taken`."""
    routes = facts.error_edges(node)
    fails = failure_options(routes, taken) or [unused("error", taken)]
    if isinstance(node.exit, Goto):
        return Endings([*dict.fromkeys(row.to.name for row in node.rows)], fails)
    return Endings([unused("ok", {*taken, *fails})], fails)


def cancel_word(facts: Facts, node: Node) -> str:
    """In a replay, the word for a cancel at the node."""
    taken = words_of(node)
    taken |= {*timer_events(facts.graph, node), *endings(facts, node, taken).fails}
    return unused("cancel", taken)


def words_of(node: Node) -> set[str]:
    """The user's own words that a choice at this node may be."""
    return {word for row in node.rows for word in (row.to.name, row.event) if word}
