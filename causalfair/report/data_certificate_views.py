"""The data certificate as text, tables and a picture."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from causalfair.certificate.data_certificate import DataCertificate, Finding
from causalfair.errors import listed
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.style import BLUE, GREY, INK, RED, styled
from causalfair.report.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPENINGS = {
    "certified": "Certified: no tested adversary could recover the attribute well enough for a rule built on "
    "these features to have an impact ratio under {ratio:g}.",
    "violated": "Violated: a rule built on these features can have an impact ratio under {ratio:g}. This "
    "does not say that any given model has.",
    "inconclusive": "Inconclusive: an impact ratio under {ratio:g} could be neither ruled out nor shown.",
}


def data_certificate_view(certificate: DataCertificate) -> View:
    findings = certificate.findings
    parts: list[str | pd.DataFrame] = [
        _OPENINGS[certificate.verdict].format(ratio=certificate.impact_ratio),
        pd.DataFrame(map(_row, findings)),
        *(f"{_name(finding)}: {finding.reason}" for finding in findings),
        "The balanced error is that of the best classifier at guessing the group on held-out rows; 0.5 is "
        f"chance. Brackets hold {100 * certificate.confidence:g}% intervals. "
        f"Features tested: {listed(certificate.features, 20) or 'none'}.",
    ]
    if certificate.unread:
        parts.append(f"Not tested: {listed(certificate.unread)}.")
    unknown = certificate.unknown
    return View(parts + [f"People of unknown {name}, left out: {n:,}." for name, n in unknown.items() if n])


@styled()
def plot_data_certificate(certificate: DataCertificate, ax: "Axes | None" = None) -> "Axes":
    lines, marks = [], []
    for finding in certificate.findings:
        lines.append(Line(_name(finding)))
        shown = finding.adversaries or {"not tested": finding.ber}
        marks.append((finding.needed_ber, len(lines) - 0.5, len(lines) + len(shown) - 0.5))
        lines += [
            Line(name, ber, BLUE if ber.low >= finding.needed_ber else RED) for name, ber in shown.items()
        ]
    xlabel = "balanced error (0.5 is chance); dashed: the least for a certificate"
    ax = plot_lines(
        lines, ax, f"Can the attribute be recovered? Verdict: {certificate.verdict}", xlabel, ".3f"
    )
    ax.axvline(0.5, color=GREY, linewidth=1, zorder=0)
    ax.vlines(*zip(*marks, strict=True), color=INK, linestyle="--", linewidth=1)
    return ax


def _name(finding: Finding) -> str:
    return f"{finding.attribute} {finding.group} against {finding.reference}"


def _row(finding: Finding) -> dict[str, str]:
    def shown(ratio: float) -> str:
        return "" if math.isnan(ratio) else f"{ratio:.3f}"

    return {
        "group": f"{finding.attribute}: {finding.group}",
        "verdict": finding.verdict,
        "balanced error": str(finding.ber),
        "needed": shown(finding.needed_ber),
        "ratio assured": shown(finding.guaranteed_ratio),
        "ratio in target": shown(finding.observed_ratio),
    }
