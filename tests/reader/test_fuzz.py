"""Any input gives findings or code that imports, and no text from a spec becomes code."""

import ast
import copy
import json
import sys
import warnings
from collections import Counter

import black
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gen.checks.promises import promises
from gen.cli.printers import as_annotation, print_findings
from gen.diagnostics.rules import READING
from gen.emit.diagram.dot import dot
from gen.emit.diagram.marks import fault_marks
from gen.emit.diagram.mermaid import mermaid
from gen.emit.diagram.picture import draw
from gen.emit.python.module import python
from gen.spec.schema import DEFINITIONS
from tests.behaviour.test_parallel import FAN
from tests.reader.every_key import ORDER, RULED
from tests.reader.test_conditions import spec as with_conditions
from tests.sizes import cases
from tests.support import DATA, ROOT, check, install, passed

FILES = [
    *sorted((ROOT / "specs").glob("*.yaml")),
    *sorted((DATA / "graphs").glob("*.yaml")),
]
TEXTS = [FAN, ORDER, RULED, *(path.read_text() for path in FILES)]
TREES = [yaml.load(text, yaml.BaseLoader) for text in TEXTS]
KEYS = sorted(
    {key for table in DEFINITIONS.values() for key in table.get("properties", ())}
)
FOREIGN = ["states", "initial", "entry", "target", "type", "history", "regions"]
AWKWARD = [
    '"""',
    "'''",
    "\\",
    "\r",
    "\n",
    "{{ x }}",
    '"',
    "#",
    " ",
    "\t",
    "\x0c",
    "\u2028",
    "审",
    "x" * 40,
]
AWKWARD += [
    "__import__('os')",
    "# type: ignore",
    "# fmt: off",
    "(",
    ",",
    " ** ",
    "\u202e",
]
awkward = st.lists(
    st.sampled_from(AWKWARD) | st.characters(codec="utf-8"), min_size=1, max_size=8
).map("".join)


class _HasEveryName(type):
    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return cls


class UsersErrors(Exception, metaclass=_HasEveryName):
    """Stands for a module that `on_error` names, and for each class in it."""


def survive(data, file="graph.yaml"):
    """Take the input as far through the compiler as it goes."""
    verdicts, findings = check(data, file=file)
    print_findings(findings)
    assert all("\n" not in as_annotation(finding) for finding in findings)
    for verdict in verdicts:
        assert len(promises(verdict)) == 4
        if not any(finding.rule in READING for finding in findings):
            picture = draw(verdict.facts, fault_marks(verdict.facts, findings))
            assert mermaid(picture) and dot(picture)
    if any(finding.is_error for finding in findings):
        return None
    graph = verdicts[0].graph
    assert not graph.unread  # nothing, such as a rule, is dropped in silence
    levels = (graph, *graph.groups.values(), *graph.nodes.values())
    modules = {catch.error.module for level in levels for catch in level.catches}
    with warnings.catch_warnings(action="error"), pytest.MonkeyPatch.context() as patch:
        for name in modules - {"builtins"}:
            patch.setitem(sys.modules, name, UsersErrors)
        return install(verdicts)


def test_a_spec_that_names_the_users_error_gets_as_far_as_an_import():
    assert survive(ORDER.encode())


@settings(max_examples=cases(400))
@given(st.binary(max_size=200) | st.text(max_size=200).map(str.encode))
def test_noise(data):
    assert survive(data) is None


@settings(max_examples=cases(200, 600))
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True))
def test_damaged_text(text, random):
    for _ in range(random.randint(1, 3)):
        at, other = random.randrange(len(text)), random.randrange(len(text))
        scrap = random.choice(
            [
                *"[]{}:,&*!|>'\"#%\t\n -?",
                "<<: ",
                "&a ",
                "*a",
                text[other : other + 20],
                "",
            ]
        )
        text = text[:at] + scrap + text[at + random.choice([0, 1, 8]) :]
    survive(text.encode())


def slots(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], (dict, list)):
            yield from slots(tree[key])


