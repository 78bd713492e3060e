"""The prior: random SCMs, each run in both worlds of a binary attribute with the same noise.

An array whose first axis has length 2 holds everybody under the attribute's values 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

#: The fewest context rows of each group that the network has been trained on.
FEWEST_IN_GROUP = 5

_ATTRIBUTE = np.array([[-0.5], [0.5]])
_ACTIVATIONS: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda x: np.maximum(x, 0),
    lambda x: np.logaddexp(x, 0),
    np.tanh,
    np.abs,
    np.sin,
)


@dataclass(frozen=True)
class Draw:
    """People from one random SCM."""

    features: np.ndarray  # (2, people, columns); categories as codes, NaN for missing
    nominal: np.ndarray  # (columns,)
    chances: np.ndarray  # (2, people): the chance of outcome 1
    group: np.ndarray  # (people,)
    outcome: np.ndarray  # (people,): the biased outcome, drawn in each person's own world

    def seen(self, *, twins: bool = False) -> np.ndarray:
        """The features that people have, or those that their twins have."""
        return self.features[self.group ^ twins, np.arange(len(self.group))]


@dataclass(frozen=True)
class _Style:
    """What the mechanisms of one SCM have in common."""

    parents: float  # of a node, on average
    reach: float  # the chance that the attribute is a parent
    strength: float  # the attribute's typical effect, in standard deviations
    curved: float
    entangled: float  # the chance that parents interact
    discrete: float
    missing: float

    @classmethod
    def random(cls, rng: Generator) -> "_Style":
        return cls(
            parents=rng.uniform(0, 2.5),
            reach=rng.uniform(0.15, 1),
            strength=_log_uniform(rng, 0.15, 2.5),
            curved=float(np.clip(rng.uniform(-0.3, 1.3), 0, 1)),
            entangled=max(rng.uniform(-0.4, 0.6), 0),
            discrete=max(rng.uniform(-0.5, 1), 0),
            missing=0.3 * (rng.random() < 0.15),
        )

    def effect(self, rng: Generator) -> float:
        return self.strength * rng.normal()


def draw(rng: Generator, people: int, columns: int) -> Draw:
    """Draw an SCM with `columns` observed features and some hidden ones, and people from it."""
    style = _Style.random(rng)
    nodes = columns + rng.poisson(0.5 + 0.1 * columns)
    causes: list[np.ndarray] = []
    records, nominal = [], []
    for node in range(nodes):
        parents = [causes[i] for i in rng.permutation(node)[: rng.poisson(style.parents)]]
        discrete = rng.random() < style.discrete
        nominal.append(discrete and rng.random() < 0.35)
        if nominal[-1]:
            record, cause = _category(rng, style, parents, people)
        else:
            record, cause = _number(rng, style, parents, people, discrete)
        records.append(_with_gaps(rng, style, record))
        causes.append(_standardised(cause))

    observed = rng.permutation(nodes)[:columns]
    relevant = {observed[0], *np.flatnonzero(rng.random(nodes) < rng.uniform(0.2, 1.2))}
    chances = _chances(rng, style, [causes[i] for i in sorted(relevant)])
    group = (rng.random(people) < min(rng.uniform(0.04, 0.6), 0.5)).astype(int)
    group[: 2 * FEWEST_IN_GROUP] = np.arange(2 * FEWEST_IN_GROUP) % 2
    outcome = (rng.random(people) < chances[group, np.arange(people)]).astype(int)
    features = np.stack([records[i] for i in observed], axis=-1)
    return Draw(features, np.array(nominal)[observed], chances, group, outcome)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _standardised(values: np.ndarray) -> np.ndarray:
    """Scaled mostly by the spread within a world, so that a large effect of the attribute stays large."""
    spread = np.sqrt(0.9 * values.var(axis=1).mean() + 0.1 * values.var())
    return (values - values.mean()) / (spread + 1e-9)


def _mechanism(rng: Generator, style: _Style, parents: list[np.ndarray], affected: bool) -> np.ndarray:
    """A random sparse MLP of the parents, with two hidden units for each."""
    inputs = np.stack(parents, axis=-1)
    count, units = len(parents), 2 * len(parents)
    weights = np.tile(np.eye(count), 2) * rng.normal(size=units)
    if rng.random() < style.entangled:
        weights += rng.normal(size=(count, units)) * (rng.random((count, units)) < 1.5 / count) * 0.7
    hidden = inputs @ weights + rng.normal(size=units) * 0.7
    importance = np.tile(rng.lognormal(0, 0.7, count), 2) * rng.normal(size=units)
    if rng.random() < style.curved:
        hidden = _ACTIVATIONS[rng.integers(len(_ACTIVATIONS))](hidden)
    signal = hidden @ importance
    if affected and rng.random() < style.entangled:
        signal += _ATTRIBUTE * (hidden @ (importance * rng.normal(size=units)))
    return _standardised(signal)


def _noise(rng: Generator, people: int) -> np.ndarray:
    shape = rng.random()
    if shape < 0.55:
        return rng.normal(size=people)
    if shape < 0.67:
        return rng.uniform(-1.73, 1.73, people)
    if shape < 0.79:
        return rng.laplace(0, 0.71, people)
    power = _log_uniform(rng, 1, 10)
    return rng.choice([-1, 1]) * (rng.gamma(power, size=people) - power) / np.sqrt(power)


def _number(
    rng: Generator, style: _Style, parents: list[np.ndarray], people: int, discrete: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A numeric node: what the table records, and what its children read."""
    affected = rng.random() < style.reach
    values = np.tile(_noise(rng, people), (2, 1))
    if affected and rng.random() < 0.25:
        values *= np.exp(0.4 * rng.normal() * _ATTRIBUTE)
    if parents:
        if rng.random() < 0.15:
            values *= np.exp(0.3 * rng.normal() * np.tanh(parents[0]))
        values += _log_uniform(rng, 0.2, 2.5) * _mechanism(rng, style, parents, affected)
    values = _standardised(values) + affected * style.effect(rng) * _ATTRIBUTE
    record = _coarsened(rng, values) if discrete else values
    cause = record if rng.random() < 0.6 else values
    if rng.random() < 0.2:
        record = np.exp(rng.uniform(0.2, 1.2) * np.clip(_standardised(record), -6, 6))
    return record, cause


