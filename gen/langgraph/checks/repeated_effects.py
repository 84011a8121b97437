"""`repeated-effect`: on resuming an `interrupt()`, a node runs again from its top."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.api import is_call_of
from gen.langgraph.checks import effects
from gen.langgraph.checks.conditions import possible, terms
from gen.langgraph.checks.reporting import finding
from gen.langgraph.model import Body, Graph, Node
from gen.langgraph.python.choices import both, tests
from gen.langgraph.python.values import Call, Loop, Setting, Value
from gen.langgraph.tools import invoked, tools_of

_ASKS_IF_DONE = frozenset(
    ["already", "exists", "exist", "seen", "sent", "done", "processed", "once"]
)


class Pause(NamedTuple):
    call: Call
    what: str


class Repeat(NamedTuple):
    site: Call  # the effect, or the helper that holds it
    effect: Call
    does: str
    pause: Pause
    loop: Loop | None


def check(graph: Graph) -> Iterator[Finding]:
    routers = defaultdict(list)
    for router in graph.routers:
        routers[router.source].append(router.body)
    seen = set()
    for name, node in graph.nodes.items():
        # A router is part of its node's task, so it is run again with it.
        runs = [[node.body, *routers[name]], *([x] for x in node.tools.values())]
        for bodies in runs:
            by_pause = defaultdict(list)
            for repeat in _repeats(node, bodies):
                by_pause[repeat.loop or repeat.pause.call.place].append(repeat)
            for repeats in by_pause.values():
                if repeats[0].site.place not in seen:
                    seen.add(repeats[0].site.place)
                    yield _finding(node, repeats, bodies[0] is not node.body)


def _repeats(node: Node, bodies: list[Body]) -> Iterator[Repeat]:
    calls = [call for body in bodies for call in body.calls]
    pauses = [Pause(x, what) for x in calls if (what := _pauses(node, x, set()))]
    if not pauses:
        return
    order = {call: index for index, call in enumerate(calls)}
    inner = defaultdict(list)
    for call in calls:
        for outer in call.inside:
            inner[outer].append(call)
    holding = {x for pause in pauses for x in (pause.call, *pause.call.inside)}
    settled: set[Call] = set()
    for call in calls:
        if call in holding or not call.inside or not settled.isdisjoint(call.inside):
            continue
        if effects.is_cached(call):
            settled.add(call)
        elif does := effects.effect_of(call, inner[call]):
            settled.add(call)
            if _is_guarded(call, inner[call], pauses):
                continue
            for pause in pauses:
                loop = _common_loop(call, pause.call)
                if loop or (
                    order[call] < order[pause.call]
                    and possible(both(call.when, pause.call.when))
                ):
                    site = next((x for x in call.inside[1:] if x not in holding), call)
                    yield Repeat(site, call, does, pause, loop)
                    break


def _pauses(node: Node, call: Call, outer: set[Graph]) -> str | None:
    if is_call_of(call, "interrupt"):
        return "`interrupt()`"
    if call in node.invokes and _interrupts(node.invokes[call], outer):
        return "a subgraph that interrupts"
    tools = (node.tools[x] for x in tools_of(invoked(call)) if x in node.tools)
    return "a tool that interrupts" if any(map(_calls_interrupt, tools)) else None


def _calls_interrupt(body: Body) -> bool:
    return any(is_call_of(call, "interrupt") for call in body.calls)


def _interrupts(graph: Graph, seen: set[Graph]) -> bool:
    if graph in seen:
        return False
    seen.add(graph)
    nodes = graph.nodes.values()
    bodies = graph.bodies + [x for node in nodes for x in node.tools.values()]
    inner = (x for node in nodes for x in (node.subgraph, *node.invokes.values()) if x)
    return (
        bool(graph.interrupt_before or graph.interrupt_after)
        or any(map(_calls_interrupt, bodies))
        or any(_interrupts(x, seen) for x in inner)
    )


def _common_loop(effect: Call, pause: Call) -> Loop | None:
    """One that can take another turn after the effect, and so pause again."""
    shared = (x for x in effect.loops if x in pause.loops)
    return next((x for x in shared if possible(both(effect.when, x.again))), None)


def _is_guarded(effect: Call, inner: list[Call], pauses: list[Pause]) -> bool:
    """Whether it first asks if it was done. The state cannot tell: it is as it was."""
    acts = [x for x in inner if effects.changes_shared(x)] or [effect]
    shared = {x for pause in pauses for x in tests(pause.call.when)}
    return all(
        any(_remembers(test) for test in tests(act.when) if test not in shared)
        for act in acts
    )


def _remembers(test: Value) -> bool:
    for term in terms(test):
        if isinstance(term, Setting) and not isinstance(
            getattr(term.value, "value", None), (bool, int, float)
        ):
            return True
        if isinstance(term, Setting) and not _ASKS_IF_DONE.isdisjoint(
            effects.words(term.name)
        ):
            return True
        if isinstance(term, Call) and (
            not _ASKS_IF_DONE.isdisjoint(effects.words(effects.name_of(term)))
            or effects.callee_text(term).endswith(
                ("store.get", "store.aget", ".fetchone")
            )
        ):
            return True
    return False


def _finding(node: Node, repeats: list[Repeat], is_tool: bool) -> Finding:
    first, *others = repeats
    what = f"`{effects.callee_text(first.site)}`"
    who = f"a tool of `{node.name}`" if is_tool else f"`{node.name}`"
    if first.loop:
        message = f"{who} calls {what}, which {first.does}, in the same loop as {first.pause.what}, so each resume repeats it for the earlier turns"
        advice = "collect every answer in the loop and act after it, or wrap the effect in `@task`"
    else:
        message = f"{who} calls {what}, which {first.does}, before {first.pause.what}, so it runs again on resuming"
        advice = (
            "move it after the pause or into a node of its own, or wrap it in `@task`"
        )
    also = {
        first.pause.call.place: "the run pauses here",
        first.effect.place: "the effect",
    }
    also |= {x.site.place: "this runs again too" for x in others}
    return finding(
        "repeated-effect",
        first.site.place,
        message,
        advice,
        node.name,
        also=[(remark, place) for place, remark in also.items()],
    )
