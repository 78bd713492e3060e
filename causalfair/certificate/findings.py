"""Each figure of an audit against its limit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from causalfair.auditing import AuditResult
from causalfair.certificate.obstacles import Obstacle, comparison_of
from causalfair.certificate.policy import Policy
from causalfair.errors import DataError
from causalfair.evaluation.doubly_robust import AdjustedEffect
from causalfair.evaluation.effects import FIGURES, Effect, Figures
from causalfair.evaluation.estimates import Estimate
from causalfair.evaluation.intervals import Interval, finite

CERTIFIED, VIOLATED, INCONCLUSIVE = "certified", "violated", "inconclusive"
_NUMBERS = ("value", "low", "high")
#: A figure that would need more than this many times the rows is too near its limit to be settled.
_MOST_GROWTH = 1000


@dataclass(frozen=True)
class Finding:
    """One figure against its limit.

    Attributes
    ----------
    over
        Whose figure it is: "pooled" (both groups' people), "own_group" or "everyone".
    basis
        "twins", "doubly_robust", "wasserstein" or "observed". The last three hold under every SCM.
    low, high
        The widest interval under any plausible graph.
    limit
        In the figure's own units.
    shown
        The bound that decides a violation: the mildest under any plausible graph, corrected for the number
        of comparisons. For the TCE it bounds the size.
    growth
        If more rows would settle it: about how many times as many.
    """

    figure: str
    attribute: str | None
    group: Any
    reference: Any
    over: str
    basis: str
    value: float
    low: float
    high: float
    limit: float
    shown: float
    verdict: str
    growth: float | None = None

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high)

    @property
    def reach(self) -> float:
        """The worse end of the interval, as a multiple of the limit."""
        if self.figure == "impact_ratio":
            return self.limit / self.low if self.low > 0 else math.inf
        return math.inf if math.isnan(self.value) else max(self.high, -self.low) / self.limit

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {name: finite(getattr(self, name)) for name in (*_NUMBERS, "shown")}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Finding":
        absent = {"value": math.nan, "low": -math.inf, "high": math.inf, "shown": math.nan}
        return cls(**{**stored, **{name: gap for name, gap in absent.items() if stored[name] is None}})


def count_comparisons(result: AuditResult, policy: Policy) -> int:
    """The chances that a fair model has of looking unfair. The furthest pair was chosen among all pairs."""
    searched = {effect.attribute for effect in result.furthest_apart}
    sizes = {roles["attribute"]: len(roles["groups"]) for roles in result.facts["roles"]}
    pairs = sum(math.comb(size, 2) if name in searched else size - 1 for name, size in sizes.items())
    of_twins = len(policy.limits.keys() & FIGURES)
    without_twins = bool(policy.mae or policy.tce)
    return pairs * (2 * of_twins + without_twins) + len(policy.limits) - of_twins


def find(result: AuditResult, policy: Policy, obstacles: list[Obstacle]) -> list[Finding]:
    """Every group's figures, then those of all people together."""
    judge = _Judge(result, policy, 1 - (1 - policy.confidence) / count_comparisons(result, policy))
    adjusted = {comparison_of(check): check.adjusted for check in result.checks}
    twins = (effect for effect in result.effects if effect.method == "scm")
    findings = []
    for key, effect in {comparison_of(each): each for each in (*twins, *result.furthest_apart)}.items():
        standing = [obstacle for obstacle in obstacles if obstacle.concerns(key)]
        findings += [_allowing_for(finding, standing) for finding in judge.of_twins(effect)]
        if (estimate := adjusted[key]) and not policy.allowed:
            others = (_allowing_for(finding, standing) for finding in judge.without_twins(effect, estimate))
            # These bound the figures from below, so they can show a violation and nothing else.
            findings += [finding for finding in others if finding.verdict == VIOLATED]
    return [*findings, *judge.observed()]


def _allowing_for(finding: Finding, obstacles: list[Obstacle]) -> Finding:
    if finding.verdict == VIOLATED:
        obstacles = [obstacle for obstacle in obstacles if finding.basis in obstacle.spoils]
    return replace(finding, verdict=INCONCLUSIVE) if obstacles else finding


@dataclass(frozen=True)
class _Judge:
    """`corrected` is the confidence that a violation must reach."""

    result: AuditResult
    policy: Policy
    corrected: float

    def of_twins(self, effect: Effect) -> Iterator[Finding]:
        for over, figures in self._figures(effect).items():
            for figure, estimate in figures.items():
                if figure in self.policy.limits:
                    usual = self._span(estimate, self.policy.confidence)
                    shown = _least_size(self._span(estimate, self.corrected))
                    yield self._at_most(figure, comparison_of(effect), over, "twins", usual, shown)

    def without_twins(self, effect: Effect, adjusted: AdjustedEffect) -> Iterator[Finding]:
        key = comparison_of(effect)
        if self.policy.tce:
            usual, shown = adjusted.interval(self.policy.confidence), adjusted.interval(self.corrected)
            yield self._at_most("tce", key, "pooled", "doubly_robust", usual, _least_size(shown))
        if self.policy.mae:
            low, least = map(adjusted.wasserstein_low, (self.policy.confidence, self.corrected))
            usual = Interval(adjusted.wasserstein, low, math.inf)
            yield self._at_most("mae", key, "pooled", "wasserstein", usual, least)

    def observed(self) -> Iterator[Finding]:
        nobody, confidence = (None, None, None), self.policy.confidence
        if limit := self.policy.impact_ratio:
            ratio, shown = map(self.result.group_rates.lowest_ratio, (confidence, self.corrected))
            verdict = VIOLATED if shown.high < limit else CERTIFIED if ratio.low >= limit else INCONCLUSIVE
            growth = _growth(ratio.value, ratio.low if ratio.value > limit else shown.high, limit)
            numbers = (ratio.value, ratio.low, ratio.high, limit, shown.high)
            growth = growth if verdict == INCONCLUSIVE else None
            yield Finding("impact_ratio", *nobody, "everyone", "observed", *numbers, verdict, growth)
        if self.policy.one_minus_auc:
            if not (error := self.result.performance.get("one_minus_auc")):
                raise DataError(
                    "The policy limits 1-AUC, which needs a classifier and a target. Audit with target= "
                    "(--target), or leave that limit out."
                )
            shown_low = error.at(self.corrected).low
            yield self._at_most(
                "one_minus_auc", nobody, "everyone", "observed", error.at(confidence), shown_low
            )

    def _figures(self, effect: Effect) -> dict[str, Figures]:
        return {"pooled": effect.pooled, "own_group": effect.own_group}

    def _span(self, estimate: Estimate, confidence: float) -> Interval:
        if math.isnan(estimate.value):
            return estimate.interval(confidence)
        each = [under.interval(confidence) for under in estimate.under_each_graph()]
        return Interval(estimate.value, min(one.low for one in each), max(one.high for one in each))

    def _at_most(
        self, figure: str, key: tuple[Any, Any, Any], over: str, basis: str, usual: Interval, shown: float
    ) -> Finding:
        unit = self.result.facts["outcome"]["unit"] if figure in ("mae", "tce") else 1.0
        limit, size, most = self.policy.limits[figure] * unit, abs(usual.value), max(usual.high, -usual.low)
        inside = most <= limit and not math.isnan(size)
        verdict = VIOLATED if shown > limit else CERTIFIED if inside else INCONCLUSIVE
        growth = _growth(size, most if size < limit else shown, limit) if verdict == INCONCLUSIVE else None
        return Finding(
            figure, *key, over, basis, usual.value, usual.low, usual.high, limit, shown, verdict, growth
        )


def _least_size(interval: Interval) -> float:
    return max(interval.low, -interval.high, 0.0)


def _growth(value: float, bound: float, limit: float) -> float | None:
    """By what factor the rows must grow for the bound to pass the limit, if the value stays."""
    if value == limit:
        return None
    growth = ((bound - value) / (limit - value)) ** 2
    return growth if growth <= _MOST_GROWTH else None
