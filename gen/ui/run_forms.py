"""The part of a run's page that a person answers in. Polling never replaces it."""

from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from gen.model.datatypes import Type
from gen.model.node import APPROVE
from gen.names import printable
from gen.operate.offers import Case, Offer
from gen.operate.waits import OpenWait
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


class Card(NamedTuple):
    wait: OpenWait
    mark: str
    doc: str
    is_gate: bool
    covered: list[Covered]
    state: list[Line]  # of a called graph
    forms: list[Form]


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
    return Form(offer, address, title, button, inputs, receipt if is_its else None)


def card(case: Case, wait: OpenWait, receipt: Receipt | None) -> Card:
    graph = case.code.graphs.get(wait.graph)
    node = graph.nodes.get(wait.node) if graph else None
    is_gate = bool(node and node.gate and wait.status == "waiting")
    names = graph.covers(node.gate) if graph and node and node.gate and is_gate else ()
    covered = [
        Covered(name, type_of(graph, name), _covered(wait, name, type_of(graph, name)))
        for name in names
    ]
    state = lines(case, wait.state if wait.is_called else {}, graph, at=wait.at)
    offers = sorted(case.answers(wait), key=lambda offer: offer.event != APPROVE)
    answers = [form(case, offer, receipt) for offer in offers]
    doc = node.doc if node else ""
    return Card(wait, case.marks[wait.at], doc, is_gate, covered, state, answers)


def _covered(wait: OpenWait, name: str, type_: Type | None) -> Markup | None:
    return exact(wait.state[name], type_) if name in wait.state else None


def page_of(waits: list[OpenWait], at: str | None) -> int:
    """The index of the first wait on the page that has this one."""
    index = next((i for i, wait in enumerate(waits) if wait.at == at), 0)
    return index - index % PAGE
