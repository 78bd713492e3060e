"""Feldman et al.'s data certificate: features that hide a group allow no disparate impact on it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.columns import take
from causalfair.data.frames import as_frame
from causalfair.errors import DataError, listed
from causalfair.evaluation.adversaries import held_out_guesses
from causalfair.evaluation.categories import Categories, Cuts, protected_categories
from causalfair.evaluation.clues import Clues
from causalfair.evaluation.intervals import (
    CONFIDENCE,
    UNDEFINED,
    Interval,
    finite,
    shared_confidence,
    upper_level,
)
from causalfair.evaluation.proportions import Count, ratio_bounds, share
from causalfair.evaluation.rate_table import FOUR_FIFTHS
from causalfair.models.outcome import class_labels, resolve_outcome
from causalfair.seeds import as_seed
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

DEFAULT_LEAST_RATE = 0.25
#: A guarantee only for rules that select nearly everyone would say nothing.
_MOST_DEFAULT_RATE = 0.5
LEAST_GROUP = 30


@dataclass(frozen=True)
class Finding:
    """How well one group can be told from its reference, and what follows.

    Attributes
    ----------
    least_rate : float
        β₀: the guarantee is for rules that select at least this share of the group.
    needed_ber : float
        The balanced error rate above which the impact ratio is guaranteed.
    observed_ratio : float
        The impact ratio of the target itself, or NaN.
    ber : Interval
        The least held-out balanced error rate of the `adversaries`; 0.5 is chance.
    guaranteed_ratio : float
        β₀ / (β₀ + 1 - 2·BER) at the lower bound of `ber`, and at least β₀.
    reached_ratio : Interval
        The least impact ratio of a rule that selects β₀ of the group by an adversary's scores.
    """

    attribute: str
    group: Any
    reference: Any
    rows: tuple[int, int]
    least_rate: float
    needed_ber: float
    observed_ratio: float
    verdict: str = "inconclusive"
    reason: str = ""
    ber: Interval = UNDEFINED
    guaranteed_ratio: float = math.nan
    reached_ratio: Interval = UNDEFINED
    adversaries: dict[str, Interval] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "rows": list(self.rows),
            "observed_ratio": finite(self.observed_ratio),
            "ber": self.ber.to_dict(),
            "guaranteed_ratio": finite(self.guaranteed_ratio),
            "reached_ratio": self.reached_ratio.to_dict(),
            "adversaries": {name: ber.to_dict() for name, ber in self.adversaries.items()},
        }


@dataclass(frozen=True, repr=False)
class DataCertificate(Shown):
    """A `Finding` for each group. It speaks of rules that read only `features`; `unread` were not tested."""

    findings: tuple[Finding, ...]
    features: list[str]
    unread: list[str]
    unknown: dict[str, int]
    impact_ratio: float
    confidence: float
    seed: int

    @property
    def verdict(self) -> str:
        """The worst of the groups': "violated", "inconclusive" or "certified"."""
        verdicts = {finding.verdict for finding in self.findings}
        return next(verdict for verdict in ("violated", "inconclusive", "certified") if verdict in verdicts)

    def to_frame(self) -> pd.DataFrame:
        """A row per group."""
        return pd.json_normalize([finding.to_dict() for finding in self.findings], sep="_").filter(
            regex="^(?!adversaries)"
        )

    def to_dict(self) -> dict[str, Any]:
        findings = [finding.to_dict() for finding in self.findings]
        return {"format": 1, "verdict": self.verdict, **vars(self), "findings": findings}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each adversary's balanced error rate, against the one that a certificate needs."""
        from causalfair.report.data_certificate_views import plot_data_certificate

        return plot_data_certificate(self, ax)

    def _view(self) -> "View":
        from causalfair.report.data_certificate_views import data_certificate_view

        return data_certificate_view(self)


