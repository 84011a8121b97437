"""The copy of the runtime in an output folder, and which of its packages go there."""

from collections.abc import Collection
from pathlib import Path

FOLDER = "_runtime"
_SOURCE = Path(__file__).parent.parent / "runtime"

# A package listed here is copied only for this feature: "runner", or a target's name.
_OPTIONAL = {"durable": "runner", "sqlite": "runner", "temporal": "temporal"}


def runtime_files(features: Collection[str]) -> dict[str, str]:
    """The text of each file that these features need, by its path in the output."""
    left_out = {name for name, feature in _OPTIONAL.items() if feature not in features}
    paths = sorted(path.relative_to(_SOURCE) for path in _SOURCE.rglob("*.py"))
    return {
        f"{FOLDER}/{path.as_posix()}": (_SOURCE / path).read_text(encoding="utf-8")
        for path in paths
        if path.parts[0] not in left_out
    }
