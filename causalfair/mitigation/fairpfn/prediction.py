"""Running the network on a stored table."""

from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path

import numpy as np
import torch

from causalfair.mitigation.fairpfn.channels import Channels
from causalfair.mitigation.fairpfn.contexts import Table
from causalfair.mitigation.fairpfn.network import Context, Network, load_network

WEIGHTS = Path(__file__).with_name("weights.safetensors")

_CELLS_AT_ONCE = 2048  # few enough to stay in the processor's cache


def fair_chances(
    contexts: list[Table], share: float, features: np.ndarray, group: np.ndarray, weights: Path = WEIGHTS
) -> np.ndarray:
    """Each row's chance of outcome 1, in a group that is 1 with probability `share`.

    Successive contexts are mirrored, in the outcome and in the numbers' sign. Neither should matter, so the
    mean cancels a part of the network's error.
    """
    # In double precision a row gets the same answer alone and in a batch.
    network = load_network(weights).double()
    distinct, which = np.unique(np.column_stack([features, group]), axis=0, return_inverse=True)
    features, group = distinct[:, :-1], distinct[:, -1].astype(int)
    total = np.zeros(len(features))
    for context, (flipped, sign) in zip(contexts, cycle(product((0, 1), (1, -1)))):
        mirror = Table(sign * context.features, context.nominal, context.group, context.outcome ^ flipped)
        worlds = np.concatenate(list(_in_both_worlds(network, mirror, sign * features, group)))
        total += np.abs(flipped - worlds @ [1 - share, share])
    return total[which.ravel()] / len(contexts)


@torch.inference_mode()
def _in_both_worlds(
    network: Network, context: Table, features: np.ndarray, group: np.ndarray
) -> Iterator[np.ndarray]:
    describe = Channels(context.features, context.nominal, context.group, context.outcome)
    labels = Context(_tensor(context.group), _tensor(context.outcome))
    memories = network(_tensor(describe(context.features, context.group)), labels)[1]
    for start in range(0, len(features), _CELLS_AT_ONCE):
        rows = slice(start, start + _CELLS_AT_ONCE)
        for cells in _tensor(describe(features[rows], group[rows])).chunk(features.shape[1], dim=1):
            yield torch.sigmoid(network(cells, memories)[0][-1][0]).numpy()


def _tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float64)[None]
