"""Random numbers keyed by seed, column, draw and row, so that chunking and order change nothing."""

from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Noise:
    """The noise of the rows at `positions`. Rows with equal positions and draws get equal noise."""

    seed: int
    positions: np.ndarray
    draw: int | np.ndarray = 0
    stream: str = ""

    def of(self, stream: str) -> "Noise":
        """An independent source for one column, or for one part of its mechanism."""
        return replace(self, stream=f"{self.stream}/{stream}")

    def take(self, rows: np.ndarray) -> "Noise":
        draw = self.draw[rows] if isinstance(self.draw, np.ndarray) else self.draw
        return Noise(self.seed, self.positions[rows], draw, self.stream)

    def uniform(self, width: int | None = None) -> np.ndarray:
        """One number strictly between 0 and 1 for each row, or `width` of them."""
        draws = np.asarray(self.draw)
        first = int(draws.min()) if draws.size else 0
        keys = np.array([self._key(draw) for draw in range(first, draws.max(initial=0) + 1)], np.uint64)
        bits = _mix(self.positions.astype(np.uint64) * _GOLDEN + keys[draws - first])
        if width is not None:
            bits = _mix(bits + np.arange(1, width + 1, dtype=np.uint64)[:, None] * _GOLDEN).T
        return ((bits >> np.uint64(12)).view(np.int64) + 0.5) / 2.0**52

    def _key(self, draw: int) -> int:
        digest = blake2b(f"{self.seed}/{draw}{self.stream}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little")


def _mix(bits: np.ndarray) -> np.ndarray:
    # SplitMix64's finaliser. NumPy's generators cannot jump to many scattered counters at once.
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def balanced_order(strata: np.ndarray, noise: Noise) -> np.ndarray:
    """Row numbers such that every prefix is a random sample that keeps the small strata whole."""
    shuffled = np.argsort(noise.uniform())
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sorted_strata = strata[by_stratum]
    place = np.arange(len(strata)) - np.searchsorted(sorted_strata, sorted_strata)
    return by_stratum[np.argsort(place, kind="stable")]
