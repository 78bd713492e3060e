"""Error against unfairness, with the Pareto front."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from causalfair.errors import DataError
from causalfair.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY

AXIS_LABELS = {"tce": "|total causal effect|", "mae": "counterfactual MAE"}
_COLOURS = (INK, ORANGE, GREEN, PURPLE, SKY, RED, BLUE)
_SHAPES = "Xs^vDPo<>ph"


@dataclass(frozen=True)
class Point:
    """Points of one `family` share a marker and a line in the legend."""

    family: str
    unfairness: float
    error: float
    on_front: bool
    hollow: bool = False
    chosen: bool = False


def axis_label(figure: str) -> str:
    if figure not in AXIS_LABELS:
        raise DataError(f"There is no plot of {figure!r}. Choose 'tce' or 'mae'.")
    return AXIS_LABELS[figure]


def draw_points(ax: Axes, points: Sequence[Point], families: Sequence[str]) -> list[Line2D]:
    """Returns the handles for a legend. `families` fixes the markers, so that panels agree."""
    looks = dict(zip(families, zip(cycle(_COLOURS), cycle(_SHAPES)), strict=False))
    front = sorted((point.unfairness, point.error) for point in points if point.on_front)
    [line] = ax.step([x for x, _ in front], [y for _, y in front], where="post", color=GREY, linewidth=1)
    line.set_label("Pareto front")
    handles: dict[str, Line2D] = {}
    for point in points:
        colour, shape = looks[point.family]
        [mark] = ax.plot(point.unfairness, point.error, shape, color=colour, markersize=7, clip_on=False)
        mark.set(label=point.family, markerfacecolor="white" if point.hollow else colour, markeredgewidth=1.4)
        if point.family == families[0]:  # the model as it is, which an idle remedy would hide
            mark.set_zorder(mark.get_zorder() + 1)
        handles.setdefault(point.family, mark)
        if point.chosen:
            [handles["chosen"]] = ax.plot(point.unfairness, point.error, "o", color=INK, label="chosen")
            handles["chosen"].set(markersize=16, markerfacecolor="none", clip_on=False)
    ax.margins(0.08)
    return [*(handles[name] for name in (*families, "chosen") if name in handles), line]


def legend_beside(owner: Axes | Figure, handles: Sequence[Line2D], title: str | None = None) -> None:
    place = (
        {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
        if isinstance(owner, Axes)
        else {"loc": "outside right upper"}
    )
    owner.legend(handles=handles, title=title, alignment="left", labelspacing=0.6, **place)  # type: ignore[call-overload]
