"""Walking a design: its real limits and gates, with a chooser in place of its bodies."""

import ast
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from gen.analysis.facts import Facts, analyse
from gen.analysis.successors import Edge
from gen.diagnostics.findings import Finding
from gen.emit.called import graphs_with
from gen.emit.wording import time_of
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Call, Each, Goto, Node, Parallel
from gen.names import listing
from gen.operate.failures import FailureLog
from gen.operate.values import check_fields, initial_state
from gen.operate.walks import questions
from gen.operate.walks.choices import Choice
from gen.operate.walks.compiling import Compiled, compile_sketch
from gen.operate.walks.kept import kept_in_walk, limit_fields
from gen.operate.walks.questions import Chooser, Question
from gen.operate.walks.rule_watcher import Broken, Watcher
from gen.operate.walks.sketch import Fork, stand_in, unused
from gen.operate.walks.stepping import Cancel, Pause, Stepper, Stop, endless

_MOST_UNASKED = 5000


class Entered(NamedTuple):
    at: str  # the node's path


Happening = Entered | Broken | str  # a text is a remark


class Position(NamedTuple):
    run: Any  # of the graph that the walk is in, which may be a called one
    events: list[str]  # those that it accepts, and its timers
    within: str  # the path to that graph, such as `review[0]/`; empty at the top
    happened: list[Happening]  # since the last position, in order

    @property
    def at(self) -> str:
        return f"{self.within}{self.run.current}"


def prevents_walk(finding: Finding) -> bool:
    """A walk watches the user's rules, so a design that fails only those will do."""
    return finding.is_error and finding.user_rule is None


class Walk:
    def __init__(
        self,
        graph: Graph,
        texts: Mapping[str, str],
        callees: Mapping[str, Graph] | None = None,
    ) -> None:
        """`texts` are starting values. Those in `ignored` are asked about instead."""
        check_fields(texts, graph.fields)
        self.facts, self.compiled = analyse(graph, callees), self._compile(graph, texts)
        self.ignored = sorted(texts.keys() - self.compiled.sketch.kept.fields.keys())
        self._texts = {k: text for k, text in texts.items() if k not in self.ignored}

    def _compile(self, graph: Graph, texts: Mapping[str, str]) -> Compiled:
        return compile_sketch(graph, kept_in_walk(graph, texts))

    def positions(self, choose: Chooser) -> Iterator[Position]:
        """From the start, until the run ends or waits for an event that is not chosen."""
        return self.follow(Walker(self.facts, self.compiled, choose))

    def follow(self, walker: "Walker") -> Iterator[Position]:
        with FailureLog():
            try:
                yield from walker.walk("", self._texts, {})
            except Stop as stop:
                raise stop.args[0] from None


