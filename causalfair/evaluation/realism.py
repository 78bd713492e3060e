"""Can a classifier tell twins from real members of the group that they were put into?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Column, Encoded
from causalfair.work import REPEATABLE_TREES

_FEWEST_ROWS = 10
_MOST_IMBALANCE = 4
_ROUNDS = 40


@dataclass(frozen=True)
class Crowd:
    """Encoded rows, with weights that bring them to a common mix of confounders."""

    rows: Encoded
    weights: np.ndarray


def realism(
    contests: Sequence[tuple[Crowd, Crowd]], columns: Mapping[str, Column], *, seed: int = 0
) -> tuple[float, float]:
    """The held-out AUC of boosted trees, and its standard error. 0.5 is perfect; NaN means too few rows.

    Each contest is (twins, real people) of one group, in random order; no person may be on both sides.
    """
    import lightgbm
    from sklearn.metrics import roc_auc_score

    contests = [pair for pair in contests if min(len(crowd.weights) for crowd in pair) >= _FEWEST_ROWS]
    if not contests:
        return math.nan, math.nan
    blocks = []
    for number, pair in enumerate(contests):
        size = min(len(crowd.weights) for crowd in pair)
        for is_real, crowd in enumerate(pair):
            weights = crowd.weights[: _MOST_IMBALANCE * size]
            marks = np.broadcast_to([number, is_real], (len(weights), 2))
            values = [crowd.rows[name][: len(weights)] for name in columns]
            blocks.append(np.column_stack([*values, marks, weights * size / weights.sum()]))
    table = np.vstack(blocks)
    features, labels, weights = table[:, :-2], table[:, -2], table[:, -1]
    nominal = [i for i, column in enumerate(columns.values()) if column.kind == "nominal"]
    settings = {**REPEATABLE_TREES, "objective": "binary", "num_leaves": 15, "learning_rate": 6 / _ROUNDS}
    fold, guesses = np.random.default_rng(seed).permutation(len(labels)) % 2 == 0, np.empty(len(labels))
    for train in (fold, ~fold):
        known = lightgbm.Dataset(
            features[train], labels[train], weight=weights[train], categorical_feature=nominal
        )
        booster = lightgbm.train({**settings, "max_bin": 127, "metric": "None"}, known, _ROUNDS)
        guesses[~train] = booster.predict(features[~train], num_threads=1)
    spread = sum((side @ side) / side.sum() ** 2 for side in (weights[labels == 0], weights[labels == 1]))
    auc = np.mean(
        [roc_auc_score(labels[half], guesses[half], sample_weight=weights[half]) for half in (fold, ~fold)]
    )
    # Each half trains on the other, so their AUCs move together, which widens the usual error by a root 2.
    return float(auc), math.sqrt(spread / 6)
