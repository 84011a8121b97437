"""How a history that began under format 1 is paced, until it continues as new.

A replay must give the commands that the history holds, so nothing here may change.
"""

from collections.abc import Callable
from typing import Any

from temporalio import workflow

from ..execute.effects import Invoke
from ..machine.graph import Work
from ..values.encoding import to_text
from .budget import MOST_CALLS, Budget
from .payloads import Call
from .states import size

_BYTES_IN_FLIGHT = 3_000_000


class Format1Budget(Budget):
    """It sets no timer, and leaves only between nodes or parts, when the server says."""

    keeps_trying, parks = True, False

    def __init__(self) -> None:
        super().__init__()
        self._bytes_in_flight = 0

    def _history_is_long(self) -> bool:
        return workflow.info().is_continue_as_new_suggested()

    def leave_early(self) -> None:
        pass

    def check_node(self, work: Work, state: Any) -> None:
        pass

    def narrow(self, width: int, around: int) -> int:
        return min(width, MOST_CALLS)

    async def stop_if_long(self) -> None:
        pass

    def has_time(self) -> bool:
        return True

    async def before_step(self) -> None:
        pass

    async def compute(self, effort: int) -> None:
        pass

    async def admit(
        self, effect: Invoke, pack: Callable[[], Call], is_first: bool
    ) -> Call:
        call = pack()

        def has_room() -> bool:
            in_flight = self._bytes_in_flight + _weight_then(call)
            return self.calls < MOST_CALLS and in_flight <= _BYTES_IN_FLIGHT

        while not has_room():
            await workflow.wait_condition(has_room)
        if is_first and effect.scope.path:
            await super().stop_if_long()
        self.spend(call.weight)
        self.calls += 1
        self._bytes_in_flight += _weight_then(call)
        return call

    def release(self, effect: Invoke, call: Call) -> None:
        self.calls -= 1
        self._bytes_in_flight -= _weight_then(call)
        self.progressed = self.progressed or bool(effect.scope.path)


def _weight_then(call: Call) -> int:
    """A call of format 1 had no context."""
    return call.weight - size(f',"context":{to_text(call.data["context"])}')
