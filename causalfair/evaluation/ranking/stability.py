"""Whether the order of the features survives another divergence, swap ratio or sample of people."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from causalfair.evaluation.intervals import upper_level
from causalfair.evaluation.ranking.estimates import Measure, resamples
from causalfair.evaluation.ranking.impacts import Scores, Setup

RATIOS = (0.1, 0.3, 0.5, 0.7)


def spearman(a: Sequence[float] | np.ndarray, b: Sequence[float] | np.ndarray) -> float:
    """Spearman's ρ over the entries that both have; NaN if either has no order."""
    both = np.array([a, b], dtype=float)
    both = both[:, ~np.isnan(both).any(axis=0)]
    if both.shape[1] < 2 or not np.ptp(both, axis=1).all():
        return math.nan
    return float(np.corrcoef(rankdata(both, axis=1))[0, 1])


def ranks(values: np.ndarray) -> np.ndarray:
    """1 for the largest along the first axis. Equal values share the best of their ranks."""
    return rankdata(-np.nan_to_num(values), method="min", axis=0)


def stability(setup: Setup, scores: Mapping[str, Scores]) -> tuple[list[dict[str, Any]], np.ndarray]:
    """Spearman's ρ of each variant with the ranking shown, and each feature's best and worst likely rank."""
    sample, measure, turn = setup.sample, setup.measure, setup.turn
    own = sample.scores
    after = {"direct": [one.swap for one in scores.values()], "total": [one.twin for one in scores.values()]}

    def ranking(kind: str, by: Measure = measure, ratio: float = 1.0) -> list[float]:
        return [by.value(own, np.where(turn < ratio, new, own)) for new in after[kind]]

    shown = {kind: ranking(kind) for kind in after}
    variants: list[tuple[str, str, Measure, float]] = [
        *(("divergence", str(by), by, 1.0) for by in Measure.every(sample.study.classifies) if by != measure),
        *(("ratio", str(ratio), measure, ratio) for ratio in RATIOS if ratio < setup.ratio),
    ]
    records: list[dict[str, Any]] = [
        {"across": across, "variant": label}
        | {kind: spearman(shown[kind], ranking(kind, by, ratio)) for kind in after}
        for across, label, by, ratio in variants
    ]
    counts = list(resamples(sample.person, sample.study.seed))
    drawn = {kind: np.array([measure.resampled((own, new), counts) for new in after[kind]]) for kind in after}
    agreement = {kind: np.array([spearman(shown[kind], one) for one in drawn[kind].T]) for kind in after}
    for label, level in (("median", 0.5), ("worst tenth", 0.1)):
        figures = {kind: float(np.quantile(values, level)) for kind, values in agreement.items()}
        records.append({"across": "resamples", "variant": label, **figures})
    upper, places = upper_level(setup.confidence), ranks(drawn["total"])
    return records, np.quantile(places, [1 - upper, upper], axis=1, method="nearest").T
