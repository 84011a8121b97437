"""A build that is killed, or that runs while another does."""

import signal
import sys
from pathlib import Path

import pytest

from tests.support import run, snapshot, succeed, write

KILLED_AT_THE_FIRST_RENAME = """
import os, pathlib, signal
from gen.cli import main
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
main()
"""


def kill(folder, *arguments):
    result = run(
        sys.executable, "-c", KILLED_AT_THE_FIRST_RENAME, *arguments, cwd=folder
    )
    assert result.returncode == -signal.SIGTERM and list(folder.rglob("*.tmp"))


def test_the_next_build_clears_up_after_a_killed_one(project, gen):
    kill(project, "build", "--target", "temporal")
    left = snapshot(project)
    assert gen("build", "--check").code == 1 and snapshot(project) == left
    assert gen("build").code == gen("build", "-o", "fresh").code == 0
    listed = [
        {path.relative_to(project / out) for path in (project / out).rglob("*")}
        for out in ("generated", "fresh")
    ]
    assert listed[0] == listed[1]


def test_a_build_with_nothing_to_write_clears_up_too_but_only_its_own(project, gen):
    gen("build")
    mine = ["notes.tmp", ".data.csv.1.tmp", ".capstone.py.tmp", "sub/.a.py.1.tmp"]
    write(project / "generated", dict.fromkeys([*mine, ".gone.py.77.tmp"], ""))
    assert "no file changed" in gen("build").out
    assert {x for x in snapshot(project / "generated") if "tmp" in x} == set(mine)


@pytest.mark.parametrize("arguments", [["init", "new"], ["diagram", "-o", "pictures"]])
def test_so_do_the_other_commands_that_write(project, gen, arguments):
    kill(project, *arguments)
    assert gen(*arguments).code == 0 and not list(project.rglob("*.tmp"))


@pytest.mark.parametrize("moment", ["write_bytes", "replace"])
def test_a_build_survives_another_that_clears_its_files(
    project, gen, monkeypatch, moment
):
    original, others = getattr(Path, moment), []

    def after_another_build(path, *arguments):
        if "capstone_temporal" in path.name and not others:
            others.append(succeed("gen", "build", cwd=project))
        return original(path, *arguments)

    monkeypatch.setattr(Path, moment, after_another_build)
    assert gen("build", "--target", "temporal").code == 0 and others
    assert (project / "generated/capstone_temporal.py").exists()
    assert not list(project.rglob("*.tmp"))
    assert gen("build", "--check", "--target", "temporal").out.count("changed:") == 0
