"""Answering a wait, and cancelling, retrying or resuming a run, from its page."""

import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import parse_qsl, quote, unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from gen.errors import CannotRun
from gen.names import listing, printable
from gen.operate.desk import Action
from gen.operate.desk.offers import Case, Offer
from gen.runtime.contract import StorageError
from gen.ui import addresses, forms
from gen.ui.pages import query
from gen.ui.receipts import Receipt
from gen.ui.site import Site, site_of

_NAME_COOKIE, _YEAR = "gen-name", 365 * 86_400
_LONGEST_NAME = 100


def remembered_name(request: Request) -> str:
    return unquote(request.cookies.get(_NAME_COOKIE, ""))


async def act(request: Request) -> Response:
    """Whatever comes of it, the browser is sent on to a page that it can reload."""
    body = (await request.body()).decode(errors="replace")
    form = dict(parse_qsl(body, keep_blank_values=True)) | query(request)
    receipt = Receipt(
        form.get("graph", ""),
        form.get("id", ""),
        form.get("do", ""),
        form.get("event"),
        form.get("at", ""),
        form.get("by", "").strip(),
        forms.touched(form),
        form.get("mark", ""),
        form.get("version", ""),
    )
    name = await run_in_threadpool(_try, site_of(request), receipt)
    response = RedirectResponse(addresses.run(*receipt[:2], receipt=name), 303)
    if _is_name(receipt.by):
        by = quote(receipt.by)
        response.set_cookie(_NAME_COOKIE, by, _YEAR, httponly=True, samesite="lax")
    return response


def _try(site: Site, receipt: Receipt) -> str:
    """The name of its receipt."""
    with site.receipts.turn:
        try:
            action, texts = _action(receipt), partial(_texts, receipt.typed)
            site.desk.act(site.store(), receipt.graph, receipt.id, action, texts)
        except forms.BadValues as error:
            receipt = receipt._replace(refusal=str(error), errors=error.errors)
        except (CannotRun, StorageError, OSError) as error:
            receipt = receipt._replace(refusal=str(error))
        return site.receipts.add(receipt)


def _action(asked: Receipt) -> Action:
    needed = {"at": asked.at, "version": asked.version, "mark": asked.mark}
    if missing := [name for name, given in needed.items() if not given]:
        raise CannotRun(f"it came without {listing(missing)}")
    if not re.fullmatch("[0-9]{1,18}", asked.version):
        raise CannotRun("its `version` is not a number")
    if not _is_name(asked.by):
        most = f"in at most {_LONGEST_NAME} visible characters"
        raise CannotRun(f"give your name, {most}: the history says who acted")
    version = int(asked.version)
    return Action(asked.verb, asked.event, asked.at, version, asked.mark, asked.by)


def _is_name(text: str) -> bool:
    # Persian and Indic names are spelt with these two joiners.
    letters = text.replace("\u200c", "").replace("\u200d", "")
    return 0 < len(letters) <= _LONGEST_NAME and printable(letters) == letters


def _texts(
    typed: Mapping[str, forms.Entry], case: Case, offer: Offer
) -> dict[str, str]:
    texts, errors = forms.texts(forms.inputs(offer, case.code.graphs), typed)
    if errors := case.faults_in(offer, texts) | errors:
        raise forms.BadValues(errors)
    return texts
