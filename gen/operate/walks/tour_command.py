"""The `gen run` command that repeats a tour. Each candidate is tried before it is given."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from gen.errors import CannotRun
from gen.names import printable
from gen.operate.walks.choices import read_words, take_word, write_choices
from gen.operate.walks.examples import option_words, spec_word
from gen.operate.walks.questions import Question
from gen.operate.walks.replaying import Replay
from gen.operate.walks.touring import Tour
from gen.operate.walks.walking import Entered, Position, Walk


def command_for(tour: Tour, walk: Walk, texts: Mapping[str, str]) -> str | None:
    """None if `gen run` would take another path, stop elsewhere or refuse a choice."""
    words = ["gen", "run", spec_word(walk.facts.graph)]
    for name, text in texts.items():
        words += ["--set", f"{name}={text}"]
    commands = (shlex.join(words + more) for more in _ways(tour, walk, texts))
    return next((x for x in commands if printable(x) == x), None)


def _ways(tour: Tour, walk: Walk, texts: Mapping[str, str]) -> Iterator[list[str]]:
    script = ",".join(x.choice.word for x in tour.made if x.is_asked_by_cli)
    left = read_words(script)

    def choose(question: Question) -> str | None:
        return take_word(left, question.options)

    if _repeats(tour, walk.positions(choose)) and not left:
        yield option_words("--choose", script)
    if not tour.called:  # a replay goes into no called graph
        replay = Replay(walk.facts.graph, texts, tour.choices)
        if _repeats(tour, replay.replayed()) and not replay.left:
            yield ["--replay", *option_words("--choose", write_choices(tour.choices))]


def _repeats(tour: Tour, positions: Iterable[Position]) -> bool:
    path, wanted = [], tour.path
    with suppress(CannotRun, ValueError):
        for last in positions:
            path += [x.at for x in last.happened if isinstance(x, Entered)]
            if len(path) > len(wanted):
                return False
        return path == wanted and _ending(last) == _ending(tour.last)
    return False


def _ending(position: Position) -> tuple[object, ...]:
    run = position.run
    return position.at, run.status, run.error, bool(run.rejected)
