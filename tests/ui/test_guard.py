"""Only the person with the printed address gets in."""

from tests.ui.conftest import client_of


def test_a_page_needs_the_token(serve):
    client = client_of(serve())
    assert client.get("/static/base.css").status_code == 200
    assert "no such page" in client.get("/nowhere").text
    client.cookies.clear()
    assert client.get("/static/base.css").status_code == 403
