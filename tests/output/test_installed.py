"""gen as others get it: from a wheel, from a git URL, and as a pre-commit hook."""

import shutil
import sys

import pytest

from tests.audit.test_command import SPLIT
from tests.support import CAPSTONE, ROOT, commit_all, edit, need, run, succeed, write
from tests.ui.conftest import client_of
from tests.ui.test_command import gen_ui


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
        # This builds the sdist, and then a wheel from it.
        succeed(sys.executable, "-m", "build", cwd=source)
        [what] = source.glob("dist/*.whl")
    succeed(sys.executable, "-m", "venv", project / "env")
    # A project may pin any year's black, and gen's output is current under each.
    black = "black==25.1.0" if origin == "wheel" else "black"
    succeed(project / "env/bin/pip", "install", "-q", what, black)
    for arguments in (["build"], ["explain", "dead-end"], ["init", "new"]):
        succeed(project / "env/bin/gen", *arguments, cwd=project)
    succeed(project / "env/bin/gen", "build", "--check", cwd=ROOT)
    succeed("gen", "build", "--check", cwd=project)
    commit = succeed("git", "rev-parse", "HEAD", cwd=source).strip()
    pinned = f"{what}@{commit}" if origin == "git" else ""
    workflow = (project / "new/.github/workflows/gen.yml").read_text()
    assert f'GEN_SOURCE: "{pinned}"' in workflow
    if origin == "wheel":
        check_the_ui_extra(project, what)


def check_the_ui_extra(project, wheel):
    gen = project / "env/bin/gen"
    assert "ui " in succeed(gen, "--help")
    refused = run(gen, "ui", cwd=project)
    assert refused.returncode == 2 and "pip install 'PATH[ui]'" in refused.stderr
    succeed(project / "env/bin/pip", "install", "-q", f"{wheel}[ui]")
    with gen_ui(project, program=gen) as (_, address):
        client = client_of(address)
        assert "<svg" in client.get("/design?graph=capstone").text
        for file in (ROOT / "gen/ui/static").iterdir():
            assert client.get(f"/static/{file.name}").content == file.read_bytes()


def hook_config(source, hooks):
    revision = succeed("git", "rev-parse", "HEAD", cwd=source).strip()
    repo = f"{{repo: '{source}', rev: '{revision}', hooks: {hooks}}}"
    return {".pre-commit-config.yaml": f"repos: [{repo}]"}


def test_the_hooks_work_under_the_real_pre_commit(
    source, project, gen, tmp_path_factory
):
    write(project, hook_config(source, "[{id: gen-check}, {id: gen-drift}]"))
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

    # The same hooks, from the root of a monorepo.
    write(project / "billing", {"pyproject.toml": "[tool.gen]\n"})
    for name in ("specs", "generated"):
        (project / name).rename(project / "billing" / name)
    result = run("pre-commit", "run", "--all-files", **options)
    assert "changed: billing/generated/capstone.py" in result.stdout
    gen("build")
    assert succeed("pre-commit", "run", "--all-files", **options).count("Passed") == 2


def test_the_audit_hook_sees_a_change_to_the_nodes_alone(
    source, tmp_path, tmp_path_factory
):
    write(
        tmp_path, hook_config(source, "[{id: gen-audit}]") | SPLIT | {"notes.txt": ""}
    )
    commit_all(tmp_path)
    env = {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("home"))}

    def staged(files):
        write(tmp_path, files)
        succeed("git", "add", "-A", cwd=tmp_path)
        return run("pre-commit", "run", cwd=tmp_path, env=env)

    assert "Skipped" in staged({"notes.txt": "No Python changes."}).stdout
    assert "Passed" in staged({"nodes.py": SPLIT["nodes.py"] + "\n"}).stdout
    result = staged({"nodes.py": edit(SPLIT["nodes.py"], '"draft"', '"darft"')})
    assert result.returncode == 1 and "--> nodes.py:2:" in result.stdout
