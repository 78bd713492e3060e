"""Each figure of an audit against its limit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from causalfair.auditing import AuditResult
from causalfair.certificate.obstacles import Obstacle
from causalfair.certificate.policy import Policy
from causalfair.errors import DataError
from causalfair.evaluation.doubly_robust import AdjustedEffect
from causalfair.evaluation.effects import FIGURES, Comparison, Effect, Figures
from causalfair.evaluation.estimates import Estimate
from causalfair.evaluation.intervals import Interval, finite, shared_confidence

CERTIFIED, VIOLATED, INCONCLUSIVE = "certified", "violated", "inconclusive"
_EVERYONE = (None, None, None)
#: What JSON's null stands for.
_ABSENT = {"value": math.nan, "low": -math.inf, "high": math.inf, "assured": math.nan}
#: A figure that would need more than this many times the rows is too near its limit to be settled.
_MOST_GROWTH = 1000


@dataclass(frozen=True)
class Finding:
    """One figure against its limit.

    Attributes
    ----------
    over
        Whose figure it is: "pooled" (both groups' people), "own_group", "own_reference" or "everyone".
    basis
        "twins", "doubly_robust", "wasserstein" or "observed". The last three hold under every SCM.
    low, high
        The interval that spans those of all the plausible graphs.
    limit
        In the figure's own units.
    assured
        The bound that decides a violation: the mildest under any plausible graph, corrected for the number
        of comparisons. For the TCE it bounds the size.
    doubt
        Why it is inconclusive: "chance", "graphs", "unreadable", "unidentified" or an obstacle's code.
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
    assured: float
    verdict: str
    doubt: str | None = None
    growth: float | None = None

    @property
    def comparison(self) -> Comparison:
        return self.attribute, self.group, self.reference

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high)

    @property
    def holds_without_twins(self) -> bool:
        return self.verdict == VIOLATED and self.basis in ("doubly_robust", "wasserstein")

    @property
    def looks_outside(self) -> bool:
        return self.value < self.limit if self.figure == "impact_ratio" else abs(self.value) > self.limit

    @property
    def gravity(self) -> tuple[int, float]:
        """Sorts findings: violations by their sure excess, and below them the rest by their possible one."""
        rank = (CERTIFIED, INCONCLUSIVE, VIOLATED).index(self.verdict)
        if self.figure == "impact_ratio":
            return rank, self.limit / max(self.assured if self.verdict == VIOLATED else self.low, 1e-9)
        sure = self.verdict == VIOLATED or self.basis == "wasserstein"  # that has no upper bound
        return rank, (self.assured if sure else _greatest_size(self.interval)) / self.limit

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {name: finite(getattr(self, name)) for name in _ABSENT}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Finding":
        return cls(**{**stored, **{name: gap for name, gap in _ABSENT.items() if stored[name] is None}})


def joint_verdict(findings: Sequence[Finding]) -> str:
    verdicts = {finding.verdict for finding in findings}
    return VIOLATED if VIOLATED in verdicts else CERTIFIED if verdicts == {CERTIFIED} else INCONCLUSIVE


def count_comparisons(result: AuditResult, policy: Policy) -> int:
    """The chances that a fair model has of looking unfair. The furthest pair was chosen among all pairs."""
    searched = {effect.attribute for effect in result.furthest_apart}
    sizes = {roles["attribute"]: len(roles["groups"]) for roles in result.facts["roles"]}
    pairs = sum(math.comb(size, 2) if name in searched else size - 1 for name, size in sizes.items())
    references = sum(each["own_reference"] is not None for each in result.facts["coverage"])
    of_twins = len(policy.limits.keys() & FIGURES)
    without_twins = 0 if policy.allowed else len(policy.limits.keys() & {"mae", "tce"})
    observed = len(policy.limits) - of_twins
    return (2 * pairs + references) * of_twins + pairs * without_twins + observed


def find(result: AuditResult, policy: Policy, obstacles: Sequence[Obstacle]) -> list[Finding]:
    """Every group's figures, then those of all people together."""
    judge = _Judge(result, policy, shared_confidence(policy.confidence, count_comparisons(result, policy)))
    adjusted = {check.comparison: check.adjusted for check in result.checks}
    coverage = {(c["attribute"], c["group"], c["reference"]): c for c in result.facts["coverage"]}
    twins = (effect for effect in result.effects if effect.method == "scm")
    findings = []
    for key, effect in {each.comparison: each for each in (*twins, *result.furthest_apart)}.items():
        standing = [obstacle for obstacle in obstacles if obstacle.concerns(key)]
        findings += [_allowing_for(finding, standing) for finding in judge.of_twins(effect, coverage[key])]
        # These know nothing of allowed paths, or of people with no score.
        if (estimate := adjusted[key]) and not policy.allowed and not coverage[key]["unreadable"]:
            others = (_allowing_for(finding, standing) for finding in judge.without_twins(key, estimate))
            # They bound the figures from below, so they count only against a model. One that is outside
            # before the correction is no violation, but stands in the way of a pass.
            findings += [finding for finding in others if _least_size(finding.interval) > finding.limit]
    return [*findings, *judge.observed()]


