"""Paths on the command line. No Windows shell expands them for us, so we do."""

import glob
import os
from pathlib import Path

import click

_ON_WINDOWS = os.name == "nt"


def _expand(text: str) -> list[str]:
    """What `~`, variables and wildcards stand for. A path that exists is itself."""
    if not _ON_WINDOWS or os.path.lexists(text):
        return [text]
    text = os.path.expandvars(os.path.expanduser(text))
    return sorted(glob.glob(text, recursive=True)) or [text]


class OnePath(click.Path):
    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        first, *others = _expand(os.fspath(value))
        if others:
            self.fail(f"{value} matches several files: name one", param, ctx)
        return super().convert(first, param, ctx)


class PathOrUrl(OnePath):
    def convert(
        self,
        value: str | os.PathLike[str],
        param: click.Parameter | None,
        ctx: click.Context | None,
    ) -> str | bytes | os.PathLike[str]:
        from gen.runtime.durable import urls  # which `gen check` need not wait for

        if urls.is_url(text := os.fspath(value)):
            return urls.parse(text)
        return super().convert(value, param, ctx)


def expand_all(
    ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]
) -> tuple[Path, ...]:
    return tuple(Path(path) for text in texts for path in _expand(text))
