"""dowhy's twins, at its default settings, for the benchmarks that compare with it."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm

gcm.config.disable_progress_bars()


def as_codes(data):
    """Text as integer codes: dowhy's counterfactuals fail on text columns."""
    numeric = pd.api.types.is_numeric_dtype
    return data.apply(lambda column: column if numeric(column) else pd.factorize(column, sort=True)[0])


def dowhy_twins(edges, data, attribute, setting, n_jobs=1):
    """`setting` maps the attribute's value to the twin's."""
    gcm.config.set_default_n_jobs(n_jobs)
    np.random.seed(0)  # noqa: NPY002  (dowhy draws from the global generator)
    model = gcm.InvertibleStructuralCausalModel(nx.DiGraph(edges))
    with warnings.catch_warnings(action="ignore"):
        gcm.auto.assign_causal_mechanisms(model, data)
        gcm.fit(model, data)
        return gcm.counterfactual_samples(model, {attribute: setting}, observed_data=data)
