"""Pretraining on the prior: `python -m causalfair.mitigation.fairpfn.training --help`."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from causalfair.errors import CausalFairError, ModelError
from causalfair.mitigation.fairpfn import prior
from causalfair.mitigation.fairpfn.channels import Channels
from causalfair.mitigation.fairpfn.contexts import MOST_COLUMNS, SHORTEST_CONTEXT, longest_context
from causalfair.mitigation.fairpfn.network import (
    Context,
    Network,
    Size,
    read_tensors,
    save_network,
    write_tensors,
)

_QUERIES = 48
_CELLS_IN_BATCH = 4000
_BATCHES_IN_STEP = 2
_LEARNING_RATE, _WARM_UP_STEPS, _COOLING_SHARE = 3e-3, 100, 0.35
_TRAINING, _HELD_OUT = 0, 1  # separate streams of random numbers


class Batch(NamedTuple):
    """Tables of one shape. Their rows are the context, then the queries, then the queries' twins."""

    channels: Tensor
    context: Context
    chances: Tensor  # (tables, queries, 2): the true chance of the outcome in both worlds


def draw_batch(rng: np.random.Generator, device: str = "cpu") -> Batch:
    columns = int((MOST_COLUMNS + 1) ** (rng.random() ** 1.2))
    longest = longest_context(columns)
    rows = int(SHORTEST_CONTEXT * (longest / SHORTEST_CONTEXT) ** (rng.random() ** 0.75))
    count = int(np.clip(round(_CELLS_IN_BATCH / ((rows + 2 * _QUERIES) * columns)), 1, 6))
    tables = [_table(prior.draw(rng, rows + _QUERIES, columns), rows) for _ in range(count)]
    channels, group, outcome, chances = (
        torch.as_tensor(np.stack(part), dtype=torch.float32, device=device)
        for part in zip(*tables, strict=True)
    )
    return Batch(channels, Context(group, outcome), chances)


def _table(draw: prior.Draw, rows: int) -> tuple[np.ndarray, ...]:
    seen, group, outcome = draw.seen(), draw.group[:rows], draw.outcome[:rows]
    describe = Channels(seen[:rows], draw.nominal, group, outcome)
    features = np.concatenate([seen, draw.seen(twins=True)[rows:]])
    channels = describe(features, np.concatenate([draw.group, 1 - draw.group[rows:]]))
    return channels, group, outcome, draw.chances[:, rows:].T


def measure(network: Network, batch: Batch) -> dict[str, Tensor]:
    """The loss, and the figures that it stands for.

    The fair outcome is a person's outcome in a group drawn by the groups' shares. It is the same for the
    person and their twin, and its chance is the true model's score averaged over both.
    """
    rows = batch.context.group.shape[1]
    stages = [odds[:, rows:] for odds in network(batch.channels, batch.context)[0]]
    chances = batch.chances.repeat(1, 2, 1)
    share = batch.context.group.mean(1, keepdim=True)
    shares = torch.stack([1 - share, share], dim=-1)
    fair, predicted = (chances * shares).sum(-1), (torch.sigmoid(stages[-1]) * shares).sum(-1)
    gap = torch.sub(*predicted.chunk(2, dim=1))

    fit = binary_cross_entropy(predicted.clamp(1e-5, 1 - 1e-5), fair.clamp(0, 1))
    worlds = torch.stack([binary_cross_entropy_with_logits(odds, chances) for odds in stages])
    loss = fit + 2 * gap.square().mean() + 0.1 * gap.abs().mean() + 0.2 * worlds[-1] + 0.1 * worlds.mean()
    return {"loss": loss, "mae": gap.abs().mean(), "error": (predicted - fair).square().mean(1).sqrt().mean()}


def validate(network: Network, batches: int, device: str = "cpu") -> dict[str, float]:
    """Mean figures on draws from the prior that no training run sees."""
    rng = np.random.default_rng([_HELD_OUT, 0, 0])
    with torch.no_grad():
        figures = [measure(network, draw_batch(rng, device)) for _ in range(batches)]
    return {name: round(float(np.mean([each[name].item() for each in figures])), 4) for name in figures[0]}


class Run:
    """A network in training. Each step has its own seed, so stopping and resuming changes nothing."""

    def __init__(self, size: Size, seed: int, device: str):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = Network(size).to(device)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), betas=(0.9, 0.98), fused=True)
        self.device = device
        self.settings: dict[str, Any] = {"seed": seed, "size": asdict(size)}
        self.progress: dict[str, Any] = {"steps": 0, "tables": 0, "cpu_seconds": 0.0}

    def step(self, last_step: int) -> None:
        started, done = time.process_time(), self.progress["steps"]
        # The rate is level until the cooling, so a run can be lengthened at any time before that.
        rate = min((done + 1) / _WARM_UP_STEPS, 1, (last_step - done) / (_COOLING_SHARE * last_step))
        self.optimizer.param_groups[0]["lr"] = _LEARNING_RATE * rate
        rng = np.random.default_rng([_TRAINING, self.settings["seed"], done])
        self.optimizer.zero_grad()
        for _ in range(_BATCHES_IN_STEP):
            batch = draw_batch(rng, self.device)
            (measure(self.network, batch)["loss"] * len(batch.channels) ** 0.5).backward()
            self.progress["tables"] += len(batch.channels)
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5).isfinite():
            self.optimizer.step()
        self.progress["steps"] += 1
        self.progress["cpu_seconds"] += time.process_time() - started

    def save(self, path: Path) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        write_tensors(path, "checkpoint", {"settings": self.settings, "progress": self.progress}, tensors)

    def resume(self, path: Path) -> None:
        record, tensors = read_tensors(path, "checkpoint")
        settings, self.progress = record["settings"], record["progress"]
        if settings != self.settings:
            raise ModelError(f"{path} is from a run with {settings}. Repeat those, or name another folder.")
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            owner, name = key.split("/")
            parts.setdefault(owner, {})[name] = tensor
        self.network.load_state_dict(parts.pop("network"))
        state = {int(index): moments for index, moments in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})


def train(
    folder: Annotated[Path, typer.Argument(help="For the checkpoint and weights.safetensors.")],
    steps: Annotated[int, typer.Option(min=1, help="Steps in all, counting those already done.")] = 12000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    width: Annotated[int, typer.Option(min=2, help="Numbers in a token; even.")] = Size.width,
    blocks: Annotated[int, typer.Option(min=1)] = Size.blocks,
    save_every: Annotated[int, typer.Option(min=1, help="Steps between checkpoints.")] = 100,
    held_out: Annotated[int, typer.Option(min=1, help="Batches to validate on, at every fifth.")] = 60,
) -> None:
    """Train FairPFN, on a GPU if there is one. The same command resumes a run that was stopped.

    Example: python -m causalfair.mitigation.fairpfn.training runs/first --steps 2000
    """
    device = "cuda" if torch.cuda.is_available() else "cpu"
    run, checkpoint = Run(Size(width, blocks), seed, device), folder / "checkpoint.safetensors"
    if checkpoint.exists():
        run.resume(checkpoint)
    while (done := run.progress["steps"] + 1) <= steps:
        run.step(steps)
        if done % save_every == 0 or done == steps:
            run.save(checkpoint)
            due = done % (5 * save_every) == 0 or done == steps
            figures = validate(run.network, held_out, device) if due else {}
            print(json.dumps(run.progress | figures), flush=True)
    save_network(run.network, folder / "weights.safetensors", run.progress | {"seed": seed, "device": device})


if __name__ == "__main__":
    try:
        typer.run(train)
    except CausalFairError as error:
        raise SystemExit(str(error)) from error