def _coarsened(rng: Generator, values: np.ndarray) -> np.ndarray:
    """A flag, a few ordered levels, or an amount with a point mass."""
    form = rng.random()
    if form < 0.2:
        return np.maximum(values - np.quantile(values, rng.uniform(0.2, 0.95)), 0)
    cuts = rng.uniform(0.04, 0.96, 1 if form < 0.55 else rng.integers(2, 16))
    return np.searchsorted(np.quantile(values, np.sort(cuts)), values).astype(float)


def _category(
    rng: Generator, style: _Style, parents: list[np.ndarray], people: int
) -> tuple[np.ndarray, np.ndarray]:
    """A nominal node, by Gumbel-max. Its children read a random number for each category."""
    levels = int(_log_uniform(rng, 3, 30))
    affected = rng.random() < style.reach
    pull = affected * style.strength * rng.normal(size=levels) * _ATTRIBUTE[..., None]
    logits = rng.gumbel(size=(people, levels)) + rng.uniform(0.3, 2) * rng.normal(size=levels) + pull
    if parents:
        logits += _mechanism(rng, style, parents, affected)[..., None] * rng.normal(size=levels)
    codes = logits.argmax(axis=-1)
    return codes.astype(float), rng.normal(size=levels)[codes]


def _with_gaps(rng: Generator, style: _Style, record: np.ndarray) -> np.ndarray:
    if rng.random() >= style.missing:
        return record
    logit = rng.uniform(-4, -1) + 0.5 * (rng.normal() * _standardised(record) + rng.normal() * _ATTRIBUTE)
    return np.where(rng.random(record.shape[1]) < expit(logit), np.nan, record)


def _chances(rng: Generator, style: _Style, parents: list[np.ndarray]) -> np.ndarray:
    """The chance that a noisy score passes a random threshold, in both worlds."""
    direct = rng.random() < 0.65
    score = _mechanism(rng, style, parents, direct) + direct * style.effect(rng) * _ATTRIBUTE
    noise = _log_uniform(rng, 0.08, 2)
    threshold = np.quantile(score + noise * rng.logistic(size=score.shape[1]), 0.05 + 0.9 * rng.beta(2, 2))
    return expit((score - threshold) / noise)
