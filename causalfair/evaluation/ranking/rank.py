"""`rank_features`: every method's view of every feature, in one table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.inference import require_columns
from causalfair.errors import DataError, ModelError, listed
from causalfair.evaluation.intervals import CONFIDENCE, upper_level
from causalfair.evaluation.ranking import double_swaps
from causalfair.evaluation.ranking.causes import REFITS, Causes, find_graph
from causalfair.evaluation.ranking.estimates import Measure
from causalfair.evaluation.ranking.impacts import Setup, impacts, score_interventions
from causalfair.evaluation.ranking.methods import Methods, calls_per_row, choose_methods
from causalfair.evaluation.ranking.result import Ranking
from causalfair.evaluation.ranking.rivals import rival_graphs
from causalfair.evaluation.ranking.stability import ranks, stability
from causalfair.evaluation.ranking.study import Sample, Study
from causalfair.graph import CausalGraph, GraphLike
from causalfair.names import Names, as_names
from causalfair.work import announce, showing_progress

_PEOPLE, _COSTLY_PEOPLE, _LEAST_PEOPLE = 2000, 100, 10
_MOST_DRAWS = 5
_CHECKED_SHARE = 4  # one row in so many is also scored under the other SCMs, and for the double swaps


@showing_progress()
def rank_features(
    model: Any,
    data: pd.DataFrame,
    target: str | None = None,
    *,
    favorable: Any = None,
    graph: GraphLike | None = None,
    tiers: Iterable[str | Iterable[str]] | None = None,
    order: Sequence[str] | None = None,
    protected: Names | None = None,
    confounders: Names | None = None,
    methods: Names | None = None,
    divergence: str | None = None,
    paired: bool = True,
    swap_ratio: float = 1.0,
    distortion: float | None = None,
    max_rows: int | None = None,
    threshold: float | None = None,
    confidence: float = CONFIDENCE,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Ranking:
    """Rank every feature by how far it moves a model's scores, by itself and through what it causes.

    Each person's value gives way to one from the other half of the column, or from another category.
    `direct` changes nothing else; `total` lets the feature's effects follow.

    Parameters
    ----------
    model
        A fitted estimator or Pipeline, a function from a DataFrame to scores, or what `load_model` returns.
        With None, a reference model is trained on half of the rows and ranked on the others.
    data
        The people. Every column but the target is ranked, whether or not the model reads it.
    target, favorable
        The column of real outcomes, and the outcome that people want.
    graph
        What causes what. Without it, one is discovered, with columns such as age and sex as roots.
    tiers
        Groups of columns from earliest to latest, to guide the discovery.
    order
        Columns from earliest to latest. The double swap takes its mediators from it, and without a graph
        or tiers it guides the discovery too.
    protected, confounders
        Not needed. They guide the discovery, and "retrain" reports by the protected groups.
    methods
        Any of "obscuring", "permutation", "coefficients", "trees", "shap" and "retrain", or "all".
    divergence
        "hellinger" (the default for a classifier), "jensen-shannon", "total-variation" or "wasserstein"
        (the default for a regressor).
    paired
        Compare each person's two scores. With False, compare distributions, where opposite changes cancel.
    swap_ratio
        The share of the rows that are swapped.
    distortion
        A number stays as it is if its swap would move it by more than this share of the column's range.
    max_rows
        How many people to score: by default 2,000, or 100 for a slow or paid model.
    threshold
        The least score of a favourable decision, for "obscuring" and "retrain". Default: a classifier's
        own, or else 0.5.
    confidence
        The level of the intervals.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    random_state, n_jobs
        The seed, and the threads that fit the SCM.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = pd.DataFrame({"sex": rng.choice(["F", "M"], 1000)})
    >>> data["hours"] = 35 + 8 * (data["sex"] == "M") + rng.normal(0, 4, 1000)
    >>> ranking = rank_features(lambda rows: rows["hours"] / 80, data, graph=[("sex", "hours")])
    >>> ranking.only_causal
    ['sex']
    """
    _check_options(swap_ratio, distortion, max_rows, confidence)
    chosen, remarks = choose_methods(methods, target)
    study = Study.of(model, data, target, favorable, types, random_state)
    measure, threshold = Measure.choose(divergence, paired, study.classifies), study.threshold(threshold)
    stated = as_names(order)
    require_columns(study.data, stated, "named in the order")
    layers = stated if graph is None and tiers is None else tiers
    found, notes = find_graph(study, graph, layers, protected, confounders)
    mediators = double_swaps.find_mediators(study.features, found, stated)
    sample, checked = _draw_sample(study, max_rows, found, mediators, chosen)
    sample.check_direction()
    setup = Setup(sample, measure, swap_ratio, distortion, checked, confidence, threshold, len(study.data))

    causes, swaps = Causes.fit(study, found, n_jobs=n_jobs), setup.swaps()
    scores = score_interventions(setup, causes, swaps)
    figures = {name: impacts(setup, name, swaps[name], scores[name]) for name in swaps}
    natural, pairs = double_swaps.double_swaps(setup, swaps, mediators)
    steadiness, likely = stability(setup, scores)
    places = ranks(np.array([one["total"].value for one in figures.values()]))
    for name, place, (best, worst) in zip(swaps, places, likely, strict=True):
        figures[name] |= natural[name]
        figures[name] |= {"rank": int(place), "rank_best": int(min(best, place))}
        figures[name] |= {"rank_worst": int(max(worst, place))}
    added = Methods(setup, causes, swaps, as_names(protected), figures)
    for method in chosen:
        added.run(method)

    counts = {
        "read": len(study.data),
        "scored": len(np.unique(sample.at)),
        "draws": len(sample) // len(np.unique(sample.at)),
        "fitted": causes.rows,
        "checked": checked,
        "double_swaps": double_swaps.rows_for(mediators, checked),
    }
    return Ranking(
        figures={name: figures[name] for name in sorted(figures, key=lambda n: (figures[n]["rank"], n))},
        settings=_settings(setup, chosen),
        rows=counts,
        performance={loss.name: loss.of(sample.scores).interval(0)} if (loss := setup.loss) else {},
        graph=found,
        details={"double_swaps": pairs, "stability": steadiness, **added.details},
        notes=(*notes, *_inert_notes(study, figures), *added.notes, *remarks, *study.notes),
    )


def _check_options(swap_ratio: float, distortion: float | None, rows: int | None, confidence: float) -> None:
    upper_level(confidence)
    for name, share in (("swap ratio", swap_ratio), ("distortion limit", distortion)):
        if share is not None and not 0 < share <= 1:
            raise DataError(f"The {name} must be above 0 and at most 1, such as 0.3, not {share}.")
    if rows is not None and (not isinstance(rows, int | np.integer) or rows < _LEAST_PEOPLE):
        raise DataError(f"max_rows must be a whole number of people from {_LEAST_PEOPLE} up, not {rows!r}.")


def _draw_sample(
    study: Study,
    rows: int | None,
    graph: CausalGraph,
    mediators: Mapping[str, Sequence[str]],
    methods: Sequence[str],
) -> tuple[Sample, int]:
    """The rows to score, within the model's budget, and how many of them are checked further."""
    if len(study.data) < _LEAST_PEOPLE:
        raise DataError(
            f"{len(study.data)} rows are too few to rank features. Bring {_LEAST_PEOPLE} or more."
        )
    costly, budget = study.scorer.costly, study.scorer.budget
    wanted = rows or (_COSTLY_PEOPLE if costly else _PEOPLE)
    people = min(wanted, len(study.candidates))
    if costly or budget is not None:
        count = len(study.features)
        further = count * (REFITS + len(rival_graphs(graph))) + sum(map(len, mediators.values()))
        each = 1 + 2 * count + calls_per_row(study, methods)
        while budget is not None and people * each + _checked(people) * further > budget:
            if (people := people - 1) < _LEAST_PEOPLE:
                least = _LEAST_PEOPLE * each + _checked(_LEAST_PEOPLE) * further
                raise ModelError(
                    f"The smallest ranking may take {least:,} calls to the model, and the budget has "
                    f"{budget:,} left. Raise budget= (--budget), or rank fewer columns by fewer methods."
                )
        most = people * each + _checked(people) * further
        announce(f"The model will be asked about at most {most:,} rows, for {people:,} people.")
    # In a small table each person is drawn for several times, so that the draws add little error.
    draws = 1 if costly else int(np.clip(wanted // people, 1, _MOST_DRAWS))
    return Sample(study, np.tile(study.candidates[:people], draws)), _checked(people * draws)


def _checked(rows: int) -> int:
    return max(rows // _CHECKED_SHARE, _LEAST_PEOPLE)


def _settings(setup: Setup, methods: Sequence[str]) -> dict[str, Any]:
    study = setup.sample.study
    return {
        "model": study.scorer.description,
        **study.outcome.to_dict(),
        "divergence": setup.measure.name,
        "paired": setup.measure.paired,
        "swap_ratio": setup.ratio,
        "distortion": setup.distortion,
        "threshold": setup.threshold,
        "confidence": setup.confidence,
        "methods": list(methods),
        "seed": study.seed,
    }


def _inert_notes(study: Study, figures: Mapping[str, Mapping[str, Any]]) -> list[str]:
    read = [name for name in figures if study.columns[name].inert and figures[name]["direct"].value > 0]
    note = (
        f"The model reads {listed(read)}. Twins keep identifiers, dates and free text as they are, so what "
        "other features do through them is not counted."
    )
    return [note] if read else []
