"""The transformer. It has no positions, so the order of rows and of columns means nothing to it.

A token is a cell. Each block attends across the cells of a row by softmax, and across the context's rows by
least squares: the answer to a query q is q'(K'WK + I)^-1 K'Wv, where linear attention gives q'K'v. All that
a block takes from the context is a small `Memory`, so the cost is linear in rows and queries never meet.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional

from causalfair.errors import ModelError
from causalfair.files import replacing
from causalfair.mitigation.fairpfn.channels import CHANNELS

FORMAT = 1


@dataclass(frozen=True)
class Size:
    width: int = 32
    blocks: int = 4
    keys: int = 8  # of a cell, for attention across rows


class Context(NamedTuple):
    """The labels of the first rows of each table, as (tables, rows) arrays of 0 and 1."""

    group: Tensor
    outcome: Tensor

    def own(self, worlds: Tensor) -> Tensor:
        """From (tables, rows, 2, ...), each context row's entry for its own group."""
        first, second = worlds[:, : self.group.shape[1]].unbind(2)
        return torch.lerp(first, second, self.group.view(*self.group.shape, *[1] * (first.dim() - 2)))


class Memory(NamedTuple):
    """What one block took from the context."""

    columns: Tensor  # (tables, 1, columns, width + 2 * keys)
    solution: Tensor  # (tables, columns * keys + 2)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Block(nn.Module):
    """Updates the cells, and each row's log-odds of the outcome in both groups' worlds."""

    def __init__(self, size: Size):
        super().__init__()
        width, self.size = size.width, size
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.probe = nn.Linear(width, width // 2)
        self.summarise = _mlp(5 * (width // 2), 2 * width, width)
        self.compare = _mlp(2 * width, 2 * width, width + 2 * size.keys)
        self.across = nn.Linear(width, 2 * width)
        self.feed = _mlp(width, 2 * width, width)
        self.keys = nn.Linear(width, 2 * size.keys)
        self.write = nn.Linear(4, width, bias=False)
        self.gain = nn.Parameter(torch.ones(()))

    def forward(self, cells: Tensor, odds: Tensor, source: Context | Memory) -> tuple[Tensor, Tensor, Memory]:
        columns = source.columns if isinstance(source, Memory) else self._read_columns(cells, odds, source)
        shift, gates = columns.split([self.size.width, 2 * self.size.keys], dim=-1)
        cells = cells + shift
        cells = cells + self._attend_across_columns(self.norms[0](cells))
        cells = cells + self.feed(self.norms[1](cells))

        keys = self._keys(cells, gates)
        if isinstance(source, Memory):
            solution, own_pull = source.solution, cells.new_zeros(len(cells), 0)
        else:
            solution, own_pull = _attend_across_rows(source.own(keys), source.own(odds), source)
        terms = keys * solution[:, None, None]
        own_pull = functional.pad(own_pull, (0, cells.shape[1] - own_pull.shape[1]))
        odds = self.gain * (terms.sum(-1) - own_pull[..., None])

        parts = terms[..., :-2].unflatten(-1, (-1, self.size.keys)).sum(-1).transpose(2, 3)
        found = torch.cat([parts, odds[:, :, None].expand_as(parts)], dim=-1)
        return cells + self.write(torch.tanh(found / 4) * 2), odds, Memory(columns, solution)

    def _read_columns(self, cells: Tensor, odds: Tensor, context: Context) -> Tensor:
        """Each column's relation to the group and to what is still unexplained, beside the other columns'."""
        rows = context.group.shape[1]
        probes = functional.silu(self.probe(cells[:, :rows]))
        error = context.outcome - torch.sigmoid(context.own(odds))
        group = context.group - context.group.mean(1, keepdim=True)
        signals = torch.stack([group, error, context.outcome], dim=1)
        signals = torch.cat([torch.ones_like(signals[:, :1]), 4 * (signals - signals.mean(2, True))], dim=1)
        moments = (signals @ probes.flatten(2) / rows).unflatten(2, probes.shape[2:]).unbind(1)
        evidence = torch.log1p(moments[2].square() * rows)
        summary = self.summarise(torch.cat([*moments, evidence], dim=-1))
        return self.compare(torch.cat([summary, summary.mean(1, True).expand_as(summary)], dim=-1))[:, None]

    def _attend_across_columns(self, cells: Tensor) -> Tensor:
        half = self.size.width // 2
        query, key, value = self.across(cells).split([half, half, 2 * half], dim=-1)
        # Softmax is far quicker on a CPU along a short axis that is not the last.
        weights = torch.softmax(key @ query.mT / half**0.5, dim=-2)
        return weights.mT @ value

    def _keys(self, cells: Tensor, gates: Tensor) -> Tensor:
        """Each row's key in both worlds, (tables, rows, 2, columns * keys + 2), ending in two intercepts."""
        shared, contrast = (self.keys(cells) * torch.sigmoid(2 * gates - 1)).chunk(2, dim=-1)
        level = cells.new_tensor([3.0, 0.0]).expand(*cells.shape[:2], 2)
        shared = torch.cat([shared.flatten(2), level], dim=-1)
        contrast = torch.cat([contrast.flatten(2), level.flip(-1)], dim=-1)
        return shared[:, :, None] + cells.new_tensor([[-0.5], [0.5]]) * contrast[:, :, None]


def _attend_across_rows(keys: Tensor, odds: Tensor, context: Context) -> tuple[Tensor, Tensor]:
    """Least-squares attention, whose values are the outcomes on the scale of the log-odds so far.

    Also returns the part of each context row's answer that is due to its own outcome. With that taken off,
    context rows look to the next block as queries do.
    """
    chance = torch.sigmoid(odds)
    weight = chance * (1 - chance) + 0.01
    weighted_values = weight * odds + context.outcome - chance
    gram = (keys.mT @ (keys * weight[..., None])).double()
    ridge = (1 + 1e-6 * gram.detach().diagonal(dim1=1, dim2=2).sum(1))[:, None, None]  # outweighs rounding
    inverse = torch.linalg.inv(gram + ridge * torch.eye(gram.shape[-1], device=gram.device))
    solution = (inverse @ (keys.mT @ weighted_values[..., None]).double()).to(keys.dtype)
    with torch.no_grad():
        variance = ((keys @ inverse.to(keys.dtype)) * keys).sum(-1)
        influence = variance / (1 - weight * variance).clamp(min=0.1)
    return solution[..., 0], influence * (weighted_values - weight * (keys @ solution)[..., 0])


class Network(nn.Module):
    def __init__(self, size: Size):
        super().__init__()
        self.size = size
        self.direct = nn.Linear(CHANNELS, size.width)
        self.embed = _mlp(CHANNELS, 2 * size.width, size.width)
        self.blocks = nn.ModuleList(Block(size) for _ in range(size.blocks))
        self.head = _mlp(size.width + 2, size.width, 2)

    def forward(self, channels: Tensor, source: Context | list[Memory]) -> tuple[list[Tensor], list[Memory]]:
        """The log-odds in both worlds, (tables, rows, 2), after each block and at last after the head.

        `channels` is (tables, rows, columns, CHANNELS). With a `Context`, its first rows are that context's
        and any others are queries. With the memories from such a call, all are queries.
        """
        cells = self.direct(channels) + self.embed(channels)
        odds = cells.new_zeros(*cells.shape[:2], 2)
        stages, memories = [], []
        for depth, block in enumerate(self.blocks):
            cells, odds, memory = block(cells, odds, source if isinstance(source, Context) else source[depth])
            stages.append(odds)
            memories.append(memory)
        return [*stages, odds + self.head(torch.cat([cells.mean(2), odds / 2], dim=-1))], memories


def write_tensors(path: Path, what: str, record: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(save(tensors, {what: json.dumps({"format": FORMAT, **record})}))


def read_tensors(path: Path, what: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The record and the tensors in a file that `write_tensors` wrote."""
    cure = "Use a file that the training command wrote."
    try:
        with safe_open(path, framework="pt") as stored:
            record = json.loads((stored.metadata() or {}).get(what, "{}"))
            tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise ModelError(f"Cannot read {path} ({error}). {cure}") from error
    if record.get("format") != FORMAT:
        raise ModelError(f"{path} holds no FairPFN {what} of format {FORMAT}. {cure}")
    return record, tensors


def save_network(network: Network, path: Path, training: dict[str, Any]) -> None:
    write_tensors(path, "weights", {"size": asdict(network.size), "training": training}, network.state_dict())


def load_network(path: Path) -> Network:
    record, tensors = read_tensors(path, "weights")
    with torch.device("meta"):  # draws no initial weights, so the caller's random numbers are left alone
        network = Network(Size(**record["size"]))
    network.load_state_dict(tensors, assign=True)
    return network.eval()
