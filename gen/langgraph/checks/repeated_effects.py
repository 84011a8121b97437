"""`repeated-effect`: on resuming an `interrupt()`, a node runs again from its top."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gen.diagnostics.findings import Finding
from gen.langgraph.api import is_call_of
from gen.langgraph.checks import effects
from gen.langgraph.checks.conditions import possible, terms
from gen.langgraph.checks.effect_names import says_effect, word_set, words
from gen.langgraph.checks.reporting import finding
from gen.langgraph.model import Body, Graph, Node
from gen.langgraph.python.choices import both, tests
from gen.langgraph.python.trace import Store
from gen.langgraph.python.values import Call, Items, Loop, Mapping, Setting, Value
from gen.langgraph.tools import invoked, tools_of

_ASKS_IF_DONE = word_set("already exists exist seen sent done processed once")
_LOOKS_UP = ("store.get", "store.aget", ".fetchone", ".find_one")


class Effect(NamedTuple):
    call: Call
    does: str


class Repeat(NamedTuple):
    effect: Effect
    site: Call  # the effect's call, or that of the helper which holds it
    pause: Call
    loop: Loop | None


def check(graph: Graph) -> Iterator[Finding]:
    routers = defaultdict(list)
    for router in graph.routers:
        routers[router.source].append(router.body)
    seen = set()
    for name, node in graph.nodes.items():
        # A router is part of its node's task, so the node is run again with it.
        tasks = [(f"`{name}`", [node.body, *routers[name]])]
        tasks += [(f"a tool of `{name}`", [tool]) for tool in node.tools.values()]
        for who, bodies in tasks:
            by_pause = defaultdict(list)
            for repeat in _repeats(node, bodies):
                by_pause[(repeat.loop or repeat.pause).place].append(repeat)
            for repeats in by_pause.values():
                if repeats[0].site.place not in seen:
                    seen.add(repeats[0].site.place)
                    yield _finding(node, who, repeats)


def _repeats(node: Node, bodies: list[Body]) -> Iterator[Repeat]:
    calls = [call for body in bodies for call in body.calls]
    pauses = [call for call in calls if _pauses(node, call)]
    if not pauses:
        return
    order = {call: index for index, call in enumerate(calls)}
    stores = [store for body in bodies for store in body.stores]
    holders = {outer for pause in pauses for outer in pause.inside}
    for effect in _effects(node.tools, calls, stores, holders):
        call = effect.call
        if call in pauses and not says_effect(getattr(invoked(call), "name", "")):
            continue
        for pause in pauses:
            loop = _common_loop(call, pause)
            is_before = order[call] < order[pause] or pause.born in call.cleans_up
            if loop or (is_before and possible(both(call.when, pause.when))):
                site = next(
                    (x for x in call.inside if x not in pause.inside and x.inside), call
                )
                yield Repeat(effect, site, pause, loop)
                break


def _effects(
    tools: dict[Value, Body], calls: list[Call], stores: list[Store], holders: set[Call]
) -> Iterator[Effect]:
    """The outermost of each. A function that itself pauses is judged by what is in it."""
    inner = defaultdict(list)
    for call in calls:
        for outer in call.inside:
            inner[outer].append(call)
    settled: set[Call] = set()
    for call in calls:
        if call in holders or not call.inside or not settled.isdisjoint(call.inside):
            continue
        if effects.is_safe_to_repeat(call):
            settled.add(call)
        elif does := effects.effect_of(call, inner[call], stores):
            settled.add(call)
            acts = list(filter(effects.changes_something, inner[call])) or [call]
            if not all(any(map(_remembers, tests(x.when))) for x in acts):
                yield Effect(call, does)
        elif (tool := invoked(call)) in tools and tool and _acts(tools[tool]):
            yield Effect(call, "runs a tool")


def _acts(tool: Body) -> bool:
    """Whatever its name suggests."""
    return any(_effects({}, tool.calls, tool.stores, set()))


def _remembers(test: Value) -> bool:
    """Whether it may ask if the effect was done. The state cannot tell: it is as it was."""
    for term in terms(test):
        if isinstance(term, Setting):
            name, is_memory = term.name, isinstance(term.value, (Items, Mapping))
        elif isinstance(term, Call):
            name = effects.name_of(term)
            is_memory = effects.callee_text(term).endswith(_LOOKS_UP)
        else:
            continue
        if is_memory or not _ASKS_IF_DONE.isdisjoint(words(name)):
            return True
    return False


def _pauses(node: Node, call: Call) -> str | None:
    """What the call is, if it can pause the run."""
    if is_call_of(call, "interrupt"):
        return "`interrupt()`"
    if call in node.invokes and _interrupts(node.invokes[call], set()):
        return "a subgraph that interrupts"
    tools = (node.tools[x] for x in tools_of(invoked(call)) if x in node.tools)
    return "a tool that interrupts" if any(x.interrupts for x in tools) else None


def _interrupts(graph: Graph, seen: set[Graph]) -> bool:
    if graph in seen:
        return False
    seen.add(graph)
    nodes = graph.nodes.values()
    bodies = graph.bodies + [x for node in nodes for x in node.tools.values()]
    inner = (x for node in nodes for x in node.inner_graphs)
    return (
        bool(graph.interrupt_before or graph.interrupt_after)
        or any(body.interrupts for body in bodies)
        or any(_interrupts(x, seen) for x in inner)
    )


def _common_loop(effect: Call, pause: Call) -> Loop | None:
    """One that can take another turn after the effect, and so pause again."""
    shared = (x for x in effect.loops if x in pause.loops)
    return next((x for x in shared if possible(both(effect.when, x.again))), None)


def _finding(node: Node, who: str, repeats: list[Repeat]) -> Finding:
    (effect, site, pause, loop), *others = repeats
    acts = f"{who} calls `{effects.callee_text(site)}`"
    if site is not effect.call or effect.does != effects.BY_NAME:
        acts += f", which {effect.does},"
    if loop:
        message = (
            f"{acts} in the same loop as {_pauses(node, pause)}, "
            "so each resume repeats it for the earlier turns"
        )
        advice = "collect every answer first, and act after the loop"
    else:
        where = (
            "in a `finally` round" if pause.born in effect.call.cleans_up else "before"
        )
        message = f"{acts} {where} {_pauses(node, pause)}, so it runs again on resuming"
        advice = "move it after the pause, or into a node of its own"
    also = {x.site.place: "this runs again too" for x in others}
    also |= {effect.call.place: "the effect", pause.place: "the run pauses here"}
    return finding(
        "repeated-effect",
        site.place,
        message,
        f"{advice}; or wrap it in a `@task`, whose result is saved",
        node.name,
        also=[(remark, place) for place, remark in also.items()],
    )
