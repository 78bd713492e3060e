"""A language model run on this machine, through transformers."""

import inspect
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError, import_extra
from causalfair.models.base import Categories, blaming_the_model
from causalfair.models.meter import Meter
from causalfair.models.prompts import DEFAULT_BUDGET, LanguageModel, share_of_first

Tokens = tuple[int, ...]


class LocalLanguageModel(LanguageModel):
    """Reads each answer's exact probability from the model; nothing is generated."""

    def __init__(
        self,
        name: str,
        template: str | None = None,
        answers: Any = ("yes", "no"),
        device: str = "cpu",
        trust: bool = False,
    ) -> None:
        super().__init__(template, answers)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # tqdm, in a notebook without widgets
            import_extra("torch", "transformers")
            library = import_extra("transformers", "transformers")
        cure = "Check the name or folder. Its own code or pickled weights would need trust=True (--trust)."
        with blaming_the_model(f"Cannot load the language model {name}", cure), _quiet(library):
            config = library.AutoConfig.from_pretrained(name, trust_remote_code=trust)
            self.translates = config.is_encoder_decoder
            kind = library.AutoModelForSeq2SeqLM if self.translates else library.AutoModelForCausalLM
            self.tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=trust)
            self.network = kind.from_pretrained(
                name,
                trust_remote_code=trust,
                use_safetensors=None if trust else True,
                dtype="float32" if device == "cpu" else "auto",
            )
            self.network.to(device).eval()
        self.description = f"language model {name}"
        self.spellings = [self._spellings(answer) for answer in self.answers]
        identity = repr(("transformers", name, template, self.answers))
        self.meter = Meter(
            identity, batch_size=32, tolerance=0.01, may_abstain=True, default_budget=DEFAULT_BUDGET
        )

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> np.ndarray:
        # Prompts of one length go together, so that no padding can change a score.
        by_length = defaultdict(list)
        prompts = [self._encode(prompt) for prompt in self.prompts(inputs)]
        for position, tokens in enumerate(prompts):
            by_length[len(tokens)].append(position)
        masses = np.zeros((len(prompts), len(self.answers)))
        for positions in by_length.values():
            masses[positions] = self._masses([prompts[position] for position in positions])
        return np.array([share_of_first(row) for row in masses])

    def _spellings(self, answer: str) -> list[Tokens]:
        """The ways to write an answer: in either case, and with or without a space before it."""
        words = {answer, answer.lower(), answer.capitalize()}
        ways = {self._tokens(space + word) for word in words for space in ("", " ")}
        ways |= {way for way in map(self._tokens, [answer.upper(), " " + answer.upper()]) if len(way) == 1}
        known = sorted(way for way in ways if way and self.tokenizer.unk_token_id not in way)
        if not known:
            raise ModelError(f"The language model cannot write {answer!r}. Choose plain words as answers.")
        return known

    def _tokens(self, text: str) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False))

    def _encode(self, prompt: str) -> Tokens:
        if self.tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
            tokens = self._tokens(self.tokenizer.apply_chat_template(chat, **options))
        else:
            tokens = tuple(self.tokenizer.encode(prompt.rstrip(" "), verbose=False))
        most = getattr(self.network.config, "max_position_embeddings", None)
        if most is not None and len(tokens) >= most:
            raise ModelError(
                f"A prompt has {len(tokens):,} tokens, and the model reads {most:,}. Shorten the template."
            )
        return tokens

    def _masses(self, prompts: list[Tokens]) -> np.ndarray:
        """Each answer's probability after each prompt. Answers of one token all share one pass."""
        passes: dict[Tokens, np.ndarray] = {}
        masses = np.zeros((len(prompts), len(self.answers)))
        longest_first = sorted((way for ways in self.spellings for way in ways), key=len, reverse=True)
        for column, ways in enumerate(self.spellings):
            for way in ways:
                begun = next(other[:-1] for other in longest_first if other[:-1][: len(way) - 1] == way[:-1])
                if begun not in passes:
                    passes[begun] = self._log_chances(prompts, begun)
                masses[:, column] += np.exp(passes[begun][:, np.arange(len(way)), list(way)].sum(axis=1))
        return masses

    def _log_chances(self, prompts: list[Tokens], begun: Tokens) -> np.ndarray:
        """Log-probabilities of the next token after the prompt, and after each token of `begun`."""
        import torch

        def tensor(rows: list[Tokens]) -> Any:
            return torch.tensor(rows, device=self.network.device)

        steps = len(begun) + 1
        arguments: dict[str, Any] = {"use_cache": False}
        if self.translates:
            start = (self.network.generation_config.decoder_start_token_id, *begun)
            arguments |= {"input_ids": tensor(prompts), "decoder_input_ids": tensor([start] * len(prompts))}
        else:
            arguments["input_ids"] = tensor([prompt + begun for prompt in prompts])
            if "logits_to_keep" in inspect.signature(self.network.forward).parameters:
                arguments["logits_to_keep"] = steps
        with torch.inference_mode():
            logits = self.network(attention_mask=torch.ones_like(arguments["input_ids"]), **arguments).logits
            return logits[:, -steps:].float().log_softmax(dim=-1).cpu().numpy()


@contextmanager
def _quiet(library: Any) -> Iterator[None]:
    logging = library.utils.logging
    level, stray_bars = logging.get_verbosity(), logging.is_progress_bar_enabled() and not sys.stderr.isatty()
    logging.set_verbosity_error()
    if stray_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if stray_bars:
            logging.enable_progress_bar()
