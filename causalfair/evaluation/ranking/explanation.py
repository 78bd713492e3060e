"""One person explained: their swap, their twins, and which features carry the difference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.columns import differs, plain
from causalfair.data.frames import as_frame
from causalfair.data.inference import require_columns
from causalfair.errors import DataError
from causalfair.evaluation.intervals import CONFIDENCE, Interval, upper_level
from causalfair.evaluation.ranking.across import graph_for, other_values
from causalfair.evaluation.ranking.attributions import attribute, choose_local_methods
from causalfair.evaluation.ranking.causes import Causes, twins_of
from causalfair.evaluation.ranking.estimates import Measure, mean_of
from causalfair.evaluation.ranking.impacts import Setup, score_interventions, with_scm_error
from causalfair.evaluation.ranking.result import FORMAT, as_plain
from causalfair.evaluation.ranking.study import Change, Sample, Study
from causalfair.graph import GraphLike
from causalfair.models.inputs import cast_without_loss
from causalfair.names import Names
from causalfair.scm.model import decode
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

_DRAWS, _COSTLY_DRAWS = 200, 10


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Shown):
    """One person's score, their swap's and their twins'. It holds that person's values.

    `change` is the twins' mean score less the person's, and `flipped` the share of twins who get the other
    decision. `twins` has every draw.
    """

    attribute: str
    own: Any
    value: Any
    score: float
    swap_score: float
    twin_scores: np.ndarray
    change: Interval
    threshold: float | None
    features: Mapping[str, Mapping[str, Any]]
    twins: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def flipped(self) -> float | None:
        if self.threshold is None:
            return None
        scores = self.twin_scores[~np.isnan(self.twin_scores)]
        return float(np.mean((scores >= self.threshold) != (self.score >= self.threshold)))

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature: the person, the swap, a typical twin, and each method's attribution.

        `moved` is the share of twins in which the feature differs. The `contribution`s add up to `change`.
        """
        return pd.DataFrame(list(self.features.values()), pd.Index(list(self.features), name="feature"))

    def to_dict(self) -> dict[str, Any]:
        shown = (
            "attribute",
            "own",
            "value",
            "score",
            "swap_score",
            "change",
            "threshold",
            "flipped",
            "notes",
        )
        features = [{"feature": name, **figures} for name, figures in self.features.items()]
        content = {name: getattr(self, name) for name in shown}
        return as_plain(
            {"format": FORMAT, **content, "twin_scores": self.twin_scores.tolist(), "features": features}
        )

    def plot(self, ax: "Axes | None" = None, *, top: int = 12) -> "Axes":
        """Each feature's part in the twins' change, beside its SHAP and LIME-style attributions."""
        from causalfair.report.person_views import plot_explanation

        return plot_explanation(self.to_dict(), ax, top=top)

    def _view(self) -> "View":
        from causalfair.report.person_views import explanation_view

        return explanation_view(self.to_dict())


