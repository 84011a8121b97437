"""Where the time goes, for the report of a missed target."""

import cProfile
import pstats
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from benchmarks.timing import Work

_SECONDS, _ROWS = 2, 8
# In these, one thread waits for the work of another.
_WAITS = ("_thread.lock", "_queue.SimpleQueue", "select.")


def profile(work: Work) -> list[tuple[str, float]]:
    """The functions that take most time themselves, each with its share."""
    profilers = [cProfile.Profile()]

    def follow_thread(*event: object) -> None:
        profilers.append(profiler := cProfile.Profile())
        profiler.enable()

    if sys.version_info < (3, 12):  # since then, one profiler sees every thread
        threading.setprofile(follow_thread)
    end = time.monotonic() + _SECONDS
    while time.monotonic() < end:
        profilers[0].runcall(work)
    threading.setprofile(None)
    times: Counter[str] = Counter()
    stats = pstats.Stats(*profilers).stats  # type: ignore[attr-defined]
    for (file, _, name), (_, _, seconds, _, _) in stats.items():
        if not any(wait in name for wait in _WAITS):
            times[name if file == "~" else f"{Path(file).stem}.{name}"] += seconds
    return [(name, own / times.total()) for name, own in times.most_common(_ROWS)]
