"""An audit of past scores as text, tables and a page."""

import pandas as pd

from causalfair.auditing.past import NO_PERSONS, PastAudit
from causalfair.certificate.statements import NOT_LEGAL
from causalfair.report.audit_views import rows_phrase, types_sentence
from causalfair.report.gap_views import decomposition_view
from causalfair.report.rate_views import rates_view
from causalfair.report.style import page_axes, styled
from causalfair.report.views import View


def past_view(past: PastAudit) -> View:
    gaps = [part for split in past.decompositions for part in decomposition_view(split).parts]
    parts: list[str | pd.DataFrame] = [f"Warning: {warning}" for warning in past.warnings]
    parts += [f"{_subject(past)} {NO_PERSONS}", types_sentence(past.types)]
    return View([*parts, *rates_view(past.group_rates).parts, *gaps, *past.notes])


def _subject(past: PastAudit) -> str:
    return f"Audited the column {past.column}, on {rows_phrase(past.rows)}."


def past_page(past: PastAudit) -> str:
    from causalfair.report.page_blocks import Part, heading, picture, render_page, section

    gaps: list[Part] = []
    with styled():
        for split in past.decompositions:
            gaps += [heading(f"{split.attribute}: {split.group} against {split.reference}")]
            gaps += decomposition_view(split).parts
            gaps += [picture(split.plot(page_axes(8, 2.2)), "The gap and its parts.")]
    sections = [
        section("groups", "Group tables", rates_view(past.group_rates).parts),
        *([section("gaps", "Where the gaps come from", gaps)] if gaps else []),
        section("data", "Data", [_subject(past), types_sentence(past.types), *past.notes]),
    ]
    return render_page(
        title="Audit of past scores",
        subject={
            "Column": past.column,
            "Protected": ", ".join(past.protected),
            "People": f"{past.rows['used']:,}",
        },
        opening={
            "kind": "finding",
            "label": "Groups only",
            "summary": "These figures compare groups. They cannot show how any one person was treated.",
            "reasons": [NO_PERSONS],
        },
        headline={
            "figures": {"Lowest impact ratio": format(past.group_rates.lowest_ratio(), ".2f")},
            "caption": f"Selected means {past.group_rates.rule}. Brackets hold 95% intervals. {NOT_LEGAL}",
        },
        warnings=past.warnings,
        sections=sections,
    )
