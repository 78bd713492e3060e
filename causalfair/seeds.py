"""The `random_state` that users give, as a seed."""

import numpy as np

from causalfair.errors import DataError


def as_seed(random_state: int | None) -> int:
    """A seed that can be stored. None asks for a fresh one."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise DataError(f"random_state must be a whole number from 0 up, not {random_state!r}.")
    return int(random_state)
