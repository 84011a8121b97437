"""Getting choices and values from the user: typed, piped or on the command line."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from gen.cli.common import say
from gen.errors import CannotRun
from gen.names import listing, printable, suggest


class Answers:
    """The choices from `--choose` if it was given, or else from standard input."""

    def __init__(self, script: str | None, may_ask: bool) -> None:
        self.script = None if script is None else [x for x in script.split(",") if x]
        self.may_ask = may_ask and script is None

    def line(self, prompt: str) -> str | None:
        """None if there is nobody to ask, or no more input."""
        if not self.may_ask or sys.stdin is None:
            return None
        try:
            text = input(printable(prompt))
        except EOFError:
            say()
            return None
        if not sys.stdin.isatty():
            say(printable(text))
        return text

    def choose(self, node: str, options: Sequence[str]) -> str | None:
        """One of the options, or None if the answers have run out."""
        if self.script:
            return self._scripted(self.script, node, options)
        while (text := self.line(f"{node}: {' / '.join(options)}? ")) is not None:
            if (chosen := _match(text, options)) is not None:
                return chosen
            if not sys.stdin.isatty():
                raise CannotRun(_not_an_option(text, node, options))
            say(printable(_not_an_option(text, node, options)))
        return None

    def report_unused(self) -> None:
        if self.script:
            unused = printable(", ".join(self.script))
            say(f"The run stopped before these choices: {unused}", err=True)

    def _scripted(self, script: list[str], node: str, options: Sequence[str]) -> str:
        for words in range(1, len(script) + 1):  # a name may itself hold commas
            if (chosen := _match(",".join(script[:words]), options)) is not None:
                del script[:words]
                return chosen
        raise CannotRun(_not_an_option(script[0], node, options))


def _match(text: str, options: Sequence[str]) -> str | None:
    return next((x for x in (text, text.strip()) if x in options), None)


def _not_an_option(text: str, node: str, options: Sequence[str]) -> str:
    choices = f"at `{node}` the choices are {listing(options, most=50)}"
    if not text.strip():
        return f"{choices}; name one"
    return f"{choices}, not `{text}`; {suggest(text.strip(), options, 'name one')}"


def split_settings(
    pairs: Sequence[str], fields: Mapping[str, object]
) -> dict[str, str]:
    """The texts of `--set field=value`, by field."""
    texts = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise CannotRun(f"--set takes field=value, not `{pair}`")
        if name not in fields:
            help = suggest(name, fields, "see the spec's `state`")
            raise CannotRun(f"--set: there is no field `{name}`; {help}")
        texts[name] = text
    return texts


def parse_value(name: str, text: str, kind: Any) -> object:
    """Text as it stands for a `str` field; JSON, or else text, for any other."""
    readings: list[object] = [text]
    if kind.exact is not str or text == "null":
        try:
            spelt = text.lower() if kind.exact is bool else text
            readings.insert(0, json.loads(spelt))
        except (ValueError, RecursionError):
            pass
    refusals = []
    for reading in readings:
        try:
            return kind.check(kind.decode(reading))
        except ValueError as error:
            refusals.append(error)
    raise CannotRun(f"`{name}`: {refusals[0]}")


def parse_values(texts: Mapping[str, str], module: Any) -> dict[str, object]:
    kinds = module._GRAPH.schema.kinds
    return {name: parse_value(name, text, kinds[name]) for name, text in texts.items()}


def initial_state(texts: Mapping[str, str], module: Any, **more: object) -> object:
    values = parse_values(texts, module)
    try:
        return module._GRAPH.schema.build(values | more)
    except ValueError as error:
        raise CannotRun(f"{error}: give one with --set FIELD=VALUE") from None
