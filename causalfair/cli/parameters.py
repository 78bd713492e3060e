"""A command's parameters: adding shared ones, reading lists, and refusing those that would do nothing."""

import csv
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from typer import Context

from causalfair.errors import DataError

Command = Callable[..., None]


def parameter(name: str, annotation: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def unset_options(aliases: Mapping[str, Any]) -> list[inspect.Parameter]:
    """Parameters that are None unless they are typed, or False for a switch."""
    return [
        parameter(name, alias, False if alias.__origin__ is bool else None) for name, alias in aliases.items()
    ]


def parameters_of(command: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    found = inspect.signature(command).parameters
    return {name: each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for name, each in found.items()}


def set_parameters(command: Command, parameters: Iterable[inspect.Parameter]) -> None:
    """Typer builds a command's options from its signature and its annotations."""
    signature = inspect.Signature(list(parameters))
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}


def typed(context: Context) -> dict[str, str]:
    """The flags on the command line, by their parameters' names."""
    return {
        each.name: each.opts[0]
        for each in context.command.params
        if each.name and each.param_type_name == "option"
        if (origin := context.get_parameter_source(each.name)) and origin.name == "COMMANDLINE"
    }


def refuse(context: Context, why: str, *flags: str) -> None:
    """An option that would do nothing is an error."""
    for flag in typed(context).values():
        if flag in flags:
            raise DataError(f"{flag} has no effect, since {why}. Leave it out.")


def split_names(values: list[str] | str | None) -> list[str] | None:
    """The names in `A,B` options, which may be repeated. A name with a comma goes in double quotes."""
    if values is None:
        return None
    rows = csv.reader([values] if isinstance(values, str) else values, skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
