"""The second step of an audit: asking the model."""

import pickle
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from causalfair.auditing.passes import Answers
from causalfair.auditing.planning import Plan
from causalfair.auditing.requests import columns_read, score_requests
from causalfair.errors import DataError, ModelError
from causalfair.evaluation.performance import backwards_auc
from causalfair.models import Outcome, Scorer
from causalfair.models.base import blaming_the_model
from causalfair.work import announce


@dataclass(frozen=True, eq=False)
class Scored:
    """`real` and `labels` belong to the plan's scored rows. The model reads the `inert_inputs`."""

    real: np.ndarray
    labels: np.ndarray | None
    answers: Answers
    inert_inputs: list[str]


def score_plan(plan: Plan, scorer: Scorer, outcome: Outcome, n_jobs: int | None = 1) -> Scored:
    n_jobs = n_jobs if scorer.bears_threads else 1
    threshold = plan.study.settings.threshold
    if outcome.task == "classification" and threshold is not None and not 0 < threshold <= 1:
        raise DataError(
            f"The scores are probabilities, so the threshold must lie from 0 to 1, not {threshold}."
        )
    real = score_people(plan, scorer, n_jobs)
    if np.isnan(real).all():
        raise ModelError("None of the model's answers could be read, so there is nothing to audit.")
    labels = outcome.labels(plan.study.data)
    labels = None if labels is None else labels[plan.scored]
    if labels is not None and outcome.task == "classification":
        _check_direction(real, labels, outcome)
    changed = score_requests(scorer, plan.sample, plan.requests(), n_jobs)
    factual = real[np.searchsorted(plan.scored, plan.sample.positions)]
    return Scored(real, labels, Answers(factual, changed), columns_read(scorer, plan.probed, plan.probes))


def score_people(plan: Plan, scorer: Scorer, n_jobs: int | None = 1) -> np.ndarray:
    """The one pass over all rows. On Dask, the workers make it with copies of the model."""
    data = plan.study.data
    sent = _packed(scorer) if data.store.remote else None
    work = scorer.score if sent is None else partial(_score_with_copy, sent)
    scores = np.concatenate(
        data.map_chunks(work, plan.scored, n_jobs=n_jobs, here=sent is None, step="Scoring people")
    )
    if sent is not None and scorer.labels_only:
        scorer.labels_only = bool(np.isin(scores[~np.isnan(scores)], (0, 1)).all())
    return scores


def _packed(scorer: Scorer) -> bytes | None:
    """The model as workers receive it, unless its calls must be counted here or it cannot be copied."""
    import cloudpickle

    if not scorer.portable:
        return None
    try:
        return bytes(cloudpickle.dumps(scorer))
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
        announce(f"The model cannot be sent to the workers ({error}), so the rows come here to be scored.")
        return None


def _score_with_copy(sent: bytes, frame: pd.DataFrame) -> np.ndarray:
    cure = "Install the model's module and libraries on every worker, in the same versions."
    with blaming_the_model("A Dask worker cannot load the model", cure):
        scorer: Scorer = pickle.loads(sent)
    return scorer.score(frame)


def _check_direction(scores: np.ndarray, labels: np.ndarray, outcome: Outcome) -> None:
    if (area := backwards_auc(scores, labels)) is not None:
        raise ModelError(
            f"The model's scores run against {outcome.target} = {outcome.favorable!r} (AUC {area:.2f}), so "
            "something is the wrong way round. Check favorable= (--favorable), and that a function returns "
            "the score of the favourable outcome. If the model is really that poor, leave out the target."
        )
