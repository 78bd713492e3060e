"""The middle of a long text file, split by pandas' parser. Headers, titles and totals lie at the ends."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

#: A column's cells. Those with few distinct texts are categorical, which spares a step for each row.
Cells: TypeAlias = list[str] | pd.Categorical


@dataclass(frozen=True)
class Bulk:
    """Consecutive lines from `first_line` on, none of them empty, and each with one cell for each column."""

    first_line: int
    columns: list[pd.Series]

    @classmethod
    def of(cls, text: str, first_line: int, separator: str, sample: Sequence[Sequence[str]]) -> "Bulk | None":
        """None unless every line has as many cells as each row of `sample`."""
        lines, width = text.count("\n"), len(sample[0])
        if any(len(row) != width for row in sample) or width < 2:
            return None
        few = [len(set(cells)) < len(sample) / 2 for cells in zip(*sample, strict=True)]
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                header=None,
                dtype=object,
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
        except ValueError:
            return None
        if frame.shape != (lines, width):
            return None
        # Not dtype="category": recent pandas then reads digits as numbers, not as text.
        columns = [_coded(frame[place]) if is_few else frame[place] for place, is_few in enumerate(few)]
        # pandas fills short lines up in silence, so the separators are counted.
        quoted = sum(_occurrences(separator, column) for column in columns) if '"' in text else 0
        regular = text.count(separator) - quoted == lines * (width - 1)
        return cls(first_line, columns) if regular and not _has_blank_row(columns) else None

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + len(self.columns[0]))

    def between(self, above: list[str], place: int, below: list[str]) -> Cells:
        """A whole column, from its cells on either side."""
        middle = self.columns[place]
        if middle.dtype == object:
            return [*above, *middle.tolist(), *below]
        texts = pd.Index(list(dict.fromkeys([*middle.cat.categories, *above, *below])), dtype=object)
        codes = [texts.get_indexer(above), middle.cat.codes.to_numpy(), texts.get_indexer(below)]
        return pd.Categorical.from_codes(np.concatenate(codes, dtype=np.int32), texts)


def distinct_cells(cells: Cells) -> tuple[np.ndarray, list[str]]:
    """Each cell's code, and the distinct cells in the order that they first occur."""
    if isinstance(cells, pd.Categorical):
        codes, firsts = pd.factorize(cells.codes)
        return codes, cells.categories[firsts].tolist()
    place = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    return np.fromiter(map(place.__getitem__, cells), np.intp, len(cells)), list(place)


def _coded(column: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(column.to_numpy())
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object)))


def _occurrences(character: str, column: pd.Series) -> int:
    if column.dtype == object:
        return "".join(column.tolist()).count(character)
    return sum(text.count(character) * times for text, times in column.value_counts().items())


def _has_blank_row(columns: list[pd.Series]) -> bool:
    rows = np.arange(len(columns[0]))
    for column in sorted(columns, key=lambda column: column.dtype == object):
        cells = column.take(rows)
        rows = rows[cells.isin([cell for cell in cells.unique() if not cell.strip()]).to_numpy()]
        if not len(rows):
            return False
    return True
