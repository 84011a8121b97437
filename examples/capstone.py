"""Research a question, draft an answer, and publish it once a person approves."""

import argparse
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from examples.search import DOCUMENTS, search
from generated import capstone
from generated.capstone import Command, State

Writer = Callable[[State], str]


def quote_findings(state: State) -> str:
    """The stock writer, which uses one more finding in each draft. A model can replace it."""
    return "\n".join(state.findings[: state.attempts])


@dataclass
class Nodes:
    outbox: Path
    documents: Path = DOCUMENTS
    writer: Writer = quote_findings

    def research(self, state: State) -> capstone.ResearchUpdate:
        findings = search(state.question, self.documents)
        if not findings:
            raise LookupError(f"no document speaks of {state.question!r}")
        return {"findings": findings}

    def draft(self, state: State) -> capstone.DraftUpdate:
        return {"draft": self.writer(state)}

    def review(self, state: State) -> capstone.ReviewCommand:
        """A good draft cites every source that was found, and no other."""
        good = _citations(state.draft) == _citations(" ".join(state.findings))
        return Command(goto="approval" if good else "draft")

    def publish(self, state: State, key: str) -> None:
        try:
            self.outbox.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise capstone.DidNotHappen(f"no outbox: {error}") from error
        (self.outbox / f"{key}.txt").write_text(state.draft + "\n", encoding="utf-8")

    def handle_error(self, state: State) -> None:
        print(f"Nothing was published: {state.error}")


def _citations(text: str) -> set[str]:
    return set(re.findall(r"\[([^\]]+\.txt)\]", text))


def _scripted(prompt: str) -> str:
    print(f"{prompt}approve  (scripted; pass --ask to decide yourself)")
    return "approve"


def answer(question: str, nodes: Nodes, ask: Callable[[str], str]) -> capstone.Run:
    run = capstone.advance(capstone.start(State(question=question)), nodes)
    while run.status == "waiting":
        print(f"Draft {run.state.attempts}:\n{run.state.draft}")
        event = ask(f"{' / '.join(capstone.events(run))}? ").strip()
        if capstone.is_event(event):
            run = capstone.step(run, event, version=run.version)
            run = capstone.advance(run, nodes)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default="Why is the sky blue?")
    parser.add_argument(
        "--ask", action="store_true", help="decide on the draft yourself"
    )
    parser.add_argument("--outbox", type=Path, help="by default, a temporary folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        nodes = Nodes(options.outbox or Path(scratch))
        run = answer(options.question, nodes, input if options.ask else _scripted)
        print(f"{run.status}: {' -> '.join(run.visited)}")
        print("outbox:", *(path.name for path in nodes.outbox.glob("*.txt")))


if __name__ == "__main__":
    main()
