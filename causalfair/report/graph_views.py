"""A graph, and its check against data, as sentences and small tables."""

from typing import TYPE_CHECKING

import pandas as pd

from causalfair.errors import DataError
from causalfair.graph import CausalGraph
from causalfair.report.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.discovery.checks import GraphCheck

_SHOWN, _DRAWN = 8, 20


def graph_view(graph: CausalGraph) -> View:
    known = graph.evidence
    origin = "as stated" if known is None else f"from {known.rows:,} rows"
    parts: list[str | pd.DataFrame] = [
        *graph.remarks(),
        f"{len(graph.edges)} edges among {len(graph.order)} columns, {origin}. "
        f"Causal order: {', '.join(graph.order)}.",
    ]
    if known and known.confounders and not known.assumed:
        parts.append(f"Confounders: {', '.join(known.confounders)}.")
    table = pd.DataFrame({"Edge": [*map(" -> ".join, graph.edges), *map(" <-> ".join, graph.hidden)]})
    if known and known.stability:
        table["Stability"] = pd.Series([f"{known.support(edge):.0%}" for edge in graph.edges], dtype=object)
    if known and known.undecided:
        table["Direction"] = pd.Series(
            ["open" * (edge in known.undecided) for edge in graph.edges], dtype=object
        )
    if len(table):
        parts.append(table.fillna(""))
    if known and known.undecided:
        parts.append(
            "The data leave some directions open. If you know them, say so with tiers= (--tier) or "
            "required= (--require)."
        )
    return View(parts)


def check_view(check: "GraphCheck") -> View:
    rejected, count = check.rejected, len(check.independences)
    parts: list[str | pd.DataFrame] = [
        f"The data ({check.rows:,} rows) reject {len(rejected)} of the {count} independences implied."
        if count
        else "The graph implies no independence, so the data cannot contradict it."
    ]
    if rejected:
        parts.append(
            pd.DataFrame(
                {
                    "Not independent": f"{claim.first} and {claim.second}",
                    "Given": ", ".join(claim.given),
                    "Strength": f"{claim.strength:.2f}",
                    "p-value": f"{claim.p_value:.1g}" if claim.p_value > 1e-6 else "<1e-06",
                }
                for claim in rejected[:_SHOWN]
            )
        )
    if len(rejected) > _SHOWN:
        parts.append(f"And {len(rejected) - _SHOWN} weaker ones.")
    if check.suggested:
        more = f" and {len(check.suggested) - _SHOWN} more" * (len(check.suggested) > _SHOWN)
        edges = ", ".join(map(" -> ".join, check.suggested[:_SHOWN]))
        parts.append(f"Suggested edges: {edges}{more}. Their direction is a guess.")
    return View([*parts, *map(str, filter(None, (check.falsification, *check.identifications)))])


def plot_check(check: "GraphCheck", ax: "Axes | None" = None) -> "Axes":
    from causalfair.evaluation.intervals import Interval
    from causalfair.report import style
    from causalfair.report.interval_plot import Line, plot_lines

    if not check.independences:
        raise DataError("The graph implies no independence, so there is nothing to draw.")
    lines = [
        Line(
            f"{claim.first} and {claim.second}",
            Interval(*[claim.strength] * 3),
            style.RED if claim.rejected else style.GREY,
            not claim.rejected,
        )
        for claim in check.independences[:_DRAWN]
    ]
    cut = f" ({len(lines)} of {len(check.independences)})" * (len(check.independences) > _DRAWN)
    with style.styled():
        xlabel = "strength of the dependence left; hollow: within chance"
        ax = plot_lines(lines, ax, f"Pairs that the graph calls independent{cut}", xlabel)
        ax.set_xlim(left=0)
    return ax
