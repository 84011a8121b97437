"""A replay: a walk that keeps every value that it can, and does just what its choices say.

A choice that may go unsaid, such as that a body succeeds, must name its node.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from gen.analysis.facts import Facts
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Goto, Irreversible, Node, Row
from gen.names import listing, suggest
from gen.operate.walks import questions
from gen.operate.walks.choices import Choice, values_in_words
from gen.operate.walks.compiling import Compiled, compile_sketch
from gen.operate.walks.kept import kept_in_replay
from gen.operate.walks.rule_watcher import Broken
from gen.operate.walks.sketch import Fork
from gen.operate.walks.stepping import Cancel, Pause, Stop
from gen.operate.walks.walking import Position, Walk, Walker


class Replay(Walk):
    def __init__(
        self,
        graph: Graph,
        texts: Mapping[str, str],
        choices: Iterable[Choice],
        assume: str | None = None,
    ) -> None:
        """`assume` is a rule that the checker had to assume some result to break.

        The choices are then followed even where the values lead elsewhere.
        """
        self.left, self._assume = deque(choices), assume
        super().__init__(graph, texts)

    def _compile(self, graph: Graph, texts: Mapping[str, str]) -> Compiled:
        assumes = self._assume is not None
        kept = kept_in_replay(graph, texts, assumes)
        return compile_sketch(graph, kept, every_row=True, enforces=not assumes)

    def replayed(self) -> Iterator[Position]:
        """From the start, until the run ends or the choices do."""
        assumes, shown = self._assume is not None, set()
        walker = _Replayer(self.facts, self.compiled, self.left, assumes)
        for position in self.follow(walker):
            shown |= {x.rule for x in position.happened if isinstance(x, Broken)}
            yield position
        if self._assume in self.facts.graph.rules.keys() - shown and not self.left:
            why = "assumed, since the values of this walk do not show it"
            broken = Broken(str(self._assume), why, assumed=True)
            yield position._replace(happened=[broken])


class _Replayer(Walker):
    def __init__(
        self, facts: Facts, compiled: Compiled, left: deque[Choice], assumes: bool
    ) -> None:
        super().__init__(facts, compiled, lambda _: None)
        self.left, self.assumes = left, assumes
        self.skipped: str | None = None  # the step that its guard is skipping
        self.used: dict[tuple[str, str], object] = {}  # approvals, by step and field

    def remarks(self, kind: str, value: Any) -> list[str]:
        return [value] if kind in ("note", "failed") else []

    def _endings(self, node: Node) -> questions.Endings:
        return questions.endings(self.facts, node, questions.words_of(node))

    def _take(self, node: Node, words: Sequence[str], needed: bool) -> Choice | None:
        """The next choice, if it is for this question. One that is `needed` must be."""
        choice = self.left[0] if self.left else None
        places = (node.name, None) if needed else (node.name,)
        if choice and choice.word in words and choice.node in places:
            self.unasked = 0
            return self.left.popleft()
        if not needed:
            return None
        cause = f"at `{node.name}` the choices are {listing(words, most=50)}"
        if choice is not None:
            help = suggest(choice.word, set(words) - {choice.word}, "name one")
            cause += f", not `{choice._replace(values={})}`; {help}"
        raise Stop(CannotRun(cause))

    def _cancel_words(self, node: Node) -> list[str]:
        return [questions.cancel_word(self.facts, node)] if self.cancel_to() else []

    def _cancel_if(self, node: Node, choice: Choice | None) -> None:
        if choice and choice.word in self._cancel_words(node):
            self._values(choice, (), {})
            raise Cancel

    def wait(
        self, node: Node, events: list[str], fired: set[str]
    ) -> Callable[[], None] | None:
        if not self.left:
            return None
        timers, error = self.sketch.timers[node.name], self._endings(node).fails[-1]
        can_fail = any(x.can_raise for edge in timers.values() for x in edge.sets)
        choice = self._take(
            node, events + [error] * can_fail + self._cancel_words(node), True
        )
        assert choice is not None
        self._cancel_if(node, choice)
        if choice.word not in events:
            return partial(self.stepper.fail, "its timer's `set` is assumed to raise")
        rows = [row for row in node.rows if row.event == choice.word]
        written = [ref.name for row in rows for ref in row.writes]
        declared = self.facts.graph.events.get(choice.word, {}) if rows else {}
        kinds = dict(self.stepper.graph.schema.kinds)
        if record := self.stepper.graph.nodes[node.name].event_values.get(choice.word):
            kinds = {
                k: x for k, x in kinds.items() if k not in declared
            } | record.fields
        values = self._values(choice, [*declared, *written], kinds)
        for name in values.keys() - declared.keys():  # as for a body, past any reducer
            values[name] = self.module.Replace(values[name])
        given = f" with {values_in_words(choice.values)}" if choice.values else ""
        self.stepper.note(f"`{choice.word}`{given}" if rows else "the time is up")
        return partial(self.send, node, choice.word, values or None, fired)

    def _values(
        self, choice: Choice, names: Sequence[str], kinds: Mapping[str, Any]
    ) -> dict[str, object]:
        values, whose = {}, f"`{choice._replace(values={})}`"
        for name, data in choice.values.items():
            if name not in names:
                others = f"it takes {listing(names) or 'none'}"
                help = suggest(name, names, others)
                raise Stop(CannotRun(f"{whose} takes no value `{name}`; {help}"))
            if name not in kinds:
                self.stepper.note(f"the walk keeps no value for `{name}`")
                continue
            try:
                values[name] = kinds[name].parse(data)
            except (ValueError, RecursionError) as error:
                raise Stop(CannotRun(f"{whose}: `{name}`: {error}")) from None
        return values

    def work(self, node: Node) -> None:
        self._cancel_if(node, self._take(node, self._cancel_words(node), False))
        if self.note_if_skipped(node):
            self.skipped = node.name
        elif step := node.irreversible:
            self._doubt_approvals(node, step)
        super().work(node)
        self.skipped = None

    def _doubt_approvals(self, node: Node, step: Irreversible) -> None:
        """Say what is wrong with an approval, where the run-time test cannot."""
        frame = self.stepper.frame
        for name in (ref.name for ref in step.approval):
            when, approval = step.needed_when.get(name), frame.approved.get(name)
            is_unsure = when and (self.assumes or not self.sketch.kept.can_read(when))
            if approval is None and when and is_unsure:
                stopped = f"a real run would not call `{node.name}` if `{when.text}`"
                self.stepper.note(
                    f"{stopped}, since `{name}` is false; the walk goes on"
                )
            if approval is not None and self.used.get((node.name, name)) is approval:
                self.stepper.note(f"`{node.name}` has already used this `{name}`")
            self.used[node.name, name] = approval

    def ending(self, node: Node) -> tuple[Choice, questions.Endings]:
        if not self.left:
            raise Pause
        endings = wins, fails = self._endings(node)
        is_needed = isinstance(node.exit, Goto) and len(wins) > 1
        choice = self._take(node, wins + fails, is_needed) or Choice(wins[0])
        written = [ref.name for ref in node.work_writes] if choice.word in wins else []
        values = self._values(choice, written, self.stepper.graph.schema.kinds)
        if values:
            self.stepper.note(f"`{node.name}` leaves {values_in_words(choice.values)}")
        for other in self.facts.graph.nodes.values() if written else ():
            if other.gate and other.gate.field.name in self.stepper.frame.approved:
                covered = [
                    x for x in self.facts.graph.covers(other.gate) if x in written
                ]
                if covered:
                    approved = f"{listing(covered)}, approved at `{other.name}`"
                    self.stepper.note(f"`{node.name}` may write {approved}")
        return choice._replace(values=values), endings

    def holds(self, fork: Fork, place: int, test: Callable[[], object] | None) -> bool:
        node = self.facts.graph.nodes[fork.node]
        words = questions.row_options(fork.rows)
        if place == 0:
            self.chosen = self._which_row(node, fork)
        if self.chosen is None:
            return test is None or bool(test())
        if self.chosen not in questions.which_row(node.name, fork.rows).options:
            return self._raises(fork, place, test)
        row, is_chosen = fork.rows[place], words[place] == self.chosen
        try:
            real = None if test is None else bool(test())
        except Exception:  # noqa: BLE001 - then it gives neither result
            real = None
        if real is False and self.chosen in words[place + 1 :]:
            return False
        if real is not is_chosen and row.when:
            verb = "holds" if is_chosen else "does not hold"
            self._assume(node, f"`{row.when.text}` {verb}", test is not None)
        return is_chosen

    def _which_row(self, node: Node, fork: Fork) -> str | None:
        """The row that a choice names, or else None for the one that holds."""
        # With no body or event before it, taking a row is all of the step.
        is_step = not node.waits and (not node.has_body or self.skipped == node.name)
        if is_step and not self.left:
            raise Pause
        if not (is_step or fork.rows[0].when):
            return None
        words = questions.which_row(node.name, fork.rows).options
        words += self._endings(node).fails[-1:] if is_step else []
        choice = self._take(node, words, not fork.is_known)
        if choice is not None:
            self._values(choice, (), {})
        return choice and choice.word

    def _raises(
        self, fork: Fork, place: int, test: Callable[[], object] | None
    ) -> bool:
        """Fail at these rows: by a real exception if the values give one."""
        row: Row = fork.rows[place]
        if fork.is_known and test is not None:
            if not test():
                return False
            if any(assignment.can_raise for assignment in row.sets):
                return True
        node = self.facts.graph.nodes[fork.node]
        lost = any(x.can_raise for row in node.rows for x in row.sets)
        self._assume(node, "a condition or a `set` raises", fork.is_known and not lost)
        raise RuntimeError("assumed in the walk")

    def _assume(self, node: Node, claim: str, is_untrue: bool) -> None:
        if is_untrue and not self.assumes:
            cause = f"the choice at `{node.name}` needs that {claim}"
            raise Stop(CannotRun(f"{cause}, and the values do not give that"))
        self.stepper.note(f"assumed: {claim}")
