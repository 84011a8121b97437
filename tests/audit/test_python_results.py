"""The evaluator against Python itself, on small functions."""

import random
from itertools import product
from textwrap import dedent, indent

import pytest

from gen.langgraph.python import calls, names
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import Files
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    Arguments,
    Choice,
    Const,
    Items,
    Mapping,
    Opaque,
    Unknown,
)


def follow(folder, source, *arguments, later=False):
    """What the evaluator says that `f` returns."""
    (folder / "f.py").write_text(source)
    files = Files([folder / "f.py"])
    program = Program(files, lambda name: None, lambda name: None)
    scope = names.run_module(program, files.listed[0])
    trace, function = Trace(program, scope, later=later), scope.names["f"]
    return calls.call(trace, function, Arguments(arguments), function.place)


def run(source, *arguments):
    exec(source, scope := {})  # noqa: S102
    return scope["f"](*arguments)


def concrete(value, flags):
    """The value where each flag is as given. It fails on any other opaque thing."""
    match value:
        case Choice(test, yes, no):
            return concrete(yes if flags[test] else no, flags)
        case Items(entries):
            assert not any(x.loop for x in entries)
            return [
                concrete(x.value, flags) for x in entries if concrete(x.when, flags)
            ]
        case Mapping(entries, rest=[]):
            each = {key: concrete(x, flags) for key, x in entries.items()}
            return {key: x for key, x in each.items() if x is not ...}
        case Opaque():
            return flags[value]
    return getattr(value, "value", ...)


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(x) for key, x in value.items()}
    return [*map(as_lists, value)] if isinstance(value, (list, tuple)) else value


def assert_agrees(folder, source, later=False):
    unknowns = [Unknown(name) for name in "abc"]
    result = follow(folder, source, *unknowns, later=later)
    for truths in product([False, True], repeat=3):
        found = concrete(result, dict(zip(unknowns, truths, strict=True)))
        assert found == as_lists(run(source, *truths)), f"{truths}\n{source}"


BODIES = [
    "return ['%s_%d' % ('n', 1), '%s!' % 'x', '{}-{k}'.format(1, k='v'), f'{7:02d}']",
    "return ['_'.join(['x', 'y']), 'a.b'.partition('.')[2], 'abc'[:-1], 'abc'[0]]",
    "x = ['p']; y = x; x += ['q']; return y",
    "x = ('p',); y = x; x += ('q',); return [x, y]",
    "x = {'p': 1}; y = x; x |= {'q': 2}; return y",
    "x = ['p', 'q']\nif a: x[0] = 'r'\nreturn x",
    "x = ['p', 'q', 'r']\nif a: x.remove('q')\nreturn x",
    "x = ['q', 'p', 'r']; x.sort(); x.reverse(); return [x.pop(), x.index('q'), x]",
    "x = {'p': 1}\nif a: x.clear()\nreturn x",
    "return [sorted({'p', 'q'} - {'q'}), min(2, 5), next(iter({'p': 1}))]",
    "import typing as t\nx = t.Literal['p', 'q']\nreturn [t.get_args(x), x.__args__]",
    "from dataclasses import dataclass, field\n@dataclass\nclass A: x: list = field(default_factory=list)\ny = A(); y.x.append(1); return y.x",
    "return len({'p', 'p', 'q'})",
    "i, x = 0, []\nwhile i < 3:\n x.append(f'n{i}'); i += 1\nreturn x",
    "x, y = ['p', 'q'], []\nwhile x: y.append(x.pop())\nreturn y",
    "def g():\n yield 'p'\n if a: yield from ['q', 'r']\nreturn list(g())",
    "def g(n): return [n, *g(n - 1)] if n else []\nreturn g(3)",
    "x = 'p'\ndef g():\n def h():\n  nonlocal x\n  x = 'q'\n h()\ng()\nreturn x",
    "x = 'p'; [x := y for y in 'qr']; return x",
    "class A: x = 'p'\nif a: A.x = 'q'\nreturn A().x",
    "class A: x = 'p'\ny = A()\nif a: y.x = 'q'\nreturn [y.x, type(y).__name__]",
    "import itertools as i\nreturn [*i.product('pq', [1]), *i.chain('p', 'q')]",
    "return list(map(lambda x: x + '!', dict.fromkeys(['p', 'q', 'p'])))",
    "return [isinstance(x, str) for x in ('p', ['p'], {}, lambda: 1)]",
    "from typing import NamedTuple\nclass P(NamedTuple):\n x: str\n y: str\nx, y = P(y='q', x='p')\nreturn [x, y]",
    "from enum import Enum\nclass E(Enum): A = 'p'\nreturn [E('p').name, E['A'].value]",
    "match 'p' if a else 'q':\n case 'p' if b: return 1\n case 'q' | 'r': return 2\nreturn 3",
]


