"""The limits that a model is held to."""

import math
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real
from typing import Any

from causalfair.errors import DataError, listed, suggest
from causalfair.files import PathLike, read_bytes

TOLERANCE = 0.05
_SHARES = ("flip_rate", "impact_ratio", "one_minus_auc")


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Limits on a model. One that is None is not judged.

    Attributes
    ----------
    mae, tce
        The most counterfactual MAE and |TCE|: in probability, or for a regressor in standard deviations of
        the score.
    flip_rate
        The greatest share of people whose twin gets the other decision.
    impact_ratio
        The least selection rate of any group, over the top group's.
    one_minus_auc
        The greatest 1-AUC, so that a useless model does not pass.
    confidence
        Of the intervals whose ends are judged.
    allowed
        The mediators whose influence is accepted. They must be the audit's; None takes the audit's.

    Examples
    --------
    >>> Policy.of(tolerance=0.03, flip_rate=0.1).limits
    {'mae': 0.03, 'tce': 0.03, 'flip_rate': 0.1}
    """

    mae: float | None = TOLERANCE
    tce: float | None = TOLERANCE
    flip_rate: float | None = None
    impact_ratio: float | None = None
    one_minus_auc: float | None = None
    confidence: float = 0.95
    allowed: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            most = 1 if name in _SHARES else math.inf
            if not (_is_number(limit) and 0 < limit < most):
                span = "between 0 and 1" if name in _SHARES else "above 0"
                raise DataError(f"The limit on {name} must be a number {span}, not {limit!r}.")
            object.__setattr__(self, name, float(limit))
        if not self.limits.keys() & {"mae", "tce", "flip_rate"}:
            raise DataError("A policy needs a limit on mae, tce or flip_rate.")
        if not (_is_number(self.confidence) and 0.8 <= self.confidence < 1):
            raise DataError(f"confidence must be at least 0.8 and under 1, not {self.confidence!r}.")
        object.__setattr__(self, "confidence", float(self.confidence))
        if self.allowed is not None:
            object.__setattr__(self, "allowed", _names(self.allowed))

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are set."""
        return {
            name: limit for name in ("mae", "tce", *_SHARES) if (limit := getattr(self, name)) is not None
        }

    @classmethod
    def of(cls, policy: "PolicyLike | None" = None, **options: Any) -> "Policy":
        """A policy from another, a mapping or a TOML file, with the options that are not None laid over it.

        `tolerance` sets both `mae` and `tce`. A written policy that names no mediator allows none.
        """
        given = _spelled_out({name: value for name, value in options.items() if value is not None})
        if policy is None:
            return cls(**given)
        if isinstance(policy, Policy):
            return cls(**asdict(policy) | given)
        written = policy if isinstance(policy, Mapping) else _read(policy)
        return cls(**_spelled_out({"allowed": (), **written}) | given)

    def allowing(self, audited: Collection[str]) -> "Policy":
        """This policy with the mediators that an audit allowed, which must be the ones that it names."""
        if self.allowed is not None and set(self.allowed) != set(audited):
            raise DataError(
                f"The policy allows {listed(self.allowed) or 'no mediator'}, but the audit allowed "
                f"{listed(audited) or 'none'}. Audit again with the policy's (allowed=, --allowed), or "
                "change the policy."
            )
        return replace(self, allowed=tuple(audited))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"allowed": None if self.allowed is None else list(self.allowed)}


PolicyLike = Policy | Mapping[str, Any] | PathLike


def _spelled_out(options: Mapping[str, Any]) -> dict[str, Any]:
    known = ["tolerance", *(field.name for field in fields(Policy))]
    for name in options:
        if name not in known:
            raise DataError(f"A policy has no setting {name!r}. {suggest(name, known)}")
    both = dict.fromkeys(("mae", "tce"), options["tolerance"]) if "tolerance" in options else {}
    # TOML has no null, so `false` lifts a limit.
    return {k: None if v is False else v for k, v in {**both, **options}.items() if k != "tolerance"}


def _read(path: PathLike) -> dict[str, Any]:
    if not isinstance(path, str) and not hasattr(path, "__fspath__"):
        raise DataError(f"policy must be a Policy, a dict or a TOML file, not {path!r}. Try tolerance=.")
    stored = read_bytes(path, "policy")
    try:
        written = tomllib.loads(stored.decode("utf-8-sig"))
    except ValueError as error:
        raise DataError(f"{path} is not TOML ({error}). Write lines such as: tolerance = 0.05") from error
    if not written:
        raise DataError(f"The policy {path} is empty. Write lines such as: tolerance = 0.05")
    return written


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _names(allowed: Any) -> tuple[str, ...]:
    names = [allowed] if isinstance(allowed, str) else allowed
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
        raise DataError(f"allowed must list the names of columns, not {allowed!r}.")
    return tuple(sorted(set(names)))
