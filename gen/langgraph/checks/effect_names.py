"""What a function's name says that it does."""

import re


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A name that starts with one of these says that it is an effect...
EFFECT_VERBS = word_set(
    "send sendmail resend charge refund pay withdraw deposit debit publish notify deploy "
    "upload purchase buy sell tweet provision terminate commit"
)
# ...and with one of these, only if it goes on to name something outside the graph.
_CHANGE_VERBS = word_set(
    "create insert update delete remove drop write save store persist append add put post "
    "push submit place make issue process execute run book reserve cancel transfer do "
    "schedule record register open close grant revoke trigger dispatch email wire ship"
)
_OUTSIDE = word_set(
    "email mail sms slack webhook notification alert ticket order payment "
    "charge refund invoice transaction transfer trade money funds booking "
    "reservation flight hotel room seat appointment meeting calendar account user customer "
    "record row table db database file disk s3 bucket command shell tweet "
    "deployment subscription issue pr comment crm inventory stock purchase tool"
)
# These are effects with no noun at all.
_BARE_VERBS = word_set("book reserve transfer ship submit")
# A name that ends in one of these only reports, asks a model, or works something out.
_HARMLESS = word_set(
    "llm model prompt agent log logs logger progress event stream ui state thought metrics "
    "trace span draft preview summary text body template id amount policy total rate price "
    "fee signal score hash details info eligibility websocket ws"
)
_READ_VERBS = word_set(
    "get search lookup look fetch list read find query retrieve retriever check load "
    "calculate calculator compute describe count show view"
)


def words(name: str) -> list[str]:
    """`send` and `email`, for `_send_email` or `sendEmail`."""
    return [x.lower() for x in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)]


def says_effect(name: str, owner: str = "") -> bool:
    """Of a function, or of a method of `owner`. A class's name says nothing."""
    verb, *rest = words(name) or [""]
    # `update_order_status` acts on the order, and `orders.insert` on the orders.
    nouns = [x for x in rest if x != "status"] or rest or words(owner)
    if name[:1].isupper() or not _HARMLESS.isdisjoint(nouns[-1:]):
        return False
    if verb in EFFECT_VERBS:
        return rest != ["status"]
    if verb == "open":
        return nouns[-1:] in (["ticket"], ["issue"], ["pr"], ["account"])
    if verb in _BARE_VERBS and not nouns:
        return True
    return verb in _CHANGE_VERBS and any(
        x.removesuffix("s") in _OUTSIDE or x in _OUTSIDE for x in nouns[-1:]
    )


def starts_with_a_change(name: str) -> bool:
    verb, *_ = words(name) or [""]
    return (
        name[:1].islower() and verb != "open" and verb in EFFECT_VERBS | _CHANGE_VERBS
    )


def says_reading(name: str) -> bool:
    return not (_READ_VERBS.isdisjoint(words(name)) or says_effect(name))
