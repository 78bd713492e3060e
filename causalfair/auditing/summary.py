"""The third step of an audit: from scores to the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalfair.auditing import blind_spots, fingerprints, remarks
from causalfair.auditing.checking import check_twins, if_confounders
from causalfair.auditing.people import Persons
from causalfair.auditing.planning import Plan
from causalfair.auditing.reading import Pair, Reading
from causalfair.auditing.result import AuditResult
from causalfair.auditing.scoring import Scored
from causalfair.auditing.study import Study
from causalfair.data.columns import take
from causalfair.evaluation.decisions import decision_rule
from causalfair.evaluation.effects import FIGURES, Effect, Scale
from causalfair.evaluation.group_rates import count_groups
from causalfair.evaluation.performance import performance
from causalfair.evaluation.twin_checks import TwinCheck
from causalfair.models import Outcome, Scorer
from causalfair.models.offline import ScoreFile
from causalfair.scm.support import Support
from causalfair.work import in_threads


@dataclass(frozen=True)
class Origin:
    """Where the audited rows came from: how many were `read`, and how many `set_aside` and why."""

    read: int
    set_aside: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reference_model: bool = False
    fingerprint: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Finding:
    twin: Effect
    swap: Effect
    check: TwinCheck
    split: dict[str, Any] | None


def summarise(
    plan: Plan, scored: Scored, scorer: Scorer, outcome: Outcome, origin: Origin, n_jobs: int | None
) -> AuditResult:
    study = plan.study
    stated = study.settings.threshold
    scale, rule = _scale(scored.real, outcome, scorer.threshold if stated is None else stated)
    # The few people of a frugal plan would make real values look impossible.
    widest = plan.sample if len(plan.sample.positions) >= len(study.fitted.positions) else study.fitted
    support = Support.of(widest.rows, plan.sample.columns)
    readings = [
        Reading(each, scored.answers, scale, plan.refits.scales[each.panel.grouping.name], support)
        for each in plan.comparisons
    ]
    inputs = [name for name in scorer.features or study.columns if name != outcome.target]
    usual = [(reading, pair) for reading in readings for pair in reading.pairs]
    furthest = [(reading, pair) for reading in readings for pair in reading.furthest_pairs()]
    jobs = list(dict.fromkeys([*usual, *furthest]))
    found = dict(
        zip(
            jobs,
            in_threads(lambda job: _find(study, *job, inputs), jobs, n_jobs, step="Checking twins"),
            strict=True,
        )
    )
    attributes = take(study.attributes, plan.scored)
    groups = {grouping.name: (grouping.codes(attributes), grouping.labels) for grouping in study.groupings}
    labels = scored.labels if outcome.task == "classification" else None
    contradictions = blind_spots.contradictions(study, inputs)
    facts = {
        "rows": _rows(plan, origin),
        "model": {
            "description": scorer.description,
            "reference_model": origin.reference_model,
            "labels_only": scorer.labels_only,
            "unreadable": scorer.unreadable,
            "score_column": scorer.model.output if isinstance(scorer.model, ScoreFile) else None,
            "inert_inputs": scored.inert_inputs,
        },
        "outcome": {**outcome.to_dict(), "threshold": scale.threshold, "unit": scale.unit},
        "settings": study.settings.to_dict(),
        "warnings": remarks.warnings(
            study, scored.inert_inputs, inputs, [each.check for each in found.values()]
        )
        + [blind_spots.contradiction_sentence(each) for each in contradictions]
        + [sentence for job in usual for sentence in blind_spots.unread_sentences(*job)],
        "notes": [*origin.notes, *study.notes, *scorer.notes, *remarks.notes(plan)],
        "assumed_confounders": _listed(study.graph.assumed_confounders),
        "roles": [_roles(study, reading) for reading in readings],
        "columns": remarks.columns(study),
        "splits": [split for job in usual if (split := found[job].split)],
        "graphs": remarks.other_graphs(study.graph, plan.refits.graphs),
        "if_confounders": _if_confounders(study, {job: found[job] for job in usual}, n_jobs),
        "contradictions": contradictions,
        "coverage": [blind_spots.coverage(*job, each.twin) for job, each in found.items()],
        "fingerprints": {
            "data": origin.fingerprint,
            "scm": fingerprints.digest(study.scm.to_dict()),
            "scores": fingerprints.score_fingerprints(plan, scored, scale.unit),
        },
    }
    return AuditResult(
        effects=tuple(effect for job in usual for effect in (found[job].twin, found[job].swap)),
        furthest_apart=tuple(found[job].twin for job in furthest),
        checks=tuple(each.check for each in found.values()),
        performance=performance(scored.real, scored.labels, outcome.task),
        group_rates=count_groups(groups, scale.decide(scored.real), scored.real, labels, rule=rule),
        graph=study.graph,
        facts=facts,
        scm=study.scm,
        persons={each.comparison.panel.grouping.name: Persons(each, outcome.target) for each in readings},
    )


def _find(study: Study, reading: Reading, pair: Pair, inputs: list[str]) -> _Finding:
    grouping = reading.comparison.panel.grouping
    twin, swap = reading.effect(pair, "scm"), reading.effect(pair, "swap")
    hidden = [study.graph.hidden_confounding(name, inputs) for name in grouping.attributes]
    unknown = FIGURES if any(each.effect for each in hidden) else FIGURES[1:] if any(hidden) else ()
    # With allowed mediators even the TCE rests on the mechanisms.
    unknown = FIGURES if unknown and study.settings.allowed else unknown
    if unknown:
        twin = replace(twin, pooled=twin.pooled.without(unknown), own_group=twin.own_group.without(unknown))
    problem = remarks.unidentified([p for each in hidden for p in each.twins], "tce" in unknown)
    splits = len(grouping.splits) == 1 and not unknown and not math.isnan(twin.tce.value)
    split = reading.split(pair, twin, swap) if splits and pair in reading.pairs else None
    return _Finding(twin, swap, check_twins(study, reading, pair, twin, problem), split)


def _scale(scores: np.ndarray, outcome: Outcome, threshold: float | None) -> tuple[Scale, str]:
    """How to read the scores, and the rule for a favourable decision in words."""
    if outcome.task == "classification":
        threshold, rule = decision_rule(scores, 0.5 if threshold is None else threshold)
        return Scale(threshold, 1.0, 1.0), rule
    threshold, rule = decision_rule(scores, threshold)
    return Scale(threshold, float(scores[~np.isnan(scores)].std()) or 1.0, math.inf), rule


def _rows(plan: Plan, origin: Origin) -> dict[str, Any]:
    set_aside = {**origin.set_aside, "not drawn for scoring": len(plan.study.data) - len(plan.scored)}
    return {
        "read": origin.read,
        "used": len(plan.scored),
        "set_aside": {reason: count for reason, count in set_aside.items() if count},
        "unknown_group": {
            name: int(np.isnan(values).sum()) for name, values in plan.study.attributes.items()
        },
    }


def _roles(study: Study, reading: Reading) -> dict[str, Any]:
    comparison = reading.comparison
    grouping = comparison.panel.grouping
    moved = [name for names in comparison.mediators for name in names]
    others = {*moved, *grouping.attributes, *study.settings.allowed, study.settings.target}
    return {
        "attribute": grouping.name,
        "groups": [
            {"group": label, "rows": int(size)}
            for label, size in zip(grouping.labels, grouping.sizes, strict=True)
        ],
        "reference": grouping.labels[grouping.reference],
        "moved": moved,
        "held_fixed": [name for name in study.columns if name not in others],
        "allowed": study.settings.allowed,
        "allowed_paths": remarks.allowed_paths(study, grouping.attributes),
        "people": len(comparison.panel),
        "draws": comparison.twins.draws,
    }


def _if_confounders(
    study: Study, found: Mapping[tuple[Reading, Pair], _Finding], n_jobs: int | None
) -> list[dict[str, Any]]:
    """Where the roles were guessed: how the largest trusted effect would change with them."""
    candidates = [
        (job, each)
        for job, each in found.items()
        if each.split and each.check.adjusted and "size" not in each.check.problems
    ]
    if study.graph.assumed_confounders is None or not candidates:
        return []
    job, finding = max(candidates, key=lambda item: abs(item[1].twin.tce.value))
    return if_confounders(study, *job, (finding.split or {})["mediators"], n_jobs)


def _listed(names: tuple[str, ...] | None) -> list[str] | None:
    return None if names is None else list(names)
