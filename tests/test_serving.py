"""examples/serving.py in a real uvicorn process, driven over HTTP on loopback."""

import ast
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests.support import DATA, ENV, ROOT, edit, python_path, succeed, write

PATIENCE = 120  # seconds, after which a test is taken to hang
FIRST, SECOND = "tools[0]/confirm", "tools[1]/confirm"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


class Service:
    """One process of a release, and a client of it."""

    def __init__(self, folder, release=ROOT):
        self.folder, self.release = folder, release

    def __enter__(self):
        env = {k: v for k, v in ENV.items() if "OTEL_" not in k}
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, DATA / "served_chat.py"],
                cwd=self.folder,
                env=env | python_path(self.release),
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        try:
            url = self.logs(r"running on (http://127\.0\.0\.1:\d+)")[1]
        except BaseException:
            self.process.kill()
            raise
        self.http = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)
        return self

    def __exit__(self, *error):
        self.http.close()
        self.process.kill()
        self.process.wait()
        print(*self.lines("log"), sep="\n")

    def lines(self, file):
        path = self.folder / file
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def logs(self, pattern):
        def found():
            is_over = self.process.poll() is not None
            log = "\n".join(self.lines("log"))
            match = re.search(pattern, log)
            assert match or not is_over, log
            return match

        return until(found)

    def stop(self):
        self.process.terminate()
        self.logs("Application shutdown complete")
        self.process.wait(PATIENCE)

    @contextmanager
    def during(self, *files):
        """While these files exist, tests/data/served_chat.py fails or holds a body."""
        write(self.folder, dict.fromkeys(files, ""))
        try:
            yield
        finally:
            for file in files:
                (self.folder / file).unlink()

    def get(self, path, **params):
        return self.http.get(path, params=params).raise_for_status().json()

    def post_once(self, path, by="ann", **body):
        return self.http.post(f"/chats/{path}", json=body, headers={"X-User": by})

    def post(self, path, **body):
        """As the manual says: while the run is busy, send it again."""

        def answered():
            response = self.post_once(path, **body)
            return response.status_code != 423 and response

        return until(answered)

    def start(self, id, text=None):
        assert self.post(id).status_code == 201
        if text:
            self.say(id, text)

    def say(self, id, text):
        assert self.post(f"{id}/say", text=text).status_code == 202

    def answer(self, seen, event, at=FIRST, **more):
        path, version = f"{seen['id']}/answer", seen["version"]
        return self.post(path, event=event, at=at, version=version, **more)

    def rested(self, id):
        def chat():
            shown = self.get(f"/chats/{id}")
            return shown["status"] not in ("ready", "running") and shown

        return until(chat)

    def inbox(self):
        return {chat["id"]: chat for chat in self.get("/inbox")}

    def history(self, id, *kinds):
        records = self.get(f"/chats/{id}/history")
        return [record for record in records if record["kind"] in kinds]

    def paid(self, id):
        return [x.partition(" ")[2] for x in self.lines("paid") if x.split()[0] == id]

    @contextmanager
    def stream(self, id):
        """The (name, data) of each server-sent event that follows the first."""

        def events(lines):
            for line in lines:
                if line.startswith("event: "):
                    yield line[7:], json.loads(next(lines).removeprefix("data: "))

        with self.http.stream("GET", f"/chats/{id}/stream") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            stream = events(response.iter_lines())
            name, chat = next(stream)
            assert (name, chat["id"]) == ("chat", id)
            yield stream


def up_to(name, events):
    """The events as far as the first of that name."""
    taken = [next(events)]
    while taken[-1][0] != name:
        taken.append(next(events))
    return taken


def said(chat):
    return [message["content"] for message in chat["messages"]]


def refunds(chat):
    return [(x["at"], *x["covered"].values()) for x in chat["waits"]]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service")) as service:
        yield service
        assert "Exception in ASGI application" not in "".join(service.lines("log"))


@pytest.fixture(scope="module")
def next_release(tmp_path_factory):
    """`tools` and `confirm` have new names, and a new refund expires in a second."""
    folder = tmp_path_factory.mktemp("release")
    changes = {
        "specs/chat_agent.yaml": (
            *("  tools:\n", "  act:\n    was: tools\n"),
            *("[listen, tools]", "[listen, act]"),
        ),
        "specs/tool_call.yaml": (
            *("  confirm:\n", "  review:\n    was: confirm\n"),
            *("to: confirm", "to: review"),
            *("delay: 1h", "delay: 1s"),
        ),
        "examples/chat_agent.py": ("tools: Tools", "act: Tools", '"tools"', '"act"'),
        "examples/serving.py": ('node="tools"', 'node="act"'),
    }
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name, pairs in changes.items():
        write(folder, {name: edit((ROOT / name).read_text(), *pairs)})
    succeed("gen", "build", cwd=folder)
    return folder


