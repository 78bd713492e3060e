"""An audit in sentences and small tables: the same in a terminal, a notebook and the report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from causalfair.auditing import AuditResult
from causalfair.certificate.statements import group_name
from causalfair.evaluation.effects import METHOD_NAMES, Comparison, Effect, Figures
from causalfair.evaluation.estimates import Estimate
from causalfair.evaluation.intervals import Interval
from causalfair.report.views import View, unit_format

FIGURE_NAMES = {"tce": "TCE", "mae": "MAE", "flip_rate": "Flip rate"}
KEY = (
    "A swap changes the attribute alone; a twin also changes what follows from it. TCE: the mean change in "
    "score from the reference to the group, so negative is against the group. MAE: the mean size of that "
    "change. Flip rate: the share of decisions that differ. Impossible: changed rows that could not be real. "
    "Brackets are 95% intervals."
)
#: The parts of a split that a table or a plot shows.
MOST_PARTS = 12
_MOST_CARRIERS = 4


def audit_view(result: AuditResult) -> View:
    parts: list[str | pd.DataFrame] = [f"Warning: {warning}" for warning in result.warnings]
    parts += [subject(result), types_sentence({c["column"]: c["type"] for c in result.facts["columns"]})]
    for roles in result.facts["roles"]:
        effects = [effect for effect in result.effects if effect.attribute == roles["attribute"]]
        parts += [f"{roles['attribute']}, against {roles['reference']}:", effects_table(result, effects)]
        parts += [*findings(result, roles["attribute"]), roles_sentence(roles)]
    return View([*parts, checks_sentence(result), *graph_sentences(result), *result.facts["notes"], KEY])


def subject(result: AuditResult) -> str:
    """What was audited, on which rows, and how well it predicts."""
    model, rows, outcome = (result.facts[name] for name in ("model", "rows", "outcome"))
    what = model["description"]
    if model["reference_model"]:
        what = "a reference model, trained here because none was given"
    sentence = f"Audited {what}, on {rows_phrase(rows)}."
    if outcome["task"] == "regression":
        sentence += f" The score is its prediction, with a standard deviation of {outcome['unit']:.4g}."
    elif outcome["target"]:
        sentence += f" The favourable outcome is {outcome['target']} = {outcome['favorable']}."
    sentence += f" A favourable decision is {result.group_rates.rule}."
    for name, figure in result.performance.items():
        sentence += f" RMSE: {figure:{score_format(result)}}." if name == "rmse" else f" 1-AUC: {figure}."
    return sentence


def rows_phrase(rows: Mapping[str, Any]) -> str:
    aside = "; ".join(f"{count:,} {reason}" for reason, count in rows["set_aside"].items())
    return f"{rows['used']:,} of the {rows['read']:,} rows read" + (f" (set aside: {aside})" if aside else "")


def types_sentence(types: Mapping[str, str]) -> str:
    kinds = (
        f"{kind.capitalize()}: {', '.join(name for name in types if types[name] == kind)}."
        for kind in dict.fromkeys(types.values())
    )
    return " ".join(["Column types, which types= (--type) changes.", *kinds])


def comparison_label(comparison: Comparison) -> str:
    """The groups of an intersection need no attribute before them."""
    attribute, group, reference = comparison
    return f"{attribute}: " * (" × " not in str(attribute)) + f"{group} against {reference}"


def doubted(result: AuditResult) -> set[Comparison]:
    """The comparisons whose twins failed a check."""
    return {check.comparison for check in result.checks if not check.trusted}


def score_format(result: AuditResult) -> str:
    return unit_format(result.facts["outcome"]["unit"])


def effects_table(result: AuditResult, effects: Sequence[Effect], *, own_group: bool = False) -> pd.DataFrame:
    rows, failed = [], doubted(result)
    for effect in effects:
        method = METHOD_NAMES[effect.method]
        if effect.method == "scm" and effect.comparison in failed:
            method += " (not trusted)"
        figures = _cells(effect.own_group if own_group else effect.pooled, score_format(result))
        row = {"Group": str(effect.group), "People": f"{effect.rows['group']:,}", "Method": method, **figures}
        rows.append(row if own_group else {**row, "Impossible": f"{effect.impossible:.1%}"})
    return pd.DataFrame(rows)


def _cells(figures: Figures, spec: str) -> dict[str, str]:
    def cell(estimate: Estimate, spec: str) -> str:
        return "not identified" if math.isnan(estimate.value) else format(estimate, spec)

    return {
        FIGURE_NAMES[name]: cell(each, ".1%" if name == "flip_rate" else spec)
        for name, each in figures.items()
    }


def findings(result: AuditResult, attribute: str) -> list[str]:
    """For one attribute: the groups furthest apart, and what carries its largest effect."""
    spec, sentences = score_format(result), []
    for effect in result.furthest_apart:
        if effect.attribute == attribute and not math.isnan(effect.mae.value):
            pair = " against ".join(group_name(attribute, each) for each in (effect.group, effect.reference))
            doubt = " (not trusted)" * (effect.comparison in doubted(result))
            sentences.append(
                f"Furthest apart: {pair}{doubt}, with TCE {effect.tce:{spec}} and MAE {effect.mae:{spec}}."
            )
    if split := main_split(result, attribute):
        carriers = [
            f"{name} {share.value:+z{spec}}"
            for name, share in split_parts(split)[:_MOST_CARRIERS]
            if share.value
        ]
        if not split["mediators"] and (rest := split["tce"]["value"] - split["direct"]["value"]):
            carriers.append(f"the mediators together {rest:+z{spec}}")  # a frugal audit does not part them
        if carriers:
            group = group_name(attribute, split["group"])
            sentences.append(f"The largest parts of the TCE for {group}: {', '.join(carriers)}.")
        if split["allowed"]:
            sentences.append(
                f"Allowed mediators carry a further {Interval.read(split['allowed']):{spec}}, for a total of "
                f"{Interval.read(split['total']):{spec}}."
            )
    return [" ".join(sentences)] if sentences else []


def main_split(result: AuditResult, attribute: str) -> Mapping[str, Any] | None:
    """The split of the attribute's surest effect."""
    splits = [split for split in result.facts["splits"] if split["attribute"] == attribute]
    bounds = [Interval.read(split["tce"]) for split in splits]
    return (
        splits[max(range(len(splits)), key=lambda i: max(bounds[i].low, -bounds[i].high))] if splits else None
    )


