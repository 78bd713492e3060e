"""A language model as a zero-shot classifier: the prompt for a row, and the score of an answer."""

from collections.abc import Sequence
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import plain
from causalfair.errors import ModelError
from causalfair.models.base import Model

WHOLE_ROW = "row"
#: With less probability than this on all the answers together, the model meant to say something else.
LEAST_MASS = 0.1
#: The prompts that an audit keeps to, unless the user sets a budget.
DEFAULT_BUDGET = 2000
_EXAMPLE = "'A person works {hours} hours a week. Is their income high? Answer yes or no.'"


class LanguageModel(Model):
    """`answers` are the words that it may reply with, the favourable one first."""

    task = "classification"
    scores_favorable = True
    can_try = False

    def __init__(self, template: str | None, answers: Sequence[str] = ("yes", "no")) -> None:
        self.template, self.parts = template, _parse(template)
        names = tuple(dict.fromkeys(name for _, name, _ in self.parts if name))
        self.features = None if WHOLE_ROW in names else names
        self.answers = () if isinstance(answers, str) else tuple(str(answer).strip() for answer in answers)
        folded = {answer.casefold() for answer in self.answers}
        if len(folded) < max(len(self.answers), 2) or "" in folded:
            raise ModelError("Give two or more different answers, the favourable one first: ['yes', 'no'].")
        self.notes = (
            f"The score is the probability that the language model answers {self.answers[0]!r} rather than "
            f"{' or '.join(map(repr, self.answers[1:]))}. It holds for this template: {template!r}.",
        )

    def prompts(self, rows: pd.DataFrame) -> list[str]:
        """The text that is sent for each row."""
        return [
            "".join(text + (_field(row, name, style) if name else "") for text, name, style in self.parts)
            for row in rows.to_dict("records")
        ]


def share_of_first(masses: np.ndarray) -> float:
    """The first answer's share of the probability of all the answers; NaN if they have too little."""
    return float(masses[0] / masses.sum()) if masses.sum() >= LEAST_MASS else np.nan


def _parse(template: str | None) -> list[tuple[str, str | None, str]]:
    try:
        parts = [(text, name, style or "") for text, name, style, _ in Formatter().parse(template or "")]
    except ValueError as error:
        raise ModelError(
            f"The template has a stray brace ({error}). Write {{{{ and }}}} for braces."
        ) from error
    if not any(name for _, name, _ in parts) or any(name == "" for _, name, _ in parts):
        raise ModelError(
            "A language model needs a template= (--template) that names columns in braces, or has "
            f"{{{WHOLE_ROW}}} for all of them: {_EXAMPLE}"
        )
    return parts


def _field(row: dict[Any, Any], name: str, style: str) -> str:
    if name == WHOLE_ROW:
        return "\n".join(f"{column}: {_say(value)}" for column, value in row.items())
    if name not in row:
        raise ModelError(f"The template names {name!r}, which is not one of the features. Correct it.")
    return _say(row[name], style)


def _say(value: Any, style: str = "") -> str:
    """A value in words that do not depend on its dtype, so that a twin's prompt differs only as it does."""
    if pd.isna(value):
        return "unknown"
    value = plain(value)
    if isinstance(value, float) and not style:
        return (
            str(int(value)) if value.is_integer() else f"{value:.6g}" if abs(value) < 1e4 else f"{value:.2f}"
        )
    return format(value, style)
