"""The names under which a message's fields and roles arrive."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from memreattn.types import DOCUMENT

# For each field, its usual names in lower case with no spaces or punctuation, the likeliest first.
_NAMES = {
    "role": "role messagerole",
    "speaker": "speaker from sender author username user who speakername sendername authorname",
    "content": "content text message value body utterance parts messagetext messagecontent msg",
    "name": "name",
    "id": "id messageid uuid",
    "time": "time timestamp createdat createtime created datetime sentat ts timeutc timestamputc",
    "date": "date day",
    "session": "session sessionid conversationid conversation chatid chat threadid thread",
    "metadata": "metadata",
    "source": "source",
    "title": "title",
    "pinned": "pinned",
}
_FIELDS = {name: (field, rank) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "ai", "bot", "model", "functioncall"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
    DOCUMENT: DOCUMENT,
}


def by_field(record: Mapping[Any, Any]) -> dict[str, Any]:
    """The record's values under our names for them. Of two names for one field, the likelier with a value wins."""
    fields: dict[str, Any] = {}
    for field, key in _keys_by_field(tuple(record)):
        if fields.get(field) in (None, ""):
            fields[field] = record[key]
    return fields


def usual_role(word: str) -> str | None:
    """One of user, assistant, system, tool and document, if the word is a usual name for it."""
    return _ROLES.get(word) or _ROLES.get(_folded(word))


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


@lru_cache(maxsize=64)
def _keys_by_field(keys: tuple[object, ...]) -> list[tuple[str, object]]:
    known = {key: _FIELDS[name] for key in keys if (name := _folded(str(key))) in _FIELDS}
    return [(known[key][0], key) for key in sorted(known, key=known.__getitem__)]
