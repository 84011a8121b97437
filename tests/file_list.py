"""The end of the architecture page: a line for each file, from its docstring."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "architecture.md"


def _line(path):
    summary = ast.get_docstring(ast.parse(path.read_text("utf-8"))).split("\n")[0]
    if path.name == "__init__.py":
        name = f"**`{path.parent.relative_to(ROOT).as_posix()}/`**"
    else:
        name = f"`{path.name}`"
    cell = summary.replace("|", "\\|")
    return f"| {name} | {cell} |\n"


def page():
    """The page, with its list brought up to date."""
    head = "| file | job |\n| --- | --- |\n"
    paths = sorted(
        (ROOT / "gen").rglob("*.py"),
        key=lambda path: (path.parent, path.name != "__init__.py", path.name),
    )
    return PAGE.read_text("utf-8").split(head)[0] + head + "".join(map(_line, paths))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
