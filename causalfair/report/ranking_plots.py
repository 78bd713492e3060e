"""A ranking's pictures, from `Ranking.to_dict()`, on any axes."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from causalfair.errors import DataError, suggest
from causalfair.evaluation.intervals import Interval
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.ranking_views import LABELS, Stored, interval_of, measure_of, spec_for
from causalfair.report.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    SWAP,
    TWIN,
    new_axes,
    shortened,
    styled,
)

_CYCLE = (BLUE, ORANGE, GREEN, RED, SKY, PURPLE)


def plot_kinds(ranking: Stored) -> list[str]:
    """The pictures that this ranking has the figures for."""
    return [kind for kind in _PLOTS if kind not in ("obscuring", "retrain") or kind in ranking]


def plot_size(ranking: Stored, kind: str = "impacts", top: int = 20) -> tuple[float, float]:
    """A width and a height, in inches, that suit the picture."""
    methods = len(ranking["agreement"]["methods"])
    lines = {"stability": len(ranking["stability"]), "agreement": methods + 2, "obscuring": 9}
    return 8, 1.7 + 0.3 * lines.get(kind, len(ranking["features"][:top]))


@styled()
def plot_ranking(ranking: Stored, kind: str = "impacts", ax: Axes | None = None, *, top: int = 20) -> Axes:
    if kind not in _PLOTS:
        raise DataError(f"There is no plot {kind!r}. {suggest(kind, _PLOTS)}")
    if kind not in plot_kinds(ranking):
        raise DataError(f"This ranking was made without that method. Pass methods=[{kind!r}].")
    if top < 1:
        raise DataError(f"top must be at least 1, not {top}.")
    ax = new_axes(ax, *plot_size(ranking, kind, top))
    _PLOTS[kind](ranking, ranking["features"][:top], ax)
    return ax


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def legend_above(ax: Axes, title: str, handles: Sequence | None = None) -> None:
    """A legend in one line under the title, where it covers nothing."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    spacing = {"borderpad": 0, "borderaxespad": 0.2, "handletextpad": 0.4, "columnspacing": 1.2}
    ax.legend(
        handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=len(handles), fontsize=9, **spacing
    )
    ax.set_title(title, pad=22, parse_math=False)


def _bars(ax: Axes, series: dict[str, tuple[str, list[Interval]]]) -> None:
    """Bars side by side in each row, with their intervals."""
    height = 0.8 / len(series)
    for number, (label, (color, intervals)) in enumerate(series.items()):
        places = np.arange(len(intervals)) - 0.4 + height * (number + 0.5)
        ax.barh(places, [one.value for one in intervals], height, color=color, label=label)
        ax.hlines(places, [one.low for one in intervals], [one.high for one in intervals], INK, linewidth=1)


def _column(features: list[Stored], name: str) -> list[Interval]:
    return [interval_of(one[name]) for one in features]


def _names(features: list[Stored]) -> list[str]:
    return [shortened(one["feature"]) for one in features]


def _confidence(ranking: Stored) -> str:
    return f"{100 * ranking['settings']['confidence']:g}% intervals"


