"""gen as others get it: from a wheel, from a git URL, and as a pre-commit hook."""

import shutil
import sys

import pytest

from tests.support import CAPSTONE, ROOT, commit_all, edit, need, run, succeed, write


@pytest.fixture
def source(tmp_path_factory):
    """A repository that holds the working tree as it is now."""
    need("git")
    copy = tmp_path_factory.mktemp("source")
    for name in ("gen", "templates"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, copy)
    commit_all(copy)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_builds_when_installed_outside_the_checkout(source, project, origin):
    what = f"git+{source.as_uri()}"
    if origin == "wheel":
        succeed(
            sys.executable, "-m", "build", cwd=source
        )  # the sdist, then a wheel from it
        [what] = source.glob("dist/*.whl")
    succeed(sys.executable, "-m", "venv", project / "env")
    succeed(project / "env/bin/pip", "install", "-q", what)
    for arguments in (["build"], ["explain", "dead-end"], ["init", "new"]):
        succeed(project / "env/bin/gen", *arguments, cwd=project)
    for name in ("capstone.py", "_runtime/api.py"):
        assert (project / "generated" / name).read_text() == (
            ROOT / "generated" / name
        ).read_text()


def test_the_hooks_work_under_the_real_pre_commit(
    source, project, gen, tmp_path_factory
):
    revision = succeed("git", "rev-parse", "HEAD", cwd=source).strip()
    hooks = "[{id: gen-check}, {id: gen-drift}]"
    write(
        project,
        {
            ".pre-commit-config.yaml": f"repos: [{{repo: '{source}', rev: '{revision}', hooks: {hooks}}}]"
        },
    )
    gen("build")
    commit_all(project)
    options = {
        "cwd": project,
        "env": {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("home"))},
    }
    assert succeed("pre-commit", "run", "--all-files", **options).count("Passed") == 2
    write(project, {"specs/capstone.yaml": edit(CAPSTONE, "max: 3", "max: 4")})
    result = run("pre-commit", "run", "--all-files", **options)
    assert result.returncode == 1 and "changed: generated/capstone.py" in result.stdout
