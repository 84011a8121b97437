"""Random fields, and random expressions that few enough values stand for.

A `bool`, a `Literal` or a record of those has few values. Every other kind of field is
either held to a few by an `always` rule, or read only in ways that tell few apart.
"""

from datetime import timedelta
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from tests.checker.values import Domain, Items, Record

TYPES = {"Box": {"ok": "bool", "size": "Literal[0, 2]"}}
ORDERS = ["<", "<=", ">", ">="]


class Kind(NamedTuple):
    """In each text, `@` is the field, `?` any comparison and `#` any number."""

    type: str
    domain: Domain
    defaults: list
    tests: list
    numbers: list = ()  # the ways to read it in arithmetic
    assignments: list = ()
    progress: list = ()  # a condition, and an assignment that in time makes it false
    bound: str | None = None  # its domain has a value outside this, for all such


def _decimals(*texts):
    return tuple(map(Decimal, texts))


KINDS = {
    "flag": Kind(
        "bool",
        Domain((False, True)),
        [False, True],
        ["@", "not @", "@ == False"],
        assignments=["True", "False", "not @"],
        progress=[("not @", "True"), ("@", "False")],
    ),
    "level": Kind(
        "Literal[-3, 0, 2]",
        Domain((-3, 0, 2)),
        [-3, 0, 2],
        ["@", "@ == 2", "@ in (-3, 0)", "@ not in [0]"],
        ["@"],
        ["0", "2"],
        [("@ < 2", "2")],
    ),
    "mode": Kind(
        "Literal['a', 'b', '']",
        Domain(("a", "b", "")),
        ["a", "b", ""],
        ["@", "@ == 'a'", "@ != 'b'", "@ in ('a', '')", "(@ or 'b') == 'b'"],
        ["len(@)"],
        ["'a'", "'b'", "''"],
        [("@ == 'a'", "'b'"), ("@ != ''", "''")],
    ),
    "maybe": Kind(
        "Literal[0, 1] | None",
        Domain((None, 0, 1)),
        [None, 0],
        ["@", "@ is None", "@ == 0", "@ != 1", "(@ is not None and @ + 0 ? #)"],
        ["(@ or 0)", "(@ or -2)"],
        ["None", "0", "1"],
        [("@ is None", "0")],
    ),
    "box": Kind(
        "Box",
        Domain(tuple(Record(ok=a, size=b) for a, b in product((False, True), (0, 2)))),
        [{"ok": False, "size": 2}],
        ["@.ok", "not @.ok", "@.size == 2"],
        ["@.size"],
        ["{'ok': True, 'size': 0}", "{'ok': not @.ok, 'size': @.size}"],
        [("not @.ok", "{'ok': True, 'size': 2}")],
    ),
    "small": Kind(
        "int",
        Domain((-1, 0, 1, 2, 9)),
        [0, 0, 1],
        ["@", "@ ? 1", "@ ? 0", "@ in (0, 2)"],
        ["@"],
        ["0", "1", "2", "1 - @", "(#) % 3", "(@ + 1) % 3", "#"],
        [("@ < 2", "@ + 1"), ("@ < 3", "@ + 1"), ("@ > -1", "@ - 1")],
        bound="-1 <= @ <= 2",
    ),
    "cyclic": Kind(
        "int",
        Domain((0, 1, 2), lambda value: value % 3),
        [0, -4],
        ["not @ % 3", "@ % 3 == 1", "@ % -3 == -1"],
        ["@ % 3", "@ % -3"],
        ["@ + 1", "@ - 2", "@ + 3", "-@", "2 * @", "#"],
        [("@ % 3 != 0", "@ + 1"), ("@ % 3 == 1", "@ + 3")],
    ),
    "cents": Kind(
        "int",
        Domain((-1, 0, 1, 500, 501)),
        [0, 500],
        ["@", "@ ? 500", "@ ? 0", "0 < @ <= 500", "@ - 500 ? 0", "2 * @ ? 1000"],
        assignments=["0", "500", "501", "-1"],
    ),
    "tries": Kind(
        "int | None",
        Domain((None, -1, 0, 1)),
        [None, 0],
        ["@", "@ is None", "@ == 0", "(@ is None or @ ? 0)", "(@ or 0) ? 0"],
        assignments=["None", "0", "1", "@ or 1", "@ and None"],
        progress=[("not @", "1")],
    ),
    "price": Kind(
        "Decimal",
        Domain(_decimals("-1", "0", "0.05", "0.1", "7")),
        ["0", "0.1"],
        ["@", "@ ? 0.1", "@ ? 0", "0 < @ < 0.1", "@ + 0.2 ? 0.3", "@ * 10 ? 1"],
        assignments=["0", "0.1", "7", "0.05"],
    ),
    "total": Kind(
        "Decimal",
        Domain(_decimals("0", "0.1", "0.2", "0.15")),
        ["0"],
        ["@", "@ ? 0.1", "@ + @ ? 0.2", "@ * 10 ? #"],
        assignments=["0", "0.2", "0.2 - @"],
        progress=[("@ < 0.2", "@ + 0.1"), ("@ <= 0.2", "@ + 0.1")],
        bound="@ in (0, 0.1, 0.2)",
    ),
    "name": Kind(
        "str",
        Domain(("", "a", "b", "other")),
        ["", "a"],
        ["@", "@ == 'a'", "@ != 'b'", "@ in ('a', 'b')", "len(@) > 0"],
        assignments=["''", "'a'", "'b'", "@ or 'a'", "@ and 'b'"],
        progress=[("not @", "'a'")],
    ),
    "items": Kind(
        "list[int]",
        Domain(
            tuple(Items([0] * n) for n in range(3)),
            lambda value: Items([0] * min(len(value), 2)),
        ),
        [[], [0]],
        ["@", "not @", "len(@) ? 1", "len(@) ? 0"],
        assignments=["[]", "[0]", "[0, 0]"],
        progress=[("@", "[]")],
    ),
}
PAUSE = Kind(
    "timedelta | None",
    Domain((None, timedelta(seconds=9))),
    [None, "PT9S"],
    ["@ is None", "@ is not None"],
    assignments=["None"],
)
MAXIMUM = KINDS["small"]._replace(defaults=[1])
OWNED_FLAG = KINDS["flag"]._replace(assignments=(), progress=())
COUNTER = Kind("int", Domain(()), [], ["@ ? 1", "@ ? 2", "@"], ["@"])
# What the checker does not claim to work out. It must be cautious about these.
UNMODELLED = {
    "level": ["@ / 2 ? 1", "[0, 1, 0][@]", "@ ** 2 ? 4"],
    "mode": ["@ < 'b'", "@ + 'x' == 'ax'", "'a' in @"],
}


