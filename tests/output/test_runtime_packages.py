"""Which packages of the runtime an output folder gets, and keeps."""

import ast
import shutil
import sys
import zipfile

import pytest

from gen.emit import runtime
from tests.support import (
    CAPSTONE,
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
    write(source, {"temporal/deep/probe.py": "x = 1\n", "sqlite/probe.py": ""})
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


def test_a_package_stays_while_a_neighbour_imports_it(nested, project, gen):
    gen("build")
    write(project, {"pyproject.toml": NO_RUNNER})
    for spec, stays in (("capstone", True), ("retrieval", False)):
        assert gen("build", f"specs/{spec}.yaml").code == 0
        assert (project / "generated/_runtime/sqlite/probe.py").exists() == stays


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


def assert_runs(folder, *, runner, temporal):
    """Import all that the output holds, then run `retrieval`, in a fresh process."""
    code = """
import importlib, pathlib
from generated import retrieval as graph
for path in pathlib.Path("generated").rglob("*.py"):
    importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
run = graph.loads(graph.dumps(graph.step(graph.start(graph.State()), "ask")))
assert run.current == "retrieving"
"""
    if runner:
        code += """
runs = graph.Runner(None, "runs.db")
assert runs.send(runs.start(graph.State()).id, "ask").current == "retrieving"
assert graph.AsyncRunner
"""
    else:
        code += "assert not hasattr(graph, 'Runner')\n"
    if temporal:
        code += "from generated.retrieval_temporal import Runner, worker\n"
    # Without the target, no installed package is in reach.
    succeed(sys.executable, *([] if temporal else ["-S"]), "-c", code, cwd=folder)


@pytest.mark.parametrize("temporal", [False, True])
@pytest.mark.parametrize("runner", [False, True])
def test_each_choice_of_packages_imports_and_runs(project, gen, runner, temporal):
    write(project, {"pyproject.toml": "" if runner else NO_RUNNER})
    assert gen("build", *(["--target", "temporal"] if temporal else [])).code == 0
    assert_runs(project, runner=runner, temporal=temporal)


def test_a_neighbour_keeps_its_packages_until_it_is_built_without(project, gen):
    assert gen("build", "--target", "temporal").code == 0
    write(project, {"pyproject.toml": NO_RUNNER})
    one = "specs/capstone.yaml"
    assert gen("build", one).code == gen("build", "--check", one).code == 0
    assert not (project / "generated/capstone_temporal.py").exists()
    assert_runs(project, runner=True, temporal=True)
    assert gen("build", "specs/retrieval.yaml").code == 0
    assert gen("build", "-o", "fresh").code == 0
    assert snapshot(project / "generated") == snapshot(project / "fresh")


def test_projects_with_and_without_runners_can_share_a_folder(tmp_path, gen):
    shared = "[tool.gen]\nout = '../generated'\nspecs = '{}.yaml'\nrunner = {}\n"
    files = {
        "a/pyproject.toml": shared.format("retrieval", "true"),
        "a/retrieval.yaml": RETRIEVAL,
        "b/pyproject.toml": shared.format("capstone", "false"),
        "b/capstone.yaml": CAPSTONE,
    }
    write(tmp_path, files)
    for arguments in (["build"], ["build", "--check"]):
        for folder in ("a", "b"):
            succeed("gen", *arguments, cwd=tmp_path / folder)
    assert gen("build", "--check", "a", "b").code == 0
    assert_runs(tmp_path, runner=True, temporal=False)


@pytest.mark.parametrize(
    ("settings", "packages", "drivers"),
    [
        (NO_RUNNER, set(), set()),
        ("", {"durable", "sqlite"}, {"sqlite3"}),
        (f"{NO_RUNNER}targets = 'temporal'", {"durable", "temporal"}, {"temporalio"}),
    ],
)
def test_no_code_is_copied_for_what_is_not_used(
    project, gen, settings, packages, drivers
):
    write(project, {"pyproject.toml": settings})
    assert gen("build").code == 0
    copied = {path.parent.name for path in project.glob("generated/_runtime/*/*.py")}
    assert copied == {"values", "machine", "execute", *packages}
    imported = set()
    for path in project.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None), *(x.name for x in node.names)]
                imported |= {name.split(".")[0] for name in names if name}
    assert imported & {"sqlite3", "temporalio"} == drivers
