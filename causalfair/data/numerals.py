"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalfair.data.grids import StoredNumber


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # The second form is the Indian grouping, 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    number = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{number})(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ", '"), ",": _pattern(",", ". '")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_CODE = re.compile(r"0\d+|\d{16,}")
_DRESSED = re.compile(
    r"(?P<open>[-(]?)(?P<before>(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)?) ?(?P<number>[-+]?[\d.,' ]*\d)"
    r"(?P<after> ?[%$€£¥₹]| [^\W\d][^\s\d()]{0,11}|)(?P<close>[-)]?)"
)
_SIGNS = {("", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}


@dataclass(frozen=True)
class Numerals:
    """A column's distinct texts, bare of any unit, and the decimal marks under which all are numbers."""

    texts: Sequence[str]
    marks: tuple[str, ...]
    unit: str = ""

    def values(self, mark: str) -> np.ndarray:
        table = _TO_PYTHON[mark]
        return np.array(
            [text if isinstance(text, StoredNumber) else text.translate(table) for text in self.texts], float
        )

    @property
    def doubtful(self) -> str | None:
        """A text such as 1,234 whose value depends on a decimal mark that the column does not settle."""
        marked = (
            text for text in self.texts if not isinstance(text, StoredNumber) and re.search("[.,]", text)
        )
        return next(marked, None) if len(self.marks) > 1 else None


def is_number(text: str, marks: str = ".,") -> bool:
    return isinstance(text, StoredNumber) or any(_PATTERNS[mark].fullmatch(text) for mark in marks)


def has_codes(texts: Sequence[str]) -> bool:
    """Whether a number would lose something: the zeros of 007, or the last digits of a long key."""
    return any(map(_CODE.fullmatch, texts))


def plain_decimals(cells: Sequence[str]) -> np.ndarray | None:
    """The cells as numbers, if they are as programs write them and their point can only be a decimal point.

    This is the quick way for large files; `find_numerals` gives the same values.
    """
    text = "\n" + "\n".join(cells) + "\n"
    if not re.fullmatch(r"[-+0-9.e\n]*", text) or re.search(rf"\n(?:{_CODE.pattern})\n", text):
        return None
    if not re.search(r"\d\.(?!\d{3}\n)|\n-?0\.", text):
        return None
    try:
        return np.array([cell or "nan" for cell in cells] if "\n\n" in text else cells, dtype=float)
    except ValueError:
        return None


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    """63.0 and 63 are the same number, and a spreadsheet does not keep them apart."""
    whole = ((numbers == numbers.round()) & (np.abs(numbers) < 2**53)).all()
    return numbers.astype(np.int64) if whole else numbers


def find_numerals(texts: Sequence[str], allow_words: bool) -> Numerals | None:
    """The texts as numerals, if all of them are. They may share a unit: a sign, or perhaps a word."""
    if marks := _marks(texts):
        return Numerals(texts, marks)
    bare, units = [], set()
    for text in texts:
        number, unit = undress(text)
        if not is_number(number):
            return None
        bare.append(number)
        units.add(unit)
    units.discard("")
    if len(units) > 1 or (not allow_words and any(map(str.isalpha, units))) or not (marks := _marks(bare)):
        return None
    return Numerals(bare, marks, "".join(units))


def undress(text: str) -> tuple[str, str]:
    """Split a text such as ($1,200) or 12 kg into a signed numeral and its unit."""
    if isinstance(text, StoredNumber):
        return text, ""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    parts = _DRESSED.fullmatch(text)
    if parts is None or (sign := _SIGNS.get((parts["open"], parts["close"]))) is None:
        return text, ""
    return sign + parts["number"], parts["before"] + parts["after"].strip()


def _marks(texts: Sequence[str]) -> tuple[str, ...]:
    typed = [text for text in texts if not isinstance(text, StoredNumber)]
    return tuple(mark for mark, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, typed)))
