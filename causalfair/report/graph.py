"""Drawing a causal graph: roles by colour, stability by width, unfair paths in red."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from causalfair.graph import CausalGraph, Edge
from causalfair.graph.questions import given_roles, unfair_edges
from causalfair.names import Names
from causalfair.report import style
from causalfair.report.graph_layout import Layout, Point, lay_out

_FONT = 10  # points
_LABEL_CHARACTERS = 20
_HEAD = 0.09  # inches, as are the lengths below
_MARGIN = 0.12
_LEGEND_ROW, _LEGEND_WIDTH = 0.22, 6.6
_LARGEST = 26.0
_DASHES, _DOTS = (0, (3.5, 2)), (0, (1, 1.5))
_COLOURS = {
    "protected": style.ORANGE,
    "confounder": style.BLUE,
    "mediator": style.YELLOW,
    "possible mediator": style.YELLOW,  # no drawn path leads to it, but a faint one may
    "allowed mediator": style.GREEN,
    "target": style.PURPLE,
    "unrelated": style.GREY,
}


@dataclass(frozen=True)
class _Stroke:
    edge: Edge
    colour: str
    width: float
    dashes: Any = "solid"
    two_headed: bool = False


def plot_graph(
    graph: CausalGraph,
    ax: Axes | None = None,
    *,
    protected: Names | None = None,
    target: str | None = None,
    allowed: Names = (),
) -> Axes:
    """Draw on `ax`, or on a new figure of the size that the graph needs."""
    return _draw(graph, lambda width, height: style.new_axes(ax, width, height), protected, target, allowed)


def graph_picture(
    graph: CausalGraph, *, protected: Names | None = None, target: str | None = None, allowed: Names = ()
) -> Axes:
    """The drawing for a page or a file: pyplot never sees it."""
    return _draw(graph, style.page_axes, protected, target, allowed)


def graph_html(graph: CausalGraph) -> str:
    """The drawing as an image for a notebook, with what discovery assumed and set aside."""
    ax = graph_picture(graph)
    width = round(ax.figure.bbox.width / ax.figure.dpi * 90)
    image = (
        f'<img src="{style.data_uri(ax)}" alt="{escape(repr(graph))}" style="max-width:min(100%,{width}px)">'
    )
    return "".join(f"<p>{escape(remark)}</p>" for remark in graph.remarks()) + image


@style.styled()
def _draw(
    graph: CausalGraph,
    make_axes: Callable[[float, float], Axes],
    protected: Names | None,
    target: str | None,
    allowed: Names,
) -> Axes:
    attributes, target = given_roles(graph, protected, target)
    accepted = graph.require(allowed)
    roles = graph.roles(attributes, target) if attributes else {target: "target"} if target else {}
    roles |= {name: "allowed mediator" for name in accepted if roles.get(name) == "mediator"}
    reached = graph.descendants(attributes)
    roles |= {
        name: "possible mediator" for name in roles if roles[name] == "mediator" and name not in reached
    }
    strokes = _strokes(graph, unfair_edges(graph, attributes, target, accepted))
    labels = {name: _label(name) for name in graph.order}
    ends = [Counter(stroke.edge[end] for stroke in strokes) for end in (0, 1)]
    widths = {
        name: max(_text_width(label) + 0.24, 0.075 * max(count[name] for count in ends) + 0.12)
        for name, label in labels.items()
    }
    box_height = 0.14 + 0.16 * max(map(len, labels.values()), default=1)
    layout = lay_out(widths, box_height, [stroke.edge for stroke in strokes], target)
    keys = _legend_keys(set(roles.values()), strokes)
    ax, scale = _frame(make_axes, layout, math.ceil(len(keys) / 3))
    for stroke, route in zip(strokes, layout.routes, strict=True):
        _draw_edge(ax, stroke, route, scale)
    for name, (x, y) in layout.centres.items():
        corner, colours = (x - widths[name] / 2, y - box_height / 2), _node_colours(roles.get(name))
        shape = "round,pad=0,rounding_size=0.06"
        ax.add_artist(
            FancyBboxPatch(corner, widths[name], box_height, shape, lw=1.2 * scale, zorder=3, **colours)
        )
        text = "\n".join(labels[name])
        ax.text(x, y, text, ha="center", va="center_baseline", size=_FONT * scale, color=style.INK, zorder=4)
    if keys:
        ax.legend(handles=keys, loc="lower center", ncols=3, fontsize=9 * scale, borderaxespad=0)
    return ax


def _frame(make_axes: Callable[[float, float], Axes], layout: Layout, legend_rows: int) -> tuple[Axes, float]:
    """Axes whose unit is the layout's inch, and how many real inches that is."""
    width = max(layout.width, _LEGEND_WIDTH if legend_rows else 0) + 2 * _MARGIN
    height = layout.height + 2 * _MARGIN + (_LEGEND_ROW * legend_rows + 0.15 if legend_rows else 0)
    shrink = min(1, _LARGEST / max(width, height))
    ax = make_axes(width * shrink + 0.1, height * shrink + 0.1)
    ax.set_axis_off()
    ax.set(xlim=((layout.width - width) / 2, (layout.width + width) / 2), ylim=(height - _MARGIN, -_MARGIN))
    figure = ax.get_figure(root=True)
    assert figure is not None
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    scale = min(ax.bbox.width / width, ax.bbox.height / height) / figure.dpi
    ax.set_aspect("equal")
    return ax, scale


