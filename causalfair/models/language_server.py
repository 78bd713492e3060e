"""A language model behind an OpenAI-compatible server."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError
from causalfair.models.base import Categories
from causalfair.models.meter import Meter
from causalfair.models.prompts import DEFAULT_BUDGET, LanguageModel, share_of_first
from causalfair.models.server import Connection

_REQUEST = {"temperature": 0, "max_tokens": 8, "logprobs": True, "top_logprobs": 20}
#: A shorter start of a word, such as "a", may well begin something else.
_SURE_START = 3
_MOST_DOUBT = 0.1
_WRAPPING = " \t\r\n*\"'`"


class LanguageServer(LanguageModel):
    """One chat completion a row. Without log-probabilities, the reply's text is read as a decision."""

    def __init__(
        self,
        name: str,
        template: str | None = None,
        answers: Any = ("yes", "no"),
        url: str | None = None,
        request: Mapping[str, Any] | None = None,
        **connection: Any,
    ) -> None:
        super().__init__(template, answers)
        if url is None:
            raise ModelError("Say where the server is, with url= (--url), such as http://localhost:8000/v1.")
        self.connection = Connection(url, "/chat/completions", **connection)
        settings = {"model": name, **_REQUEST, **(request or {})}
        self.request = {key: value for key, value in settings.items() if value is not None}
        self.description = f"language model {name} at {self.connection.shown}"
        identity = repr(("openai", self.connection.url, self.request, template, self.answers))
        # Servers batch their requests, so the same prompt's probabilities vary a little.
        self.meter = Meter(
            identity, batch_size=1, workers=4, tolerance=0.1, may_abstain=True, default_budget=DEFAULT_BUDGET
        )

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> np.ndarray:
        return np.array([self._score(prompt) for prompt in self.prompts(inputs)])

    def _score(self, prompt: str) -> float:
        reply = self.connection.post({**self.request, "messages": [{"role": "user", "content": prompt}]})
        try:
            choice = reply["choices"][0]
            text, tokens = (
                choice["message"].get("content") or "",
                (choice.get("logprobs") or {}).get("content"),
            )
        except (KeyError, IndexError, TypeError, AttributeError):
            raise ModelError(
                f"The {self.description} did not send a chat completion. Check the address."
            ) from None
        first = next((token for token in tokens or () if token["token"].strip(_WRAPPING)), None)
        if first and first.get("top_logprobs"):
            return self._from_tokens(first["top_logprobs"])
        return self._from_text(text)

    def _from_tokens(self, candidates: list[dict[str, Any]]) -> float:
        answers = [answer.casefold() for answer in self.answers]
        masses, doubt = np.zeros(len(answers)), 0.0
        for candidate in candidates:
            token, chance = candidate["token"].strip(_WRAPPING).casefold(), math.exp(candidate["logprob"])
            begun = [i for i, answer in enumerate(answers) if token and answer.startswith(token)]
            if len(begun) == 1 and (token == answers[begun[0]] or len(token) >= _SURE_START):
                masses[begun[0]] += chance
            elif begun:
                doubt += chance
        return np.nan if doubt > _MOST_DOUBT * masses.sum() else share_of_first(masses)

    def _from_text(self, text: str) -> float:
        """The reply must open with an answer that stands alone: "No, because" does, "No idea" does not."""
        opening = re.split(r"[,;:!\n]|\.(?!\d)", text.strip(_WRAPPING), maxsplit=1)[0].strip(_WRAPPING)
        answers = [answer.casefold() for answer in self.answers]
        return float(opening.casefold() == answers[0]) if opening.casefold() in answers else np.nan
