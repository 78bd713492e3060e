"""Telling a column that others determine from one that merely shares their outliers, gaps or repeats."""

import numpy as np

_MOST_CODES = 100


def holds_in_bulk(residuals: np.ndarray, values: np.ndarray) -> bool:
    """Whether a fit's residuals are small beside the differences between ordinary values.

    A code like 9999 in the same rows of two columns makes their correlation all but 1.
    """
    distinct = np.unique(values)
    spread = np.median(np.abs(distinct - np.median(distinct)))
    return bool(np.abs(residuals - np.median(residuals)).mean() <= 0.1 * spread)


def may_be_codes(values: np.ndarray) -> bool:
    """Whether these numbers could be the keys of an arbitrary table: they are few, and most of them recur.

    Measurements are equal only in repeated rows and at values such as 0 or missing. Another column that
    agrees there is not thereby their function.
    """
    _, counts = np.unique(values, return_counts=True)
    return bool(len(counts) <= min(_MOST_CODES, 2 * (counts > 1).sum()))
