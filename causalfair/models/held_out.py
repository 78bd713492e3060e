"""A stand-in for a missing model, trained on half of the rows so that it can be judged on the others."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import DataError
from causalfair.models.outcome import Outcome

_FEWEST_ROWS = 10
_MOST_TRAINING_ROWS = 100_000


def train_on_half(
    data: pd.DataFrame,
    outcome: Outcome,
    protected: Sequence[str] = (),
    *,
    types: Mapping[str, str] | None = None,
    seed: int = 0,
) -> tuple[Any, np.ndarray]:
    """The reference model, and the positions of the rows that it has not seen.

    Each group is halved on its own.
    """
    from causalfair.models.reference import reference_model

    labels = outcome.labels(data)
    if outcome.target is None or labels is None:
        raise DataError(
            "There is no model. Give one, or name a target (--target) to train a reference model on."
        )
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(labels)))
    keys = [pd.factorize(data[name])[0][shuffled] for name in protected]
    keys = [
        *([labels[shuffled]] if outcome.task == "classification" else []),
        *(k for k in keys if k.max() < 100),
    ]
    ordered = shuffled[np.lexsort([key.astype(np.int8) for key in keys])] if keys else shuffled
    train = np.sort(np.random.default_rng(seed).permutation(ordered[1::2])[:_MOST_TRAINING_ROWS])
    if len(train) < _FEWEST_ROWS or np.ptp(labels[train]) == 0:
        raise DataError(
            f"A reference model needs at least {2 * _FEWEST_ROWS} rows with a known {outcome.target!r}, "
            "and more than one outcome among them. Add rows, or give a model."
        )
    kinds = {name: kind for name, kind in (types or {}).items() if name != outcome.target}
    people = data.take(train)
    model = reference_model(outcome.task, seed, kinds).fit(
        people.drop(columns=outcome.target), people[outcome.target]
    )
    return model, np.delete(np.arange(len(data)), train)
