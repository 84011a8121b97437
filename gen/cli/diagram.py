"""`gen diagram`: draw graphs, with a fault's path or a saved run's marked."""

import sys
from collections import Counter
from pathlib import Path

import click
import graphviz

from gen.cli.common import PATH, db_option, paths_argument, say
from gen.cli.printers import print_findings
from gen.cli.projects import (
    load_for_run,
    load_projects,
    print_faults,
)
from gen.diagnostics.rules import READING
from gen.emit.diagram import bundled
from gen.emit.diagram.dot import dot
from gen.emit.diagram.marks import fault_marks, run_marks
from gen.emit.diagram.mermaid import mermaid, too_large
from gen.emit.diagram.picture import draw
from gen.emit.diagram.shapes import Picture
from gen.errors import CannotRun
from gen.names import listing
from gen.operate.stored.runs import Db, find_run, open_store
from gen.project.specs import SPEC_SUFFIXES, is_code
from gen.project.writing import write_all

_SUFFIXES = {"mermaid": ".mmd", "dot": ".dot", "svg": ".svg", "png": ".png"}
_TEXT_SUFFIXES = ("", ".txt", ".md", ".mermaid")


@click.command("diagram")
@paths_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_SUFFIXES)),
    help="By default, as -o's suffix says, or else mermaid.",
)
@click.option("-o", "--out", type=PATH, help="A file for one graph, or a folder.")
@click.option("--run", "run_id", metavar="ID", help="Mark the path of a saved run.")
@click.option(
    "--errors", is_flag=True, help="Draw every error edge, from the node that fails."
)
@db_option
@click.option(
    "--graph",
    metavar="NAME",
    help="Which graph of a Python file, by name or line; or which graph's run, if several share the id.",
)
def command(
    paths: tuple[Path, ...],
    form: str | None,
    out: Path | None,
    run_id: str | None,
    errors: bool,
    db: Db,
    graph: str | None,
) -> None:
    """Draw the graphs. A refused design is drawn with its offending path marked.

    PATHS are specs, folders of specs, or Python files that build LangGraph graphs.
    """
    code = list(filter(is_code, paths))
    specs = tuple(path for path in paths if path not in code)
    if code and run_id is not None:
        raise CannotRun(f"--run needs the run's spec, and {code[0]} is not one")
    pictures = _of_specs(specs, run_id, errors, db, graph) if specs or not code else []
    pictures += _of_code(code, graph) if code else []
    _deliver(pictures, _format(form, out), out)


def _of_code(paths: list[Path], name: str | None) -> list[Picture]:
    # A spec's diagram need not wait for these.
    from gen.cli.audit import print_passed_over
    from gen.langgraph.audit import audit
    from gen.langgraph.drawing import pictures

    result = audit(paths)
    print_findings(result.distinct(result.findings), err=True)
    print_passed_over(result, err=True)
    if not (drawn := pictures(result)):
        raise CannotRun(f"found no `StateGraph` in {', '.join(map(str, paths))}")
    pairs = zip(drawn, result.graphs, strict=True)
    if chosen := [
        x for x, g in pairs if name in (None, x.name, g.name, str(g.place.line))
    ]:
        return chosen
    names = listing([picture.name for picture in drawn], most=20)
    raise CannotRun(f"no graph is named `{name}`: choose from {names}")


def _of_specs(
    paths: tuple[Path, ...], run_id: str | None, errors: bool, db: Db, graph: str | None
) -> list[Picture]:
    if run_id is None:
        project = load_projects(paths)
    else:
        saved = find_run(open_store(db), run_id, graph)
        project = load_for_run(saved.head.graph, db, paths)
    print_faults(project)
    if any(finding.rule in READING for finding in project.findings):
        sys.exit(1)
    if run_id is None:
        return [
            draw(v.facts, fault_marks(v.facts, v.findings), errors)
            for v in project.asked
        ]
    drawn = project.asked[0].facts
    details = saved.details()
    marks = run_marks(drawn, details.moves(), details.visited, saved.status)
    waits = {(wait.graph, wait.node) for wait in details.standing.waits}
    return [draw(drawn, marks._replace(called=waits), errors)]


def _format(form: str | None, out: Path | None) -> str:
    """Refuses a file whose name says that it holds something else."""
    suffix = out.suffix.lower() if out and not out.is_dir() else ""
    named = next((name for name, x in _SUFFIXES.items() if x == suffix), None)
    if suffix in (*SPEC_SUFFIXES, ".py"):
        raise CannotRun(f"-o names where the diagram goes, and {out} is not for one")
    if form and named and form != named:
        raise CannotRun(f"--format {form} does not go with {out}: change one of them")
    if not (form or named or suffix in _TEXT_SUFFIXES):
        raise CannotRun(f"`{suffix}` is not a format of gen's: give --format")
    return form or named or "mermaid"


def _deliver(pictures: list[Picture], form: str, out: Path | None) -> None:
    names = Counter(picture.name for picture in pictures)
    if repeated := [name for name, number in names.items() if number > 1]:
        raise CannotRun(f"several graphs are named `{repeated[0]}`: draw one at a time")
    drawn = {picture.name: _render(picture, form) for picture in pictures}
    several = len(drawn) > 1
    if out is None and (form == "png" and sys.stdout.isatty()):
        raise CannotRun("a PNG cannot be shown in a terminal: name a file with -o")
    if out is None and several and form in ("svg", "png"):
        raise CannotRun(f"there are {len(drawn)} pictures: name a folder with -o")
    if out is None:
        if several and form == "mermaid":
            drawn = {k: f"%% {k}\n".encode() + data for k, data in drawn.items()}
        click.echo(b"\n".join(drawn.values()), nl=False)
        return
    if out.is_dir() or not (out.suffix or out.exists()):
        files = {out / (name + _SUFFIXES[form]): data for name, data in drawn.items()}
    elif several:
        raise CannotRun(
            f"there are {len(drawn)} graphs: name a folder with -o, not {out}"
        )
    else:
        files = {out: drawn[pictures[0].name]}
    write_all(files)
    for path in files:
        say(f"wrote {path}", err=True)


def _render(picture: Picture, form: str) -> bytes:
    if form == "mermaid":
        text = mermaid(picture)
        if too_large(text):
            say(
                f"warning: `{picture.name}` is too large for Mermaid; use --format dot",
                True,
            )
        return text.encode()
    source = dot(picture).encode()
    if form == "dot":
        return source
    try:
        return bytes(graphviz.pipe("dot", form, source, quiet=True))
    except graphviz.ExecutableNotFound:
        return _without_dot(picture.name, source, form)
    except graphviz.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip()
        raise CannotRun(f"`dot` could not draw `{picture.name}`: {cause}") from None


def _without_dot(name: str, source: bytes, form: str) -> bytes:
    if not bundled.is_installed():
        raise CannotRun(
            f"--format {form} needs Graphviz, and its `dot` program is not on PATH. "
            "Install Graphviz, or `gen-graph[ui]`, which carries it; "
            "or use --format mermaid or --format dot."
        )
    try:
        return bundled.run_graphviz(source, form)
    except bundled.CannotDraw as error:
        raise CannotRun(f"could not draw `{name}`: {error}") from None
