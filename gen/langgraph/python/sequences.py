"""Changing a list, and the library's functions that make one list from others."""

from collections.abc import Iterable
from itertools import combinations, islice, pairwise, permutations, product

from gen.langgraph.python import calls, containers, loops
from gen.langgraph.python.choices import both, either, given, negated, truth
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    FALSE,
    NONE,
    Arguments,
    Condition,
    Const,
    Entry,
    Items,
    Loop,
    Opaque,
    Unknown,
    Value,
    text_of,
)

_MAX_ITEMS = 5_000
_MAX_ITEMS_LATER = 200  # in a traced function
_ONLY_READ = ("index", "count", "union", "intersection", "difference", "issubset")


def method(
    trace: Trace, items: Items, name: str, arguments: Arguments, place: Place
) -> Value | None:
    """None if the method is not one that is followed."""
    if name == "copy":
        return Items(items.entries[:], items.is_set)
    known = containers.plain(trace, items)
    if (
        name == "index"
        and known
        and (at := _index(known, arguments.get(0))) is not None
    ):
        return Const(at, place)
    if trace.is_shared(items) or name in _ONLY_READ:
        return None
    loop = trace.loops[-1] if trace.loops else None
    match name, arguments.positional:
        case "append" | "add", [value]:
            add(items, [Entry(value, trace.when, loop)])
        case "insert", [Const(int(index)), value] if not index or (
            known is not None and len(known) == len(items.entries)
        ):
            items.entries.insert(index, Entry(value, trace.when, loop))
        case "extend" | "update", [other]:
            more = containers.entries(trace, other, place)
            add(items, [Entry(x, both(trace.when, y), z or loop) for x, y, z in more])
        case _:
            if (
                known is not None
                and not loop
                and (result := _rearranged(known, name, arguments))
            ):
                _replace(trace, items, known)
                return result
            forget_order(items, place)
            if name not in ("pop", "remove", "discard", "clear", "sort", "reverse"):
                containers.forget(trace, items, place)
            return None
    return NONE


def add(items: Items, more: list[Entry]) -> None:
    """A set takes a constant only on the paths where it does not have it yet."""
    meter.spend(len(more) + len(items.entries) * items.is_set)
    if not items.is_set:
        items.entries += more
        return
    held: dict[object, Condition] = {}
    for index, (value, when, loop) in enumerate(
        items.entries + more, -len(items.entries)
    ):
        key = value.value if isinstance(value, Const) else value
        before = held.get(key, FALSE)
        held[key] = either(before, when)
        if index >= 0 and (is_new := both(when, negated(before))) is not FALSE:
            items.entries.append(Entry(value, is_new, loop))


def _index(known: list[Value], wanted: Value | None) -> int | None:
    values = [x.value for x in known if isinstance(x, Const)]
    if (
        isinstance(wanted, Const)
        and len(values) == len(known)
        and wanted.value in values
    ):
        return values.index(wanted.value)
    return None


def _rearranged(known: list[Value], name: str, arguments: Arguments) -> Value | None:
    """Changes a list whose items are known, and gives what the method returns."""
    match name, arguments.values:
        case "pop", [] if known:
            return known.pop()
        case "pop", [Const(int(at))] if -len(known) <= at < len(known):
            return known.pop(at)
        case "__setitem__", [Const(int(at)), value] if -len(known) <= at < len(known):
            known[at] = value
        case "remove" | "discard", [value] if (i := _index(known, value)) is not None:
            del known[i]
        case "clear", []:
            known.clear()
        case "reverse", []:
            known.reverse()
        case "sort", [] if all(map(text_of, known)):
            known.sort(key=lambda x: text_of(x) or "")
        case _:
            return None
    return NONE


def _replace(trace: Trace, items: Items, values: list[Value]) -> None:
    """On the other paths, the list stays as it was."""
    elsewhere = negated(trace.when)
    kept = [x._replace(when=both(x.when, elsewhere)) for x in items.entries]
    items.entries[:] = [x for x in kept if x.when is not FALSE]
    items.entries += [Entry(x, trace.when) for x in values]


def forget_order(items: Items, place: Place) -> None:
    """Any of its items may now be gone, or elsewhere."""
    meter.spend(len(items.entries))
    changed = Unknown(place.text, place)
    items.entries[:] = [
        Entry(x.value, both(x.when, truth(changed)), Loop(changed, place))
        for x in items.entries
    ]


def made_by(
    trace: Trace, name: str, arguments: Arguments, place: Place
) -> Items | None:
    """The result of `range`, `zip` and the like, if it is known and not too long."""
    if name == "map" and len(arguments.positional) == 2:
        function, over = arguments.positional
        is_known = not isinstance(function, Opaque)
        return _mapped(trace, function, over, place) if is_known else None
    most = _MAX_ITEMS_LATER if trace.later else _MAX_ITEMS
    values = _values(trace, name.removeprefix("itertools."), arguments, place)
    if values is None or len(made := list(islice(values, most + 1))) > most:
        return None
    meter.spend(len(made))
    return Items([Entry(x) for x in made])


def _mapped(trace: Trace, function: Value, over: Value, place: Place) -> Items:
    made, before = Items([]), trace.when

    def turn(item: Value) -> None:
        result = calls.call(trace, function, Arguments((item,)), place)
        loop = trace.loops[-1] if trace.loops != outer else None
        made.entries.append(Entry(result, given(trace.when, before), loop))

    outer = trace.loops
    loops.for_each(trace, over, place, turn)
    return made


def _values(
    trace: Trace, name: str, arguments: Arguments, place: Place
) -> Iterable[Value] | None:
    def rows(each: Iterable[Iterable[Value]]) -> Iterable[Value]:
        return (Items([Entry(value) for value in row]) for row in each)

    def known(*collections: Value) -> list[list[Value]] | None:
        met = (Items(containers.entries(trace, x, place)) for x in collections)
        lists = [y for x in met if (y := containers.plain(trace, x)) is not None]
        return lists if len(lists) == len(collections) else None

    values, named = arguments.positional, arguments.named
    match name, values:
        case "range", [_] | [_, _] | [_, _, _]:
            ends = [
                x.value for x in values if isinstance(x, Const) and type(x.value) is int
            ]
            if len(ends) == len(values) and ends[2:] != [0]:
                return (Const(x, place) for x in range(*ends))
        case "zip", _ if lists := known(*values):
            return rows(zip(*lists, strict=False))
        case "product", _ if not named and (lists := known(*values)):
            return rows(product(*lists))
        case "chain", _ if lists := known(*values):
            return (x for each in lists for x in each)
        case "enumerate", [first, *_] if lists := known(first):
            match arguments.get(1, "start") or Const(0):
                case Const(int(start)):
                    return rows(
                        (Const(i, place), x) for i, x in enumerate(lists[0], start)
                    )
        case "reversed", [only] if lists := known(only):
            return lists[0][::-1]
        case "pairwise", [only] if lists := known(only):
            return rows(pairwise(lists[0]))
        case "combinations" | "permutations", [only, Const(2)] if lists := known(only):
            pick = combinations if name == "combinations" else permutations
            return rows(pick(lists[0], 2))
        case "sorted", [only] if not named and (lists := known(only)):
            return lists[0] if _rearranged(lists[0], "sort", Arguments()) else None
    return None
