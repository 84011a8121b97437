"""Timing rivals fairly: in turn, round after round, and only if their results agree."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping

Work = Callable[[], object]

_ROUNDS = 15
_SECONDS_A_TURN = 0.06


def race(
    rivals: Mapping[str, Work], units: int = 1, rounds: int = _ROUNDS
) -> dict[str, float]:
    """The median seconds that each takes for one of the `units` that a call does."""
    results = {name: work() for name, work in rivals.items()}
    if any(result != next(iter(results.values())) for result in results.values()):
        raise AssertionError(f"the rivals did different work: {results}")
    calls = {
        k: max(1, int(_SECONDS_A_TURN / _time(work, 1))) for k, work in rivals.items()
    }
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in list(rivals)[:: -1 if number % 2 else 1]:
            gc.collect()  # nobody pays for a rival's garbage
            samples[name].append(_time(rivals[name], calls[name]) / units)
    return {name: statistics.median(times) for name, times in samples.items()}


def _time(work: Work, calls: int) -> float:
    began = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - began) / calls