def test_the_example_uses_no_private_name():
    for file in ("serving.py", "chat_agent.py"):
        tree = ast.parse((ROOT / "examples" / file).read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_"), ast.unparse(node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(r"\b(_|gen\b)", ast.unparse(node))


def test_tokens_arrive_before_the_node_ends_and_only_at_their_own_chat(service):
    service.start("talk")
    service.start("aside")
    with service.stream("talk") as events, service.stream("talk") as other_tab:
        service.say("aside", "not for you")
        service.rested("aside")
        with service.during("talk.held"):
            service.say("talk", "one two\n\ndata: three")
            first = up_to("emit", events)
            assert first[-1] == ("emit", "one")
            assert service.get("/chats/talk")["status"] == "running"
            assert not service.history("talk", "node")
        *tokens, (_, end) = rest = up_to("node", events)
        assert up_to("node", other_tab) == first + rest
    assert [text for _, text in tokens] == [" two", "\n\ndata:", " three"]
    [saved] = service.history("talk", "node")
    assert (end["number"], end["changes"]) == (saved["number"], saved["changes"])
    assert end["entered"] == ["listen"]
    assert said(service.rested("talk")) == ["one two\n\ndata: three"] * 2


def test_a_client_that_disconnects_does_not_stop_the_run(service):
    service.start("gone")
    with service.during("gone.held"):
        with service.stream("gone") as events:
            service.say("gone", "one two three")
            up_to("emit", events)
        assert service.get("/chats/gone")["status"] == "running"
    assert said(service.rested("gone")) == ["one two three"] * 2
    records = service.history("gone", "node", "retry", "interrupted")
    assert [(x["kind"], x["error"]) for x in records] == [("node", None)]


def test_an_edited_approval_records_who_and_what_and_a_stale_one_is_refused(service):
    service.start("edit", "refund A1 1500 and refund B2 700")
    service.rested("edit")
    seen = service.inbox()["edit"]
    assert refunds(seen) == [(FIRST, "A1", 1500), (SECOND, "B2", 700)]
    assert seen["waits"][0]["covered"] == {"order": "A1", "cents": 1500}
    assert all(wait["due_at"] for wait in seen["waits"])

    service.answer(seen, "edit", values={"cents": 400}, by="bob").raise_for_status()
    stale = service.answer(seen, "approve", by="eve")
    assert stale.status_code == 409 and "version" in stale.json()["detail"]
    edited = service.inbox()["edit"]
    assert refunds(edited)[0] == (FIRST, "A1", 400)
    assert service.answer(edited, "approve", by="cat").status_code == 202
    assert service.answer(edited, "approve", by="cat").status_code == 409
    assert service.answer(seen, "reject", SECOND, by="dan").status_code == 202

    assert said(service.rested("edit"))[1:3] == [
        "A1: refunded 400 cents",
        "B2: the refund was rejected",
    ]
    assert service.paid("edit") == ["A1 400"] and "edit" not in service.inbox()
    assert [
        (x["by"], x["event"], x["place"], x["changes"])
        for x in service.history("edit", "event")[1:]
    ] == [
        ("bob", "edit", FIRST, {"cents": 400}),
        ("cat", "approve", FIRST, {"approved": True}),
        ("dan", "reject", SECOND, {"why_not": "was rejected"}),
    ]


def test_a_refund_stays_in_the_inbox_while_another_is_being_paid(service):
    service.start("busy", "refund A1 1 refund B2 2")
    seen = service.rested("busy")
    with service.during("busy.slow"):
        service.answer(seen, "approve").raise_for_status()
        until(lambda: service.paid("busy"))
        assert refunds(service.inbox()["busy"]) == [(SECOND, "B2", 2)]
        answer = {"event": "approve", "at": SECOND, "version": seen["version"]}
        assert service.post_once("busy/answer", **answer).status_code == 423
    assert service.answer(seen, "approve", SECOND).status_code == 202
    service.rested("busy")
    assert service.paid("busy") == ["A1 1", "B2 2"]


def test_a_cancel_stops_the_model_in_mid_stream(service):
    service.start("stop")
    with service.during("stop.held"), service.stream("stop") as events:
        service.say("stop", "one two three")
        up_to("emit", events)
        assert service.post("stop/cancel", by="ops").status_code == 202
        [(_, record)] = up_to("cancel", events)
        chat = service.rested("stop")
    assert record["by"] == "ops" and "stop" in service.lines("stopped")
    assert (chat["status"], said(chat)) == ("done", ["one two three"])
    assert service.post("stop/say", text="more").status_code == 409
    assert service.post("stop/cancel").status_code == 202  # a second click
    assert len(service.history("stop", "cancel")) == 1


def test_a_cancel_finishes_the_refund_under_way_and_closes_the_others(service):
    service.start("close", "refund A1 1 refund B2 2")
    seen = service.rested("close")
    with service.during("close.slow"):
        service.answer(seen, "approve").raise_for_status()
        until(lambda: service.paid("close"))
        assert service.post("close/cancel").status_code == 202
    until(lambda: service.get("/chats/close")["status"] == "done")
    assert "close" not in service.inbox()
    assert service.answer(seen, "approve", SECOND).status_code == 409
    assert service.paid("close") == ["A1 1"]
    assert any(
        x["changes"].get("refunded") for x in service.history("close", "node", "part")
    )


def test_an_outage_is_retried_and_each_attempt_has_its_span(service):
    with service.during("down.outage"):
        service.start("down", "refund A1 5")
        assert service.rested("down")["status"] == "failed"
    assert service.post("down/retry", by="ops").status_code == 202
    service.answer(service.rested("down"), "approve").raise_for_status()
    assert said(service.rested("down"))[-1] == "A1: refunded 5 cents"

    records = service.history("down", "retry", "node", "manual_retry")[:4]
    assert [
        (x["kind"], x["by"], "no route" in (x["error"] or "")) for x in records
    ] == [
        ("retry", None, True),
        ("node", None, True),
        ("manual_retry", "ops", False),
        ("node", None, False),
    ]
    spans = [json.loads(line) for line in service.lines("spans")]
    inside = {span["parent_id"] for span in spans if span["name"] == "bank"}
    spans = [span for span in spans if span["attributes"].get("run") == "down"]
    error = "ConnectionError: no route to the model"
    assert [
        (x["name"], x["attributes"]["attempt"], x["status"].get("description"))
        for x in spans
    ] == [
        ("think", 1, error),
        ("think", 2, error),
        ("think", 1, None),
        ("send_refund", 1, None),
        ("think", 1, None),
    ]
    assert spans[3]["context"]["span_id"] in inside  # the body's own, on its thread
    assert spans[3]["attributes"]["place"] == "tools[0]/send_refund"
    assert "in model" in spans[0]["events"][0]["attributes"]["exception.stacktrace"]


def test_each_mistake_gets_its_status_and_changes_nothing(service):
    service.start("bad", "refund A1 5")
    seen = service.rested("bad")
    service.start("left")
    service.answer(service.rested("left"), "leave", "listen").raise_for_status()
    service.start("odd")
    half_a_character = service.http.post(
        "/chats/odd/say",
        content=json.dumps({"text": "refund A1 5 \ud83d"}),
        headers={"X-User": "ann", "Content-Type": "application/json"},
    )
    answers = [
        (400, half_a_character),
        (400, service.post("bad/retry")),
        (400, service.post("left/cancel")),
        (400, service.http.get("/chats/bad/history", params={"after": 10**30})),
        (404, service.http.get("/chats/nobody")),
        (404, service.http.get("/chats/nobody/stream")),
        (404, service.http.get("/chats/nobody/history")),
        (404, service.post("nobody/say", text="hi")),
        (404, service.post("nobody/cancel")),
        (404, service.post("nobody/retry")),
        (409, service.post("bad")),
        (409, service.post("bad/say", text="hi")),
        (409, service.answer(seen, "approve", SECOND)),
        (409, service.answer(seen, "approve", values={"cents": 9})),
        (409, service.answer(seen, "edit", values={"cents": "many"})),
        (409, service.answer(seen, "edit", values={"cents": 0})),
        (409, service.answer(seen | {"version": 10**30}, "approve")),
        (422, service.answer(seen, "say")),
        (422, service.post("bad/answer", event="approve", at=FIRST)),
        (422, service.http.post("/chats/bad/cancel")),
    ]
    for status, response in answers:
        assert response.status_code == status, (response.url, response.text)
        assert response.json()["detail"]
    assert service.get("/chats/bad") == seen
    assert not said(service.get("/chats/odd"))


def test_a_restart_under_load_leaves_nothing_in_doubt_and_pays_nothing_twice(tmp_path):
    ids = [f"chat{number}" for number in range(24)]

    def approve(chat):
        try:
            return old.answer(chat, "approve").status_code
        except httpx.TransportError:  # it is going down
            return None

    with Service(tmp_path) as old, ThreadPoolExecutor(4) as people:
        list(people.map(lambda id: old.start(id, "refund A1 1 refund B2 2"), ids))
        seen = [old.rested(id) for id in ids]
        short = ids[:6]  # these have `think` due after the drain, for the next process
        for chat in seen[:6]:
            old.answer(chat, "reject", SECOND).raise_for_status()
            old.rested(chat["id"])
        old.start("talk")
        with ExitStack() as held:
            held.enter_context(old.during("talk.held", *(f"{id}.slow" for id in ids)))
            events = held.enter_context(old.stream("talk"))
            old.say("talk", "one two three")
            up_to("emit", events)
            assert list(people.map(approve, seen[:12])) == [202] * 12
            until(lambda: len(old.lines("paid")) >= 12)
            late = people.map(approve, seen[12:])
            old.process.send_signal(signal.SIGTERM)
            statuses = [202] * 12 + list(late)
            old.logs("Waiting for application shutdown")
            assert old.process.poll() is None
        old.logs("Application shutdown complete")
        old.process.wait(PATIENCE)

    with Service(tmp_path) as new:
        for chat, status in zip(seen, statuses, strict=True):
            if status != 202:  # whether or not it arrived, it is safe to send again
                assert new.answer(chat, "approve").status_code in (202, 409)
        for chat in seen[6:]:
            assert new.answer(chat, "approve", SECOND).status_code == 202
        for id in ids:
            assert [wait["at"] for wait in new.rested(id)["waits"]] == ["listen"]
            assert sorted(new.paid(id)) == ["A1 1"] + ["B2 2"] * (id not in short)
            assert not new.history(id, "interrupted")
        assert said(new.rested("talk")) == ["one two three"] * 2
        assert not new.history("talk", "interrupted") and not new.inbox()


def test_a_kill_puts_the_refund_in_the_inbox_as_in_doubt_and_the_rest_go_on(tmp_path):
    with Service(tmp_path) as old:
        old.start("pay", "refund A1 5")
        with old.during("pay.slow", "talk.held"):
            old.answer(old.rested("pay"), "approve").raise_for_status()
            until(lambda: old.paid("pay"))
            old.start("talk", "one two")
            old.process.kill()
            old.process.wait()
    with Service(tmp_path) as new:
        assert said(new.rested("talk")) == ["one two"] * 2
        [wait] = new.inbox()["pay"]["waits"]
        assert (wait["at"], wait["status"]) == ("tools[0]/send_refund", "in_doubt")
        resolve = (
            "gen",
            "runs",
            "resolve",
            "pay",
            "--happened",
            "--db",
            tmp_path / "chats.db",
        )
        told = json.dumps([{"role": "tool", "content": "It was paid."}])
        succeed(*resolve, "--set", f"messages={told}", "--by", "ops", cwd=ROOT)
        assert said(new.rested("pay"))[1:] == ["It was paid."] * 2
        [record] = new.history("pay", "resolve")
        assert (record["by"], record["happened"]) == ("ops", True)
        assert new.paid("pay") == ["A1 5"]


def test_waiting_runs_follow_a_deploy_that_renames_their_nodes(tmp_path, next_release):
    with Service(tmp_path) as old:
        for id in "ab":
            old.start(id, "refund A1 1 refund B2 2")
            old.rested(id)
        old.answer(old.inbox()["a"], "approve").raise_for_status()
        old.rested("a")
        before = old.inbox()
        old.stop()
    with Service(tmp_path, next_release) as new:
        renamed = (
            json.dumps(before).replace("tools[", "act[").replace("/confirm", "/review")
        )
        assert new.inbox() == json.loads(renamed)
        from_an_old_page = new.answer(before["b"], "approve", FIRST)
        assert from_an_old_page.status_code == 409
        for chat in new.inbox().values():
            for wait in chat["waits"]:
                assert new.answer(chat, "approve", wait["at"]).status_code == 202
        for id in "ab":
            assert said(new.rested(id))[-1] == "B2: refunded 2 cents"
            assert sorted(new.paid(id)) == ["A1 1", "B2 2"]
        assert not new.inbox()


def test_the_worker_lets_a_refund_expire(tmp_path, next_release):
    with Service(tmp_path, next_release) as service:
        service.start("late")
        with service.stream("late") as events:
            service.say("late", "refund A1 5")
            _, timer = up_to("timer", events)[-1]  # no request has touched the run
        chat = service.rested("late")
        assert (timer["place"], timer["by"]) == ("act[0]/review", None)
        assert said(chat)[-1] == "A1: the refund expired"
        assert service.answer(chat, "approve", "act[0]/review").status_code == 409
        assert not service.paid("late") and not service.inbox()
