"""The GitHub workflow that `gen init` writes."""

import json
from types import SimpleNamespace

import pytest
import yaml

from gen.project import workflow
from tests.support import ROOT, commit_all, edit, need, run, succeed, write


def steps_of(path):
    """The job's commands after the install, and the folder that they run in."""
    job = yaml.safe_load(path.read_text())["jobs"]["check"]
    folder = job.get("defaults", {}).get("run", {}).get("working-directory", ".")
    return [step["run"] for step in job["steps"] if "run" in step][1:], folder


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
