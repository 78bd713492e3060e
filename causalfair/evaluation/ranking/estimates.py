"""Means over a sample's people, and divergences between its scores, each with its error."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from causalfair.errors import DataError
from causalfair.evaluation import divergences
from causalfair.evaluation.intervals import Interval, upper_level

RESAMPLES = 50

#: Scores before and after a change, for the first so many rows of a sample.
Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Estimate:
    """A figure, how far chance may move it either way, and how far it may be too high or too low besides."""

    value: float
    reach: float = 0.0
    bias: float = 0.0
    shortfall: float = 0.0

    def interval(self, least: float = -math.inf, most: float = math.inf) -> Interval:
        low, high = self.value - self.reach - self.bias, self.value + self.reach + self.shortfall
        return Interval(self.value, float(np.maximum(low, least)), float(np.minimum(high, most)))


def mean_of(values: np.ndarray, person: np.ndarray, confidence: float, donors: float = math.inf) -> Estimate:
    """The mean of the values that are not NaN. Rows of one person count as one for its error.

    `donors` counts the people from whom new values were drawn, who are only a sample too.
    """
    known = ~np.isnan(values)
    values, person = values[known], person[: len(known)][known]
    people = np.count_nonzero(np.bincount(person))
    if people < 2:
        return Estimate(float(values.mean()) if people else math.nan, math.inf)
    sums = np.bincount(person, values - values.mean())
    error = math.sqrt(sums @ sums * people / (people - 1)) / len(values)
    # As in a U-statistic: a person may count as much by giving a value as by getting one, and the two add up.
    error = math.sqrt(error**2 + 1.5 * values.var() / donors)
    return Estimate(float(values.mean()), float(stdtrit(people - 1, upper_level(confidence))) * error)


def resamples(person: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """How often each row comes up, as people are drawn with replacement."""
    rng, people = np.random.default_rng(seed), int(person.max()) + 1
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(people, size=people), minlength=people)[person]


@dataclass(frozen=True)
class Measure:
    """A divergence, taken person by person or between distributions."""

    name: str
    paired: bool

    @classmethod
    def choose(cls, name: str | None, paired: bool, classifies: bool) -> "Measure":
        name = name or ("hellinger" if classifies else "wasserstein")
        divergences.require_divergence(name)
        if cls(name, paired) not in cls.every(classifies):
            raise DataError(
                f"Paired {name} compares probabilities, and this model is a regressor. "
                "Use wasserstein, or compare distributions with paired=False (--unpaired)."
            )
        return cls(name, paired)

    @classmethod
    def every(cls, classifies: bool) -> list["Measure"]:
        names = divergences.DIVERGENCES
        pairwise = names if classifies else ("wasserstein",)
        return [*(cls(name, True) for name in pairwise), *(cls(name, False) for name in names)]

    def __str__(self) -> str:
        return f"{'paired' if self.paired else 'unpaired'} {self.name}"

    def value(self, before: np.ndarray, after: np.ndarray) -> float:
        known = ~np.isnan(before + after)
        if not known.any():
            return math.nan
        if self.paired:
            return float(divergences.paired(self.name, before[known], after[known]).mean())
        return divergences.between_distributions(self.name, before[known], after[known])

    def resampled(self, pair: Pair, counts: Sequence[np.ndarray]) -> np.ndarray:
        if not self.paired:
            return np.array([self.value(*(np.repeat(scores, times) for scores in pair)) for times in counts])
        distances, weights = divergences.paired(self.name, *pair), np.array(counts)
        return weights @ np.nan_to_num(distances) / np.maximum(weights @ ~np.isnan(distances), 1)

    def estimate(
        self, pairs: Sequence[Pair], person: np.ndarray, confidence: float, seed: int, donors: float
    ) -> Estimate:
        """The sum of the divergences of `pairs`."""
        pairs = [pair for pair in pairs if not np.array_equal(*pair)]
        if not pairs:
            return Estimate(0.0)
        if self.paired:
            return mean_of(
                np.sum([divergences.paired(self.name, *p) for p in pairs], 0), person, confidence, donors
            )
        person = person[: len(pairs[0][0])]
        counts = list(resamples(person, seed))
        spread = np.sum([self.resampled(pair, counts) for pair in pairs], axis=0).std(ddof=1)
        # Two samples of one distribution are never at distance 0. Trading places at random shows how far.
        chance = [
            sum(self.value(np.where(times % 2, a, b), np.where(times % 2, b, a)) for a, b in pairs)
            for times in counts
        ]
        reach = float(stdtrit(RESAMPLES - 1, upper_level(confidence)) * spread)
        bias = math.hypot(reach, np.quantile(chance, upper_level(confidence))) - reach
        return Estimate(sum(self.value(*pair) for pair in pairs), reach, bias)
