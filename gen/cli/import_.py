"""`gen import`: write a spec and bodies for each LangGraph graph in a file."""

import os
import sys
from functools import partial
from pathlib import Path

import click

from gen.cli.common import PATH, say
from gen.errors import CannotRun
from gen.langgraph.importing import importer
from gen.langgraph.importing.bodies import Imports
from gen.langgraph.importing.importer import BRIDGE, Imported, Importer, spec_name
from gen.langgraph.importing.notes import Note
from gen.langgraph.python.files import File
from gen.names import is_plain_identifier, listing, printable
from gen.operate.importing import package_name, package_of
from gen.project.output import read_text
from gen.project.selection import settings_for
from gen.project.settings import Settings
from gen.project.writing import write_all


@click.command("import")
@click.argument("file", type=PATH)
@click.option("--graph", "wanted", metavar="NAME|LINE", help="Import only this graph.")
@click.option("--name", help="The spec's name. [default: the file's or the graph's]")
@click.option("--specs", type=PATH, help="The folder for the specs. [default: specs]")
@click.option(
    "--bodies", type=PATH, help="The module of bodies. [default: NAME_bodies.py]"
)
@click.option(
    "--async",
    "awaits",
    is_flag=True,
    help="Write async bodies, even if no async function is found.",
)
def command(
    file: Path,
    wanted: str | None,
    name: str | None,
    specs: Path | None,
    bodies: Path | None,
    awaits: bool,
) -> None:
    """Write a spec and bodies for a LangGraph graph. No file is overwritten.

    FILE is read and never run. The bodies call its functions as they are.
    """
    settings, found = settings_for(specs), importer.read(file)
    graphs = importer.choose(found, wanted)
    if graphs[1:] and (name or bodies):
        raise CannotRun(f"{file} has {len(graphs)} graphs: choose one with --graph")
    if name is not None and name != spec_name(name):
        raise CannotRun(
            f"--name cannot be `{printable(name)}`; try `{spec_name(name)}`"
        )
    if bodies and not (bodies.suffix == ".py" and is_plain_identifier(bodies.stem)):
        raise CannotRun(f"--bodies must name a module, such as bodies.py, not {bodies}")
    bridge = (bodies.parent if bodies else settings.root) / f"{BRIDGE}.py"
    source = _module_of(settings, found.files[0].path)
    imports = Imports(package_name(settings.out), _module_of(settings, bridge), source)
    if not all(map(is_plain_identifier, imports.bridge.split("."))):
        raise CannotRun(
            f"Python cannot import `{imports.bridge}`: choose other --bodies"
        )
    maker = Importer(found, imports, partial(_module_of_class, settings, file))
    stem = source.rpartition(".")[2]
    imported = [
        maker.graph(
            x, name or spec_name(x.name if graphs[1:] or wanted else stem), awaits
        )
        for x in graphs
    ]
    folder = specs or _specs_folder(settings)
    texts = {bridge: importer.bridge_text()}
    for each in imported:
        texts |= {folder / f"{x}.yaml": y.encode() for x, y in each.specs.items()}
        module = bodies or settings.root / f"{each.name}_bodies.py"
        if module in texts:
            raise CannotRun(f"--bodies cannot be {module}, which the bodies import")
        texts[module] = each.bodies.encode()
    _write(texts, bridge)
    _report(imported)
    if not _is_on_path(settings, file, source):
        say(
            f"\nThe bodies import `{printable(source)}`, so Python must be able to find it."
        )
    say("\nNext:\n  gen check")
    sys.exit(1 if any(each.problems for each in imported) else 0)


def _specs_folder(settings: Settings) -> Path:
    first = settings.specs[0]
    return first.parent if first.is_file() else first


def _module_of(settings: Settings, path: Path) -> str:
    """By its package if it is in one, or else by its folders in the project."""
    path, root = path.resolve().with_suffix(""), settings.root.resolve()
    top = path.parent
    if (top / "__init__.py").is_file():
        top = package_of(top)[0]
    if top.is_relative_to(root) and top.name != "src" and path.parent != root:
        folders = top.relative_to(root).parts
        top = root if all(map(is_plain_identifier, folders)) else top
    return ".".join(path.relative_to(top).parts).removesuffix(".__init__")


def _module_of_class(settings: Settings, source: Path, file: File) -> str | None:
    """None if the user's code may know it by another name, and so as another class."""
    name = _module_of(settings, file.path)
    top = file.path.parents[name.count(".") + (file.path.stem == "__init__")]
    in_package = (top / name.partition(".")[0] / "__init__.py").is_file()
    return (
        name if file.path == source.resolve() or in_package or "." not in name else None
    )


def _is_on_path(settings: Settings, file: Path, module: str) -> bool:
    path = settings.root.joinpath(*module.split(".")).resolve()
    return file.resolve() in (Path(f"{path}.py"), path / "__init__.py")


def _write(texts: dict[Path, bytes], bridge: Path) -> None:
    """Several imports share the bridge, if it is still as it was written."""
    if read_text(bridge) == texts[bridge].decode().replace("\r\n", "\n"):
        del texts[bridge]
    specs = [path for path in texts if path.suffix == ".yaml"]
    namesakes = [path.with_suffix(x) for path in specs for x in (".yml", ".json")]
    if there := [str(path) for path in (*texts, *namesakes) if os.path.lexists(path)]:
        raise CannotRun(
            f"nothing was written, since {listing(there)} would be replaced: "
            "move what is there, or choose other places with --name and --bodies"
        )
    write_all(texts)
    for path in texts:
        say(f"wrote {printable(str(path))}")


def _report(imported: list[Imported]) -> None:
    if imported[1:]:
        names = listing([each.name for each in imported])
        say(f"\n{names} stand alone. If a node invokes one of these graphs, LangGraph")
        say("runs it, and what is proved of its spec does not hold there.")
    _list("To decide:", [note for each in imported for note in each.decisions])
    _list("Not imported:", [note for each in imported for note in each.problems])


def _list(heading: str, notes: list[Note]) -> None:
    if notes:
        say(f"\n{click.style(heading, bold=True)}")
    for note in dict.fromkeys(notes):
        say(f"  {note}")
