"""`audit`, and its three steps: plan the rows, score them, summarise."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from causalfair.auditing.budgeting import plan_within_budget
from causalfair.auditing.fingerprints import table_fingerprint
from causalfair.auditing.overview import overview
from causalfair.auditing.planning import Plan, plan_rows
from causalfair.auditing.refits import refit
from causalfair.auditing.requests import columns_read, probe_frames
from causalfair.auditing.result import AuditResult
from causalfair.auditing.scoring import score_plan
from causalfair.auditing.settings import Points, Settings
from causalfair.auditing.study import set_up
from causalfair.auditing.summary import Origin, summarise
from causalfair.data.frames import as_frame
from causalfair.data.reading import Table, read_table
from causalfair.data.sources import Rows, as_rows
from causalfair.files import PathLike
from causalfair.graph import GraphLike
from causalfair.models import Outcome, Scorer, as_scorer, resolve_outcome
from causalfair.models.base import Task
from causalfair.models.held_out import train_on_half
from causalfair.models.offline import ScoreFile, write_rows_to_score
from causalfair.models.outcome import task_of_answers
from causalfair.names import Names, as_names
from causalfair.work import native_threads, showing_progress, thread_count


def audit(
    model: Any,
    data: pd.DataFrame | Table | PathLike,
    protected: Names,
    target: str | None = None,
    *,
    favorable: Any = None,
    reference: Any = None,
    graph: GraphLike | None = None,
    confounders: Names | None = None,
    allowed: Names = (),
    cuts: Points | None = None,
    compare: Points | None = None,
    intersections: bool = True,
    threshold: float | None = None,
    types: Mapping[str, str] | None = None,
    draws: int | None = None,
    max_rows: int | None = None,
    plausible_graphs: int = 3,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> AuditResult:
    """Would the model have decided differently, had a person's protected attribute been different?

    Parameters
    ----------
    model
        A fitted estimator or Pipeline, a function from a DataFrame of features to the favourable outcome's
        scores, or what `load_model` returns. It is never refitted. With None, a reference model is trained
        on half of the rows and audited on the others.
    data
        A row for each person. It is not changed. A Dask DataFrame, and the path of a Parquet file or folder,
        are read as needed and may be larger than memory.
    protected
        One column or several.
    target
        The column of real outcomes, for 1-AUC and error rates.
    favorable
        The outcome that people want, where the values do not make that clear.
    reference
        The group that the others are compared with, or one for each attribute by name. Default: the largest.
    graph
        The causal graph. By default it is discovered.
    confounders
        The columns that no protected attribute can change; `[]` says that there are none. With neither
        these nor a graph, they are guessed from the columns' names, and the result says so first.
    allowed
        Mediators whose influence is accepted. It is reported apart, and left out of the figures.
    cuts, compare
        For a numeric attribute: the upper ends of its bands, or two values to set everybody to. With
        several attributes, by name. By default it is cut at its median.
    intersections
        Whether several attributes are also audited together.
    threshold
        The least score that is a favourable decision. Default: the model's own, or else 0.5, or
        for a regressor above the median.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    draws
        Twins for each person, where discrete columns leave them open. Default: up to 16, fewer for many rows.
    max_rows
        Score only a random sample of this many people, frugally: for slow or paid models.
    plausible_graphs
        How many of a discovered graph's alternatives the figures are also computed under.
    random_state
        The same seed gives the same result.
    n_jobs
        Threads to use; by default up to four. A number also bounds the model's own. It changes no figure.

    Returns
    -------
    AuditResult

    Examples
    --------
    >>> import causalfair as cf
    >>> world = cf.datasets.make_world("linear", 2000)
    >>> result = cf.audit(world.score, world.data, protected="attribute", target="y", confounders=[])
    >>> result.effect(method="swap").mae.value, result.effect().mae.low > 0.05
    (0.0, True)
    """
    rows, origin, types = _open_rows(data, types, n_jobs)
    settings = Settings.of(
        rows,
        protected=protected,
        target=target,
        reference=reference,
        confounders=confounders,
        allowed=allowed,
        cuts=cuts,
        compare=compare,
        intersections=intersections,
        threshold=threshold,
        types=types,
        draws=draws,
        max_rows=max_rows,
        plausible_graphs=plausible_graphs,
        random_state=random_state,
    )
    with showing_progress(), native_threads(None if n_jobs is None else thread_count(n_jobs)):
        seen = overview(rows, settings.random_state)
        outcome = resolve_outcome(seen, target, favorable, model)
        origin = replace(origin, fingerprint=table_fingerprint(rows))
        if model is None:
            model, rows, origin = with_reference_model(rows, outcome, settings, origin)
        scorer = as_scorer(model, seen, outcome)
        study = set_up(
            rows, settings, graph, lambda names: columns_in_use(scorer, seen, names, settings), n_jobs=n_jobs
        )
        plan = plan_within_budget(study, refit(study, n_jobs), scorer, n_jobs)
        scored = score_plan(plan, scorer, outcome, n_jobs)
        return summarise(plan, scored, scorer, outcome, origin, n_jobs)


@dataclass(frozen=True, eq=False, repr=False)
class AuditPlan:
    """An audit that waits for its scores."""

    _plan: Plan
    _favorable: Any
    _task: Task | None
    _origin: Origin
    _n_jobs: int | None

    def __repr__(self) -> str:
        return f"<AuditPlan for {len(self._plan.scored):,} people: write_rows(path), then finish(path)>"

    def write_rows(self, path: PathLike) -> int:
        """Write the distinct rows to score, each with an id. Returns their number."""
        return write_rows_to_score(self._plan.rows(), path, target=self._plan.study.settings.target)

    def finish(self, scores: Any, *, column: str | None = None) -> AuditResult:
        """Finish from that file with a column of scores added; `column` names it if there are several.

        A model will do instead of the file, so that several can be audited on the same twins.
        """
        data, target, task = self._plan.study.overview, self._plan.study.settings.target, self._task
        if isinstance(scores, str | os.PathLike):
            scores = ScoreFile.open(scores, column)
            if task is None and target is None and self._favorable is None:
                task = task_of_answers(scores, self._plan.study.data.take(self._plan.scored), None)
        outcome = resolve_outcome(data, target, self._favorable, scores, task=task)
        scorer = as_scorer(scores, data, outcome)
        with showing_progress():
            scored = score_plan(self._plan, scorer, outcome, self._n_jobs)
            return summarise(self._plan, scored, scorer, outcome, self._origin, self._n_jobs)


def plan_audit(
    data: pd.DataFrame,
    protected: Names,
    target: str | None = None,
    *,
    favorable: Any = None,
    task: Task | None = None,
    graph: GraphLike | None = None,
    types: Mapping[str, str] | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> AuditPlan:
    """Start the audit of a model that cannot be called. The options are those of `audit`.

    The same data, options and seed give the same plan, so it can be made again when the scores come back.
    `task` is "classification" or "regression". By default the target tells or, with no target, the scores do.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import causalfair as cf
    >>> world, path = cf.datasets.make_world("linear", 300), pathlib.Path(tempfile.mkdtemp(), "rows.csv")
    >>> plan = cf.plan_audit(world.data, "attribute", "y", confounders=[], max_rows=200)
    >>> _ = plan.write_rows(path)
    >>> pd.read_csv(path).assign(score=world.score).to_csv(path, index=False)
    >>> plan.finish(path).effect(method="swap").mae.value < 1e-9
    True
    """
    rows, origin, types = _open_rows(data, types, n_jobs)
    settings = Settings.of(rows, protected=protected, target=target, types=types, **options)
    with showing_progress():
        # An unclear outcome is asked for before any scoring.
        resolve_outcome(overview(rows, settings.random_state), target, favorable, task=task)
        origin = replace(origin, fingerprint=table_fingerprint(rows))
        study = set_up(rows, settings, graph, lambda names: names, n_jobs=n_jobs)
        plan = plan_rows(study, refit(study, n_jobs), settings.max_rows, n_jobs)
    return AuditPlan(plan, favorable, task, origin, n_jobs)


def open_table(data: Any, types: Mapping[str, str] | None) -> tuple[pd.DataFrame, Origin, dict[str, str]]:
    """The rows in memory, where they came from, and the stated types."""
    frame = as_frame(data)
    return frame, *_provenance(data, len(frame), types)


def _open_rows(
    data: Any, types: Mapping[str, str] | None, n_jobs: int | None
) -> tuple[Rows, Origin, dict[str, str]]:
    if isinstance(data, str | os.PathLike):
        data = read_table(data, types=types, stream=True)
    rows = as_rows(data, n_jobs)
    return rows, *_provenance(data, len(rows), types)


def _provenance(data: Any, count: int, types: Mapping[str, str] | None) -> tuple[Origin, dict[str, str]]:
    """A `Table` brings what reading did."""
    if not isinstance(data, Table):
        return Origin(count), dict(types or {})
    set_aside = {reason: len(lines) for reason, lines in data.set_aside.items()}
    return Origin(data.rows_read, set_aside, tuple(data.notes)), {**data.types, **(types or {})}


def with_reference_model(
    data: Rows, outcome: Outcome, settings: Settings, origin: Origin
) -> tuple[Any, Rows, Origin]:
    """The reference model, and the rows that it has not seen."""
    data = data.holding([*settings.protected, *as_names(settings.target)])
    model, unseen = train_on_half(
        data, outcome, settings.protected, types=settings.types, seed=settings.random_state
    )
    set_aside = {**origin.set_aside, "trained the reference model": len(data) - len(unseen)}
    return model, data.subset(unseen), replace(origin, set_aside=set_aside, reference_model=True)


def columns_in_use(scorer: Scorer, data: pd.DataFrame, names: list[str], settings: Settings) -> list[str]:
    """Which of these columns the model reads. A function does not say, so it is tried."""
    if scorer.features is not None or scorer.costly:
        return [name for name in names if scorer.features is None or name in scorer.features]
    return columns_read(scorer, names, probe_frames(data, names, settings.random_state, most=5000))
