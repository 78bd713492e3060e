"""The second step of an audit: asking the model."""

from dataclasses import dataclass

import numpy as np

from causalfair.auditing.passes import Answers
from causalfair.auditing.planning import Plan
from causalfair.auditing.requests import batch_rows, columns_read, score_requests
from causalfair.errors import ModelError
from causalfair.evaluation.performance import backwards_auc
from causalfair.models import Outcome, Scorer
from causalfair.work import tracked


@dataclass(frozen=True, eq=False)
class Scored:
    """`real` and `labels` belong to the plan's scored rows. The model reads the `inert_inputs`."""

    real: np.ndarray
    labels: np.ndarray | None
    answers: Answers
    inert_inputs: list[str]


def score_plan(plan: Plan, scorer: Scorer, outcome: Outcome) -> Scored:
    lots = -(-len(plan.scored) // batch_rows(plan.study.data))
    real = np.concatenate(
        [scorer.score(frame) for frame in tracked(plan.real_frames(), "Scoring people", lots)]
    )
    if np.isnan(real).all():
        raise ModelError("None of the model's answers could be read, so there is nothing to audit.")
    labels = outcome.labels(plan.study.data)
    labels = None if labels is None else labels[plan.scored]
    if labels is not None and outcome.task == "classification":
        _check_direction(real, labels, outcome)
    changed = score_requests(scorer, plan.sample, plan.requests())
    factual = real[np.searchsorted(plan.scored, plan.sample.positions)]
    return Scored(real, labels, Answers(factual, changed), columns_read(scorer, plan.probed, plan.probes))


def _check_direction(scores: np.ndarray, labels: np.ndarray, outcome: Outcome) -> None:
    if (area := backwards_auc(scores, labels)) is not None:
        raise ModelError(
            f"The model's scores run against {outcome.target} = {outcome.favorable!r} (AUC {area:.2f}), so "
            "something is the wrong way round. Check favorable= (--favorable), and that a function returns "
            "the score of the favourable outcome."
        )
