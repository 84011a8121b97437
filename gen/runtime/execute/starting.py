"""Starting a run, which is the runtime's one use of randomness."""

import os
from typing import Any

from ..machine import core
from ..machine.clocks import Clock, system_clock
from ..machine.frames import Frame, new_frame
from ..machine.graph import AnyGraph
from ..values.wording import Refused, show


def new_root(
    graph: AnyGraph,
    state: Any,
    id: str | None,
    clock: Clock = system_clock,
    recorded: bool = False,
) -> Frame:
    if id is not None and not isinstance(id, str):
        raise Refused(f"a run's id is text, not {show(id)}")
    frame = new_frame()
    frame.nonce, frame.clock = os.urandom(16).hex(), clock
    frame.id, frame.moves = frame.nonce if id is None else id, [] if recorded else None
    return core.start(graph, frame, state)
