"""A ranking as sentences and tables, from `Ranking.to_dict()`."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from causalfair.errors import listed
from causalfair.evaluation.intervals import Interval, or_else
from causalfair.report.views import View

Stored = Mapping[str, Any]

LABELS = {
    "direct": "direct",
    "total": "total",
    "natural_direct": "natural direct",
    "natural_indirect": "natural indirect",
    "total_natural": "double swap",
    "obscuring": "obscuring",
    "permutation": "permutation",
    "coefficients": "coefficients",
    "trees": "trees",
    "trees_normalised": "trees / width",
    "shap": "SHAP",
    "retrain": "retrain",
    "one_minus_auc": "1-AUC",
    "balanced_error": "balanced error",
    "rmse": "RMSE",
}
_DIVERGENCES = {
    "hellinger": "Hellinger distance",
    "jensen-shannon": "Jensen-Shannon distance",
    "total-variation": "total variation",
    "wasserstein": "Wasserstein distance",
}


def interval_of(figure: Any) -> Interval:
    """A stored interval or a bare number."""
    return (
        Interval.read(figure) if isinstance(figure, Mapping) else Interval(*[or_else(figure, math.nan)] * 3)
    )


def measure_of(ranking: Stored) -> str:
    name = _DIVERGENCES[ranking["settings"]["divergence"]]
    return f"paired {name}" if ranking["settings"]["paired"] else f"{name} between distributions"


def added_methods(ranking: Stored) -> list[str]:
    return [
        name for name in ranking["agreement"]["methods"] if name not in ("direct", "total", "total_natural")
    ]


def spec_for(sizes: list[float]) -> str:
    """Decimals that show three digits of the largest figure."""
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0) or 0.1
    return f".{max(2 - math.floor(math.log10(largest)), 0)}f"


def ranking_view(ranking: Stored, top: int | None = None) -> View:
    """The main findings: what a terminal and a notebook show."""
    features, settings, rows = ranking["features"][:top], ranking["settings"], ranking["rows"]
    spec = spec_for([interval_of(one["total"]).value for one in features])
    ranged = any(one["total_min"] != one["total_max"] for one in features)
    table = [
        {"feature": one["feature"]}
        | {name: format(interval_of(one[name]), spec) for name in ("direct", "total")}
        | {"swap misses": "" if one["missed"] is None else f"{one['missed']:.0%}"}
        | ({"in other graphs": _range(one, spec)} if ranged else {})
        for one in features
    ]
    favorable = " = ".join(str(settings[key]) for key in ("target", "favorable") if settings[key] is not None)
    outcome = f" for {favorable}" if favorable else ""
    parts: list[str | pd.DataFrame] = [
        f"How far each feature moves the score of {settings['model']}{outcome}: by itself (direct), and with "
        f"all that it causes (total). Figures are the {measure_of(ranking)} over {rows['scored']:,} of "
        f"{rows['read']:,} people, with {100 * settings['confidence']:g}% intervals.",
        pd.DataFrame(table),
    ]
    if hidden := len(ranking["features"]) - len(features):
        parts.append(f"{hidden} more features have smaller totals.")
    if ranking["only_causal"]:
        parts.append(f"Found only by the causal ranking: {listed(ranking['only_causal'], 40)}.")
    if methods := added_methods(ranking):
        parts += ["The other methods, each in its own unit, and their agreement with the total:"]
        parts += [_methods_table(ranking, features, methods)]
    return View([*parts, *ranking["notes"]])


def effects_view(ranking: Stored) -> View:
    """Each feature's TCE, counterfactual MAE and loss, and its double swap."""
    features, loss = ranking["features"], list(ranking["performance"])
    spec = spec_for([interval_of(one["mae"]).value for one in features])
    effects = [
        {"feature": one["feature"], "TCE of": one["comparison"]}
        | {name.upper(): format(interval_of(one[name]), spec) for name in ("tce", "mae")}
        | {LABELS[name]: str(interval_of(one[name])) for name in loss}
        for one in features
    ]
    baseline = "".join(
        f" With no intervention, {LABELS[name]} is {interval_of(figure)}."
        for name, figure in ranking["performance"].items()
    )
    natural = [
        {"feature": one["feature"]}
        | {
            LABELS[name]: format(interval_of(one[name]), spec)
            for name in ("natural_direct", "natural_indirect", "total_natural")
        }
        for one in features
    ]
    return View(
        [
            f"The twins' change in score with its sign (TCE), and without (MAE).{baseline}",
            pd.DataFrame(effects),
            "The double swap, summed over each feature's mediators. It grows with their number.",
            pd.DataFrame(natural),
        ]
    )


def retraining_view(ranking: Stored) -> View:
    """The loss, the counterfactual MAE and each group's confusion matrix, before and after each drop."""
    details, table = ranking["retrain"], []
    for record in details["records"]:
        sides = record["before"], record["after"]
        table.append(
            {"dropped": record["dropped"], "twins across": record["attribute"]}
            | {
                label: " → ".join(f"{interval_of(side[key]).value:.3f}" for side in sides)
                for label, key in ((LABELS[details["loss"]], "loss"), ("MAE", "mae"))
            }
            | {"TP/FP/FN/TN by group": "; ".join(map(_counts, *(side["groups"] for side in sides)))}
        )
    return View(
        [f"Before → after dropping a feature and retraining {details['source']}.", pd.DataFrame(table)]
    )


def _counts(before: Stored, after: Stored) -> str:
    cells = ("/".join(str(n) for key, n in side.items() if key != "group") for side in (before, after))
    return f"{before['group']}: {' → '.join(cells)}"


def _range(feature: Stored, spec: str) -> str:
    least, most = (format(interval_of(feature[end]).value, spec) for end in ("total_min", "total_max"))
    return "" if least == most else f"{least} to {most}"


def _methods_table(ranking: Stored, features: list[Stored], methods: list[str]) -> pd.DataFrame:
    agreement = dict(zip(ranking["agreement"]["methods"], ranking["agreement"]["spearman"][0], strict=True))
    table = {"feature": [*(one["feature"] for one in features), "(Spearman's ρ)"]}
    for name in methods:
        values = [interval_of(one[name]).value for one in features]
        rho = "" if agreement[name] is None else f"{agreement[name]:z.2f}"
        table[LABELS[name]] = [*(format(value, "z" + spec_for(values)) for value in values), rho]
    return pd.DataFrame(table)
