"""A column of text from a file as numbers, booleans or tidy categories."""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.bulk import Cells, distinct_cells
from causalfair.data.inference import names_a_code
from causalfair.data.numerals import Numerals, find_numerals, has_codes, is_number, undress, whole_if_possible
from causalfair.errors import DataError, listed

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
_MISSING = frozenset({"", "?", *_SPREADSHEET_ERRORS})
# Missing among numbers, but among words they may be categories: NA is also North America.
_MISSING_NUMBERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "<na>", "null", "none", "\\n", "-", "--", "–", "—", "."}
)
_PADDING = string.whitespace + "\xa0\u200b\u202f\u3000\ufeff"
_FEW_VALUES = 12
_NUMBER_KINDS = ("continuous", "count", "ordered")


def may_be_missing(cell: str) -> bool:
    cell = cell.strip()
    return cell in _MISSING or cell.lower() in _MISSING_NUMBERS


class TextColumn:
    """One column of a file. All the work is done on its distinct texts.

    `times` says how many rows each cell stands for. `notes` and `merged` say afterwards what was done.
    """

    def __init__(
        self,
        name: str,
        cells: Cells,
        lines: Sequence[int],
        missing: Collection[str],
        kind: str | None,
        times: np.ndarray | None = None,
    ) -> None:
        self.name, self._lines, self._kind, self._markers = name, lines, kind, missing
        self._codes, self._raw = distinct_cells(cells)
        # A text that needs no trimming is kept as the same object, which may be a StoredNumber.
        self._texts = [cell if (bare := cell.strip(_PADDING)) == cell else bare for cell in self._raw]
        self._counts: Counter[str] = Counter()
        counts = np.bincount(self._codes, times).astype(int).tolist()
        for text, count in zip(self._texts, counts, strict=True):
            if text not in _MISSING and text not in missing:
                self._counts[text] += count
        self._values = [text for text in self._counts if text.lower() not in _MISSING_NUMBERS]
        self.notes: list[str] = []
        self.merged: dict[str, list[str]] = {}

    @cached_property
    def numerals(self) -> Numerals | None:
        wanted = self._kind in _NUMBER_KINDS
        if not self._values or self._kind in ("identifier", "text", "date"):
            return None
        if not wanted and has_codes(self._values):
            return None
        # A few values with a unit, such as "36 months" and "60 months", serve as well as categories.
        return find_numerals(self._values, allow_words=wanted or len(self._values) > _FEW_VALUES)

    def convert(self, decimal: str | None, usual_mark: str | None) -> pd.Series:
        """The column's values. `decimal` is the user's word; `usual_mark` is what the file suggests."""
        if self.numerals is not None:
            return self._as_numbers(self.numerals, self._decimal_mark(self.numerals, decimal, usual_mark))
        if self._values and all(text.lower() in ("true", "false") for text in self._values):
            return self._spread({text: text.lower() == "true" for text in self._values})
        self._refuse_damaged_numbers()
        return self.as_words()

    def as_words(self) -> pd.Series:
        """The column as text, with each category in its most frequent spelling."""
        spelling = {text: unicodedata.normalize("NFC", str(text)) for text in self._counts}
        alike = defaultdict(list)
        for text in sorted(self._counts, key=lambda text: (-self._counts[text], text)):
            alike[_fold(text)].append(text)
        # In a key, letter case may be all that tells two people apart.
        is_key = len(alike) > max(_FEW_VALUES, self._counts.total() / 2)
        if not is_key and self._kind not in ("identifier", "text"):
            for usual, *others in alike.values():
                if rarer := sorted({spelling[text] for text in others} - {spelling[usual]}):
                    self.merged[spelling[usual]] = rarer
                spelling.update(dict.fromkeys(others, spelling[usual]))
        if kept := [text for text in self._counts if text.lower() in ("na", "n/a", "nan", "null")]:
            self.notes.append(
                f"{self.name!r}: {listed(kept)} is a category; if it means missing, use --missing."
            )
        return self._spread(spelling)

    def verbatim(self) -> pd.Series:
        return pd.Series(np.array([str(cell) or np.nan for cell in self._raw], object)[self._codes].tolist())

    def _spread(self, meaning: dict[str, Any]) -> pd.Series:
        """Each row's value, from the meaning of its text. A text without one is missing."""
        if lost := [text for text in dict.fromkeys(self._texts) if text and text not in meaning]:
            self.notes.append(f"{self.name!r}: read {listed(lost)} as missing.")
        return (
            pd.Series([meaning.get(text, np.nan) for text in self._texts])
            .take(self._codes)
            .reset_index(drop=True)
        )

    def _as_numbers(self, numerals: Numerals, mark: str) -> pd.Series:
        if numerals.unit:
            self.notes.append(f"{self.name!r}: read as numbers, without the unit {numerals.unit!r}.")
        markers = {float(marker) for marker in self._markers if re.fullmatch(r"-?\d+(\.\d+)?", marker)}
        pairs = zip(self._values, numerals.values(mark).tolist(), strict=True)
        numbers = self._spread({text: number for text, number in pairs if number not in markers})
        return pd.Series(whole_if_possible(numbers.to_numpy()))

    def _decimal_mark(self, numerals: Numerals, decimal: str | None, usual_mark: str | None) -> str:
        if decimal is not None:
            if decimal not in numerals.marks:
                odd = next(text for text in self._values if not is_number(undress(text)[0], decimal))
                raise DataError(
                    f"{self._where(odd)} does not fit --decimal {decimal!r}. Correct one of them."
                )
            return decimal
        if (doubtful := numerals.doubtful) is None:
            return numerals.marks[0]
        if usual_mark is None:
            text = self._values[numerals.texts.index(doubtful)]
            raise DataError(
                f"{self._where(text)} may have a decimal mark or a thousands mark. "
                "Name the file's decimal mark with --decimal . or --decimal ,"
            )
        if usual_mark not in doubtful:
            self.notes.append(
                f"{self.name!r}: took {doubtful!r} to have a thousands mark; if not, use --decimal."
            )
        return usual_mark

    def _refuse_damaged_numbers(self) -> None:
        """One bad cell must not turn a column of amounts into hundreds of categories."""
        wanted = self._kind in _NUMBER_KINDS
        if not wanted and (self._kind or names_a_code(self.name) or has_codes(self._values)):
            return
        parts = {text: undress(text) for text in self._values}
        numbers = {text: unit for text, (number, unit) in parts.items() if is_number(number)}
        share = sum(self._counts[text] for text in numbers) / max(self._counts.total(), 1)
        if not self._values or not (wanted or share >= 0.8):
            return
        usual_unit = next(iter(Counter(numbers.values()).most_common(1)), ("",))[0]
        odd = [text for text in self._values if numbers.get(text) != usual_unit]
        if wanted or len(numbers) > _FEW_VALUES:
            if not odd:
                comma = next(text for text in self._values if not is_number(parts[text][0], "."))
                raise DataError(f"{self._where(comma)} has another decimal mark than others. Correct it.")
            raise DataError(
                f"{self._where(odd[0])} is not a number like the others. Correct it, make it missing "
                f"with --missing {odd[0]!r}, or read categories with --type {self.name}=nominal."
            )
        if odd:
            self.notes.append(f"{self.name!r}: read as categories, not numbers, because of {listed(odd, 3)}.")

    def _where(self, text: str) -> str:
        row = int(np.argmax(self._codes == self._texts.index(text)))
        return f"{text!r} (line {self._lines[row]}, column {self.name!r})"


def _fold(text: str) -> str:
    """What spellings of one category share: all but case, width, spacing and a full stop after a letter."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"(?<=[^\W\d])\.$", "", words)