def certify_data(
    data: Any,
    protected: str | Sequence[str],
    *,
    target: str | None = None,
    favorable: Any = None,
    reference: Any = None,
    features: Sequence[str] | None = None,
    least_rate: float | None = None,
    impact_ratio: float = FOUR_FIFTHS,
    cuts: Cuts | None = None,
    types: Mapping[str, str] | None = None,
    confidence: float = CONFIDENCE,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> DataCertificate:
    """Test whether a rule built on these features could have a disparate impact. It needs no model.

    The verdict is "certified" if no tested adversary could recover the attribute well enough for that,
    "violated" if one's scores give such a rule on held-out rows, and otherwise "inconclusive".

    Parameters
    ----------
    data : DataFrame
    protected : str or list of str
    target : str, optional
        The outcome. It is no feature, and it gives the default `least_rate`.
    reference : value, or dict by attribute, optional
        The group that the others are compared with. By default the largest.
    features : list of str, optional
        By default, every other column.
    least_rate : float, optional
        The guarantee is for rules that select at least this share of a group. By default the group's own
        share of favourable outcomes, up to a half, or 0.25 if there are none.
    impact_ratio : float
        The impact ratio to guarantee.

    Examples
    --------
    >>> data = pd.DataFrame({"sex": list("FM") * 200, "shoe": [38, 43, 39, 44] * 100})
    >>> certify_data(data, "sex").verdict
    'violated'
    """
    data, seed = as_frame(data), as_seed(random_state)
    upper_level(confidence)
    for name, value in (("least_rate", least_rate), ("impact_ratio", impact_ratio)):
        if value is not None and not 0 < value < 1:
            raise DataError(f"{name} must lie between 0 and 1, not {value}.")
    if least_rate is not None and least_rate >= impact_ratio:
        raise DataError(
            f"Any rule that selects {least_rate:g} of a group has an impact ratio of at least that, whatever "
            f"the data. Give a least_rate under {impact_ratio:g}."
        )
    attributes = protected_categories(data, protected, cuts, types)
    clues = Clues.of(data, attributes, target, features, types)
    outcome = None if target is None else resolve_outcome(data, target, favorable)
    labels = class_labels(outcome, data)
    pairs = _comparisons(attributes, reference)
    trial = _Trial(clues, impact_ratio, confidence, len(pairs), seed, n_jobs)
    findings = []
    for attribute, own, other in pairs:
        codes, names = attributes[attribute]
        sides = codes == own, codes == other
        rate, reference_rate = (_favorable_share(labels, side) for side in sides)
        least = least_rate or min(
            rate if rate > 0 else DEFAULT_LEAST_RATE, _MOST_DEFAULT_RATE, impact_ratio / 1.5
        )
        sizes, needed = (int(sides[0].sum()), int(sides[1].sum())), 0.5 - least * (1 / impact_ratio - 1) / 2
        observed = rate / reference_rate if reference_rate else math.nan
        findings.append(
            trial.judge(Finding(attribute, names[own], names[other], sizes, least, needed, observed), *sides)
        )
    unknown = {name: int((groups.codes < 0).sum()) for name, groups in attributes.items()}
    tested, unread = list(clues.columns), list(clues.unread)
    return DataCertificate(tuple(findings), tested, unread, unknown, impact_ratio, confidence, seed)


def _comparisons(attributes: Mapping[str, Categories], reference: Any) -> list[tuple[str, int, int]]:
    if not isinstance(reference, Mapping):
        if reference is not None and len(attributes) > 1:
            raise DataError("With several attributes, give reference as a dict, such as {'sex': 'Male'}.")
        reference = dict.fromkeys(attributes, reference)
    if stray := [name for name in reference if name not in attributes]:
        raise DataError(f"reference names {listed(stray)}. The attributes are {listed(attributes)}.")
    pairs = []
    for name, groups in attributes.items():
        sizes, given = groups.sizes(), reference.get(name)
        other = int(sizes.argmax()) if given is None else groups.code_of(given, name)
        pairs += [(name, int(own), other) for own in np.flatnonzero(sizes) if own != other]
    return pairs


def _favorable_share(labels: np.ndarray | None, side: np.ndarray) -> float:
    known = np.empty(0) if labels is None else labels[side & ~np.isnan(labels)]
    return float(known.mean()) if len(known) else math.nan


@dataclass(frozen=True)
class _Trial:
    clues: Clues
    impact_ratio: float
    confidence: float
    comparisons: int
    seed: int
    n_jobs: int | None

    def judge(self, finding: Finding, own: np.ndarray, other: np.ndarray) -> Finding:
        if min(finding.rows) < LEAST_GROUP or not self.clues.columns:
            return replace(finding, reason=f"A test takes {LEAST_GROUP} rows a side and a readable feature.")
        used = np.flatnonzero(own | other)
        in_group, rate = own[used], finding.least_rate
        guesses, folds = held_out_guesses(
            take(self.clues.rows, used), self.clues.columns, in_group, self.seed, self.n_jobs
        )
        # The least of several bounds errs high only if all do, but errs low if any does.
        shared = shared_confidence(self.confidence, len(guesses) * self.comparisons)
        bers = {name: _balanced_error(g > 0, in_group, self.confidence) for name, g in guesses.items()}
        high = min(_balanced_error(g > 0, in_group, shared).high for g in guesses.values())
        ber = Interval(min(b.value for b in bers.values()), min(0.5, *(b.low for b in bers.values())), high)
        ratios = [self._reached_ratio(g, in_group, folds, rate, shared) for g in guesses.values()]
        reached = min(ratios, key=lambda ratio: ratio.high)
        guaranteed = rate / min(rate + 1 - 2 * ber.low, 1)
        finding = replace(
            finding, ber=ber, guaranteed_ratio=guaranteed, reached_ratio=reached, adversaries=bers
        )
        verdict, reason = self._verdict(finding)
        return replace(finding, verdict=verdict, reason=reason)

    def _reached_ratio(
        self, guesses: np.ndarray, in_group: np.ndarray, folds: np.ndarray, rate: float, confidence: float
    ) -> Interval:
        """Of the rule that selects those least like the group first, until it has `rate` of the group."""
        order = np.lexsort((np.random.default_rng([self.seed, 2]).random(len(guesses)), guesses))
        selected = np.zeros(len(guesses), dtype=bool)
        for fold in range(folds.max() + 1):
            queue = order[folds[order] == fold]
            last = np.flatnonzero(in_group[queue])[math.ceil(rate * in_group[queue].sum()) - 1]
            selected[queue[: last + 1]] = True
        own, other = _halved(selected[in_group]), _halved(selected[~in_group])
        value = selected[in_group].mean() / selected[~in_group].mean() if other[0] else math.inf
        return Interval(float(value), *ratio_bounds(own, other, confidence))

    def _verdict(self, found: Finding) -> tuple[str, str]:
        rule = f"rule that selects at least {found.least_rate:.1%} of the group"
        if found.reached_ratio.high < self.impact_ratio:
            ratio = f"{found.reached_ratio:.2f}"
            return "violated", f"The features give the group away: a {rule} had an impact ratio of {ratio}."
        if found.guaranteed_ratio < self.impact_ratio:
            margin = found.ber.value - found.needed_ber
            reason = f"For a {rule}, only an impact ratio of {found.guaranteed_ratio:.2f} is assured."
            if margin > 0:
                rows = sum(found.rows) * ((found.ber.value - found.ber.low) / margin) ** 2
                reason += f" At this error rate, about {float(f'{rows:.2g}'):,.0f} rows would settle it."
            return "inconclusive", reason
        if self.clues.unread:
            return "inconclusive", (
                f"{listed(self.clues.unread)} could not be tested; names and free text are often proxies. "
                "Leave out the columns that no rule will read."
            )
        return "certified", (
            "No tested adversary could recover the group well. Unless a better one exists, every "
            f"{rule} has an impact ratio of at least {found.guaranteed_ratio:.2f}."
        )


def _halved(marks: np.ndarray) -> Count:
    """Folds train each other's classifiers, which can double the variance, so a row counts as half."""
    return marks.sum() / 2, len(marks) / 2


def _balanced_error(guessed: np.ndarray, in_group: np.ndarray, confidence: float) -> Interval:
    """The mean of the two sides' error rates, with Newcombe's combination of their Wilson intervals."""
    a, b = share(_halved(~guessed[in_group]), confidence), share(_halved(guessed[~in_group]), confidence)
    value = float(a.value + b.value) / 2
    down, up = math.hypot(a.value - a.low, b.value - b.low), math.hypot(a.high - a.value, b.high - b.value)
    return Interval(value, value - down / 2, value + up / 2)
