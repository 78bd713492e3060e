"""One name or several, as callers give them."""

from collections.abc import Iterable

from causalfair.errors import DataError

Names = str | Iterable[str]


def as_names(names: Names | None) -> list[str]:
    """One name, several or none, as a list without repeats."""
    if hasattr(names, "iloc") and getattr(names, "ndim", 0) == 1:  # a Series
        raise values_for_a_name()
    return [] if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))


def values_for_a_name(source: str = "") -> DataError:
    return DataError(
        f"Give a column's name{source}, not its values. Put them in the data if they are not there."
    )
