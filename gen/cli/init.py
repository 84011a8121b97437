"""`gen init`."""

import os
from contextlib import chdir
from pathlib import Path

import click

from gen.cli.build import build_once
from gen.cli.common import PATH, say
from gen.emit.templating import render
from gen.operate.importing import package_name
from gen.project.selection import Selection
from gen.project.settings import Settings, load_settings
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
            Path(".github/workflows/gen.yml"): "gen.yml",
        }
        package = package_name(settings.out)
        files = {
            path: render(f"init/{template}", package=package).encode()
            for path, template in templates.items()
            if not os.path.lexists(path)
        }
        write_all(files)
        for path in templates:
            say(f"wrote {path}" if path in files else f"kept {path}, which was there")
        if spec in files:
            build_once([Selection(settings, [spec], [spec])])
    say("\nNext:")
    if folder != Path():
        say(f"  cd {folder}")
    say(f"  gen run {spec}")
    say(f"  gen run {spec} --nodes bodies:nodes --set topic=gen")


def _test_files() -> dict[Path, str]:
    """Making a package of someone's tests would change how they are imported."""
    package = Path("tests/__init__.py")
    in_use = package.parent.is_file() or any(package.parent.glob("[!.]*"))
    if in_use and not package.exists():
        return {Path("test_announce.py"): "test_announce.py"}
    return {package: "__init__.py", Path("tests/test_announce.py"): "test_announce.py"}
