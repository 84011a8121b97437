"""`gen build --watch`: poll the specs and settings, and build after each change."""

import time
from collections.abc import Callable

from gen.cli.common import say
from gen.errors import CannotRun
from gen.project.selection import Selection
from gen.project.specs import within_reach

_POLL_SECONDS = 0.2


def watch_specs(
    selected: Callable[[], list[Selection]], act: Callable[[], object]
) -> None:
    """Act now, and again after each change, until interrupted."""
    selected()  # a wrong path is an error, not a long wait
    seen = None
    try:
        while True:
            if (now := _fingerprint(selected)) != seen:
                seen = now
                try:
                    act()
                except (CannotRun, OSError) as error:
                    say(f"Error: {error}", err=True)
                say("Watching for changes. Press Ctrl-C to stop.")
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        say()


def _fingerprint(selected: Callable[[], list[Selection]]) -> object:
    """A value that changes when a spec, a graph that it may call or a setting does."""
    try:
        stamps: list[object] = []
        for settings, _, files in selected():
            stamps.append(settings)
            for file in within_reach(files, settings.specs):
                status = file.stat()
                stamps.append((file, status.st_mtime_ns, status.st_size, status.st_ino))
        return stamps
    except (CannotRun, OSError) as error:  # an editor may remove a file to save it
        return str(error)
