"""Group rates as text and tables."""

import math
from typing import Any

import pandas as pd

from causalfair.evaluation.group_rates import GroupRates
from causalfair.evaluation.rate_table import RateTable
from causalfair.report.views import View

_ERROR_RATES = ("false_positive_rate", "false_negative_rate", "precision")


def rates_view(rates: GroupRates) -> View:
    parts: list[str | pd.DataFrame] = [
        f"Selected means {rates.rule}. Brackets hold {100 * rates.confidence:g}% intervals."
    ]
    for table in rates.tables:
        groups = [table.figures(group, rates.confidence) for group in table.groups]
        for cells in (_selection, _errors) if groups and "precision" in groups[0] else (_selection,):
            parts.append(pd.DataFrame({f"by {table.attribute}": _name(one), **cells(one)} for one in groups))
        parts += [" ".join(notes)] if (notes := _notes(table, groups)) else []
    return View(parts)


def _name(figures: dict[str, Any]) -> str:
    return f"{figures['group']}{' *' if figures['small'] else ''}"


def _selection(figures: dict[str, Any]) -> dict[str, str]:
    p = figures["p_value"]
    return {
        "people": f"{figures['people']:,}",
        "selection rate": str(figures["selection_rate"]),
        "impact ratio": f"{figures['impact_ratio']:.2f}",
        "four-fifths rule": "benchmark" if figures["benchmark"] else figures["four_fifths"],
        "p-value": "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}",
    }


def _errors(figures: dict[str, Any]) -> dict[str, str]:
    return {name.replace("_", " "): str(figures[name]) for name in _ERROR_RATES}


def _notes(table: RateTable, groups: list[dict[str, Any]]) -> list[str]:
    notes = ["Positive means favourable."] if groups and "precision" in groups[0] else []
    if table.small:
        notes.append("* Under 2% of people, so never the benchmark.")
    if table.unknown:
        notes.append(f"People of unknown {table.attribute}: {table.unknown:,}.")
    if undecided := sum(figures["no_decision"] for figures in groups):
        notes.append(f"People with no decision, left out of the rates: {undecided:,}.")
    undefined: dict[str, list[str]] = {}
    for figures in groups:
        for name, reason in figures["undefined"].items():
            if name in ("impact_ratio", *_ERROR_RATES):
                why = f"{name.replace('_', ' ')} is undefined, as {reason}"
                undefined.setdefault(why, []).append(str(figures["group"]))
    return notes + [f"For {', '.join(names)}, the {why}." for why, names in undefined.items()]
