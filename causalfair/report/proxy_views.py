"""A proxy scan as text, tables and a picture."""

from typing import TYPE_CHECKING

import pandas as pd

from causalfair.errors import listed
from causalfair.evaluation.proxies import Proxy, ProxyScan
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.style import BLUE, GREY, ORANGE, styled
from causalfair.report.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def proxies_view(scan: ProxyScan, top: int = 10) -> View:
    parts: list[str | pd.DataFrame] = [
        "How well features tell a group from everyone else, on held-out rows. An AUC of 0.5 is chance and 1 "
        f"is certainty. Brackets hold {100 * scan.confidence:g}% intervals."
    ]
    for attribute, unknown in scan.unknown.items():
        if shown := _shown(scan, attribute, top):
            columns = [f"proxy for {attribute}", "group", "AUC", "pair adds", "above chance"]
            parts.append(pd.DataFrame(map(_row, shown), columns=columns))
        if scan.too_small[attribute]:
            parts.append(f"Groups of {attribute} too small to scan: {listed(scan.too_small[attribute])}.")
        if unknown:
            parts.append(f"People of unknown {attribute}, left out: {unknown:,}.")
    if scan.unread:
        parts.append(f"Not scanned: {listed(scan.unread)}. Names and free text are often proxies.")
    return View(parts)


@styled()
def plot_proxies(scan: ProxyScan, top: int = 10, ax: "Axes | None" = None) -> "Axes":
    lines = []
    for attribute in scan.unknown:
        several = len({proxy.group for proxy in scan.proxies if proxy.attribute == attribute}) > 1
        lines.append(Line(attribute))
        for proxy in _shown(scan, attribute, top):
            note = f"{proxy.auc.value:.2f}  {str(proxy.group)[:20]}" if several else ""
            color = BLUE if proxy.gain is None else ORANGE
            lines.append(Line(" + ".join(proxy.features), proxy.auc, color, not proxy.found, note))
    xlabel = f"held-out AUC, {100 * scan.confidence:g}% intervals; hollow: within chance"
    ax = plot_lines(lines, ax, "Features and pairs that give the attribute away", xlabel)
    ax.axvline(0.5, color=GREY, linewidth=1, zorder=0)
    ax.set_xlim(right=1.01)
    return ax


def _shown(scan: ProxyScan, attribute: str, top: int) -> list[Proxy]:
    """The top features; the pairs that tell most; and those that add most to their better feature."""
    pairs = scan.strongest(attribute, 2)
    adding = sorted((pair for pair in pairs if pair.found), key=lambda pair: -(pair.gain or 0))[:3]
    return scan.strongest(attribute)[:top] + [pair for pair in pairs if pair in pairs[:2] + adding]


def _row(proxy: Proxy) -> list[str]:
    gain = "" if proxy.gain is None else f"{proxy.gain:+z.3f}"
    return [
        " + ".join(proxy.features),
        str(proxy.group),
        str(proxy.auc),
        gain,
        "yes" if proxy.found else "no",
    ]
