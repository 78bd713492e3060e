"""A model's decision boundary in two features, with the way from people to their swaps and twins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, take
from causalfair.data.inference import require_columns
from causalfair.errors import DataError
from causalfair.evaluation.ranking.across import graph_for, other_values
from causalfair.evaluation.ranking.causes import fit_scm, twins_of
from causalfair.evaluation.ranking.result import FORMAT, as_plain
from causalfair.evaluation.ranking.study import Sample, Study
from causalfair.graph import GraphLike
from causalfair.names import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS, _COSTLY_STEPS = 30, 6
_MOST_CATEGORIES = 30


@dataclass(frozen=True, eq=False, repr=False)
class Boundary:
    """Scores on a grid of two features, and some people with their swaps and twins. It holds their values.

    `surfaces` has the mean score of those people at each point, as they are and once swapped. An axis has
    its `grid`, and for categories their `labels`; a person's place on it is then a place among those.
    """

    attribute: str
    group: str
    value: str
    threshold: float | None
    axes: Mapping[str, Mapping[str, Any]]
    surfaces: Mapping[str, np.ndarray]
    people: pd.DataFrame
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each person shown: `x`, `y` and `score`, and the same after `swap_` and `twin_`."""
        return self.people.copy()

    def to_dict(self) -> dict[str, Any]:
        content = {name: getattr(self, name) for name in ("attribute", "group", "value", "threshold", "axes")}
        surfaces = {name: scores.tolist() for name, scores in self.surfaces.items()}
        people = self.people.to_dict("list")
        return as_plain(
            {"format": FORMAT, **content, "surfaces": surfaces, "people": people, "notes": self.notes}
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from causalfair.report.boundary import plot_boundary

        return plot_boundary(self.to_dict(), ax)

    def __repr__(self) -> str:
        return (
            f"<Boundary in {self.axes['x']['name']} and {self.axes['y']['name']}: {len(self.people)} people>"
        )

    def _repr_html_(self) -> str:
        from causalfair.report.boundary import boundary_picture

        return boundary_picture(self.to_dict())


def decision_boundary(
    model: Any,
    data: pd.DataFrame,
    x: str,
    y: str,
    protected: str,
    *,
    group: Any = None,
    value: Any = None,
    people: int = 30,
    target: str | None = None,
    favorable: Any = None,
    graph: GraphLike | None = None,
    tiers: Iterable[str | Iterable[str]] | None = None,
    confounders: Names | None = None,
    threshold: float | None = None,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> Boundary:
    """Show where a model's decision changes in two features, and where swaps and twins take people.

    A swap moves a person only if `protected` is an axis; otherwise it moves the boundary. A twin moves
    along every feature that `protected` causes.

    Parameters
    ----------
    model, data, target, favorable, graph, tiers, confounders, types, random_state
        As for `rank_features`.
    x, y
        The two features: numbers or categories.
    protected
        The column to change.
    group, value
        The people shown belong to `group`, and get `value`: by default the second largest group, and the
        largest other one. For a number, `group` picks the half that holds it.
    people
        How many to show, drawn at random.
    threshold
        The least score of a favourable decision. Default: a classifier's own, or else 0.5.

    Examples
    --------
    >>> import causalfair as cf
    >>> world = cf.datasets.make_world("linear", 500)
    >>> decision_boundary(world.score, world.data, "x1", "x2", "attribute", target="y", graph=world.graph)
    <Boundary in x1 and x2: 30 people>
    """
    study = Study.of(model, data, target, favorable, types, random_state)
    _check_axes(study, x, y, people)
    threshold = study.threshold(threshold)
    found, notes = graph_for(study, protected, graph, tiers, confounders)
    sample, side, swap = _choose(study, protected, group, value, (x, y), people)
    twin = twins_of(fit_scm(study, found, [protected]), sample, swap)[0]
    changes = {"": {}, "swap_": swap, "twin_": twin}
    scores = sample.score(list(changes.values()))
    table = {f"{prefix}score": one for prefix, one in zip(changes, scores, strict=True)}
    grids, axes = {}, {}
    for axis, name in (("x", x), ("y", y)):
        shown = {prefix + axis: one.get(name, sample.rows[name]) for prefix, one in changes.items()}
        grids[name], axes[axis], places = _axis(study, name, shown)
        table |= places
    among = sample.at[: 5 if study.scorer.costly else None]
    surfaces = {"own": _surface(study, among, grids, {})}
    if protected not in grids:
        surfaces["swapped"] = _surface(study, among, grids, {protected: swap[protected][: len(among)]})
    return Boundary(
        attribute=protected,
        group=study.sides[protected].label(side),
        value=study.sides[protected].name(swap[protected][0]),
        threshold=threshold,
        axes=axes,
        surfaces=surfaces,
        people=pd.DataFrame(table, study.data.index[sample.at]),
        notes=(*notes, *study.notes),
    )


def _check_axes(study: Study, x: str, y: str, people: int) -> None:
    require_columns(study.data[study.features], [x, y], "an axis")
    if x == y:
        raise DataError(f"Both axes are {x!r}. Choose two features.")
    if people < 1:
        raise DataError(f"people must be at least 1, not {people}.")
    for column in (study.columns[x], study.columns[y]):
        values = study.rows[column.name]
        distinct = len(np.unique(values[~np.isnan(values)]))
        if column.inert or distinct < 2 or (column.levels and distinct > _MOST_CATEGORIES):
            raise DataError(
                f"Column {column.name!r} cannot be an axis. Choose one of numbers, or of 2 to "
                f"{_MOST_CATEGORIES} categories."
            )


def _choose(
    study: Study, protected: str, group: Any, value: Any, axes: tuple[str, str], people: int
) -> tuple[Sample, int, Encoded]:
    """The people to show, their group's number among the attribute's sides, and their swap."""
    sides, (x, y) = study.sides[protected], axes
    usual = sides.pool[[sides.starts[np.diff(sides.starts).argmax()]]]
    side = int(sides.side(other_values(study, protected, usual, group))[0])
    rows = take(study.rows, study.candidates)
    eligible = (sides.side(rows[protected]) == side) & ~np.isnan(rows[x] + rows[y])
    if not eligible.any():
        raise DataError(f"Nobody in that group has both {x!r} and {y!r}. Choose other features.")
    sample = Sample(study, study.candidates[eligible][:people])
    swap = {protected: other_values(study, protected, sample.rows[protected], value)}
    if not sides.halved and sides.side(swap[protected])[0] == side:
        raise DataError(f"These people's {protected!r} already is {value!r}. Give another group or value.")
    return sample, side, swap


def _axis(study: Study, name: str, shown: Encoded) -> tuple[np.ndarray, dict[str, Any], Encoded]:
    """A feature's grid in codes, its description, and the places on it of the values `shown`."""
    column, steps = study.columns[name], _COSTLY_STEPS if study.scorer.costly else _STEPS
    grid = _grid(column, study.rows[name], np.concatenate(list(shown.values())), steps)
    labels = [str(column.levels[int(code)]) for code in grid] if column.levels else []
    ticks = np.arange(len(labels)) if labels else grid
    places = {key: np.interp(codes, grid, ticks) if labels else codes for key, codes in shown.items()}
    return grid, {"name": name, "grid": ticks.tolist(), "labels": labels}, places


def _grid(column: Column, values: np.ndarray, shown: np.ndarray, steps: int) -> np.ndarray:
    """The categories, or numbers over most of the column's range and all of the people shown."""
    distinct = np.unique(values[~np.isnan(values)])
    if column.levels or len(distinct) <= steps:
        return distinct
    ends = np.r_[np.nanquantile(values, [0.01, 0.99]), shown]
    ends = ends if np.nanmax(ends) > np.nanmin(ends) else distinct
    grid = np.linspace(np.nanmin(ends), np.nanmax(ends), steps)
    return np.unique(grid.round()) if (distinct % 1 == 0).all() else grid


def _surface(study: Study, at: np.ndarray, grids: Encoded, change: Encoded) -> np.ndarray:
    """The people's mean score at each point of the grid; a row for each y."""
    points = dict(zip(grids, np.meshgrid(*grids.values()), strict=True))
    shape = next(iter(points.values())).shape
    placed = {name: np.repeat(values.ravel(), len(at)) for name, values in points.items()}
    changed = {name: np.tile(values, np.prod(shape)) for name, values in change.items()}
    scores = study.send(np.tile(at, np.prod(shape)), changed | placed)
    return np.ma.masked_invalid(scores.reshape(*shape, len(at))).mean(axis=2).filled(np.nan)
