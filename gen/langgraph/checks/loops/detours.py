"""Cycles that go round a cap which works.

That is a defect only if the cap is there to end this loop. It is none when the cap ends
an inner loop and hands back to this one, or when this is a tool loop that runs beside it.
"""

from gen.langgraph.checks.loops.bounds import cut_by, only, past, without
from gen.langgraph.checks.loops.caps import Test
from gen.langgraph.checks.loops.causes import Cause, Explained, Kind
from gen.langgraph.checks.loops.changes import Change
from gen.langgraph.checks.loops.counting import Counting
from gen.langgraph.checks.loops.cycles import (
    around,
    cycle_through,
    decisive,
    loops_in,
    nodes_of,
    parts_of,
    search,
)
from gen.langgraph.checks.loops.moves import Move, Position
from gen.langgraph.checks.loops.questions import question_of
from gen.langgraph.checks.loops.slots import Slot, parts
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Graph
from gen.langgraph.python.choices import given, implies, negated, tests, truth
from gen.langgraph.python.values import (
    FALSE,
    Condition,
    Operation,
    Value,
    last_name,
    text_of,
)


def explain(
    loop: list[Move], moves: list[Move], count: Counting, endless: set[str]
) -> Explained | None:
    """`endless` names the nodes of this loop and of any with no bound that touch it."""
    cap, whole = count.cap, around(loop, moves)
    inside = parts_of(whole)
    limits = [x for x in cap.tests if x.limit and cap.is_limit(x) and x.part in inside]
    counts = [x for y in inside for x in y.lasting(cap.slot) if x.way is cap.way]
    if not (limits and counts) or any(x.of_size for x in limits):
        return None
    if not (outcomes := _outcomes(whole, moves, count)):
        return None
    test = next((x for x in limits if x.part in parts_of(loop)), limits[0])
    if all(_returns(x.target, moves, endless) for x in outcomes):
        return _stays(loop, moves, count, test, outcomes)
    if only(loop, count.sets_back):
        return None
    return _goes_round(loop, whole, count, test, counts[0])


def is_own(loop: list[Move], count: Counting) -> bool:
    """Whether each turn of the loop counts, and the loop tests that count."""
    is_tested = any(test.part in parts_of(loop) for test in count.cap.tests)
    return is_tested and not loops_in(without(loop, count.advances))


def _outcomes(whole: list[Move], moves: list[Move], count: Counting) -> list[Move]:
    """The moves that reaching the cap leads to."""
    if found := [move for move in moves if _is_outcome(move, count)]:
        return found
    # It sets a label that a model can choose too, so the rest of the choice is its outcome.
    sources = {move.source for move in cut_by(whole, count)}
    return past([move for move in moves if move.source in sources], count)


def _is_outcome(move: Move, count: Counting) -> bool:
    """Whether reaching the cap is a way to take it."""
    cap, when = count.cap, move.chosen
    return any(
        not implies(given(when, cap.reached(part)), given(when, cap.unreached(part)))
        for part in move.step.parts
    )


def _returns(origin: Position, moves: list[Move], nodes: set[str]) -> bool:
    """Whether a run can go from there into a cycle of these nodes."""
    inside = [x for x in moves if {x.source.node, x.target.node} <= nodes]
    cyclic = {move.source for loop in loops_in(inside) for move in loop}
    return not cyclic.isdisjoint(search(origin, inside).reached)


def _stays(
    loop: list[Move],
    moves: list[Move],
    count: Counting,
    test: Test,
    outcomes: list[Move],
) -> Explained | None:
    """Every run that reaches the cap comes back to its test, with no chance to leave."""
    part = test.part
    is_routed = any(test.atom in tests(route.when) for route in part.body.routes)
    if not is_routed or part.stops is not FALSE or part not in parts_of(loop):
        return None
    onward = [x for x in moves if part not in x.step.parts]
    sources = {move.source for move in moves}
    if any(not sources >= search(x.target, onward).reached.keys() for x in outcomes):
        return None
    steps = {move.step for move in outcomes}
    closing = next((move for move in loop if move.step in steps), None)
    if closing is None:
        return None
    return Explained(Cause("stays", loop, closing, count.cap, test), [])


def _goes_round(
    loop: list[Move], whole: list[Move], count: Counting, test: Test, change: Change
) -> Explained | None:
    # A tool loop whose own turns are counted is one that the cap is for.
    tools = {move.step: move for move in loop if _calls_tools(move)}
    counted = [
        x for x in tools.values() if only(cycle_through(x, loop), count.advances)
    ]
    capped = _capped(whole, count)
    steps = {move.step for move in capped}
    cycles = loops_in(
        move
        for move in loop
        if (counted or move.step not in tools)
        and not _awaits_a_result(count.graph, move, loop)
    )
    for cycle in cycles:
        counting = only(cycle, count.advances)
        shared = nodes_of(cycle) & nodes_of(capped)
        is_tested = test.part in parts_of(cycle)
        if counting or is_tested or len(shared) > 1 or shared == nodes_of(cycle):
            detours = [
                x for x in cycle if x.source.node in shared and x.step not in steps
            ]
            closing = next(
                (x for x in [*detours, *cycle] if x in counted),
                detours[0] if detours else decisive(cycle),
            )
            kind: Kind = "skips test" if counting else "skips count"
            cause = Cause(kind, cycle, closing, count.cap, test, change)
            return Explained(cause, [move for move in loop if move not in cycle])
    return None


def _capped(whole: list[Move], count: Counting) -> list[Move]:
    """The shortest cycles through the count, and through what the cap cuts."""
    key_moves = [*cut_by(whole, count), *only(whole, count.advances)]
    once = {move.step: move for move in key_moves}.values()
    return [x for move in once for x in cycle_through(move, whole)]


def _awaits_a_result(graph: Graph, move: Move, loop: list[Move]) -> bool:
    """Whether it is taken only while a slot that the loop fills is empty, which is seldom twice."""
    for atom in tests(move.chosen):
        question, holds = question_of(atom) or (None, True)
        if (
            not question
            or question.constant not in (None, "")
            or _is_flag(graph, question.slot)
        ):
            continue
        is_empty = (
            truth(atom) if holds == (question.test == "==") else negated(truth(atom))
        )
        changes = (x for each in parts_of(loop) for x in each.lasting(question.slot))
        if implies(move.chosen, is_empty) and any(x.way is Way.FRESH for x in changes):
            return True
    return False


def _is_flag(graph: Graph, slot: Slot) -> bool:
    fields = graph.fields_named(str(slot))
    return any(
        last_name(x) == "bool" for field in fields for x in parts(field.annotation)
    )


def _calls_tools(move: Move) -> bool:
    """Whether it goes to run the tools that a model asked for, or has run them."""
    node = move.step.node and move.step.node.node
    if node and (node.tool_node or "tool" in node.name.lower()):
        return True
    return any(
        implies(move.when, _uses_tools(atom))
        for part in move.step.parts
        for atom in part.deciding
    )


def _uses_tools(atom: Value) -> Condition:
    """When the test finds that a message asks for tools, or is a tool's answer."""
    names = {text_of(x) or last_name(x) for x in parts(atom)}
    if "ToolMessage" in names or ("tool" in names and names & {"type", "role"}):
        return truth(atom)
    if names.isdisjoint(("tool_calls", "function_call")):
        return FALSE
    is_none = isinstance(atom, Operation) and atom.operator == "=="
    return negated(truth(atom)) if is_none else truth(atom)
