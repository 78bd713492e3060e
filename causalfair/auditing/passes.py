"""One pass over some people: their twins, swaps or part-way twins under every group, and the scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalfair.auditing.requests import Request, Sample
from causalfair.data.columns import Encoded, take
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
        part = panel.part(start, start + size)
        people, requests = part.people(equations), []
        for group in panel.groups:
            for draw in range(draws):
                twins = people.twins(part.setting(group, people, draw), draw, held)
                request = Request.for_changes(twins, people.rows, people.rows, part.members, start)
                requests.append((group, draw, request))
        return requests

    size = CHUNK_ROWS // 2
    chunks = in_threads(chunk, range(0, len(panel), size), n_jobs, step=step)
    return Pass(panel, draws, [request for requests in chunks for request in requests])


def swap_pass(panel: Panel) -> Pass:
    """A swap is a twin under equations in which nothing has a cause."""
    return twin_pass(panel, Equations({}, {}, {}), draws=1, n_jobs=1)


@dataclass(frozen=True, eq=False)
class Walk:
    """From each person to their twin, one column at a time: the attribute, then the mediators in an order
    drawn for that person. The mean gain at a mediator's step is its Shapley share.

    `order` is [step, person] and holds mediators' numbers; `requests` are (group, step, request).
    """

    panel: Panel
    order: np.ndarray
    requests: list[tuple[int, int, Request]]

    def scores(self, answers: Answers) -> np.ndarray:
        """The gain in score at each step, as [group, mediator, person]."""
        gains = np.zeros((len(self.panel.groups), *self.order.shape))
        scores = np.tile(answers.factual[self.panel.members], (len(self.panel.groups), 1))
        for group, step, request in self.requests:
            slots, new = request.slots, answers.changed[request]
            if step > 0:
                gains[group, self.order[step - 1, slots], slots] = new - scores[group, slots]
            scores[group, slots] = new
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
        twins, before = people.twins(setting, 0, held), people.rows
        for step in range(len(mediators) + 1):
            now = {**people.rows, **setting}
            for number, names in enumerate(mediators):
                now |= {name: np.where(place[number] < step, twins[name], now[name]) for name in names}
            requests.append((group, step, Request.for_changes(now, before, people.rows, panel.members)))
            before = now
    return Walk(panel, order, requests)
