"""Use each documented command and flag: python use_commands.py RESULTS"""

import ast
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import chdir
from functools import partial
from pathlib import Path

import observing

# For each rule, the manual's spec that breaks it, and the mended one.
RULES = json.loads(Path("rules.json").read_text())
WAIVABLE = (
    *("unreachable", "no-way-out", "unbounded-loop", "unbounded-wait"),
    *("no-failure-path", "missing-approval", "gate-bypass", "stale-approval"),
    "repeated-effect",
)
DOOR = Path("specs/door.json").read_text()
EXPENSE = "specs/expense.yaml"
COMMANDS = (
    *("", "init", "check", "build", "diagram", "stub", "run", "explain", "schema"),
    *("runs list", "runs show", "runs send", "runs resume", "runs resolve"),
    "runs delete",
)
# The keys of printed JSON that hold prose or times.
UNSTABLE = ("message", "help", "reason", "error", "seconds", "at", "commands")


def gen(line):
    """The exit status and output. A fork is quicker than a new interpreter."""
    with tempfile.TemporaryFile() as out:
        if (child := os.fork()) == 0:
            code = 99
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                signal.signal(signal.SIGINT, signal.default_int_handler)
                code, text = observing.gen(*shlex.split(line))
                os.write(out.fileno(), text.encode())
            except Exception:  # noqa: BLE001 - the child must not return
                os.write(out.fileno(), traceback.format_exc().encode())
            finally:
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        text = out.read().decode()
    assert code != 99, text
    return code, text


def status(line):
    return gen(line)[0]


def stable(data):
    def value(key, item):
        timed = key in ("seconds", "at") and isinstance(item, float | int)
        return "a time" if timed else bool(item) if key in UNSTABLE else item

    return {key: value(key, item) for key, item in data.items()}


def data(line):
    code, out = gen(line)
    return [code, json.loads(out, object_hook=stable)]


def in_a_new_folder(case):
    def run(*arguments):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("specs").mkdir()
            return case(*arguments)

    return run


def new_file():
    return f"{tempfile.mkdtemp(dir='.')}/runs.db"


def present(*paths):
    return {path: Path(path).exists() for path in paths}


def flags():
    """Each command's flags, and the choices of those that have any."""
    results = {}
    for command in COMMANDS:
        code, out = gen(f"{command} --help")
        options = re.findall(r"^  (-\S.*?)(?:  |$)", out, re.MULTILINE)
        results[f"offers: gen {command}".strip()] = {"exit status": code} | {
            flag: dict.fromkeys(re.findall(r"[\[|](\w+)", option), True)
            for option in options
            for flag in re.findall(r"--?\w[\w-]*", option)
        }
    return results | {
        "others": [*map(status, ["--version", "-h", "nope", "check --no"])]
    }


def checked(paths):
    """Without the warnings, to which a later release may add."""
    code, found = data(f"check {paths} --format json")
    errors = [x for x in found["findings"] if x["severity"] == "error"]
    return [code, found | {"findings": errors}]


def check():
    return {
        "printed": checked(""),
        "printed for two paths": checked("specs/door.json specs/poll.yaml"),
        "text": [status("check"), status("check specs --format text")],
        "no such path": status("check nowhere"),
    }


@in_a_new_folder
def rule(name):
    Path("broken.yaml").write_text(RULES[name][0])
    Path("mended.yaml").write_text(RULES[name][1])
    code, found = data("check broken.yaml --format json")
    return {
        "printed": [code, [f for f in found["findings"] if f["rule"] == name]],
        "printed when mended": checked("mended.yaml"),
        "explain": status(f"explain {name}"),
    }


@in_a_new_folder
def waivers():
    results = {}
    for name in WAIVABLE:
        spec = RULES[name][0]
        spec += "" if "\nallow:\n" in spec else "allow:\n"
        waiver = f"\nallow:\n  {name}: It is meant.\n"
        Path("waived.yaml").write_text(spec.replace("\nallow:\n", waiver))
        results[f"printed for {name}"] = checked("waived.yaml")
    return results


@in_a_new_folder
def annotations():
    Path("specs/a,b.yaml").write_text("name: a\n" + RULES["gate-bypass"][0])
    Path("specs/c.yaml").write_text(RULES["unused-waiver"][0])
    code, out = gen("check --format github")
    found = re.findall(r"^::(\w+) (.*?)::.", out, re.MULTILINE)
    parsed = [
        [kind, dict(x.split("=") for x in keys.split(","))] for kind, keys in found
    ]
    return {"printed": [code, [x for x in parsed if x[1]["title"] in RULES]]}


def explain():
    code, out = gen("explain")
    return {
        "lists": [code, [n for n in RULES if n in out]],
        "unknown": status("explain x"),
    }


