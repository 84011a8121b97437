"""The page of one run: its path, its waits, its state and its history."""

import shlex
from typing import Any
from weakref import WeakKeyDictionary

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from gen.emit.diagram.marks import run_marks
from gen.emit.diagram.picture import draw, id_of
from gen.operate.desk.offers import Case
from gen.operate.stored.records import values_of
from gen.operate.stored.shared_store import NoRunsYet
from gen.runtime.contract import ENDED, UnknownRun
from gen.runtime.durable.history import read_records
from gen.runtime.durable.store import Store
from gen.ui import run_forms, showing
from gen.ui.diagram import diagram
from gen.ui.exact import exact
from gen.ui.pages import NotFound, page, query
from gen.ui.receipts import Receipt
from gen.ui.run_actions import remembered_name
from gen.ui.site import Site, site_of
from gen.ui.timeline import lines, timeline

# The costly parts of the page that was last made of each case, and its `until`.
_made: WeakKeyDictionary[Case, tuple[int | None, dict[str, Any]]] = WeakKeyDictionary()


def run_page(request: Request) -> Response:
    site, asked = site_of(request), query(request)
    graph, id = _named(asked)
    receipt = site.receipts.get(asked.get("receipt"), graph, id)
    common: dict[str, Any] = {
        "graph": graph,
        "id": id,
        "receipt": receipt,
        "label": run_forms.label,
    }
    try:
        store = site.store()
        case = site.desk.case(store, graph, id)
        parts = _parts(store, case, _number(asked, "until"))
    except (NoRunsYet, UnknownRun):
        return page(request, "run_missing", 404, **common)
    is_driven = site.desk.drivers.has(graph, id)
    commands = case.commands(is_driven)
    # A poll leaves the forms alone, so it need not carry what they show.
    is_poll = "gen-seen" in request.headers
    return page(
        request,
        "run",
        **common,
        **parts,
        case=case,
        asked={name: asked.get(name) for name in ("do", "at", "receipt", "until")},
        is_driven=is_driven,
        has_ended=case.snapshot.status in ENDED and not case.snapshot.damage,
        commands={verb: run_forms.LABELS[verb][0] for verb in commands},
        waits=run_forms.listed(case, asked.get("at", receipt and receipt.at)),
        worker=_worker_command(site, case),
        answers=None if is_poll else _answers(request, case, is_driven, receipt),
    )


def _answers(
    request: Request, case: Case, is_driven: bool, receipt: Receipt | None
) -> dict[str, Any]:
    asked, refused = query(request), receipt if receipt and receipt.refusal else None
    verb = asked.get("do", refused and refused.verb)
    offer = next((x for x in case.commands(is_driven).values() if x.verb == verb), None)
    is_after = "receipt" in asked and not refused
    named = asked.get("at", refused.at if refused and not offer else None)
    wait = None if offer else run_forms.chosen(case, named, is_after)
    receipts, card = site_of(request).receipts, None
    if wait:
        before = receipts.shown(refused.mark) if refused else {}
        card = run_forms.card(case, wait, receipt, before)
        receipts.note_shown(card.mark, wait.covered or {})
    sent = [x for x in card.forms if x.refused] if card else []
    kept = {x.field.name for form in sent for x in form.inputs}
    typed = refused.texts if refused else {}
    return {
        "name": refused.by if refused else remembered_name(request),
        "command": offer and run_forms.form(case, offer, receipt),
        "is_gone": "do" in asked and not offer,
        "card": card,
        "is_after": is_after,
        "absent": None if wait or offer else asked.get("at"),
        "lost": {name: text for name, text in typed.items() if name not in kept},
    }


def _parts(store: Store, case: Case, until: int | None) -> dict[str, Any]:
    if (made := _made.get(case)) is None or made[0] != until:
        snapshot, facts = case.snapshot, case.code.facts
        parts = {
            "drawing": _drawing(case),
            "state": lines(case, snapshot.state, facts and facts.graph),
            "history": timeline(store, case, until),
            "error": showing.lines(snapshot.now.error[:1000]),
        }
        made = _made[case] = until, parts
    return made[1]


def _drawing(case: Case) -> Markup | None:
    snapshot, facts = case.snapshot, case.code.facts
    if facts is None or not snapshot.visited:
        return None
    marks = run_marks(facts, snapshot.moves, snapshot.visited, snapshot.status)
    called = {(wait.graph, wait.node) for wait in case.waits}
    # The page has its own sign for where the run is, which is the first note.
    picture = draw(facts, marks._replace(called=called, notes=marks.notes[1:]))
    return diagram(picture, selected=id_of(marks.notes[0][0]))


def _worker_command(site: Site, case: Case) -> str:
    loaded, facts = case.code.loaded, case.code.facts
    fits = site.nodes and not (loaded and loaded.bodies is None)
    words = ["gen", "worker", "--nodes", str(site.nodes) if fits else "MODULE:OBJECT"]
    words += ["--spec", facts.graph.source.path] if facts else []
    return shlex.join([*words, "--db", str(site.db)])


def value_page(request: Request) -> Response:
    """All of a value that the run's page folds."""
    site, asked = site_of(request), query(request)
    graph, id = _named(asked)
    name, part, number = asked.get("name"), asked.get("part"), _number(asked, "record")
    try:
        store = site.store()
        case = site.desk.case(store, graph, id)
        if number is None:
            states = {None: case.snapshot.state} | {x.at: x.state for x in case.waits}
            whole = exact(states[asked.get("at")][name or ""])
        else:
            record = read_records(store, graph, id, number - 1, 1)[1][0]
            if part == "failure":
                whole = Markup("{}").format(
                    showing.lines(f"{record.error}\n\n{record.traceback or ''}")
                )
            else:
                whole = exact(values_of(record)[part or ""][name or ""])
    except (NoRunsYet, LookupError):
        raise NotFound("The run has no such value now.") from None
    where = f"at version {case.version}" if number is None else f"in record {number}"
    title = name or "The failure"
    return page(
        request, "run_value", graph=graph, id=id, title=title, where=where, whole=whole
    )


def _named(asked: dict[str, str]) -> tuple[str, str]:
    if "graph" not in asked or "id" not in asked:
        raise NotFound("The address of a run needs its `graph` and its `id`.")
    return asked["graph"], asked["id"]


def _number(asked: dict[str, str], name: str) -> int | None:
    if (text := asked.get(name)) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 18 and int(text)):
        raise NotFound(f"`{name}` is the number of a record, from 1.")
    return int(text)
