"""Labelled estimates with their intervals, one to a line."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from causalfair.evaluation.intervals import Interval
from causalfair.report.style import BLUE, GREY, INK, new_axes, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 48


class Line(NamedTuple):
    """A line with no interval is a heading. `note` stands at the right, in place of the value."""

    label: str
    interval: Interval | None = None
    color: str = BLUE
    hollow: bool = False
    note: str = ""


def plot_lines(
    lines: Sequence[Line], ax: "Axes | None", title: str, xlabel: str, spec: str = ".2f"
) -> "Axes":
    """Draw the lines from the top down. Call it inside `styled()`."""
    ax = new_axes(ax, 8, 1.3 + 0.27 * len(lines))
    for place, (_, interval, color, hollow, note) in enumerate(lines):
        if interval is None:
            continue
        if math.isfinite(interval.value):
            ends = [end if math.isfinite(end) else interval.value for end in (interval.low, interval.high)]
            ax.plot(ends, [place, place], color=color, linewidth=2, solid_capstyle="butt")
            ax.plot(interval.value, place, "o", color=color, markerfacecolor="white" if hollow else color)
        text = note or ("undefined" if math.isnan(interval.value) else f"{interval.value:z{spec}}")
        ax.text(1.02, place, text, transform=ax.get_yaxis_transform(), va="center", color=INK, fontsize=9)
    labels = [shortened(line.label, _LONGEST_LABEL) for line in lines]
    ax.set_yticks(range(len(lines)), labels, parse_math=False)
    for label, line in zip(ax.get_yticklabels(), lines, strict=True):
        label.set_fontweight("bold" if line.interval is None else "normal")
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color=GREY, alpha=0.15)
    ax.set(ylim=(len(lines) - 0.4, -0.6), title=title, xlabel=xlabel)
    return ax
