"""A run's page, when the spec is no longer the one that the run followed."""

from tests.support import edit, write
from tests.ui.bank import PAY, get, open_bank, words
from tests.ui.conftest import client_of


def test_a_read_only_page_warns_of_stale_code_and_of_a_lost_edge(serve, tmp_path):
    with open_bank(tmp_path, pay=PAY) as bank:
        bank.start().send("1", "reject")
        bank.start(id="2")
        client = client_of(serve(read_only=True))
        assert "stale" not in words(get(client, id="2"))
        assert "removed edge" not in words(get(client))
        write(tmp_path, {"specs/pay.yaml": edit(PAY, "reject: undo", "reject: failed")})
        assert "generated code is stale" in words(get(client, id="2"))
        assert "by a removed edge" in words(get(client))
