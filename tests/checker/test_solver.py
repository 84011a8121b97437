"""Z3 is started only when a spec needs it, and its troubles are never a pass."""

import sys

import pytest

from tests.support import ROOT, python_path, run, write


@pytest.fixture
def check_with(tmp_path):
    def check(z3, name):
        write(tmp_path, {"z3.py": z3})
        command = sys.executable, "-m", "gen", "check", f"specs/{name}.yaml"
        return run(*command, cwd=ROOT, env=python_path(tmp_path))

    return check


@pytest.mark.parametrize("name", ["capstone", "dice_router", "retrieval"])
def test_a_simple_spec_does_not_need_it(check_with, name):
    assert check_with("raise ImportError", name).returncode == 0


def test_one_that_cannot_start_is_a_clear_error(check_with):
    result = check_with("raise ImportError", "order")
    assert result.returncode == 2 and "Traceback" not in result.stderr
    assert "the Z3 solver did not start" in result.stderr


def test_a_crash_leaves_the_rule_unproved(check_with):
    result = check_with("import os\ndef Context(): os._exit(139)", "order")
    assert result.returncode == 1 and not result.stderr
    assert "error[unproved-rule]: the rule `not_overpaid`" in result.stdout
