"""Can scikit-learn's boosted trees tell twins from real people? 0.5 is perfect.

python benchmarks/realism.py [SET ...]

Half of the rows become twins in the other of the two largest groups, and meet that group's real members from
the other half. Where columns are held fixed, both sides are weighted to the same mix of them.
"""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import causalfair as cf
from causalfair.data.columns import encode
from causalfair.scm.support import Support

ADULT_ORDER = [
    *("sex", "race", "native_country", "age", "marital_status", "relationship", "education_num"),
    *("workclass", "occupation", "hours_per_week", "capital_gain", "capital_loss"),
]


def held_out_chances(features, labels, weights=None, **settings):
    features = features.apply(lambda c: c if c.dtype.kind in "if" else c.astype(object).astype("category"))
    chances, weights = np.empty(len(labels)), np.ones(len(labels)) if weights is None else weights
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(features, labels):
        model = HistGradientBoostingClassifier(random_state=0, **settings)
        model.fit(features.iloc[train], labels[train], sample_weight=weights[train])
        chances[test] = model.predict_proba(features.iloc[test])[:, 1]
    return chances


def realism(data, twins, attribute, held):
    """The AUC, as the mean of both directions, and its standard error."""
    first = (data[attribute] == data[attribute].iloc[0]).to_numpy()
    chance = np.full(len(data), 0.5)
    if held:
        chance = held_out_chances(data[held], first, max_depth=2, early_stopping=True)
    weights, half = np.where(first, 1 - chance, chance), np.random.default_rng(0).random(len(data)) < 0.5
    aucs, variance = [], 0.0
    for source in (first, ~first):
        made, real = half & source, ~half & ~source
        features = pd.concat([twins[made], data[real]]).drop(columns=attribute)
        labels = np.repeat([0, 1], [made.sum(), real.sum()])
        sides = [weights[side] / weights[side].mean() for side in (made, real)]
        both = np.concatenate(sides)
        aucs.append(roc_auc_score(labels, held_out_chances(features, labels, both), sample_weight=both))
        variance += sum((side**2).sum() / side.sum() ** 2 for side in sides) / 12
    return np.mean(aucs), np.sqrt(variance) / 2


def measure(name, data, attribute, graph):
    scm = cf.SCM(graph, attributes=attribute).fit(data)
    support = Support.of(encode(data, scm.columns_), scm.columns_)
    groups = list(data[attribute].value_counts().index[:2])
    data = data[data[attribute].isin(groups)]
    other = {attribute: data[attribute].astype(object).map(dict(zip(groups, groups[::-1], strict=True)))}
    held = [c for c in graph.order if c != attribute and c not in graph.possible_descendants(attribute)]
    rows, found = encode(data, scm.columns_), {"set": name}
    for method, made in (("twin", scm.counterfactual(data, other)), ("swap", cf.swap(data, other))):
        found[f"{method} AUC"], found["error"] = realism(data, made, attribute, held)
        found[f"{method} impossible"] = support.impossible(encode(made, scm.columns_), rows).mean()
    return found


def cases(name):
    example = cf.datasets.load(name)
    data, attribute = example.data.drop(columns=example.target), example.protected
    if name == "adult":
        yield (
            "adult, full ordering",
            data[ADULT_ORDER],
            attribute,
            cf.CausalGraph(combinations(ADULT_ORDER, 2)),
        )
    yield f"{name}, no graph", data, attribute, cf.discover(data, attribute)


if __name__ == "__main__":
    table = pd.DataFrame(measure(*case) for name in sys.argv[1:] or cf.datasets.NAMES for case in cases(name))
    print(table.round(4).to_string(index=False))
