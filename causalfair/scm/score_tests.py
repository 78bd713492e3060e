"""Score tests of blocks of columns in a regression, read from the columns' cross-products alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtrs
from scipy.special import chdtri

#: Blocks are padded to one of these widths, so that a few calls test them all.
_PADDED_WIDTHS = (1, 3, 5, 9, 16)
_WIDEST_BATCH = 30


@dataclass(frozen=True)
class Blocks:
    """Each candidate's columns, as a row of `columns`. The padding is column 0: the intercept, taken out."""

    columns: np.ndarray
    padded: np.ndarray

    @classmethod
    def of(cls, widths: Sequence[int]) -> "Blocks":
        padded = np.array([next((w for w in _PADDED_WIDTHS if w >= width), width) for width in widths], int)
        starts, steps = np.array(list(accumulate(widths, initial=1))), np.arange(padded.max(initial=1))
        return cls(np.where(steps < np.diff(starts)[:, None], starts[:-1, None] + steps, 0), padded)

    def columns_of(self, blocks: Sequence[int]) -> np.ndarray:
        columns = self.columns[list(blocks)]
        return columns[columns > 0]


@dataclass(frozen=True)
class Fit:
    """Cross-products of `width` candidate columns and the responses, with the chosen columns taken out."""

    products: np.ndarray
    width: int
    variance: float | None
    negligible: float  # a direction shorter than this is rounding error
    freedom: int = 0

    @property
    def has_room(self) -> bool:
        return self.freedom > 5

    def given(self, columns: np.ndarray, rows: int = 0, *, only: np.ndarray | None = None) -> "Fit":
        """With `columns` taken out as well. `only` are the candidates to keep, after the intercept."""
        products, shared, width = self.products, self.products[columns], self.width
        if only is not None:
            kept, width = np.concatenate([[0], only, np.arange(width, len(products))]), 1 + len(only)
            products, shared = products[kept][:, kept], shared[:, kept]
        shared = self._along(columns, shared)
        taken = np.dot(shared.T.copy(), shared)  # not the symmetric routine, which is slower at this size
        products = np.subtract(products, taken, out=taken)
        return Fit(products, width, self.variance, self.negligible, self.freedom + rows - len(shared))

    def margins(self, blocks: Blocks, tried: Sequence[int], levels: np.ndarray) -> np.ndarray:
        """By how much each tried block's chi-squared statistic exceeds its critical value."""
        residual = self.products[self.width :, self.width :]
        total, squares = residual.trace(), (residual**2).sum()
        if total < 1e-9:
            return np.full(len(tried), -1.0)
        columns, padded = blocks.columns[list(tried)], blocks.padded[list(tried)]
        explained, ranks = np.empty(len(tried)), np.empty(len(tried))
        for width in set(padded.tolist()):
            members = padded == width
            at = columns[members, :width]
            if width > _WIDEST_BATCH:
                along = [self._along(own, self.products[own, self.width :]) for own in at]
                explained[members], ranks[members] = zip(
                    *(((a * a).sum(), len(a)) for a in along), strict=True
                )
                continue
            own, cross = self.products[at[:, :, None], at[:, None, :]], self.products[at, self.width :]
            # The ridge leaves out the negligible directions, from the statistic and from the rank alike.
            own += self.negligible * np.eye(width)
            inverse = np.linalg.inv(own) if width > 1 else 1 / own
            explained[members] = ((inverse @ cross) * cross).sum(axis=(1, 2))
            ranks[members] = width - self.negligible * inverse.trace(axis1=1, axis2=2)
        # Satterthwaite's match, for responses of unequal variance.
        variance = self.variance or squares / total / max(self.freedom, 1)
        return explained / variance - chdtri(np.maximum(ranks * total**2 / squares, 1), levels)

    def _along(self, columns: np.ndarray, products: np.ndarray) -> np.ndarray:
        """`products` with these columns, as products with orthonormal directions that span them."""
        own = self.products[columns][:, columns]
        if own.diagonal().max(initial=0) <= self.negligible:
            return products[:0]
        root, pivots, rank, _ = dpstrf(own, tol=self.negligible, lower=True)
        return np.asarray(dtrtrs(root[:rank, :rank], products[pivots[:rank] - 1], lower=True)[0])
