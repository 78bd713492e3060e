"""Naming a row by what it holds."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import plain


def row_ids(frame: pd.DataFrame) -> np.ndarray:
    """An id for each row, the same whatever the index, the dtypes, the columns' order or the process."""
    names = sorted(frame.columns)
    cells = [_cells(frame[name]) for name in names] or [np.full(len(frame), "")]
    header = ascii(names)
    # The letter keeps a spreadsheet from reading an id such as 12e34 as a number.
    ids = ["r" + digest(header + "\t".join(row)) for row in zip(*cells, strict=True)]
    return np.array(ids, dtype=object)


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=10).hexdigest()


def _cells(values: pd.Series) -> np.ndarray:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and other cells that cannot be hashed
        codes, distinct = pd.factorize(values.map(repr))
    return np.array([*map(_spell, distinct), ""], dtype=object)[codes]


def _spell(value: Any) -> str:
    value = plain(value)
    if isinstance(value, str):
        return ascii(value)
    # The last digits of a twin's value may differ from one machine to another.
    return str(int(value)) if float(value).is_integer() else f"{value:.12g}"
