"""A figure with its confidence interval."""

import math
from dataclasses import dataclass

from scipy.special import ndtri

from causalfair.errors import DataError

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """A point estimate and its bounds. NaN stands for undefined, and an infinite bound for none."""

    value: float
    low: float
    high: float

    @classmethod
    def normal(
        cls,
        value: float,
        error: float,
        confidence: float = CONFIDENCE,
        within: tuple[float, float] = (-math.inf, math.inf),
    ) -> "Interval":
        """The two-sided interval for a standard error, cut to the figure's possible range."""
        reach = float(ndtri(upper_level(confidence))) * error
        return cls(float(value), float(max(value - reach, within[0])), float(min(value + reach, within[1])))

    def to_dict(self) -> dict[str, float | None]:
        return {"value": finite(self.value), "low": finite(self.low), "high": finite(self.high)}

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "undefined"
        spec = spec or ".3f"
        return f"{self.value:z{spec}} [{self.low:z{spec}}, {self.high:z{spec}}]"

    def __str__(self) -> str:
        return format(self)


def upper_level(confidence: float) -> float:
    """The quantile at the upper end of a two-sided interval."""
    if not 0 < confidence < 1:
        raise DataError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
    return (1 + confidence) / 2


def finite(number: float) -> float | None:
    """A number as JSON can hold it."""
    return float(number) if math.isfinite(number) else None
