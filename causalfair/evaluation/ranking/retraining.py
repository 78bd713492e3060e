"""Drop a feature and retrain: what that costs in accuracy, and how little it does for the twins."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Encoded
from causalfair.errors import DataError, ModelError
from causalfair.evaluation.intervals import Interval
from causalfair.evaluation.ranking.impacts import Setup
from causalfair.evaluation.ranking.study import FITTING_ROWS, Change, Sample
from causalfair.models import as_scorer
from causalfair.models.adapters import seeded_copy
from causalfair.models.base import blaming_the_model
from causalfair.work import tracked

_FOLDS = 3
_MOST_GROUPS = 12


def retrain(
    setup: Setup, read: Sequence[str], twins: dict[str, Change], protected: Sequence[str]
) -> tuple[dict[str, Interval], dict[str, Any]]:
    """The rise in 1-AUC or RMSE without each feature, and the figures before and after.

    Both sides are fresh copies of the model, judged on rows that they were not trained on. A model that
    cannot be copied gives way to the reference model.
    """
    from sklearn.base import BaseEstimator

    from causalfair.models.reference import reference_model

    study = setup.sample.study
    if isinstance(study.scorer.model, BaseEstimator):
        with suppress(ModelError):
            return _compare(setup, study.scorer.model, study.inputs, twins, protected, "copies of the model")
    if not read:
        raise ModelError("The model's score depends on no feature, so there is nothing to retrain.")
    reference = reference_model(study.outcome.task, study.seed)
    return _compare(setup, reference, read, twins, protected, "the reference model")


def _compare(
    setup: Setup,
    learner: Any,
    inputs: Sequence[str],
    twins: dict[str, Change],
    protected: Sequence[str],
    source: str,
) -> tuple[dict[str, Interval], dict[str, Any]]:
    study, loss = setup.sample.study, setup.loss
    assert loss is not None
    before = _held_out(setup.sample, learner, inputs, None, twins)
    rises, records = {}, []
    for name in tracked(study.features, "Retraining", len(study.features)):
        attributes = list(protected) or [name]
        after = before
        if name in inputs and study.columns[name].kind != "constant":
            after = _held_out(setup.sample, learner, inputs, name, {a: twins[a] for a in attributes})
        rises[name] = loss.rise(before[None], after[None]).interval()
        for attribute in attributes:
            both = {"before": before, "after": after}
            figures = {when: _figures(setup, attribute, twins, scores) for when, scores in both.items()}
            records.append({"dropped": name, "attribute": attribute, **figures})
    return rises, {"source": source, "loss": loss.name, "records": records}


def _held_out(
    sample: Sample, learner: Any, inputs: Sequence[str], dropped: str | None, twins: dict[str, Change]
) -> dict[str | None, np.ndarray]:
    """The sample's own scores (under None) and its twins', each from a copy that never saw the person."""
    study = sample.study
    changes: dict[str | None, Change] = {None: {}, **twins}  # type: ignore[dict-item]
    scores = {key: np.empty(len(sample)) for key in changes}

    def blinded(count: int) -> Encoded:
        """One value for all: that drops a column from a Pipeline that asks for it by name."""
        if dropped is None:
            return {}
        values = study.rows[dropped]
        return {dropped: np.full(count, np.nanquantile(values, 0.5, method="lower"))}

    for training, tested in _splits(sample):
        frame = study.frame(training, blinded(len(training)))[list(inputs)]
        fitted = _fit(learner, frame, study.data[study.outcome.target].take(training), study.seed)
        shown = frame.assign(**{str(study.outcome.target): study.data[study.outcome.target].array[training]})
        fold = Sample(study.with_scorer(as_scorer(fitted, shown, study.outcome)), sample.at[tested])
        asked = [{n: v[tested] for n, v in one.items()} | blinded(len(tested)) for one in changes.values()]
        for key, found in zip(changes, fold.score_as_they_are(asked), strict=True):
            scores[key][tested] = found
    return scores


def _splits(sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
    """The table's rows to train on and the sample's rows to test on: once if rows abound, else in folds."""
    study = sample.study
    assert study.labels is not None
    labelled = study.shuffled[~np.isnan(study.labels[study.shuffled])]
    if len(labelled) < 10 * _FOLDS:
        raise DataError(f"{len(labelled)} rows with a target are too few to retrain on. Bring more rows.")
    folds = 1 if len(labelled) >= _FOLDS * len(np.unique(sample.at)) else _FOLDS
    tests = [np.flatnonzero(sample.person % folds == fold) for fold in range(folds)]
    return [(labelled[~np.isin(labelled, sample.at[tested])][:FITTING_ROWS], tested) for tested in tests]


def _fit(learner: Any, frame: pd.DataFrame, outcomes: pd.Series, seed: int) -> Any:
    with blaming_the_model("A copy of the model could not be trained", "Leave out the method 'retrain'."):
        return seeded_copy(learner, seed).fit(frame, outcomes.to_numpy())


def _figures(
    setup: Setup, attribute: str, twins: dict[str, Change], scores: dict[str | None, np.ndarray]
) -> dict[str, Any]:
    sample, loss = setup.sample, setup.loss
    assert loss is not None
    own, sides = scores[None], sample.study.sides[attribute]
    weights = sides.contrast(sample.rows[attribute], twins[attribute][attribute])
    mae = setup.mean(np.abs(weights * (scores[attribute] - own))).interval(0)
    figures: dict[str, Any] = {"loss": loss.of(own).interval(0), "mae": mae, "groups": []}
    if sample.study.classifies and sides.comparison:
        side = np.where(pd.Index(sample.at).duplicated(), -2, sides.side(sample.rows[attribute]))
        largest = pd.Series(side[side > -2]).value_counts().sort_index().nlargest(_MOST_GROUPS).index
        groups = {"missing" if k < 0 else sides.label(k): side == k for k in largest}
        if (rest := (side > -2) & ~np.isin(side, largest)).any():
            groups["(the rest)"] = rest
        selected = own >= setup.threshold
        figures["groups"] = [_confusion(k, selected[rows], loss.labels[rows]) for k, rows in groups.items()]
    return figures


def _confusion(group: str, selected: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    cells = {
        "true_positive": (1, 1),
        "false_positive": (1, 0),
        "false_negative": (0, 1),
        "true_negative": (0, 0),
    }
    return {"group": group} | {
        name: int(((selected == decision) & (labels == label)).sum())
        for name, (decision, label) in cells.items()
    }
