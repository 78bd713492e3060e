"""The two sides of the protocol: a `Model` answers in its own way, and a `Scorer` gives scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from causalfair.errors import CausalFairError, ModelError

if TYPE_CHECKING:
    from causalfair.models.meter import Meter

Task = Literal["classification", "regression"]

#: The categories that a model was trained on, by column.
Categories = dict[str, tuple[Any, ...]]


class Model(ABC):
    """Something that answers for rows. `None` in an attribute means that the model does not say."""

    description: str
    task: Task | None = None
    #: The inputs' names, in training order; `width` is their number when they have no names.
    features: tuple[str, ...] | None = None
    width: int | None = None
    #: What the columns of its probabilities stand for.
    classes: tuple[Any, ...] | None = None
    #: Whether it answers with decisions rather than numbers.
    gives_labels: bool = False
    #: The class that it chooses from some probability up, and that probability, if it has such a rule.
    cut_off: tuple[Any, float] | None = None
    #: Whether a lone probability is by agreement the favourable outcome's, rather than some class's.
    scores_favorable: bool = False
    #: Whether it may be tried on rows of our choosing, at no cost.
    can_try: bool = True
    #: Set for a model whose calls take real time or money.
    meter: "Meter | None" = None
    #: The file that it was read from.
    path: Path | None = None
    notes: tuple[str, ...] = ()

    @property
    def wrapped(self) -> Any:
        """The user's own object."""
        return self

    def rewrite(self, column: str) -> str:
        """The name under which the model's library stores a column."""
        return column

    def categories(self, columns: pd.DataFrame) -> Categories:
        """What it was trained on, as far as it records that. `columns` holds its inputs, in order."""
        return {}

    @abstractmethod
    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        """Scores, labels or class probabilities for a private copy of the input columns."""

    def __repr__(self) -> str:
        return f"<{self.description}>"


class Scorer(ABC):
    """A model tied to a table's columns and to the outcome that counts as favourable.

    Attributes
    ----------
    features : tuple of str or None
        The columns that the model reads, or None if it does not declare them.
    task : {"classification", "regression"}
    labels_only : bool
        Whether every score is 0 or 1.
    threshold : float or None
        The least score that the model itself takes for a favourable decision, if it says.
    description : str
        A few words for the report.
    model : object
        The wrapped object.
    notes : tuple of str
        Sentences for the report.
    costly : bool
        Whether a call takes real time or money.
    portable : bool
        Whether copies of it in other processes would do as well as it does.
    bears_threads : bool
        Whether several threads may call it at once.
    may_abstain : bool
        Whether a score may be NaN, for an answer that could not be read.
    unreadable : int
        The number of distinct rows with such an answer so far.
    whole_budget, default_budget : int or None
        The budget before any of it was spent, and what an audit keeps to if the user set none.
    """

    task: Task
    description: str
    features: tuple[str, ...] | None = None
    model: Any = None
    labels_only: bool = False
    threshold: float | None = None
    costly: bool = False
    portable: bool = False
    bears_threads: bool = False
    may_abstain: bool = False
    unreadable: int = 0
    whole_budget: int | None = None
    default_budget: int | None = None

    @abstractmethod
    def score(self, frame: pd.DataFrame) -> np.ndarray:
        """One float64 a row: the favourable outcome's probability, or a regressor's prediction."""

    def count_calls(self, frame: pd.DataFrame) -> int:
        """How many rows `score(frame)` would send to the model."""
        return len(frame)

    def count_distinct(self, frame: pd.DataFrame) -> int:
        """How many it would send if no answer were stored."""
        return self.count_calls(frame)

    @property
    def budget(self) -> int | None:
        """How many more rows may be sent, or None for no limit."""
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        return (LABELS_ONLY,) if self.labels_only else ()


LABELS_ONLY = (
    "The model gives decisions, not probabilities. A change that does not cross its threshold cannot be "
    "seen, the MAE equals the flip rate, the intervals are wider, and 1-AUC is the balanced error rate."
)


def returned_nan(gaps: int, rows: int) -> ModelError:
    return ModelError(
        f"The model returned NaN for {gaps:,} of {rows:,} rows. Make it score every row, "
        "including those with missing values and those with another group's values."
    )


@contextmanager
def blaming_the_model(what: str, cure: str) -> Iterator[None]:
    """Turn whatever somebody else's code raises into one ModelError."""
    try:
        yield
    except CausalFairError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise ModelError(f"{what} ({type(error).__name__}: {reason}). {cure}") from error
