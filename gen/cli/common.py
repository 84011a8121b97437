"""What several commands share: their paths, and their way of speaking."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from gen.errors import CannotRun
from gen.project import Project, find_specs, load
from gen.settings import Settings

PATH = click.Path(path_type=Path)
paths_argument = click.argument("paths", nargs=-1, type=PATH)
out_option = click.option(
    "-o", "--out", type=PATH, help="The folder of generated code. [default: generated]"
)


def say(text: str = "", err: bool = False) -> None:
    """Print, in colour if this is a terminal and `NO_COLOR` is not set."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(text, err=err, color=False if plain else None)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def no_specs(paths: Sequence[Path]) -> CannotRun:
    where = ", ".join(map(str, paths))
    return CannotRun(f"there is no .yaml, .yml or .json spec in {where}")


def load_paths(paths: Sequence[Path], settings: Settings) -> Project:
    """The checked specs at these paths, or else at those of the settings."""
    files = find_specs(paths or settings.specs)
    if not files:
        raise no_specs(paths or settings.specs)
    return load(files, settings.specs)
