"""The one family of errors. Every message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class CausalFairError(ValueError):
    """Input that causalfair cannot work with."""


class DataError(CausalFairError):
    """A table, a file or an option that refers to one is wrong."""


class GraphError(CausalFairError):
    """A graph or the knowledge given for one is wrong."""


class ModelError(CausalFairError):
    """The model cannot be loaded, fails, or returns something other than scores."""


class MissingExtraError(CausalFairError, ImportError):
    """An optional dependency is not installed."""


def listed(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    shown = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """A sentence that offers the choices closest to `wrong`, or else lists them."""
    choices = list(choices)
    folded = {str(choice).casefold(): choice for choice in choices}
    close = get_close_matches(str(wrong).strip().casefold(), folded, n=3)
    if close:
        return f"Did you mean {' or '.join(listed([folded[name]]) for name in close)}?"
    return f"Choose from {listed(choices, most=20)}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}. In your clone of causalfair, run: pip install '.[{extra}]'"
        ) from error
