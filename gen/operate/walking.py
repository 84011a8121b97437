"""Walking a design: its real limits and gates, with a chooser in place of its bodies."""

import ast
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack
from types import SimpleNamespace
from typing import Any, NamedTuple

from gen.analysis.facts import Facts, analyse
from gen.emit.called import graphs_with
from gen.emit.wording import time_of
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Call, Each, Goto, Node, Parallel
from gen.names import identifier, listing
from gen.operate import questions
from gen.operate.failures import FailureLog
from gen.operate.questions import Chooser, Question
from gen.operate.scratch import compiled
from gen.operate.sketch import Sketch, limit_fields, sketch, stand_in, unused
from gen.operate.values import check_fields, initial_state

_MOST_UNASKED = 5000


class Position(NamedTuple):
    run: Any  # of the graph that the walk is in, which may be a called one
    events: list[str]  # those that it accepts, and its timers
    within: str  # the path to that graph, such as `review[0]/`; empty at the top
    entered: list[str]  # the path of each node entered since the last position

    @property
    def at(self) -> str:
        return f"{self.within}{self.run.current}"


class Walk:
    def __init__(
        self,
        graph: Graph,
        texts: Mapping[str, str],
        callees: Mapping[str, Graph] | None = None,
    ) -> None:
        """`texts` are starting values. Those in `ignored` are asked about instead."""
        check_fields(texts, graph.fields)
        self._facts, self._sketch = analyse(graph, callees), sketch(graph, texts)
        self.ignored = sorted(texts.keys() - self._sketch.graph.fields.keys())
        self._texts = {k: text for k, text in texts.items() if k not in self.ignored}

    def positions(self, choose: Chooser) -> Iterator[Position]:
        """From the start, until the run ends or waits for an event that is not chosen."""
        with ExitStack() as exits, FailureLog():
            walker = _Walker(self._facts, self._sketch, choose, exits)
            try:
                yield from walker.walk("", self._texts, {})
            except _Stop as stop:
                raise stop.args[0] from None


class _Stop(BaseException):
    """Carries an error out of a body. The run would catch an ordinary `Exception`."""


