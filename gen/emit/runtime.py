"""The copy of the runtime in an output folder, and which of its packages go there."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from gen.names import RUNTIME_FOLDER

RUNNER = "runner"
CLASSES = "classes"
POSTGRES = "postgres"
_SOURCE = Path(__file__).parent.parent / "runtime"

# The packages that are copied only for a feature: RUNNER, CLASSES or a target's name.
_PACKAGES = {
    RUNNER: {"durable", "sqlite"},
    "temporal": {"durable", "temporal"},
    POSTGRES: {"postgres"},
    CLASSES: {"classes"},
}
# What a generated module imports for each. An older gen's modules import `runner`.
_IMPORTED = {
    "durable": RUNNER,
    "runner": RUNNER,
    "temporal": "temporal",
    "classes": CLASSES,
}
_IMPORT = re.compile(
    rf"^\s*from \.{RUNTIME_FOLDER}(?:\.| import[\s(]+)(\w+)", re.MULTILINE
)


def runtime_files(features: Collection[str]) -> dict[str, str]:
    """The text of each file that these features need, by its path in the output."""
    left_out = {name for names in _PACKAGES.values() for name in names}
    left_out -= {name for each in features for name in _PACKAGES.get(each, ())}
    paths = sorted(path.relative_to(_SOURCE) for path in _SOURCE.rglob("*.py"))
    return {
        f"{RUNTIME_FOLDER}/{path.as_posix()}": (_SOURCE / path).read_text(
            encoding="utf-8"
        )
        for path in paths
        if path.parts[0] not in left_out
    }


def features_used_in(files: Mapping[str, str]) -> set[str]:
    """The features that the modules among these generated files need."""
    modules = (text for name, text in files.items() if name.endswith(".py"))
    return {feature for text in modules for feature in features_imported_by(text)}


def features_imported_by(module: str) -> set[str]:
    """The features that a generated module's text needs of the runtime."""
    return {_IMPORTED[name] for name in _IMPORT.findall(module) if name in _IMPORTED}
