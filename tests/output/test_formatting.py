"""Running a formatter over the output is not drift. Any other edit is."""

import shutil

import pytest

from gen.emit import emit
from gen.project.formatting import same_but_for_formatting
from tests.behaviour.test_parallel import FAN
from tests.sizes import IS_LONG
from tests.support import CAPSTONE, ROOT, edit, passed, snapshot, succeed, write

AWKWARD = r"""
name: awkward
doc: "\"Quoted\" first,\ta tab, it's 审核.\n    Indented\n  less\n\nand a quote at the end\""
state:
  a: {type: str, default: "it's \"both\"", doc: "  leading, and a backslash \\"}
  b: {type: float, default: 1.0e+30, doc: "'single' at both ends'"}
  c: {type: "list[int]", doc: "LONG"}
start: one
on_error: lost
nodes:
  one:
    doc: "# noqa LONG\n  second line"
    body: false
    next:
      - {when: "not (b ** 2 > -1 and (c[1:] or a == 'x')) or len(a + a + a) > 100", to: two}
      - to: two
  two: {doc: "LONG '''", terminal: success}
  lost: {terminal: failure, body: false}
""".replace("LONG", "word " * 15)
BLACK = "black -q --fast --config /dev/null"
if not IS_LONG:  # black is slow, so the runtime's packages are left to ruff
    BLACK += r" --extend-exclude /_runtime/\w+/"
RUFF = "ruff format -q --isolated --no-cache"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    shutil.copytree(ROOT / "specs", folder / "specs")
    settings = "[tool.gen]\ntargets = ['temporal']\n"
    specs = {"specs/awkward.yaml": AWKWARD, "specs/fan.yaml": FAN}
    write(folder, {"pyproject.toml": settings, **specs})
    succeed("gen", "build", cwd=folder)
    return folder


FORMATTERS = [
    f"{BLACK} -l 100",
    f"{BLACK} -l 120 --skip-magic-trailing-comma",
    f"{RUFF} --line-length 100 --config format.quote-style='single'",
    f"{RUFF} --line-length 120",
]
MORE_FORMATTERS = [
    f"{BLACK} -l 79",
    f"{RUFF} --line-length 40",
    f"{RUFF} --line-length 79",
    f"{RUFF} --line-length 100 --config format.indent-style='tab'",
    f"{RUFF} --line-length 320 --config format.skip-magic-trailing-comma=true",
]


@pytest.mark.parametrize("formatter", FORMATTERS + MORE_FORMATTERS * IS_LONG)
def test_formatted_output_is_current_and_left_alone(built, tmp_path, gen, formatter):
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)
    succeed(*formatter.split(), "generated", cwd=tmp_path)
    formatted = snapshot(tmp_path)
    assert formatted != snapshot(built)
    result = gen("build", "--check")
    assert result.code == 0, result.out
    assert gen("build").code == 0 and snapshot(tmp_path) == formatted

    write(tmp_path, {"specs/capstone.yaml": edit(CAPSTONE, "max: 3", "max: 4")})
    wrote = gen("build").out
    assert "wrote generated/capstone.py" in wrote and "_runtime" not in wrote


SOURCE = '''\
"""A module.

Its example:
    indented
"""
import os  # noqa: F401
import re
TABLE = {
    #: the first
    "a": 1,
    "b": (2,),
    "c": "x  y",
}
def f(x):
    """Doc."""
    # why
    if x:
        x = (x + 1) * 2
    return x
'''


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"a": 1', '"a": 1.0'),
        ('"a": 1', '"a": True'),
        ('"a": 1', '"a": "1"'),
        ('"a": 1', 'b"a": 1'),
        ("(2,)", "(2)"),
        ("(2,)", "[2]"),
        ("x  y", "x y"),
        ('"x  y"', '"x  y "'),
        ("(x + 1) * 2", "x + 1 * 2"),
        ("    return x", "        return x"),
        ("import os  # noqa: F401\nimport re", "import re\nimport os  # noqa: F401"),
        ("  # noqa: F401\nimport re", "\nimport re  # noqa: F401"),
        ("  # noqa: F401", ""),
        ("return x", "return x  # type: ignore"),
        ("return x", "return x  # noqa"),
        ("# why", "# why not"),
        ("    # why\n    if x:\n", "    if x:\n        # why\n"),
        ('#: the first\n    "a": 1,', '"a": 1,\n    #: the first'),
        ("Doc.", "Docs."),
        ('    """Doc."""\n', ""),
        ("    indented", "indented"),
        ("module.\n\n", "module.\n"),
        ("def f(x):", "def f(x)"),
        ("return x", "return (x"),
        ("return x", "return x\0"),
        pytest.param("return x", "return " + "-" * 100_000 + "x", id="deep"),
        pytest.param("return x", "return x" + ".x" * 100_000, id="long"),
    ],
)
def test_an_edit_is_a_difference(old, new):
    assert not same_but_for_formatting(edit(SOURCE, old, new), SOURCE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"x  y"', "('x '\n ' y')"),
        ("return x", "return (\n        x\n    )"),
        ("# why", "#why  "),
        ('"""Doc."""', "''' Doc.\n    '''"),
        ('"""A module', '\ufeff"""A module'),
        ("import re\n", "import re\r\n\r\n\f\n"),
    ],
)
def test_layout_is_no_difference(old, new):
    assert same_but_for_formatting(edit(SOURCE, old, new), SOURCE)


def test_removing_any_line_of_a_module_is_a_difference():
    lines = emit(passed(AWKWARD))["awkward.py"].splitlines(keepends=True)
    for number, line in enumerate(lines):
        shorter = "".join(lines[:number] + lines[number + 1 :])
        assert not (line.strip() and same_but_for_formatting(shorter, "".join(lines)))
