"""PocketFlow, whose nodes edit one shared dict and check nothing."""

from typing import Any

from pocketflow import Flow, Node

from benchmarks import workflows as w
from benchmarks.timing import Work

Shared = dict[str, Any]


def _node(post: Any) -> Any:
    return type("Step", (Node,), {"post": post})()


def capstone() -> Work:
    @_node
    def research(self: Any, shared: Shared, prepared: None, result: None) -> None:
        shared["findings"].append("fact")

    @_node
    def draft(self: Any, shared: Shared, prepared: None, result: None) -> None:
        shared["draft"], shared["attempts"] = "text", shared["attempts"] + 1

    @_node
    def review(self: Any, shared: Shared, prepared: None, result: None) -> str:
        return "approval" if shared["attempts"] > 1 else "draft"

    @_node
    def approval(self: Any, shared: Shared, prepared: None, result: None) -> None:
        shared["approved"] = True

    @_node
    def publish(self: Any, shared: Shared, prepared: None, result: None) -> None:
        shared["published"] = True

    research.next(draft).next(review).next(approval, "approval").next(publish)
    review.next(draft, "draft")
    flow = Flow(research)

    def work() -> object:
        flow.run(shared := w.capstone_start())
        return w.capstone_result(shared)

    return work


def dice() -> Work:
    @_node
    def sense(self: Any, shared: Shared, prepared: None, result: None) -> str:
        shared["quota"], shared["temperature"] = "warning", "cold"
        return "blocked" if shared["quota"] == "critical" else "default"

    @_node
    def modulate(self: Any, shared: Shared, prepared: None, result: None) -> None:
        shared["weights"] = dict(w.WEIGHTS)

    @_node
    def roll(self: Any, shared: Shared, prepared: None, result: None) -> str:
        shared["face"] = "wild"
        return "wild"

    sense.next(modulate).next(roll)
    sense.next(Node(), "blocked")
    for face in w.FACES:
        roll.next(Node(), face)
    flow = Flow(sense)

    def work() -> object:
        shared: Shared = {}
        flow.run(shared)
        return w.dice_result(shared)

    return work
