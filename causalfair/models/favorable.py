"""Telling which outcome people want, where the words leave no doubt."""

import re
from collections.abc import Sequence
from typing import Any

from causalfair.data.inference import name_words

_YES = {"1", "1.0", "true", "t", "yes", "y"}
_NO = {"0", "0.0", "false", "f", "no", "n", "-1", "-1.0"}
_NEGATIONS = {"no", "not", "non", "never", "without"}

_GOOD_VALUES = re.compile(
    r"(good|approved?|accept(ed)?|admit(ted)?|pass(ed)?|hired?|granted|promoted|selected|eligible|qualified"
    r"|success(ful)?|favou?rable|graduated?|(fully )?(re)?paid|survived|alive|healthy|low risk)"
)
_BAD_VALUES = re.compile(
    r"(bad|den(y|ied)|reject(ed)?|refused?|declined?|fail(ed|ure)?|ineligible|unqualified|unsuccessful"
    r"|unfavou?rable|drop ?out|default(ed)?|charged off|fraud(ulent)?|died|dead|sick|high risk)"
)
# Words of a target's name after which "1" or "yes" may be the outcome that nobody wants.
_BAD_NAMES = re.compile(
    r"\w*(default|recid|fraud|churn|disease|delinq|dlq|arrest|offen[cds]|violen|diabet|cancer|bankrupt)\w*"
    r"|(reject|refus|declin|deni|fail|attrit|readmi|mortal|malignan|convict|incarcerat|evict|foreclos|suspen"
    r"|terminat|drop|unemploy|infect|relaps|deceas|crim|risk|overdue|arrear|chargeoff|cancel|flag|abus"
    r"|ineligib|unpaid|poverty|homeless|depress|suicid|injur|accident|complain|diagnos|hospitali|detain)\w*"
    r"|bad|deny|dead|death|died|sick|ill|illness|stroke|sepsis|attack|chd|cvd|tumou?r|late|loss|lost|fired"
    r"|left|quit|exited|spam|claims?|charged|guilty|poor|expelled|turnover|low|below|under|less"
)
_PLAIN_NAMES = {"class", "target", "label", "outcome", "y"}
_EARNINGS = re.compile(r"income|salary|wages?|earn\w*|pay")
_BOUND = re.compile(r"\s*(?P<side>[<>≤≥])=?\s*[$€£]?(?P<limit>[\d.,]*\d)\s*(?P<thousands>k?)\.?\s*", re.I)


def clear_favorable(name: str, values: Sequence[Any]) -> Any | None:
    """The value that is plainly the favourable one, or None if the user must say."""
    if len(values) != 2:
        return None
    words = name_words(name)
    for good, bad in (values, values[::-1]):
        if _says_good_and_bad(str(good), str(bad)):
            return good
        if not may_name_harm(name) and _is_more(str(good), str(bad), words):
            return good
    return None


def may_name_harm(name: str) -> bool:
    return any(word in _NEGATIONS or _BAD_NAMES.fullmatch(word) for word in name_words(name))


def _says_good_and_bad(good: str, bad: str) -> bool:
    good, bad = (" ".join(name_words(text)) for text in (good, bad))
    opposed = any(f"{no} {a}" == b for no in _NEGATIONS for a, b in [(good, bad), (bad, good)])
    is_good, is_bad = bool(_GOOD_VALUES.fullmatch(good)), bool(_BAD_VALUES.fullmatch(bad))
    return (is_good and is_bad) or (opposed and (is_good or is_bad))


def _is_more(more: str, less: str, words: list[str]) -> bool:
    """Yes against no, or the higher of two bands of earnings."""
    if more.strip().lower() in _YES and less.strip().lower() in _NO:
        return True
    earnings = any(_EARNINGS.fullmatch(word) for word in words)
    above, below = _BOUND.fullmatch(more), _BOUND.fullmatch(less)
    if above and below:
        unnamed = set(words) <= _PLAIN_NAMES  # copies of Adult call their target "class"
        return (
            above["side"] in ">≥"
            and below["side"] in "<≤"
            and (earnings or (unnamed and bool(above["thousands"])))
        )
    return earnings and (more.lower(), less.lower()) == ("high", "low")
