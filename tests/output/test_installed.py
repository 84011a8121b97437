"""gen as others get it: from a wheel, from a git URL, and as a pre-commit hook."""

import re
import shutil
import sys

import pytest

from tests.audit.test_command import SPLIT
from tests.support import CAPSTONE, ROOT, commit_all, edit, need, run, succeed, write
from tests.ui.conftest import client_of
from tests.ui.test_command import gen_ui

# Each command but `ui`, in a project that `gen init` made, with something that it prints.
SPEC, NODES = "specs/announce.yaml", "--nodes bodies:nodes"
COMMANDS = {
    "check": "announce",
    "build --check": "up to date",
    "diff HEAD": "hange",
    "diagram": "flowchart",
    f"stub {SPEC}": "def write(",
    f"run {SPEC} {NODES} --set topic=tea --id 1": "waiting at confirm",
    "runs send 1 approve": "ready",
    f"worker {NODES} --until-idle": "",
    "runs list": "done",
    "audit graph.py": "graph",
    "import graph.py": "specs/graph.yaml",
    "explain dead-end": "dead-end",
    "schema": '"$schema"',
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository that holds the working tree as it is now."""
    need("git")
    copy = tmp_path_factory.mktemp("source")
    caches = shutil.ignore_patterns("__pycache__")
    for name in ("gen", "templates"):
        shutil.copytree(ROOT / name, copy / name, ignore=caches)
    for name in ("pyproject.toml", "README.md", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, copy)
    commit_all(copy)
    return copy


def install(project, *requirements):
    """Gives the `gen` of an environment that has only what is installed in it."""
    env = project / "env"
    succeed(sys.executable, "-m", "venv", "--without-pip", env)
    pip = (sys.executable, "-m", "pip", "--python", env)
    succeed(*pip, "install", "-q", *requirements)
    return env / "bin/gen"


def test_every_command_works_from_a_wheel(source, project):
    succeed(sys.executable, "-m", "build", cwd=source)  # by way of the sdist
    [wheel] = source.glob("dist/*.whl")
    # A project may pin any year's black, and gen's output is current under each.
    gen = install(project, wheel, "black==25.1.0")
    check_commands(gen, project, pinned="")
    refused = run(gen, "ui", cwd=project)
    assert refused.returncode == 2 and "pip install 'PATH[ui]'" in refused.stderr
    check_ui(install(project, f"{wheel}[ui]"), project)


def test_every_command_works_from_a_git_url(source, project):
    url = f"git+file://localhost{source}"  # an older pip needs the host
    commit = succeed("git", "rev-parse", "HEAD", cwd=source).strip()
    gen = install(project, f"gen-graph[ui] @ {url}")
    check_commands(gen, project, pinned=f"{url}@{commit}")
    check_ui(gen, project)


def check_commands(gen, project, pinned):
    listed = succeed(gen, "--help").partition("Commands:")[2]
    tried = {"init", "ui", *(line.split()[0] for line in COMMANDS)}
    assert {*re.findall(r"^  (\w+)", listed, re.MULTILINE)} == tried
    succeed(gen, "build", cwd=project)
    succeed("gen", "build", "--check", cwd=project)
    succeed(gen, "build", "--check", cwd=ROOT)

    succeed(gen, "init", new := project / "new")
    assert f'GEN_SOURCE: "{pinned}"' in (new / ".github/workflows/gen.yml").read_text()
    write(new, SPLIT)
    commit_all(new)
    for line, printed in COMMANDS.items():
        assert printed in succeed(gen, *line.split(), cwd=new), line


def check_ui(gen, project):
    with gen_ui(project, program=gen) as (_, address):
        client = client_of(address)
        assert "<svg" in client.get("/design?graph=capstone").text
        for file in (ROOT / "gen/ui/static").iterdir():
            assert client.get(f"/static/{file.name}").content == file.read_bytes()


@pytest.fixture(scope="module")
def pre_commit(tmp_path_factory):
    """Its environment. It installs gen once, for all the hooks of that revision."""
    return {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("home"))}


def hook_config(source, hooks):
    revision = succeed("git", "rev-parse", "HEAD", cwd=source).strip()
    repo = f"{{repo: '{source}', rev: '{revision}', hooks: {hooks}}}"
    return {".pre-commit-config.yaml": f"repos: [{repo}]"}


def test_the_hooks_work_under_the_real_pre_commit(source, project, gen, pre_commit):
    write(project, hook_config(source, "[{id: gen-check}, {id: gen-drift}]"))
    gen("build")
    commit_all(project)
    options = {"cwd": project, "env": pre_commit}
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


def test_the_audit_hook_sees_a_change_to_the_nodes_alone(source, tmp_path, pre_commit):
    write(
        tmp_path, hook_config(source, "[{id: gen-audit}]") | SPLIT | {"notes.txt": ""}
    )
    commit_all(tmp_path)

    def staged(files):
        write(tmp_path, files)
        succeed("git", "add", "-A", cwd=tmp_path)
        return run("pre-commit", "run", cwd=tmp_path, env=pre_commit)

    assert "Skipped" in staged({"notes.txt": "No Python changes."}).stdout
    assert "Passed" in staged({"nodes.py": SPLIT["nodes.py"] + "\n"}).stdout
    result = staged({"nodes.py": edit(SPLIT["nodes.py"], '"draft"', '"darft"')})
    assert result.returncode == 1 and "--> nodes.py:2:" in result.stdout
