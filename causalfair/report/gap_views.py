"""A decomposed gap as text, tables and a picture."""

import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from causalfair.evaluation.decomposition import PARTS, Decomposition
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.style import BLUE, GREY, INK, styled
from causalfair.report.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEANINGS = {
    "gap": "the three parts together",
    "direct": "left at equal confounders and mediators",
    "indirect": "through the mediators",
    "spurious": "through the confounders",
}
_LEFT_OUT = {
    "unknown_group": "of unknown group",
    "other_groups": "of other groups",
    "unknown_outcome": "with no outcome",
}


def decomposition_view(split: Decomposition) -> View:
    spec, rows = _spec(split), []
    for part in PARTS:
        found = getattr(split, part)
        shown = format(found, spec)
        if part in split.unidentified:
            shown = f"not identified [{found.low:z{spec}}, {found.high:z{spec}}]"
        rows.append((part, shown, _MEANINGS[part]))
    left = [f"{split.rows[key]:,} {words}" for key, words in _LEFT_OUT.items() if split.rows[key]]
    return View(
        [
            *split.notes,
            f"{_title(split)} ({split.rows['group']:,} and {split.rows['reference']:,} rows)."
            + (f" Rows left out: {', '.join(left)}." if left else ""),
            pd.DataFrame(
                rows, columns=["part", f"estimate [{100 * split.confidence:g}% interval]", "meaning"]
            ),
            f"Confounders: {', '.join(split.confounders) or 'none'}. "
            f"Mediators: {', '.join(split.mediators) or 'none'}. "
            "The parts are causal only if no confounder is missing.",
        ]
    )


@styled()
def plot_decomposition(split: Decomposition, ax: "Axes | None" = None) -> "Axes":
    lines = [
        Line(part, getattr(split, part), GREY, True, "not identified")
        if part in split.unidentified
        else Line(part, getattr(split, part), INK if part == "gap" else BLUE)
        for part in PARTS
    ]
    xlabel = f"difference, with {100 * split.confidence:g}% intervals"
    ax = plot_lines(lines, ax, textwrap.fill(_title(split), 80), xlabel, _spec(split))
    ax.axvline(0, color=GREY, linewidth=1, zorder=0)
    return ax


def _title(split: Decomposition) -> str:
    return f"Gap in the {split.outcome}: {split.attribute} {split.group} against {split.reference}"


def _spec(split: Decomposition) -> str:
    """Enough decimals to show the gap's uncertainty."""
    width = split.gap.high - split.gap.low
    return f",.{next((places for places in range(10) if width * 10**places >= 10), 3)}f"
