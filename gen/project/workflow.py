"""The GitHub workflow that `gen init` writes: where it goes, and how it installs gen."""

import json
import os
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from gen.emit.templating import render
from gen.project.git import ask_git


def workflow(source: str) -> tuple[Path, str]:
    """The path and text of the working folder's workflow, which installs `source`.

    GitHub reads workflows only at a repository's root, so the path may lead up there.
    """
    here = Path.cwd()
    root = next((f for f in (here, *here.parents) if (f / ".git").exists()), here)
    folder = here.relative_to(root)
    name = ".".join(["gen", *(re.sub(r"[^\w-]", "_", part) for part in folder.parts)])
    text = render(
        "init/gen.yml",
        name=name,
        source=_quoted(source),
        folder=_quoted(folder.as_posix()) if folder.parts else None,
    )
    return Path(os.path.relpath(root), ".github", "workflows", f"{name}.yml"), text


def _quoted(text: str) -> str:
    """A YAML string in which GitHub finds no expression but a literal `${{`."""
    return json.dumps(text.replace("${{", "${{ '${{' }}"), ensure_ascii=False)


def installed_from() -> str:
    """`git+URL@COMMIT` for this copy of gen, or nothing if that is not known."""
    try:
        record = metadata.distribution("gen-graph").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return ""
    origin = json.loads(record or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if "dir_info" in origin:
        clone = Path(url2pathname(urlsplit(url).path))
        if not (clone / ".git").exists():
            return ""
        url = ask_git(clone, "config", "remote.origin.url")
        # CI could not reach a local folder, and has no key for SSH.
        commit = url.startswith("https://") and ask_git(clone, "rev-parse", "HEAD")
    # The workflow is checked in, so it must not hold a user name or a token.
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    return f"git+{url}@{commit}" if commit else ""
