"""The `gen` command. Only this package prints or exits."""

import gc
import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from gen.errors import INTERRUPTED, CannotRun, is_runtime_error
from gen.names import identifier

# Each is a module here with a `command`, imported only when it is asked for.
_COMMANDS = (
    "init",
    "check",
    "build",
    "diff",
    "diagram",
    "stub",
    "run",
    "runs",
    "worker",
    "ui",
    "audit",
    "import",
    "explain",
    "schema",
)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A large spec makes many objects and no cycles, so collect garbage less often."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


class _Failed(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # click would expand `$USD`, `~` and `*` in every argument; we do it only in paths.
        return super().main(*args, windows_expand_args=False, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"gen.cli.{identifier(cmd_name)}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> object:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            with rare_collections():
                return super().invoke(ctx)
        except CannotRun as error:
            raise _Failed(str(error)) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise _Failed(f"{place}{error.strerror or error}") from None
        except Exception as error:
            if not is_runtime_error(error):
                raise
            raise _Failed(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gen-graph", prog_name="gen")
def main() -> None:
    """Check a graph written as data, and compile it to plain Python.

    Exit status: 0 clean, 1 findings or drift, 2 could not run.
    """