def _impacts(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    total, direct = _column(features, "total"), _column(features, "direct")
    _bars(ax, {"total (twins)": (TWIN, total), "direct (swap)": (SWAP, direct)})
    ranged = [(place, one) for place, one in enumerate(features) if one["total_min"] != one["total_max"]]
    for number, (place, one) in enumerate(ranged):
        ends, label = [one["total_min"], one["total_max"]], None if number else "total in other graphs"
        ax.plot(ends, [place - 0.36] * 2, "v:", color=PURPLE, markersize=4, linewidth=1.2, label=label)
    label_rows(ax, _names(features))
    for tick, one in zip(ax.get_yticklabels(), features, strict=True):
        tick.set_fontweight("bold" if one["feature"] in ranking["only_causal"] else "normal")
    bold = "; bold: found only by twins" if ranking["only_causal"] else ""
    ax.set(xlabel=f"{measure_of(ranking)}, {_confidence(ranking)}{bold}", xlim=(0, None))
    legend_above(ax, "How far each feature moves the score")


def _effects(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    lines = [
        Line(
            f"{shortened(one['feature'], 20)}: {one['comparison']}".removesuffix(": "),
            interval_of(one["tce"]),
        )
        for one in features
    ]
    spec = spec_for([one.value for one in _column(features, "tce")])
    plot_lines(
        lines, ax, "Total causal effect of each feature", f"change in score, {_confidence(ranking)}", spec
    )
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)


def _double_swaps(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    direct, indirect = _column(features, "natural_direct"), _column(features, "natural_indirect")
    _bars(ax, {"natural direct": (SWAP, direct), "natural indirect": (GREEN, indirect)})
    causes = [pair["feature"] for pair in ranking["double_swaps"]]
    label_rows(ax, [f"{shortened(one['feature'])} ({causes.count(one['feature'])})" for one in features])
    ax.set(
        xlabel=f"{measure_of(ranking)}, summed over the mediators (their number in brackets)", xlim=(0, None)
    )
    legend_above(ax, "The double swap")


def _heat(ax: Axes, shades: np.ndarray, texts: list[list[str]], methods: list[str], **colors: object) -> None:
    ax.imshow(shades, aspect="auto", vmax=1, **colors)  # type: ignore[arg-type]
    for (row, column), shade in np.ndenumerate(shades):
        color = "white" if abs(shade) > 0.6 else INK
        ax.text(column, row, texts[row][column], ha="center", va="center", color=color, fontsize=8)
    ax.set_xticks(range(len(methods)), [LABELS[name] for name in methods], rotation=30, ha="right")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _methods(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    methods = ranking["agreement"]["methods"]
    every = np.array([[one.value for one in _column(ranking["features"], name)] for name in methods]).T
    every = np.nan_to_num(every).clip(0)
    shades = (every / np.where(every.any(axis=0), every.max(axis=0), 1))[: len(features)]
    texts = [
        [str(1 + (every[:, j] > size).sum()) if size else "–" for j, size in enumerate(row)] for row in every
    ]
    _heat(ax, shades, texts, methods, cmap="Blues", vmin=0)
    label_rows(ax, _names(features))
    ax.set(title="Each method's rank", xlabel="darker: a larger figure; –: no influence")


def _agreement(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    methods, rho = ranking["agreement"]["methods"], np.array(ranking["agreement"]["spearman"], dtype=float)
    texts = [["" if np.isnan(one) else f"{one:z.2f}" for one in row] for row in rho]
    _heat(ax, rho, texts, methods, cmap="RdBu", vmin=-1)
    label_rows(ax, [LABELS[name] for name in methods])
    ax.set_title("Agreement between the methods (Spearman's ρ)")


def _stability(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    records = ranking["stability"]
    for name, color, marker in (("total", TWIN, "o"), ("direct", SWAP, "x")):
        ax.plot(
            np.array([one[name] for one in records], float),
            range(len(records)),
            marker,
            color=color,
            label=name,
        )
    names = {"divergence": "", "ratio": "swap ratio ", "resamples": "resamples, "}
    label_rows(ax, [names[one["across"]] + one["variant"] for one in records])
    ax.grid(axis="y", color=GREY, alpha=0.15)
    ax.set(xlabel="Spearman's ρ with the ranking shown", xlim=(min(ax.get_xlim()[0], 0), 1.02))
    legend_above(ax, "How stable the ranking is")


def _obscuring(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    details = ranking["obscuring"]
    largest = sorted(ranking["features"], key=lambda one: -(one["obscuring"]["value"] or 0))[: len(features)]
    shown = []
    for number, one in enumerate(largest):
        curve = [interval_of(point) for point in details["curves"][one["feature"]]]
        if number >= len(_CYCLE):
            ax.plot(details["amounts"], [point.value for point in curve], color=GREY, alpha=0.3, zorder=0)
            continue
        shown += ax.plot(
            details["amounts"], [point.value for point in curve], "o-", color=_CYCLE[number], markersize=3
        )
        ax.vlines(1 + 0.008 * (number + 1), curve[-1].low, curve[-1].high, _CYCLE[number], linewidth=1)
    legend = ax.legend(shown, _names(largest[: len(shown)]), loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.axhline(0, color=GREY, linewidth=1, zorder=0)
    ax.set(title="Indirect influence, as each feature is obscured", xticks=details["amounts"])
    ax.set(
        xlabel=f"amount λ; at the right, {_confidence(ranking)}", ylabel=f"rise in {LABELS[details['loss']]}"
    )


def _retrain(ranking: Stored, features: list[Stored], ax: Axes) -> None:
    names, details = [one["feature"] for one in features], ranking["retrain"]
    first = {record["dropped"]: record for record in reversed(details["records"])}
    records = [first[name] for name in names]
    for offset, key, color in ((-0.17, "mae", BLUE), (0.17, "loss", GREEN)):
        before, after = (
            [interval_of(one[when][key]).value for one in records] for when in ("before", "after")
        )
        places = np.arange(len(records)) + offset
        ax.hlines(places, before, after, color)
        ax.plot(before, places, "o", color=color, markerfacecolor="white", markersize=5)
        ax.plot(after, places, "o", color=color, markersize=5)
    own = all(one["attribute"] == one["dropped"] for one in details["records"])
    across = "the dropped feature" if own else shortened(records[0]["attribute"], 20)
    keys = {f"counterfactual MAE across {across}": BLUE, LABELS[details["loss"]]: GREEN}
    label_rows(ax, _names(features))
    ax.grid(axis="y", color=GREY, alpha=0.15)
    ax.set(xlabel="hollow: with the feature; filled: retrained without it", xlim=(0, None))
    handles = [Line2D([], [], color=color, marker="o", label=label) for label, color in keys.items()]
    legend_above(ax, "Drop and retrain", handles)


_PLOTS: dict[str, Callable[[Stored, list[Stored], Axes], None]] = {
    "impacts": _impacts,
    "effects": _effects,
    "double_swaps": _double_swaps,
    "methods": _methods,
    "agreement": _agreement,
    "stability": _stability,
    "obscuring": _obscuring,
    "retrain": _retrain,
}
