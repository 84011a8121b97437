"""Asking git about a folder, and reading a commit's files. Nothing here writes."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gen.errors import CannotRun
from gen.names import printable


class _Refused(CannotRun):
    """git ran, and failed."""


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    import subprocess  # slow to import, and most commands never need it

    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            input=given,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise CannotRun(f"git cannot be run ({error.strerror}): install it") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise _Refused(f"git says: {printable(said)}")
    return done.stdout


def ask_git(folder: Path, *arguments: str) -> str:
    """What the command prints, or nothing if it fails."""
    try:
        return _text(_git(folder, *arguments))
    except CannotRun:
        return ""


def _text(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


class Commit(NamedTuple):
    """Paths in it start from `top`, the root of the working tree, and use `/`."""

    top: Path
    id: str

    def files(
        self, path: str, wanted: Callable[[str], bool], deep: bool = True
    ) -> dict[str, bytes] | None:
        """The file at this path, or those with a wanted name in this folder.

        None if there is neither. Links are followed, as far as they stay in the commit.
        """
        [(kind, id, data)] = self._objects([f"{self.id}:{path}"])
        if kind != "tree":
            return {path: data} if kind == "blob" else None
        listing = _git(self.top, "ls-tree", "-z", *["-r"] * deep, id)
        names = {}
        for entry in filter(None, os.fsdecode(listing).split("\0")):
            about, _, name = entry.partition("\t")
            mode, kind, id = about.split()
            file = PurePosixPath(path, name)
            if kind == "blob" and wanted(file.name) and ".." not in file.parts:
                is_link = mode == "120000" and "\n" not in name
                names[str(file)] = f"{self.id}:{file}" if is_link else id
        found = zip(names, self._objects([*names.values()]), strict=True)
        return {name: data for name, (kind, _, data) in found if kind == "blob"}

    def _objects(self, names: Sequence[str]) -> Iterator[tuple[str, str, bytes]]:
        """The kind, id and content of each. One that is missing has no kind."""
        if any("\n" in name for name in names):
            raise CannotRun("git cannot be asked for a path that holds a line break")
        given = os.fsencode("".join(f"{name}\n" for name in names))
        output = _git(self.top, "cat-file", "--batch", "--follow-symlinks", given=given)
        at = 0
        for name in names:
            end = output.index(b"\n", at) + 1
            *words, size = os.fsdecode(output[at:end]).split()
            if size.isdigit():  # of the object, or of a link that leads nowhere
                at = end + int(size) + 1
                yield words[1] if words[1:] else "", words[0], output[end : at - 1]
            elif ":" in name:
                at = end
                yield "", "", b""
            else:
                raise CannotRun(f"this clone lacks the object {name}: fetch it")


def find_commit(folder: Path, ref: str) -> Commit:
    try:
        top = Path(_text(_git(folder, "rev-parse", "--show-toplevel")))
    except _Refused as error:
        raise CannotRun(f"{folder.resolve()} is in no git checkout; {error}") from None
    if id := commit_id(top, ref):
        return Commit(top.resolve(), id)
    help = "name a branch, a tag or a commit"
    if not commit_id(top, "HEAD"):
        help = "nothing is committed here yet, so there is nothing to compare with"
    elif ask_git(top, "rev-parse", "--is-shallow-repository") == "true":
        help = "this clone is shallow, so fetch it first; in CI, raise `fetch-depth`"
    raise CannotRun(f"`{printable(ref)}` is not a commit: {help}")


def commit_id(folder: Path, ref: str) -> str:
    """Nothing if the text names no commit. git would take `-x` for an option."""
    if not ref or ref[0] in "-^" or "\0" in ref:
        return ""
    # In two steps, since a form such as `:/text` would take the suffix as its own.
    id = ask_git(folder, "rev-parse", "--verify", "--quiet", ref)
    return id and ask_git(
        folder, "rev-parse", "--verify", "--quiet", f"{id}^{{commit}}"
    )
