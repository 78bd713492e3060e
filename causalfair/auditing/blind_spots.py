"""What the usual figures can miss: a column wrongly held fixed, unread scores and a small reference group."""

from collections.abc import Iterator, Sequence
from typing import Any

import networkx as nx
import numpy as np

from causalfair.auditing.reading import Pair, Reading
from causalfair.auditing.study import Study
from causalfair.discovery.defaults import default_confounders
from causalfair.discovery.features import sample_rows
from causalfair.discovery.independence import IndependenceTest
from causalfair.evaluation.effects import Effect, Figures, Scores
from causalfair.graph.questions import ancestry

_MOST_ROWS = 20_000
_FEWEST_ROWS = 20
#: The chance of faulting a true graph, and the weakest dependence that counts, as a partial correlation.
_LEVEL, _LEAST_STRENGTH = 0.002, 0.02


def contradictions(study: Study, inputs: Sequence[str]) -> list[dict[str, Any]]:
    """The columns that a stated graph cuts off from an attribute, although the data tie them to it."""
    if study.graph.discovered or len(study.data) < _FEWEST_ROWS:
        return []
    if not (claims := list(_claims(study, inputs))):
        return []
    tested = {name for attribute, column, given in claims for name in (attribute, column, *given)}
    columns = {name: column for name, column in study.scm.columns_.items() if name in tested}
    rows = sample_rows(study.data, columns, _MOST_ROWS, np.random.default_rng(study.settings.random_state))
    test = IndependenceTest(rows, [name for name in rows if columns[name].unordered])
    return [
        {"attribute": attribute, "column": column, "strength": round(found.strength, 3)}
        for attribute, column, given in claims
        if (found := test(attribute, column, given)).p_value < _LEVEL / len(claims)
        and found.strength >= _LEAST_STRENGTH
    ]


def contradiction_sentence(found: dict[str, Any]) -> str:
    attribute, column = found["attribute"], found["column"]
    return (
        f"The graph holds {column!r} fixed as unrelated to {attribute!r}, but in the data it depends on it "
        f"(strength {found['strength']:.2f}). Add the edge {attribute} -> {column} if the attribute can "
        "change it, or else name it as a confounder (confounders=, --confounders)."
    )


def _claims(study: Study, inputs: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each column that reaches the score, with the parents that should cut it off from an attribute."""
    graph, settings, modelled = study.graph, study.settings, study.scm.equations_.parents
    full = graph.to_dowhy()
    relevant = ancestry(graph.to_networkx(), [name for name in inputs if name in graph])
    for attribute in settings.protected:
        # No edge from the attribute can be missing where nothing can change the column.
        fixed = {
            *settings.protected,
            *(settings.confounders or ()),
            *default_confounders(modelled, [attribute]),
        }
        exempt = fixed | graph.descendants(attribute) | ancestry(full, [attribute])
        for column in (name for name in modelled if name in relevant and name not in exempt):
            given = [name for name in graph.parents(column) if name in modelled]
            if nx.is_d_separator(full, attribute, column, set(given)):
                yield attribute, column, given


def _unread(scores: Scores, pair: Pair) -> np.ndarray:
    return np.isnan(scores[list(pair)]).any(axis=(0, 1))


def unread_sentences(reading: Reading, pair: Pair) -> Iterator[str]:
    """Who is missing from a comparison's figures for want of a readable answer, and what that could hide."""
    over, names = reading.over(pair), reading.names(pair)
    for method, scores in (("twin", reading.twins), ("swap", reading.swaps)):
        if share := over.mean(_unread(scores, pair)[None].astype(float)):
            least, most = (np.nan_to_num(scores, nan=end) for end in (0.0, 1.0))
            low, high = (over.mean(a[pair[0]] - b[pair[1]]) for a, b in ((least, most), (most, least)))
            yield (
                f"{names['attribute']}, {names['group']} against {names['reference']}: the {method} figures "
                f"leave out {share:.1%} of the people, for whom an answer could not be read. Whatever those "
                f"answers meant, the TCE of all who were asked about lies from {low:z.3f} to {high:z.3f}."
            )


def coverage(reading: Reading, pair: Pair, twin: Effect) -> dict[str, Any]:
    """For one comparison: the greatest share of a group whose change could not be read, and the figures
    over the reference's own people where the pooled ones would drown them."""
    unread, codes = _unread(reading.twins, pair), reading.comparison.panel.codes
    shares = [float(unread[codes == group].mean()) for group in pair if (codes == group).any()]
    own = None
    if twin.rows["reference"] < 0.8 * twin.rows["group"]:
        over = reading.over(pair[::-1], own_group=True)
        unknown = [name for name, estimate in twin.pooled.items() if np.isnan(estimate.value)]
        own = (
            Figures.of(over, pair, reading.twins, reading.variants, reading.scale).without(unknown).evidence()
        )
    return {**reading.names(pair), "unreadable": max(shares, default=0.0), "own_reference": own}
