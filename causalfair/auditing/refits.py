"""Other fits of the SCM, which show how far its estimation error and its graph can move a figure."""

from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np
import pandas as pd

from causalfair.auditing.study import Study, without_idle_target
from causalfair.data.columns import take
from causalfair.graph import CausalGraph
from causalfair.interventions.groups import Grouping
from causalfair.scm.equations import Equations
from causalfair.scm.fitting import fit_equations, strata_of
from causalfair.scm.noise import Noise, balanced_order
from causalfair.scm.terms import factors_of
from causalfair.work import in_threads

_MOST_REPLICATE_ROWS = 5000
_MOST_ALTERNATIVE_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Refits:
    """
    Attributes
    ----------
    kept
        The main fit, with the attribute put back wherever model selection dropped it.
    replicates
        That, estimated again on random subsamples of at most half of each group.
    scales
        For each grouping and group: what turns a replicate's deviation into the error of the main fit.
    baseline, alternatives
        The audit's graph and the other plausible `graphs`, each fitted on the same rows.
    """

    kept: Equations
    replicates: list[Equations]
    scales: dict[str, np.ndarray]
    baseline: Equations
    graphs: list[CausalGraph]
    alternatives: list[Equations]


def refit(study: Study, n_jobs: int | None) -> Refits:
    settings, equations, columns = study.settings, study.scm.equations_, study.scm.columns_
    order, rows, n = study.fitted.positions, study.fitted.rows, len(study.fitted.positions)
    mains = {name: factors_of(columns[name], rows[name])[0] for name in settings.protected}
    strata = strata_of(rows, columns, settings.protected)
    count = 12 if n <= 4 * _MOST_REPLICATE_ROWS else 8
    subsamples = [
        _subsample(strata, Noise(settings.random_state, order, i).of("refit")) for i in range(count)
    ]
    # Small tables are fitted whole, so that the graphs differ by nothing else.
    head = rows if n <= 2 * _MOST_ALTERNATIVE_ROWS else take(rows, slice(_MOST_ALTERNATIVE_ROWS))
    graphs = list(study.graph.alternatives[: settings.plausible_graphs])

    def fit_graph(graph: CausalGraph, known: Equations | None) -> Equations:
        graph = without_idle_target(graph, settings.target)
        return fit_equations(graph, head, columns, attributes=settings.protected, known=known, n_jobs=n_jobs)

    def fit_replicate(chosen: np.ndarray) -> Equations:
        return equations.refit(take(rows, chosen), mains)

    baseline = fit_graph(study.graph, None) if graphs and head is not rows else equations
    # The long fits go first, and the short ones fill the threads that they leave idle.
    choosing = [partial(fit_graph, graph, baseline) for graph in graphs]
    refitting = [partial(fit_replicate, chosen) for chosen in subsamples]
    fits = [partial(equations.refit, rows, mains, only_if_changed=True), *choosing, *refitting]
    kept, *others = in_threads(call, fits, n_jobs, step="Refitting for intervals")
    alternatives, replicates = others[: len(graphs)], others[len(graphs) :]
    scales = {each.name: _scales(each, each.codes(rows), subsamples) for each in study.groupings}
    return Refits(kept, replicates, scales, baseline, graphs, alternatives)


def _subsample(strata: np.ndarray, noise: Noise) -> np.ndarray:
    order = balanced_order(strata, noise)
    members = pd.Series(order).groupby(strata[order])
    return order[members.cumcount() < members.transform("size") / 2][:_MOST_REPLICATE_ROWS]


def _scales(grouping: Grouping, codes: np.ndarray, subsamples: list[np.ndarray]) -> np.ndarray:
    # A fit on m of n rows strays from the full fit with (n - m) / m times the full fit's own variance.
    groups = len(grouping.sizes) + 1
    sizes = np.bincount(codes + 1, minlength=groups)[1:]
    taken = np.mean([np.bincount(codes[chosen] + 1, minlength=groups)[1:] for chosen in subsamples], axis=0)
    return np.sqrt(taken / np.maximum(sizes - taken, 0.5))
