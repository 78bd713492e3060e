"""A certificate and its verification as sentences, tables and a picture."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causalfair.certificate.document import Certificate
from causalfair.certificate.findings import CERTIFIED, INCONCLUSIVE, VIOLATED, Finding
from causalfair.certificate.statements import (
    FIGURE_NAMES,
    NOT_COVERED,
    NOT_LEGAL,
    estimate_text,
    number_format,
)
from causalfair.certificate.verifying import SKIPPED, Verification
from causalfair.evaluation.intervals import Interval
from causalfair.report import style
from causalfair.report.audit_views import comparison_label
from causalfair.report.interval_plot import Line, plot_lines
from causalfair.report.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHORT_NAMES = {**FIGURE_NAMES, "mae": "MAE", "tce": "TCE", "impact_ratio": "impact ratio"}
_BASES = {"doubly_robust": ", doubly robust", "wasserstein": ", under any SCM"}
_STANDINGS = {CERTIFIED: "inside", VIOLATED: "outside", INCONCLUSIVE: "open"}
_DOUBTS = {
    "size": "too few people",
    "graphs": "graphs disagree",
    "unidentified": "not identified",
    "unreadable": "unread scores",
    "confounders": "confounders not named",
    "inert_inputs": "reads text",
    "contradiction": "graph contradicted",
    "overlap": "poor overlap",
    "realism": "twins not realistic",
    "impossible": "impossible twins",
    "agreement": "estimates disagree",
    "unknown_group": "groups unknown",
    "many_groups": "too many groups",
}
_MOST_DETAILS = 5
_MOST_ROWS = 12
_MOST_LINES = 30


def certificate_view(certificate: Certificate) -> View:
    content, findings = certificate.content, gravest(certificate.findings)
    shown = _top(findings, _MOST_ROWS)
    cut = f"These are the {len(shown)} gravest of {len(findings)} figures. The report has every comparison."
    return View(
        [
            f"{certificate.verdict.capitalize()}. {content['summary']}",
            *reasons(certificate),
            findings_table(shown),
            findings_key(certificate),
            *([cut] if len(shown) < len(findings) else []),
            f"{policy_sentence(certificate)} {ratio_sentence(certificate)}",
            f"{signature_sentence(certificate)} {NOT_LEGAL}",
        ]
    )


def reasons(certificate: Certificate) -> list[str]:
    """The certificate's reasons, the rows that would settle it, and whom it leaves out."""
    left_out = [line for line in certificate.content["assumptions"] if line.startswith(NOT_COVERED)]
    if not (needed := certificate.rows_needed):
        return [*certificate.reasons, *left_out]
    used, small = (
        certificate.audit.facts["rows"]["used"],
        any(f.doubt == "size" for f in certificate.findings),
    )
    advice = f"About {needed:,} audited rows would settle it, if the figures stay as they are"
    if small:
        advice = f"It would take at least {needed:,} audited rows, or fewer and larger groups"
    return [*certificate.reasons, f"{advice}. This audit had {used:,}.", *left_out]


def policy_sentence(certificate: Certificate) -> str:
    policy, regressor = certificate.policy, certificate.audit.facts["outcome"]["task"] == "regression"
    limits = [
        f"{SHORT_NAMES[name]} {'at least' if name == 'impact_ratio' else 'at most'} {limit:g}"
        + " standard deviations" * (regressor and name in ("mae", "tce"))
        + " in size" * (name == "tce")
        for name, limit in policy.limits.items()
    ]
    allowed = f" Allowed mediators: {', '.join(policy.allowed)}." if policy.allowed else ""
    return f"Policy: {'; '.join(limits)}; judged on {100 * policy.confidence:g}% intervals.{allowed}"


def ratio_sentence(certificate: Certificate) -> str:
    """A small change in a rare decision can be a large ratio, so the ratio stands beside every verdict."""
    ratio = certificate.audit.group_rates.lowest_ratio(certificate.policy.confidence)
    unjudged = "" if certificate.policy.impact_ratio else ", which this policy does not judge,"
    return f"The lowest impact ratio{unjudged} is {ratio:.2f}."


def signature_sentence(certificate: Certificate) -> str:
    signature = certificate.content["signature"]
    return f"It names the signing key {signature['key'][:16]}." if signature else "Not signed."


