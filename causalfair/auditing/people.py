"""Each person's change, and people beside their twins. These stay in memory and are never saved."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalfair.auditing.reading import Reading
from causalfair.auditing.requests import Request
from causalfair.data.columns import take


@dataclass(frozen=True, eq=False)
class Persons:
    """The people of one comparison."""

    reading: Reading
    target: str | None

    def changes(self) -> pd.DataFrame:
        return self._table().drop(columns=["slot", "code"])

    def most_affected(self, n: int) -> pd.DataFrame:
        table = self._table()
        top = table.iloc[np.argsort(-table["change"].abs().to_numpy(), kind="stable")[:n]]
        sample, blocks = self.reading.comparison.panel.sample, {}
        for rank, (label, person) in enumerate(top.iterrows(), start=1):
            slot, code = person["slot"], person["code"]
            scores = self.reading.twins[code, :, slot]
            draw = int(np.abs(scores - scores.mean()).argmin())
            real = Request(np.array([slot]), self.reading.comparison.panel.members[[slot]])
            frame = sample.frame_of([real, self._twin(real, code, draw)]).drop(columns=self.target or [])
            frame.insert(0, "score", [person["score"], scores[draw]], allow_duplicates=True)
            blocks[rank, label] = frame.set_axis(["person", "twin"])
        index = pd.MultiIndex.from_tuples(
            [(*key, role) for key in blocks for role in ("person", "twin")], names=["rank", "row", ""]
        )
        return pd.concat(blocks.values()).set_axis(index)

    def _twin(self, real: Request, code: int, draw: int) -> Request:
        for group, made_in, request in self.reading.comparison.twins.requests:
            if (group, made_in) == (code, draw) and real.slots[0] in request.slots:
                return Request(real.slots, real.rows, take(request.values, request.slots == real.slots[0]))
        return real

    def _table(self) -> pd.DataFrame:
        """A row for each person and each group that they are compared with, in the data's order."""
        reading, panel = self.reading, self.reading.comparison.panel
        reference, labels = panel.grouping.reference, np.array(panel.grouping.labels, dtype=object)
        others = np.array([group for group, _ in reading.pairs])
        compared = np.where(panel.codes[:, None] == reference, others, reference)
        slots, place = np.nonzero((panel.codes[:, None] == reference) | (panel.codes[:, None] == others))
        order = np.argsort(panel.members[slots], kind="stable")
        slots, codes = slots[order], compared[slots, place][order]
        own, twin = reading.twins[panel.codes[slots], :, slots], reading.twins[codes, :, slots]
        columns = {
            "group": labels[panel.codes[slots]],
            "twin_group": labels[codes],
            "score": reading.answers.factual[panel.members[slots]],
            "swap_score": reading.swaps[codes, 0, slots],
            "twin_score": twin.mean(axis=1),
            "change": (twin - own).mean(axis=1),
            "absolute_change": np.abs(twin - own).mean(axis=1),
            "flip_chance": np.abs(reading.scale.decide(twin) - reading.scale.decide(own)).mean(axis=1),
            "slot": slots,
            "code": codes,
        }
        return pd.DataFrame(columns, index=panel.sample.frame.index[panel.members[slots]])
