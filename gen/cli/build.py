"""`gen build`."""

import difflib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from gen.cli.common import count, no_specs, out_option, paths_argument, say
from gen.cli.printers import print_findings, tally
from gen.emit.diagram.mermaid import too_large
from gen.names import printable
from gen.project.build import build
from gen.project.output import Change, apply
from gen.project.settings import TARGETS, Settings, load_settings
from gen.project.specs import broken_callers, find_specs, load

_DIFF_LINES = 200  # of a changed file; of a missing or orphaned one, just the head
_HEAD_LINES = 8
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
    help="Also write a module for this platform.",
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

    def settings() -> Settings:
        found = load_settings()
        return found._replace(out=out or found.out, targets=targets or found.targets)

    if watch:
        from gen.cli.watch import watch_specs

        watch_specs(paths, settings, lambda: build_once(paths, settings(), mend))
    else:
        sys.exit(0 if build_once(paths, settings(), mend) else 1)


def build_once(
    paths: tuple[Path, ...], settings: Settings, mend: str | None = None
) -> bool:
    """Build; or, given the command that would, only compare. True if all is well."""
    paths = paths or settings.specs
    files = find_specs(paths)
    # With its last spec gone, a project still has orphans to clear.
    ours = {p.resolve() for p in paths} == {p.resolve() for p in settings.specs}
    if not files and not (ours and settings.out.is_dir()):
        raise no_specs(paths)
    project = load(files, settings.specs)
    if project.passed:
        project.findings.extend(broken_callers(project, files, settings.specs))
    print_findings(project.findings)
    if not project.passed:
        say(f"{tally(project.findings)}. Nothing was written.")
        return False
    output, changes = build(project, paths, settings)
    if mend is not None:
        return _report_drift(changes, settings.out, mend)
    apply(changes)
    for name, text in output.items():
        if name.endswith(".mmd") and too_large(text):
            say(
                f"warning: {name} is too large for Mermaid; use {name[:-4]}.dot",
                err=True,
            )
    _report_writes(changes, settings.out)
    changed = count(len(changes), "file") if changes else "no file"
    say(
        f"Built {count(len(project.verdicts), 'graph')} in {settings.out}: {changed} changed."
    )
    return True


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


def _report_drift(changes: list[Change], out: Path, mend: str) -> bool:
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
    return not changes


def _diff(change: Change) -> Iterator[str]:
    old, new = (text.split("\n") if text else [] for text in (change.old, change.new))
    names = f"{change.path} (on disk)", f"{change.path} (from the spec)"
    lines = list(difflib.unified_diff(old, new, *names, lineterm=""))
    most = _DIFF_LINES if change.kind == "changed" else _HEAD_LINES
    yield from lines[:most]
    if lines[most:]:
        yield f"... and {count(len(lines) - most, 'more line')}"
