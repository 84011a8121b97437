"""Finding specs on disk, and taking them through the reader and the checks."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gen.checks import Check, check_all
from gen.checks.calls import check_calls
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.spec import limits
from gen.spec.reader import read_spec

SPEC_SUFFIXES = (".yaml", ".yml", ".json")
Read = tuple[Graph | None, list[Finding]]


class Project(NamedTuple):
    asked: list[Verdict]  # the specs that were named
    called: list[Verdict]  # the other specs that those call
    findings: list[Finding]

    @property
    def verdicts(self) -> list[Verdict]:
        return self.asked + self.called

    @property
    def passed(self) -> bool:
        return not any(finding.is_error for finding in self.findings)


def find_specs(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the specs in or below the folders named, each once."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            help = "name a spec or a folder of specs, or start one with `gen init`"
            raise CannotRun(f"{path} does not exist: {help}")
        for file in _specs_in(path) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def _specs_in(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if is_spec(name))


def is_spec(name: str) -> bool:
    name = name.lower()
    return (
        name.endswith(SPEC_SUFFIXES)
        and not name.endswith(".schema.json")
        and name[0] != "."
    )


def is_code(path: Path) -> bool:
    return path.suffix.lower() in (".py", ".pyw", ".ipynb") and not path.is_dir()


def within_reach(files: Sequence[Path], elsewhere: Sequence[Path]) -> list[Path]:
    """The files, then the specs they could call: in their folders, or at `elsewhere`."""
    folders = dict.fromkeys(file.parent for file in files)
    near = [
        p for folder in folders for p in sorted(folder.iterdir()) if is_spec(p.name)
    ]
    return find_specs(
        [*files, *filter(Path.is_file, near), *filter(Path.exists, elsewhere)]
    )


def _neighbours(files: Sequence[Path], elsewhere: Sequence[Path]) -> list[Path]:
    """The specs within reach, less the files themselves."""
    return within_reach(files, elsewhere)[len(files) :]


def bytes_of(file: Path) -> bytes:
    """Of a file that is too large, enough for the reader to say so."""
    with file.open("rb") as stream:
        return stream.read(limits.FILE_BYTES + 1)


def _read(file: Path) -> Read:
    return read_spec(file.as_posix(), bytes_of(file))


def name_of(file: Path) -> str:
    """The name of the graph in it."""
    graph, _ = _read(file)
    return graph.name if graph else file.stem


def load(
    files: Sequence[Path],
    elsewhere: Sequence[Path] = (),
    reader: Callable[[Path], Read] = _read,
    check: Check | None = None,
) -> Project:
    """Check these specs. A graph they call is looked for beside them, then elsewhere."""
    asked = [reader(file) for file in files]
    read = asked + _called(files, asked, elsewhere, reader)
    graphs = [(graph, findings) for graph, findings in read if graph is not None]
    verdicts = check_all(graphs, len(graphs) == len(read), check)
    checked = iter(verdicts)
    findings = [f for g, own in read for f in (next(checked).findings if g else own)]
    count = sum(graph is not None for graph, _ in asked)
    return Project(verdicts[:count], verdicts[count:], findings)


def _called(
    files: Sequence[Path],
    asked: list[Read],
    elsewhere: Sequence[Path],
    reader: Callable[[Path], Read],
) -> list[Read]:
    graphs = [graph for graph, _ in asked if graph is not None]
    known = {graph.name for graph in graphs}
    wanted = [call.graph.name for graph in graphs for call in graph.calls]
    if known.issuperset(wanted):
        return []
    neighbours: dict[str, Read] = {}
    for file in _neighbours(files, elsewhere):
        graph, findings = reader(file)
        neighbours.setdefault(graph.name if graph else file.stem, (graph, findings))
    found = []
    for name in wanted:  # the list grows as we go, since called graphs call others
        if name not in known and name in neighbours:
            known.add(name)
            found.append(neighbours[name])
            if (graph := neighbours[name][0]) is not None:
                wanted.extend(call.graph.name for call in graph.calls)
    return found


def broken_callers(
    project: Project, files: Sequence[Path], elsewhere: Sequence[Path]
) -> list[Finding]:
    """The calls that these graphs no longer fit, in specs that are not being built."""
    graphs = {verdict.graph.name: verdict.graph for verdict in project.verdicts}
    near = _neighbours(files, elsewhere)
    others = (_read(file)[0] for file in near if os.access(file, os.R_OK))
    return [
        finding
        for graph in others
        if graph is not None and graph.name not in graphs
        for finding in check_calls(graph, graphs, all_read=False)
    ]
