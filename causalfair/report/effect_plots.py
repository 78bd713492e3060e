"""Plots of an audit's effects."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from causalfair.auditing import AuditResult
from causalfair.errors import DataError, suggest
from causalfair.evaluation.effects import FIGURES, Effect
from causalfair.evaluation.intervals import Interval
from causalfair.report import style
from causalfair.report.audit_views import MOST_PARTS, comparison_label, doubted, split_parts

_AXIS_LABELS = {
    "tce": "total causal effect: mean change in score, from reference to group",
    "mae": "counterfactual MAE: mean size of the change in score",
    "flip_rate": "share of decisions that differ",
}
_LOOKS = {"swap": ("swap", style.SWAP, "s"), "scm": ("twin", style.TWIN, "o")}


def effects_size(result: AuditResult) -> tuple[float, float]:
    return 7.5, 1.5 + 0.22 * len(result.effects)


@style.styled()
def plot_effects(result: AuditResult, figure: str = "tce", ax: Axes | None = None) -> Axes:
    if figure not in FIGURES:
        raise DataError(f"There is no figure {figure!r}. {suggest(figure, FIGURES)}")
    ax = style.new_axes(ax, *effects_size(result))
    failed = doubted(result) & {effect.comparison for effect in result.effects}
    for offset, (method, (name, colour, marker)) in zip((-0.16, 0.16), _LOOKS.items(), strict=True):
        effects = [effect for effect in result.effects if effect.method == method]
        for row, effect in enumerate(effects):
            hollow = method == "scm" and effect.comparison in failed
            _dot(ax, getattr(effect, figure).interval(), row + offset, colour, marker, hollow)
        ax.plot([], [], marker, color=colour, label=name)
    if failed:
        ax.plot([], [], "o", color=style.TWIN, markerfacecolor="white", label="twin, not trusted")
    ax.set_yticks(range(len(effects)), [comparison_label(effect.comparison) for effect in effects])
    _finish(ax, len(effects), _AXIS_LABELS[figure])
    if figure == "flip_rate":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0.2, handletextpad=0.1)
    return ax


@style.styled()
def plot_changes(twin: Effect, swap: Effect, ax: Axes | None = None) -> Axes:
    if math.isnan(twin.mae.value):
        raise DataError("People's changes are not identified under this graph, so there is nothing to draw.")
    ax = style.new_axes(ax, 7.5, 3.4)
    filled = [0.0]
    for effect in (swap, twin):
        name, colour, _ = _LOOKS[effect.method]
        shares, edges = effect.histogram["shares"], effect.histogram["edges"]
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.3)
        ax.stairs(shares, edges, color=colour, linewidth=1.6, label=f"{name}: mean {effect.tce.value:z.3g}")
        filled += [edge for i, share in enumerate(shares) if share > 5e-4 for edge in edges[i : i + 2]]
    margin = edges[1] - edges[0]
    ax.set_xlim(min(filled) - margin, max(filled) + margin)
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(f"a person's score as {twin.group}, less their score as {twin.reference}")
    ax.set_ylabel("share of people")
    ax.set_title(f"Swap against twin: {twin.attribute}")
    ax.legend()
    return ax


def split_size(split: Mapping[str, Any]) -> tuple[float, float]:
    return 7.5, 1.6 + 0.27 * (min(len(split["mediators"]), MOST_PARTS) + 2)


@style.styled()
def plot_split(split: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    ax = style.new_axes(ax, *split_size(split))
    parts = split_parts(split)
    rest = parts[MOST_PARTS:]
    bars = [("whole TCE", Interval.read(split["tce"]), style.INK)]
    bars += [
        (name, part, style.SWAP if name == "direct" else style.TWIN) for name, part in parts[:MOST_PARTS]
    ]
    if rest:
        bars.append((f"{len(rest)} others", Interval(*[sum(part.value for _, part in rest)] * 3), style.TWIN))
    if split["allowed"]:
        bars.append(("allowed (not in the TCE)", Interval.read(split["allowed"]), style.GREEN))
    for row, (_, part, colour) in enumerate(bars):
        ax.barh(row, part.value, 0.62, color=colour, alpha=0.8)
        ax.plot([part.low, part.high], [row, row], color=style.GREY if row == 0 else style.INK, linewidth=1.2)
    ax.set_yticks(range(len(bars)), [name for name, _, _ in bars])
    _finish(ax, len(bars), "mean change in score, with its 95% interval")
    ax.set_title(f"What carries the effect: {split['group']} against {split['reference']}")
    return ax


def _dot(ax: Axes, figure: Interval, row: float, colour: str, marker: str, hollow: bool) -> None:
    if math.isnan(figure.value):
        ax.text(0.5, row, "not identified", color=colour, va="center", transform=ax.get_yaxis_transform())
        return
    ax.plot([figure.low, figure.high], [row, row], color=colour, linewidth=1.6)
    ax.plot(figure.value, row, marker, color=colour, markerfacecolor="white" if hollow else colour)


def _finish(ax: Axes, rows: int, label: str) -> None:
    ax.axvline(0, color=style.GREY, linewidth=0.8, zorder=0)
    ax.set_ylim(rows - 0.4, -0.6)
    ax.set_xlabel(label)
    ax.use_sticky_edges = False
    ax.grid(axis="x", color="#E6E8EB")
    ax.set_axisbelow(True)
