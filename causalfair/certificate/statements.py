"""A verdict's reasons and assumptions, in plain words."""

import math
from collections.abc import Iterator, Sequence

from causalfair.auditing import AuditResult
from causalfair.certificate.findings import CERTIFIED, INCONCLUSIVE, VIOLATED, Finding
from causalfair.certificate.obstacles import Obstacle
from causalfair.certificate.policy import Policy
from causalfair.errors import listed
from causalfair.evaluation.effects import Effect

FIGURE_NAMES = {
    "mae": "counterfactual MAE",
    "tce": "total causal effect",
    "flip_rate": "flip rate",
    "impact_ratio": "lowest impact ratio",
    "one_minus_auc": "1-AUC",
}
NOT_LEGAL = (
    "This states what was measured, on which data and under which assumptions. It does not show compliance "
    "with any law."
)
NOT_COVERED = "The figures do not cover"
_MOST_REASONS = 2


def summary(verdict: str, result: AuditResult, policy: Policy, findings: Sequence[Finding]) -> str:
    """The verdict in one sentence."""
    model = "the reference model" if result.facts["model"]["reference_model"] else "the model"
    changing = f"changing a person's {' or '.join(result.facts['settings']['protected'])}"
    apart = f", apart from its influence through {' and '.join(policy.allowed)}," if policy.allowed else ""
    if verdict == CERTIFIED:
        return f"For every group, {changing}{apart} moves {model}'s score no more than the policy allows."
    if verdict == INCONCLUSIVE:
        return f"This audit cannot tell whether {model} meets the policy."
    broken = [finding for finding in findings if finding.verdict == VIOLATED]
    if names := [name for name in dict.fromkeys(finding.attribute for finding in broken) if name]:
        names = [name for name in names if " × " not in name] or names
        changing = f"Changing a person's {' or '.join(names).replace(' × ', ' together with ')}"
        return f"{changing}{apart} moves {model}'s score more than the policy allows."
    return f"The {FIGURE_NAMES[broken[0].figure]} of {model} is outside the policy's limit."


def reasons(verdict: str, findings: Sequence[Finding], obstacles: Sequence[Obstacle]) -> list[str]:
    """The gravest first."""
    ranked = sorted(findings, key=lambda finding: finding.gravity, reverse=True)
    if verdict == CERTIFIED:
        nearest = {finding.figure: finding for finding in reversed(ranked)}
        return [f"At worst, {_figure(nearest[name])}." for name in FIGURE_NAMES if name in nearest]
    blocked = {obstacle.code for obstacle in obstacles}
    broken = [finding for finding in ranked if finding.verdict == VIOLATED]
    doubts = [finding for finding in ranked if finding.doubt and finding.doubt not in blocked]
    hindrances = [obstacle.sentence for obstacle in obstacles]
    if verdict == INCONCLUSIVE:
        figures = [*map(_violation, _one_each(broken)), *map(_doubt, _one_each(doubts))]
        return _cut(hindrances, "obstacle") + _cut(figures, "comparison")
    # The twins' figure is the fuller one, where they can be trusted.
    told = _one_each(sorted(broken, key=lambda finding: finding.basis != "twins"))
    lines = _cut([*map(_violation, told)], "comparison")
    if sure := [finding for finding in broken if finding.holds_without_twins]:
        lines.append(
            f"The violation holds under every SCM with these confounders: without using twins, the "
            f"{FIGURE_NAMES[sure[0].figure]} for {pair_name(sure[0])} is at least "
            f"{_assured(sure[0])} in size."
        )
    return lines + _cut(hindrances, "obstacle")


def rows_needed(verdict: str, findings: Sequence[Finding], rows: int) -> int | None:
    """About how many rows like these would settle an open verdict, if more rows are all that it takes."""
    doubts = [finding for finding in findings if finding.verdict == INCONCLUSIVE]
    if verdict != INCONCLUSIVE or not doubts or any(finding.doubt == "confounders" for finding in doubts):
        return None
    # One violation settles it, whereas a pass takes every figure.
    to_fail = [f.growth for f in doubts if f.doubt == "chance" and f.looks_outside and f.growth]
    to_pass = [finding.growth or math.inf for finding in doubts]
    if math.isinf(growth := min(to_fail) if to_fail else max(to_pass)):
        return None
    needed = rows * max(growth, 1.1)
    step = 10 ** max(math.floor(math.log10(needed)) - 1, 0)
    return math.ceil(needed / step) * step


def assumptions(result: AuditResult, policy: Policy) -> list[str]:
    """What the verdict rests on, and whom it leaves out."""
    return [*_causal_assumptions(result, policy), *_scope(result), NOT_LEGAL]


def group_name(attribute: str | None, group: object) -> str:
    """A group as a sentence can hold it: a code such as 0 or True says nothing by itself."""
    return group if isinstance(group, str) and not group.isdigit() else f"{attribute} = {group}"


def pair_name(finding: Finding | Effect, joint: str = "against") -> str:
    group, reference = _pair(finding)
    return f"{group} {joint} {reference}" + f" ({finding.attribute})" * (group == finding.group)


def _pair(finding: Finding | Effect) -> tuple[str, str]:
    return group_name(finding.attribute, finding.group), group_name(finding.attribute, finding.reference)


def number_format(finding: Finding) -> str:
    """As fine as the limit calls for."""
    if finding.figure == "flip_rate":
        return ".1%"
    if finding.figure in ("impact_ratio", "one_minus_auc"):
        return ".3f"
    return f",.{max(0, 1 - math.floor(math.log10(finding.limit) + 1e-9))}f"


