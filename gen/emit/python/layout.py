"""Formatting generated Python in black's style, by giving black only the long lines.

Templates write each statement and each table row on one line, already in black's style.
black takes seconds for a large table, so it sees just the lines that may not fit, and
those with a power or a slice, which it spaces by rules of its own.
"""

import re
from functools import lru_cache

from gen.emit.python.quoting import WIDTH, surely_fits

_WRAPPERS = {
    "{": ("_ = {", "_: _,", "}"),
    "[": ("_ = [", "_,", "]"),
    "(": ("_(", "_,", ")"),
}
_POWER_OR_SLICE = re.compile(r"return .*( \*\* |:)")
_DELIMITER = re.compile(r'\\.|(""")')


@lru_cache(4096)  # graphs share many lines, and `--watch` meets the same ones again
def _black(text: str) -> str:
    """The one call of black, whose `format_str` is not a public API."""
    import black
    from black.mode import TargetVersion

    mode = black.Mode(target_versions={TargetVersion.PY311}, line_length=WIDTH)
    return black.format_str(text, mode=mode)


def lay_out(text: str) -> str:
    lines: list[str] = []
    in_docstring, bracket = False, "("
    for line in text.split("\n"):
        code = line.lstrip(" ")
        if in_docstring or code.startswith('"""'):
            in_docstring ^= bool(sum(map(bool, _DELIMITER.findall(code))) % 2)
        elif code.startswith("#"):
            pass
        elif code.endswith(("(", "[", "{")):
            bracket = code[-1]
        elif not surely_fits(line) or _POWER_OR_SLICE.match(code):
            lines += _split(line, code, bracket)
            continue
        lines.append(line)
    return "\n".join(lines)


def _split(line: str, code: str, bracket: str) -> list[str]:
    """Format one line, inside just enough code to give it its depth and its role."""
    depth = (len(line) - len(code)) // 4
    inner = "    " * depth
    if code.endswith(","):
        depth -= 1
        opening, sibling, closing = _WRAPPERS[bracket]
        before, after = [inner[4:] + opening, inner + sibling], [inner[4:] + closing]
    else:
        before, after = [], [f"{inner}    pass"] if code.endswith(":") else []
    before = [f"{'    ' * level}if _:" for level in range(depth)] + before
    formatted = _black("\n".join([*before, line, *after, ""])).split("\n")
    kept = formatted[len(before) : len(formatted) - len(after) - 1]
    return [part for part in kept if part]
