"""Starting a run, which is the runtime's one use of randomness."""

import os
from typing import Any

from ..machine import core
from ..machine.frames import Frame
from ..machine.graph import AnyGraph


def new_root(
    graph: AnyGraph, state: Any, id: str | None, recorded: bool = False
) -> Frame:
    nonce = os.urandom(16).hex()
    return core.start(graph, state, nonce if id is None else id, nonce, recorded)
