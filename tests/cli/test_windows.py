"""The command line as Windows gives it: with nothing expanded by a shell."""

import json
import sys

import pytest

from tests.support import run, write

AS_ON_WINDOWS = """
import os, types, click.core, gen.cli.paths
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
gen.cli.paths._ON_WINDOWS = True
gen.cli.main()
"""
NOTE = """
state: {text: str}
start: wait
nodes:
  wait: {on: {keep: end, drop: lost}}
  end: {terminal: success, body: false}
  lost: {terminal: failure, body: false}
"""


@pytest.fixture
def windows(project):
    env = {"USD": "dollars", "HOME": str(project), "FLOWS": "specs"}
    return lambda *words: run(
        sys.executable, "-c", AS_ON_WINDOWS, *words, cwd=project, env=env
    )


@pytest.mark.parametrize("text", ["costs $USD", "${USD}", "~", "*", "a?"])
def test_a_value_stays_as_it_was_typed(project, gen, windows, text):
    write(project, {"specs/note.yaml": NOTE, "text=ab": ""})
    assert gen("build").code == 0
    options = ("--set", f"text={text}", "--id", text, "--json")
    result = windows("run", "specs/note.yaml", *options)
    saved = json.loads(result.stdout)
    assert (saved["id"], saved["state"]["text"]) == (text, text)


def test_paths_are_still_expanded(project, windows):
    for path in ("specs/*.yaml", "~/specs", "$FLOWS", "**/*.yaml"):
        assert "Checked 2 graphs" in windows("check", path).stdout
    assert "class Nodes" in windows("stub", "specs/cap*").stdout
    assert "matches several files" in windows("stub", "specs/*").stderr
    assert "specs/*.json does not exist" in windows("check", "specs/*.json").stderr
