"""Where the time goes, for the report of a missed target."""

import cProfile
import pstats
import time
from collections import Counter
from pathlib import Path

from benchmarks.timing import Work

_SECONDS, _ROWS = 2, 8


def profile(work: Work) -> list[tuple[str, float]]:
    """The functions that take most time themselves, each with its share."""
    profiler = cProfile.Profile()
    end = time.monotonic() + _SECONDS
    while time.monotonic() < end:
        profiler.runcall(work)
    times: Counter[str] = Counter()
    stats = pstats.Stats(profiler).stats  # type: ignore[attr-defined]
    for (file, _, name), (_, _, seconds, _, _) in stats.items():
        times[name if file == "~" else f"{Path(file).stem}.{name}"] += seconds
    return [(name, own / times.total()) for name, own in times.most_common(_ROWS)]
