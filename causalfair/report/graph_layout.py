"""Where a graph's nodes and edges go: layers from top to bottom, after Sugiyama. Lengths are in inches.

An edge that crosses a layer has a slot of its own in it, and bends only between layers. So no edge can pass
through a node.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from causalfair.graph import Edge

Slot = str | tuple[int, int]  # a node, or (edge, layer) for an edge that passes
Point = tuple[float, float]

_WIDEST_LAYER = 9.0
_NODE_GAP, _EDGE_GAP = 0.3, 0.12
_SWEEPS = 12


@dataclass(frozen=True)
class Layout:
    """Each node's centre, and for each edge the points where it leaves and enters a layer, in turn."""

    centres: dict[str, Point]
    routes: list[list[Point]]
    width: float
    height: float


def lay_out(
    widths: Mapping[str, float], height: float, edges: Sequence[Edge], last: str | None = None
) -> Layout:
    """Place boxes of these widths, given in causal order. `last` gets the lowest layer if it can."""
    joined = {name for edge in edges for name in edge}
    depth = _depths({name: width for name, width in widths.items() if name in joined}, edges, last)
    layers: list[list[Slot]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for name, layer in depth.items():
        layers[layer].append(name)
    chains: list[list[Slot]] = []
    for number, (cause, effect) in enumerate(edges):
        passing = [(number, layer) for layer in range(depth[cause] + 1, depth[effect])]
        chains.append([cause, *passing, effect])
        for slot in passing:
            layers[slot[1]].append(slot)
    links = [link for chain in chains for link in pairwise(chain)]
    layers = _untangled(layers, links)
    x = _positions(layers, links, widths)
    alone = _rows({name: width for name, width in widths.items() if name not in joined})
    middle = (min(x.values()) + max(x.values())) / 2 if x else 0.0
    for row in alone:
        offsets = _offsets(row, widths)
        x |= dict(zip(row, offsets - offsets[-1] / 2 + middle, strict=True))
    left = min((at - _width(slot, widths) / 2 for slot, at in x.items()), default=0.0)
    x = {slot: float(at - left) for slot, at in x.items()}
    y: dict[Slot, float] = {}
    level = height / 2
    for layer_slots in [*layers, *alone]:
        y |= dict.fromkeys(layer_slots, level)
        reach = max((abs(x[a] - x[b]) for a, b in links if a in layer_slots), default=0.0)
        level += height + min(0.3 + 0.1 * reach, 0.8)
    return Layout(
        centres={name: (x[name], y[name]) for name in widths},
        routes=_routes(chains, x, y, widths, height),
        width=max((at + _width(slot, widths) / 2 for slot, at in x.items()), default=1.0),
        height=max(y.values(), default=0.0) + height / 2,
    )


def _width(slot: Slot, widths: Mapping[str, float]) -> float:
    return widths[slot] if isinstance(slot, str) else 0.0


def _depths(widths: Mapping[str, float], edges: Sequence[Edge], last: str | None) -> dict[str, int]:
    causes, effects = defaultdict(list), defaultdict(list)
    for cause, effect in edges:
        causes[effect].append(cause)
        effects[cause].append(effect)
    depth: dict[str, int] = {}
    used: dict[int, float] = defaultdict(float)

    def place(name: str, layer: int) -> None:
        depth[name] = layer
        used[layer] += widths[name] + _NODE_GAP

    for name in widths:
        layer = max((depth[cause] + 1 for cause in causes[name]), default=0)
        while used[layer] and used[layer] + widths[name] > _WIDEST_LAYER:
            layer += 1
        place(name, layer)
    if last in depth and not effects[last]:
        depth[last] = max(depth.values())
    for name in reversed(list(widths)):  # a node with more effects than causes moves down to them
        if len(effects[name]) > len(causes[name]):
            lower = range(min(depth[effect] for effect in effects[name]) - 1, depth[name], -1)
            if free := [layer for layer in lower if used[layer] + widths[name] <= _WIDEST_LAYER]:
                used[depth[name]] -= widths[name] + _NODE_GAP
                place(name, free[0])
    kept = sorted(set(depth.values()))
    return {name: kept.index(layer) for name, layer in depth.items()}


def _rows(widths: Mapping[str, float]) -> list[list[Slot]]:
    """Nodes without edges, in rows of limited width."""
    rows: dict[int, list[Slot]] = defaultdict(list)
    for name, end in zip(widths, np.cumsum([width + _NODE_GAP for width in widths.values()]), strict=True):
        rows[int(end // (_WIDEST_LAYER - 2))].append(name)
    return list(rows.values())


def _untangled(layers: list[list[Slot]], links: list[tuple[Slot, Slot]]) -> list[list[Slot]]:
    """Sort each layer by the mean place of its neighbours, down and up, and keep the fewest crossings."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in links:
        above[lower].append(upper)
        below[upper].append(lower)
    place = {slot: (i + 0.5) / len(layer) for layer in layers for i, slot in enumerate(layer)}
    best, fewest = layers, np.inf
    for sweep in range(_SWEEPS):
        near, layers = (above, below)[sweep % 2], [list(layer) for layer in layers]
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wish = {s: sum(place[n] for n in near[s]) / len(near[s]) if near[s] else place[s] for s in layer}
            layer.sort(key=wish.__getitem__)
            place |= {slot: (i + 0.5) / len(layer) for i, slot in enumerate(layer)}
        crossings = 0
        for layer in layers:
            ends = np.array([at for slot in layer for at in sorted(place[n] for n in below[slot])])
            crossings += np.triu(ends[:, None] > ends).sum()
        if crossings < fewest:
            best, fewest = layers, crossings
    return best


def _offsets(layer: list[Slot], widths: Mapping[str, float]) -> np.ndarray:
    """The slots' places when they stand as close together as they may."""
    steps = [
        (_width(a, widths) + _width(b, widths)) / 2
        + (_EDGE_GAP, 1.4 * _EDGE_GAP, _NODE_GAP)[isinstance(a, str) + isinstance(b, str)]
        for a, b in pairwise(layer)
    ]
    return np.cumsum([0.0, *steps])


def _positions(
    layers: list[list[Slot]], links: list[tuple[Slot, Slot]], widths: Mapping[str, float]
) -> dict[Slot, float]:
    """Move each slot toward its neighbours, keeping the order and the gaps. Long edges pull hardest."""
    pulls = defaultdict(list)
    for a, b in links:
        weight = (8, 2, 1)[isinstance(a, str) + isinstance(b, str)]
        pulls[a].append((b, weight))
        pulls[b].append((a, weight))
    offsets = [_offsets(layer, widths) for layer in layers]
    x: dict[Slot, float] = {}
    for layer, offset in zip(layers, offsets, strict=True):
        x |= dict(zip(layer, offset - offset[-1] / 2, strict=True))
    for _ in range(2 * _SWEEPS):
        for layer, offset in zip(layers, offsets, strict=True):
            weights = np.array([sum(weight for _, weight in pulls[slot]) for slot in layer], dtype=float)
            wishes = [sum(x[other] * weight for other, weight in pulls[slot]) for slot in layer] / weights
            x |= dict(
                zip(layer, isotonic_regression(wishes - offset, weights=weights).x + offset, strict=True)
            )
    return x


def _routes(
    chains: list[list[Slot]],
    x: Mapping[Slot, float],
    y: Mapping[Slot, float],
    widths: Mapping[str, float],
    height: float,
) -> list[list[Point]]:
    def ports(end: int, beside: int) -> dict[int, float]:
        """Spread the edges at one side of each node, in the order of where they lead."""
        total, seen, found = Counter(chain[end] for chain in chains), Counter[Slot](), {}
        for number in sorted(range(len(chains)), key=lambda n: x[chains[n][beside]]):
            node = chains[number][end]
            step = min(0.16, (_width(node, widths) - 0.12) / total[node])
            found[number] = x[node] + step * (seen[node] - (total[node] - 1) / 2)
            seen[node] += 1
        return found

    exits, entries = ports(0, 1), ports(-1, -2)
    return [
        [
            (exits[number], y[chain[0]] + height / 2),
            *((x[slot], y[slot] + side * height / 2) for slot in chain[1:-1] for side in (-1, 1)),
            (entries[number], y[chain[-1]] - height / 2),
        ]
        for number, chain in enumerate(chains)
    ]
