"""Showing a saved run in the terminal: its steps, its gates and how to go on."""

import json
import logging
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import click

from gen.cli.asking import Answers
from gen.cli.common import say
from gen.cli.printers import padded, require_passed
from gen.errors import INTERRUPTED, CannotRun
from gen.names import printable
from gen.operate.failures import LOGGER
from gen.operate.importing import place_of
from gen.operate.loading import LoadedGraph, OutputFolder, StaleCode
from gen.operate.operator import Operator, Run, Step, Wait
from gen.operate.values import parse_values
from gen.project.specs import Project

_LONGEST_WRITE = 70
_RUN_KEYS = ("id", "graph", "status", "current", "version", "visited", "state", "error")


class Options(NamedTuple):
    db: Path
    nodes: str | None
    out: Path | None
    as_json: bool
    tracebacks: bool

    @property
    def out_words(self) -> list[str]:
        return ["-o", str(self.out)] if self.out else []


def operate(
    folder: OutputFolder,
    project: Project,
    first: Callable[[Operator], Run],
    answers: Answers,
    options: Options,
) -> None:
    """Make a first change, drive on as far as the answers go, report, and exit."""
    # With --json, what the user's code prints must not get into it.
    with (
        redirect_stdout(sys.stderr) if options.as_json else nullcontext(),
        Operator(_load(folder, project, options), options.db) as operator,
    ):
        console, run = _Console(operator, answers, options), first(operator)
        stopped: BaseException | None = None
        try:
            run = console.drive(run)
        except KeyboardInterrupt:
            run, stopped = _after_ctrl_c(operator, run.id), SystemExit(INTERRUPTED)
        except SystemExit as stop:
            say(f"A body exited{place_of(stop)}.")
            run, stopped = operator.get(run.id), SystemExit(1)
        except CannotRun as error:
            run, stopped = operator.get(run.id), error
    console.report(run)
    if stopped:
        raise stopped
    answers.report_unused()
    sys.exit(1 if run.rejected or run.status in ("failed", "in_doubt") else 0)


def _load(folder: OutputFolder, project: Project, options: Options) -> LoadedGraph:
    try:
        loaded = folder.load(require_passed(project), options.nodes)
    except StaleCode as error:
        build = ["gen", "build", project.asked[0].graph.source.path, *options.out_words]
        say(f"{error}\nTo mend, run: {shlex.join(build)}", err=True)
        sys.exit(1)
    # If the user's code has set up logging, tracebacks already go there.
    if options.tracebacks and not LOGGER.hasHandlers():
        LOGGER.addHandler(logging.StreamHandler())
    return loaded


def _after_ctrl_c(operator: Operator, id: str) -> Run:
    """The run, once no thread is left inside an irreversible body."""
    # A second Ctrl-C kills the process, which is safe because the run is saved.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    say("\nInterrupted.")
    if (run := operator.get(id)).status == "running":
        say(printable(f"Waiting for `{run.current}`. Ctrl-C again ends it at once."))
    return operator.wait_while_running(id)


