"""`gen build`: write the output of the specs, or report how it has drifted."""

import difflib
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from gen.cli.common import out_option, paths_argument, say
from gen.cli.printers import print_findings
from gen.cli.projects import no_specs
from gen.diagnostics.findings import tally
from gen.emit.diagram.mermaid import too_large
from gen.names import RUNTIME_FOLDER, count, listing, printable
from gen.operate.walks.stories import stories
from gen.project.build import Plan, plan
from gen.project.output import Change, apply, clean_up
from gen.project.selection import Selection, select
from gen.project.settings import TARGETS
from gen.project.specs import Project, broken_callers, load

_DIFF_LINES = 200  # the most that are shown for a changed file
_HEAD_LINES = 8  # and for a missing or orphaned one
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("build")
@paths_argument
@out_option
@click.option(
    "--check", is_flag=True, help="Write nothing; exit 1 if the output is stale."
)
@click.option("--watch", is_flag=True, help="Build again whenever a spec is saved.")
@click.option(
    "--target",
    "targets",
    type=click.Choice(TARGETS),
    multiple=True,
    help="Also write the code for this platform.",
)
def command(
    paths: tuple[Path, ...],
    out: Path | None,
    check: bool,
    watch: bool,
    targets: tuple[str, ...],
) -> None:
    """Check the specs, then write their code, diagrams and design sheets."""
    words = [*map(str, paths), *(["-o", str(out)] if out else [])]
    words += [word for target in targets for word in ("--target", target)]
    mend = shlex.join(["gen", "build", *words]) if check else None

    def selected() -> list[Selection]:
        return [
            s._replace(settings=s.settings._replace(targets=targets)) if targets else s
            for s in select(paths, out)
        ]

    if watch:
        from gen.cli.watch import watch_specs

        watch_specs(selected, lambda: build_once(selected(), mend))
    else:
        sys.exit(0 if build_once(selected(), mend) else 1)


def build_once(selections: Sequence[Selection], mend: str | None = None) -> bool:
    """Build, and say whether all is well.

    With `mend`, the command line that would build, write nothing and report drift.
    """
    projects = [(selection, _check(selection)) for selection in selections]
    findings = [finding for _, project in projects for finding in project.findings]
    verdicts = [verdict for _, project in projects for verdict in project.verdicts]
    print_findings(findings, told=stories(verdicts))
    if not all(project.passed for _, project in projects):
        say(f"{tally(findings)}. Nothing was written.")
        return False
    plans = plan(projects)
    changes = [change for each in plans for change in each.changes]
    if mend is not None:
        for each in plans:
            _report_drift(each.changes, each.out, mend)
        return not changes
    apply(changes)
    for each in plans:
        clean_up(each.out)
        _warn(each)
        _report_writes(each.changes, each.out)
        changed = count(len(each.changes), "file") if each.changes else "no file"
        say(f"Built {count(each.graphs, 'graph')} in {each.out}: {changed} changed.")
    return True


def _check(selection: Selection) -> Project:
    settings, paths, files = selection
    # With its last spec gone, a project still has orphans to clear.
    whole = {p.resolve() for p in paths} == {p.resolve() for p in settings.specs}
    if not files and not (whole and settings.out.is_dir()):
        raise no_specs(paths)
    project = load(files, settings.specs)
    if project.passed:
        project.findings.extend(broken_callers(project, files, settings.specs))
    return project


def _warn(built: Plan) -> None:
    for name, text in built.files.items():
        if name.endswith(".mmd") and too_large(text):
            advice = f"use {name.removesuffix('.mmd')}.dot"
            say(f"warning: {name} is too large for Mermaid; {advice}", err=True)
    shared = built.out / RUNTIME_FOLDER
    replaced = (c.path for c in built.changes if c.kind == "changed")
    if built.neighbours and any(path.is_relative_to(shared) for path in replaced):
        names = listing([printable(path.name) for path in built.neighbours])
        say(
            f"warning: {shared} has changed, which may break {names}; "
            "build the other specs too",
            err=True,
        )


def _report_writes(changes: list[Change], out: Path) -> None:
    lines: dict[str, None] = {}
    for change in changes:
        if change.kind == "orphaned":
            lines[f"removed {change.path} (orphaned)"] = None
        else:
            top, *below = change.path.relative_to(out).parts
            lines[f"wrote {out / top}{'/' if below else ''}"] = None
    for line in lines:
        say(line)


def _report_drift(changes: list[Change], out: Path, mend: str) -> None:
    for change in changes:
        note = " (it has no gen header: move it away first)" if change.foreign else ""
        say(click.style(f"{change.kind}: {change.path}{note}", bold=True))
        for line in _diff(change):
            say(
                click.style(
                    printable(line.expandtabs()), fg=_DIFF_COLOURS.get(line[:1])
                )
            )
        say()
    if changes:
        say(f"{count(len(changes), 'file')} out of date in {out}. To mend, run: {mend}")
    else:
        say(f"{out} is up to date.")


def _diff(change: Change) -> Iterator[str]:
    old, new = (text.split("\n") if text else [] for text in (change.old, change.new))
    names = f"{change.path} (on disk)", f"{change.path} (from the spec)"
    lines = list(difflib.unified_diff(old, new, *names, lineterm=""))
    most = _DIFF_LINES if change.kind == "changed" else _HEAD_LINES
    yield from lines[:most]
    if lines[most:]:
        yield f"... and {count(len(lines) - most, 'more line')}"
