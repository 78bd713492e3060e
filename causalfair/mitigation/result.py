"""What `mitigate` found."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalfair.auditing import AuditResult
from causalfair.errors import DataError, suggest
from causalfair.files import PathLike, read_json, replacing, to_json
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FORMAT = 1
RECORD_FILE, MODEL_FILE = "mitigation.json", "model.skops"
FILES = (RECORD_FILE, MODEL_FILE, "pareto.png")


@dataclass(frozen=True, eq=False, repr=False)
class Mitigation(Shown):
    """Every remedy that was tried, and the chosen one. Printing it gives the table.

    Attributes
    ----------
    record
        Plain data. Each of its "remedies" has "name", "method", "needs_attribute", "verdict", "on_front", and
        "error", "tce", "mae" and "flip_rate" with their intervals; each effect is the worst comparison's.
    models, audits
        Each remedy's fitted model and its audit on the held-out rows, by name. A loaded record has none.
    """

    record: Mapping[str, Any]
    models: Mapping[str, Any] = field(default_factory=dict)
    audits: Mapping[str, AuditResult] = field(default_factory=dict)

    @property
    def chosen(self) -> str:
        return str(self.record["chosen"])

    @property
    def model(self) -> Any:
        """The chosen model, trained on half of the rows."""
        if not self.models:
            raise DataError(f"A loaded record holds no model. Open {MODEL_FILE} with cf.load_model.")
        return self.models[self.chosen]

    def choose(self, name: str) -> "Mitigation":
        """The same record, with another remedy as the chosen one."""
        names = [remedy["name"] for remedy in self.record["remedies"]]
        if name not in names:
            raise DataError(f"No remedy {name!r} was tried. {suggest(name, names)}")
        return Mitigation({**self.record, "chosen": name, "chosen_by_user": True}, self.models, self.audits)

    def to_frame(self) -> pd.DataFrame:
        """A row for each remedy, indexed by its name."""
        rows = []
        for remedy in self.record["remedies"]:
            row = {"remedy": remedy["name"], self.record["error"]: remedy["error"]["value"]}
            row |= {figure: remedy[figure]["value"] for figure in ("tce", "mae", "flip_rate")}
            row |= {f"on_{figure}_front": flag for figure, flag in remedy["on_front"].items()}
            rows.append(row | {name: remedy[name] for name in ("needs_attribute", "verdict")})
        return pd.DataFrame(rows).set_index("remedy")

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **deepcopy(dict(self.record))}

    @classmethod
    def load(cls, path: PathLike) -> "Mitigation":
        """Read the record in a folder that `save` wrote, or its mitigation.json."""
        stored = read_json(
            Path(path, RECORD_FILE) if Path(path).is_dir() else path, "record of remedies", FORMAT
        )
        if not {"remedies", "chosen"} <= stored.keys():
            raise DataError(f"{path} is not a saved record of remedies. Use one that mitigate wrote.")
        return cls(stored)

    def save(self, folder: PathLike) -> None:
        """Write mitigation.json, model.skops and pareto.png, all or none."""
        from causalfair.report.remedy_views import remedies_figure

        record, model, plot = (replacing(Path(folder, name)) for name in FILES)
        with record as record_path, model as model_path, plot as plot_path:
            record_path.write_text(to_json(self.to_dict()), encoding="utf-8")
            remedies_figure(self.record).savefig(plot_path, dpi=130)
            self.model.save(model_path)

    def plot(self, ax: "Axes | None" = None, *, figure: str = "mae") -> "Axes":
        """The error against "mae" or "tce", with the Pareto front."""
        from causalfair.report.remedy_views import plot_remedies

        return plot_remedies(self.record, figure, ax)

    def _view(self) -> "View":
        from causalfair.report.remedy_views import remedies_view

        return remedies_view(self.record)


def seems_within(remedy: Mapping[str, Any], tolerance: float) -> bool:
    """Whether the estimate of the MAE, which that of |TCE| cannot exceed, is within the tolerance."""
    return remedy["mae"]["value"] is not None and remedy["mae"]["value"] <= tolerance * remedy["unit"]