def _label(name: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in name)
    return textwrap.wrap(
        printable, _LABEL_CHARACTERS + 6 * (" " not in name), max_lines=3, placeholder="…"
    ) or [" "]


def _text_width(lines: list[str]) -> float:
    font = FontProperties(size=_FONT)
    return max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines) / 72


def _strokes(graph: CausalGraph, unfair: set[Edge]) -> list[_Stroke]:
    strokes, known = [], graph.evidence
    for edge in graph.edges:
        width = 0.45 + 1.1 * known.support(edge) ** 2 if known and known.stability else 1.2
        dashes = _DASHES if known and edge in known.undecided else "solid"
        strokes.append(_Stroke(edge, style.RED if edge in unfair else style.GREY, width, dashes))
    for pair in graph.hidden:
        upper, lower = sorted(pair, key=graph.order.index)
        strokes.append(_Stroke((upper, lower), style.INK, 1.2, _DOTS, two_headed=True))
    return strokes


def _draw_edge(ax: Axes, stroke: _Stroke, route: list[Point], scale: float) -> None:
    heads = [(route[-1], -_HEAD), *([(route[0], _HEAD)] if stroke.two_headed else [])]
    route = [
        (route[0][0], route[0][1] + _HEAD * stroke.two_headed),
        *route[1:-1],
        (route[-1][0], route[-1][1] - _HEAD),
    ]
    points: list[Point] = []
    codes: list[Any] = []
    for (x0, y0), (x1, y1) in zip(route[::2], route[1::2], strict=True):
        points += [(x0, y0), (x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
        codes += [Path.LINETO if codes else Path.MOVETO, *[Path.CURVE4] * 3]
    layer = 2 if stroke.colour == style.GREY else 2.5
    line = {"lw": stroke.width * scale, "ls": stroke.dashes, "ec": stroke.colour, "zorder": layer}
    ax.add_artist(PathPatch(Path(points, codes), fill=False, **line))
    for (x, y), back in heads:
        corners = [(x, y), (x - 0.037, y + back), (x + 0.037, y + back)]
        ax.add_artist(Polygon(corners, fc=stroke.colour, lw=0, zorder=layer))


def _node_colours(role: str | None) -> dict[str, Any]:
    colour = to_rgb(_COLOURS[role]) if role else to_rgb(style.SKY)
    depth = {"protected": 0.75, "mediator": 0.5, "possible mediator": 0.06}.get(role or "", 0.3)
    return {"fc": [1 - depth * (1 - part) for part in colour], "ec": [0.75 * part for part in colour]}


def _legend_keys(roles: set[str], strokes: list[_Stroke]) -> list[Patch | Line2D]:
    lines: dict[str, tuple[bool, dict[str, Any]]] = {
        "unfair path": (any(s.colour == style.RED for s in strokes), {"color": style.RED}),
        "direction open": (any(s.dashes == _DASHES for s in strokes), {"ls": _DASHES}),
        "thinner: less stable": (len({s.width for s in strokes if not s.two_headed}) > 1, {"lw": 0.6}),
        "hidden common cause": (any(s.two_headed for s in strokes), {"color": style.INK, "ls": _DOTS}),
    }
    return [
        *(Patch(label=role, **_node_colours(role)) for role in _COLOURS if role in roles),
        *(
            Line2D([], [], label=label, **{"color": style.GREY, **look})
            for label, (used, look) in lines.items()
            if used
        ),
    ]
