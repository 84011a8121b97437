"""A tour as the parts of its page: the diagram, the options, the steps and the ending."""

from typing import NamedTuple

from gen.emit.diagram.marks import walk_marks
from gen.emit.diagram.picture import draw, id_of
from gen.names import listing
from gen.operate.walks import safeguards
from gen.operate.walks.choices import Choice
from gen.operate.walks.options import Kind, Option
from gen.operate.walks.rule_watcher import Broken
from gen.operate.walks.touring import Level, Made, Tour
from gen.operate.walks.walking import Entered, Walk
from gen.ui.walk_address import MOST_CHOICES, WalkAddress, in_query

_TITLES: dict[Kind, str] = {
    "event": "Events",
    "choice": "Choices",
    "outcome": "Outcomes",
    "timer": "Timers",
    "failure": "Failures",
    "cancel": "Cancel",
}
_MOST_UNCHOSEN = 40  # steps in a row that are listed though they have no choice


class Step(NamedTuple):
    number: int
    at: str
    items: list[Made | Broken | str]


class Onward(NamedTuple):
    """Where the walk gets to if each body on the way succeeds."""

    address: str
    bodies: int
    to: str
    stop: str  # what is there, in words


class Ending(NamedTuple):
    tone: str
    text: str
    why: str = ""


def describe(
    tour: Tour, walk: Walk, here: WalkAddress, within: str | None
) -> dict[str, object]:
    """`within` is the path to the graph to draw: by default, the innermost."""
    choices, levels = tour.choices, tour.levels
    drawn = next((x for x in levels if f"/{x.within}" == within), levels[-1])
    is_open = tour.asked is not None and len(choices) < MOST_CHOICES
    return {
        "picture": draw(drawn.facts, walk_marks(drawn.nodes, drawn.edges, tour.called)),
        "selected": id_of(drawn.frame.current),
        "drawn": drawn,
        "tabs": [(x, here.of(choices, **{"in": f"/{x.within}"})) for x in levels],
        "groups": _groups(tour, here) if is_open else [],
        "onward": _onward(tour, walk, here) if is_open else None,
        "ending": None if is_open else _ending(tour),
        "misfit": _misfit(tour),
        "undo": here.of(choices[:-1]) if choices else None,
        "followed": in_query(choices),
        "steps": _steps(tour),
        "broken": [x for x in tour.happened if isinstance(x, Broken)],
        "safeguards": [x for level in levels if (x := _safeguards(level))],
    }


def _groups(
    tour: Tour, here: WalkAddress
) -> list[tuple[str, list[tuple[Option, str]]]]:
    assert tour.asked is not None
    choices, at = tour.choices, tour.asked.at
    links = [(x, here.of([*choices, Choice(x.word, at)])) for x in tour.asked.options]
    groups = (
        (title, [x for x in links if x[0].kind == k]) for k, title in _TITLES.items()
    )
    return [(title, own) for title, own in groups if own]


def _onward(tour: Tour, walk: Walk, here: WalkAddress) -> Onward | None:
    """None unless it saves a click."""
    if not (tour.asked and tour.asked.can_go_on):
        return None
    ahead = Tour(walk, tour.choices, goes_on=True)
    bodies = len(ahead.made) - len(tour.made)
    if ahead.asked is None:
        stop = "to the end"
    elif not ahead.asked.can_go_on:
        stop = "to the next choice"
    else:
        stop = "round the loop" if ahead.path.count(ahead.last.at) > 1 else "further"
    onward = Onward(here.of(ahead.choices), bodies, ahead.last.at, stop)
    return onward if bodies > 1 else None


def _ending(tour: Tour) -> Ending:
    at, run = tour.last.at, tour.last.run
    if tour.trouble:
        return Ending("bad", f"The walk cannot go on from `{at}`", tour.trouble)
    if tour.asked:
        why = f"A walk has at most {MOST_CHOICES:,} choices."
        return Ending("warn", f"The walk stops at `{at}`", why)
    if run.status == "done":
        return Ending("good", f"The run ended in success at `{at}`")
    if run.status == "failed":
        return Ending("bad", f"The run ended in failure at `{at}`", run.error)
    return Ending("warn", f"Nothing can move the run on from `{at}`", run.error)


def _misfit(tour: Tour) -> str:
    """Why the walk stopped before the address's choices did."""
    if not tour.left or tour.trouble:
        return ""
    choice, asked, later = tour.left[0], tour.asked, len(tour.left) - 1
    if asked is None:
        why = f"the walk is over at `{tour.last.at}`"
    elif asked.at != choice.node:
        why = f"the walk is at `{asked.at}`"
    else:
        why = f"the choices there are {listing([x.word for x in asked.options])}"
    place = f" at `{choice.node}`" if choice.node is not None else ""
    text = f"Choice {len(tour.made) + 1}, `{choice.word}`{place}, does not fit: {why}."
    return text + (f" It is left out, with the {later:,} after it." if later else "")


def _steps(tour: Tour) -> list[Step]:
    """Of a long stretch with nothing to choose, only the ends. Numbers show the gap."""
    steps: list[Step] = []
    for each in tour.happened:
        if isinstance(each, Entered):
            steps.append(Step(len(steps) + 1, each.at, []))
        elif steps:
            steps[-1].items.append(each)
    marked = [i for i, x in enumerate(steps) if any(map(_is_notable, x.items))]
    half = _MOST_UNCHOSEN // 2
    near = {i + d for i in (0, *marked, len(steps)) for d in range(-half, half + 1)}
    return [step for i, step in enumerate(steps) if i in near]


def _is_notable(item: object) -> bool:
    return not isinstance(item, str)


def _safeguards(level: Level) -> dict[str, object] | None:
    graph, frame = level.facts.graph, level.frame
    found = {
        "limits": safeguards.counts(graph, frame),
        "gates": safeguards.flags(graph, frame, "gate"),
        "guards": safeguards.flags(graph, frame, "guard"),
    }
    return {**found, "level": level} if any(found.values()) else None