def _allowing_for(finding: Finding, obstacles: list[Obstacle]) -> Finding:
    if finding.verdict == VIOLATED:
        obstacles = [obstacle for obstacle in obstacles if finding.basis in obstacle.spoils]
    if not obstacles:
        return finding
    growth = None
    if all(obstacle.growth for obstacle in obstacles):  # the figure of a handful of people tells nothing
        growth = max(obstacle.growth or 1 for obstacle in obstacles)
    return replace(finding, verdict=INCONCLUSIVE, doubt=obstacles[0].code, growth=growth)


@dataclass(frozen=True)
class _Judge:
    """`corrected` is the confidence that a violation must reach."""

    result: AuditResult
    policy: Policy
    corrected: float

    def of_twins(self, effect: Effect, coverage: Mapping[str, Any]) -> Iterator[Finding]:
        people, unread = {"pooled": effect.pooled, "own_group": effect.own_group}, coverage["unreadable"]
        if coverage["own_reference"]:
            people["own_reference"] = Figures.from_evidence(coverage["own_reference"])
        for over, figures in people.items():
            for figure, estimate in figures.items():
                if figure not in self.policy.limits:
                    continue
                usual, wide = (_span(estimate, c, unread) for c in (self.policy.confidence, self.corrected))
                values = [each.value for each in estimate.under_each_graph()]
                found = self._at_most(figure, effect.comparison, over, "twins", usual, wide, values)
                unsettled = unread and found.doubt == "chance"
                yield replace(found, doubt="unreadable", growth=None) if unsettled else found

    def without_twins(self, key: Comparison, adjusted: AdjustedEffect) -> Iterator[Finding]:
        levels = self.policy.confidence, self.corrected
        if self.policy.tce:
            usual, wide = map(adjusted.interval, levels)
            yield self._at_most("tce", key, "pooled", "doubly_robust", usual, wide)
        if self.policy.mae:
            usual, wide = (
                Interval(adjusted.wasserstein, adjusted.wasserstein_low(c), math.inf) for c in levels
            )
            yield self._at_most("mae", key, "pooled", "wasserstein", usual, wide)

    def observed(self) -> Iterator[Finding]:
        levels = self.policy.confidence, self.corrected
        if self.policy.impact_ratio:
            usual, wide = map(self.result.group_rates.lowest_ratio, levels)
            yield _impact_ratio(usual, wide.high, self.policy.impact_ratio)
        if self.policy.one_minus_auc:
            if not (error := self.result.performance.get("one_minus_auc")):
                raise DataError(
                    "The policy limits 1-AUC, which needs a classifier and a target. Audit with target= "
                    "(--target), or leave that limit out."
                )
            usual, wide = map(error.at, levels)
            yield self._at_most("one_minus_auc", _EVERYONE, "everyone", "observed", usual, wide)

    def _at_most(
        self,
        figure: str,
        key: Comparison,
        over: str,
        basis: str,
        usual: Interval,
        wide: Interval,
        under_graphs: Sequence[float] = (),
    ) -> Finding:
        unit = self.result.facts["outcome"]["unit"] if figure in ("mae", "tce") else 1.0
        limit, least, most = self.policy.limits[figure] * unit, _least_size(wide), _greatest_size(usual)
        found = Finding(
            figure, *key, over, basis, usual.value, usual.low, usual.high, limit, least, INCONCLUSIVE
        )
        if math.isnan(usual.value):
            return replace(found, doubt="unidentified")
        if least > limit or most <= limit:
            return replace(found, verdict=VIOLATED if least > limit else CERTIFIED)
        sizes = [abs(value) for value in (usual.value, *under_graphs)]
        if min(sizes) < limit < max(sizes):
            return replace(found, doubt="graphs")
        value, bound = (min(sizes), least) if found.looks_outside else (max(sizes), most)
        return replace(found, doubt="chance", growth=_growth(value, bound, limit))


def _impact_ratio(ratio: Interval, most: float, limit: float) -> Finding:
    numbers = (ratio.value, ratio.low, ratio.high, limit, most)
    found = Finding("impact_ratio", *_EVERYONE, "everyone", "observed", *numbers, INCONCLUSIVE)
    if math.isnan(ratio.value):
        return replace(found, doubt="unidentified")
    if most < limit or ratio.low >= limit:
        return replace(found, verdict=VIOLATED if most < limit else CERTIFIED)
    bound = most if found.looks_outside else ratio.low
    return replace(found, doubt="chance", growth=_growth(ratio.value, bound, limit))


def _span(estimate: Estimate, confidence: float, unread: float) -> Interval:
    """The interval over all plausible graphs, with the worst assumed of the share that has no score."""
    whole = estimate.interval(confidence)
    low, high = whole.low, whole.high
    if unread and not math.isnan(estimate.value):
        ends = zip((low, high), estimate.limits, strict=True)
        low, high = (worst if unread == 1 else (1 - unread) * end + unread * worst for end, worst in ends)
    return Interval(estimate.value, low, high)


def _least_size(interval: Interval) -> float:
    return max(0.0, interval.low, -interval.high)


def _greatest_size(interval: Interval) -> float:
    return math.inf if math.isnan(interval.value) else max(interval.high, -interval.low)


def _growth(value: float, bound: float, limit: float) -> float | None:
    """By what factor the rows must grow for the bound to pass the limit, if the value stays."""
    growth = math.inf if value == limit else ((bound - value) / (limit - value)) ** 2
    return growth if growth <= _MOST_GROWTH else None