class Walker:
    """Walks one graph. It goes into a called graph only if that can wait."""

    stepper: Stepper

    def __init__(self, facts: Facts, compiled: Compiled, choose: Chooser) -> None:
        self.facts, self.choose = facts, choose
        self.sketch, self.module = compiled
        self.waiting = set(graphs_with(facts, lambda node: node.waits))
        nodes = [
            node for graph in facts.graphs.values() for node in graph.nodes.values()
        ]
        # The user's own words. A body's outcome avoids them, since it may go unsaid.
        self.taken = {x.name for x in nodes} | {
            row.event for node in nodes for row in node.rows if row.event
        }
        self.root = self  # only its graph is cancelled
        self.children: dict[str, Walker] = {}  # by call
        self.within = ""
        self.chosen: str | None = None
        self.unasked = 0  # bodies passed since the last question
        self.child_error: str | None = None  # "" if the graphs just walked succeeded

    def walk(
        self, within: str, texts: Mapping[str, str], values: Mapping[str, object]
    ) -> Generator[Position, None, Any]:
        """Returns the run as the walk left it."""
        self.begin(within)
        graph, module, stepper = self.facts.graph, self.module, self.stepper
        watcher = Watcher(graph, stepper)
        state = initial_state(texts, module, {**values, self.sketch.walker: self})
        move: Callable[[], None] | None = partial(stepper.start, state)
        fired: set[str] = set()  # groups whose deadline has passed since their entry
        while move is not None:
            is_paused = self._pauses(move)
            run, log = stepper.run, stepper.take_log()
            happened: list[Happening] = []
            for entry in log:
                if entry.kind == "entered":
                    happened.append(Entered(within + entry.value))
                    fired.intersection_update(graph.nodes[entry.value].groups)
                happened += self.remarks(entry.kind, entry.value)
                happened += watcher.see(entry)
            happened += watcher.rest(has_ended=run.status in ("done", "failed"))
            node, timers = graph.nodes[run.current], self.sketch.timers[run.current]
            spent = {event for event, edge in timers.items() if edge.group in fired}
            events = [event for event in module.events(run) if event not in spent]
            yield Position(run, events, within, happened)
            move = None
            try:
                if run.status == "ready" and not is_paused:
                    self._count_unasked(node.name)
                    if (yield from self._walk_calls(node, run)):
                        move = partial(self.work, node)
                elif events or (run.status == "waiting" and self.cancel_to()):
                    self.unasked = 0
                    move = self.wait(node, events, fired)
            except Cancel:
                move = self._cancel
        return run

    def begin(self, within: str) -> None:
        """A called graph's walker begins again for each call."""
        self.within = within
        self.stepper = Stepper(self.facts, self.sketch, self.module)

    def cancel_to(self) -> str | None:
        """Where a cancel would now lead, if it would move the run."""
        facts, frame = self.root.facts, self.root.stepper.frame
        edge = facts.cancel_edge(facts.graph.nodes[frame.current])
        return edge.to.name if edge and not frame.cancelled else None

    def _cancel(self) -> None:
        if self.root is not self:
            raise Cancel
        self.stepper.cancel()

    def _choose_or_cancel(self, question: Question) -> str | None:
        """Put a question of a body or a wait, with a cancel as one more option."""
        if (to := self.cancel_to()) is None:
            return self.choose(question)
        node, options, hints, default = question
        word = unused("cancel", {*self.taken, *options})
        hints += (f"{word}: to {to}",)
        chosen = self.choose(Question(node, [*options, word], hints, default))
        if chosen == word:
            raise Cancel
        return chosen

    def _pauses(self, move: Callable[[], None]) -> bool:
        try:
            try:
                move()
            except Cancel:
                self._cancel()
        except Pause:
            self.stepper.frame.status, self.stepper.frame.rejected = "ready", None
            return True
        return False

    def remarks(self, kind: str, value: Any) -> list[str]:
        """What to say of an entry in the log."""
        return [value] if kind == "note" else []

    def wait(
        self, node: Node, events: list[str], fired: set[str]
    ) -> Callable[[], None] | None:
        """The move that is chosen at a waiting node."""
        hints = tuple(
            f"{event}: to {edge.to.name} {time_of(edge.timer)}"
            for event, edge in self.sketch.timers[node.name].items()
            if edge.timer and event in events
        )
        event = self._choose_or_cancel(Question(self.within + node.name, events, hints))
        return None if event is None else partial(self.send, node, event, None, fired)

    def send(
        self, node: Node, event: str, values: dict[str, object] | None, fired: set[str]
    ) -> None:
        if (timer := self.sketch.timers[node.name].get(event)) is None:
            self.stepper.send(event, values)
        else:
            fired.update([timer.group] if timer.group else [])
            self.stepper.fire(event)

    def _count_unasked(self, node: str) -> None:
        self.unasked += 1
        if self.unasked > len(self.facts.graph.nodes) + _MOST_UNASKED:
            raise endless(node)

    def _walk_calls(self, node: Node, run: Any) -> Generator[Position, None, bool]:
        """Walk the node's called graphs in turn. False if the walk stops in one."""
        self.child_error = None
        for path, call in self._calls(node, run.state):
            values, hidden = self._inputs(node, call, run.state)
            if call.name not in self.children:
                graph = self.facts.callees[call.graph.name]
                facts = analyse(graph, self.facts.callees)
                kept = kept_in_walk(graph, values, hidden)
                child = self.walker_for(facts, compile_sketch(graph, kept))
                child.taken, child.root = self.taken, self.root
                self.children[call.name] = child
            child = self.children[call.name]
            values = {k: v for k, v in values.items() if k in child.sketch.kept.fields}
            try:
                ended = yield from child.walk(f"{self.within}{path}/", {}, values)
            except ValueError as refusal:  # its inputs break one of its rules
                if not child.sketch.graph.rules:
                    raise
                self.child_error = f"`{call.graph.name}` did not start: {refusal}"
                break
            if ended.status not in ("done", "failed"):
                return False
            self.child_error = ""
            if ended.status == "failed":
                self.child_error = f"`{call.graph.name}` ended at `{ended.current}`"
                break
        return True

    def walker_for(self, facts: Facts, compiled: Compiled) -> "Walker":
        """For a graph that this one calls."""
        return Walker(facts, compiled, self.choose)

    def _calls(self, node: Node, state: object) -> list[tuple[str, Call]]:
        """Those that can wait, by path. A list that the walk lacks has one item."""
        calls = [call for call in node.calls if call.graph.name in self.waiting]
        if isinstance(node.work, Each):
            items = range(len(getattr(state, node.work.field.name, [None])))
            return [(f"{node.name}[{i}]", call) for i in items for call in calls]
        if isinstance(node.work, Parallel):
            return [(f"{node.name}[{call.name}]", call) for call in calls]
        return [(node.name, call) for call in calls]

    def _inputs(
        self, node: Node, call: Call, state: object
    ) -> tuple[dict[str, object], set[str]]:
        """The inputs that are a constant or a field that the walk has, and the others."""
        known = set(self.sketch.kept.fields)
        if isinstance(node.work, Each):
            known.discard("item")
        values: dict[str, object] = {}
        for field, value in call.input:
            if isinstance(value.tree, ast.Name) and value.tree.id in known:
                values[field.name] = getattr(state, value.tree.id)
            elif isinstance(value.tree, ast.Constant):
                values[field.name] = value.tree.value
        hidden = {field.name for field, _ in call.input} - values.keys()
        for name in hidden & limit_fields(self.facts.callees[call.graph.name]):
            limit = f"`{name}`, a limit of `{call.graph.name}`"
            mend = "pass it a number, or a field that has a value at the start"
            raise CannotRun(f"a walk cannot work out {limit}: {mend}")
        return values, hidden

    def work(self, node: Node) -> None:
        self.stepper.work(partial(self._body, node))

    def note_if_skipped(self, node: Node) -> bool:
        """Whether the node is a step that its guard is about to skip."""
        guard = node.irreversible and node.irreversible.guard
        if not (guard and getattr(self.stepper.frame.state, guard.name)):
            return False
        self.stepper.note(
            f"`{node.name}` is skipped, since `{guard.name}` is already true"
        )
        return True

    def _body(self, node: Node) -> tuple[str | None, dict[str, object]]:
        if objection := self.stepper.objection():
            stopped = f"a real run would not call `{node.name}`, since {objection}"
            self.stepper.note(f"{stopped}; the walk goes on")
        choice, endings = self.ending(node)
        if choice.word in endings.wins:
            rows = node.rows if isinstance(node.exit, Goto) else ()
            goto = next((x.choice for x in rows if x.to.name == choice.word), None)
            return goto, dict(choice.values)
        routes, index = self.facts.error_edges(node), endings.fails.index(choice.word)
        catch = routes[index].catch if routes else None
        kind = stand_in(catch, index) if catch else RuntimeError
        raised = kind(self.child_error or "chosen in the walk")
        if node.irreversible:
            raise self.module.DidNotHappen(f"{kind.__name__}: {raised}") from raised
        raise raised

    def ending(self, node: Node) -> tuple[Choice, questions.Endings]:
        """How the node's work ends, out of all the ways that it could."""
        endings = questions.endings(self.facts, node, self.taken)
        routes, error = self.facts.error_edges(node), self.child_error
        # What called graphs did is settled, unless the node has other work too.
        walked = sum(call.graph.name in self.waiting for call in node.calls)
        settled = error == "" and walked == len(node.tasks)
        wins = [] if error else endings.wins
        may_fail = error or (self.offers_failure(routes) and not settled)
        fails = endings.fails if may_fail else []
        hints = tuple(f"{x}: to {edge.to.name}" for x, edge in zip(fails, routes))
        default = fails[-1] if fails and not wins else None
        default = wins[0] if len(wins) == 1 else default
        question = Question(self.within + node.name, wins + fails, hints, default)
        return Choice(self._ask(question, self._choose_or_cancel)), endings

    def offers_failure(self, routes: list[Edge]) -> bool:
        """With one route for every error, a body is taken to succeed."""
        return len(routes) > 1

    def _ask(self, question: Question, choose: Chooser) -> str:
        """Ask from inside a body or a condition, which cannot go on without an answer."""
        node, options = question.node, question.options
        if len(options) == 1:
            return options[0]
        try:
            chosen = choose(question)
        except Exception as error:  # noqa: BLE001 - `positions` raises it again
            raise Stop(error) from None
        if chosen is None and question.default is not None:
            return question.default
        self.unasked = 0
        if chosen is None or chosen not in options:
            choices = listing(options, "or", most=50)
            raise Stop(CannotRun(f"`{node}` needs a choice: {choices}"))
        return chosen

    def __getitem__(self, key: tuple[int, Callable[[], object] | None]) -> bool:
        """The sketch's conditions call this."""
        return self.holds(*self.sketch.rows[key[0]], key[1])

    def holds(self, fork: Fork, place: int, test: Callable[[], object] | None) -> bool:
        """Whether to take a row. One question settles a whole list of rows."""
        if place == 0:
            question = questions.which_row(self.within + fork.node, fork.rows)
            self.chosen = self._ask(question, self.choose)
        return questions.row_options(fork.rows)[place] == self.chosen
