"""A small view that a test controls, for testing the frame alone."""

from types import SimpleNamespace
from urllib.parse import parse_qsl

import jinja2
import pytest
from starlette.routing import Route

from gen.ui import app, pages

TEMPLATE = """
{% extends "base.html.jinja" %}
{% block title %}Toy {{ choice }}{% endblock %}
{% block main %}
<div id="{{ toy.part }}" data-live>
  <p id="choice" role="status">chose {{ choice }}</p>
  <p id="count">{{ toy.count }}</p>
  <p class="words">Words to copy</p>
  <div><textarea rows="2" readonly>{{ "line\n" * 50 }}</textarea></div>
  <details id="shut"><summary>Shut at first</summary>one</details>
  <details id="open" open><summary>Open at first</summary>two</details>
  {% for name in toy.links %}<a data-soft href="/toy?choice={{ name }}">{{ name }}</a>{% endfor %}
</div>
<form method="post" action="/toy">
  <label>Note <input name="note"></label> <button>Send</button>
</form>
{% endblock %}
"""


@pytest.fixture
def toy(monkeypatch):
    """`/toy` shows these values, calls `before` first, and keeps each form in `sent`."""
    toy = SimpleNamespace(part="part", count=0, links=["a", "b"], sent=[], queries=[])
    toy.before = lambda choice: None

    def show(request):
        toy.queries.append(query := pages.query(request))
        toy.before(choice := query.get("choice", "nothing"))
        return pages.page(request, "toy", toy=toy, choice=choice)

    async def act(request):
        toy.sent.append(dict(parse_qsl((await request.body()).decode(), True)))
        return show(request)

    routes = [Route("/toy", show), Route("/toy", act, methods=["POST"])]
    monkeypatch.setattr(app, "_ROUTES", [*routes, *app._ROUTES])
    environment = pages._environment()
    loaders = [jinja2.DictLoader({"toy.html.jinja": TEMPLATE}), environment.loader]
    monkeypatch.setattr(environment, "loader", jinja2.ChoiceLoader(loaders))
    return toy


def at_toy(address):
    return address.replace("/?", "/toy?")