def show_value(name: str, value: object) -> None:
    """A field in full: a person must see all of what they approve."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    lines = [printable(line) for line in text.split("\n")]
    say(
        f"  {name}: {lines[0]}"
        if not lines[1:]
        else "\n    ".join([f"  {name}:", *lines])
    )


class _Console:
    def __init__(self, operator: Operator, answers: Answers, options: Options) -> None:
        self.operator, self.answers, self.options = operator, answers, options
        self.steps: list[dict[str, object]] = []  # for --json
        self.shown: int | None = None  # the version whose gate is on the screen

    def drive(self, run: Run) -> Run:
        if run.rejected:
            return run
        while True:
            for step in self.operator.advance(run):
                self._show_step(step)
                run = step.run
            if run.status != "waiting" or (sent := self._ask(run)) is None:
                return run
            run = sent
            if run.rejected:
                if self.answers.script is not None:
                    return run
                say(printable(str(run.rejected)))
                run = self.operator.get(run.id)

    def _show_step(self, step: Step) -> None:
        node, seconds, writes = step.node, step.seconds, step.writes
        if self.options.as_json:
            self.steps.append({"node": node, "seconds": seconds, "writes": writes})
            return
        words = "  ".join(_write_in_words(step, name) for name in writes)
        name = click.style(padded(printable(node), 16), bold=True)
        say(f"{name} {seconds * 1000:7.1f} ms  {printable(words)}".rstrip())
        if step.error:
            say(click.style(f"  {printable(step.error)}", fg="red"))

    def _show_gate(self, run: Run) -> None:
        if self.shown == run.version or self.options.as_json:
            return
        if covered := self.operator.covered(run):
            self.shown = run.version
            say(
                click.style(printable(f"{run.current} asks you to approve:"), bold=True)
            )
            for name, value in covered.items():
                show_value(name, value)

    def _ask(self, run: Run) -> Run | None:
        """The run after the event that the user chooses, or None if they choose none."""
        self._show_gate(run)
        events = self.operator.events(run)
        event = self.answers.choose(run.current, list(events))
        if event is None:
            return None
        texts: dict[str, str] = {}
        for name in events[event]:
            while text := self.answers.line(f"  {name} (empty to keep it): "):
                try:
                    parse_values({name: text}, self.operator.module)
                    texts[name] = text
                    break
                except CannotRun as error:
                    say(printable(f"  {error}"))
            if text is None and self.answers.may_ask:
                return None
        return self.operator.send(run.id, event, texts, Wait(run.current, run.version))

    def _command(self, verb: str, names: list[str], *flags: str) -> str:
        """A `gen runs` command line that carries this one's options."""
        options, spec = self.options, self.operator.graph.source.path
        rest = [*flags, "--db", str(options.db), "--spec", spec, *options.out_words]
        if options.nodes or not self.operator.can_advance:
            rest += ["--nodes", options.nodes or "MODULE:OBJECT"]
        dashed = any(name.startswith("-") for name in names)
        words = [*rest, "--", *names] if dashed else [*names, *rest]
        return shlex.join(["gen", "runs", verb, *words])

    def _next_commands(self, run: Run) -> list[str]:
        version, events = ("--version", str(run.version)), self.operator.events(run)
        if run.status == "in_doubt":
            forms = (["--happened"], ["--not-happened"], ["--not-happened", "--retry"])
            return [
                self._command("resolve", [run.id], *flags, *version) for flags in forms
            ]
        if run.status in ("ready", "running"):
            return [self._command("resume", [run.id])]
        return [self._command("send", [run.id, event], *version) for event in events]

    def report(self, run: Run) -> None:
        commands, events = self._next_commands(run), self.operator.events(run)
        if self.options.as_json:
            data = self.operator.data(run)
            more = {
                "rejected": run.rejected and run.rejected._asdict(),
                "events": list(events),
                "covered": self.operator.covered(run),
                "steps": self.steps,
                "commands": commands,
            }
            say(json.dumps({key: data[key] for key in _RUN_KEYS} | more))
            return
        if run.rejected:
            say(click.style(printable(str(run.rejected)), fg="red"))
        self._show_gate(run)
        error = f": {run.error}" if run.error else ""
        say(printable(f"Run {run.id} is {run.status} at {run.current}{error}"))
        if commands:
            say(
                "It is saved. To go on, run " + ("one of:" if commands[1:] else "this:")
            )
        for line in commands:
            say(f"  {printable(line)}")
        for event, fields in events.items():
            if sets := [f"--set {name}=VALUE" for name in fields]:
                say(printable(f"`{event}` also takes {' '.join(sets)}"))


def _write_in_words(step: Step, name: str) -> str:
    sign = "+=" if name in step.added else "="
    text = json.dumps(step.added.get(name, step.writes[name]), ensure_ascii=False)
    return f"{name}{sign}{text[:_LONGEST_WRITE]}{'...' * (len(text) > _LONGEST_WRITE)}"
