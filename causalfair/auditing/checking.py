"""An audit's checks of its own twins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalfair.auditing.passes import Panel
from causalfair.auditing.reading import Pair, Reading
from causalfair.auditing.study import Study
from causalfair.data.columns import take
from causalfair.evaluation import twin_checks
from causalfair.evaluation.doubly_robust import AdjustedEffect, adjusted_effect
from causalfair.evaluation.effects import Effect
from causalfair.evaluation.intervals import UNDEFINED, Interval
from causalfair.evaluation.realism import Crowd, realism
from causalfair.evaluation.twin_checks import TwinCheck
from causalfair.work import in_threads

_MOST_ADJUSTED_ROWS = 50_000
_REALISM_ROWS = 6000  # of each group, shared among the pairs
_MOST_ROLES, _MOST_ROLE_ROWS = 3, 20_000


def check_twins(
    study: Study, reading: Reading, pair: Pair, effect: Effect, unidentified: str | None
) -> TwinCheck:
    panel = reading.comparison.panel
    slots = _slots(reading, pair)
    counts = [int((panel.codes[slots] == group).sum()) for group in pair]
    problems = {"size": twin_checks.size_problem(min(counts)), "unidentified": unidentified}
    looks, adjusted, twins_tce = UNDEFINED, None, math.nan
    if min(counts) > 0:
        adjusted = _adjusted(reading, pair, slots, study.confounders(panel.grouping))
        problems["overlap"] = None if adjusted.overlap.ok else adjusted.overlap.sentence
        looks = _realism(study, panel, pair, slots, adjusted.propensity)
        problems["realism"] = twin_checks.realism_problem(looks)
        twins_tce, error = _twins_tce(reading, pair, counts)
        if panel.grouping.has_members and adjusted.overlap.ok:
            problems["agreement"] = twin_checks.agreement_problem(
                twins_tce, error, adjusted, reading.scale.unit
            )
    if not study.settings.allowed:  # a held mediator may clash with the rest by design
        problems["impossible"] = twin_checks.impossible_problem(effect.impossible)
    return TwinCheck(
        **reading.names(pair),
        realism=looks,
        overlap=adjusted.overlap if adjusted else None,
        adjusted=adjusted if panel.grouping.has_members and not math.isnan(effect.tce.value) else None,
        twins_tce=math.nan if math.isnan(effect.tce.value) else twins_tce,
        problems={name: sentence for name, sentence in problems.items() if sentence},
    )


def if_confounders(
    study: Study, reading: Reading, pair: Pair, mediators: Sequence[dict[str, Any]], n_jobs: int | None
) -> list[dict[str, Any]]:
    """The doubly robust TCE if one of the weightiest mediators were a confounder instead."""
    slots = _slots(reading, pair)[:_MOST_ROLE_ROWS]
    confounders = study.confounders(reading.comparison.panel.grouping)

    def held(column: str) -> dict[str, Any]:
        adjusted = _adjusted(reading, pair, slots, [*confounders, column])
        tce = adjusted.interval().to_dict() if adjusted.overlap.ok else None
        return {**reading.names(pair), "column": column, "tce": tce}

    weightiest = sorted(mediators, key=lambda share: -abs(share["value"]))[:_MOST_ROLES]
    return in_threads(held, [mediator["columns"][0] for mediator in weightiest], n_jobs)


def _slots(reading: Reading, pair: Pair) -> np.ndarray:
    panel = reading.comparison.panel
    scored = ~np.isnan(reading.answers.factual[panel.members])
    return np.flatnonzero(np.isin(panel.codes, pair) & scored)[:_MOST_ADJUSTED_ROWS]


def _adjusted(reading: Reading, pair: Pair, slots: np.ndarray, confounders: list[str]) -> AdjustedEffect:
    panel = reading.comparison.panel
    members = panel.members[slots]
    rows = take({name: panel.sample.rows[name] for name in confounders}, members)
    in_group, scores = panel.codes[slots] == pair[0], reading.answers.factual[members]
    return adjusted_effect(rows, panel.sample.columns, confounders, in_group, scores, seed=panel.seed)


def _twins_tce(reading: Reading, pair: Pair, counts: list[int]) -> tuple[float, float]:
    """The total effect over the same mix of the two groups as the doubly robust estimate, and its error."""
    sizes = np.zeros(len(reading.comparison.panel.groups))
    sizes[list(pair)] = counts
    scores = reading.twins if reading.total is None else reading.total.point
    over = replace(reading.over(pair), sizes=sizes)
    estimate = over.signed(
        lambda s: s[pair[0]] - s[pair[1]], scores, None, reading.scale.unit, reading.scale.most
    )
    return estimate.value, estimate.sampling_error


def _realism(study: Study, panel: Panel, pair: Pair, slots: np.ndarray, propensity: np.ndarray) -> Interval:
    """Half of each group become twins, and meet the other half of the other group."""
    grouping = panel.grouping.as_bands(study.attributes)
    if not (moved := study.moved(grouping)):
        return UNDEFINED
    most = max(_REALISM_ROWS // (len(panel.groups) - 1), 1500)
    contests = []
    for source, target in (pair, pair[::-1]):
        # Weighting each side by its chance of being the other gives both the same mix of confounders.
        crowds = []
        for half, group in enumerate((source, target)):
            at = np.flatnonzero(panel.codes[slots] == group)[half:most:2]
            part = replace(
                panel, grouping=grouping, members=panel.members[slots[at]], codes=panel.codes[slots[at]]
            )
            people = part.people(study.scm.equations_)
            rows = people.twins(grouping.setting(target, people.rows, people.noise))
            crowds.append(
                Crowd(rows, np.clip(1 - propensity[at] if group == pair[0] else propensity[at], 1e-6, 1))
            )
        contests.append((crowds[0], crowds[1]))
    columns = {name: study.scm.columns_[name] for name in (*study.confounders(grouping), *moved)}
    return Interval.normal(*realism(contests, columns, seed=panel.seed), within=(0, 1))
