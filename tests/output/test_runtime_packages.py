"""Which packages of the runtime an output folder gets, and keeps."""

import shutil
import sys
import zipfile

import pytest

from gen.emit import runtime
from tests.support import (
    DATA,
    RETRIEVAL,
    ROOT,
    commit_all,
    run,
    snapshot,
    succeed,
    write,
)

NO_RUNNER = "[tool.gen]\nrunner = false\n"


@pytest.fixture
def nested(monkeypatch, tmp_path_factory):
    """The runtime, with a deeper package inside an optional one."""
    source = tmp_path_factory.mktemp("source") / "runtime"
    shutil.copytree(ROOT / "gen/runtime", source)
    write(source, {"temporal/__init__.py": "", "temporal/deep/probe.py": "x = 1\n"})
    monkeypatch.setattr(runtime, "_SOURCE", source)


def test_a_package_comes_and_goes_with_its_target(nested, project, gen):
    probe = (sys.executable, "-c", "import generated._runtime.temporal.deep.probe")
    assert gen("build", "--target", "temporal").out.count("_runtime/") == 1
    succeed(*probe, cwd=project, env={"PYTHONDONTWRITEBYTECODE": ""})
    drift = gen("build", "--check").out
    assert "orphaned: generated/_runtime/temporal/deep/probe.py" in drift
    assert gen("build").code == gen("build", "--check").code == 0
    assert not (project / "generated/_runtime/temporal").exists()
    assert "'generated._runtime.temporal'" in run(*probe, cwd=project).stderr


def test_the_bytecode_of_a_package_that_git_removed_is_cleared(nested, project, gen):
    gen("build")
    gone = project / "generated/_runtime/temporal"
    write(gone, {"deep/__pycache__/probe.cpython-311.pyc": ""})
    write(project, {"generated/_runtime/mine/notes.txt": ""})
    (project / "generated/empty").mkdir()
    assert gen("build").code == 0 and not gone.exists()
    assert (project / "generated/_runtime/mine/notes.txt").exists()
    assert (project / "generated/empty").exists()


def test_github_folds_the_runtime_and_nothing_else(project, gen):
    mine = {
        ".gitattributes": "* text=auto\n",
        "generated/.gitattributes": "*.x -diff\n",
    }
    write(project, mine)
    assert gen("build", "--target", "temporal").code == 0
    files = [f"generated/{name}" for name in snapshot(project / "generated")]
    commit_all(project)
    said = succeed("git", "check-attr", "linguist-generated", *files, cwd=project)
    folded = {x.split(":")[0] for x in said.splitlines() if x.endswith(": true")}
    assert folded == {name for name in files if "/_runtime/" in name} != set()
    assert {name: (project / name).read_text() for name in mine} == mine


def test_attributes_of_the_users_own_stand_in_for_ours(project, gen):
    write(project, {"generated/_runtime/.gitattributes": "* -diff\n"})
    assert gen("build").code == gen("build", "--check").code == 0
    assert (project / "generated/_runtime/.gitattributes").read_text() == "* -diff\n"


@pytest.fixture
def released(tmp_path):
    """A project as the release built it, with the bytecode of a day's use."""
    with zipfile.ZipFile(DATA / "release1/output.zip") as archive:
        archive.extractall(tmp_path)
    succeed(sys.executable, "-m", "compileall", "-q", tmp_path / "generated")
    return tmp_path


@pytest.mark.parametrize("settings", [None, "", NO_RUNNER])
def test_building_over_the_release_leaves_nothing_stale(released, gen, settings):
    if settings is not None:
        write(released, {"pyproject.toml": settings})
    drift = gen("build", "--check")
    assert drift.code == 1 and "no gen header" not in drift.out
    assert gen("build").code == gen("build", "--check").code == 0
    assert gen("build", "-o", "fresh").code == 0
    out = released / "generated"
    assert snapshot(out) == snapshot(released / "fresh")
    for cached in out.rglob("*.pyc"):
        assert (cached.parent.parent / f"{cached.name.split('.')[0]}.py").exists()


def test_a_new_runtime_beside_modules_of_an_old_one_is_warned_of(released, gen):
    write(released, {"specs/retrieval.yaml": RETRIEVAL})
    with (released / "generated/_runtime/api.py").open("a") as file:
        file.write("older = True\n")
    result = gen("build", "specs/retrieval.yaml")
    assert result.code == 0 and "may break `capstone.py` and `capstone_t" in result.err
    assert gen("build").err == ""


def test_a_command_that_saves_runs_names_the_setting_that_forbids_it(project, gen):
    write(project, {"pyproject.toml": NO_RUNNER})
    assert gen("build").code == 0
    result = gen("run", "specs/capstone.yaml", "--db", "runs.db")
    assert result.code == 2 and "`runner = false` in pyproject.toml" in result.err
    assert not (project / "runs.db").exists()
    walked = gen(
        "run", "specs/capstone.yaml", "--choose", "approval,approve", process=True
    )
    assert "done at publish" in walked.out
