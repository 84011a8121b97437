"""`gen init`: start a project from the templates."""

import os
import shlex
from contextlib import chdir
from pathlib import Path

import click

from gen.cli.build import build_once
from gen.cli.common import PATH, say
from gen.emit.templating import render
from gen.operate.importing import package_name
from gen.project.selection import Selection
from gen.project.settings import Settings, load_settings
from gen.project.workflow import installed_from, workflow
from gen.project.writing import write_all


@click.command("init")
@click.argument("folder", type=PATH, default=".")
def command(folder: Path) -> None:
    """Start a project that builds and passes at once. No file is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        settings = load_settings() if Path("pyproject.toml").exists() else Settings()
        specs = settings.specs[0]
        spec = (specs.parent if specs.is_file() else specs) / "announce.yaml"
        templates = {
            spec: "announce.yaml",
            Path("bodies.py"): "bodies.py",
            **_test_files(),
            Path("pyproject.toml"): "pyproject.toml",
            Path(".gitignore"): "gitignore",
        }
        package = package_name(settings.out)
        texts = {
            path: render(f"init/{template}", package=package)
            for path, template in templates.items()
        }
        source = installed_from()
        workflow_path, workflow_text = workflow(source)
        texts[workflow_path] = workflow_text
        files = {
            p: text.encode() for p, text in texts.items() if not os.path.lexists(p)
        }
        write_all(files)
        for path in texts:
            say(f"wrote {path}" if path in files else f"kept {path}, which was there")
        if spec in files:
            build_once([Selection(settings, [spec], [spec])])
    if workflow_path in files and not source:
        say(f"\nFor CI to install gen, set GEN_SOURCE in {workflow_path}.")
    say("\nNext:")
    if folder != Path():
        say(f"  cd {shlex.quote(str(folder))}")
    say(f"  gen run {spec}")
    if settings.runner:
        say(f"  gen run {spec} --nodes bodies:nodes --set topic=gen")


def _test_files() -> dict[Path, str]:
    """Adding `__init__.py` to existing tests would change how pytest imports them."""
    package = Path("tests/__init__.py")
    in_use = package.parent.is_file() or any(package.parent.glob("[!.]*"))
    if in_use and not package.exists():
        return {Path("test_announce.py"): "test_announce.py"}
    return {package: "__init__.py", Path("tests/test_announce.py"): "test_announce.py"}