def schema():
    code, out = gen("schema")
    keys = set()
    json.loads(
        out, object_hook=lambda part: keys.update(part.get("properties", ())) or part
    )
    return {"exit status": code, "offers": dict.fromkeys(sorted(keys), True)}


@in_a_new_folder
def init():
    Path("hello").mkdir()
    first = status("init hello")
    with chdir("hello"):
        made = present("specs/announce.yaml", "bodies.py", "pyproject.toml")
        drift = status("build --check")
        run = "run specs/announce.yaml --nodes bodies:nodes --set topic=tea --json"
        code, result = data(f"{run} --choose approve")
        Path("bodies.py").write_text("mine")
        status("init")
        kept = Path("bodies.py").read_text()
    return {
        "made": [first, made, drift],
        "runs": [code, result["status"], result["visited"]],
        "overwrites nothing": kept,
    }


@in_a_new_folder
def build():
    spec, module = Path("specs/door.json"), Path("generated/door.py")
    outputs = [f"generated/door.{suffix}" for suffix in ("py", "mmd", "dot", "md")]
    remote = "generated/door_temporal.py"
    spec.write_text(DOOR)
    Path("specs/gen.schema.json").write_text("{}")
    results = {"missing": [status("build --check"), present("generated")]}
    results["built"] = [
        status("build"),
        present(*outputs, remote),
        status("build --check"),
    ]
    module.write_bytes(module.read_bytes().replace(b"\n", b"\r\n"))
    results["CRLF"] = status("build --check")
    spec.write_text(DOOR.replace('"max": 3', '"max": 4'))
    code, out = gen("build --check")
    results["changed"] = [code, str(module) in out]
    results["target"] = [status("build specs --target temporal"), present(remote)]
    spec.rename("specs/gate.json")
    results["one file"] = [status("build specs/gate.json"), present(str(module))]
    Path("generated/mine.py").write_text("")
    results["orphans"] = [status("build --check"), status("build")]
    results["left"] = present(
        *outputs, remote, "generated/mine.py", "generated/gate.py"
    )
    Path("specs/bad.yaml").write_text(RULES["dead-end"][0])
    results["refused"] = [status("build --out other"), present("other")]
    return results


@in_a_new_folder
def settings():
    Path("specs/door.json").write_text(DOOR)
    Path("specs").rename("graphs")
    results = {"no specs": status("check")}
    toml = '[tool.gen]\nspecs = {}\nout = "app/made"\ntargets = ["temporal"]\n'
    Path("pyproject.toml").write_text(toml.format('"graphs"'))
    with chdir("graphs"):
        results["from a folder below"] = status("build")
    results["written"] = present("app/made/door.py", "app/made/door_temporal.py")
    Path("pyproject.toml").write_text(toml.format('["graphs/door.json"]'))
    results["a list"] = status("build --check")
    results["-o wins"] = [status("build -o other"), present("other/door.py")]
    code, out = gen("run graphs/door.json --nodes os --id 1 --out other --json")
    results["run --out"] = [code, json.loads(out)["status"]]
    results["runs -o"] = status("runs send 1 enter -o other")
    Path("graphs/door.json").write_text(DOOR.replace('"max": 3', '"max": 4'))
    results["stale code"] = status("run graphs/door.json --nodes os")
    return results


def appears(path):
    deadline = time.monotonic() + 120
    while not Path(path).exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    return Path(path).exists()


