"""Walking a design: its real limits and gates, with a chooser in place of its bodies."""

import importlib.util
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from gen.analysis.facts import analyse
from gen.emit import shared_files
from gen.emit.python.module import python
from gen.emit.runtime import features_used_in
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Goto, Node, Row
from gen.names import identifier, listing
from gen.operate.failures import FailureLog
from gen.operate.sketch import Sketch, sketch
from gen.operate.values import check_fields, initial_state
from gen.project.writing import write_all

_NO_ROW = "none"
_MOST_UNASKED = 5000


class Question(NamedTuple):
    node: str
    options: list[str]  # events, or nodes to go to
    rows: tuple[Row, ...] = ()  # the conditions that the answer decides, if any


# Gives one of the options, or None if it has no answer.
Chooser = Callable[[Question], str | None]


class Position(NamedTuple):
    run: Any
    events: list[str]  # those that it accepts


class Walk:
    def __init__(self, graph: Graph, texts: Mapping[str, str]) -> None:
        """`texts` are starting values. Those in `ignored` are asked about instead."""
        check_fields(texts, graph.fields)
        self._graph, self._sketch = graph, sketch(graph, texts)
        self.ignored = sorted(texts.keys() - self._sketch.graph.fields.keys())
        self._texts = {k: text for k, text in texts.items() if k not in self.ignored}

    def positions(self, choose: Chooser) -> Iterator[Position]:
        """From the start, until the run ends or waits for an event that is not chosen."""
        walker = _Walker(self._sketch, choose)
        with _compiled(self._sketch.graph) as module, FailureLog():
            state = initial_state(self._texts, module, **{self._sketch.walker: walker})
            try:
                yield from walker.walk(self._graph, module, state)
            except _Stop as stop:
                raise stop.args[0] from None


class _Stop(BaseException):
    """Carries an error out of a body. The run would catch an ordinary `Exception`."""


class _Walker:
    def __init__(self, sketched: Sketch, choose: Chooser) -> None:
        self.rows, self.choose = sketched.rows, choose
        self.chosen: str | None = None
        self.unasked = 0  # bodies passed since the last question

    def walk(self, graph: Graph, module: Any, state: object) -> Iterator[Position]:
        def body(node: Node) -> Any:
            def goto(*_: object) -> Any:
                targets = [row.to.name for row in node.rows]
                return module.Command(goto=self.ask(Question(node.name, targets)))

            return goto if isinstance(node.exit, Goto) else lambda *_: None

        bodies = {
            identifier(n.name): body(n) for n in graph.nodes.values() if n.has_body
        }
        nodes, run = SimpleNamespace(**bodies), module.start(state)
        while True:
            events = list(module.events(run))
            yield Position(run, events)
            if run.status == "ready":
                self.unasked += 1
                if self.unasked > len(graph.nodes) + _MOST_UNASKED:
                    raise CannotRun(
                        f"the walk loops through `{run.current}` with no choice"
                    )
                run = next(module.stream(run, nodes))
                continue
            self.unasked = 0
            if (
                not events
                or (event := self.choose(Question(run.current, events))) is None
            ):
                return
            run = module.step(run, event)

    def ask(self, question: Question) -> str:
        """Ask from inside a body or a condition, which cannot go on without an answer."""
        node, options, _ = question
        if len(options) == 1:
            return options[0]
        self.unasked = 0
        try:
            chosen = self.choose(question)
        except Exception as error:  # noqa: BLE001 - `positions` raises it again
            raise _Stop(error) from None
        if chosen is None or chosen not in options:
            choices = listing(options, "or", most=50)
            raise _Stop(CannotRun(f"`{node}` needs a choice: {choices}"))
        return chosen

    def __getitem__(self, index: int) -> bool:
        """Whether a row's condition holds. One question settles a whole list of rows."""
        node, rivals, row = self.rows[index]
        if row is rivals[0]:
            options = list(dict.fromkeys(rival.to.name for rival in rivals))
            options += [_NO_ROW] * bool(rivals[-1].when)
            self.chosen = self.ask(Question(node, options, rivals))
        return row.to.name == self.chosen


@contextmanager
def _compiled(graph: Graph) -> Iterator[Any]:
    """The graph's module, in a temporary package with a name of its own."""
    files = {"graph.py": python(analyse(graph))}
    files |= shared_files(features_used_in(files))
    with tempfile.TemporaryDirectory(prefix="_gen_walk_") as folder:
        write_all({Path(folder, name): text.encode() for name, text in files.items()})
        package = Path(folder).name
        spec = importlib.util.spec_from_file_location(
            package, Path(folder, "__init__.py")
        )
        assert spec is not None
        sys.modules[package] = importlib.util.module_from_spec(spec)
        try:
            yield importlib.import_module(f"{package}.graph")
        finally:
            for name in list(sys.modules):
                if name.partition(".")[0] == package:
                    del sys.modules[name]
