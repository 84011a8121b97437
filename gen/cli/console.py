"""Driving a saved run in front of the user: its nodes, its gates and how to go on."""

import json
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import click

from gen.cli.asking import Answers, parse_values
from gen.cli.common import say
from gen.cli.live import Live
from gen.cli.printers import padded
from gen.errors import INTERRUPTED, CannotRun
from gen.names import printable
from gen.operate.importing import place_of

_LONGEST_WRITE = 70


def operate(
    live: Live,
    db: Path,
    first: Callable[[], Any],
    answers: Answers,
    as_json: bool,
    tracebacks: bool,
) -> None:
    """Make a first change, drive on as far as the answers go, report, and exit."""
    console = _Console(live, answers, as_json)
    # With --json, what the bodies print must not get into it.
    with redirect_stdout(sys.stderr) if as_json else nullcontext(), closing(live):
        live.connect(db, tracebacks)
        run = first()
        stopped: BaseException | None = None
        try:
            run = console.drive(run)
        except KeyboardInterrupt:
            run, stopped = _wind_down(live, run.id), SystemExit(INTERRUPTED)
        except SystemExit as stop:
            say(f"A body exited{place_of(stop)}.")
            run, stopped = live.call("get", run.id), SystemExit(1)
        except CannotRun as error:
            run, stopped = live.call("get", run.id), error
    console.report(run)
    if stopped:
        raise stopped
    answers.report_unused()
    sys.exit(1 if run.rejected or run.status in ("failed", "in_doubt") else 0)


def _wind_down(live: Live, id: str) -> Any:
    """The run after Ctrl-C, once no thread is left inside an irreversible body."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a saved run survives a sudden end
    say("\nInterrupted.")
    run = live.call("get", id)
    if run.status == "running":
        say(printable(f"Waiting for `{run.current}`. Ctrl-C again ends it at once."))
    while run.status == "running":
        time.sleep(0.05)
        run = live.call("get", id)
    return run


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
    def __init__(self, live: Live, answers: Answers, as_json: bool) -> None:
        self.live, self.answers, self.as_json = live, answers, as_json
        self.steps: list[dict[str, object]] = []
        self.shown: int | None = None  # the version whose gate is on the screen

    def drive(self, run: Any) -> Any:
        if run.rejected:
            return run
        while True:
            if run.status == "ready" and self.live.can_advance:
                run = self._advance(run)
            if run.status != "waiting" or (sent := self._ask(run)) is None:
                return run
            run = sent
            if run.rejected:
                if self.answers.script is not None:
                    return run
                say(printable(str(run.rejected)))
                run = self.live.call("get", run.id)

    def _advance(self, run: Any) -> Any:
        state, began = self._data(run)["state"], time.perf_counter()
        for later in self.live.stream(run.id):
            seconds, now = time.perf_counter() - began, self._data(later)["state"]
            writes = {
                name: value for name, value in now.items() if value != state[name]
            }
            self.steps.append(
                {"node": run.current, "seconds": seconds, "writes": writes}
            )
            if not self.as_json:
                self._show_step(run, later, seconds, state, writes)
            run, state, began = later, now, time.perf_counter()
        return run

    def _show_step(
        self,
        run: Any,
        later: Any,
        seconds: float,
        old: dict[str, Any],
        new: dict[str, Any],
    ) -> None:
        words = [_write(name, old[name], value) for name, value in new.items()]
        name = click.style(padded(printable(run.current), 16), bold=True)
        say(f"{name} {seconds * 1000:7.1f} ms  {printable('  '.join(words))}".rstrip())
        place, self.live.places.latest = self.live.places.latest, ""
        if later.error and (place or later.error != run.error):
            say(click.style(f"  {printable(later.error + place)}", fg="red"))

    def _data(self, run: Any) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(self.live.module.dumps(run))
        return data

    def _covered(self, run: Any) -> dict[str, object]:
        gate = self.live.graph.nodes[run.current].gate
        if gate is None or run.status != "waiting":
            return {}
        state = self._data(run)["state"]
        return {name: state[name] for name in self.live.graph.covers(gate)}

    def _show_gate(self, run: Any) -> None:
        if self.shown == run.version or self.as_json:
            return
        if covered := self._covered(run):
            self.shown = run.version
            say(
                click.style(printable(f"{run.current} asks you to approve:"), bold=True)
            )
            for name, value in covered.items():
                show_value(name, value)

    def _ask(self, run: Any) -> Any:
        """The run after the event that the user chooses, or None if they choose none."""
        self._show_gate(run)
        event = self.answers.choose(run.current, self.live.module.events(run))
        if event is None:
            return None
        values: dict[str, object] = {}
        for name in self._event_writes(run, event):
            while text := self.answers.line(f"  {name} (empty to keep it): "):
                try:
                    values |= parse_values({name: text}, self.live.module)
                    break
                except CannotRun as error:
                    say(printable(f"  {error}"))
            if text is None and self.answers.may_ask:
                return None
        return self.live.call(
            "send", run.id, event, values, version=run.version, advance=False
        )

    def _event_writes(self, run: Any, event: str) -> list[str]:
        rows = (x for x in self.live.graph.nodes[run.current].rows if x.event == event)
        return list(dict.fromkeys(ref.name for row in rows for ref in row.writes))

    def _next_commands(self, run: Any) -> list[str]:
        command = self.live.command
        if run.status == "in_doubt":
            forms = (["--happened"], ["--not-happened"], ["--not-happened", "--retry"])
            return [command("resolve", [run.id], *flags) for flags in forms]
        if run.status in ("ready", "running"):
            return [command("resume", [run.id])]
        version = ("--version", str(run.version))
        return [
            command("send", [run.id, x], *version) for x in self.live.module.events(run)
        ]

    def report(self, run: Any) -> None:
        commands = self._next_commands(run)
        if self.as_json:
            data = self._data(run)
            keys = (
                "id",
                "graph",
                "status",
                "current",
                "version",
                "visited",
                "state",
                "error",
            )
            more = {
                "rejected": run.rejected and run.rejected._asdict(),
                "events": self.live.module.events(run),
                "covered": self._covered(run),
                "steps": self.steps,
                "commands": commands,
            }
            say(json.dumps({key: data[key] for key in keys} | more))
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
        for event in self.live.module.events(run):
            if sets := [f"--set {x}=VALUE" for x in self._event_writes(run, event)]:
                say(printable(f"`{event}` also takes {' '.join(sets)}"))


def _write(name: str, old: object, new: object) -> str:
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and old
        and new[: len(old)] == old
    ):
        name, new = f"{name}+", new[len(old) :]
    text = json.dumps(new, ensure_ascii=False)
    return f"{name}={text[:_LONGEST_WRITE]}{'...' * (len(text) > _LONGEST_WRITE)}"
