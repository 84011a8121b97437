"""A tour: a walk that stops at every body too, replayed from a list of choices.

Each choice names its place, so that one made on an older design is seen not to fit.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from gen.analysis.facts import Facts
from gen.analysis.successors import Edge
from gen.errors import CannotRun
from gen.model.node import Node
from gen.operate.walks import questions, safeguards
from gen.operate.walks.choices import Choice
from gen.operate.walks.compiling import Compiled
from gen.operate.walks.options import CANCEL, Kind, Option, Standpoint
from gen.operate.walks.questions import Question
from gen.operate.walks.rule_watcher import Broken
from gen.operate.walks.sketch import Fork
from gen.operate.walks.stepping import Entry, Pause
from gen.operate.walks.walking import Entered, Position, Walk, Walker
from gen.runtime.values.wording import Refused

_MOST_REPEATS = 200  # with `goes_on`, the bodies passed beyond one for each node


class Made(NamedTuple):
    choice: Choice
    number: int  # of the choices before it
    kind: Kind
    label: str
    is_asked_by_cli: bool  # the plain walk takes some successes for granted


class Asked(NamedTuple):
    """The question at which a tour stands."""

    at: str
    options: list[Option]
    can_go_on: bool  # it is a body with one way to succeed


class Level(NamedTuple):
    """A graph that the tour is in: the design's own, or one that it has called."""

    facts: Facts
    within: str
    frame: Any  # the runtime's
    nodes: set[str]
    edges: set[Edge]


class Tour:
    """It is over once it is made, and does not change."""

    def __init__(
        self, walk: Walk, choices: Iterable[Choice], goes_on: bool = False
    ) -> None:
        """With `goes_on`, bodies then succeed until there is more to choose.

        Raises `CannotRun` or `Refused` if the starting values will not do.
        """
        self.left = deque(choices)  # in the end, those that were not followed
        self.made: list[Made] = []
        self.happened: list[Entered | Broken | Made | str] = []
        self.levels: list[Level] = []  # outermost first
        self.called: set[tuple[str, str]] = set()  # called graphs' nodes, once entered
        self.asked: Asked | None = None
        self.trouble = ""  # why the walk cannot go on, if it is not over
        self._passed: set[str] | None = set() if goes_on else None
        self._most = len(walk.facts.graph.nodes) + _MOST_REPEATS
        positions = walk.follow(_Guide(walk.facts, walk.compiled, self))
        self._reach(next(positions))
        try:
            for position in positions:
                self._reach(position)
        except (CannotRun, Refused) as error:
            self.trouble = str(error)
            self._leave_calls()

    def _reach(self, position: Position) -> None:
        self.last = position
        self.happened += position.happened
        if position.run.rejected:
            self.happened.append(str(position.run.rejected))
        self._leave_calls()

    def _leave_calls(self) -> None:
        """Drop the called graphs that have ended, or that could not start."""
        within = self.last.within
        self.levels[:] = [x for x in self.levels if within.startswith(x.within)]

    @property
    def choices(self) -> list[Choice]:
        return [made.choice for made in self.made]

    @property
    def path(self) -> list[str]:
        return [x.at for x in self.happened if isinstance(x, Entered)]

    def answer(self, at: str, words: Sequence[str], success: str | None) -> str | None:
        """None if the tour stops at this question."""
        if self.left:
            fits = self.left[0].node == at and self.left[0].word in words
            return self.left.popleft().word if fits else None
        if self._passed is None or success is None or len(self._passed) >= self._most:
            return None
        # A loop that changes nothing would go on for ever, so it gets one lap.
        standing = repr([at, *((x.frame.counts, x.frame.state) for x in self.levels)])
        if standing in self._passed:
            return None
        self._passed.add(standing)
        return success


