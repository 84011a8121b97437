"""pydantic-graph, with a class for each node, on an event loop that stays open."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from pydantic_graph import BaseNode, End, GraphBuilder

from benchmarks import workflows as w
from benchmarks.timing import Work


class Research(BaseNode):
    async def run(self, ctx: Any) -> Draft:
        ctx.state["findings"].append("fact")
        return Draft()


class Draft(BaseNode):
    async def run(self, ctx: Any) -> Review:
        ctx.state.update(draft="text", attempts=ctx.state["attempts"] + 1)
        return Review()


class Review(BaseNode):
    async def run(self, ctx: Any) -> Approval | Draft:
        return Approval() if ctx.state["attempts"] > 1 else Draft()


class Approval(BaseNode):
    async def run(self, ctx: Any) -> Publish:
        ctx.state["approved"] = True
        return Publish()


class Publish(BaseNode):
    async def run(self, ctx: Any) -> End[object]:
        ctx.state["published"] = True
        return End(w.capstone_result(ctx.state))


class Sense(BaseNode):
    async def run(self, ctx: Any) -> Modulate | End[object]:
        ctx.state.update(quota="warning", temperature="cold")
        return End(None) if ctx.state["quota"] == "critical" else Modulate()


class Modulate(BaseNode):
    async def run(self, ctx: Any) -> Roll:
        ctx.state["weights"] = dict(w.WEIGHTS)
        return Roll()


class Roll(BaseNode):
    async def run(self, ctx: Any) -> Face:
        ctx.state["face"] = "wild"
        return Face()


class Face(BaseNode):
    async def run(self, ctx: Any) -> End[object]:
        return End(w.dice_result(ctx.state))


def _work(state: Callable[[], dict[str, Any]], first: Any, *rest: Any) -> Work:
    builder = GraphBuilder(state_type=dict, input_type=first, output_type=object)
    builder.add(
        builder.edge_from(builder.start_node).to(first),
        *map(builder.node, (first, *rest)),
    )
    graph, loop = builder.build(), asyncio.new_event_loop()
    return lambda: loop.run_until_complete(
        graph.run(state=state(), inputs=first(), infer_name=False)
    )


def capstone() -> Work:
    return _work(w.capstone_start, Research, Draft, Review, Approval, Publish)


def dice() -> Work:
    return _work(dict, Sense, Modulate, Roll, Face)