class Expressions:
    """Over `names`, which gives the kind of each field or `event.NAME`."""

    def __init__(self, random, names):
        self.random, self.names = random, names

    def chance(self, share):
        return self.random.random() < share

    def fill(self, text, name, depth=0, raises=False):
        text = text.replace("?", self.random.choice([*ORDERS, *ORDERS, "==", "!="]))
        if "#" in text:
            text = text.replace("#", self.number(depth, raises))
        return text.replace("@", name)

    def constant(self):
        return str(self.random.choice([-2, -1, 0, 1, 1, 2, 3]))

    def number(self, depth, raises):
        random = self.random
        ways = [(text, k) for k, kind in self.names.items() for text in kind.numbers]
        if not ways:
            return self.constant()
        if depth <= 0 or self.chance(0.3):
            return (
                self.fill(*random.choice(ways)) if self.chance(0.8) else self.constant()
            )
        left, right = (self.number(depth - 1, raises) for _ in "ab")
        by = random.choice([2, 3, -2, -3])
        forms = [f"{left} + {right}", f"{left} - {right}", f"{by} * {left}", f"-{left}"]
        forms += [f"{left} // {by}", f"{left} % {by}"]
        forms += [f"{left} or {right}", f"{left} and {right}"]
        if raises:
            divisor = self.fill(*random.choice(ways))
            forms += [f"{by} // ({divisor})", f"{left} % ({divisor})"]
        return f"({random.choice(forms)})"

    def test(self, name):
        return self.fill(self.random.choice(self.names[name].tests), name)

    def condition(self, depth=1, raises=True):
        random = self.random
        if depth > 0 and self.chance(0.35):
            left, right = (self.condition(depth - 1, raises) for _ in "ab")
            forms = [f"({left} and {right})", f"({left} or {right})"]
            return random.choice([*forms, f"(not {random.choice(forms)})"])
        if any(kind.numbers for kind in self.names.values()) and self.chance(0.35):
            a, b = self.number(depth + 1, raises), self.number(0, raises)
            low, high = random.choice(ORDERS), random.choice(ORDERS)
            chain = f"{self.constant()} {low} {b} {high} {a}"
            forms = [f"{a} {low} {b}", f"{a} + 0 == {b}", chain]
            return random.choice([*forms, f"{a} + 0 in (1, {b})"])
        return self.test(random.choice([*self.names]))

    def value_for(self, name, raises):
        """An expression that fits the field."""
        kind = self.names[name]
        twins = [k for k, other in self.names.items() if other is kind and k != name]
        if twins and self.chance(0.6):
            return self.random.choice(twins)
        template = self.random.choice(kind.assignments)
        if kind is KINDS["flag"] and self.chance(0.3):
            template = f"not ({self.condition(0, raises)})"
        text = self.fill(template, name, 1, raises)
        # The reader cannot tell that arithmetic on `x or y` will not raise.
        untyped = "(" in text and (" or " in text or " and " in text)
        return self.value_for(name, raises) if untyped and not raises else text