@settings(max_examples=cases(400, 1500))
@given(
    st.sampled_from(TREES)
    | st.sampled_from([TREES[TEXTS.index(text)] for text in (ORDER, RULED)]),
    st.randoms(use_true_random=True),
)
def test_damaged_structure(tree, random):
    tree = copy.deepcopy(tree)
    for _ in range(random.randint(1, 3)):
        everywhere = list(slots(tree))
        (parent, key), (donor, name) = random.choice(everywhere), random.choice(
            everywhere
        )
        value = random.choice(
            [copy.deepcopy(donor[name])] * 8 + [name, None, [], {}, "", 0, -1, True]
        )
        match random.randrange(4):
            case 0:
                del parent[key]
            case 1 if isinstance(parent, dict):
                parent[random.choice([*KEYS, *FOREIGN, str(name), str(name)])] = value
            case _:
                parent[key] = value
    text = yaml.dump(tree, Dumper=yaml.CSafeDumper, sort_keys=False, width=999)
    for word in ("true", "false", "null", *"0123"):
        text = text.replace(f"'{word}'", word)
    survive(text.encode())


ATOMS = [
    "n",
    "text",
    "flag",
    "face",
    "maybe",
    "items",
    "scores",
    "blob",
    "1",
    "2.5",
    "'up'",
    "None",
    "True",
    "[]",
    "{}",
    "items[0]",
    "x",
]
FORMS = [
    "{} " + op + " {}"
    for op in ("and", "or", "==", "<", "in", "not in", "is", "+", "%", "**")
]
FORMS += [
    "not {}",
    "-{}",
    "({})",
    "len({})",
    "{}[{}]",
    "{}[{}:]",
    "{}.size",
    "[{}, {}]",
    "({}, {})",
    "{}({})",
]
expressions = st.recursive(
    st.sampled_from(ATOMS) | awkward.map(repr),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)


def assert_black_agrees(source):
    assert black.format_str(source, mode=black.Mode()) == source


@settings(max_examples=cases(100, 300))
@given(expressions | awkward)
def test_conditions(condition):
    spec = yaml.safe_load(with_conditions("n"))
    spec["nodes"]["test"]["next"][0] = {"when": condition, "to": "yes"}
    if module := survive(json.dumps(spec).encode(), "graph.json"):
        run = module.start()
        assert run.status == "done" or "a condition raised" in run.error
        with open(module.__file__, encoding="utf-8") as file:
            source = file.read()
        assert_black_agrees(
            source[source.index("def _test_to") : source.index("\n\n\n# (node")] + "\n"
        )


def with_text(text):
    """A spec that has the text in every place where text may go."""
    spec = {
        "doc": f"d{text}",
        "allow": {"no-failure-path": f"r{text}"},
        "types": {"Word": [text]},
        "state": {
            "a": {"type": "str", "default": text, "doc": f"d{text}"},
            "b": {"type": "dict[Word, Any]", "default": {text: [text]}},
        },
        "rules": {
            f"r{text}": {"always": f"a != {text!r} or len(b) >= 0"},
            f"s{text}": {"never": {"event": text}, "until": f"n{text}"},
        },
        "start": f"n{text}",
        "nodes": {
            f"n{text}": {"doc": f"{text}d", "goto": [f"w{text}"]},
            f"w{text}": {
                "doc": text,
                "on": {text: {"when": f"a == {text!r}", "to": "end"}},
            },
            "end": {"terminal": "success", "body": False},
        },
    }
    return passed(json.dumps(spec), file="graph.json")


def shape(source):
    """The syntax without its text. A trailing comma makes a tuple of one member."""
    return Counter(type(node) for node in ast.walk(ast.parse(source))) - Counter(
        {ast.Tuple: 999, ast.Load: 9999}
    )


@settings(max_examples=cases(15, 40))
@given(awkward)
@example("é" * 60)
def test_text_stays_text(text):
    verdicts = with_text(text)
    source = python(verdicts[0].facts)
    assert shape(source) == shape(python(with_text("plain")[0].facts))
    assert_black_agrees(source)
    with warnings.catch_warnings(action="error"):
        module = install(verdicts)
    assert module.__doc__.split() == f"d{text}".split()
    assert (module.State().a, module.State().b) == (text, {text: [text]})
    assert module._RULES[f"r{text}"].text == f"a != {text!r} or len(b) >= 0"
    assert (f"w{text}", text) in [edge[:2] for edge in module.TRANSITIONS]
