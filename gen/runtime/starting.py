"""Starting a run, which is the runtime's one use of randomness."""

import os
from typing import Any

from . import core
from .graph import AnyGraph
from .run import Cursor


def new_cursor(graph: AnyGraph, state: Any, id: str | None) -> Cursor:
    nonce = os.urandom(16).hex()
    return core.start(graph, state, nonce if id is None else id, nonce)
