"""A folder to import into, whose modules are forgotten afterwards."""

import sys
from functools import partial

import pytest

pytest.register_assert_rewrite("tests.importing.projects")

from tests.importing.projects import Project


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Gives the `Project` of a program, which follows the usual imports."""
    monkeypatch.chdir(tmp_path)
    # Not by `monkeypatch`, which would also take off the path what a build adds to it.
    sys.path.insert(0, str(tmp_path))
    yield partial(Project, tmp_path)
    sys.path.remove(str(tmp_path))
    for name in ("flow", "flow_bodies", "langgraph_bridge", "generated"):
        sys.modules.pop(name, None)
