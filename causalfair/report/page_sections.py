"""The sections that every report has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from causalfair.auditing import AuditResult
from causalfair.certificate import statements
from causalfair.certificate.document import Certificate
from causalfair.certificate.policy import Policy
from causalfair.evaluation.effects import Effect
from causalfair.evaluation.intervals import Interval
from causalfair.evaluation.rate_table import RateTable
from causalfair.evaluation.twin_checks import FEWEST_PEOPLE, MOST_REALISM_AUC
from causalfair.report import audit_views, certificate_views, effect_plots
from causalfair.report.audit_views import MOST_PARTS, score_format
from causalfair.report.graph import graph_picture
from causalfair.report.page_blocks import (
    Block,
    Part,
    Section,
    bullets,
    heading,
    note,
    picture,
    section,
    terms,
)
from causalfair.report.rate_plots import plot_rates
from causalfair.report.rate_views import rates_view
from causalfair.report.style import page_axes, shortened

_MOST_DRAWN_GROUPS = 16
_LONGEST_LABEL = 32
_MOST_FINDINGS = 24


def against_policy(certificate: Certificate) -> Section:
    findings = certificate_views.gravest(certificate.findings)
    parts: list[Part] = [certificate_views.policy_sentence(certificate)]
    if len(verdicts := certificate.content["verdicts"]) > 1:
        parts.append(pd.DataFrame({"Attribute": list(verdicts), "Result": list(verdicts.values())}))
    if len(findings) > _MOST_FINDINGS:  # one line for each comparison; certificate.json has them all
        worst = {each.comparison if each.attribute else each.figure: each for each in _by_gravity(findings)}
        findings = [each for each in findings if each in worst.values()]
        parts.append("Each comparison is shown by its gravest figure.")
    return section(
        "policy",
        "The figures against the policy",
        [
            *parts,
            certificate_views.findings_table(findings),
            note(certificate_views.findings_key(certificate)),
        ],
    )


def _by_gravity(findings: Sequence[Any]) -> list[Any]:
    return sorted(
        findings, key=lambda finding: (finding.gravity[0], finding.basis == "twins", finding.gravity)
    )


def swap_against_twin(result: AuditResult) -> Section:
    parts: list[Part] = [
        "A swap changes the protected attribute and nothing else, so it misses whatever reaches the model "
        "through other features. A twin is the same person had the attribute been different, with the "
        "features that follow from it changed too."
    ]
    for roles in result.facts["roles"]:
        name = roles["attribute"]
        effects = [effect for effect in result.effects if effect.attribute == name]
        twins = [effect for effect in effects if effect.method == "scm"]
        parts += [heading(f"{name}, against {roles['reference']}"), _effects_picture(result, effects)]
        parts += [audit_views.effects_table(result, effects)]
        parts += ["Pooling can hide harm to a small group. Among each group's own people, the twins give:"]
        parts += [audit_views.effects_table(result, twins, own_group=True).drop(columns="Method")]
        parts += _furthest_apart(result, name)
        if len(twins) == 1 and not math.isnan(twins[0].mae.value):
            swap = result.effect(attribute=name, method="swap")
            drawn = effect_plots.plot_changes(twins[0], swap, page_axes(7.5, 2.9))
            parts.append(picture(drawn, f"How the change in score is spread over people, for {name}."))
    return section("effects", "Swap against twin", [*parts, note(audit_views.KEY.partition(". ")[2])])


def _effects_picture(result: AuditResult, effects: list[Effect]) -> Block:
    twins = [effect for effect in effects if effect.method == "scm"]
    largest = sorted(twins, key=lambda effect: -effect.rows["group"])[:_MOST_DRAWN_GROUPS]
    groups = [effect.group for effect in largest]
    shown = replace(result, effects=tuple(effect for effect in effects if effect.group in groups))
    width, height = effect_plots.effects_size(shown)
    ax = effect_plots.plot_effects(shown, "tce", page_axes(width, height - 0.3))
    ax.set_yticks(
        ax.get_yticks(),
        [shortened(each.group, _LONGEST_LABEL) for each in twins if each.group in groups],
    )
    part = f", for the {len(largest)} largest groups" if len(largest) < len(twins) else ""
    return picture(ax, f"The total causal effect of {twins[0].attribute}, by swap and by twin{part}.")


def _furthest_apart(result: AuditResult, attribute: str) -> list[str]:
    spec = score_format(result)
    return [
        f"The groups furthest apart are {effect.group} and {effect.reference}, with TCE {effect.tce:{spec}} "
        f"and MAE {effect.mae:{spec}}."
        for effect in result.furthest_apart
        if effect.attribute == attribute and not math.isnan(effect.mae.value)
    ]


def carriers(result: AuditResult) -> Section:
    parts: list[Part] = []
    for roles in result.facts["roles"]:
        if split := audit_views.main_split(result, roles["attribute"]):
            drawn = effect_plots.plot_split(split, page_axes(*effect_plots.split_size(split)))
            parts += [heading(f"{split['attribute']}: {split['group']} against {split['reference']}")]
            parts += [picture(drawn, "The total causal effect and its parts."), _split_table(result, split)]
            if roles["moved"] and not split["mediators"]:
                parts += [
                    "The rest runs through other features. To save calls to the model, it was not split."
                ]
        if roles["allowed_paths"] and roles["attribute"] in result.facts["settings"]["protected"]:
            parts += [f"These paths from {roles['attribute']} are accepted, and left out of the figures:"]
            parts += [bullets([" → ".join(path) for path in roles["allowed_paths"]])]
    opening = (
        "The total effect is the direct part, which a swap sees, plus a share for each feature that the "
        "attribute changes. Where features interact, the shares are Shapley's."
    )
    if not result.facts["splits"]:
        opening = "The effect is not identified, so it cannot be split among the features."
    return section("features", "The features that carry the effect", [opening, *parts])


def _split_table(result: AuditResult, split: Mapping[str, Any]) -> pd.DataFrame:
    spec = score_format(result)
    changed = {" and ".join(each["columns"]): f"{each['changed']:.0%}" for each in split["mediators"]}
    parts = audit_views.split_parts(split)
    rows = [(name, format(share, spec), changed.get(name, "")) for name, share in parts[:MOST_PARTS]]
    if rest := parts[MOST_PARTS:]:
        rows.append((f"{len(rest)} others", f"{sum(share.value for _, share in rest):z{spec}}", ""))
    totals = {"tce": "whole TCE", "allowed": "through allowed mediators", "total": "with allowed mediators"}
    rows += [
        (label, format(Interval.read(split[key]), spec), "") for key, label in totals.items() if split[key]
    ]
    return pd.DataFrame(rows, columns=["Part", "Mean change in score", "Twins with another value"])


def graph(result: AuditResult) -> Section:
    settings = result.facts["settings"]
    target = settings["target"] if settings["target"] in result.graph else None
    drawn = graph_picture(
        result.graph, protected=settings["protected"], target=target, allowed=settings["allowed"]
    )
    origin = "The graph was given, and not learned from the data."
    if result.graph.discovered:
        origin = (
            "The graph was discovered from the data. The drawing shows its well-supported edges; twins also "
            "allow for the weaker ones."
        )
    roles = [each for each in result.facts["roles"] if each["attribute"] in settings["protected"]]
    return section(
        "graph",
        "The causal graph",
        [
            origin,
            picture(drawn, "Arrows run from causes to their effects."),
            terms({each["attribute"]: audit_views.roles_sentence(each) for each in roles}),
            *audit_views.graph_sentences(result),
        ],
    )


def group_tables(result: AuditResult) -> Section:
    rates = result.group_rates
    parts: list[Part] = [
        "These are the model's decisions on real people, with no causal assumption. Selected means "
        f"{rates.rule}. An impact ratio is a group's selection rate over the top group's; the four-fifths "
        "rule flags one under 0.8. The p-value is that of Fisher's exact test against the top group."
    ]
    for table in rates.tables:
        alone = replace(rates, tables=(table,))
        parts.append(heading(table.attribute))
        if 2 < len(table.groups) <= _MOST_DRAWN_GROUPS:
            drawn = plot_rates(alone, ax=page_axes(7.5, 1.3 + 0.25 * len(table.groups)))
            parts.append(picture(drawn, f"Impact ratios by {table.attribute}."))
        shown = rates_view(alone).parts[1:]
        parts += [part for part in shown if not isinstance(part, str)] + _confusion(table)
        parts += [note(part) for part in shown if isinstance(part, str)]
    return section("groups", "Group tables", parts)


def _confusion(table: RateTable) -> list[Part]:
    counts = [table.confusion(group) for group in table.groups]
    rows = [
        [str(group), *(f"{count:,}" for count in cells.values())]
        for group, cells in zip(table.groups, counts, strict=True)
    ]
    if not any(any(cells.values()) for cells in counts):
        return []
    headings = [f"{name.replace('_', ' ')}s" for name in counts[0]]
    return [pd.DataFrame(rows, columns=[f"by {table.attribute}", *headings])]


def twin_checks(result: AuditResult) -> Section:
    failed = sum(not check.trusted for check in result.checks)
    opening = (
        f"{failed} of the {len(result.checks)} comparisons failed a check."
        if failed
        else "Every check passed."
    )
    explained = {
        "Realism AUC": f"How well a classifier tells twins from real people. 0.5 is perfect; surely over "
        f"{MOST_REALISM_AUC} fails.",
        "Doubly robust TCE": "A second estimate that needs no twins. The two must agree.",
        "No counterpart": "The people with nobody like them, on the confounders, in the other group.",
        "Hidden confounder needed": "The share of what is left of both the attribute and the score that an "
        "unrecorded cause would have to account for, to explain the effect away.",
    }
    return section(
        "checks",
        "Twin checks",
        [
            f"Twins cannot be observed, so they are tested where data can test them. Each group also needs "
            f"{FEWEST_PEOPLE} people. {opening}",
            audit_views.checks_table(result),
            *([bullets(result.warnings)] if result.warnings else []),
            terms(explained),
        ],
    )


def assumptions(result: AuditResult, certificate: Certificate | None) -> Section:
    if certificate:
        lines = certificate.content["assumptions"]
    else:
        lines = statements.assumptions(result, Policy().allowing(result.facts["settings"]["allowed"]))
    return section("assumptions", "Assumptions and limits", [bullets(lines)])


def data_and_columns(result: AuditResult) -> Section:
    def share(column: Mapping[str, Any], name: str) -> str:
        return "" if column.get(name) is None else f"{column[name]:z.2f}"

    columns = pd.DataFrame(
        {
            "Column": column["column"],
            "Type": column["type"],
            "Mechanism": _mechanism(result, column),
            "Reads": column["parents"],
            "Explained": share(column, "explained"),
            "Mismatch": share(column, "mismatch"),
        }
        for column in result.facts["columns"]
    )
    notes = result.facts["notes"]
    return section(
        "data",
        "Data and mechanisms",
        [
            audit_views.subject(result),
            *([bullets(notes)] if notes else []),
            columns,
            note(
                "Explained: the share of a column's variation that its causes give. Mismatch: the distance, "
                "from 0 to 1, between its real distribution and the fitted one; about 0.03 is chance."
            ),
        ],
    )


def _mechanism(result: AuditResult, column: Mapping[str, Any]) -> str:
    settings = result.facts["settings"]
    roles = {settings["target"]: "the outcome", **dict.fromkeys(settings["protected"], "set by the audit")}
    return column["mechanism"] if column["parents"] else roles.get(column["column"], column["mechanism"])


def record(result: AuditResult, certificate: Certificate | None) -> Section:
    prints, seed = result.facts["fingerprints"], result.facts["settings"]["random_state"]
    hashes = {"Data": prints["data"]["sha256"], "Scores": prints["scores"]["sha256"], "SCM": prints["scm"]}
    if not certificate:
        made = (
            f"Made by causalfair {result.version} with the seed {seed}. The fingerprints are SHA-256 hashes."
        )
        return section("record", "Record", [made, terms(hashes, verbatim=True)])
    content, signature = certificate.content, certificate.content["signature"]
    versions = ", ".join(f"{name} {version}" for name, version in content["versions"].items())
    hashes |= {
        "Certificate": content["digest"],
        "Signing key": signature["key"] if signature else "not signed",
    }
    command = (
        "causalfair verify certificate.json" + " --public-key KEY.pub" * bool(signature) + " --data DATA"
    )
    return section(
        "record",
        "Record",
        [
            f"Issued {content['date']} with the seed {seed}, by {versions}. The fingerprints are SHA-256 "
            "hashes.",
            terms(hashes, verbatim=True),
            "This page is a view of certificate.json, and is not itself signed. To check the certificate, "
            "run:",
            Block("command", command + " --model MODEL" * (not result.facts["model"]["reference_model"])),
        ],
    )
