"""Making the text of a design, and its code."""

import os
import shutil
import subprocess
import sys


def edited(text, edits):
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


_BUILD = """
import sys
from gen.cli import main
for name in sys.argv[2:]:
    try:
        main(["build", f"specs/{name}", "--out", name, *sys.argv[1].split()])
    except SystemExit as stop:
        if stop.code:
            raise
"""


def build(folder, checkout, designs, targets):
    """Make a package for each design in the folder, with the gen of that checkout."""
    for name, design in designs.items():
        (folder / "specs" / name).mkdir(parents=True)
        for graph, text in design.texts.items():
            (folder / "specs" / name / f"{graph}.yaml").write_text(text)
    options = " ".join(f"--target {target}" for target in targets)
    path = filter(None, [str(checkout), os.environ.get("PYTHONPATH")])
    done = subprocess.run(
        [sys.executable, "-B", "-c", _BUILD, options, *designs],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    first, *others = designs
    for name in others:  # so that Python compiles the runtime only once
        shutil.rmtree(folder / name / "_runtime")
        (folder / name / "_runtime").symlink_to(folder / first / "_runtime")