def gravest(findings: Sequence[Finding]) -> list[Finding]:
    """For each comparison, figure and basis, the set of people that comes out worst."""
    worst: dict[object, Finding] = {}
    for finding in findings:
        # The two groups furthest apart can be a usual comparison the other way round.
        key = (
            finding.attribute,
            frozenset((finding.group, finding.reference)),
            finding.figure,
            finding.basis,
        )
        worst[key] = max(worst.get(key, finding), finding, key=lambda each: tuple(np.round(each.gravity, 9)))
    return list(worst.values())


def findings_table(findings: Sequence[Finding]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Comparison": _comparison(finding),
            "Figure": _figure_name(finding),
            "Among": _among(finding),
            "Estimate": estimate_text(finding),
            "Limit": "±" * (finding.figure == "tce") + format(finding.limit, number_format(finding)),
            "Result": _standing(finding),
        }
        for finding in findings
    )


def findings_key(certificate: Certificate) -> str:
    return (
        "Each figure is judged among both groups' people and among the group's own, and the worse is "
        "shown. Its interval spans those of all the plausible graphs. Inside: all of it is within "
        "the limit. Outside: all of it is beyond, even once it is widened to allow for the "
        f"{certificate.content['comparisons']} comparisons made. Open: neither."
    )


def verification_view(verification: Verification) -> View:
    skipped = [check.name for check in verification.checks if check.status == SKIPPED]
    opening = "Not verified: the certificate does not match."
    if verification.ok:
        extent = f" (not checked: {', '.join(skipped)})" if skipped else ""
        opening = f"Verified{extent}. The certificate's verdict is: {verification.verdict}."
        if {"signature", "figures"} <= set(skipped):
            opening = (
                "The data match. Without the signer's public key or the model, the verdict was not checked."
            )
    rows = []
    for check in verification.checks:
        details = list(check.details[:_MOST_DETAILS])
        details += [f"And {len(check.details) - len(details)} more."] * (len(check.details) > len(details))
        rows += [(check.name, check.status, details[0]), *(("", "", detail) for detail in details[1:])]
    return View([opening, pd.DataFrame(rows, columns=["Check", "Result", "Detail"])])


def plot_certificate(certificate: Certificate, ax: "Axes | None" = None) -> "Axes":
    colours = {CERTIFIED: style.BLUE, VIOLATED: style.RED, INCONCLUSIVE: style.GREY}
    found = [finding for finding in gravest(certificate.findings) if finding.basis == "twins"]
    # Where the twins leave it open, the verdict may rest on a figure that needs none.
    broken = {finding.comparison for finding in found if finding.verdict == VIOLATED}
    found += [
        f for f in gravest(certificate.findings) if f.holds_without_twins and f.comparison not in broken
    ]
    shown = _top(found, _MOST_LINES)
    lines = []
    for comparison, name in {finding.comparison: _comparison(finding) for finding in shown}.items():
        lines.append(Line(name))
        for finding in (each for each in shown if each.comparison == comparison):
            # A bound from below is drawn up to its estimate.
            high = finding.value if finding.basis == "wasserstein" else finding.high
            ends = [abs(end) / finding.limit for end in (finding.low, high)]
            least = 0 if finding.low < 0 < finding.high else min(ends)
            size, open_ = Interval(abs(finding.value) / finding.limit, least, max(ends)), bool(finding.doubt)
            lines.append(
                Line(_figure_name(finding), size, colours[finding.verdict], open_, _standing(finding))
            )
    part = f" (the {len(shown)} gravest of {len(found)} figures)" if len(shown) < len(found) else ""
    with style.styled():
        ax = plot_lines(
            lines, ax, f"Verdict: {certificate.verdict}{part}", "size, as a multiple of the limit"
        )
        ax.axvline(1, color=style.INK, linestyle="--", linewidth=1, zorder=0)
        ax.set_xlim(0, max(ax.get_xlim()[1], 1.1))
    return ax


def _top(findings: list[Finding], most: int) -> list[Finding]:
    """The gravest, in their own order."""
    places = sorted(range(len(findings)), key=lambda place: findings[place].gravity)[-most:]
    return [findings[place] for place in sorted(places)]


def _comparison(finding: Finding) -> str:
    return "all groups" if finding.attribute is None else comparison_label(finding.comparison)


def _figure_name(finding: Finding) -> str:
    return SHORT_NAMES[finding.figure] + _BASES.get(finding.basis, "")


def _among(finding: Finding) -> str:
    people = {"pooled": "both groups", "own_group": finding.group, "own_reference": finding.reference}
    return str(people.get(finding.over, finding.over))


def _standing(finding: Finding) -> str:
    doubt = _DOUBTS.get(finding.doubt or "")
    return _STANDINGS[finding.verdict] + (f": {doubt}" if doubt else "")
