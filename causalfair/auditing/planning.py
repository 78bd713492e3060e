"""The first step of an audit: every row that the model will be asked about, made before it is asked."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalfair.auditing.overview import random_rows
from causalfair.auditing.passes import MOST_PAIRED_GROUPS, Panel, Pass, Walk, swap_pass, twin_pass, walk
from causalfair.auditing.refits import Refits
from causalfair.auditing.requests import Request, Sample, probe_frames
from causalfair.auditing.study import Study
from causalfair.data.columns import encode, take
from causalfair.interventions.groups import Grouping
from causalfair.scm.equations import Equations
from causalfair.scm.noise import Noise, balanced_order
from causalfair.work import in_threads

# Budgets, in twins.
_MAIN_TWINS = 200_000  # for one attribute; beyond it people are sampled, small groups last
_INTERSECTION_TWINS = 80_000
_DRAWN_TWINS = 100_000  # further draws are made while they fit into this
_VARIANT_TWINS = 3000  # for each other fit
_WALK_TWINS = 40_000
_MOST_DRAWS = 16


@dataclass(frozen=True, eq=False)
class Family:
    """The same small pass under the main fit and under each of the `Refits`."""

    point: Pass | Walk
    kept: Pass | Walk
    replicates: list[Pass] | list[Walk]
    baseline: Pass | None = None
    alternatives: tuple[Pass, ...] = ()

    def parts(self) -> list[Pass | Walk]:
        return [self.point, self.kept, *self.replicates, *filter(None, [self.baseline]), *self.alternatives]


@dataclass(frozen=True, eq=False)
class Comparison:
    """All the passes for one grouping. `total` ignores the allowed mediators, if there are any."""

    panel: Panel
    twins: Pass
    swaps: Pass
    variants: Family
    total: Family | None
    mediators: list[list[str]]
    walk: Walk | None
    walks: Family | None

    def requests(self) -> Iterator[Request]:
        families = [
            part for family in (self.variants, self.total, self.walks) if family for part in family.parts()
        ]
        parts = dict.fromkeys([self.twins, self.swaps, *filter(None, [self.walk]), *families])
        return (request for part in parts for _, _, request in part.requests)


@dataclass(frozen=True, eq=False)
class Plan:
    """`scored` are the positions of the real people to score. `probes` test the `probed` columns."""

    study: Study
    refits: Refits
    scored: np.ndarray
    sample: Sample
    comparisons: list[Comparison]
    probed: list[str]
    probes: list[pd.DataFrame]

    def requests(self) -> list[Request]:
        return [request for comparison in self.comparisons for request in comparison.requests()]

    def rows(self) -> pd.DataFrame:
        """Everything that will be scored, as one table."""
        changed = (self.sample.frame_of(lot) for lot in self.sample.batches(self.requests()))
        return pd.concat([self.study.data.take(self.scored), *self.probes, *changed], ignore_index=True)


def plan_rows(study: Study, refits: Refits, max_rows: int | None, n_jobs: int | None) -> Plan:
    """With `max_rows`, only a random sample of that many people is scored, and the plan is frugal."""
    settings, n = study.settings, len(study.data)
    noise = Noise(settings.random_state, np.arange(n))
    scored = random_rows(n, max_rows, settings.random_state)
    chosen = [_people(grouping, study, scored, noise) for grouping in study.groupings]
    positions = np.unique(np.concatenate(chosen))
    frame = study.data.take(positions)
    sample = Sample(positions, frame, encode(frame, study.scm.columns_), study.scm.columns_)
    comparisons = []
    for grouping, people in zip(study.groupings, chosen, strict=True):
        codes = grouping.codes(take(study.attributes, people))
        panel = Panel(grouping, sample, np.searchsorted(positions, people), codes, settings.random_state)
        comparisons.append(_comparison(panel, study, refits, max_rows is not None, n_jobs))
    inert = [name for name, column in study.columns.items() if column.inert and column.kind != "constant"]
    probed = [name for name in inert if name != settings.target]
    probes = probe_frames(frame, probed, settings.random_state, min(1000, max(len(scored) // 4, 20)))
    return Plan(study, refits, scored, sample, comparisons, probed, probes)


def _twins_each(grouping: Grouping) -> int:
    groups = len(grouping.sizes)
    return (groups - 1 if groups <= MOST_PAIRED_GROUPS else 2) + (not grouping.has_members)


def _people(grouping: Grouping, study: Study, scored: np.ndarray, noise: Noise) -> np.ndarray:
    codes = grouping.codes(take(study.attributes, scored))
    known = scored[codes >= 0]
    budget = _MAIN_TWINS if len(grouping.splits) == 1 else _INTERSECTION_TWINS
    return known[
        balanced_order(codes[codes >= 0], noise.take(known).of("people"))[: budget // _twins_each(grouping)]
    ]


def _comparison(panel: Panel, study: Study, refits: Refits, frugal: bool, n_jobs: int | None) -> Comparison:
    grouping, equations, allowed = panel.grouping, study.scm.equations_, study.settings.allowed
    each, draws = _twins_each(grouping), 1
    if grouping.random or any(
        fit.is_random(grouping.attributes) for fit in (refits.kept, *refits.alternatives)
    ):
        usual = 1 if frugal else min(max(_DRAWN_TWINS // max(len(panel) * each, 1), 1), _MOST_DRAWS)
        draws = study.settings.draws or usual
    size = max(_VARIANT_TWINS // each, 150 * len(panel.groups))
    small = panel.part(0, min(size, max(len(panel) // 4, 10)) if frugal else size)
    small_draws = min(draws, math.ceil(size / max(len(small), 1)))

    def passes(held: list[str], graphs: bool) -> Family:
        fits = [equations, refits.kept, *refits.replicates]
        others = [refits.baseline, *refits.alternatives] if graphs and refits.alternatives else []
        made = in_threads(
            lambda fit: twin_pass(small, fit, small_draws, held),
            fits + others,
            n_jobs,
            step="Bounding the figures",
        )
        extra = made[len(fits) :]
        return Family(made[0], made[1], made[2 : len(fits)], extra[0] if extra else None, tuple(extra[1:]))

    twins = twin_pass(
        panel, equations, draws, allowed, n_jobs=n_jobs, step=f"Making twins for {grouping.name}"
    )
    mediators = _mediators(equations, grouping, allowed, study.settings.target)
    main_walk, walks = None, None
    if mediators and len(grouping.splits) == 1 and not frugal:
        people = max(_WALK_TWINS // (2 * len(mediators)), 100 * len(panel.groups))
        main_walk = walk(panel.part(0, people), equations, mediators, allowed)
        few = panel.part(0, max(people // 5, 40 * len(panel.groups)))
        fits = [equations, refits.kept, *refits.replicates]
        point, kept, *replicates = in_threads(lambda fit: walk(few, fit, mediators, allowed), fits, n_jobs)
        walks = Family(point, kept, replicates)
    total = passes([], graphs=False) if allowed else None
    return Comparison(
        panel, twins, swap_pass(panel), passes(allowed, True), total, mediators, main_walk, walks
    )


def _mediators(
    equations: Equations, grouping: Grouping, allowed: list[str], target: str | None
) -> list[list[str]]:
    """The columns that can move, with those that determine each other together."""
    together = defaultdict(list)
    for name in equations.descendants(grouping.attributes, allowed):
        if name != target:
            together[equations.ties[name].forward.parent if name in equations.ties else name].append(name)
    return list(together.values())
