"""Random mixed tables with a known graph, and the figures that compare a found graph with it."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

KINDS = {"continuous": 0.35, "skewed": 0.12, "count": 0.12, "ordered": 0.1, "binary": 0.13, "nominal": 0.13}
KINDS["mostly-zero"] = 0.05
BENDS = (np.tanh, lambda x: x + 0.4 * x**2, np.abs, lambda x: np.sin(1.5 * x), lambda x: np.maximum(x, 0))


@dataclass(frozen=True)
class RandomWorld:
    data: pd.DataFrame
    dag: nx.DiGraph
    protected: str
    target: str
    confounders: list[str]


def random_world(seed, columns=15, rows=5000, *, parents=2.0, curved=0.3, missing=0.0, kinds=KINDS):
    """Confounders, a binary attribute, other columns and a binary target, under shuffled names.

    A column has `parents` causes on average, and a share `curved` of the numeric causes have bent effects.
    """
    rng = np.random.default_rng(seed)
    names = [f"x{number}" for number in rng.permutation(columns)]
    attribute = max(1, columns // 7)
    dag, values, signals = nx.DiGraph(), {}, {}
    dag.add_nodes_from(names)
    for place, name in enumerate(names):
        count = min(place, rng.poisson(parents) if place > attribute else rng.integers(0, 3))
        causes = set(rng.choice(place, count, replace=False)) if count else set()
        if place == attribute + 1 or (place > attribute and rng.random() < 1.5 / columns):
            causes.add(attribute)
        causes = [names[cause] for cause in sorted(causes)]
        dag.add_edges_from((cause, name) for cause in causes)
        kind = (
            "binary" if place in (attribute, columns - 1) else rng.choice(list(kinds), p=list(kinds.values()))
        )

        def drive(causes=causes):
            return sum((_effect(signals[cause], curved, rng) for cause in causes), np.zeros(rows))

        values[name], signals[name] = _draw(kind, drive, rows, rng)
    data = pd.DataFrame(values)[sorted(names)]
    for name in names[:attribute] + names[attribute + 1 : -1] if missing else ():
        data[name] = data[name].mask(rng.random(rows) < missing)
    return RandomWorld(data, dag, names[attribute], names[-1], names[:attribute])


def null_table(seed, rows, missing=0.0):
    """Two columns of each kind, which depend on each other only through "number" and "category"."""
    rng = np.random.default_rng(seed)
    causes = {"number": rng.normal(size=rows), "category": rng.integers(3, size=rows)}

    def drive():
        return sum(_effect(signal, 0.3, rng) for signal in causes.values())

    data = pd.DataFrame(
        {f"{kind} {side}": _draw(kind, drive, rows, rng)[0] for kind in KINDS for side in "xy"}
    )
    data = data.assign(number=causes["number"], category=np.array(list("abc"))[causes["category"]])
    return data.mask(rng.random(data.shape) < missing) if missing else data


def _effect(signal, curved, rng):
    if signal.dtype.kind == "i":
        signal = rng.permutation(np.linspace(-1, 1, signal.max() + 1))[signal]
    elif rng.random() < curved:
        signal = BENDS[rng.integers(len(BENDS))](_standard(signal))
    return rng.choice([-1, 1]) * rng.uniform(0.35, 0.9) * _standard(signal)


def _standard(values):
    return np.clip((values - values.mean()) / (values.std() + 1e-12), -5, 5)


def _draw(kind, drive, rows, rng):
    """A column as the table shows it, and as its effects see it (integers for categories)."""
    if kind == "nominal":
        pulls = [drive() + rng.normal(0, 0.4) + rng.gumbel(size=rows) for _ in range(rng.integers(3, 7))]
        codes = np.argmax(pulls, axis=0)
        return np.array(list("abcdef"))[codes], codes
    mean = drive()
    if kind == "normal":  # the one kind whose direction no data can show
        values = mean + rng.normal(size=rows)
        return values, values
    if kind == "binary":
        codes = (1.5 * mean + rng.normal(0, 0.5) + rng.logistic(size=rows) > 0).astype(int)
        return np.array(["no", "yes"])[codes], codes
    if kind == "count":
        counts = rng.poisson(np.exp(rng.uniform(0.3, 1.5) + 0.5 * np.clip(mean, -4, 4)))
        return counts, np.sqrt(counts)
    noises = (rng.normal(size=rows), rng.laplace(size=rows), rng.random(rows), rng.gamma(3, size=rows))
    noise = _standard(noises[rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])]) * rng.uniform(0.6, 1.1)
    latent = mean + noise * (np.exp(0.25 * _standard(mean)) if rng.random() < 0.2 else 1)
    if kind == "ordered":
        levels = np.digitize(latent, np.quantile(latent, np.linspace(0, 1, rng.integers(4, 8))[1:-1])) + 1
        return levels, levels.astype(float)
    if kind == "mostly-zero":
        amounts = np.exp(6 + 0.3 * mean + rng.normal(0, 0.6, rows)) * (latent > np.quantile(latent, 0.7))
        return amounts.round(2), np.log1p(amounts)
    if kind == "skewed":
        amounts = np.exp(3 + 0.6 * _standard(latent))
        return amounts, amounts if rng.random() < 0.5 else latent
    return rng.uniform(-20, 50) + rng.uniform(0.5, 10) * latent, latent


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true)) if found or true else 1.0


def compare(edges, dag, protected=None):
    """Skeleton F1, F1 of the attribute's descendants, and the missing, extra and reversed edges.

    An undirected edge is listed both ways round, and counts as half an error.
    """
    edges, true = set(edges), set(dag.edges)
    pairs, true_pairs = set(map(frozenset, edges)), set(map(frozenset, true))
    reversals = sum(0.5 if (a, b) in edges else 1 for a, b in true if (b, a) in edges)
    figures = {"skeleton F1": f1(pairs, true_pairs), "errors": len(pairs ^ true_pairs) + reversals}
    if protected is not None:
        found = nx.DiGraph(edges)
        found.add_node(protected)
        figures["descendants F1"] = f1(nx.descendants(found, protected), nx.descendants(dag, protected))
    return figures
