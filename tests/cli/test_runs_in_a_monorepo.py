"""From a monorepo's root, `gen runs` finds the project that a run belongs to."""

import shutil

import pytest

from tests.support import commit_all, run, succeed, write

DOOR = "kind: machine\nstart: a\nnodes: {a: {on: {go: b}}, b: {terminal: success}}\n"


@pytest.fixture
def repo(tmp_path):
    settings = "[tool.gen]\nspecs = 'flows'\nout = 'built'\n"
    write(
        tmp_path, {"billing/pyproject.toml": settings, "billing/flows/door.yaml": DOOR}
    )
    commit_all(tmp_path)
    succeed("gen", "build", cwd=tmp_path)
    run("gen", "run", "flows/door.yaml", "--id", "1", cwd=tmp_path / "billing")
    return tmp_path


def send(repo, db):
    return run("gen", "runs", "send", "1", "go", "--db", db, cwd=repo)


@pytest.mark.parametrize("db", ["billing/runs.db", "elsewhere.db"])
def test_the_project_with_the_graph_gives_the_settings(repo, db):
    (repo / "billing/runs.db").rename(repo / db)
    assert "Run 1 is done at b" in send(repo, db).stdout


def test_the_diagram_of_a_run_finds_its_project_too(repo):
    words = ("gen", "diagram", "--run", "1", "--db", "billing/runs.db")
    assert "run is here, waiting" in succeed(*words, cwd=repo)


def test_of_two_projects_it_is_the_one_with_the_saved_runs(repo):
    shutil.copytree(repo / "billing", repo / "audit")
    write(repo, {"audit/flows/door.yaml": DOOR.replace("go:", "stop:")})
    shutil.copy(repo / "billing/runs.db", repo)
    refused = send(repo, "runs.db")
    assert (
        refused.returncode == 2
        and "--spec" in refused.stderr
        and "audit" in refused.stderr
    )
    assert "Run 1 is done at b" in send(repo, "billing/runs.db").stdout


@pytest.mark.parametrize("gone", ["flows/door.yaml", "pyproject.toml"])
def test_where_no_project_has_the_graph_it_suggests_spec(repo, gone):
    (repo / "billing" / gone).unlink()
    refused = send(repo, "billing/runs.db")
    assert refused.returncode == 2 and "--spec" in refused.stderr
    assert "gen init" not in refused.stderr
