"""Each path on a command line uses the settings nearest to it."""

import json

import pytest

from tests.support import (
    CAPSTONE,
    RETRIEVAL,
    commit_all,
    edit,
    snapshot,
    succeed,
    write,
)

BOTH = ("billing/specs", "search/flows")


@pytest.fixture
def repo(tmp_path):
    files = {
        "pyproject.toml": "[tool.ruff]\n",
        "billing/pyproject.toml": "[tool.gen]\ntargets = ['temporal']\n",
        "billing/specs/capstone.yaml": CAPSTONE,
        "search/pyproject.toml": "[tool.gen]\nspecs = 'flows'\nout = 'src/built'\n",
        "search/flows/retrieval.yaml": RETRIEVAL,
    }
    write(tmp_path, files)
    return tmp_path


@pytest.mark.parametrize(
    "paths",
    [
        BOTH,
        ["."],
        ["billing", "search"],
        ["billing/specs/capstone.yaml", "search/flows"],
    ],
)
def test_from_the_root_each_project_is_built_as_from_inside(repo, gen, paths):
    assert gen("build", "--check", *paths).code == 1
    assert gen("build", *paths).code == gen("build", "--check", *paths).code == 0
    assert not (repo / "generated").exists()
    for folder in ("billing", "search"):
        succeed("gen", "build", "--check", cwd=repo / folder)
    succeed("gen", "build", "--check", "../search/flows", cwd=repo / "billing")
    succeed("gen", "build", "--check", repo / "search/flows", cwd=repo.parent)


def test_drift_in_one_project_is_named_with_a_mend_that_works(repo, gen):
    gen("build", *BOTH)
    write(repo, {"billing/specs/capstone.yaml": edit(CAPSTONE, "max: 3", "max: 4")})
    result = gen("build", "--check", *BOTH)
    assert result.code == 1 and "changed: billing/generated/capstone.py" in result.out
    assert "search/src/built is up to date" in result.out
    mend = result.out.split("To mend, run: gen ")[1].splitlines()[0]
    assert gen(*mend.split()).code == gen("build", "--check", *BOTH).code == 0


@pytest.mark.parametrize(
    "fault", ["search/flows/bad.yaml", "search/src/built/retrieval.py"]
)
def test_a_fault_in_one_project_stops_all_writing(repo, gen, fault):
    write(repo, {fault: "["})
    before = snapshot(repo)
    assert gen("build", *BOTH).code != 0 and snapshot(repo) == before


def test_projects_may_use_the_same_name_unless_they_share_a_folder(repo, gen):
    write(repo, {"search/flows/capstone.yaml": CAPSTONE})
    assert len(json.loads(gen("check", "--format", "json", *BOTH).out)["graphs"]) == 3
    assert gen("build", *BOTH).code == 0
    assert "several graphs are named `capstone`" in gen("diagram", *BOTH).err
    write(repo, {"billing/pyproject.toml": "[tool.gen]\nout = '../search/src/built'"})
    result = gen("build", *BOTH)
    assert result.code == 2 and "would both write `capstone`" in result.err


def test_projects_that_share_a_folder_keep_each_others_output(repo, gen):
    write(repo, {"billing/pyproject.toml": "[tool.gen]\nout = '../search/src/built'"})
    assert gen("build", *BOTH).code == gen("build", "--check", *BOTH).code == 0
    assert len(list(repo.glob("search/src/built/*.mmd"))) == 2


def test_with_no_path_a_root_that_is_no_project_stands_for_those_below(repo, gen):
    others = {
        ".gitignore": "env/\n",
        "env/pyproject.toml": "[tool.gen]\n",
        "template/pyproject.toml": "{% if name %}",
        "plain/pyproject.toml": "[project]\n",
        "plain/specs/openapi.yaml": "openapi: 3",
    }
    write(repo, others)
    assert (
        "specs does not exist" in gen("check").err
    )  # outside git, nothing is searched
    commit_all(repo)
    assert "Checked 2 graphs" in gen("check").out
    assert gen("build").code == gen("build", "--check", *BOTH).code == 0
    write(repo, {"search/pyproject.toml": "[tool.gen"})
    assert "search/pyproject.toml cannot be read" in gen("build", "--check").err


def test_a_project_on_default_settings_is_known_by_its_output(repo, gen):
    write(repo, {"billing/pyproject.toml": "[project]\n"})
    succeed("gen", "build", cwd=repo / "billing")
    assert gen("build", "--check", "billing/specs").code == 0


def test_stub_diagram_and_run_use_the_nearest_settings(repo, gen):
    gen("build", *BOTH)
    stub = gen("stub", "search/flows/retrieval.yaml").out
    assert "from built import retrieval" in stub
    assert gen("diagram", *BOTH, "-o", "pictures").code == 0
    assert len(snapshot(repo / "pictures")) == 2
    write(repo, {"billing/bodies.py": gen("stub", "billing/specs/capstone.yaml").out})
    arguments = ("--nodes", "bodies:nodes", "--set", "question=q", "--id", "1")
    ran = gen("run", "billing/specs/capstone.yaml", *arguments, process=True)
    assert "NotImplementedError" in ran.text  # the project's own body was called
    assert "n_research" in gen("diagram", "--run", "1", "billing/specs").out


@pytest.mark.parametrize(
    ("files", "arguments", "out"),
    [
        ({"billing/pyproject.toml": "[project]\n"}, ["billing/specs"], "generated"),
        ({"pyproject.toml": "[tool.gen]\nspecs = 'search/flows'"}, [], "generated"),
        (
            {
                "pyproject.toml": "[tool.gen]\nspecs = 'billing/specs'",
                "billing/pyproject.toml": "[tool.gen]\nspecs = 'others'",
            },
            ["billing/specs"],
            "generated",
        ),
        ({}, ["billing/specs", "-o", "here"], "here"),
        ({}, [*BOTH, "-o", "here"], "here"),
    ],
)
def test_other_command_lines_write_where_they_always_did(
    repo, gen, files, arguments, out
):
    write(repo, files)
    assert gen("build", *arguments).code == 0
    assert [path.parent for path in repo.rglob("_runtime")] == [repo / out]


def test_sending_a_project_to_the_roots_folder_keeps_the_roots_output(repo, gen):
    write(repo, {"specs/retrieval.yaml": RETRIEVAL})
    assert (
        gen("build").code == gen("build", "billing/specs", "-o", "generated").code == 0
    )
    assert (repo / "generated/retrieval.py").exists()


def test_settings_above_the_working_folders_own_pyproject_are_not_used(repo):
    files = {"pyproject.toml": "[tool.gen]\n", "billing/pyproject.toml": "[project]\n"}
    write(repo, files)
    assert "in generated:" in succeed("gen", "build", "specs", cwd=repo / "billing")
