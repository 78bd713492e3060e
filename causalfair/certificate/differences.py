"""Naming what differs between a certificate and what was computed again."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalfair.auditing import AuditResult
from causalfair.auditing.fingerprints import column_matches, matches
from causalfair.certificate.document import Certificate
from causalfair.certificate.findings import Finding
from causalfair.certificate.statements import FIGURE_NAMES, pair_name
from causalfair.data.sources import Rows
from causalfair.errors import listed
from causalfair.evaluation.effects import METHOD_NAMES
from causalfair.evaluation.intervals import Interval

_SCORES = {
    "people": "the people in the data",
    "twins": "their twins",
    "swaps": "their swaps",
    "others": "the rows behind the intervals and the mediators' shares",
}
#: A figure and how far noise can move it.
_Figure = tuple[Interval, float]


def in_data(stored: Mapping[str, Any], data: Rows) -> Iterator[str]:
    columns = {column["name"]: column for column in stored["columns"]}
    if missing := [name for name in columns if name not in data.columns]:
        yield f"The data lack the column {listed(missing)}."
    if extra := [name for name in data.columns if name not in columns]:
        yield (
            f"The certified data had no column {listed(extra)}. If the audit left it out, do so too (--drop)."
        )
    if len(data) != stored["rows"]:
        yield f"The data have {len(data):,} rows, and the certified data had {stored['rows']:,}."
        return
    shared = [name for name in columns if name in data.columns]
    same = data.map_columns(partial(_is_same, columns), shared, "Comparing columns")
    if changed := [name for name in shared if not same[name]]:
        hint = " The rows may be in another order." if len(changed) > max(len(columns) / 2, 1) else ""
        yield f"Cells differ in {listed(changed)}.{hint}"


def _is_same(stored: Mapping[str, Any], values: pd.Series) -> bool:
    return column_matches(stored[str(values.name)], values)


def in_scores(stored: Mapping[str, Any], scores: Mapping[str, np.ndarray]) -> Iterator[str]:
    if changed := [_SCORES[name] for name, each in scores.items() if not matches(stored[name], each)]:
        yield f"The model gives other scores to {'; to '.join(changed)}."


def in_figures(certificate: Certificate, result: AuditResult, judged: Mapping[str, Any]) -> Iterator[str]:
    """`judged` is what `judge` makes of the new `result`."""
    if judged["verdict"] != certificate.verdict:
        yield f"The verdict is {judged['verdict']} now, and {certificate.verdict} in the certificate."
    then = _figures(certificate.audit, list(certificate.findings))
    now = _figures(result, [*map(Finding.from_dict, judged["findings"])])
    for name, (stated, noise) in then.items():
        if name not in now:
            yield f"{name} is in the certificate, but was not found again."
        elif not _agree(stated, now[name][0], noise):
            yield f"{name} is {now[name][0]:.6g} now, and {stated:.6g} in the certificate."
    if lacking := [name for name in now if name not in then]:
        yield f"{lacking[0]} is not in the certificate."


def _figures(result: AuditResult, findings: list[Finding]) -> dict[str, _Figure]:
    """Every figure by its name. Noise in a score at the threshold can turn a decision, or break a tie."""
    facts, figures = result.facts, {}
    in_scores = 2 * facts["fingerprints"]["scores"]["resolution"] + 1e-6 * facts["outcome"]["unit"]
    for effect in result.effects:
        who = (
            f"{effect.group} against {effect.reference} ({effect.attribute}) by {METHOD_NAMES[effect.method]}"
        )
        for over, each in (("pooled", effect.pooled), ("own group", effect.own_group)):
            for name, estimate in each.items():
                noise = 2 / max(estimate.people, 1) if name == "flip_rate" else in_scores
                figures[f"The {over} {FIGURE_NAMES[name]} for {who}"] = estimate.interval(), noise
    for name, figure in result.performance.items():
        noise = in_scores if name == "rmse" else 1 / max(figure.rows, 1)
        figures[f"The {FIGURE_NAMES.get(name, 'RMSE')}"] = figure, noise
    for table in result.group_rates.tables:
        for group in table.groups:
            noise = 2 / max(table.count(group)[1], 1)
            figures[f"The selection rate of {group} ({table.attribute})"] = table.rate(group), noise
    # Of two pairs that tie for furthest apart, noise chooses; so those are left to the verdict.
    usual = {effect.comparison for effect in result.effects}
    for finding in findings:
        if finding.figure in ("mae", "tce") and finding.basis == "twins" and finding.comparison in usual:
            name = (
                f"The finding on the {FIGURE_NAMES[finding.figure]} for {pair_name(finding)}, {finding.over},"
            )
            figures[name] = finding.interval, in_scores
    return figures


def _agree(stated: Interval, found: Interval, noise: float) -> bool:
    """Values must be equal. Bounds get slack: they come from refits, which a later release may improve."""
    if math.isnan(stated.value) or math.isnan(found.value):
        return math.isnan(stated.value) and math.isnan(found.value)
    slack = noise + (found.high - found.low) / 4
    bounds = ((stated.low, found.low), (stated.high, found.high))
    return abs(stated.value - found.value) <= noise and all(a == b or abs(a - b) <= slack for a, b in bounds)
