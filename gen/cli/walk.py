"""`gen run` without `--nodes`: asking for a walk's choices, and printing its path."""

import json
from collections.abc import Mapping

from gen.analysis.facts import Facts
from gen.cli.asking import Answers
from gen.cli.common import say
from gen.names import listing, printable
from gen.operate.questions import Question
from gen.operate.walking import Walk


def walk(
    facts: Facts, texts: Mapping[str, str], answers: Answers, as_json: bool
) -> None:
    def choose(question: Question) -> str | None:
        for hint in question.hints if answers.may_ask else ():
            say(printable(f"  {hint}"))
        return answers.choose(question.node, question.options, question.default)

    design = Walk(facts.graph, texts, facts.callees)
    for name in design.ignored:
        say(f"note: a walk keeps no value for `{name}`, and asks instead", err=True)
    path: list[str] = []
    for last in design.positions(choose):
        path += last.entered
        if not last.within:
            top = last.run
        if as_json:
            continue
        if last.run.rejected:
            say(printable(str(last.run.rejected)))
        for name in last.entered:
            say(printable(f"-> {name}"))
    status, events = last.run.status, last.events
    if as_json:
        data = {k: getattr(top, k) for k in ("current", "visited", "error")}
        more = {"events": events, "at": last.at, "path": path}
        say(json.dumps({"graph": facts.graph.name, "status": status, **data, **more}))
        return
    error = f": {last.run.error}" if last.run.error else ""
    say(printable(f"{status} at {last.at}{error}"))
    say(printable(f"path: {' -> '.join(path)}"))
    if events:
        say(printable(f"It accepts {listing(events, 'or', most=50)}."))
    answers.report_unused()
