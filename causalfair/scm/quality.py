"""How well each mechanism fits, judged by drawing new values from it for real parents."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.scm.mechanisms import Mechanism
from causalfair.scm.noise import Noise


def fit_quality(mechanism: Mechanism, column: Column, rows: Encoded, noise: Noise) -> Mapping[str, float]:
    """`explained`: the share of the column's variation that its parents give. `mismatch`: how far the drawn
    values' distribution is from the real one (total variation, or for ordered values Kolmogorov-Smirnov).
    """
    real, drawn = rows[column.name], mechanism.predict(rows, None, noise.of(column.name))
    values, codes = np.unique(np.r_[real, drawn], return_inverse=True)
    real_shares, drawn_shares = (
        np.bincount(half, minlength=len(values)) / len(real) for half in np.split(codes, 2)
    )
    if column.unordered:
        chance = min(float(real_shares @ drawn_shares), 1 - 1e-9)
        explained = (np.equal(*np.split(codes, 2)).mean() - chance) / (1 - chance)
        mismatch = np.abs(real_shares - drawn_shares).sum() / 2
    else:
        explained = pd.DataFrame({"real": real, "drawn": drawn}).corr("spearman").iloc[0, 1]
        mismatch = np.abs(np.cumsum(real_shares - drawn_shares)).max()
    explained = np.clip(np.nan_to_num(explained), 0, 1) if mechanism.parents else 0.0
    return {"explained": round(float(explained), 3), "mismatch": round(float(mismatch), 3)}
