"""Fitting and auditing each remedy, and weakening those that can be weakened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causalfair.auditing import AuditResult
from causalfair.mitigation.judging import Judge
from causalfair.mitigation.remedies import NO_REMEDY, REMEDIES
from causalfair.mitigation.training import Training
from causalfair.work import in_threads

_STRICT_SLACK = 0.015
#: The share of the limit that a tuned remedy aims at, so that other rows are likely to pass it too.
_AIM = 0.92
#: A remedy that reads its training rows for every score is slow on more held-out people than this.
_MOST_PEOPLE_UNASKED = 3000


@dataclass(frozen=True, eq=False)
class Trials:
    training: Training
    judge: Judge
    records: list[dict[str, Any]] = field(default_factory=list)
    models: dict[str, Any] = field(default_factory=dict)
    audits: dict[str, AuditResult] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def try_remedy(self, method: str, unremedied: float = np.inf) -> "Trials":
        full = self._try(method)
        if REMEDIES[method].tunable and 1 < unremedied < np.inf:
            self._tune(method, full, unremedied)
        return self

    def add(self, other: "Trials") -> None:
        self.records.extend(other.records)
        self.models.update(other.models)
        self.audits.update(other.audits)
        self.notes.extend(other.notes)

    def _tune(self, method: str, full: float, unremedied: float) -> None:
        """The worst bound is nearly linear in the strength, so two interpolations come close to the limit."""
        if full > 1:
            self._try(method, slack=_STRICT_SLACK)
            return
        passing, failing = (1.0, full), (0.0, unremedied)
        for _ in range(2):
            if passing[1] > _AIM - 0.05:
                break
            strength = round(float(np.interp(_AIM, (passing[1], failing[1]), (passing[0], failing[0]))), 2)
            if not failing[0] < strength < passing[0]:
                break
            tried = strength, self._try(method, strength=strength)
            passing, failing = (tried, failing) if tried[1] <= 1 else (passing, tried)

    def _try(self, method: str, **options: float) -> float:
        """Fit, audit and record one model. Returns its worst bound, as a multiple of the limit."""
        model = REMEDIES[method].fit(self.training, **options)
        if isinstance(model, str):
            self.notes.append(f"{method} was left out. {model}")
            return np.inf
        name = ", ".join([method, *(f"{option} {value:g}" for option, value in options.items())])
        self.models[name], self.audits[name] = model, self.judge.audit(model)
        record = {
            "name": name,
            "method": method,
            "options": options,
            "needs_attribute": model.needs_attribute_,
        }
        self.records.append(record | self.judge.figures(self.audits[name]))
        return reach_of(self.records[-1])


def reach_of(record: Mapping[str, Any]) -> float:
    return np.inf if record["reach"] is None else record["reach"]


def try_remedies(
    names: list[str], training: Training, judge: Judge, n_jobs: int | None, *, named: bool
) -> Trials:
    """`named` says that the user listed the remedies."""
    trials = Trials(training, judge).try_remedy(NO_REMEDY)
    unremedied, names = reach_of(trials.records[0]), [name for name in names if name != NO_REMEDY]
    if not named and len(judge.plan.scored) > _MOST_PEOPLE_UNASKED:
        slow = [name for name in names if REMEDIES[name].holds_rows]
        trials.notes.extend(
            f"{name} was left out. It is slow on so many rows; name it to try it." for name in slow
        )
        names = [name for name in names if name not in slow]

    def tried(name: str) -> Trials:
        return Trials(training, judge).try_remedy(name, unremedied)

    in_turn = training.estimator is not None  # it may not bear calls from several threads
    if not in_turn and len(names) > 2:
        _ = training.population.equations  # made once, on all threads, before the remedies share it
    for each in in_threads(tried, names, n_jobs, step="Trying remedies", in_turn=in_turn):
        trials.add(each)
    return trials
