"""What a repair changed."""

import pandas as pd

from causalfair.data.columns import differs
from causalfair.errors import listed
from causalfair.interventions.repair import Repair
from causalfair.names import as_names
from causalfair.report.views import View


def repair_view(repair: Repair, before: pd.DataFrame, after: pd.DataFrame) -> View:
    columns, protected = repair.columns_, as_names(repair.protected)
    rows = [
        (name, f"{differs(columns[name].encode(before[name]), columns[name].encode(after[name])).mean():.1%}")
        for name in repair.repaired_
    ]
    parts: list[str | pd.DataFrame] = [
        f"{repair.method.capitalize()} repair against {' and '.join(protected)}, amount {repair.amount:g}.",
        pd.DataFrame(rows, columns=["column", "rows changed"]),
    ]
    if kept := [name for name in before if name not in (*repair.repaired_, *protected)]:
        parts.append(f"Left as they are, and so may still tell the groups apart: {listed(kept, 40)}.")
    if repair.method != "joint":
        parts.append(
            "Each column was repaired alone, so their combinations may still tell, or be impossible."
        )
    return View([*parts, f"Train on this table without {listed(protected)}."])