@in_a_new_folder
def watch():
    Path("specs/door.json").write_text(DOOR)
    command = [sys.executable, "-m", "gen", "build", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            first = appears("generated/door.py")
            Path("specs/gate.json").write_text(DOOR)
            return {"builds": [first, appears("generated/gate.py")]}
        finally:
            process.kill()


def language(text):
    return [word for word in ("flowchart", "digraph") if word in text]


@in_a_new_folder
def diagram():
    Path("specs/door.json").write_text(DOOR)
    results = {}
    for options in ("", "--format mermaid", "specs/door.json --format dot"):
        code, out = gen(f"diagram {options}")
        results[f"diagram {options}"] = [code, language(out), "alarm" in out]
    results["by suffix"] = [
        status("diagram -o d.dot"),
        language(Path("d.dot").read_text()),
    ]
    Path("specs/bad.yaml").write_text(RULES["gate-bypass"][0])
    results["a folder"] = [status("diagram --out all"), sorted(os.listdir("all"))]
    results["a refused design"] = status("diagram specs/bad.yaml")
    return results


@in_a_new_folder
def pictures():
    Path("specs/door.json").write_text(DOOR)
    codes = [status("diagram -o d.svg"), status("diagram --format png -o d.png")]
    svg, png = Path("d.svg").read_bytes(), Path("d.png").read_bytes()
    return {"drawn": [codes, b"<svg" in svg, png.startswith(b"\x89PNG")]}


def stub():
    code, out = gen(f"stub {EXPENSE}")
    functions = [x for x in ast.walk(ast.parse(out)) if isinstance(x, ast.FunctionDef)]
    return {
        "bodies": [code, {x.name: [a.arg for a in x.args.args] for x in functions}],
        "-o": "from made import" in gen(f"stub {EXPENSE} -o made")[1],
    }


def walk():
    line = f"run {EXPENSE} --set cents=60000 --choose"
    return {
        "printed": data(f"{line} manager,approve,approve --json"),
        "printed at a failure": data(f"{line} manager,reject --json"),
        "text": status(f"{line} manager,approve,approve"),
        "a wrong choice": status(f"{line} nowhere"),
        "nothing is saved": present("runs.db"),
    }


def run():
    db = new_file()
    line = f"run {EXPENSE} --db {db} --set cents=5 --set memo=007 --nodes"
    forms = ("clerk", "clerk:nodes", "clerk:Nodes", "clerk:make", "clerk:Async")
    return {
        **{
            f"printed with {form}": data(
                f"{line} {form} --id {form} --choose approve --json"
            )
            for form in forms
        },
        "printed when waiting": data(f"{line} clerk --id waits --json"),
        "printed when failed": data(
            f"{line} clerk:Raising --id fails --json --traceback"
        ),
        "text": [status(f"{line} clerk"), status(f"{line} clerk --choose reject")],
        "taken": status(f"{line} clerk --id waits"),
        "no such bodies": status(f"{line} nobody"),
        "a bad value": status(f"run {EXPENSE} --db {db} --set cents=x --nodes clerk"),
        "Ctrl-C": [
            status(f"{line} clerk:Interrupted --id c"),
            status(f"runs show c --db {db}"),
        ],
    }


def runs():
    db = f"--db {new_file()}"

    def do(line):
        return data(f"runs {line} {db} --json")

    def crash(id):
        start = f"run {EXPENSE} {db} --set cents=5 --id {id} --choose approve"
        return status(f"{start} --nodes clerk:Crashing")

    def shown(id):
        """A later release may record more, so only these kinds are compared."""
        code, run = do(f"show {id}")
        kinds = ("start", "node", "event", "attempt", "resolve")
        return [
            code,
            run | {"history": [x for x in run["history"] if x["kind"] in kinds]},
        ]

    results = {"no file": status(f"runs list {db}")}
    status(f"run {EXPENSE} {db} --set cents=5 --id a --nodes clerk")
    return results | {
        "printed for an old version": do("send a approve --version 0"),
        "printed by send": do(
            f"send a approve --version 1 --set memo=ok --spec {EXPENSE}"
        ),
        "resume needs bodies": status(f"runs resume a {db}"),
        "printed by resume": do("resume a --nodes clerk --traceback"),
        "printed by show": shown("a"),
        "crashes": [crash("b"), crash("c"), crash("d")],
        "printed in doubt": do("resume b --nodes clerk"),
        "say which": status(f"runs resolve b {db}"),
        "printed if it happened": do("resolve b --happened --set receipt=r"),
        "printed if it did not": do("resolve c --not-happened"),
        "printed on a retry": do("resolve d --not-happened --retry --nodes clerk"),
        "printed after a retry": shown("d"),
        "a shared id": [
            status(f"run specs/door.json {db} --id a --nodes clerk"),
            status(f"runs show a {db}"),
            status(f"runs show a {db} --graph door"),
            status(f"diagram {db} --run a --graph expense"),
        ],
        "printed for one graph": do("send a enter --graph door --set code=1234"),
        "printed by list": do("list"),
        "printed as a page": do(
            "list --graph expense --status done --after a --limit 1"
        ),
        "text": status(f"runs list {db}"),
        "delete": [status(f"runs delete a {db} --graph door") for _ in range(2)],
    }


# After this, each fork finds gen imported.
for command in COMMANDS:
    observing.gen(*command.split(), "--help")
observing.gen("build", "--check", EXPENSE)
observing.gen("stub", EXPENSE)
cases = {
    "flags": flags,
    "check": check,
    "waivers": waivers,
    "annotations": annotations,
    "explain": explain,
    "schema": schema,
    "init": init,
    "build": build,
    "settings": settings,
    "watch": watch,
    "diagram": diagram,
    "pictures": pictures,
    "stub": stub,
    "walk": walk,
    "run": run,
    "runs": runs,
}
observing.report(cases | {f"rule {name}": partial(rule, name) for name in RULES})
