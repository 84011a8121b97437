"""The capstone and the dice router in each library, with the same trivial bodies.

The capstone's first draft is sent back and its second approved, so a run enters seven
nodes. A dice run enters four. Each module's functions return the work of one whole run.
"""

from collections.abc import Callable, Mapping
from typing import Any

# Takes so many capstone runs to their end, and gives their results.
Finish = Callable[[int], list[object]]
POLL = 0.05  # seconds between looks at a queued run

CAPSTONE_NODES, DICE_NODES = 7, 4
FACES = ("continue", "personal", "wild", "rest")
WEIGHTS: Any = {"continue": 0.65, "personal": 0.15, "wild": 0.15, "rest": 0.05}


def capstone_start() -> dict[str, Any]:
    flags = {"approved": False, "published": False}
    return {"question": "q", "findings": [], "draft": "", "attempts": 0, **flags}


def capstone_result(state: Mapping[str, Any]) -> object:
    return state["findings"], state["draft"], state["attempts"], state["published"]


def dice_result(state: Mapping[str, Any]) -> object:
    return state["quota"], state["weights"], state["face"]
