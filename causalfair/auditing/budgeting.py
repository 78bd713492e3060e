"""Fitting an audit to what a slow or paid model may be asked."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from causalfair.auditing.planning import Plan, plan_rows
from causalfair.auditing.refits import Refits
from causalfair.auditing.study import Study
from causalfair.errors import ModelError, listed
from causalfair.evaluation.twin_checks import FEWEST_PEOPLE
from causalfair.models import Scorer
from causalfair.work import announce

_FEWEST_PEOPLE = 20
_LEAST_SHRINKING = 0.9


def plan_within_budget(study: Study, refits: Refits, scorer: Scorer, n_jobs: int | None) -> Plan:
    """The fullest plan that the model's budget pays for. Its cost is stated before any call."""
    if not scorer.costly:
        return plan_rows(study, refits, study.settings.max_rows, n_jobs)
    chosen = scorer.budget is not None or study.settings.max_rows is not None
    limit = (scorer.whole_budget or scorer.budget) if chosen else scorer.default_budget
    for plan, distinct, calls in _smaller_and_smaller(study, refits, scorer, limit, n_jobs):
        if limit is None or (distinct <= limit and (scorer.budget is None or calls <= scorer.budget)):
            announce(_cost(plan, distinct, calls, None if chosen else limit))
            return plan
    spent = "" if scorer.budget in (None, limit) else f", of which {scorer.budget:,} are left,"
    raise ModelError(
        f"A budget of {limit:,} rows{spent} is too small: {len(plan.scored)} people need {distinct:,}. "
        "Raise budget= (--budget)."
    )


def _smaller_and_smaller(
    study: Study, refits: Refits, scorer: Scorer, limit: int | None, n_jobs: int | None
) -> Iterator[tuple[Plan, int, int]]:
    """Plans, each with its distinct rows and the calls that it still needs.

    Their sizes depend on no answer that is stored already, so a resumed run plans the same rows.
    """
    max_rows = study.settings.max_rows
    while True:
        # The settings record the size, so that the audit can be repeated.
        plan = plan_rows(
            replace(study, settings=replace(study.settings, max_rows=max_rows)), refits, max_rows, n_jobs
        )
        rows, people = plan.rows(), len(plan.scored)
        distinct = scorer.count_distinct(rows)
        yield plan, distinct, scorer.count_calls(rows)
        if limit is None or (max_rows is not None and people <= _FEWEST_PEOPLE):
            return
        if max_rows is None:
            max_rows = min(people, limit)
        else:
            max_rows = int(people * (0.97 * limit / distinct if distinct > limit else _LEAST_SHRINKING))
        max_rows = max(max_rows, _FEWEST_PEOPLE)


def _cost(plan: Plan, distinct: int, calls: int, default: int | None) -> str:
    people, everyone = len(plan.scored), len(plan.study.data)
    whom = (
        f"all {people:,} people" if people == everyone else f"a random {people:,} of the {everyone:,} people"
    )
    sentence = f"The model will be asked about {calls:,} rows, for {whom}."
    if calls < distinct:
        sentence += f" It has already answered for {distinct - calls:,} more."
    if default is not None and plan.study.settings.max_rows is not None:
        sentence += f" This keeps to {default:,} rows; allow more with budget= (--budget)."
    if thin := _thin_groups(plan):
        sentence += f" The sample has too few of {listed(thin)} for their figures to be trusted."
    return sentence


def _thin_groups(plan: Plan) -> list[Any]:
    """The groups that have enough people in the table, but not in the sample."""
    return [
        panel.grouping.labels[group]
        for panel in (comparison.panel for comparison in plan.comparisons)
        for group in panel.groups
        if (panel.codes == group).sum() < FEWEST_PEOPLE <= panel.grouping.sizes[group]
    ]
