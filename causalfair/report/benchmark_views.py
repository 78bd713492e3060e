"""A benchmark run as tables and Pareto plots."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causalfair.errors import DataError, suggest
from causalfair.mitigation.benchmark.entrants import ORACLE
from causalfair.mitigation.benchmark.result import POOLED, Benchmark
from causalfair.mitigation.benchmark.tasks import REAL
from causalfair.mitigation.pareto import on_front
from causalfair.report.pareto import Point, axis_label, draw_points, legend_beside
from causalfair.report.style import new_axes, styled
from causalfair.report.views import View

_COLUMNS = {"tce": "abs_tce", "mae": "mae"}
_PANELS_ACROSS = 4


def benchmark_view(run: Benchmark) -> View:
    parts: list[str | pd.DataFrame] = [*run.notes]
    for case, methods in run.summary().groupby("case", sort=False):
        sets = int(methods["sets"].max())
        about = (
            f"{case}, White against Black: {sets} folds, on twins from an SCM of each test fold."
            if case in REAL
            else f"Case studies: {sets} data set{'s' * (sets > 1)}, on true twins."
        )
        parts += [about, pd.DataFrame([_row(method, figures) for (_, method), figures in methods.iterrows()])]
    return View([*parts, "On front: the share of data sets in which no method has a lower |TCE| and 1-AUC."])


def _row(method: str, figures: pd.Series) -> dict[str, str]:
    return {
        "method": method,
        "|TCE|": f"{figures['abs_tce']:.3f}",
        "MAE": f"{figures['mae']:.3f}",
        "1-AUC": f"{figures['one_minus_auc']:.3f}",
        "minus oracle": f"{figures['shift']:+z.3f} ± {figures['spread']:.3f}",
        "on front": "" if method == ORACLE else f"{figures['front']:.0%}",
    }


@styled()
def plot_benchmark(run: Benchmark, figure: str, case: str | None, ax: Axes | None) -> Axes:
    summary = run.summary(by_case=case not in (None, POOLED))
    cases = list(summary.index.unique("case"))
    if (case := case or cases[0]) not in cases:
        raise DataError(f"This run has no case {case!r}. {suggest(case, cases)}")
    ax = new_axes(ax, 8, 4.4)
    legend_beside(ax, _draw(summary, case, figure, ax))
    return ax


@styled()
def benchmark_figure(run: Benchmark, figure: str) -> Figure:
    """A panel for each case."""
    summary = run.summary(by_case=True)
    cases = list(summary.index.unique("case"))
    across, down = min(len(cases), _PANELS_ACROSS), -(-len(cases) // _PANELS_ACROSS)
    picture = Figure(figsize=(3.2 * across + 2.2, max(3.1 * down, 4)), layout="constrained")
    for place, case in enumerate(cases, start=1):
        handles = _draw(summary, case, figure, picture.add_subplot(down, across, place))
    legend_beside(picture, handles)
    return picture


def _draw(summary: pd.DataFrame, case: str, figure: str, ax: Axes) -> list[Line2D]:
    ax.set(xlabel=axis_label(figure), ylabel="error (1-AUC)")
    ax.set_title(case.replace("_", " ").capitalize())
    places = summary.loc[case, [_COLUMNS[figure], "one_minus_auc"]]
    rivals = places.drop(index=ORACLE)
    front = dict(zip(rivals.index, on_front(rivals.to_numpy()), strict=True))
    points = [
        Point(method, unfairness, error, front.get(method, False), hollow=method == ORACLE)
        for method, (unfairness, error) in places.iterrows()
    ]
    return draw_points(ax, points, list(summary.index.unique("method")))
