"""From paths to the changes that the output folder needs: `build` and `--check` alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gen.emit import emit
from gen.emit.header import source_name
from gen.project.output import Change, compare
from gen.project.settings import Settings
from gen.project.specs import Project, find_specs


class Built(NamedTuple):
    files: dict[str, str]
    changes: list[Change]


def build(project: Project, paths: Sequence[Path], settings: Settings) -> Built:
    """The output of a project that passed, against what `settings.out` holds now."""
    files = emit(project.verdicts, settings.targets)
    built = {source_name(verdict.graph.source.path) for verdict in project.verdicts}
    whole = any(path.is_dir() for path in paths)
    # A header holds only a file name, so a neighbour is known by that.
    ours = {Path(v.graph.source.path).resolve() for v in project.verdicts}
    places = find_specs(filter(Path.exists, settings.specs))
    others = {source_name(p.name) for p in places if p.resolve() not in ours}

    def answers_for(source: str) -> bool:
        return source not in others and (whole or source in built)

    return Built(files, compare(settings.out, files, answers_for))
