"""One pass over some people: their twins, swaps or part-way twins under every group, and the scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, product

import numpy as np

from causalfair.auditing.requests import Request, Sample
from causalfair.data.columns import Encoded, differs, take
from causalfair.interventions.groups import Grouping
from causalfair.scm.equations import Equations, People
from causalfair.scm.model import CHUNK_ROWS
from causalfair.scm.noise import Noise
from causalfair.work import in_threads

#: With more groups than this, each is compared with the reference alone.
MOST_PAIRED_GROUPS = 16


@dataclass(frozen=True, eq=False)
class Panel:
    """The people of one grouping, as `members` of the sample. Every prefix keeps the small groups whole."""

    grouping: Grouping
    sample: Sample
    members: np.ndarray
    codes: np.ndarray
    seed: int

    def __len__(self) -> int:
        return len(self.members)

    @property
    def groups(self) -> range:
        return range(len(self.grouping.sizes))

    def part(self, start: int, stop: int) -> "Panel":
        return replace(self, members=self.members[start:stop], codes=self.codes[start:stop])

    def people(self, equations: Equations) -> People:
        return equations.people(
            take(self.sample.rows, self.members), self.seed, self.sample.positions[self.members]
        )

    def setting(self, group: int, people: People, draw: int, *, all_pairs: bool = True) -> Encoded:
        """The attributes' values under `group`, for those who are compared with it."""
        values = self.grouping.setting(group, people.rows, replace(people.noise, draw=draw))
        if group == self.grouping.reference or (all_pairs and len(self.groups) <= MOST_PAIRED_GROUPS):
            return values
        concerned = np.isin(self.codes, [group, self.grouping.reference])
        return {name: np.where(concerned, new, people.rows[name]) for name, new in values.items()}


@dataclass(frozen=True, eq=False)
class Answers:
    """The model's scores: for the sample's real people, and for every request."""

    factual: np.ndarray
    changed: Mapping[Request, np.ndarray]


@dataclass(frozen=True, eq=False)
class Pass:
    """`requests` are (group, draw, request)."""

    panel: Panel
    draws: int
    requests: list[tuple[int, int, Request]]

    def scores(self, answers: Answers) -> np.ndarray:
        """As [group, draw, person]. Whoever did not change keeps their own score."""
        scores = np.tile(answers.factual[self.panel.members], (len(self.panel.groups), self.draws, 1))
        for group, draw, request in self.requests:
            scores[group, draw, request.slots] = answers.changed[request]
        return scores


def twin_pass(
    panel: Panel,
    equations: Equations,
    draws: int,
    held: Collection[str] = (),
    *,
    n_jobs: int | None = None,
    step: str = "",
) -> Pass:
    def chunk(start: int) -> list[tuple[int, int, Request]]:
        part = panel.part(start, start + CHUNK_ROWS)
        people, cases = part.people(equations), list(product(panel.groups, range(draws)))
        size = 2 * CHUNK_ROWS // len(part)  # few people go through the equations many cases at a time
        lots = (cases[at : at + size] for at in range(0, len(cases), size))
        return [each for lot in lots for each in _twin_requests(part, people, lot, held, start)]

    chunks = in_threads(chunk, range(0, len(panel), CHUNK_ROWS), n_jobs, step=step)
    return Pass(panel, draws, [request for requests in chunks for request in requests])


def _twin_requests(
    part: Panel, people: People, cases: list[tuple[int, int]], held: Collection[str], start: int
) -> list[tuple[int, int, Request]]:
    """A request for each group and draw, of the people whose attributes it changes."""
    settings = [part.setting(group, people, draw) for group, draw in cases]
    slots = [np.flatnonzero(_any_differs(setting, people.rows)) for setting in settings]
    counts, movers = [len(at) for at in slots], people.take(np.concatenate(slots))
    action = {
        name: np.concatenate([setting[name][at] for setting, at in zip(settings, slots, strict=True)])
        for name in settings[0]
    }
    twins = movers.twins(action, np.repeat([draw for _, draw in cases], counts), held)
    moved = {name: values for name, values in twins.items() if values is not movers.rows[name]}
    return [
        (*case, Request(start + at, part.members[at], take(moved, slice(end - len(at), end))))
        for case, at, end in zip(cases, slots, accumulate(counts), strict=True)
    ]


def _any_differs(new: Encoded, old: Encoded) -> np.ndarray:
    return np.any([differs(values, old[name]) for name, values in new.items()], axis=0)


def swap_pass(panel: Panel) -> Pass:
    """A swap is a twin under equations in which nothing has a cause."""
    return twin_pass(panel, Equations({}, {}, {}), draws=1, n_jobs=1)


@dataclass(frozen=True, eq=False)
class Walk:
    """From each person to their twin, one column at a time: the attribute, then the mediators in an order
    drawn for that person. The mean gain at a mediator's step is its Shapley share.

    `order` is [step, person] and holds mediators' numbers. `requests` are (group, steps, request), with the
    step at which each of the request's rows stands; the attribute's is 0.
    """

    panel: Panel
    order: np.ndarray
    requests: list[tuple[int, np.ndarray, Request]]

    def scores(self, answers: Answers) -> np.ndarray:
        """The gain in score at each step, as [group, mediator, person]."""
        gains = np.zeros((len(self.panel.groups), *self.order.shape))
        for group, steps, request in self.requests:
            by_person = np.argsort(request.slots, kind="stable")
            steps, slots, scores = (
                each[by_person] for each in (steps, request.slots, answers.changed[request])
            )
            later = np.flatnonzero(steps)  # everybody's way begins with step 0
            gains[group, self.order[steps[later] - 1, slots[later]], slots[later]] = (
                scores[later] - scores[later - 1]
            )
        return gains


def walk(
    panel: Panel, equations: Equations, mediators: Sequence[Sequence[str]], held: Collection[str]
) -> Walk:
    """Each of `mediators` is a list of columns that move as one."""
    people = panel.people(equations)
    order = np.argsort(Noise(panel.seed, people.noise.positions).of("order").uniform(len(mediators))).T
    place, requests = np.argsort(order, axis=0), []
    for group in panel.groups:
        setting = panel.setting(group, people, 0, all_pairs=False)
        twins = people.twins(setting, 0, held)
        moves = np.array(
            [_any_differs({name: twins[name] for name in names}, people.rows) for names in mediators]
        )
        steps, slots = np.nonzero(
            np.vstack([_any_differs(setting, people.rows), np.take_along_axis(moves, order, 0)])
        )
        values = take(setting, slots)
        for names, reached in zip(mediators, place, strict=True):
            done = reached[slots] < steps
            values |= {name: np.where(done, twins[name][slots], people.rows[name][slots]) for name in names}
        requests.append((group, steps, Request(slots, panel.members[slots], values)))
    return Walk(panel, order, requests)
