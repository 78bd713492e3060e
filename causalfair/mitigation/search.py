"""`mitigate`: try the remedies, and choose the most accurate one that is fair enough."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalfair.auditing.settings import Points
from causalfair.certificate.findings import CERTIFIED
from causalfair.certificate.policy import TOLERANCE, Policy
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError, listed, suggest
from causalfair.graph import GraphLike, as_graph
from causalfair.mitigation.estimators import FairClassifier, FairRegressor
from causalfair.mitigation.judging import Judge
from causalfair.mitigation.pareto import on_front
from causalfair.mitigation.remedies import NO_REMEDY, REMEDIES
from causalfair.mitigation.result import Mitigation, seems_within
from causalfair.mitigation.trials import reach_of, try_remedies
from causalfair.models import Outcome, as_scorer, resolve_outcome
from causalfair.names import Names, as_names
from causalfair.seeds import as_seed
from causalfair.work import showing_progress

_FEWEST_ROWS = 60
_MOST_STRATA = 100


def mitigate(
    data: pd.DataFrame,
    protected: Names,
    target: str,
    *,
    estimator: Any = None,
    model: Any = None,
    favorable: Any = None,
    reference: Any = None,
    graph: GraphLike | None = None,
    confounders: Names | None = None,
    allowed: Names = (),
    cuts: Points | None = None,
    threshold: float | None = None,
    tolerance: float = TOLERANCE,
    remedies: str | Iterable[str] | None = None,
    use_attribute: bool = True,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Mitigation:
    """Train each remedy on half of the rows, and audit it on the others with an SCM fitted to those alone.

    The chosen remedy is the most accurate one that is certified or, if none is, whose |TCE| and MAE are
    bounded, or at least estimated, within the tolerance. One that is no better than chance comes last.

    Parameters
    ----------
    data, protected, target, favorable, reference, graph, confounders, allowed, types, random_state, n_jobs
        As for `audit`.
    cuts
        The bands of a numeric attribute that the remedies are judged on. By default, its halves.
    threshold
        The least favourable score, for the flip rates. As for `audit`; it changes no model.
    estimator
        The scikit-learn estimator to train. By default, boosted trees.
    model
        A fitted model to wrap instead. The remedies that retrain are then left out.
    tolerance
        The limit on |TCE| and MAE, as for `certify`.
    remedies
        The names of those to try. By default all, but FairPFN only on up to 6,000 rows.
    use_attribute
        False chooses only among the remedies that predict without the protected attribute.

    Examples
    --------
    >>> import causalfair as cf
    >>> world = cf.datasets.make_world("linear", 4000)
    >>> found = cf.mitigate(world.data, "attribute", "y", confounders=[], remedies=["unaware", "twins"])
    >>> found.chosen, found.to_frame().loc["unaware", "verdict"]
    ('twins', 'violated')
    """
    data, seed, attributes = as_frame(data), as_seed(random_state), as_names(protected)
    if estimator is not None and model is not None:
        raise DataError("Give either an estimator to train or a fitted model to wrap, not both.")
    names, policy = _remedies(remedies, wraps=model is not None), Policy.of(tolerance=tolerance)
    require_columns(data, attributes, "a protected attribute")
    outcome = resolve_outcome(data, target, favorable, model)
    known, notes = _usable(data, outcome, attributes, types, keep_inert=model is not None)
    types = {name: kind for name, kind in (types or {}).items() if name in known}
    graph = None if graph is None else as_graph(graph).without(set(data) - set(known))
    training_rows, held_out = _halves(known, outcome, attributes, seed)
    roles: dict[str, Any] = {"protected": attributes, "confounders": confounders, "allowed": allowed}
    if model is not None:
        estimator = as_scorer(model, data, outcome)
        notes.append("If the model was trained on some of these rows, its errors here are too low.")
    with showing_progress():
        judge = Judge.of(
            held_out,
            outcome,
            policy,
            graph,
            n_jobs,
            reference=reference,
            cuts=cuts,
            threshold=threshold,
            types=types,
            random_state=seed + 1,
            **roles,
        )
        template = (FairClassifier if outcome.task == "classification" else FairRegressor)(
            estimator,
            graph=graph,
            prefit=model is not None,
            types={name: kind for name, kind in types.items() if name != target},
            random_state=seed,
            n_jobs=n_jobs,
            **roles,
        )
        training = template.training(training_rows.drop(columns=target), training_rows[target])
        trials = try_remedies(names, training, judge, n_jobs, named=remedies is not None)
    unasked = [
        name for name in trials.models if name in names and REMEDIES[name].holds_rows and remedies is None
    ]
    trials.notes.extend(
        f"{name} is chosen only by name: its saved model holds people's rows." for name in unasked
    )
    candidates = [record for record in trials.records if record["method"] not in unasked]
    record = {
        "protected": attributes,
        "outcome": outcome.to_dict(),
        "error": "one_minus_auc" if outcome.task == "classification" else "rmse",
        "tolerance": tolerance,
        "use_attribute": use_attribute,
        "rows": {"read": len(data), "training": len(training_rows), "held_out": len(judge.plan.scored)},
        "seed": seed,
        "notes": [*judge.plan.study.graph.remarks(), *notes, *trials.notes],
        "remedies": _with_fronts(trials.records),
        "chosen": _choose(candidates, use_attribute, outcome, tolerance),
    }
    return Mitigation(record, trials.models, trials.audits)


def _remedies(wanted: str | Iterable[str] | None, wraps: bool) -> list[str]:
    possible = [name for name, remedy in REMEDIES.items() if not (wraps and remedy.retrains)]
    for name in as_names(wanted):
        if name not in possible:
            what = "retrains, so it cannot wrap a fitted model" if name in REMEDIES else "is not a remedy"
            raise DataError(f"{name!r} {what}. {suggest(name, possible)}")
    return [name for name in possible if wanted is None or name in (NO_REMEDY, *as_names(wanted))]


def _usable(
    data: pd.DataFrame,
    outcome: Outcome,
    protected: list[str],
    types: Mapping[str, str] | None,
    keep_inert: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows with an outcome, without the columns that no fair model should read."""
    if (labels := outcome.labels(data)) is None:
        raise DataError("A remedy needs the real outcomes. Name their column with target= (--target).")
    known, notes = data[~np.isnan(labels)], []
    if len(known) < len(data):
        notes.append(f"{len(data) - len(known):,} rows with no {outcome.target} were left out.")
    if len(known) < _FEWEST_ROWS:
        raise DataError(
            f"{len(known)} rows are too few to compare remedies. Bring {_FEWEST_ROWS} with an outcome."
        )
    if outcome.task == "classification" and len(outcome.classes) > 2:
        known = known.assign(**{str(outcome.target): _favourable_or_not(known, outcome)})
        notes.append(f"The models tell {outcome.favorable!r} from all other outcomes.")
    columns = infer_columns(known, types).values()
    inert = [
        c.name
        for c in columns
        if c.inert and c.kind != "constant" and c.name not in (*protected, outcome.target)
    ]
    if inert and not keep_inert:
        notes.append(f"No remedy reads {listed(inert)}: identifiers, dates and free text can be proxies.")
        known = known.drop(columns=inert)
    return known, notes


