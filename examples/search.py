"""A small keyword search over a folder of text files, one statement to a line."""

import re
from pathlib import Path

DOCUMENTS = Path(__file__).parent / "documents"
_COMMON = {"and", "are", "does", "for", "how", "the", "what", "when", "who", "why"}


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower())) - _COMMON


def search(question: str, folder: Path = DOCUMENTS, most: int = 2) -> list[str]:
    """The lines that share the most words with the question, each as `line [file]`."""
    wanted = _words(question)
    scored = [
        (len(wanted & _words(line)), f"{line.strip()} [{path.name}]")
        for path in sorted(folder.glob("*.txt"))
        for line in path.read_text(encoding="utf-8").splitlines()
    ]
    scored.sort(key=lambda pair: -pair[0])
    return [finding for score, finding in scored[:most] if score]
