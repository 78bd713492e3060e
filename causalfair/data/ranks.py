"""A column's ranks."""

import numpy as np
from scipy.special import ndtri


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile at the middle of each value's ranks."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[codes]