class _Walker:
    """Walks one graph. It goes into a called graph only if that can wait."""

    def __init__(
        self, facts: Facts, sketched: Sketch, choose: Chooser, exits: ExitStack
    ) -> None:
        self.facts, self.sketch, self.choose, self.exits = (
            facts,
            sketched,
            choose,
            exits,
        )
        self.module = exits.enter_context(compiled(sketched.graph))
        self.waiting = graphs_with(facts, lambda node: node.waits)
        graphs = [facts.graph, *facts.callees.values()]
        nodes = [node for graph in graphs for node in graph.nodes.values()]
        # The user's own words. A body's outcome avoids them, since it may go unsaid.
        self.taken = {x.name for x in nodes} | {
            row.event for node in nodes for row in node.rows if row.event
        }
        self.children: dict[str, _Walker] = {}  # by call
        self.within = ""
        self.chosen: str | None = None
        self.unasked = 0  # bodies passed since the last question
        self.child_error: str | None = None  # "" if the graphs just walked succeeded

    def walk(
        self, within: str, texts: Mapping[str, str], values: Mapping[str, object]
    ) -> Generator[Position, None, Any]:
        """Returns the run as the walk left it."""
        graph, module, self.within = self.facts.graph, self.module, within
        bodies = {
            identifier(x.name): self._body(x)
            for x in graph.nodes.values()
            if x.has_body
        }
        more = {**values, self.sketch.walker: self}
        run = module.start(initial_state(texts, module, **more))
        shown = 0
        fired: set[str] = set()  # groups whose deadline has passed since their entry
        while True:
            entered, shown = run.visited[shown:], len(run.visited)
            fired.intersection_update(*(graph.nodes[name].groups for name in entered))
            timers = self.sketch.timers[run.current]
            spent = {event for event, edge in timers.items() if edge.group in fired}
            events = [event for event in module.events(run) if event not in spent]
            yield Position(run, events, within, [within + name for name in entered])
            if run.status == "ready":
                self._count_unasked(run.current)
                if not (yield from self._walk_calls(graph.nodes[run.current], run)):
                    return run
                run = next(module.stream(run, SimpleNamespace(**bodies)))
                continue
            self.unasked = 0
            hints = tuple(
                f"{event}: to {edge.to.name} {time_of(edge.timer)}"
                for event, edge in timers.items()
                if edge.timer and event in events
            )
            question = Question(within + run.current, events, hints)
            if not events or (event := self.choose(question)) is None:
                return run
            if event in timers and (group := timers[event].group):
                fired.add(group)
            run = module.step(run, event)

    def _count_unasked(self, node: str) -> None:
        self.unasked += 1
        if self.unasked > len(self.facts.graph.nodes) + _MOST_UNASKED:
            raise CannotRun(f"the walk loops through `{node}` with no choice")

    def _walk_calls(self, node: Node, run: Any) -> Generator[Position, None, bool]:
        """Walk the node's called graphs in turn. False if the walk stops in one."""
        self.child_error = None
        for path, call in self._calls(node, run.state):
            values, hidden = self._inputs(node, call, run.state)
            if call.name not in self.children:
                graph = self.facts.callees[call.graph.name]
                facts = analyse(graph, self.facts.callees)
                sketched = sketch(graph, values, hidden)
                child = _Walker(facts, sketched, self.choose, self.exits)
                child.taken, self.children[call.name] = self.taken, child
            child = self.children[call.name]
            values = {k: v for k, v in values.items() if k in child.sketch.graph.fields}
            ended = yield from child.walk(f"{self.within}{path}/", {}, values)
            if ended.status not in ("done", "failed"):
                return False
            self.child_error = ""
            if ended.status == "failed":
                self.child_error = f"`{call.graph.name}` ended at `{ended.current}`"
                break
        return True

    def _calls(self, node: Node, state: object) -> list[tuple[str, Call]]:
        """Those that can wait, by path. A list that the walk lacks has one item."""
        calls = [x for x in node.tasks if isinstance(x, Call)]
        calls = [call for call in calls if call.graph.name in self.waiting]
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
        known = set(self.sketch.graph.fields)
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

    def _body(self, node: Node) -> Any:
        routes = self.facts.error_edges(node)
        goto = [x.to.name for x in node.rows] if isinstance(node.exit, Goto) else []
        # With one route for every error, there is nothing to choose between.
        failures = questions.failure_options(routes, self.taken) if routes[1:] else []
        ok = unused("ok", {*self.taken, *failures})

        def body(*_: object) -> Any:
            error = self.child_error
            # What called graphs did is settled, unless the node has other work too.
            calls = (x for x in node.tasks if isinstance(x, Call))
            walked = sum(call.graph.name in self.waiting for call in calls)
            settled = error == "" and walked == len(node.tasks)
            wins = [] if error else goto or [ok]
            fails = [] if settled else failures
            hints = tuple(f"{x}: to {edge.to.name}" for x, edge in zip(fails, routes))
            default = fails[-1] if fails and not wins else None
            default = wins[0] if len(wins) == 1 else default
            question = Question(self.within + node.name, wins + fails, hints, default)
            chosen = self.ask(question) if question.options else None
            if chosen in wins:
                return self.module.Command(goto=chosen) if goto else None
            index = fails.index(chosen) if chosen else -1
            catch = routes[index].catch if chosen else None
            kind = stand_in(catch, index) if catch else RuntimeError
            raised = kind(error or "chosen in the walk")
            if node.irreversible:
                raise self.module.DidNotHappen(f"{kind.__name__}: {raised}") from raised
            raise raised

        return body

    def ask(self, question: Question) -> str:
        """Ask from inside a body or a condition, which cannot go on without an answer."""
        node, options = question.node, question.options
        if len(options) == 1:
            return options[0]
        try:
            chosen = self.choose(question)
        except Exception as error:  # noqa: BLE001 - `positions` raises it again
            raise _Stop(error) from None
        if chosen is None and question.default is not None:
            return question.default
        self.unasked = 0
        if chosen is None or chosen not in options:
            choices = listing(options, "or", most=50)
            raise _Stop(CannotRun(f"`{node}` needs a choice: {choices}"))
        return chosen

    def __getitem__(self, index: int) -> bool:
        """Whether a row's condition holds. One question settles a whole list of rows."""
        node, rivals, row = self.sketch.rows[index]
        if row is rivals[0]:
            self.chosen = self.ask(questions.which_row(self.within + node, rivals))
        return questions.row_options(rivals)[rivals.index(row)] == self.chosen