def estimate_text(finding: Finding) -> str:
    if finding.basis == "wasserstein":
        return f"at least {_assured(finding)}"
    return format(finding.interval, number_format(finding))


def _number(finding: Finding, number: float) -> str:
    return format(number, "z" + number_format(finding))


def _assured(finding: Finding) -> str:
    """The bound that decides, with another digit if it would read as the limit itself."""
    text = _number(finding, finding.assured)
    if text != _number(finding, finding.limit):
        return text
    return f"{finding.assured:,.{len(text.partition('.')[2]) + 1}f}"


def _subject(finding: Finding) -> str:
    name = FIGURE_NAMES[finding.figure]
    if finding.attribute is None:
        return f"the {name}"
    own = dict(zip(("own_group", "own_reference"), _pair(finding), strict=True))
    among = f", among {own[finding.over]} alone," if finding.over in own else ""
    return f"the {name} for {pair_name(finding)}{among}"


def _figure(finding: Finding) -> str:
    limit, estimate = _number(finding, finding.limit), estimate_text(finding)
    source = ", found without twins," if finding.basis in ("doubly_robust", "wasserstein") else ""
    return f"{_subject(finding)}{source} is {estimate}; the limit is {limit}"


def _violation(finding: Finding) -> str:
    opening = "" if finding.basis == "wasserstein" else _in_plain_words(finding)
    return f"{opening} {_sentence(_figure(finding))}".strip()


def _in_plain_words(finding: Finding) -> str:
    size, way = _number(finding, abs(finding.value)), "lower" if finding.value < 0 else "higher"
    group, reference = _pair(finding)
    between = f"between being {group} and being {reference}"
    own = {"own_group": group, "own_reference": reference}.get(finding.over)
    opening = "On average" if own is None else f"On average over the group {own}"
    people = "people" if own is None else f"the group {own}"
    return {
        "tce": f"{opening}, a person scores {size} {way} as {group} than as {reference}.",
        "mae": f"{opening}, a person's score moves by {size} {between}.",
        "flip_rate": f"For {size} of {people}, the decision differs {between}.",
    }.get(finding.figure, "")


def _doubt(finding: Finding) -> str:
    if finding.doubt == "unidentified":
        return _sentence(f"{_subject(finding)} is undefined on these data")
    why = {
        "graphs": "Which side it falls on depends on edges that the data leave open. Give the graph.",
        "unreadable": "The interval assumes the worst of the people whose scores could not be read.",
    }
    chance = (
        "Chance could put it on either side." if finding.growth else "It is too near the limit to settle."
    )
    return f"{_sentence(_figure(finding))} {why.get(finding.doubt or '', chance)}"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _one_each(findings: Sequence[Finding]) -> list[Finding]:
    """The first finding of each comparison, and of each figure that concerns everyone."""
    firsts: dict[object, Finding] = {}
    for finding in findings:
        pair = (finding.attribute, frozenset((finding.group, finding.reference)))
        firsts.setdefault(finding.figure if finding.attribute is None else pair, finding)
    return list(firsts.values())


def _cut(sentences: list[str], noun: str) -> list[str]:
    if len(sentences) <= _MOST_REASONS + 1:
        return sentences
    return [
        *sentences[:_MOST_REASONS],
        f"There are {len(sentences) - _MOST_REASONS} more such {noun}s.",
    ]


def _causal_assumptions(result: AuditResult, policy: Policy) -> Iterator[str]:
    facts = result.facts
    for roles in facts["roles"][: len(facts["settings"]["protected"])]:
        name, held = roles["attribute"], roles["held_fixed"]
        if held:
            yield (
                f"{name} cannot change {listed(held, 40)}, and no cause that it shares with the model's "
                "inputs is missing from that list."
            )
        else:
            yield f"{name} shares no cause with the model's inputs."
    if not result.graph.discovered:
        yield "The causal graph that was given is right."
    else:
        others = len(facts["graphs"])
        yield "The causal graph was discovered from the data. " + (
            f"The figures were also computed under {others} other plausible graph{'s' * (others > 1)}."
            if others
            else "No other graph was tried."
        )
    yield (
        "A twin keeps the person's rank in each ordered column, and their Gumbel noise in each unordered "
        "one. Data cannot test this. The MAE and the flip rate rest on it; the total causal effect "
        + ("does too, since mediators are allowed." if policy.allowed else "does not.")
    )
    if policy.allowed:
        yield f"Influence through {listed(policy.allowed, 40)} is accepted, and was not judged."


def _scope(result: AuditResult) -> Iterator[str]:
    facts = result.facts
    if facts["model"]["reference_model"]:
        yield "No model was given. This is about a reference model trained on these data, and no other."
    if facts["model"]["labels_only"]:
        yield "The model gave decisions and no scores, so the figures are about decisions."
    for name, count in facts["rows"]["unknown_group"].items():
        if count:
            yield f"{NOT_COVERED} the {count:,} people whose {name} is unknown."
    if unread := max(each["unreadable"] for each in facts["coverage"]):
        yield f"Up to {unread:.1%} of a group had an unreadable score. A verdict assumes the worst of them."
    if len(facts["settings"]["protected"]) > 1 and not facts["settings"]["intersections"]:
        yield "The attributes were judged one by one, and not in combination."
    for name, points in facts["settings"]["compare"].items():
        yield f"Of {name}, only the values {listed(points)} were compared."
    yield (
        f"The {facts['rows']['used']:,} people audited are independent, and like those whom the model will "
        "score. The limits are on each group's average, so one person's score may change by more."
    )
