"""The part of a run's page that a person answers in. Polling never replaces it."""

from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from gen.model.datatypes import Type
from gen.model.graph import Graph
from gen.model.node import APPROVE, Node
from gen.names import printable
from gen.operate.desk import consequences
from gen.operate.desk.offers import Case, Offer
from gen.operate.stored.waits import OpenWait
from gen.ui import addresses, forms
from gen.ui.exact import exact
from gen.ui.receipts import Receipt
from gen.ui.timeline import Line, lines, type_of

PAGE = 10  # waits
# What each is called, and then its button.
LABELS = {
    "happened": ("It happened", "Record that it happened"),
    "not_happened": ("It did not happen", "Record that it failed"),
    "again": ("It did not happen: try again", "Call it again"),
    "cancel": ("Cancel…", "Cancel this run"),
    "retry": ("Retry…", "Retry this run"),
    "resume": ("Continue…", "Continue this run"),
}


class Form(NamedTuple):
    offer: Offer
    address: str
    draft: str  # names what is typed in it, for as long as its wait is the same
    title: str
    button: str
    inputs: list[forms.Input]
    refused: Receipt | None  # the last that was sent from it

    @property
    def typed(self) -> Mapping[str, forms.Entry]:
        return self.refused.typed if self.refused else {}

    @property
    def errors(self) -> Mapping[str, str]:
        return self.refused.errors if self.refused else {}


class Covered(NamedTuple):
    name: str
    type: Type | None
    value: Markup | None  # None if the spec has gained it since the run was saved
    was: Markup | None  # what a refused form showed, if that differs
    changes: list[str]  # what approving does to it first


class Card(NamedTuple):
    wait: OpenWait
    mark: str
    doc: str
    is_gate: bool
    covered: list[Covered]
    state: list[Line]  # of a called graph
    forms: list[Form]


class Listed(NamedTuple):
    """One page of a run's open waits."""

    waits: list[tuple[OpenWait, list[Line]]]  # each with what its approval covers
    first: int  # from 1
    earlier: str | None
    later: str | None


def label(verb: str, event: str | None) -> str:
    if verb in LABELS:
        return LABELS[verb][0].removesuffix("…")
    words = printable(event or verb).replace("_", " ")
    return words[:1].upper() + words[1:]


def form(case: Case, offer: Offer, receipt: Receipt | None) -> Form:
    """What it is for is in its address, which no browser fills in from an older page."""
    verb, event, at = offer.verb, offer.event, offer.at
    address = addresses.run(
        *case.snapshot.head[:2],
        do=verb,
        event=event,
        at=at,
        version=case.version,
        mark=offer.mark,
    )
    title = label(verb, event)
    is_its = receipt and receipt.refusal and receipt[2:5] == (verb, event, at)
    button = LABELS[verb][1] if verb in LABELS else title
    inputs = forms.inputs(offer, case.code.graphs)
    draft, refused = f"{offer.mark} {verb} {event}", receipt if is_its else None
    return Form(offer, address, draft, title, button, inputs, refused)


def chosen(case: Case, at: str | None, is_after: bool) -> OpenWait | None:
    """The one wait whose forms a page has. Another never stands in for the one named."""
    waits = case.open_waits
    if at is not None:
        waits = [x for x in waits if x.at == at]
    elif is_after:  # the next item must not take the place of the one just answered
        waits = [x for x in waits if x.status == "in_doubt" or not x.is_called]
    return waits[0] if waits else None


def card(
    case: Case, wait: OpenWait, receipt: Receipt | None, before: Mapping[str, object]
) -> Card:
    """`before` has the covered values that a refused form was shown with."""
    graph = case.code.graphs.get(wait.graph)
    node = graph.nodes.get(wait.node) if graph else None
    is_gate = bool(node and node.gate and wait.status == "waiting")
    offers = sorted(case.answers(wait), key=lambda offer: offer.event != APPROVE)
    answers = [form(case, offer, receipt) for offer in offers]
    inputs = [x for y in answers if y.offer.event == APPROVE for x in y.inputs]
    covered = []
    for name in _covers(graph, node, wait) if graph and node else ():
        type_ = type_of(graph, name)
        value = exact(wait.state[name], type_) if name in wait.state else None
        was = exact(before[name], type_) if name in before else value
        changes = [x.effect for x in inputs if x.field.name == name and x.effect]
        changes += consequences.of_setting(node, name) if node and is_gate else []
        covered.append(
            Covered(name, type_, value, None if was == value else was, changes)
        )
    state = lines(case, wait.state if wait.is_called else {}, graph, at=wait.at)
    doc = node.doc if node else ""
    return Card(wait, case.marks[wait.at], doc, is_gate, covered, state, answers)


def _covers(graph: Graph, node: Node, wait: OpenWait) -> list[str]:
    """The fields of its own gate, or for a step in doubt, of those that approved it."""
    gates = [node.gate]
    if wait.status == "in_doubt":
        needed = node.irreversible.approval if node.irreversible else ()
        given = {ref.name for ref in needed if wait.state.get(ref.name)}
        found = (x.gate for x in graph.nodes.values())
        gates = [gate for gate in found if gate and gate.field.name in given]
    return [*dict.fromkeys(x for gate in gates if gate for x in graph.covers(gate))]


def listed(case: Case, at: str | None) -> Listed:
    """The page that has this wait, or else the first. Steps in doubt come first."""
    waits = sorted(case.open_waits, key=lambda wait: wait.status != "in_doubt")
    index = next((i for i, wait in enumerate(waits) if wait.at == at), 0)
    first, graphs = index - index % PAGE, case.code.graphs
    shown = [
        (x, lines(case, x.covered or {}, graphs.get(x.graph), at=x.at))
        for x in waits[first : first + PAGE]
    ]
    later = waits[first + PAGE].at if waits[first + PAGE :] else None
    return Listed(shown, first + 1, waits[first - PAGE].at if first else None, later)
