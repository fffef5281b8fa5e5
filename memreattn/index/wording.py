"""What a text does in a conversation, judged from its wording alone. The word lists are English."""

import re
from collections.abc import Iterable

from memreattn.index.terms import STOP_WORDS, terms

_SENTENCE = re.compile(r"\S.*?(?:[.!?…][\"'”’)]*(?=\s)|[。！？]|$)", re.MULTILINE)
_QUESTION_MARK = re.compile(r"[?？][!\"'”’)]*$")
_COMMAND = re.compile(r"(?:^|, |\bplease )(?:(?:tell|remind|show|give) me|list|find|recall)\b", re.IGNORECASE)
_QUESTION_WORD = re.compile(
    r"(?:wh(?:at|en|ere|ich|o|y)|how)\b(?! (?:I|we|you|s?he|they|it|my|an?|the)\b).*\w$", re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_NON_ANSWER = re.compile(
    r"\bI(?:'m| am) not (?:sure|able to)|\bno (?:record|information|idea|memory)\b"
    r"|\bI (?:don't|do not|can't|cannot|couldn't) (?:know|recall|remember|find|see|say|tell|have)\b"
    r"|\byou(?: haven't| have not|'ve not| never) (?:told|mentioned|said|shared)",
    re.IGNORECASE,
)
_NON_ANSWER_CHARACTERS = 160
_REFERS_BACK = re.compile(
    r"\b(?:s?he|it|they|him|her|them|his|its|their|this|that|these|those|there|one)\b|^(?:and|what about|how about)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\b(?:I|me|my|we|our)\b", re.IGNORECASE)
_ABOUT_YOU = re.compile(
    r"\b(?:(?:did|have|had) you|your|assistant"
    r"|you(?:['’]ve| have| had| \w+ly)? (?:\w+ed|said|told|gave|wrote|made|sent))\b",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"\b(?:did|was|were|had|used to|before|previous(?:ly)?|original(?:ly)?|former(?:ly)?)\b", re.IGNORECASE
)
_NEGATION = re.compile(r"\b(?:no|not|never|cannot)\b|n['’]t\b", re.IGNORECASE)
_OCCASIONS = re.compile(
    r"\b(?:when|how (?:often|many|long)|(?:what|which) (?:days?|dates?)|(?:first|last) time)\b", re.IGNORECASE
)
_ASKING = frozenset(
    terms(
        "advice again any anything anyway ask chat conversation discuss document everything far file happen help idea "
        "I'm know last let's main mention please point question quick recall remember remind said say story suggest "
        "summarise summarize summary sure talk tell test text theme think thought time tip told topic try"
    )
)
_PLEASANTRIES = frozenset(
    "afternoon alright awesome brilliant bye cheers cool evening excellent fine glad good goodbye goodnight got great "  # noqa: SIM905
    "ha haha hello hey hi later lol lovely morning nice night noted ok okay perfect please problem right soon sure "
    "thank thanks thx understood welcome wow yeah yep".split()
)
_PADDING = frozenset(
    "a again all and for helps is it lot many much no now re s see so sounds that the then there very yes you".split()  # noqa: SIM905
)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def is_question(sentence: str) -> bool:
    """By its question mark or, if it was typed with no closing mark, by its first word."""
    return bool(_QUESTION_MARK.search(sentence) or _QUESTION_WORD.match(sentence))


def is_request(sentence: str) -> bool:
    """A question, or a command that asks for something."""
    return is_question(sentence) or bool(_COMMAND.search(sentence))


def question_share(text: str) -> float:
    """How much of the text asks, from 0 to 1."""
    parts = sentences(text)
    return sum(len(part) for part in parts if is_question(part)) / max(1, sum(map(len, parts)))


def is_non_answer(text: str) -> bool:
    """A short "I don't know"."""
    return len(text) <= _NON_ANSWER_CHARACTERS and bool(_NON_ANSWER.search(text.replace("’", "'")))


def is_small_talk(text: str) -> bool:
    """A greeting, thanks or assent, and nothing else."""
    said = set(words(text))
    return bool(said & _PLEASANTRIES) and said <= _PLEASANTRIES | _PADDING and not text.rstrip().endswith("?")


def refers_back(text: str) -> bool:
    """Whether it leans on what was just said."""
    return bool(_REFERS_BACK.search(text))


def proper_names(text: str) -> list[str]:
    """Capitalised words that do not open a sentence."""
    return [word for sentence in sentences(text) for word in _WORD.findall(sentence)[1:] if word[0].isupper()]


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(text))


def asks_about_occasions(text: str) -> bool:
    """When or how often: then each time that something was said is evidence of its own."""
    return bool(_OCCASIONS.search(text))


def subject_terms(text: str) -> set[str]:
    """Its terms, less those with which people ask about anything at all."""
    return without_asking(set(terms(text)))


def without_asking(found: set[str]) -> set[str]:
    return found - _ASKING


def is_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text))


def is_about_the_past(text: str) -> bool:
    return bool(_PAST.search(text))


def is_about_oneself(text: str) -> bool:
    """In the first person, and not about what the assistant said or did."""
    return is_first_person(text) and not _ABOUT_YOU.search(text)


def is_mostly_english(texts: Iterable[str]) -> bool:
    """Stop words make up about 40% of English, and under 10% of its neighbours. Too little text counts as English."""
    said = [word for text in texts for word in words(text) if word.isalpha()]
    return sum(map(len, said)) < 500 or sum(word in STOP_WORDS for word in said) >= 0.15 * len(said)
