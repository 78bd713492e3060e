"""The rows of a large table on which a model is tried, and its outcome settled."""

import numpy as np
import pandas as pd

from causalfair.data.sources import Rows
from causalfair.data.tidying import first_rows
from causalfair.scm.noise import Noise

_MOST_ROWS = 100_000
_MOST_NUMBERS = 1000  # with more distinct values than this, numbers are no categories


def overview(data: Rows, seed: int) -> pd.DataFrame:
    """All rows of a small table. Of a large one, a random sample and a row for whatever it may have missed:
    each category, each column's gaps and its extremes."""
    if len(data) <= _MOST_ROWS:
        return data.take(np.arange(len(data)))
    rare = data.map_columns(_examples, step="Finding rare values").values()
    return data.take(np.unique(np.concatenate([random_rows(len(data), _MOST_ROWS, seed), *rare])))


def random_rows(count: int, most: int | None, seed: int) -> np.ndarray:
    """Sorted positions. A smaller sample lies within a larger one."""
    if most is None or most >= count:
        return np.arange(count)
    return np.sort(np.argpartition(Noise(seed, np.arange(count)).of("scored").uniform(), most)[:most])


def _examples(values: pd.Series) -> np.ndarray:
    gaps = values.isna().to_numpy()
    found = [int(gaps.argmax())]
    measured = values.dtype.kind in "iufmM"
    if measured and not gaps.all():
        found += [values.argmin(), values.argmax()]
    most = _MOST_NUMBERS if measured else _MOST_ROWS
    try:
        if values.iloc[: 2 * most].nunique() <= most:
            rows = first_rows(pd.factorize(values)[0])
            found += rows.tolist() if len(rows) <= most else []
    except TypeError:  # lists and other cells that cannot be compared
        pass
    return np.array(found)
