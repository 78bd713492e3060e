"""Whatever scores rows (estimator, function, file, server, language model), behind one protocol."""

from typing import Any

from causalfair.models.base import Model, Scorer
from causalfair.models.loading import load_model
from causalfair.models.outcome import Outcome, resolve_outcome
from causalfair.models.scorer import as_scorer

__all__ = ["Model", "Outcome", "Scorer", "as_scorer", "load_model", "reference_model", "resolve_outcome"]


def __getattr__(name: str) -> Any:
    if name == "reference_model":  # imports LightGBM and scikit-learn
        from causalfair.models.reference import reference_model

        return reference_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
