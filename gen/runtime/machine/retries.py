"""Whether a failed attempt is followed by another, and how soon."""

from . import errors, keys
from .frames import Frame
from .graph import Work
from .outcome import Failure

_YEAR = 365 * 86_400  # the longest wait that an exception can ask for, in seconds


def try_again(frame: Frame, work: Work, failed: Failure, was_pending: bool) -> bool:
    """Count a failed attempt, and say whether another may follow.

    `was_pending` is the frame's `effect_pending` from before this attempt.
    """
    frame.attempt += 1
    frame.starts = min(frame.starts, 1)
    if work.irreversible is not None:
        if failed.harmless:
            # An earlier attempt whose outcome is unknown was one that may be repeated.
            frame.effect_pending = frame.repeatable = was_pending
        elif not work.irreversible.idempotent:
            return False
    if work.only and not errors.matches(failed.classes, work.only):
        return False
    if errors.matches(failed.classes, work.never):
        return False
    return frame.attempt < work.attempts and not failed.final


def used_up(frame: Frame, work: Work) -> Failure | None:
    """A saved frame may have failed more often than a changed spec allows."""
    if frame.attempt < work.attempts:
        return None
    return Failure(f"`{work.name}` has failed {frame.attempt} times")


def backoff(frame: Frame, work: Work, failed: Failure, seed: object) -> float:
    """The seconds to wait before the next attempt.

    Jitter takes off up to half. It follows from `seed`, so a replay waits just as long.
    """
    most = _YEAR if work.max_backoff is None else work.max_backoff
    if failed.retry_after is not None:
        return min(failed.retry_after, most)
    wait = min(work.backoff * 2.0 ** (frame.attempt - 1), most)
    if work.jitter:
        digits = keys.derive(seed, work.name, frame.version, frame.attempt)
        wait *= 1 - int(digits, 16) / 16 ** len(digits) / 2
    return wait
