"""Text from a spec as Python literals, docstrings and comments, in black's style."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from gen.characters import substitute
from gen.diagnostics.findings import Ref
from gen.names import printable, quoted

WIDTH = 88
_DIRECTIVE = re.compile(r"#(?=\s*(\w+\s*:|noqa))", re.IGNORECASE)


def string(text: str) -> str:
    quote = "'" if '"' in text and text.count('"') > text.count("'") else '"'
    return quoted(text, quote)


def constant(value: object) -> str:
    """Text, a finite number, a bool or None."""
    return string(value) if isinstance(value, str) else repr(value).replace("e+", "e")


def strings(texts: Iterable[str]) -> str:
    """A tuple of string literals."""
    return tuple_of([string(text) for text in texts])


def names(refs: Iterable[Ref]) -> str:
    """A tuple of what these refer to."""
    return strings(ref.name for ref in refs)


def tuple_of(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def call(function: str, /, *arguments: str, **keywords: str | None) -> str:
    """A call, without the keywords that are None."""
    named = (f"{key}={value}" for key, value in keywords.items() if value is not None)
    return f"{function}({', '.join((*arguments, *named))})"


def bracketed(head: str, items: Iterable[str], tail: str) -> str:
    """A top-level list of any length: on one line if it fits, or else an item a line."""
    items = list(items)
    line = f"{head}{', '.join(items)}{tail}"
    # Whether one wide item fits is left to black, which would join `["x",]` again.
    if surely_fits(line) or (len(items) == 1 and not line.isascii()):
        return line
    return "\n".join([head, *(f"    {item}," for item in items), tail])


def surely_fits(line: str) -> bool:
    """Whether the line fits, even if every letter that is not ASCII is a wide one."""
    if line.isascii():
        return len(line) <= WIDTH
    return 2 * len(line) - len(line.encode("ascii", "ignore")) <= WIDTH


def _wrapped(text: str, width: int) -> list[str]:
    lines = []
    for line in text.split("\n"):
        line = line.rstrip(" ")
        if len(line) <= width:
            lines.append(line)
        else:
            lines += textwrap.wrap(
                line,
                width,
                expand_tabs=False,
                replace_whitespace=False,
                break_long_words=False,
                break_on_hyphens=False,
            )
    return lines


def _escape_quotes(line: str) -> str:
    """Escape each `"` that is next to another, or to the docstring's delimiters."""
    line = f"{line[:-1]}\\x22" if line.endswith('"') else line
    return re.sub(r'^"|"(?=")', r"\\\g<0>", line)


def docstring(text: str, indent: int = 0) -> str:
    """Empty for no text. Lines after the first are indented, the first is not."""
    if not text:
        return ""
    lines = [
        _escape_quotes(printable(line.replace("\\", "\\\\")))
        for line in _wrapped(text, WIDTH - indent - 6)
    ]
    if not lines[1:]:
        return f'"""{lines[0]}"""'
    margin = " " * indent
    rest = textwrap.indent(
        textwrap.dedent("".join(f"{x}\n" for x in lines[1:])), margin
    )
    return f'"""{lines[0]}\n{rest}{margin}"""'


def comment(text: str, indent: int = 0) -> list[str]:
    """Comment lines that no linter or type checker takes for a directive."""
    text = substitute(_DIRECTIVE, lambda _: "(#)", text)
    return [f"#: {printable(x)}".rstrip() for x in _wrapped(text, WIDTH - indent - 3)]
