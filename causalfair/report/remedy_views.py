"""The record of remedies (`Mitigation.to_dict()`) as text, a table and Pareto plots."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causalfair.mitigation.result import seems_within
from causalfair.report.pareto import Point, axis_label, draw_points, legend_beside
from causalfair.report.style import GREEN, new_axes, styled
from causalfair.report.views import View, unit_format

Record = Mapping[str, Any]

_ERRORS = {"one_minus_auc": "1-AUC", "rmse": "RMSE"}
_HOLLOW = "Hollow: needs the attribute"


def remedies_view(record: Record) -> View:
    remedies, rows = record["remedies"], record["rows"]
    chosen = next(remedy for remedy in remedies if remedy["name"] == record["chosen"])
    compared = {(remedy["mae"]["attribute"], remedy["mae"]["group"]) for remedy in remedies}
    worst = " Each effect is that of the groups for which it is largest." if len(compared) > 1 else ""
    return View(
        [
            *record["notes"],
            f"Remedies for {' and '.join(record['protected'])}, trained on {rows['training']:,} rows and "
            f"audited on {rows['held_out']:,} others, with an SCM of their own.{worst}",
            pd.DataFrame([_row(remedy, record) for remedy in remedies]),
            _choice(chosen, record),
            *_caveats(chosen, record),
        ]
    )


def _row(remedy: Record, record: Record) -> dict[str, str]:
    return {
        "remedy": ("> " if remedy["name"] == record["chosen"] else "  ") + remedy["name"],
        _ERRORS[record["error"]]: _number(remedy["error"]["value"], unit=remedy["unit"]),
        "TCE": _number(remedy["tce"]["value"], "+", remedy["unit"]),
        "MAE": _number(remedy["mae"]["value"], unit=remedy["unit"]),
        "flip rate": "undefined"
        if remedy["flip_rate"]["value"] is None
        else f"{remedy['flip_rate']['value']:.1%}",
        "front": " ".join(figure.upper() for figure, flag in remedy["on_front"].items() if flag),
        "needs attribute": "yes" if remedy["needs_attribute"] else "no",
        "verdict": remedy["verdict"],
    }


def _number(value: float | None, sign: str = "", unit: float = 1.0) -> str:
    return "undefined" if value is None else f"{value:{sign}z{unit_format(unit)}}"


def _within(remedy: Record) -> bool:
    return remedy["reach"] is not None and remedy["reach"] <= 1


def _choice(chosen: Record, record: Record) -> str:
    limit = f"{record['tolerance']:g}" + (
        " standard deviations of the score" if record["error"] == "rmse" else ""
    )
    among = "" if record["use_attribute"] else ", of those that predict without the attribute,"
    if record.get("chosen_by_user") or not _within(chosen):
        why = f". Its |TCE| and MAE are {'' if _within(chosen) else 'NOT '}bounded within {limit}."
    elif chosen["verdict"] == "certified":
        why = f", the most accurate remedy{among} that is certified at a tolerance of {limit}."
    else:
        why = f", the most accurate remedy{among} whose |TCE| and MAE are bounded within {limit}."
    before, after = (
        _number(each["error"]["value"], unit=each["unit"]) for each in (record["remedies"][0], chosen)
    )
    cost = (
        ""
        if chosen is record["remedies"][0]
        else f" {_ERRORS[record['error']]} goes from {before} to {after}."
    )
    return f"Chosen: {chosen['name']}{why}{cost}"


def _caveats(chosen: Record, record: Record) -> list[str]:
    caveats = []
    promising = [
        remedy
        for remedy in record["remedies"]
        if not _within(remedy)
        and seems_within(remedy, record["tolerance"])
        and (record["use_attribute"] or not remedy["needs_attribute"])
        and (remedy["error"]["high"] or 0) < (chosen["error"]["value"] or 0)
    ]
    if promising:
        name = min(promising, key=lambda remedy: remedy["error"]["value"])["name"]
        caveats.append(
            f"The remedy '{name}' is more accurate, and its MAE is within the tolerance but not its "
            "bounds. More rows may settle that."
        )
    if chosen["verdict"] != "certified":
        caveats.append(f"Its verdict is {chosen['verdict']}. {' '.join(chosen['reasons'][:1])}")
    if chosen["needs_attribute"]:
        caveats.append(
            "It reads the protected attribute when it decides, which can be unlawful. To choose among the "
            "remedies that do not, pass use_attribute=False (--without-attribute)."
        )
    return [*caveats, "These rows made the choice, so certify the chosen model on new ones."]


@styled()
def plot_remedies(record: Record, figure: str = "mae", ax: Axes | None = None) -> Axes:
    ax = new_axes(ax, 8, 4.4)
    legend_beside(ax, _draw(record, figure, ax), _HOLLOW)
    return ax


@styled()
def remedies_figure(record: Record) -> Figure:
    """Both plots side by side, for a file or a page."""
    picture = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = picture.subplots(1, 2, sharey=True)
    _draw(record, "tce", left)
    legend_beside(picture, _draw(record, "mae", right), _HOLLOW)
    right.set_ylabel("")
    return picture


def _draw(record: Record, figure: str, ax: Axes) -> list[Line2D]:
    ax.set(xlabel=axis_label(figure), ylabel=f"error ({_ERRORS[record['error']]})")
    ax.set_title("Lower left is better")
    points = [
        Point(
            remedy["method"],
            abs(remedy[figure]["value"]),
            remedy["error"]["value"],
            remedy["on_front"][figure],
            hollow=remedy["needs_attribute"],
            chosen=remedy["name"] == record["chosen"],
        )
        for remedy in record["remedies"]
        if None not in (remedy[figure]["value"], remedy["error"]["value"])
    ]
    handles = draw_points(ax, points, list(dict.fromkeys(remedy["method"] for remedy in record["remedies"])))
    if record["error"] == "rmse":  # a regressor's limit depends on its own spread
        return handles
    return [
        *handles,
        ax.axvline(record["tolerance"], color=GREEN, linestyle=":", label="tolerance", zorder=0),
    ]
