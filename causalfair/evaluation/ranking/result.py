"""What `rank_features` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalfair.errors import DataError
from causalfair.evaluation.intervals import Interval, finite
from causalfair.evaluation.ranking.stability import spearman
from causalfair.files import PathLike, replacing, to_json, write_texts
from causalfair.graph import CausalGraph
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FORMAT = 1
FILES = ("ranking.json", "ranking.csv", "ranking.html")

#: The columns that see only what the model reads, and all the columns that are rankings.
_BLIND = ("direct", "permutation", "coefficients", "trees", "trees_normalised", "shap", "retrain")
_COMPARED = ("total", "direct", "total_natural", "obscuring", *_BLIND[1:])


def as_plain(content: Any) -> Any:
    """Nested figures as JSON can hold them."""
    if isinstance(content, Interval):
        return content.to_dict()
    if isinstance(content, Mapping):
        return {key: as_plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [as_plain(value) for value in content]
    return finite(content) if isinstance(content, float) else content


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Shown):
    """The features, from the largest total impact down. It holds no person's row.

    `figures[feature][column]` is an `Interval`, a number or a label; `to_frame()` has them all.
    """

    figures: Mapping[str, Mapping[str, Any]]
    settings: Mapping[str, Any]
    rows: Mapping[str, int]
    performance: Mapping[str, Interval]
    graph: CausalGraph
    details: Mapping[str, Any]
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature. A figure's interval is in the columns that end in `_low` and `_high`."""
        records = [_flat(figures) for figures in self.figures.values()]
        frame = pd.DataFrame(records, pd.Index(list(self.figures), name="feature"))
        first = ["rank", "direct", "total", "missed"]
        return frame[[*first, *frame.columns.drop(first)]]

    @property
    def agreement(self) -> pd.DataFrame:
        """Spearman's ρ between each two methods' rankings."""
        frame = self.to_frame()
        names = [name for name in _COMPARED if name in frame]
        return pd.DataFrame([[spearman(frame[a], frame[b]) for b in names] for a in names], names, names)

    @property
    def only_causal(self) -> list[str]:
        """The features that only `total` finds, in every plausible graph.

        Their total is surely over twice their direct impact, and most other methods that cannot see proxies
        give them under half the share that `total` does.
        """
        frame = self.to_frame()
        sizes = frame[[name for name in ("total", *_BLIND) if name in frame]].clip(lower=0)
        shares = (sizes / sizes.sum()).fillna(0)
        least = frame["total_low"] - (frame["total"] - frame["total_min"])
        usual = shares.drop(columns=["total", "direct"]).median(axis=1).fillna(0)
        unseen = usual < shares["total"] / 2
        return list(frame.index[(least > 2 * frame["direct"]) & unseen])

    @property
    def stability(self) -> pd.DataFrame:
        """Spearman's ρ between these rankings and those under other divergences, ratios and resamples."""
        return pd.DataFrame(self.details["stability"]).set_index(["across", "variant"])

    @property
    def double_swaps(self) -> pd.DataFrame:
        """The natural direct and indirect impact of each feature with each of its mediators."""
        columns = ["feature", "mediator", "natural_direct", "natural_indirect"]
        return pd.DataFrame(self.details["double_swaps"], columns=columns).set_index(columns[:2])

    @property
    def obscuring_curves(self) -> pd.DataFrame:
        """Each feature's indirect influence, with a column for each amount of obscuring."""
        details = self._of("obscuring")
        curves = {name: [point.value for point in details["curves"][name]] for name in self.figures}
        return pd.DataFrame(curves, details["amounts"]).T.rename_axis(index="feature", columns="amount")

    @property
    def retraining(self) -> pd.DataFrame:
        """The loss and the counterfactual MAE, before and after each feature is dropped."""
        details = self._of("retrain")
        records = [
            {"dropped": record["dropped"], "attribute": record["attribute"]}
            | {
                f"{name}_{when}": record[when][key].value
                for name, key in ((details["loss"], "loss"), ("mae", "mae"))
                for when in ("before", "after")
            }
            for record in details["records"]
        ]
        return pd.DataFrame(records).set_index(["dropped", "attribute"])

    def confusion(self, dropped: str) -> pd.DataFrame:
        """Each group's confusion matrix, before and after a feature is dropped. Positive is favourable."""
        records = [
            {"attribute": record["attribute"], "model": when, **group}
            for record in self._of("retrain")["records"]
            if record["dropped"] == dropped
            for when in ("before", "after")
            for group in record[when]["groups"]
        ]
        if not records:
            raise DataError(f"There are no groups of decisions for {dropped!r}. Name a classifier's feature.")
        return pd.DataFrame(records).set_index(["attribute", "model", "group"])

    def to_dict(self) -> dict[str, Any]:
        agreement = self.agreement
        return as_plain(
            {
                "format": FORMAT,
                "settings": self.settings,
                "rows": self.rows,
                "performance": self.performance,
                "features": [{"feature": name, **figures} for name, figures in self.figures.items()],
                "only_causal": self.only_causal,
                "agreement": {"methods": list(agreement), "spearman": agreement.to_numpy().tolist()},
                **self.details,
                "graph": self.graph.to_dict(),
                "notes": self.notes,
            }
        )

    def plot(self, kind: str = "impacts", ax: "Axes | None" = None, *, top: int = 20) -> "Axes":
        """Draw the `top` features.

        `kind` is "impacts", "effects", "double_swaps", "methods", "agreement", "stability", or after those
        methods "obscuring" or "retrain".
        """
        from causalfair.report.ranking_plots import plot_ranking

        return plot_ranking(self.to_dict(), kind, ax, top=top)

    def save(self, folder: PathLike) -> None:
        """Write ranking.json, ranking.csv and ranking.html."""
        from causalfair.data.writing import write_table
        from causalfair.report.ranking_page import ranking_page

        stored, table, page = (Path(folder, name) for name in FILES)
        content = self.to_dict()
        with replacing(table) as scratch:
            write_table(self.to_frame().reset_index(), scratch)
            write_texts({stored: to_json(content), page: ranking_page(content)})

    def _view(self) -> "View":
        from causalfair.report.ranking_views import ranking_view

        return ranking_view(self.to_dict())

    def _of(self, method: str) -> Any:
        if method not in self.details:
            raise DataError(f"This ranking was made without that method. Pass methods=[{method!r}].")
        return self.details[method]


def _flat(figures: Mapping[str, Any]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, figure in figures.items():
        if isinstance(figure, Interval):
            record |= figure.columns(name)
        else:
            record[name] = figure
    return record
