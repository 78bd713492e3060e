"""Reading one comparison's scores: its effects, and the parts that they split into."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from causalfair.auditing.passes import MOST_PAIRED_GROUPS, Answers, Pass, Walk
from causalfair.auditing.planning import Comparison, Family
from causalfair.data.columns import differs, take
from causalfair.evaluation.effects import Averager, Effect, Figures, Scale, Scores, Variants
from causalfair.evaluation.estimates import Estimate
from causalfair.scm.support import Support

Pair = tuple[int, int]
_HISTOGRAM_BINS = 40


@dataclass(frozen=True, eq=False)
class Reading:
    """`scales` are the replicates', by group."""

    comparison: Comparison
    answers: Answers
    scale: Scale
    scales: np.ndarray
    support: Support

    @cached_property
    def twins(self) -> Scores:
        return self.comparison.twins.scores(self.answers)

    @cached_property
    def swaps(self) -> Scores:
        return self.comparison.swaps.scores(self.answers)

    @cached_property
    def variants(self) -> Variants:
        return self._variants(self.comparison.variants)

    @cached_property
    def total(self) -> Variants | None:
        """The small passes with no mediator held, if any is allowed."""
        return self._variants(self.comparison.total) if self.comparison.total else None

    @property
    def pairs(self) -> list[Pair]:
        """Each group with the reference."""
        reference = self.comparison.panel.grouping.reference
        return [(group, reference) for group in self.comparison.panel.groups if group != reference]

    def furthest_pairs(self) -> list[Pair]:
        """The groups furthest apart by TCE, the disadvantaged one first; and by MAE, if they are others."""
        groups = self.comparison.panel.groups
        if not 2 < len(groups) <= MOST_PAIRED_GROUPS:
            return []
        sizes = {}
        for a, b in combinations(groups, 2):
            over, gaps = self.over((a, b)), self.twins[a] - self.twins[b]
            tce = over.mean(gaps)
            sizes[(a, b) if tce < 0 else (b, a)] = abs(tce), over.mean(np.abs(gaps))
        return list(dict.fromkeys(max(sizes, key=lambda pair: sizes[pair][i]) for i in (0, 1)))

    def over(self, pair: Pair, *, own_group: bool = False) -> Averager:
        panel, both = self.comparison.panel, list(pair)
        sizes = panel.grouping.sizes
        groups = pair[:1] if own_group else pair
        return Averager(panel.codes, sizes, groups, int(sizes[both].min()), float(self.scales[both].max()))

    def names(self, pair: Pair) -> dict[str, Any]:
        grouping = self.comparison.panel.grouping
        labels = grouping.labels
        return {"attribute": grouping.name, "group": labels[pair[0]], "reference": labels[pair[1]]}

    def effect(self, pair: Pair, method: str) -> Effect:
        panel, over = self.comparison.panel, self.over(pair)
        scores, variants = (self.twins, self.variants) if method == "scm" else (self.swaps, None)
        gaps, weights = over.weighted(scores[pair[0]] - scores[pair[1]])
        shares, edges = np.histogram(
            np.clip(gaps, -self._reach, self._reach),
            _HISTOGRAM_BINS + 1,
            (-self._reach, self._reach),
            weights=weights,
        )
        sizes, roles = panel.grouping.sizes[list(pair)].tolist(), ("group", "reference")
        return Effect(
            **self.names(pair),
            method=method,
            pooled=Figures.of(over, pair, scores, variants, self.scale),
            own_group=Figures.of(self.over(pair, own_group=True), pair, scores, variants, self.scale),
            rows={**dict(zip(roles, sizes, strict=True)), "used": len(gaps)},
            impossible=over.mean(self._impossible[method][list(pair)].max(axis=0)[None]),
            selection_rates={
                role: over.mean(self.scale.decide(scores[g])) for role, g in zip(roles, pair, strict=True)
            },
            histogram={"edges": edges.round(10).tolist(), "shares": shares.round(6).tolist()},
        )

    def split(self, pair: Pair, twin: Effect, swap: Effect) -> dict[str, Any]:
        """The TCE as the direct part and each mediator's share; beside it, what allowed mediators carry."""
        parts: dict[str, Any] = {**self.names(pair), "tce": twin.tce.interval().to_dict()}
        parts["direct"] = swap.tce.interval().to_dict()
        shares = self._shares(pair, twin.tce.value - swap.tce.value)
        parts["mediators"] = [
            {"columns": names, **share.interval().to_dict(), "changed": self._changed(pair, names[0])}
            for names, share in zip(self.comparison.mediators, shares, strict=False)
        ]
        parts["allowed"] = parts["total"] = None
        if self.total is not None:
            allowed, total = (
                self._estimate(pair, _minus(self.total, self.variants)),
                self._estimate(pair, self.total),
            )
            parts["allowed"] = allowed.interval().to_dict()
            parts["total"] = replace(total, value=twin.tce.value + allowed.value).interval().to_dict()
        return parts

    def _shares(self, pair: Pair, indirect: float) -> list[Estimate]:
        if self._gains is None:
            return []
        main, walks = self._gains
        shares = []
        for i in range(len(self.comparison.mediators)):
            step = slice(i, i + 1)
            variants = Variants(
                walks.point[:, step], walks.kept[:, step], [each[:, step] for each in walks.replicates]
            )
            shares.append(self._estimate(pair, variants, main[:, step]))
        # The walks cover fewer people than the TCE. What that leaves over goes to the least certain shares.
        variances = np.array([share.sampling_error**2 for share in shares])
        left = indirect - sum(share.value for share in shares)
        portions = variances / variances.sum() if variances.any() else np.full(len(shares), 1 / len(shares))
        return [
            replace(share, value=share.value + left * float(part))
            for share, part in zip(shares, portions, strict=True)
        ]

    def _estimate(self, pair: Pair, variants: Variants, scores: Scores | None = None) -> Estimate:
        scores = variants.point if scores is None else scores
        return self.over(pair).signed(
            lambda s: s[pair[0]] - s[pair[1]], scores, variants, self.scale.unit, self.scale.most
        )

    def _changed(self, pair: Pair, name: str) -> float:
        """The share of people whose twin has another value of this column."""
        panel = self.comparison.panel
        changed = np.zeros(len(panel))
        for group, draw, request in self.comparison.twins.requests:
            if draw == 0 and group in pair and name in request.values:
                changed[request.slots] += differs(request.values[name], panel.sample.rows[name][request.rows])
        return self.over(pair).mean(np.minimum(changed, 1)[None])

    def _variants(self, family: Family) -> Variants:
        def read(part: Pass | Walk) -> Scores:
            return part.scores(self.answers)

        baseline = None if family.baseline is None else read(family.baseline)
        replicates, alternatives = [*map(read, family.replicates)], [*map(read, family.alternatives)]
        return Variants(read(family.point), read(family.kept), replicates, baseline, alternatives)

    @cached_property
    def _gains(self) -> tuple[Scores, Variants] | None:
        walk, walks = self.comparison.walk, self.comparison.walks
        return None if walk is None or walks is None else (walk.scores(self.answers), self._variants(walks))

    @cached_property
    def _impossible(self) -> dict[str, np.ndarray]:
        """For each method, flags as [group set, person], from the first draw."""
        panel, flags = self.comparison.panel, {}
        for method, made in (("scm", self.comparison.twins), ("swap", self.comparison.swaps)):
            flags[method] = np.zeros((len(panel.groups), len(panel)))
            for group, draw, request in made.requests:
                if draw == 0:
                    factual = take(panel.sample.rows, request.rows)
                    flags[method][group, request.slots] = self.support.impossible(
                        factual | request.values, factual
                    )
        return flags

    @cached_property
    def _reach(self) -> float:
        """The half-width of the histograms: one scale for swaps and twins, and for all groups."""
        reference = self.comparison.panel.grouping.reference
        gaps = np.abs(
            np.nan_to_num([(scores - scores[reference]).mean(axis=1) for scores in (self.twins, self.swaps)])
        )
        reach = float(np.quantile(gaps[gaps > 0], 0.995)) if gaps.any() else 0.0
        return max(reach, 0.05 * self.scale.unit) if math.isfinite(reach) else self.scale.unit


def _minus(a: Variants, b: Variants) -> Variants:
    replicates = [x - y for x, y in zip(a.replicates, b.replicates, strict=True)]
    return Variants(a.point - b.point, a.kept - b.kept, replicates)
