"""What `advance` and its like can be given, as a scope for the drive loop."""

from itertools import count

from ..machine.clocks import system_clock
from ..machine.frames import Frame
from ..values.wording import show
from .effects import Scope
from .hooks import Options, check_hooks, guarded
from .recorder import Recorder


def plain_scope(frame: Frame) -> Scope:
    """No time passes on a stopped clock, so a long backoff is not slept through."""
    return Scope(frame, parks=frame.clock is not system_clock)


def check_options(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    check_hooks(options.get("observe"), options.get("around"))
    if (save := options.get("save")) is not None and not callable(save):
        raise TypeError(f"`save` must be a function, not {show(save)}")
    classes = options.get("propagate", ())
    if not isinstance(classes, tuple) or not all(
        isinstance(each, type) and issubclass(each, BaseException) for each in classes
    ):
        expected = "a tuple of exception classes, such as `(OperationalError,)`"
        raise TypeError(f"`propagate` must be {expected}, not {show(classes)}")


def scope_with(frame: Frame, options: Options) -> Scope:
    """`save` is not in it: see `checkpoints.py`."""
    recorder = None
    if (observe := options.get("observe")) is not None:
        tell, numbers = guarded(observe), count(1)
        recorder = Recorder(
            frame, lambda x: tell(x._replace(number=next(numbers))), tell
        )
    around, propagate = options.get("around"), options.get("propagate", ())
    return plain_scope(frame)._replace(
        recorder=recorder, around=around, propagate=propagate
    )
