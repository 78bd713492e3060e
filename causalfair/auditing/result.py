"""What an audit found."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causalfair import __version__
from causalfair.auditing.fingerprints import digest
from causalfair.auditing.people import Persons
from causalfair.errors import DataError, listed, suggest
from causalfair.evaluation.effects import Effect
from causalfair.evaluation.group_rates import GroupRates
from causalfair.evaluation.performance import Performance
from causalfair.evaluation.twin_checks import TwinCheck
from causalfair.files import PathLike, read_json, to_json, write_texts
from causalfair.graph import CausalGraph
from causalfair.scm import SCM
from causalfair.scm.model import FORMAT as SCM_FORMAT
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FORMAT = 1
AUDIT_FILE, SCM_FILE, REPORT_FILE = FILES = ("audit.json", "scm.json", "report.html")
_TYPED = ("format", "version", "performance", "effects", "furthest_apart", "checks", "group_rates", "graph")


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult(Shown):
    """The figures of an audit, with what they rest on. Printing it gives a summary.

    Attributes
    ----------
    effects
        One for each attribute, group and method ("scm" or "swap").
    furthest_apart
        For an attribute of more than two groups, the twins' effect between the two that differ most.
    checks
        For each comparison, whether its twins can be trusted.
    facts
        The rest of `to_dict()`: "rows", "warnings", "notes", "roles", "splits" and so on.
    scm
        The fitted SCM; None if the audit was loaded from a file with no scm.json beside it.
    """

    effects: tuple[Effect, ...]
    furthest_apart: tuple[Effect, ...]
    checks: tuple[TwinCheck, ...]
    performance: Mapping[str, Performance]
    group_rates: GroupRates
    graph: CausalGraph
    facts: Mapping[str, Any]
    scm: SCM | None = None
    persons: Mapping[str, Persons] = field(default_factory=dict)
    version: str = __version__

    @property
    def trusted(self) -> bool:
        """Whether every comparison's twins passed their checks."""
        return all(check.trusted for check in self.checks)

    @property
    def warnings(self) -> list[str]:
        return list(self.facts["warnings"])

    def effect(self, group: Any = None, *, attribute: str | None = None, method: str = "scm") -> Effect:
        """The effect for one group. With a single comparison, nothing needs to be named."""
        found: Iterable[Effect] = self.effects
        method = "scm" if method == "twin" else method  # as the tables print it
        for name, wanted in (("method", method), ("attribute", attribute), ("group", group)):
            choices = list(dict.fromkeys(getattr(effect, name) for effect in found))
            if wanted is not None and wanted not in choices:
                raise DataError(
                    f"This audit has no effect for the {name} {wanted!r}. {suggest(wanted, choices)}"
                )
            found = [effect for effect in found if wanted is None or getattr(effect, name) == wanted]
        first, *rest = found
        if rest:
            groups = dict.fromkeys(effect.group for effect in found)
            wanted = f"one of the groups {listed(groups)}" if len(groups) > 1 else "the attribute too"
            raise DataError(f"This audit has several comparisons. Name {wanted}, as in to_frame().")
        return first

    def to_frame(self) -> pd.DataFrame:
        """A row for each effect, with each figure's bounds."""
        rows = []
        for effect in self.effects:
            row = {name: getattr(effect, name) for name in ("attribute", "group", "reference", "method")}
            for name, estimate in effect.pooled.items():
                row |= estimate.interval().columns(name)
            rows.append({**row, "impossible": effect.impossible})
        return pd.DataFrame(rows)

    def people(self, attribute: str | None = None) -> pd.DataFrame:
        """Each person's score, their swap's and their twins', under the index of the data.

        Members of a group are put into the reference, and members of the reference into each other group.
        `change` is the twins' mean score less the person's.
        """
        return self._persons(attribute).changes()

    def most_affected(self, n: int = 10, attribute: str | None = None) -> pd.DataFrame:
        """The people whose score changes most, each above their most typical twin."""
        if n < 1:
            raise DataError(f"n must be at least 1, not {n}.")
        return self._persons(attribute).most_affected(n)

    def to_dict(self) -> dict[str, Any]:
        """Everything but people's rows and the SCM, as JSON can hold it."""
        return {
            "format": FORMAT,
            "version": self.version,
            "performance": {name: figure.to_dict() for name, figure in self.performance.items()},
            **deepcopy(dict(self.facts)),
            "effects": [effect.to_dict() for effect in self.effects],
            "furthest_apart": [effect.to_dict() for effect in self.furthest_apart],
            "checks": [check.to_dict() for check in self.checks],
            "group_rates": self.group_rates.to_dict(),
            "graph": self.graph.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], scm: SCM | None = None) -> "AuditResult":
        try:
            return cls(
                effects=tuple(map(Effect.from_dict, stored["effects"])),
                furthest_apart=tuple(map(Effect.from_dict, stored["furthest_apart"])),
                checks=tuple(map(TwinCheck.from_dict, stored["checks"])),
                performance={
                    name: Performance.from_dict(name, part) for name, part in stored["performance"].items()
                },
                group_rates=GroupRates.from_dict(stored["group_rates"]),
                graph=CausalGraph.from_dict(stored["graph"]),
                facts={name: part for name, part in stored.items() if name not in _TYPED},
                scm=scm,
                version=stored["version"],
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise DataError(f"This is not a saved audit ({error!r}). Use one that save() wrote.") from error

    def save(self, folder: PathLike, **sections: Any) -> None:
        """Write audit.json, scm.json and report.html, all or none. They hold no person's row.

        The report gains a section for each of `ranking`, `proxies`, `data_certificate` and `alternatives`:
        what `rank_features`, `scan_proxies`, `certify_data` and `mitigate` return.
        """
        from causalfair.report.page import audit_page

        texts = {AUDIT_FILE: to_json(self.to_dict()), REPORT_FILE: audit_page(self, **sections)}
        if self.scm is not None:
            texts[SCM_FILE] = to_json(self.scm.to_dict(), indent=None)
        write_texts({Path(folder, name): text for name, text in texts.items()})

    @classmethod
    def load(cls, path: PathLike) -> "AuditResult":
        """Read a folder that `save` wrote, or its audit.json."""
        path = Path(path, AUDIT_FILE) if Path(path).is_dir() else Path(path)
        stored, beside = read_json(path, "audit", FORMAT), path.with_name(SCM_FILE)
        result = cls.from_dict(stored)
        if not beside.exists():
            return result
        return replace(result, scm=SCM.from_dict(read_scm(beside, result)))

    def plot(self, ax: "Axes | None" = None, *, figure: str = "tce") -> "Axes":
        """Swap against twin for every comparison: "tce", "mae" or "flip_rate", with intervals."""
        from causalfair.report.effect_plots import plot_effects

        return plot_effects(self, figure, ax)

    def plot_changes(
        self, ax: "Axes | None" = None, *, group: Any = None, attribute: str | None = None
    ) -> "Axes":
        """How the change in score is spread over people, by swap and by twin. Default: the largest MAE."""
        from causalfair.report.effect_plots import plot_changes

        twin = self._named_or_largest(group, attribute)
        return plot_changes(twin, self.effect(twin.group, attribute=twin.attribute, method="swap"), ax)

    def plot_split(
        self, ax: "Axes | None" = None, *, group: Any = None, attribute: str | None = None
    ) -> "Axes":
        """The TCE split into its direct part and each mediator's share. Default: the largest MAE."""
        from causalfair.report.effect_plots import plot_split

        twin = self._named_or_largest(group, attribute)
        return plot_split(self.split(twin.group, attribute=twin.attribute), ax)

    def split(self, group: Any = None, *, attribute: str | None = None) -> dict[str, Any]:
        """The TCE as "direct" plus the shares of the "mediators"; beside them, what "allowed" ones carry."""
        effect = self.effect(group, attribute=attribute)
        for split in self.facts["splits"]:
            if (split["attribute"], split["group"]) == (effect.attribute, effect.group):
                return deepcopy(split)
        raise DataError("Only an identified effect of a single attribute is split into parts.")

    def _named_or_largest(self, group: Any, attribute: str | None) -> Effect:
        """A plot names its own comparison, so it can choose one: by the MAE's lower bound."""
        named = self.facts["settings"]["protected"] if attribute is None else [attribute]
        found = [effect for effect in self.effects if effect.method == "scm" and effect.attribute in named]
        if group is not None or not found:
            return self.effect(group, attribute=attribute)
        return max(
            found, key=lambda effect: np.nan_to_num([effect.mae.low, effect.mae.value], nan=-1).tolist()
        )

    def _view(self) -> "View":
        from causalfair.report.audit_views import audit_view

        return audit_view(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "persons": {}}  # people's rows stay in memory

    def _persons(self, attribute: str | None) -> Persons:
        if not self.persons:
            raise DataError("A saved audit holds no person's rows. Run the audit again to see people.")
        if attribute is not None and attribute not in self.persons:
            raise DataError(f"{attribute!r} was not audited. {suggest(attribute, self.persons)}")
        return self.persons[attribute or next(iter(self.persons))]


def read_scm(path: Path, result: AuditResult) -> dict[str, Any]:
    """A stored SCM, which must be the one that this audit used."""
    stored = read_json(path, "SCM", SCM_FORMAT)
    if digest(stored) != result.facts.get("fingerprints", {}).get("scm"):
        raise DataError(
            f"{path} belongs to another audit, or was changed. Put the right one back, or move it away."
        )
    return stored
