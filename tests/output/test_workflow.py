"""The GitHub workflow that `gen init` writes."""

import json
from types import SimpleNamespace

import pytest
import yaml

from gen.project import workflow
from tests.support import ROOT, commit_all, edit, need, run, succeed, write


def steps_of(path):
    """The commands of a push after the install, and the folder that they run in."""
    job = yaml.safe_load(path.read_text())["jobs"]["check"]
    folder = job.get("defaults", {}).get("run", {}).get("working-directory", ".")
    steps = [step for step in job["steps"] if "run" in step and "if" not in step]
    return [step["run"] for step in steps][1:], folder


@pytest.mark.parametrize("folder", [".", "services/billing", "a: b #1"])
def test_it_is_at_the_root_and_its_steps_pass_and_fail_there(tmp_path, gen, folder):
    write(tmp_path, {"README": ""})
    commit_all(tmp_path)
    assert gen("init", folder).code == 0
    [path] = tmp_path.rglob("*.yml")
    assert path.parent == tmp_path / ".github/workflows"
    # A fork's pull request gets neither.
    assert "vars." not in path.read_text() and "secrets." not in path.read_text()
    commands, place = steps_of(path)
    options = {"cwd": tmp_path / place, "env": {"GITHUB_WORKSPACE": str(tmp_path)}}
    assert "1 passed" in succeed("bash", "-ec", "\n".join(commands), **options)

    spec = tmp_path / folder / "specs/announce.yaml"
    spec.write_text(edit(spec.read_text(), "next: confirm", "next: nowhere"))
    annotation = run("bash", "-ec", commands[0], **options).stdout
    file = spec.relative_to(tmp_path).as_posix().replace(":", "%3A")
    assert annotation.startswith(f"::error file={file},")


@pytest.mark.parametrize("folder", [".", "services/billing"])
def test_a_pull_request_is_compared_with_its_base(tmp_path, gen, folder):
    """GitHub checks out a merge of the two, to the depth that the workflow asks for."""
    origin, checkout, summary = (tmp_path / x for x in ("origin", "ci", "summary.md"))
    write(origin, {"README": ""})
    commit_all(origin)
    assert gen("init", origin / folder).code == 0
    commit_all(origin)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    succeed(*git, "checkout", "-qb", "fork", cwd=origin)
    spec = origin / folder / "specs/announce.yaml"
    spec.write_text(spec.read_text().replace("confirm", "sign_off"))
    commit_all(origin)
    write(origin, {"README": "a later commit of the same pull request"})
    commit_all(origin)
    succeed(*git, "checkout", "-q", "-", cwd=origin)
    succeed(*git, "merge", "-q", "--no-ff", "--no-edit", "fork", cwd=origin)

    [path] = origin.glob(".github/workflows/*")
    first, *_, last = yaml.safe_load(path.read_text())["jobs"]["check"]["steps"]
    depth = first["with"]["fetch-depth"]
    succeed(*git, "clone", "-q", "--depth", depth, origin.as_uri(), checkout)
    assert "pull_request" in last["if"] and last["shell"] == "bash"  # with `pipefail`
    options = {"cwd": checkout / folder, "env": {"GITHUB_STEP_SUMMARY": str(summary)}}
    done = run("bash", "-eo", "pipefail", "-c", last["run"], **options)
    assert done.returncode == 1, done.stderr
    assert "`was: confirm`" in summary.read_text() and "```mermaid" in done.stdout


def test_each_project_gets_a_workflow_that_actionlint_accepts(tmp_path, gen):
    write(tmp_path, {"README": ""})
    commit_all(tmp_path)
    for folder in (".", "a/b", "a-b", "${{ no }}"):
        assert gen("init", folder).code == 0
    files = list(tmp_path.glob(".github/workflows/*"))
    assert len(files) == 4
    succeed(need("actionlint"), *files, ROOT / ".github/workflows/ci.yml", cwd=tmp_path)


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://example.invalid/gen.git", "https://example.invalid/gen.git"),
        ("https://me:token@example.invalid/gen", "https://example.invalid/gen"),
        ("git@example.invalid:gen.git", None),
        (None, None),
    ],
)
def test_it_installs_the_commit_that_gen_was_installed_from(
    tmp_path, gen, monkeypatch, remote, url
):
    clone = tmp_path / "a clone"
    write(clone, {"README": ""})
    commit_all(clone)
    if remote:
        succeed("git", "remote", "add", "origin", remote, cwd=clone)
    record = json.dumps({"url": clone.as_uri(), "dir_info": {"editable": True}})
    installed = SimpleNamespace(read_text=lambda _: record)
    monkeypatch.setattr(workflow.metadata, "distribution", lambda _: installed)
    said = gen("init", "new").out
    job = yaml.safe_load((tmp_path / "new/.github/workflows/gen.yml").read_text())
    commit = succeed("git", "rev-parse", "HEAD", cwd=clone).strip()
    source = f"git+{url}@{commit}" if url else ""
    assert job["jobs"]["check"]["env"] == {"GEN_SOURCE": source}
    assert ("set GEN_SOURCE" in said) == (not url)
