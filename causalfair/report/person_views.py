"""One person's explanation as text, a table and a picture, from `Explanation.to_dict()`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causalfair.report.ranking_plots import label_rows, legend_above
from causalfair.report.ranking_views import Stored, interval_of, spec_for
from causalfair.report.style import GREEN, GREY, PURPLE, SWAP, TWIN, new_axes, shortened, styled
from causalfair.report.views import View

_METHODS = {"contribution": ("twins' change", TWIN), "shap": ("SHAP", GREEN), "lime": ("LIME-style", PURPLE)}


def explanation_view(found: Stored) -> View:
    score, swap, change = (interval_of(found[key]) for key in ("score", "swap_score", "change"))
    spec = ".3f" if _is_probability(found) else spec_for([score.value / 10, change.value])
    flipped = "" if found["flipped"] is None else f" {found['flipped']:.0%} of them get the other decision."
    summary = (
        f"This person scores {score.value:{spec}}. Swapping {found['attribute']} from {_cell(found['own'])} "
        f"to {_cell(found['value'])} gives {swap.value:{spec}}. Their twins score "
        f"{score.value + change.value:{spec}} on average, a change of {change:{spec}}.{flipped}"
    )
    table = [
        {"feature": one["feature"], "person": _cell(one["person"])}
        | {"typical twin": _cell(one["twin"]) if one["moved"] else "", "differs in": f"{one['moved']:.0%}"}
        | {
            label: f"{interval_of(one[key]).value:+z{spec}}"
            for key, (label, _) in _METHODS.items()
            if key in one
        }
        for one in found["features"]
    ]
    meaning = "SHAP and LIME compare this person with other people; the twins' change, with themselves."
    shown = [meaning] if {"shap", "lime"} & found["features"][0].keys() else []
    return View([summary, pd.DataFrame(table), *shown, *found["notes"]])


@styled()
def plot_explanation(found: Stored, ax: Axes | None = None, *, top: int = 12) -> Axes:
    methods = [key for key in _METHODS if key in found["features"][0]]
    first, *rest = found["features"]
    largest = sorted(rest, key=lambda one: -max(abs(one[key] or 0) for key in methods))[: max(top - 1, 0)]
    features = [first, *(one for one in rest if one in largest)]
    ax, height = new_axes(ax, 8, 1.7 + 0.4 * len(features)), 0.8 / len(methods)
    for number, key in enumerate(methods):
        places = np.arange(len(features)) - 0.4 + height * (number + 0.5)
        sizes = [interval_of(one[key]).value for one in features]
        ax.barh(places, sizes, height, color=_METHODS[key][1], label=_METHODS[key][0])
    score, swap, change = (interval_of(found[key]).value for key in ("score", "swap_score", "change"))
    ax.plot(swap - score, -0.4 + height / 2, "D", color=SWAP, label="swap", markersize=5)
    label_rows(ax, [_journey(one) for one in features])
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_xlabel("part in the score")
    spec = ".2f" if _is_probability(found) else spec_for([score / 10, change])
    legend_above(ax, f"Person {score:{spec}}, swap {swap:{spec}}, twins {score + change:{spec}}")
    return ax


def _journey(feature: Stored) -> str:
    own, twin = (shortened(_cell(feature[key]), 18) for key in ("person", "twin"))
    return f"{shortened(feature['feature'], 22)}: {own}" + (f" → {twin}" if twin != own else "")


def _cell(value: Any) -> str:
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def _is_probability(found: Stored) -> bool:
    return found["threshold"] is not None and 0 <= found["score"] <= 1
