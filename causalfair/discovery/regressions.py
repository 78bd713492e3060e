"""Small, quick maximum-likelihood fits. A design holds one predictor in each row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from causalfair.discovery.features import orthonormal

_SHRINK = 0.05  # a weak normal prior on slopes, which keeps them finite when a class is separated
_CLOSE = 0.2  # nats from the maximum at which a fit stops
_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)
_GRID = 8  # points in one bandwidth of the kernel density
_KERNEL = np.exp(-0.5 * (np.arange(-4 * _GRID, 4 * _GRID + 1) / _GRID) ** 2 - _LOG_ROOT_TAU)

Link = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Fit:
    """Each row's log-likelihood, what the fit left unexplained, and its linear predictor if it has one."""

    rows: np.ndarray
    residuals: np.ndarray
    index: np.ndarray | None = None


def least_squares(design: np.ndarray, response: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The fitted values of one response or several, with an intercept."""
    design = np.vstack([np.ones(design.shape[1]), design])
    weighted = design if weights is None else design * weights
    products = weighted @ design.T
    products.flat[:: len(design) + 1] += 1e-9 * products[0, 0]
    return np.linalg.solve(products, weighted @ response.T).T @ design


def normal_density(residuals: np.ndarray) -> np.ndarray:
    variance = residuals @ residuals / len(residuals) + 1e-12
    return -0.5 * residuals * residuals / variance - 0.5 * np.log(variance) - _LOG_ROOT_TAU


def kernel_density(residuals: np.ndarray) -> np.ndarray:
    """Each residual's log-density, as estimated from the others on a scale that tames long tails."""
    size = len(residuals)
    scale = 2 * np.abs(residuals).mean() + 1e-6
    tamed = np.arcsinh(residuals / scale)
    width = 0.8 * size**-0.2 * max(tamed.std(), 0.05)
    spots = ((tamed - tamed.min()) * (_GRID / width) + 0.5).astype(int)
    smooth = np.convolve(np.bincount(spots), _KERNEL)[4 * _GRID :] - _KERNEL.max()
    density = np.log((np.maximum(smooth, 0) + 0.05) / (size * width))
    return density[spots] - 0.5 * np.log(scale * scale + residuals * residuals)


def fitted_spread(design: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The logarithm of each row's spread, linear in the design (Fisher scoring on absolute residuals)."""
    sizes = np.abs(residuals) / (np.abs(residuals).mean() + 1e-12)
    log_spread = np.zeros(len(sizes))
    for _ in range(3):
        step = least_squares(design, np.minimum(sizes * np.exp(-log_spread), 6) - 1)
        log_spread = np.clip(log_spread + step, -3, 3)
    return log_spread


def best_blend(residuals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The weights of increasing scales whose sum has the likeliest normal residuals (Newton's method)."""
    products = residuals @ residuals.T
    blend = np.full(len(slopes), np.sqrt(slopes.shape[1] / (products.sum() + 1e-9)))
    for _ in range(5):
        shares = slopes / (blend @ slopes)
        bend = products + shares @ shares.T + 1e-6 * np.eye(len(blend))
        step = np.linalg.solve(bend, shares.sum(axis=1) - products @ blend)
        blend += step / max(1, -2 * (step @ shares).min())  # no row's slope more than halves
    return blend


def probit(at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A link's distribution function and its first two derivatives."""
    density = np.exp(-0.5 * at * at - _LOG_ROOT_TAU)
    return ndtr(at), density, -at * density


def logit(at: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scaled to match the probit, so that both start from the same guess."""
    share = 1 / (1 + np.exp(np.minimum(-1.7 * at, 60)))
    density = 1.7 * share * (1 - share)
    return share, density, 1.7 * density * (1 - 2 * share)


def ordered_fit(design: np.ndarray, levels: np.ndarray, link: Link) -> Fit:
    """A cumulative-link regression by Newton's method. `levels` are sorted codes from 0, none absent."""
    counts = np.bincount(levels)
    cuts = ndtri(np.cumsum(counts)[:-1] / len(levels))
    scores = (-np.diff(probit(cuts)[1], prepend=0, append=0) * len(levels) / counts)[levels]
    slopes = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ scores) / scores.var()
    stretch = 1 / np.sqrt(max(1 - (slopes @ design).var(), 0.1))
    guess = np.concatenate([slopes, cuts]) * stretch
    value, fit, slope, step = _ordered_step(guess, design, levels, counts, link)
    for _ in range(20):
        if slope @ step < 2 * _CLOSE:
            break
        attempt = _ordered_step(guess + step, design, levels, counts, link)
        if attempt[0] > value:
            guess = guess + step
            value, fit, slope, step = attempt
        else:
            step = step / 3
    return fit


def _ordered_step(
    guess: np.ndarray, design: np.ndarray, levels: np.ndarray, counts: np.ndarray, link: Link
) -> tuple[float, Fit, np.ndarray, np.ndarray]:
    """The penalised log-likelihood at `guess`, the fit, the gradient and Newton's step."""
    width, starts = len(design), np.cumsum(counts) - counts
    slopes, cuts = guess[:width], guess[width:]
    index = slopes @ design
    above, below = np.zeros((2, 3, len(levels)))
    above[0, starts[-1] :] = 1
    above[:, : starts[-1]] = link(np.repeat(cuts, counts[:-1]) - index[: starts[-1]])
    below[:, counts[0] :] = link(np.repeat(cuts, counts[1:]) - index[counts[0] :])
    chance = np.maximum(above[0] - below[0], 1e-10)
    weight = (chance > 1e-10) / chance  # a row that the guess all but rules out has no usable derivatives
    up, down = above[1] * weight, below[1] * weight
    cross = up * down
    bend_up, bend_down = up * up - above[2] * weight - cross, down * down + below[2] * weight - cross

    def at_cuts(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
        return np.add.reduceat(upper, starts, -1)[..., :-1] + np.add.reduceat(lower, starts, -1)[..., 1:]

    gradient = np.concatenate([design @ (down - up) - _SHRINK * slopes, at_cuts(up, -down)])
    upper, lower = design * bend_up, design * bend_down
    bend = np.diag(np.concatenate([np.zeros(width), at_cuts(bend_up + cross, bend_down + cross)]) + _SHRINK)
    bend[:width, :width] += (upper + lower) @ design.T
    bend[:width, width:] = -at_cuts(upper, lower)
    bend[width:, :width] = bend[:width, width:].T
    inner = np.arange(width, len(guess) - 1)
    bend[inner, inner + 1] = bend[inner + 1, inner] = -np.add.reduceat(cross, starts)[1:-1]
    rows = np.log(chance)
    value = rows.sum() - _SHRINK * slopes @ slopes / 2
    return value, Fit(rows, (down - up)[None], index), gradient, np.linalg.solve(bend, gradient)


def unordered_fit(design: np.ndarray, levels: np.ndarray) -> Fit:
    """A multinomial logistic regression. `levels` are codes from 0, none absent."""
    size = len(levels)
    shares = np.bincount(levels) / size
    design = np.vstack([np.ones(size), orthonormal(design)]).astype(np.float32)
    seen = (levels == np.arange(len(shares))[:, None]).astype(np.float32)
    unit = 1 / np.sqrt(size * shares)[:, None]  # makes the curvature about 1 in every direction
    base, own = np.log(shares).astype(np.float32)[:, None], levels * size + np.arange(size)
    last: list[np.ndarray] = []

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = flat.reshape(len(shares), -1) * unit
        chances = slopes.astype(np.float32) @ design + base
        chances -= chances.max(axis=0)
        rows = chances.ravel()[own]
        totals = np.exp(np.maximum(chances, -30, out=chances), out=chances).sum(axis=0)
        last[:] = (rows - np.log(totals)).astype(float), seen - chances / totals
        gradient = (_SHRINK * slopes - last[1] @ design.T) * unit
        return _SHRINK * np.square(slopes).sum() / 2 - last[0].sum(), gradient.ravel()

    start = (seen - shares[:, None].astype(np.float32)) @ design.T * unit
    options = {"maxiter": 20, "ftol": _CLOSE / size, "gtol": 0.1}
    minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return Fit(last[0], last[1][1:].astype(float))
