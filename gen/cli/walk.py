"""`gen run` without `--nodes`: asking for a walk's choices, and printing its path."""

import json
from collections.abc import Mapping

from gen.cli.asking import Answers
from gen.cli.common import say
from gen.model.graph import Graph
from gen.names import listing, printable
from gen.operate.walking import Question, Walk


def walk(
    graph: Graph, texts: Mapping[str, str], answers: Answers, as_json: bool
) -> None:
    def choose(question: Question) -> str | None:
        for row in question.rows if answers.may_ask else ():
            test = f"if {row.when.text}" if row.when else "otherwise"
            say(printable(f"  {row.to.name} {test}"))
        return answers.choose(question.node, question.options)

    design, shown = Walk(graph, texts), 0
    for name in design.ignored:
        say(f"note: a walk keeps no value for `{name}`, and asks instead", err=True)
    for run, events in design.positions(choose):
        if as_json:
            continue
        if run.rejected:
            say(printable(str(run.rejected)))
        for name in run.visited[shown:]:
            say(printable(f"-> {name}"))
        shown = len(run.visited)
    if as_json:
        data = {k: getattr(run, k) for k in ("status", "current", "visited", "error")}
        say(json.dumps({"graph": graph.name, **data, "events": events}))
        return
    error = f": {run.error}" if run.error else ""
    say(printable(f"{run.status} at {run.current}{error}"))
    say(printable(f"path: {' -> '.join(run.visited)}"))
    if events:
        say(printable(f"It accepts {listing(events, 'or', most=50)}."))
    answers.report_unused()
