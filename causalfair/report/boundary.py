"""The decision boundary in two features, from `Boundary.to_dict()`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from causalfair.report.ranking_plots import legend_above
from causalfair.report.ranking_views import Stored
from causalfair.report.style import GREY, INK, SWAP, TWIN, data_uri, new_axes, page_axes, shortened, styled
from causalfair.report.views import View

_SIZE = (8, 5.6)
_SHADES = LinearSegmentedColormap.from_list("score", ["#FFFFFF", "#A9D8BE"])


@styled()
def boundary_picture(found: Stored) -> str:
    picture = data_uri(plot_boundary(found, page_axes(*_SIZE)))
    return f'<img alt="The decision boundary" src="{picture}">{View(list(found["notes"])).html()}'


@styled()
def plot_boundary(found: Stored, ax: Axes | None = None) -> Axes:
    ax = new_axes(ax, *_SIZE)
    handles = _surfaces(found, ax) + _people(found, ax)
    for axis, drawn in (("x", ax.xaxis), ("y", ax.yaxis)):
        described = found["axes"][axis]
        drawn.set_label_text(shortened(described["name"], 60), parse_math=False)
        if labels := [shortened(label, 18) for label in described["labels"]]:
            slanted = axis == "x" and len(labels) > 4
            look: dict[str, Any] = {"rotation": 30, "ha": "right"} if slanted else {}
            drawn.set_ticks(described["grid"], labels, parse_math=False, **look)
    filled = "" if found["threshold"] is None else "; filled: a favourable decision"
    change = " → ".join(shortened(found[key], 16) for key in ("group", "value"))
    title = f"{shortened(found['attribute'], 20)}: {change}{filled}"
    legend_above(ax, title, handles[-3:] + handles[:-3])
    return ax


def _surfaces(found: Stored, ax: Axes) -> list[Line2D]:
    x, y = (found["axes"][axis]["grid"] for axis in "xy")
    surfaces = {name: np.array(scores, dtype=float) for name, scores in found["surfaces"].items()}
    mesh = ax.pcolormesh(x, y, surfaces["own"], cmap=_SHADES, shading="nearest")
    assert ax.figure is not None
    ax.figure.colorbar(mesh, ax=ax, label="these people's mean score at each point", shrink=0.8)
    level, name, handles = found["threshold"], "boundary", []
    if level is None:
        level, name = float(np.nanmedian(np.array(found["people"]["score"], dtype=float))), "median score"
    for key, color, style, label in (
        ("own", INK, "-", name),
        ("swapped", SWAP, "--", "once swapped"),
    ):
        if key in surfaces and np.nanmin(surfaces[key]) < level <= np.nanmax(surfaces[key]):
            ax.contour(x, y, surfaces[key], [level], colors=[color], linestyles=[style], linewidths=1.6)
            handles.append(ax.plot([], [], style, color=color, label=label)[0])
        elif key == "own":
            handles.append(Line2D([], [], color=GREY, linestyle="", label=f"(no {name} in this plane)"))
    return handles


def _people(found: Stored, ax: Axes) -> list[Line2D]:
    people = {name: np.array(values, dtype=float) for name, values in found["people"].items()}
    rng = np.random.default_rng(0)
    for axis in "xy":
        grid = found["axes"][axis]["grid"]
        spread = (
            0.3 * np.diff(grid).min() * (len(grid) <= 20)
        )  # people with equal values would hide each other
        shift = rng.uniform(-spread, spread, len(people[axis]))
        people |= {prefix + axis: people[prefix + axis] + shift for prefix in ("", "swap_", "twin_")}
    handles = []
    for prefix, label, color, marker, size in (
        ("", "person", INK, "o", 14),
        ("swap_", "swap", SWAP, "s", 110),
        ("twin_", "twin", TWIN, "D", 42),
    ):
        x, y = people[f"{prefix}x"], people[f"{prefix}y"]
        for start, end in zip(np.c_[people["x"], people["y"]], np.c_[x, y], strict=True):
            if (start != end).any() and np.isfinite(end).all():
                arrow = {"arrowstyle": "-|>", "color": color, "alpha": 0.6, "shrinkA": 2, "shrinkB": 4}
                ax.annotate("", tuple(end), tuple(start), arrowprops=arrow)
        filled = people[f"{prefix}score"] >= (-np.inf if found["threshold"] is None else found["threshold"])
        faces = np.where(filled, color, "white")
        ax.scatter(x, y, size, faces, marker=marker, edgecolors=color, zorder=4 + 1 / size)
        handles.append(Line2D([], [], color=color, marker=marker, linestyle="", label=label))
    return handles
