"""The figures of a benchmark run."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair.data.case_studies import CASES
from causalfair.data.writing import write_table
from causalfair.errors import DataError
from causalfair.files import PathLike, read_json, replacing, to_json
from causalfair.mitigation.benchmark.entrants import ORACLE
from causalfair.mitigation.pareto import on_front
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FORMAT = 1
FILES = ("benchmark.json", "summary.csv", "pareto_tce.png", "pareto_mae.png")
#: The name of the six case studies together.
POOLED = "case studies"


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Shown):
    """A record for each method on each data set or fold. Printing it gives the summary."""

    records: list[dict[str, Any]]
    seed: int
    notes: list[str]

    def to_frame(self) -> pd.DataFrame:
        """The records. `shift` and `spread` are the mean and s.d. of the prediction minus the oracle's.

        `on_front` is by |TCE| and 1-AUC, among the methods other than the oracle.
        """
        frame = pd.DataFrame(self.records).astype({"one_minus_auc": float}).assign(on_front=False)
        for _, rivals in frame[frame["method"] != ORACLE].groupby(["case", "set"]):
            frame.loc[rivals.index, "on_front"] = on_front(rivals[["tce", "one_minus_auc"]].abs().to_numpy())
        return frame

    def summary(self, *, by_case: bool = False, least_rows: int = 0) -> pd.DataFrame:
        """A row for each case and method, over the data sets of at least `least_rows` rows.

        The figures are means over data sets; `spread` is over all their test rows. A real set's |TCE| is
        that of its pooled folds. `front` is the share of data sets in which the method is on the front.
        """
        frame = self.to_frame().query("rows >= @least_rows")
        if frame.empty:
            raise DataError(f"No data set has {least_rows:,} rows. Lower least_rows, or run more sets.")
        cases = frame["case"] if by_case else frame["case"].mask(frame["case"].isin(CASES), POOLED)
        parts = frame.groupby([cases, "method"], sort=False)
        return pd.DataFrame.from_dict(
            {key: _pooled(part) for key, part in parts}, orient="index"
        ).rename_axis(["case", "method"])

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "seed": self.seed, "notes": self.notes, "records": self.records}

    @classmethod
    def load(cls, path: PathLike) -> "Benchmark":
        """Read a folder that `save` wrote, or its benchmark.json."""
        stored = read_json(Path(path, FILES[0]) if Path(path).is_dir() else path, "benchmark", FORMAT)
        if not {"records", "seed", "notes"} <= stored.keys():
            raise DataError(f"{path} is not a saved benchmark. Use one that save() wrote.")
        return cls(stored["records"], stored["seed"], stored["notes"])

    def save(self, folder: PathLike) -> None:
        """Write the records, the summary by case, and a Pareto plot of each case for TCE and for MAE."""
        from causalfair.report.benchmark_views import benchmark_figure

        record, table, tce, mae = (replacing(Path(folder, name)) for name in FILES)
        with record as record_path, table as table_path, tce as tce_path, mae as mae_path:
            record_path.write_text(to_json(self.to_dict(), indent=None), encoding="utf-8")
            write_table(self.summary(by_case=True).round(5).reset_index(), table_path)
            benchmark_figure(self, "tce").savefig(tce_path, dpi=130)
            benchmark_figure(self, "mae").savefig(mae_path, dpi=130)

    def plot(self, ax: "Axes | None" = None, *, figure: str = "mae", case: str | None = None) -> "Axes":
        """1-AUC against "mae" or "tce", with the Pareto front: for one case, or all the case studies."""
        from causalfair.report.benchmark_views import plot_benchmark

        return plot_benchmark(self, figure, case, ax)

    def _view(self) -> "View":
        from causalfair.report.benchmark_views import benchmark_view

        return benchmark_view(self)


def _pooled(part: pd.DataFrame) -> dict[str, float]:
    weights = part["test_rows"] / part["test_rows"].sum()
    shift = weights @ part["shift"]
    synthetic = part["case"].iloc[0] in CASES
    return {
        "sets": len(part),
        "abs_tce": part["tce"].abs().mean() if synthetic else abs(weights @ part["tce"]),
        "mae": part["mae"].mean(),
        "one_minus_auc": part["one_minus_auc"].mean(),
        "shift": shift,
        "spread": np.sqrt(weights @ (part["spread"] ** 2 + (part["shift"] - shift) ** 2)),
        "front": np.nan if part["method"].iloc[0] == ORACLE else part["on_front"].mean(),
    }
