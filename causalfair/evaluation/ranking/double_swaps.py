"""The double swap of Openja et al. (2023): a feature and each of its mediators, swapped together."""

from collections.abc import Mapping, Sequence
from typing import Any

from causalfair.data.columns import Encoded
from causalfair.evaluation.ranking.impacts import Setup
from causalfair.graph import CausalGraph

# The pairs grow with the square of the features, so many pairs share fewer rows.
_MOST_ROWS = 100_000
_LEAST_ROWS = 50


def find_mediators(
    features: Sequence[str], graph: CausalGraph, order: Sequence[str] | None
) -> dict[str, list[str]]:
    """What comes after each feature in a stated order, or else its descendants."""
    if order:
        later = {name: set(order[place + 1 :]) for place, name in enumerate(order)}
    else:
        later = {name: graph.descendants(name) for name in features if name in graph}
    return {name: [other for other in features if other in later.get(name, ())] for name in features}


def rows_for(mediators: Mapping[str, Sequence[str]], checked: int) -> int:
    pairs = sum(map(len, mediators.values()))
    return min(checked, max(_MOST_ROWS // max(pairs, 1), _LEAST_ROWS))


def double_swaps(
    setup: Setup, swaps: Encoded, mediators: Mapping[str, Sequence[str]]
) -> tuple[dict[str, dict[str, Any]], list[dict[str, Any]]]:
    """Each feature's sums over its mediators, and a record for each pair."""
    count = rows_for(mediators, setup.checked)
    pairs = [(name, mediator) for name in swaps for mediator in mediators[name]]
    scores = setup.sample.score(
        [{name: swaps[name][:count] for name in names} for names in [*zip(swaps), *pairs]]
    )
    single, both = dict(zip(swaps, scores, strict=False)), dict(zip(pairs, scores[len(swaps) :], strict=True))
    figures, records = {}, []
    for name in swaps:
        direct = [(single[mediator], both[name, mediator]) for mediator in mediators[name]]
        indirect = [(single[name], both[name, mediator]) for mediator in mediators[name]]
        parts = {"natural_direct": direct, "natural_indirect": indirect, "total_natural": direct + indirect}
        figures[name] = {key: setup.divergence(part).interval(0) for key, part in parts.items()}
        records += [
            {
                "feature": name,
                "mediator": mediator,
                "natural_direct": setup.measure.value(*one),
                "natural_indirect": setup.measure.value(*other),
            }
            for mediator, one, other in zip(mediators[name], direct, indirect, strict=True)
        ]
    return figures, records