def _favourable_or_not(data: pd.DataFrame, outcome: Outcome) -> np.ndarray:
    other = f"not {outcome.favorable}" if isinstance(outcome.favorable, str) else outcome.favorable - 1
    return np.where(outcome.labels(data) == 1, outcome.favorable, other)


def _halves(
    data: pd.DataFrame, outcome: Outcome, protected: list[str], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each group is halved on its own, as is each class."""
    shuffled = np.random.default_rng(seed).permutation(len(data))
    codes = (pd.factorize(data[name])[0][shuffled] for name in (str(outcome.target), *protected))
    order = shuffled[
        np.lexsort([np.zeros(len(data)), *(each for each in codes if each.max() < _MOST_STRATA)])
    ]
    return data.iloc[np.sort(order[::2])], data.iloc[np.sort(order[1::2])]


def _with_fronts(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    def front(figure: str) -> list[bool]:
        sizes = (each[figure]["value"] and abs(each[figure]["value"]) for each in records)
        return on_front([(size, each["error"]["value"]) for size, each in zip(sizes, records, strict=True)])

    flags = zip(records, front("tce"), front("mae"), strict=True)
    return [record | {"on_front": {"tce": tce, "mae": mae}} for record, tce, mae in flags]


def _choose(records: list[dict[str, Any]], use_attribute: bool, outcome: Outcome, tolerance: float) -> str:
    """The least error among the remedies with the best evidence; if none seems fair enough, the nearest."""
    eligible = [record for record in records if use_attribute or not record["needs_attribute"]]
    if not eligible:
        raise DataError("Every remedy tried needs the attribute. Also try 'invariant-unaware'.")
    # A constant passes every audit, and is of no use.
    useful = [r for r in eligible if outcome.task == "regression" or (r["error"]["high"] or 0) < 0.5]
    for candidates in (
        [record for record in useful if record["verdict"] == CERTIFIED],
        [record for record in useful if reach_of(record) <= 1],
        [record for record in useful if seems_within(record, tolerance)],
    ):
        if candidates:
            return min(candidates, key=lambda record: record["error"]["value"] or 0)["name"]
    return min(useful or eligible, key=reach_of)["name"]
