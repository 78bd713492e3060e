"""One attribute's counts, and every rate, ratio and test that follows from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causalfair.errors import DataError, suggest
from causalfair.evaluation.intervals import CONFIDENCE, UNDEFINED, Interval, shared_confidence
from causalfair.evaluation.proportions import Count, ratio_bounds, share
from causalfair.evaluation.weighted import small_sample_factor

#: A category under this share of the people of known category is small, as in New York's Local Law 144.
SMALL_SHARE = 0.02
FOUR_FIFTHS = 0.8
YES, MISSING = 1, 2

#: Each rate, with why it can be undefined. "Positive" is the favourable decision or outcome.
RATES = {
    "selection_rate": "nobody in this group has a decision",
    "base_rate": "nobody in this group has both a decision and a known outcome",
    "accuracy": "nobody in this group has both a decision and a known outcome",
    "false_positive_rate": "nobody in this group had the unfavourable outcome",
    "false_negative_rate": "nobody in this group had the favourable outcome",
    "true_positive_rate": "nobody in this group had the favourable outcome",
    "precision": "nobody in this group with a known outcome was selected",
}


@dataclass(frozen=True, eq=False)
class RateTable:
    """The groups of one attribute or intersection.

    `counts[g, d, y]` counts group g by decision and by outcome, each 0 (unfavourable), 1 (favourable) or
    2 (missing). `score_sums[g]` holds the number of scores, their sum and their sum of squares. Both end
    with a row for the people whose group is unknown.
    """

    attribute: str
    groups: tuple[Any, ...]
    counts: np.ndarray
    score_sums: np.ndarray

    def __add__(self, other: "RateTable") -> "RateTable":
        groups = tuple(dict.fromkeys(self.groups + other.groups))
        places = {group: place for place, group in enumerate(groups)}
        counts, sums = np.zeros((len(groups) + 1, 3, 3), dtype=np.int64), np.zeros((len(groups) + 1, 3))
        for table in (self, other):
            at = [*(places[group] for group in table.groups), -1]
            counts[at] += table.counts
            sums[at] += table.score_sums
        return RateTable(self.attribute, groups, counts, sums)

    @property
    def unknown(self) -> int:
        """The number of people whose group is not known."""
        return int(self.counts[-1].sum())

    @cached_property
    def small(self) -> tuple[Any, ...]:
        """The groups under 2%. They have rates and ratios, but are never the benchmark."""
        sizes = self.counts[:-1, :MISSING].sum(axis=(1, 2))
        least = SMALL_SHARE * sizes.sum()
        if len(sizes) and sizes.max() < least:  # over 50 groups, and some must be fit to compare with
            least = sizes.mean()
        return tuple(group for group, size in zip(self.groups, sizes, strict=True) if size < least)

    @cached_property
    def benchmark(self) -> Any | None:
        """The group with the highest selection rate, of those that are not small."""
        rivals = self._rivals
        return max(rivals, key=lambda g: (rivals[g][0] / rivals[g][1], rivals[g][1], str(g)), default=None)

    @cached_property
    def _rivals(self) -> dict[Any, Count]:
        small = set(self.small)
        counts = {group: self.count(group) for group in self.groups if group not in small}
        return {group: count for group, count in counts.items() if count[1]}

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {group: place for place, group in enumerate(self.groups)}

    def _place(self, group: Any) -> int:
        if group not in self._places:
            raise DataError(f"{self.attribute!r} has no group {group!r}. {suggest(group, self.groups)}")
        return self._places[group]

    def confusion(self, group: Any) -> dict[str, int]:
        """The confusion matrix; positive means favourable."""
        (tn, fn), (fp, tp) = self.counts[self._place(group), :MISSING, :MISSING].tolist()
        return {"true_positive": tp, "false_positive": fp, "false_negative": fn, "true_negative": tn}

    def count(self, group: Any, rate: str = "selection_rate") -> Count:
        """A rate's numerator and denominator."""
        if rate not in RATES:
            raise DataError(f"There is no rate {rate!r}. {suggest(rate, RATES)}")
        cells = self.counts[self._place(group)]
        if rate == "selection_rate":
            return int(cells[YES].sum()), int(cells[:MISSING].sum())
        tp, fp, fn, tn = self.confusion(group).values()
        return {
            "base_rate": (tp + fn, tp + fp + fn + tn),
            "accuracy": (tp + tn, tp + fp + fn + tn),
            "false_positive_rate": (fp, fp + tn),
            "false_negative_rate": (fn, fn + tp),
            "true_positive_rate": (tp, fn + tp),
            "precision": (tp, tp + fp),
        }[rate]

    def rate(self, group: Any, rate: str = "selection_rate", confidence: float = CONFIDENCE) -> Interval:
        return share(self.count(group, rate), confidence)

    def mean_score(self, group: Any, confidence: float = CONFIDENCE) -> Interval:
        n, total, squares = self.score_sums[self._place(group)]
        if not n:
            return UNDEFINED
        error = math.sqrt(max(squares - total**2 / n, 0) / (n - 1) / n) if n > 1 else math.inf
        return Interval.normal(total / n, error * small_sample_factor(n), confidence)

    def why_no_ratio(self, group: Any) -> str | None:
        if not self.count(group)[1]:
            return RATES["selection_rate"]
        if np.count_nonzero(self.counts[:-1, :MISSING].sum(axis=(1, 2))) < 2:
            return "there is no other group to compare with"
        if not self._rivals[self.benchmark][0]:
            return "nobody was selected in any group large enough to be the benchmark"
        return None

    def impact_ratio(self, group: Any, confidence: float = CONFIDENCE) -> Interval:
        """The group's selection rate over the benchmark's.

        The top group may be on top by luck, so the bounds are for the ratio to whichever is truly highest.
        """
        if self.why_no_ratio(group):
            return UNDEFINED
        own, top = self.count(group), self._rivals[self.benchmark]
        others = [count for rival, count in self._rivals.items() if rival != group]
        ceiling = 1.0 if group in self._rivals else math.inf
        shared = shared_confidence(confidence, len(others))
        low = min([ceiling, *(ratio_bounds(own, other, confidence)[0] for other in others)])
        high = min([ceiling, *(ratio_bounds(own, other, shared)[1] for other in others)])
        return Interval(own[0] * top[1] / (own[1] * top[0]), low, high)

    def p_value(self, group: Any) -> float:
        """Fisher's exact two-sided test that the group and the benchmark have the same selection rate."""
        if self.why_no_ratio(group) or group == self.benchmark:
            return math.nan
        from scipy.stats import fisher_exact

        pair = (self.count(group), self.count(self.benchmark))
        return float(fisher_exact([[hits, total - hits] for hits, total in pair]).pvalue)

    def lowest_ratio(self, confidence: float = CONFIDENCE, *, include_small: bool = True) -> Interval:
        """The least impact ratio of any group. Its upper bound allows for the search over groups."""
        groups = [g for g in (self.groups if include_small else self._rivals) if not self.why_no_ratio(g)]
        if not groups:
            return UNDEFINED
        shared = shared_confidence(confidence, len(groups) if len(groups) > 2 else 1)
        ratios = [self.impact_ratio(group, confidence) for group in groups]
        high = min(self.impact_ratio(group, shared).high for group in groups)
        return Interval(min(ratio.value for ratio in ratios), min(ratio.low for ratio in ratios), high)

    def figures(self, group: Any, confidence: float = CONFIDENCE) -> dict[str, Any]:
        """All that is known of a group. "undefined" maps each figure that has no value to the reason."""
        ratio = self.impact_ratio(group, confidence)
        reasons = {"impact_ratio": self.why_no_ratio(group)}
        has_outcomes = bool(self.counts[:, :, :MISSING].any())
        names = list(RATES) if has_outcomes else ["selection_rate"]
        reasons |= {name: RATES[name] for name in names if not self.count(group, name)[1]}
        figures = {
            "group": group,
            "people": int(self.counts[self._place(group)].sum()),
            "selected": self.count(group)[0],
            "no_decision": int(self.counts[self._place(group), MISSING].sum()),
            "selection_rate": self.rate(group, confidence=confidence),
            "impact_ratio": ratio,
            "four_fifths": four_fifths(ratio),
            "p_value": self.p_value(group),
            "benchmark": group == self.benchmark,
            "small": group in self.small,
            **{name: self.rate(group, name, confidence) for name in names[1:]},
            **(self.confusion(group) if has_outcomes else {}),
        }
        if self.score_sums[:, 0].any():
            figures["mean_score"] = self.mean_score(group, confidence)
        return figures | {"undefined": {name: reason for name, reason in reasons.items() if reason}}

    def to_dict(self, confidence: float = CONFIDENCE) -> dict[str, Any]:
        return {
            "attribute": self.attribute,
            "benchmark": self.benchmark,
            "unknown": self.unknown,
            "lowest_ratio": self.lowest_ratio(confidence).to_dict(),
            "groups": [
                {name: _plain(figure) for name, figure in self.figures(group, confidence).items()}
                for group in self.groups
            ],
            "counts": self.counts.tolist(),
            "score_sums": self.score_sums.tolist(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "RateTable":
        groups = tuple(entry["group"] for entry in stored["groups"])
        counts, sums = np.array(stored["counts"], dtype=np.int64), np.array(stored["score_sums"], dtype=float)
        return cls(stored["attribute"], groups, counts, sums)


def four_fifths(ratio: Interval) -> str:
    """Whether the observed ratio reaches 0.8, with ", but not surely" if its interval spans 0.8."""
    if math.isnan(ratio.value):
        return "undefined"
    finding = "met" if ratio.value >= FOUR_FIFTHS else "not met"
    return finding + (", but not surely" if ratio.low < FOUR_FIFTHS <= ratio.high else "")


def _plain(figure: Any) -> Any:
    if isinstance(figure, Interval):
        return figure.to_dict()
    return None if isinstance(figure, float) and math.isnan(figure) else figure