@pytest.mark.parametrize("body", BODIES)
def test_an_idiom_gives_what_python_gives(tmp_path, body):
    assert_agrees(tmp_path, "def f(a, b, c):\n" + indent(body, " "))


def random_block(rng, depth, in_loop=False):
    def text():
        return rng.choice(
            ["x", "y", "'p'", "'q'", "x + y[:1]", "d.get(x, 'r')", "g(y, c)"]
        )

    def test():
        simple = ["a", "b", "c", f"x == {text()}", "y in s", "x not in d", "s", "n > 1"]
        one, other = rng.choices(simple, k=2)
        return rng.choice(
            [one, f"not {one}", f"{one} and {other}", f"{one} or {other}"]
        )

    def block(in_loop=in_loop):
        return indent(random_block(rng, depth - 1, in_loop), " ")

    simple = [
        lambda: f"{rng.choice('xy')} = {text()}",
        lambda: f"x, y = {text()}, {text()} if {test()} else {text()}",
        lambda: f"s.append({text()})",
        lambda: f"s += [z for z in ({text()}, {text()}) if {test()}]",
        lambda: f"d[{text()}] = {text()}",
        lambda: f"d.update(p={text()})",
        lambda: "d.pop('p', None)",
        lambda: "n += 1",
        lambda: f"if {test()}: return [x, y, n, s, d]",
        lambda: f"if {test()}: {rng.choice(['break', 'continue']) if in_loop else 'pass'}",
    ]
    nested = [
        lambda: f"if {test()}:\n{block()}\nelif {test()}:\n{block()}",
        lambda: f"if {test()}:\n{block()}\nelse:\n{block()}",
        lambda: f"for y in ['p', {text()}]:\n{block(True)}\nelse:\n{block()}",
    ]
    kinds = simple + nested * 2 * bool(depth)
    return "\n".join(rng.choice(kinds)() for _ in range(rng.randint(1, 3)))


def random_function(seed):
    body = random_block(random.Random(seed), 2)
    lines = f"x, y, n, s, d = 'p', 'q', 0, [], {{}}\n{body}\nreturn [x, y, n, s, d]"
    helper = "def g(v, flag):\n if flag: return v\n return 'r'\n"
    return f"{helper}def f(a, b, c):\n{indent(lines, ' ')}"


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_a_random_function_gives_what_python_gives(tmp_path, first):
    for seed in range(first, first + 50):
        assert_agrees(tmp_path, random_function(seed), later=bool(seed % 2))


@pytest.mark.parametrize(
    "body",
    [
        """
        last = "none"
        for item in items:
            if last == "seen": return "again"
            last = "seen"
        return "once"
        """,
        """
        seen = []
        for item in items:
            if item in seen: return "again"
            seen.append(item)
        return "once"
        """,
        """
        seen = {}
        while items:
            if "x" in seen: return "again"
            seen["x"] = items.pop()
        return "once"
        """,
    ],
)
def test_a_later_turn_of_a_loop_sees_what_an_earlier_one_left(tmp_path, body):
    source = "def f(items):" + indent(dedent(body), " ")
    found = leaves(follow(tmp_path, source, Unknown("items"), later=True))
    assert all(isinstance(x, Const) for x in found)
    assert {x.value for x in found} == {run(source, x) for x in ([], [1, 1])}