def explain(
    model: Any,
    data: pd.DataFrame,
    person: Any,
    protected: str,
    *,
    value: Any = None,
    target: str | None = None,
    favorable: Any = None,
    graph: GraphLike | None = None,
    tiers: Iterable[str | Iterable[str]] | None = None,
    confounders: Names | None = None,
    methods: Names | None = None,
    draws: int | None = None,
    threshold: float | None = None,
    confidence: float = CONFIDENCE,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> Explanation:
    """Show how one person's score would differ, had `protected` been different, and through which features.

    Parameters
    ----------
    model, data, target, favorable, graph, tiers, confounders, types, random_state
        As for `rank_features`.
    person
        A label of the data's index, or a row: a Series, a dict or a DataFrame of one row.
    protected
        The column to change.
    value
        Its new value. By default the largest other group, or the median of the other half of a number.
    methods
        Which of "shap" and "lime" to show beside the twins. By default both, "shap" if it is installed; and
        neither for a slow or paid model.
    draws
        How many twins to draw: by default 200, or 10 for a slow or paid model.
    threshold
        The least score of a favourable decision. Default: a classifier's own, or else 0.5.
    confidence
        The level of the interval around the change.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = pd.DataFrame({"sex": rng.choice(["F", "M"], 1000)})
    >>> data["hours"] = 35 + 8 * (data["sex"] == "M") + rng.normal(0, 4, 1000)
    >>> she = {"sex": "F", "hours": 36.0}
    >>> found = explain(lambda rows: rows["hours"] / 80, data, she, "sex", confounders=[], methods="lime")
    >>> found.swap_score - found.score, round(found.change.value, 1)
    (0.0, 0.1)
    """
    upper_level(confidence)
    if draws is not None and draws < 2:
        raise DataError(f"draws must be at least 2, not {draws}.")
    data, place = _locate(as_frame(data), person, target)
    study = Study.of(model, data, target, favorable, types, random_state)
    threshold = study.threshold(threshold)
    chosen, remarks = choose_local_methods(methods, study.scorer.costly)
    found, notes = graph_for(study, protected, graph, tiers, confounders)
    code = other_values(study, protected, study.rows[protected][[place]], value)[0]
    if not differs(np.array(code), study.rows[protected][place]):
        raise DataError(f"This person's {protected!r} already is {value!r}. Give another value.")
    sample = Sample(study, np.full(draws or (_COSTLY_DRAWS if study.scorer.costly else _DRAWS), place))
    setup = Setup(sample, Measure("wasserstein", True), 1.0, None, len(sample), confidence, threshold)
    causes, swap = Causes.fit(study, found, [protected]), {protected: np.full(len(sample), code)}
    scores, own = score_interventions(setup, causes, swap)[protected], float(sample.scores[0])
    mean = mean_of(scores.twin - own, np.arange(len(sample)), confidence)
    change = with_scm_error(setup, mean, lambda twin: float(np.nanmean(twin)), scores).interval()

    twins = twins_of(causes.main, sample, swap)[0]
    attributions = attribute(sample, twins, chosen)
    copies = data.take(sample.at).reset_index(drop=True).rename_axis("draw")
    frame = decode(
        copies[study.features], {n: v for n, v in twins.items() if n in study.sides}, study.columns
    )
    features = _table(sample, twins, frame, protected, attributions)
    return Explanation(
        attribute=protected,
        own=features[protected]["person"],
        value=features[protected]["swap"],
        score=own,
        swap_score=float(scores.swap[0]),
        twin_scores=scores.twin,
        change=change,
        threshold=threshold,
        features=features,
        twins=frame,
        notes=(*notes, *remarks, *study.notes),
    )


def _locate(data: pd.DataFrame, person: Any, target: str | None) -> tuple[pd.DataFrame, int]:
    """The table with the person in it, and their row's number."""
    if not isinstance(person, pd.DataFrame | pd.Series | Mapping):
        places = np.flatnonzero(data.index.isin([person]) if pd.api.types.is_hashable(person) else False)
        if len(places) != 1:
            raise DataError(
                f"{len(places)} rows have the label {person!r} in the data's index. "
                "Give one that occurs once, or the row itself, such as data.iloc[0]."
            )
        return data, int(places[0])
    row = person if isinstance(person, pd.DataFrame) else pd.DataFrame([dict(person)])
    if len(row) != 1:
        raise DataError(f"One person is explained at a time, not {len(row)}. Give one row.")
    if target in data and target not in row:
        row = row.assign(**{str(target): data[target].array[:1]})  # never read, but it keeps the dtype
    require_columns(row, data.columns, "of the person")
    row = pd.DataFrame({name: cast_without_loss(row[name], data[name].dtype) for name in data})
    return pd.concat([data, row], ignore_index=True), len(data)


def _table(
    sample: Sample, twins: Change, frame: pd.DataFrame, protected: str, attributions: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    def shown(values: pd.Series, row: int) -> Any:
        cell = values.iloc[row]
        return None if pd.isna(cell) is True else plain(cell)

    table = {}
    for name in frame:
        codes, person = twins.get(name, sample.rows[name]), shown(sample.study.data[name], sample.at[0])
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        unordered = sample.study.columns[name].unordered
        typical = first[counts.argmax()] if unordered else np.argsort(codes)[len(codes) // 2]
        table[name] = {
            "person": person,
            "swap": shown(frame[name], 0) if name == protected else person,
            "twin": shown(frame[name], typical),
            "moved": float(differs(codes, sample.rows[name]).mean()),
            **{method: values.get(name, 0.0) for method, values in attributions.items()},
        }
    order = sorted(table, key=lambda n: (n != protected, -abs(table[n]["contribution"]), -table[n]["moved"]))
    return {name: table[name] for name in order}
