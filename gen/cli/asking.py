"""Getting choices and values from the user: typed, piped or on the command line."""

import sys
from collections.abc import Sequence

from gen.cli.common import say
from gen.errors import CannotRun
from gen.names import listing, printable, suggest
from gen.operate.values import Json
from gen.operate.walks.choices import match_word, read_words, take_word


class Answers:
    """The choices from `--choose` if it was given, or else from standard input."""

    def __init__(self, script: str | None, may_ask: bool) -> None:
        self.script = None if script is None else read_words(script)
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

    def choose(
        self, node: str, options: Sequence[str], default: str | None = None
    ) -> str | None:
        """One of the options, or None if the answers have run out.

        With a default, it is also None for an empty line, or if the script's next
        choice is meant for a later question.
        """
        if self.script:
            chosen = take_word(self.script, options)
            if chosen is None and default is None:
                raise CannotRun(_not_an_option(self.script[0], node, options))
            return chosen
        prompt = f"{node}: {' / '.join(options)}? " + (
            f"[{default}] " if default else ""
        )
        while (text := self.line(prompt)) is not None:
            if (chosen := match_word(text, options)) is not None:
                return chosen
            if default and not text.strip():
                return None
            if not sys.stdin.isatty():
                raise CannotRun(_not_an_option(text, node, options))
            say(printable(_not_an_option(text, node, options)))
        return None

    def report_unused(self) -> None:
        report_unused(self.script or ())


def report_unused(choices: Sequence[str]) -> None:
    if choices:
        unused = printable(", ".join(choices))
        say(f"The run stopped before these choices: {unused}", err=True)


def _not_an_option(text: str, node: str, options: Sequence[str]) -> str:
    choices = f"at `{node}` the choices are {listing(options, most=50)}"
    if not text.strip():
        return f"{choices}; name one"
    if "{" in text or "=" in text:
        return (
            f"{choices}, not `{text}`; only a walk with --replay takes values or a node"
        )
    return f"{choices}, not `{text}`; {suggest(text.strip(), options, 'name one')}"


def split_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """The texts of `--set field=value` and `--set field:=json`, by field."""
    texts = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise CannotRun(f"--set takes field=value, not `{pair}`")
        texts[name.removesuffix(":")] = Json(text) if name.endswith(":") else text
    return texts
