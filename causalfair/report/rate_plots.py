"""Group rates as a picture."""

from matplotlib.axes import Axes

from causalfair.evaluation.group_rates import GroupRates
from causalfair.evaluation.rate_table import FOUR_FIFTHS
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.style import BLUE, GREY, RED, styled


@styled()
def plot_rates(rates: GroupRates, rate: str = "impact_ratio", ax: Axes | None = None) -> Axes:
    ratios, lines = rate == "impact_ratio", []
    for table in rates.tables:
        lines.append(Line(table.attribute))
        for group in table.groups:
            found = (
                table.impact_ratio(group, rates.confidence)
                if ratios
                else table.rate(group, rate, rates.confidence)
            )
            color = RED if ratios and found.value < FOUR_FIFTHS else BLUE
            note = "benchmark" if ratios and group == table.benchmark and found.value == 1 else ""
            lines.append(Line(str(group), found, color, group in table.small, note))
    name = rate.replace("_", " ")
    key = ("; dashed: four fifths" if ratios else "") + (
        "; hollow: under 2% of people" if any(table.small for table in rates.tables) else ""
    )
    ax = plot_lines(lines, ax, f"{name.capitalize()} by group", f"{100 * rates.confidence:g}% intervals{key}")
    if ratios:
        ax.axvline(FOUR_FIFTHS, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set_xlim(left=-0.01 * ax.get_xlim()[1])
    return ax
