"""A figure with its confidence interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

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

    @staticmethod
    def read(stored: Mapping[str, Any]) -> "Interval":
        """What `to_dict` wrote. A null bound is infinite, unless the figure itself is undefined."""
        value = or_else(stored["value"], math.nan)
        reach = math.nan if math.isnan(value) else math.inf
        return Interval(value, or_else(stored["low"], -reach), or_else(stored["high"], reach))

    def columns(self, name: str) -> dict[str, float]:
        """As the three columns of a table."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "undefined"
        spec = spec or ".3f"
        return f"{self.value:z{spec}} [{self.low:z{spec}}, {self.high:z{spec}}]"

    def __str__(self) -> str:
        return format(self)


UNDEFINED = Interval(math.nan, math.nan, math.nan)


def upper_level(confidence: float) -> float:
    """The quantile at the upper end of a two-sided interval."""
    if not 0 < confidence < 1:
        raise DataError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
    return (1 + confidence) / 2


def shared_confidence(confidence: float, count: int) -> float:
    """The level at which this many intervals all hold at `confidence` (Bonferroni)."""
    return 1 - (1 - confidence) / max(count, 1)


def finite(number: float) -> float | None:
    """A number as JSON can hold it."""
    return float(number) if math.isfinite(number) else None


def or_else(stored: float | None, absent: float) -> float:
    """The number that `finite` was given, where null stands for `absent`."""
    return absent if stored is None else stored
