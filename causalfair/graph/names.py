"""Checking the names and pairs that users pass for a graph."""

from collections.abc import Iterable

from causalfair.errors import GraphError, listed

Edge = tuple[str, str]
Names = str | Iterable[str]


def names_of(names: Names | None) -> list[str]:
    found = [] if names is None else [names] if isinstance(names, str) else list(names)
    if wrong := [name for name in found if not isinstance(name, str)]:
        raise GraphError(f"A graph's nodes are column names, so they must be text, unlike {listed(wrong)}.")
    return [str(name) for name in dict.fromkeys(found)]


def as_pairs(pairs: Iterable[Edge], what: str) -> list[Edge]:
    cure = f"Write each {what} as a pair of column names in a list: [('sex', 'hours')]."
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise GraphError(f"Expected a list of {what}s, not {type(pairs).__name__}. {cure}")
    found = []
    for pair in pairs:
        ends = [] if isinstance(pair, str | set) or not isinstance(pair, Iterable) else list(pair)
        if len(ends) != 2 or not all(isinstance(end, str) for end in ends):
            raise GraphError(f"{pair!r} is not a valid {what}. {cure}")
        found.append((str(ends[0]), str(ends[1])))
    return found
