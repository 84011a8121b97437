"""`gen build --watch`."""

import time
from collections.abc import Callable
from pathlib import Path

from gen.cli.common import say
from gen.errors import CannotRun
from gen.project.settings import Settings
from gen.project.specs import find_specs, within_reach

_POLL_SECONDS = 0.2


def watch_specs(
    paths: tuple[Path, ...], settings: Callable[[], Settings], act: Callable[[], object]
) -> None:
    """Act now, and again after each change, until interrupted."""
    find_specs(paths or settings().specs)  # a wrong path is an error, not a long wait
    seen = None
    try:
        while True:
            if (now := _stamps(paths, settings)) != seen:
                seen = now
                try:
                    act()
                except (CannotRun, OSError) as error:
                    say(f"Error: {error}", err=True)
                say("Watching for changes. Press Ctrl-C to stop.")
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        say()


def _stamps(paths: tuple[Path, ...], load: Callable[[], Settings]) -> object:
    """A value that differs after any save, of a called graph or the settings too."""
    try:
        settings = load()
        files = within_reach(find_specs(paths or settings.specs), settings.specs)
        stats = [(file, file.stat()) for file in files]
        return settings, [
            (file, s.st_mtime_ns, s.st_size, s.st_ino) for file, s in stats
        ]
    except (CannotRun, OSError) as error:  # an editor may remove a file to save it
        return str(error)
