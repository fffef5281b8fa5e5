"""Text as the terms that BM25 matches."""

import threading
import unicodedata
from functools import partial

import regex
from Stemmer import Stemmer

# Scripts written without spaces are matched by single characters and by pairs, which needs no dictionary.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}--\p{{Variation_Selector}}]+"
_compile = partial(regex.compile, flags=regex.V1)
_WORDS = _compile(rf"{_WORD}(?:'{_WORD})?|\p{{Extended_Pictographic}}")
_UNSPACED_RUNS = _compile(f"{_UNSPACED}+")
_JOINED = _compile(rf"{_WORD}(?:[\-_/.:@]{_WORD})*")  # Such as build-blue-116.
_IDENTIFIER = _compile(r"(?!\d+-?\p{L}[\p{L}\-]*$).*\d.*")

STOP_WORDS = frozenset(
    "a about am an and are as at be been being but by can could did do does for from had has have he her him his how "  # noqa: SIM905
    "i if in into is it its me my of on or our she so than that the their them then there these they this those to us "
    "was we were what when where which who whom why will with would you your".split()
)

_per_thread = threading.local()  # A stemmer must not be shared between threads.


def terms(text: str) -> list[str]:
    """English stems without stop words, whole identifiers, emoji, and pieces of scripts that have no spaces."""
    text = _folded(text)
    if not hasattr(_per_thread, "stemmer"):
        _per_thread.stemmer = Stemmer("english", 0)  # With no cache, which would outlive `forget`.
    found: list[str] = _per_thread.stemmer.stemWords([word for word in _WORDS.findall(text) if word not in STOP_WORDS])
    found += [joined for joined in _JOINED.findall(text) if not joined.isalnum() and _has_digit(joined)]
    for run in _UNSPACED_RUNS.findall(text):
        found += [*run, *map(str.__add__, run, run[1:])]
    return found


def identifiers(text: str) -> list[str]:
    """Terms that name one thing exactly, such as build-blue-116, INV4432 or 88213. Not years, 10km or 3-day."""
    return sorted({name for name in _JOINED.findall(_folded(text)) if len(name) >= 5 and _IDENTIFIER.fullmatch(name)})


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
