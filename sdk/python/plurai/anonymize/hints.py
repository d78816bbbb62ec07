"""What a field's name, and the record around it, say about its value."""

import functools
import re
from collections.abc import Sequence
from enum import Enum, auto

from .segment import ITEM
from .words import snake


class Hint(Enum):
    NONE = auto()
    NAME = auto()
    #: A person, or else a team, a role or an id.
    PARTY = auto()
    #: The name of a product or a place.
    THING = auto()
    #: An id, an amount or a date.
    ID = auto()
    PHONE = auto()
    CARD = auto()
    SSN = auto()
    IBAN = auto()


_PEOPLE = (
    "user|customer|client|person|people|passenger|patient|employee|member|contact|guest|student|teacher|doctor|driver"
    "|author|owner|holder|cardholder|recipient|sender|buyer|seller|traveler|traveller|applicant|candidate|attendee"
    "|manager|assignee|reporter|requester|caller|payee|payer|beneficiary|spouse|staff|subscriber|tenant|lead|profile"
    "|reviewer|approver|physician|nurse|guardian|friend|participant|colleague|rep|speaker"
)
_THINGS = (
    "product|item|company|companie|organization|organisation|org|store|shop|hotel|restaurant|vendor|supplier|merchant"
    "|brand|plan|team|business|businesse|branch|branche|office|airline|airport|tool|function|file|project|department"
)
_PERSON_TYPE = re.compile(rf"(?:^|_)(?:{_PEOPLE})s?(?:_info|_details?|_data)?$")
_THING_TYPE = re.compile(rf"(?:^|_)(?:{_THINGS})s?$")
_PERSONAL_FIELD = re.compile(
    r"(?:^|_)(?:e_?mail|phone|mobile|dob|birth|birthday|birthdate|ssn|passport|surname)(?:_|$)"
)
_NUMBER = r"(?:_?(?:number|num|no|nr))?s?"
_BY_FIELD = [
    (hint, re.compile(rf"(?:^|_)(?:{pattern})$"))
    for hint, pattern in (
        (Hint.NAME, r"(?:first|last|middle|given|family|maiden|sur|fore|nick|f|l)_?names?|name_on_card"),
        (Hint.NAME, rf"name_(?:first|last|middle|given|family)|(?:{_PEOPLE})(?<!user)_?(?:full_)?names?"),
        (Hint.PHONE, rf"(?:(?:tele|cell)?phone|mobile|cell|tel|fax|msisdn|whats_?app|sms){_NUMBER}|contact_number"),
        (Hint.CARD, rf"(?:card|cc|pan|creditcard){_NUMBER}"),
        (Hint.SSN, rf"(?:ssn|social_security){_NUMBER}"),
        (Hint.IBAN, rf"iban{_NUMBER}"),
        (Hint.PARTY, rf"(?:{_PEOPLE})s?|[a-z]+ed_(?:by|to)|(?:bill|ship)_to|(?:user|display|agent|legal)_name"),
        (Hint.ID, r"(?:id|number|no|sku|ref|reference|code|zip|amount|total|price|date|at|timestamp|version|imei)s?"),
        (
            Hint.THING,
            rf"(?:{_THINGS})(?:_name)?|city|state|country|street|address|color|colour|category|model|origin|destination",
        ),
    )
]


@functools.lru_cache(maxsize=1 << 16)
def of_field(field: str) -> Hint:
    name = snake(field)
    return next((hint for hint, pattern in _BY_FIELD if pattern.search(name)), Hint.NONE)


def field_of(path: Sequence[str]) -> str:
    return next((key for key in reversed(path) if key != ITEM), "")


def of_value(path: Sequence[str], siblings: Sequence[str]) -> Hint:
    """`path` starts with the entity type or the file's name."""
    field = snake(field_of(path))
    if field not in ("name", "names", "full_name", "fullname", "number", "value", "first", "last", "given", "family"):
        return of_field(field)
    # The record's type is its nearest key that is not an id.
    outer = [snake(key) for key in path if key != ITEM and not re.search(r"[\d@]", key)][:-1]
    container = outer[-1] if outer else ""
    if field in ("number", "value"):
        hint = of_field(container)
        return hint if hint in (Hint.PHONE, Hint.CARD, Hint.SSN) else of_field(field)
    if "name" not in field:
        return Hint.NAME if container.endswith("name") else Hint.NONE
    if _THING_TYPE.search(container):
        return Hint.THING
    if _PERSON_TYPE.search(container) or any(_PERSONAL_FIELD.search(snake(key)) for key in siblings):
        return Hint.NAME
    # In `users: {dana: {name: ...}}` the nearest key is an id without a digit.
    if field.startswith("full") or (len(path) == 3 and _PERSON_TYPE.search(snake(path[0]))):
        return Hint.NAME
    return Hint.THING if any(_is_for_sale(key) for key in siblings) else Hint.NONE


def _is_for_sale(key: str) -> bool:
    return snake(key) in ("price", "sku", "product_id", "item_id", "variants", "stock", "quantity")
