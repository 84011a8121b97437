"""Printing a run's open waits, and the commands that answer them."""

import json
import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import click

from gen.cli.common import say
from gen.names import printable
from gen.operate.stored.waits import OpenWait

_RESOLUTIONS = (["--happened"], ["--not-happened"], ["--not-happened", "--retry"])


class Commands(NamedTuple):
    """The `gen runs` command lines that go on from one view of a run."""

    id: str
    version: int
    options: Sequence[str]  # those that every line carries, such as `--db`

    def _line(self, verb: str, names: Sequence[str], *flags: str) -> str:
        names, rest = [self.id, *names], [*flags, *self.options]
        dashed = any(name.startswith("-") for name in names)
        words = [*rest, "--", *names] if dashed else [*names, *rest]
        return shlex.join(["gen", "runs", verb, *words])

    def answers(self, wait: OpenWait) -> list[str]:
        at = ["--at", wait.at] if wait.is_called else []
        flags = (*at, "--version", str(self.version))
        if wait.status == "in_doubt":
            return [self._line("resolve", [], *form, *flags) for form in _RESOLUTIONS]
        if wait.status != "waiting" or wait.is_due:
            return []
        events = ["EVENT"] if wait.events is None else wait.events
        return [self._line("send", [event], *flags) for event in events]

    def resume(self, status: str, waits: Sequence[OpenWait]) -> list[str]:
        """Its line, if there is a body to call or a timer to fire, now or later."""
        useful = status in ("ready", "running") or any(x.due_at for x in waits)
        return [self._line("resume", [])] if useful else []

    def all(self, status: str, waits: Sequence[OpenWait]) -> list[str]:
        answers = [line for wait in waits for line in self.answers(wait)]
        return answers + self.resume(status, waits)


def local_time(moment: datetime) -> str:
    try:
        moment = moment.astimezone()
    except (OverflowError, ValueError):  # the calendar's very first or last day
        pass
    return moment.isoformat(" ", "seconds")


def show_value(name: str, value: object, indent: str = "  ") -> None:
    """A field in full: a person must see all of what they approve."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    lines = [printable(line) for line in text.split("\n")]
    say(
        f"{indent}{name}: {lines[0]}"
        if not lines[1:]
        else f"\n{indent}  ".join([f"{indent}{name}:", *lines])
    )


def timing(wait: OpenWait) -> str:
    """What time will do to it, if anything."""
    if wait.due_at is None:
        return ""
    due = local_time(wait.due_at)
    if wait.status != "waiting":
        return f"its next attempt is at {due}"
    return f"its timer {'was' if wait.is_due else 'is'} due at {due}"


def show_wait(wait: OpenWait) -> None:
    """Its place and its time, and the values that an answer is about."""
    if wait.covered and not wait.is_due:
        when = f" ({timing(wait)})" if wait.due_at else ""
        title = f"{wait.at} asks you to approve{when}:"
    else:
        state = {"in_doubt": "is in doubt", "ready": "has failed"}.get(wait.status)
        title = "; ".join(filter(None, [f"{wait.at} {state or 'waits'}", timing(wait)]))
    # Without the spec, any field of a called graph may be covered.
    unknown = wait.state if wait.covered is None and wait.is_called else {}
    say(click.style(printable(title + ", with this state:" * bool(unknown)), bold=True))
    for name, value in (wait.covered or unknown).items():
        show_value(name, value)


def show_waits(status: str, waits: Sequence[OpenWait], commands: Commands) -> None:
    """Each wait, followed by its own commands."""
    for wait in waits:
        show_wait(wait)
        show_lines(commands.answers(wait))
    show_values_taken(waits)
    if resume := commands.resume(status, waits):
        say("To do what is due, when it is:")
        show_lines(resume)


def show_lines(lines: Sequence[str]) -> None:
    for line in lines:
        say(f"  {printable(line)}")


def show_values_taken(waits: Sequence[OpenWait]) -> None:
    for line in dict.fromkeys(x for wait in waits for x in _values_taken(wait)):
        say(printable(line))


def _values_taken(wait: OpenWait) -> Iterator[str]:
    for event, values in (wait.events or {}).items() if not wait.is_due else ():
        sets: dict[str, list[str]] = {"needs": [], "also takes": []}
        for value in values:
            type_ = f" ({value.declared.type})" if value.declared else ""
            verb = "needs" if value.is_required else "also takes"
            sets[verb].append(f"--set {value.name}=VALUE{type_}")
        if parts := [
            f"{verb} {' '.join(words)}" for verb, words in sets.items() if words
        ]:
            yield f"`{event}` {', and '.join(parts)}"