def split_parts(split: Mapping[str, Any]) -> list[tuple[str, Interval]]:
    """The direct part and the mediators' shares, the largest first."""
    parts = [("direct", Interval.read(split["direct"]))]
    parts += [(" and ".join(share["columns"]), Interval.read(share)) for share in split["mediators"]]
    return sorted(parts, key=lambda part: -abs(part[1].value))


def roles_sentence(roles: Mapping[str, Any]) -> str:
    sentence = f"Free to move: {_names(roles['moved'])}. Held fixed: {_names(roles['held_fixed'])}."
    if roles["allowed"]:
        sentence += f" Allowed, with every path through them: {_names(roles['allowed'])}."
    return sentence


def _names(names: Sequence[str], most: int = 30) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest or "nothing"


def checks_sentence(result: AuditResult) -> str:
    failed = sum(not check.trusted for check in result.checks)
    if failed:
        return f"Twin checks: {failed} of {len(result.checks)} comparisons failed; see the warnings."
    if len(result.checks) > 1:
        return f"Twin checks: passed, for each of {len(result.checks)} comparisons."
    check, details = result.checks[0], []
    if not math.isnan(check.realism.value):
        details.append(
            f"A classifier tells twins from real people with AUC {check.realism.value:.3f} (0.5 is perfect)."
        )
    if check.adjusted:
        tce, allowed = check.adjusted.interval(), any(roles["allowed"] for roles in result.facts["roles"])
        also = " and counts the allowed mediators too" * allowed
        details.append(f"The doubly robust TCE, which needs no twins{also}, is {tce:{score_format(result)}}.")
        if tce.low > 0 or tce.high < 0:
            details.append(
                f"To explain that away, a hidden confounder would have to account for "
                f"{check.adjusted.robustness:.0%} of what is left of both the attribute and the score."
            )
    return " ".join(["Twin checks: passed.", *details])


def checks_table(result: AuditResult) -> pd.DataFrame:
    spec = score_format(result)
    return pd.DataFrame(
        {
            "Comparison": comparison_label(check.comparison),
            "Result": "passed" if check.trusted else f"failed: {', '.join(check.problems)}",
            "Realism AUC": format(check.realism),
            "Twins' TCE": "undefined" if math.isnan(check.twins_tce) else f"{check.twins_tce:z{spec}}",
            "Doubly robust TCE": format(check.adjusted.interval(), spec) if check.adjusted else "undefined",
            "No counterpart": f"{check.overlap.share:.1%}" if check.overlap else "undefined",
            "Hidden confounder needed": f"{check.adjusted.robustness:.0%}" if check.adjusted else "undefined",
        }
        for check in result.checks
    )


def graph_sentences(result: AuditResult) -> list[str]:
    """How far the answer hangs on edges and roles that the data leave open."""
    spec, sentences = score_format(result), []
    too_small = {c.comparison for c in result.checks if "size" in c.problems}
    effects = [e for e in result.effects if e.mae.alternatives and not math.isnan(e.mae.value)]
    if effects := [e for e in effects if e.comparison not in too_small]:
        effect = max(effects, key=lambda each: max(map(abs, each.mae.alternatives)))
        spans, shifts = effect.to_dict()["over_graphs"], [abs(shift) for shift in effect.mae.alternatives]
        tce, mae = (" to ".join(format(end, "z" + spec) for end in spans[name]) for name in ("tce", "mae"))
        group = group_name(effect.attribute, effect.group)
        sentence = f"Over {len(shifts) + 1} plausible graphs, {group} has TCE {tce} and MAE {mae}."
        # The order of the columns that are held fixed moves nothing.
        moved = {name for roles in result.facts["roles"] for name in roles["moved"]}
        turned = result.facts["graphs"][shifts.index(max(shifts))]["reversed"]
        if edges := [edge for edge in turned if moved.intersection(edge)]:
            sentence += (
                f" The graph that differs most reverses {_names([f'{a} → {b}' for a, b in edges], 4)}."
            )
        sentences.append(sentence)
    if roles := result.facts["if_confounders"]:
        outcomes = (
            f"{role['column']}, {role['tce']['value']:z{spec}}"
            if role["tce"]
            else f"{role['column']}, not identified"
            for role in roles
        )
        sentences.append(
            f"The TCE for {roles[0]['group']} if a mediator were a confounder: {'; '.join(outcomes)}."
        )
    return [" ".join(sentences)] if sentences else []