class _Guide(Walker):
    def __init__(
        self, facts: Facts, compiled: Compiled, tour: Tour, depth: int = 0
    ) -> None:
        super().__init__(facts, compiled, self._choose)
        self.tour, self.depth = tour, depth
        self.describe: Callable[[Standpoint], Iterable[Option]]  # the coming question
        self.has_chosen_failure = False
        self.success: str | None = None  # its word for a body's only way to succeed
        self.is_asked_by_cli, self.is_moving = True, True

    def walker_for(self, facts: Facts, compiled: Compiled) -> Walker:
        return _Guide(facts, compiled, self.tour, self.depth + 1)

    def begin(self, within: str) -> None:
        super().begin(within)
        self.level = Level(self.facts, within, self.stepper.frame, set(), set())
        self.tour.levels[self.depth :] = [self.level]

    def remarks(self, kind: str, value: Any) -> list[str]:
        if kind == "entered":
            self.level.nodes.add(value)
            if self.within:
                self.tour.called.add((self.facts.graph.name, value))
        elif kind == "edge":
            self.level.edges.add(value)
            if value.skips_node:
                turned = f"the run is turned away to `{value.to.name}`"
                return [f"`{value.source}` is at its limit, so {turned}"]
        elif kind == "failed":  # one that was just chosen needs no remark
            is_chosen, self.has_chosen_failure = self.has_chosen_failure, False
            return [] if is_chosen else [value]
        return [value] if kind == "note" else []

    def offers_failure(self, routes: list[Edge]) -> bool:
        return True

    def wait(
        self, node: Node, events: list[str], fired: set[str]
    ) -> Callable[[], None] | None:
        timers = self.sketch.timers[node.name]
        self._expect(lambda here: here.at_wait(node, events, timers))
        self.is_moving = False
        return super().wait(node, events, fired)

    def work(self, node: Node) -> None:
        self.note_if_skipped(node)
        super().work(node)

    def ending(self, node: Node) -> tuple[Choice, questions.Endings]:
        endings = wins, _ = questions.endings(self.facts, node, self.taken)
        self._expect(lambda here: here.at_body(node, endings))
        self.success = wins[0] if len(wins) == 1 and not self.child_error else None
        routes = self.facts.error_edges(node)
        self.is_asked_by_cli = len(wins) > 1 or super().offers_failure(routes)
        return super().ending(node)

    def holds(self, fork: Fork, place: int, test: Callable[[], object] | None) -> bool:
        self._expect(lambda here: here.at_fork(fork))
        return super().holds(fork, place, test)

    def _expect(self, describe: Callable[[Standpoint], Iterable[Option]]) -> None:
        self.describe, self.success = describe, None
        self.is_asked_by_cli, self.is_moving = True, True

    def _standpoint(self) -> Standpoint:
        counts = safeguards.counts(self.facts.graph, self.stepper.frame)
        return Standpoint(self.facts, frozenset(x.node for x in counts if x.is_full))

    def _options(self, question: Question) -> list[Option]:
        """The one word that `describe` lacks is the cancel."""
        options = {x.word: x for x in self.describe(self._standpoint())}
        for word in question.options:
            if word not in options and (to := self.cancel_to()):
                assert isinstance(self.root, _Guide)
                way = self.root._standpoint().way(to)
                options[word] = CANCEL._replace(word=word, ways=(way,))
        return [options[word] for word in question.options]

    def _choose(self, question: Question) -> str | None:
        tour, at = self.tour, question.node
        word = tour.answer(at, question.options, self.success)
        if word is None:
            tour.asked = Asked(at, self._options(question), self.success is not None)
            if self.is_moving:
                raise Pause
            return None
        # Where it led is plain from the next step, so the limits need not be counted.
        options = self.describe(Standpoint(self.facts, frozenset()))
        option = next((x for x in options if x.word == word), CANCEL)
        self.has_chosen_failure = option.kind == "failure"
        number = len(tour.made)
        made = Made(
            Choice(word, at), number, option.kind, option.label, self.is_asked_by_cli
        )
        tour.made.append(made)
        if any(entry.kind == "entered" for entry in self.stepper.log):
            self.stepper.log.append(Entry("note", made))  # to come after those steps
        else:
            tour.happened.append(made)
        return word
