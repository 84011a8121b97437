"""Showing a saved run in the terminal: its steps, its gates and how to go on."""

import json
import logging
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import click

from gen.cli.asking import Answers
from gen.cli.common import let_ctrl_c_kill, say
from gen.cli.generated import load_code
from gen.cli.printers import padded
from gen.cli.records import write_in_words
from gen.cli.waits import Commands, show_lines, show_values_taken, show_wait, show_waits
from gen.errors import INTERRUPTED, CannotRun
from gen.names import printable
from gen.operate.failures import LOGGER
from gen.operate.importing import place_of
from gen.operate.running.loading import LoadedGraph, OutputFolder
from gen.operate.running.operator import Operator, Run, Step, Wait
from gen.operate.stored.runs import Db
from gen.operate.stored.waits import OpenWait, Value, earliest
from gen.project.specs import Project

_RUN_KEYS = ("id", "graph", "status", "current", "version", "visited", "state")


class Options(NamedTuple):
    db: Db
    nodes: str | None
    out: Path | None
    as_json: bool
    tracebacks: bool
    by: str | None = None


def operate(
    folder: OutputFolder,
    project: Project,
    first: Callable[[Operator], Run],
    answers: Answers,
    options: Options,
    cancels: bool = False,
) -> None:
    """Make a first change, drive on as far as the answers go, report, and exit."""
    # With --json, what the user's code prints must not get into it.
    with (
        redirect_stdout(sys.stderr) if options.as_json else nullcontext(),
        Operator(_load(folder, project, options), options.db, options.by) as operator,
    ):
        console, run = _Console(operator, answers, options), first(operator)
        if run.status == "cancelled" and not operator.fits(run.id):
            return console.report_unfit(run)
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
    if cancels and run.status == "running" and not options.as_json:
        say("Its driver will cancel it, at the latest when that node ends.")
    if stopped:
        raise stopped
    answers.report_unused()
    # A cancel that leads to a failure terminal has done what was asked.
    has_failed = run.status == "failed" and (console.has_erred or not cancels)
    sys.exit(1 if run.rejected or has_failed or run.status == "in_doubt" else 0)


def _load(folder: OutputFolder, project: Project, options: Options) -> LoadedGraph:
    loaded = load_code(folder, project, options.out, options.nodes)
    # If the user's code has set up logging, tracebacks already go there.
    if options.tracebacks and not LOGGER.hasHandlers():
        LOGGER.addHandler(logging.StreamHandler())
    return loaded


def _after_ctrl_c(operator: Operator, id: str) -> Run:
    """The run, once no thread is left inside an irreversible body."""
    let_ctrl_c_kill()
    say("\nInterrupted.")
    if (run := operator.get(id)).status == "running":
        say(printable(f"Waiting for `{run.current}`. Ctrl-C again ends it at once."))
    return operator.wait_while_running(id)


