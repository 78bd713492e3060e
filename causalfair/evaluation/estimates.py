"""A figure with all that is needed to bound it later, at any confidence and without the model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from causalfair.evaluation.intervals import CONFIDENCE, Interval, finite, or_else, upper_level

#: Refits keep each mechanism's form, so they miss its misfit. A well-chosen form has about as much of that as
#: of estimation error.
_MISFIT = math.sqrt(2)


@dataclass(frozen=True)
class Estimate:
    """A mean over people, with the errors of sampling them and of estimating the SCM.

    Attributes
    ----------
    value
        NaN if the figure is not identified.
    sampling_error
        The standard error from the choice of people and of noise draws.
    people
        The effective number of people, and `smallest` the size of the smaller group.
    unit
        A large change for one person: 1 for a probability, else the scores' standard deviation.
    limits
        The range that the figure can have.
    kept
        The shift when every mechanism is made to keep the attribute, however weak its effect looks.
    deviations
        The shifts under refits on subsamples, scaled to the error of the full fit.
    drifts
        For a mean of absolute changes: by how much each refit alters the changes, person by person. Such a
        mean is biased upward by at most that.
    signed
        For a mean of absolute changes: the mean of the signed ones, which it cannot be smaller than.
    alternatives
        The shifts under the other plausible graphs.
    """

    value: float
    sampling_error: float
    people: float
    smallest: int
    unit: float
    limits: tuple[float, float]
    kept: float = 0.0
    deviations: tuple[float, ...] = ()
    drifts: tuple[float, ...] = ()
    signed: "Estimate | None" = None
    alternatives: tuple[float, ...] = ()

    @property
    def low(self) -> float:
        return self.interval().low

    @property
    def high(self) -> float:
        return self.interval().high

    @property
    def error(self) -> float:
        """The standard error from all sources."""
        return math.hypot(self.sampling_error, self._fitting_error)

    def interval(self, confidence: float = CONFIDENCE) -> Interval:
        """The two-sided interval: each bound fails with a chance of (1 - confidence) / 2.

        It spans the intervals under all the plausible graphs.
        """
        if self.alternatives:
            each = [under.interval(confidence) for under in self.under_each_graph()]
            return Interval(self.value, min(one.low for one in each), max(one.high for one in each))
        level = upper_level(confidence)
        if math.isnan(self.value) or self.smallest < 2:
            return Interval(self.value, *self.limits)
        t = float(stdtrit(min(max(len(self.deviations), 1), self.smallest - 1), level))
        sampling = float(stdtrit(max(self.people - 1, 1), level)) * self.sampling_error
        # A change so rare that nobody in the sample had it leaves no trace in the standard error.
        sampling = math.hypot(sampling, float(ndtri(level)) ** 2 * self.unit / self.people)
        reach = math.hypot(sampling, t * self._fitting_error)
        low = self.value + min(self.kept, 0) - reach
        if self.drifts and self.signed is not None:
            bias = np.mean(self.drifts) + t * np.std(self.drifts, ddof=1) * math.sqrt(
                1 + 1 / len(self.drifts)
            )
            bias *= _MISFIT
            signed = self.signed.interval(confidence)
            low = min(low, max(low + reach - math.hypot(sampling, bias), signed.low, -signed.high))
        high = self.value + max(self.kept, 0) + reach
        return Interval(self.value, float(max(low, self.limits[0])), float(min(high, self.limits[1])))

    def under_each_graph(self) -> tuple["Estimate", ...]:
        """This estimate, then the same under each other plausible graph."""
        signed = self.signed.under_each_graph() if self.signed else None
        return tuple(
            replace(
                self,
                value=float(np.clip(self.value + shift, *self.limits)),
                signed=signed[i] if signed else None,
                alternatives=(),
            )
            for i, shift in enumerate((0.0, *self.alternatives))
        )

    def unknown(self) -> "Estimate":
        return replace(self, value=math.nan)

    def evidence(self) -> dict[str, Any]:
        """Every field, as JSON can hold it."""
        stored = {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }
        limits = [finite(limit) for limit in self.limits]
        signed = self.signed and self.signed.evidence()
        return {**stored, "value": finite(self.value), "limits": limits, "signed": signed}

    @classmethod
    def from_evidence(cls, stored: Mapping[str, Any]) -> "Estimate":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        low, high = stored["limits"]
        fields["limits"] = (or_else(low, -math.inf), or_else(high, math.inf))
        fields["value"] = or_else(stored["value"], math.nan)
        fields["signed"] = stored["signed"] and cls.from_evidence(stored["signed"])
        return cls(**fields)

    def __format__(self, spec: str) -> str:
        return format(self.interval(), spec)

    def __repr__(self) -> str:
        return format(self)

    @property
    def _fitting_error(self) -> float:
        return math.sqrt(np.mean(np.square(self.deviations))) if self.deviations else 0.0
