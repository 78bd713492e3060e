"""The self-contained HTML report: the verdict in plain words, then the evidence."""

import math
from typing import TYPE_CHECKING, Any

from causalfair.auditing import AuditResult
from causalfair.certificate.statements import NOT_LEGAL, pair_name
from causalfair.evaluation.effects import Effect
from causalfair.report import audit_views, page_extras, page_sections
from causalfair.report.certificate_views import reasons
from causalfair.report.page_blocks import Section, render_page
from causalfair.report.style import styled

if TYPE_CHECKING:
    from causalfair.certificate.data_certificate import DataCertificate
    from causalfair.certificate.document import Certificate
    from causalfair.evaluation.proxies import ProxyScan

_MOST_WARNINGS = 5


def audit_page(
    result: AuditResult,
    certificate: "Certificate | None" = None,
    *,
    ranking: Any = None,
    proxies: "ProxyScan | None" = None,
    data_certificate: "DataCertificate | None" = None,
    alternatives: Any = None,
) -> str:
    """The page for an audit, or for its certificate. It holds no person's row."""
    with styled():
        sections: list[Section | None] = [
            page_sections.against_policy(certificate) if certificate else None,
            page_sections.swap_against_twin(result),
            page_sections.carriers(result),
            page_extras.ranking_section(ranking),
            page_extras.proxy_section(proxies, data_certificate),
            page_sections.graph(result),
            page_sections.group_tables(result),
            page_sections.twin_checks(result),
            page_extras.alternatives_section(alternatives),
            page_sections.assumptions(result, certificate),
            page_sections.data_and_columns(result),
            page_sections.record(result, certificate),
        ]
    # The title of a page that is handed round must not suggest a pass that was not given.
    passed = certificate is not None and certificate.verdict == "certified"
    return render_page(
        title=f"Counterfactual fairness {'certificate' if passed else 'audit'}",
        subject=_subject(result, certificate),
        opening=_verdict(certificate) if certificate else _finding(result),
        headline=_headline(result),
        warnings=_warnings(result, certificate),
        sections=[section for section in sections if section],
    )


def _subject(result: AuditResult, certificate: "Certificate | None") -> dict[str, str]:
    model, outcome = result.facts["model"], result.facts["outcome"]
    return {
        "Model": "a reference model, trained here" if model["reference_model"] else model["description"],
        "Protected": ", ".join(result.facts["settings"]["protected"]),
        "Outcome": ": ".join(str(outcome[k]) for k in ("target", "favorable") if outcome[k] is not None),
        "People": f"{result.facts['rows']['used']:,}",
        "Issued": certificate.content["date"][:10] if certificate else "",
    }


def _verdict(certificate: "Certificate") -> dict[str, Any]:
    return {
        "kind": certificate.verdict,
        "label": certificate.verdict.capitalize(),
        "summary": certificate.content["summary"],
        "reasons": reasons(certificate),
    }


def _finding(result: AuditResult) -> dict[str, Any]:
    """With no policy there is no verdict, so the page opens with the surest effect."""
    twin, spec = _main_effect(result), audit_views.score_format(result)
    swap = result.effect(twin.group, attribute=twin.attribute, method="swap")
    change = f"as {pair_name(twin, 'than as')}"
    if math.isnan(twin.tce.value):
        summary = f"The effect of {twin.attribute} is not identified under this graph."
    elif twin.tce.low <= 0 <= twin.tce.high:
        summary = f"On average, a person's score is no different {change}, as far as these data can tell."
    else:
        way = "lower" if twin.tce.value < 0 else "higher"
        summary = f"On average, a person's score is {abs(twin.tce.value):{spec}} {way} {change}."
    details = []
    if not math.isnan(twin.mae.value):
        details.append(
            f"Person by person, the score changes by {twin.mae.value:{spec}} on average, and "
            f"{twin.flip_rate.value:.1%} of the decisions differ. Changing {twin.attribute} alone, as a swap "
            f"test does, shows {swap.mae.value:{spec}} and {swap.flip_rate.value:.1%}."
        )
    if (count := len(result.effects) // 2) > 1:
        details.append(f"Of the {count} comparisons, this one has the clearest effect.")
    details.append("No policy has been applied, so this is not a verdict. “causalfair certify” gives one.")
    doubtful = not _trusted(result, twin) or result.facts["assumed_confounders"] is not None
    label = "Provisional finding" if doubtful or result.facts["contradictions"] else "Finding"
    return {"kind": "finding", "label": label, "summary": summary, "reasons": details}


def _main_effect(result: AuditResult) -> Effect:
    def sureness(effect: Effect) -> tuple[bool, float, float]:
        least = max(effect.mae.low, effect.tce.low, -effect.tce.high)
        least *= 0.8 if " × " in effect.attribute else 1  # an intersection leads only if it clearly adds
        return _trusted(result, effect), least, 0.0 if math.isnan(effect.mae.value) else effect.mae.value

    return max((effect for effect in result.effects if effect.method == "scm"), key=sureness)


def _trusted(result: AuditResult, effect: Effect) -> bool:
    return effect.comparison not in audit_views.doubted(result)


def _headline(result: AuditResult) -> dict[str, Any]:
    twin, spec = _main_effect(result), audit_views.score_format(result)
    swap = result.effect(twin.group, attribute=twin.attribute, method="swap")
    figures = {
        "Twin: mean change": format(twin.tce, spec),
        "Swap: mean change": format(swap.tce, spec),
        "Decisions that differ": format(twin.flip_rate, ".1%"),
        "Lowest impact ratio": format(result.group_rates.lowest_ratio(), ".2f"),
    }
    doubt = "" if _trusted(result, twin) else " These twins failed a check."
    caption = f"Changes in score are for {pair_name(twin)}. Brackets hold 95% intervals.{doubt}"
    return {"figures": figures, "caption": f"{caption} {NOT_LEGAL}"}


def _warnings(result: AuditResult, certificate: "Certificate | None") -> list[str]:
    """Those that a certificate's reasons do not give already."""
    warnings = result.warnings
    if certificate:
        said = [obstacle["reason"][:24] for obstacle in certificate.content["obstacles"]]
        said += [problem for check in result.checks for problem in check.problems.values()]
        warnings = [line for line in warnings if not any(words in line for words in said)]
    rest = len(warnings) - _MOST_WARNINGS
    return warnings[:_MOST_WARNINGS] + [f"{rest} more are listed under the twin checks."] * (rest > 0)
