"""`gen run` without `--nodes`: asking for a walk's choices, and printing its path."""

import json
from collections.abc import Iterable, Mapping

from click import style

from gen.analysis.facts import Facts
from gen.cli.asking import Answers, report_unused
from gen.cli.common import say
from gen.diagnostics.rules import SPEC_RULES
from gen.errors import CannotRun
from gen.names import listing, printable, suggest
from gen.operate.walks.choices import read_choices
from gen.operate.walks.questions import Question
from gen.operate.walks.replaying import Replay
from gen.operate.walks.rule_watcher import Broken
from gen.operate.walks.walking import Entered, Happening, Position, Walk


def walk(
    facts: Facts, texts: Mapping[str, str], answers: Answers, as_json: bool
) -> None:
    def choose(question: Question) -> str | None:
        for hint in question.hints if answers.may_ask else ():
            say(printable(f"  {hint}"))
        return answers.choose(question.node, question.options, question.default)

    design = Walk(facts.graph, texts, facts.callees)
    _show(design, design.positions(choose), as_json)
    if not as_json:
        answers.report_unused()


def replay(
    facts: Facts,
    texts: Mapping[str, str],
    script: str,
    assume: str | None,
    as_json: bool,
) -> None:
    if assume is not None and assume not in {*facts.graph.rules, *SPEC_RULES}:
        help = suggest(assume, facts.graph.rules, "see the spec's `rules`")
        raise CannotRun(f"--assume: there is no rule `{assume}`; {help}")
    design = Replay(facts.graph, texts, read_choices(script), assume)
    _show(design, design.replayed(), as_json)
    report_unused([str(choice) for choice in design.left])


def _show(design: Walk, positions: Iterable[Position], as_json: bool) -> None:
    for name in design.ignored:
        say(f"note: a walk keeps no value for `{name}`, and asks instead", err=True)
    path: list[str] = []
    broken, notes = [], []
    for last in positions:
        if not last.within:
            top = last.run
        for each in last.happened:
            path += [each.at] if isinstance(each, Entered) else []
            place = {"at": path[-1] if path else None, "step": len(path)}
            if isinstance(each, Broken):
                broken.append(each._asdict() | place)
            elif isinstance(each, str):
                notes.append({"text": each} | place)
            if not as_json:
                say(_in_words(each))
        if last.run.rejected and not as_json:
            say(printable(str(last.run.rejected)))
    status, events = last.run.status, last.events
    if as_json:
        data = {k: getattr(top, k) for k in ("current", "visited", "error")}
        data |= {"events": events, "at": last.at, "path": path}
        data |= {"broken": broken, "notes": notes}
        say(json.dumps({"graph": design.facts.graph.name, "status": status, **data}))
        return
    error = f": {last.run.error}" if last.run.error else ""
    say(printable(f"{status} at {last.at}{error}"))
    say(printable(f"path: {' -> '.join(path)}"))
    if events:
        say(printable(f"It accepts {listing(events, 'or', most=50)}."))


def _in_words(happening: Happening) -> str:
    if isinstance(happening, Entered):
        return printable(f"-> {happening.at}")
    if isinstance(happening, Broken):
        text = f"   the rule `{happening.rule}` is broken: {happening.why}"
        return style(printable(text), fg="red", bold=True)
    return printable(f"   {happening}")
