"""Rendering the Jinja templates."""

from functools import cache
from pathlib import Path

import jinja2

_PACKAGE = Path(__file__).parent.parent


def templates_folder() -> Path:
    """A wheel holds the templates inside the package; a checkout, beside it."""
    folders = [_PACKAGE / "templates", _PACKAGE.parent / "templates"]
    return next(filter(Path.is_dir, folders))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder()),
        undefined=jinja2.StrictUndefined,
        optimized=False,  # folding constants takes longer than it saves in one build
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)
