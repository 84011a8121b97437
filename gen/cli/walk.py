"""`gen run` without `--nodes`: the real limits and gates, and a person for the bodies."""

import importlib
import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from gen.analysis.facts import analyse
from gen.cli.asking import Answers, initial_state
from gen.cli.common import say
from gen.emit import shared_files
from gen.emit.python.module import python
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Goto, Node, Row
from gen.names import identifier, listing, printable
from gen.operate.sketch import Sketch, sketch
from gen.project.output import write_all

_PACKAGE = "_gen_walk"
_NO_ROW = "none"
_MOST_UNASKED = 5000


class _Stop(BaseException):
    """Ends the walk from inside a body, where an `Exception` would be its failure."""


class _Walker:
    def __init__(self, sketched: Sketch, answers: Answers) -> None:
        self.rows, self.answers = sketched.rows, answers
        self.chosen: str | None = None
        self.unasked = 0  # bodies passed since the last question

    def choose(self, node: str, options: list[str]) -> str:
        if len(options) == 1:
            return options[0]
        self.unasked = 0
        try:
            chosen = self.answers.choose(node, options)
        except CannotRun as error:
            raise _Stop(str(error)) from None
        if chosen is None:
            raise _Stop(f"`{node}` needs a choice: {listing(options, 'or', most=50)}")
        return chosen

    def __getitem__(self, index: int) -> bool:
        """Whether a row's condition holds. The first row of a list asks for them all."""
        node, rivals, row = self.rows[index]
        if row is rivals[0]:
            self._explain(rivals)
            options = list(dict.fromkeys(rival.to.name for rival in rivals))
            self.chosen = self.choose(node, options + [_NO_ROW] * bool(rivals[-1].when))
        return row.to.name == self.chosen

    def _explain(self, rows: tuple[Row, ...]) -> None:
        for row in rows if self.answers.may_ask else ():
            test = f"if {row.when.text}" if row.when else "otherwise"
            say(printable(f"  {row.to.name} {test}"))


def walk(
    graph: Graph, texts: Mapping[str, str], answers: Answers, as_json: bool
) -> None:
    sketched = sketch(graph, texts)
    walker = _Walker(sketched, answers)
    known = {
        name: text for name, text in texts.items() if name in sketched.graph.fields
    }
    for name in sorted(texts.keys() - known.keys()):
        say(f"note: a walk keeps no value for `{name}`, and asks instead", err=True)
    with tempfile.TemporaryDirectory() as folder:
        module = _compile(sketched.graph, Path(folder))
        state = initial_state(known, module, **{sketched.walker: walker})
        try:
            run = _walk(graph, module, module.start(state), walker, as_json)
        except _Stop as stop:
            raise CannotRun(str(stop)) from None
    events = module.events(run)
    if as_json:
        shown = {
            key: getattr(run, key) for key in ("status", "current", "visited", "error")
        }
        say(json.dumps({"graph": graph.name, **shown, "events": events}))
        return
    say(
        printable(
            f"{run.status} at {run.current}{f': {run.error}' if run.error else ''}"
        )
    )
    say(printable(f"path: {' -> '.join(run.visited)}"))
    if events:
        say(printable(f"It accepts {listing(events, 'or', most=50)}."))
    answers.report_unused()


def _compile(graph: Graph, folder: Path) -> ModuleType:
    files = shared_files() | {"graph.py": python(analyse(graph))}
    write_all({folder / _PACKAGE / name: text.encode() for name, text in files.items()})
    sys.path.insert(0, str(folder))
    return importlib.import_module(f"{_PACKAGE}.graph")


def _walk(graph: Graph, module: Any, run: Any, walker: _Walker, quiet: bool) -> Any:
    def body(node: Node) -> Any:
        def choose(*_: object) -> Any:
            targets = [row.to.name for row in node.rows]
            return module.Command(goto=walker.choose(node.name, targets))

        return choose if isinstance(node.exit, Goto) else lambda *_: None

    bodies = {identifier(n.name): body(n) for n in graph.nodes.values() if n.has_body}
    nodes, shown = SimpleNamespace(**bodies), 0
    while True:
        for name in () if quiet else run.visited[shown:]:
            say(printable(f"-> {name}"))
        shown = len(run.visited)
        if run.status == "ready":
            walker.unasked += 1
            if walker.unasked > len(graph.nodes) + _MOST_UNASKED:
                raise _Stop(f"the walk loops through `{run.current}` with no choice")
            run = next(module.stream(run, nodes))
            continue
        walker.unasked = 0
        events = module.events(run)
        if not events or (event := walker.answers.choose(run.current, events)) is None:
            return run
        run = module.step(run, event)
        if run.rejected and not quiet:
            say(printable(str(run.rejected)))
