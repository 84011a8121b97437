"""A counterexample as the arguments of the `gen run` that replays it."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.diagnostics.counterexample import Counterexample, Step
from gen.model import datatypes as t
from gen.model.graph import Field, Graph
from gen.model.node import Node
from gen.model.rules import Always
from gen.names import printable
from gen.operate.walks import questions
from gen.operate.walks.choices import Choice, to_json, write_choices
from gen.operate.walks.kept import Kept, inputs_of, kept_in_replay
from gen.operate.walks.sketch import fork_of, timer_events

_MOST_UNSAID = 1000  # a walk gives up on a much longer stretch with no choice


class _Answer(NamedTuple):
    """The answer to one question that the replay will put."""

    choice: Choice
    is_needed: bool
    begins_step: bool = True  # the replay stops before it, if no choice is left


class Examples:
    """Those of one graph."""

    def __init__(self, facts: Facts) -> None:
        self._facts, self._graph = facts, facts.graph
        self._inputs = inputs_of(facts.graph)
        self._kept: dict[tuple[frozenset[str], bool], Kept] = {}

    def arguments(self, example: Counterexample, rule: str) -> list[str]:
        """`rule` is what it breaks: one of the user's, or one of ours."""
        graph, start = self._graph, example[0]
        given = {k: x for k, x in start.fillers.items() if k in self._inputs}
        given = {k: x for k, x in given.items() if not graph.fields[k].default}
        given |= start.values
        assumes = any(step.assumed for step in example)
        if isinstance(broken := graph.rules.get(rule), Always):
            assumes = assumes or not self._keep(given, False).can_read(broken.condition)
        kept = self._keep(given, assumes)
        words = [spec_word(graph), "--replay"]
        for name, field in graph.fields.items():
            if (
                name in given
                and name in kept.fields
                and not _is_default(field, given[name])
            ):
                words += ["--set", _pair(field, given[name])]
        if choices := write_choices(_said(list(self._answers(example, kept)))):
            words += option_words("--choose", choices)
        return words + (option_words("--assume", rule) if assumes else [])

    def _keep(self, given: Collection[str], assumes: bool) -> Kept:
        key = frozenset(x for x in given if not self._graph.fields[x].default), assumes
        if key not in self._kept:
            self._kept[key] = kept_in_replay(self._graph, *key)
        return self._kept[key]

    def _answers(self, example: Counterexample, kept: Kept) -> Iterator[_Answer]:
        # From the first assumption on, the real values may not be the checker's.
        is_unsure = False
        for step in example:
            is_unsure = is_unsure or bool(step.assumed)
            if step.node is not None and step.kind != "limit":
                yield from self._of_step(
                    self._graph.nodes[step.node], step, kept, is_unsure
                )

    def _of_step(
        self, node: Node, step: Step, kept: Kept, is_unsure: bool
    ) -> Iterator[_Answer]:
        facts, name = self._facts, node.name
        if step.kind == "cancel":
            yield _Answer(Choice(questions.cancel_word(facts, node), name), True)
            return
        edge = None if step.edge is None else facts.edges[name][step.edge]
        wins, fails = questions.endings(facts, node, questions.words_of(node))
        timers = timer_events(self._graph, node) if node.waits else {}
        if step.kind == "error":
            word = fails[facts.error_edges(node).index(edge) if edge else -1]
            timer = None if step.timer is None else facts.edges[name][step.timer]
            if timer and not is_unsure and kept.sets(timer.sets) == timer.sets:
                word = next(k for k, x in timers.items() if x == timer)  # it will raise
            yield _Answer(Choice(word, name), True)
            return
        row = edge.row if edge else None
        if step.kind == "timer":
            yield _Answer(Choice(next(k for k, x in timers.items() if x == edge)), True)
        elif step.kind == "event":
            assert row is not None and row.event is not None
            values = self._event_values(step, row.event, kept)
            yield _Answer(Choice(row.event, None, values), True)
        elif step.kind == "work":
            word = edge.to.name if edge and edge.kind == "goto" else wins[0]
            values = _among({**step.fillers, **step.values}, kept.fields.keys())
            values = _among(values, self._inputs | step.values.keys())
            yield _Answer(Choice(word, name, values), bool(values or wins[1:]))
        is_step = step.kind in ("pass", "skip")
        if edge and row and edge.kind != "goto":
            fork = fork_of(node, row.event, kept)
            if is_step or fork.rows[0].when:
                rivals = [x for x in node.rows if x.event == row.event]
                place = next(i for i, rival in enumerate(rivals) if rival is row)
                word = questions.row_options(fork.rows)[place]
                is_needed = edge.conditional and (is_unsure or not fork.is_known)
                yield _Answer(Choice(word, name), is_needed, is_step)

    def _event_values(self, step: Step, event: str, kept: Kept) -> dict[str, object]:
        declared, own = self._graph.events.get(event, {}), kept.events.get(event, {})
        required = [name for name, value in own.items() if not value.default]
        takes = own.keys() | (kept.fields.keys() - declared.keys())
        return _among(step.values, takes) | _among(step.fillers, required)


def _said(answers: list[_Answer]) -> list[Choice]:
    """Less those that go without saying.

    The last step is said, since the replay stops with its choices. So is an answer whose
    question would take the next choice, which is for a later one at the same node.
    """
    said: list[Choice] = []
    unsaid = 0
    for choice, is_needed, begins_step in reversed(answers):
        is_mistakable = said[-1].node == choice.node if said else begins_step
        unsaid += 1
        if is_needed or is_mistakable or unsaid > _MOST_UNSAID:
            said.append(choice)
            unsaid = 0
    return said[::-1]


def _among(values: Mapping[str, object], names: Collection[str]) -> dict[str, object]:
    return {name: value for name, value in values.items() if name in names}


def _is_default(field: Field, data: object) -> bool:
    return field.default is not None and repr(field.default.value) == repr(data)


def _pair(field: Field, data: object) -> str:
    """Text stands as it is, unless `--set` would read it as something else."""
    type_ = t.required(field.type)
    if isinstance(data, str) and printable(data) == data:
        is_text = type_ == t.STR and data != "null"
        if is_text or type_ == t.DECIMAL or not _is_json(data):
            return f"{field.name}={data}"
    is_quoted = type_ == t.STR and data is not None
    return f"{field.name}{':=' if is_quoted else '='}{to_json(data)}"


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def option_words(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def spec_word(graph: Graph) -> str:
    path = graph.source.path
    return f"./{path}" if path.startswith("-") else path
