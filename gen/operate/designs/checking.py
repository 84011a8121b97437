"""Reading and checking specs again and again, and doing only what a change calls for."""

from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from gen.analysis.facts import Facts
from gen.checks import check_graph
from gen.checks.verdict import Verdict
from gen.diagnostics.findings import Finding, Source, Span
from gen.operate.designs.stamps import Stamps
from gen.project.specs import Read, bytes_of
from gen.spec.reader import read_spec

_Job = tuple[Future[Verdict], partial[Verdict]]


class Round:
    """One pass over the specs. Its `read` and `check` are for `specs.load`."""

    def __init__(self, last: "Round | None" = None) -> None:
        self._old_reads = last._reads if last else {}
        self._old_checks = last._checks if last else {}
        self._reads: dict[tuple[Path, bytes], Read] = {}
        self._checks: dict[object, Future[Verdict]] = {}
        self.unfinished: dict[Source, Future[Verdict]] = {}
        self.failures: dict[Source, str] = {}  # why the checker gave up on each
        self.stamps = Stamps()

    def is_out_of_date(self) -> bool:
        jobs = self.unfinished.values()
        return any(job.done() for job in jobs) or self.stamps.have_changed()

    def read(self, file: Path) -> Read:
        self.stamps.watch(file, file.parent)
        try:
            key = file, bytes_of(file)
        except OSError as error:
            why = f"the file cannot be read: {error.strerror}"
            help = "make it readable, or remove it"
            return None, [
                Finding("syntax", Source(file.as_posix(), ""), Span(), why, help)
            ]
        if key not in self._reads:
            self._reads[key] = self._old_reads.get(key) or read_spec(
                file.as_posix(), key[1]
            )
        return self._reads[key]

    def check(self, facts: Facts, findings: list[Finding]) -> Verdict:
        """It does not wait. For a graph in `unfinished` or `failures`, it gives a stand-in."""
        key = *sources_of(facts), *findings
        job = self._checks.get(key) or self._old_checks.get(key)
        if job is None:
            job = Future()
            _jobs().put((job, partial(check_graph, facts, findings)))
        self._checks[key] = job
        if not job.done():
            self.unfinished[facts.graph.source] = job
        elif error := job.exception():
            self.failures[facts.graph.source] = str(error) or type(error).__name__
        else:
            return job.result()
        return Verdict(
            facts, tuple(sorted(findings, key=lambda x: x.span)), frozenset()
        )

    def finish(self) -> None:
        """Drops the checks of texts that have been replaced since."""
        for key in self._old_checks.keys() - self._checks.keys():
            self._old_checks[key].cancel()
        self._old_reads, self._old_checks = {}, {}


def sources_of(facts: Facts) -> list[Source]:
    return [graph.source for graph in facts.graphs.values()]


@cache
def _jobs() -> SimpleQueue[_Job]:
    """One thread does them all, since each thread that asks Z3 starts its own."""
    jobs: SimpleQueue[_Job] = SimpleQueue()
    Thread(target=_work, args=[jobs], name="checks", daemon=True).start()
    return jobs


def _work(jobs: SimpleQueue[_Job]) -> None:
    while True:
        job, check = jobs.get()
        if job.set_running_or_notify_cancel():
            try:
                job.set_result(check())
            except Exception as error:  # noqa: BLE001 - the page says why
                job.set_exception(error)
