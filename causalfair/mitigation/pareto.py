"""The Pareto front of points whose coordinates should all be small."""

from collections.abc import Sequence

import numpy as np


def on_front(points: Sequence[Sequence[float | None]] | np.ndarray) -> list[bool]:
    """Whether no other point is as good in every respect and better in one. An undefined point is not.

    Examples
    --------
    >>> on_front([(0, 3), (1, 1), (2, 2), (None, 0)])
    [True, True, False, False]
    >>> on_front([(1, 0.3), (1, 0.1 + 0.2)])
    [True, True]
    """
    table = np.array(points, dtype=float).round(12)  # equal models differ by rounding
    return [
        not np.isnan(point).any() and not ((table <= point).all(axis=1) & (table < point).any(axis=1)).any()
        for point in table
    ]
