"""A result as sentences and small tables, shown alike in a terminal and in a notebook."""

import math
import textwrap
from dataclasses import dataclass
from html import escape

import pandas as pd


@dataclass(frozen=True, eq=False)
class View:
    """Paragraphs and tables of ready-made text, in order."""

    parts: list[str | pd.DataFrame]

    def text(self) -> str:
        return "\n\n".join(
            textwrap.fill(_printable(part), 110) if isinstance(part, str) else _aligned(headed(part))
            for part in self.parts
        )

    def html(self) -> str:
        parts = (
            f"<p>{escape(part)}</p>" if isinstance(part, str) else headed(part).to_html(index=False, border=0)
            for part in self.parts
        )
        # The classes keep a notebook from reading "$10k-$20k" as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """Every heading starts with a capital, so none may start with one of the user's names."""
    return table.rename(columns=lambda heading: heading[:1].upper() + heading[1:])


def unit_format(unit: float) -> str:
    """Three decimals for probabilities, and as fine a format for other units."""
    return f",.{max(0, 3 - math.floor(math.log10(unit) + 0.5))}f"


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def _aligned(table: pd.DataFrame) -> str:
    rows = [[_printable(cell) for cell in row] for row in [table.columns, *table.to_numpy()]]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
