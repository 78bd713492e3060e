"""Checking the pairs of columns that users pass for a graph."""

from collections.abc import Iterable, Mapping

from causalfair.errors import GraphError

Edge = tuple[str, str]


def as_pairs(pairs: Iterable[Edge], what: str) -> list[Edge]:
    cure = f"Write each {what} as a pair of column names in a list: [('sex', 'hours')]."
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise GraphError(f"Expected a list of {what}s, not {type(pairs).__name__}. {cure}")
    found = []
    for pair in pairs:
        ends = [] if isinstance(pair, str | set | Mapping) or not isinstance(pair, Iterable) else list(pair)
        if len(ends) != 2 or not all(isinstance(end, str) for end in ends):
            raise GraphError(f"{pair!r} is not a valid {what}. {cure}")
        found.append((str(ends[0]), str(ends[1])))
    return found