class _Console:
    def __init__(self, operator: Operator, answers: Answers, options: Options) -> None:
        self.operator, self.answers, self.options = operator, answers, options
        self.has_erred = False  # a body that this command called has failed
        self.steps: list[dict[str, object]] = []  # for --json
        self.shown: tuple[str, int] | None = None  # the wait and version on the screen

    def drive(self, run: Run) -> Run:
        if run.rejected:
            return run
        while True:
            for wait in self.operator.waits(run):
                if wait.status == "ready":  # `advance` will sleep through its backoff
                    self._show_wait(wait, run)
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
        self.has_erred |= bool(step.error)
        if step.kind == "pause":
            return
        if self.options.as_json:
            data = {"node": node, "seconds": seconds, "writes": writes}
            self.steps.append(data | {"kind": step.kind})
            return
        words = "  ".join(
            write_in_words(k, step.added.get(k, x), k in step.added)
            for k, x in writes.items()
        )
        name = click.style(padded(printable(node), 16), bold=True)
        took = "time is up" if step.kind == "timer" else f"{seconds * 1000:7.1f} ms"
        say(f"{name} {took}  {printable(words)}".rstrip())
        if step.error:
            say(click.style(f"  {printable(step.error)}", fg="red"))

    def _show_wait(self, wait: OpenWait, run: Run) -> None:
        """Unless it is on the screen, or there is only its node's name to say."""
        plain = not (wait.covered or wait.due_at or wait.is_called)
        if not (plain or self.options.as_json or self.shown == (wait.at, run.version)):
            self.shown = wait.at, run.version
            show_wait(wait)

    def _ask(self, run: Run) -> Run | None:
        """The run after the event that the user chooses, or None if they choose none."""
        waits = {wait.at: wait for wait in self.operator.waits(run) if wait.events}
        if not waits or not (self.answers.may_ask or self.answers.script):
            return None
        at = next(iter(waits))
        if len(waits) > 1:
            at = self.answers.choose("which wait", list(waits), at) or at
        wait = waits[at]
        self._show_wait(wait, run)
        events = wait.events or {}
        if (event := self.answers.choose(at, list(events))) is None:
            return None
        texts: dict[str, str] = {}
        for value in events[event] if self.answers.may_ask else ():
            if (text := self._ask_value(wait, event, value)) is None:
                return None
            texts |= {value.name: text} if text else {}
        return self.operator.send(run.id, event, texts, Wait(at, run.version))

    def _ask_value(self, wait: OpenWait, event: str, value: Value) -> str | None:
        """Text that its type accepts; empty to leave it out; None if the input ends."""
        hint = "empty to keep it"
        if field := value.declared:
            default = field.default and json.dumps(field.default.value)
            hint = f"{field.type}, empty for {default}" if default else str(field.type)
        while (text := self.answers.line(f"  {value.name} ({hint}): ")) is not None:
            try:
                if text:
                    self.operator.parse(wait, event, {value.name: text})
                elif value.is_required:
                    raise CannotRun(f"`{event}` needs `{value.name}`")
                return text
            except CannotRun as error:
                say(printable(f"  {error}"))
        return None

    def _commands(self, run: Run) -> Commands:
        """They carry this command's options."""
        options, spec = self.options, self.operator.graph.source.path
        words = ["--db", str(options.db), "--spec", spec]
        words += ["-o", str(options.out)] if options.out else []
        if options.nodes or not self.operator.can_advance:
            words += ["--nodes", options.nodes or "MODULE:OBJECT"]
        return Commands(run.id, run.version, words)

    def report_unfit(self, run: Run) -> None:
        """Of a run that does not fit the spec, only its outline can be read."""
        if self.options.as_json:
            keys = ("id", "status", "current", "version")
            say(json.dumps({key: getattr(run, key) for key in keys}))
        else:
            why = "It does not fit the spec, so no `on_cancel` applies."
            say(printable(f"Run {run.id} is cancelled at {run.current}. {why}"))

    def report(self, run: Run) -> None:
        waits, commands = self.operator.waits(run), self._commands(run)
        lines = commands.all(run.status, waits)
        if self.options.as_json:
            data, due = self.operator.data(run), earliest(waits)
            more = {
                "error": run.error,
                "rejected": run.rejected and run.rejected._asdict(),
                "events": list(self.operator.events(run)),
                "covered": self.operator.covered(run),
                "due_at": due and due.isoformat(),
                "waits": [x.data() | {"commands": commands.answers(x)} for x in waits],
                "steps": self.steps,
                "commands": lines,
            }
            say(json.dumps({key: data[key] for key in _RUN_KEYS} | more))
            return
        if run.rejected:
            say(click.style(printable(str(run.rejected)), fg="red"))
        if len(waits) == 1:
            self._show_wait(waits[0], run)
        error = f": {run.error}" if run.error else ""
        say(printable(f"Run {run.id} is {run.status} at {run.current}{error}"))
        if waits[1:]:
            say(f"It is saved, and has {len(waits)} waits.")
            show_waits(run.status, waits, commands)
        elif lines:
            say("It is saved. To go on, run " + ("one of:" if lines[1:] else "this:"))
            show_lines(lines)
            show_values_taken(waits)
