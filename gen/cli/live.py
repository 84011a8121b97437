"""A graph's generated code and the user's bodies, loaded and ready to be driven."""

import asyncio
import inspect
import logging
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gen.cli.common import say
from gen.cli.printers import require_passed
from gen.emit import emit_code
from gen.errors import CannotRun
from gen.operate.importing import import_graph, import_nodes, place_of
from gen.project.output import compare
from gen.project.settings import Settings
from gen.project.specs import Project


class _NoBodies:
    """Stands in for the bodies in a command that calls none."""

    def __getattr__(self, name: str) -> "_NoBodies":
        # `inspect` looks for these, and would follow them without end.
        if name.startswith("__") or name == "_partialmethod":
            raise AttributeError(name)
        return self

    def __call__(self, *args: object) -> None:
        raise AssertionError("no body is called without --nodes")


class _Places(logging.Handler):
    """Remembers where the latest failure was raised, in place of printing its traceback."""

    latest = ""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self.latest = place_of(error) if error else ""


class Live:
    def __init__(
        self, project: Project, settings: Settings, out: Path | None, nodes: str | None
    ) -> None:
        self.graph = require_passed(project).asked[0].graph
        settings = settings._replace(out=out or settings.out)
        place = ["-o", str(out)] if out else []
        _refuse_stale(project, settings.out, [self.graph.source.path, *place])
        has_bodies = any(node.has_body for node in self.graph.nodes.values())
        self.can_advance = nodes is not None or not has_bodies
        self.options = ["--spec", self.graph.source.path, *place]
        self.options += ["--nodes", nodes] if nodes else []
        self.bodies = _NoBodies() if nodes is None else import_nodes(nodes, settings)
        self.module: Any = import_graph(self.graph.name, settings)
        self.places = _Places()
        self._loop = asyncio.Runner()

    def connect(self, db: Path, tracebacks: bool) -> None:
        if not tracebacks:
            logging.getLogger("gen").addHandler(self.places)
        self.options = ["--db", str(db), *self.options]
        try:
            self._runner = self.module.Runner(self.bodies, db)
        except TypeError:  # a body is async, or is missing
            try:
                self._runner = self.module.AsyncRunner(self.bodies, db)
            except TypeError as error:
                raise CannotRun(f"--nodes: {error}") from None

    def call(self, method: str, *args: object, **keywords: object) -> Any:
        """A method of the runner, whichever of the two it is."""
        result = getattr(self._runner, method)(*args, **keywords)
        return self._loop.run(result) if inspect.iscoroutine(result) else result

    def stream(self, id: str) -> Iterator[Any]:
        runs = self._runner.stream(id)
        if not inspect.isasyncgen(runs):
            yield from runs
            return

        async def following() -> Any:
            return await anext(runs, None)

        while (run := self._loop.run(following())) is not None:
            yield run

    def close(self) -> None:
        self._loop.close()

    def command(self, verb: str, names: list[str], *flags: str) -> str:
        """A `gen runs` command line that carries this one's options."""
        options = [*flags, *self.options]
        if not self.can_advance:
            options += ["--nodes", "MODULE:OBJECT"]
        dashed = any(name.startswith("-") for name in names)
        words = [*options, "--", *names] if dashed else [*names, *options]
        return shlex.join(["gen", "runs", verb, *words])


def _refuse_stale(project: Project, out: Path, words: list[str]) -> None:
    code = emit_code(project.verdicts)
    stale = [c for c in compare(out, code, lambda _: False) if c.kind != "orphaned"]
    if stale:
        first = stale[-1]
        say(f"The generated code is stale: {first.path} is {first.kind}.", err=True)
        say(f"To mend, run: {shlex.join(['gen', 'build', *words])}", err=True)
        sys.exit(1)
