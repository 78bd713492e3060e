"""Auditing many models on the same held-out people, whose twins are made once."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from causalfair.auditing import AuditResult
from causalfair.auditing.planning import Plan, plan_rows
from causalfair.auditing.refits import refit
from causalfair.auditing.scoring import score_plan
from causalfair.auditing.settings import Settings
from causalfair.auditing.study import set_up
from causalfair.auditing.summary import Origin, summarise
from causalfair.certificate.document import certify
from causalfair.certificate.policy import Policy
from causalfair.evaluation.effects import Effect
from causalfair.evaluation.intervals import finite
from causalfair.graph import GraphLike
from causalfair.models import Outcome, as_scorer
from causalfair.work import reporting_to

#: A remedy that averages over twins makes many of its own for each of these.
MOST_PEOPLE = 12_000
_MOST_DRAWS = 8


@dataclass(frozen=True, eq=False)
class Judge:
    """Its SCM, and its graph unless one was given, come from the held-out rows alone."""

    plan: Plan
    outcome: Outcome
    policy: Policy
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        held_out: pd.DataFrame,
        outcome: Outcome,
        policy: Policy,
        graph: GraphLike | None,
        n_jobs: int | None,
        **options: Any,
    ) -> "Judge":
        draws = min(max(MOST_PEOPLE // (2 * len(held_out)), 1), _MOST_DRAWS)
        settings = Settings.of(held_out, target=outcome.target, draws=draws, max_rows=MOST_PEOPLE, **options)
        study = set_up(held_out, settings, graph, lambda names: names, n_jobs=n_jobs)
        return cls(plan_rows(study, refit(study, n_jobs), MOST_PEOPLE, n_jobs), outcome, policy, n_jobs)

    def audit(self, model: Any) -> AuditResult:
        data = self.plan.study.data
        scorer = as_scorer(model, self.plan.study.overview, self.outcome)
        with reporting_to(lambda *_: None):  # progress is counted in remedies
            scored = score_plan(self.plan, scorer, self.outcome)
            return summarise(self.plan, scored, scorer, self.outcome, Origin(len(data)), self.n_jobs)

    def figures(self, result: AuditResult) -> dict[str, Any]:
        """The error, each effect for the comparison in which it is largest, and the verdict.

        `reach` is the worst bound that a certificate would judge, as a multiple of its limit.
        """
        certificate = certify(result, self.policy)
        effects = [effect for effect in result.effects if effect.method == "scm"] + list(
            result.furthest_apart
        )
        measured = [effect for effect in effects if not _too_small(result, effect)] or effects
        [error] = result.performance.values()
        figures: dict[str, Any] = {
            "error": {key: finite(getattr(error, key)) for key in ("value", "low", "high")}
        }
        for name in ("tce", "mae", "flip_rate"):
            worst = max(measured, key=lambda effect: abs(getattr(effect, name).value))
            names = {"attribute": worst.attribute, "group": worst.group, "reference": worst.reference}
            figures[name] = getattr(worst, name).interval().to_dict() | names
        judged = {effect.comparison for effect in measured}
        findings = [
            each for each in certificate.findings if each.comparison in judged and each.basis == "twins"
        ]
        return figures | {
            "unit": result.facts["outcome"]["unit"],
            "reach": finite(max(max(each.high, -each.low) / each.limit for each in findings)),
            "verdict": certificate.verdict,
            "reasons": certificate.reasons,
        }


def _too_small(result: AuditResult, effect: Effect) -> bool:
    """A handful of people can pass no limit, and would make every remedy look alike."""
    return any("size" in c.problems for c in result.checks if c.comparison == effect.comparison)
