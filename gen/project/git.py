"""Asking git about a folder, where git is installed and the folder is in a repository."""

import os
from pathlib import Path


def ask_git(folder: Path, *arguments: str) -> str:
    """What the command prints, or nothing if it fails."""
    import subprocess  # slow to import, and most commands never need it

    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(done.stdout).removesuffix("\n")
