"""A node's work, as its row in the table of bodies."""

from typing import assert_never

from gen.analysis.facts import Facts
from gen.emit.python.durations import Durations
from gen.emit.python.functions import Functions
from gen.emit.python.quoting import call, names, string, strings
from gen.model.node import Body, Call, Each, Node, Parallel, Retry, Task, Work


class WorkRows:
    def __init__(
        self, facts: Facts, functions: Functions, durations: Durations
    ) -> None:
        self.facts, self.functions, self.durations = facts, functions, durations
        self.scope, self.rt = functions.scope, functions.scope.runtime

    def row(self, node: Node, work: Work) -> str:
        match work:
            case Body() | Call():
                return self._task(node, work)
            case Each(field, _, concurrency, task):
                name, width = string(field.name), str(concurrency)
                each = call(f"{self.rt}.Each", name, concurrency=width)
                return self._task(node, task, each)
            case Parallel(branches):
                rows = (f"{string(b.name)}: {self._task(node, b)}" for b in branches)
                return call(f"{self.rt}.Body", parallel=f"{{{', '.join(rows)}}}")
            case _:
                assert_never(work)

    def _task(self, node: Node, task: Task, each: str | None = None) -> str:
        return call(
            f"{self.rt}.Body",
            string(task.member),
            writes=names(task.writes) if task.writes else None,
            timeout=self._duration(task.timeout),
            **self._retry(task.retry),
            each=each,
            call=self._call(node, task) if isinstance(task, Call) else None,
        )

    def _retry(self, retry: Retry) -> dict[str, str | None]:
        if retry.attempts == 1:
            return {}
        return {
            "attempts": str(retry.attempts),
            "backoff": self._duration(retry.backoff or None),
            "max_backoff": self._duration(retry.max_backoff),
            "jitter": "True" if retry.jitter else None,
            "only": strings(map(str, retry.only)) if retry.only else None,
            "never": strings(map(str, retry.never)) if retry.never else None,
        }

    def _duration(self, seconds: float | None) -> str | None:
        return None if seconds is None else self.durations.write(seconds)

    def _call(self, node: Node, child: Call) -> str:
        output = ", ".join(
            f"{string(a.name)}: {string(b.name)}" for a, b in child.output
        )
        shared = self.facts.round_trip_fields[child.name]
        return call(
            f"{self.rt}.Call",
            f"{self.scope.called_module(child.graph.name)}._GRAPH",
            input=self.functions.input(node, child) if child.input else None,
            output=f"{{{output}}}" if output else None,
            shared=names(shared) if shared else None,
        )
