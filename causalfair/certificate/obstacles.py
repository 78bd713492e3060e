"""What stands in the way of a verdict, whatever the figures are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

from causalfair.auditing import AuditResult
from causalfair.auditing.blind_spots import contradiction_sentence
from causalfair.errors import listed
from causalfair.evaluation.effects import Comparison
from causalfair.evaluation.twin_checks import FEWEST_PEOPLE

_TWINS = ("twins",)
_ALL_CAUSAL = ("twins", "doubly_robust", "wasserstein")
#: The checks that fault the twins alone. An audit drops the doubly robust TCE where it is not identified.
_OF_TWINS_ALONE = ("realism", "impossible", "agreement", "unidentified")
MOST_UNKNOWN = 0.2


@dataclass(frozen=True)
class Obstacle:
    """It rules out a pass, and also a violation on any basis that it `spoils`.

    It concerns the named `attributes`, or all; and of those one `pair` of groups, or all. `growth` times the
    rows would remove it.
    """

    code: str
    sentence: str
    attributes: Sequence[str] = ()
    pair: tuple[Any, ...] = ()
    spoils: tuple[str, ...] = ()
    growth: float | None = None

    def concerns(self, comparison: Comparison) -> bool:
        named = not self.attributes or comparison[0] in self.attributes
        return named and self.pair in ((), comparison[1:])


def obstacles_to(result: AuditResult) -> list[Obstacle]:
    """The gravest first."""
    return [*_unstated(result), *_failed_checks(result), *_left_out(result)]


def _unstated(result: AuditResult) -> Iterator[Obstacle]:
    if result.facts["assumed_confounders"] is not None:
        yield Obstacle(
            "confounders",
            "No confounders were named, and data cannot tell them from mediators. Name the columns that the "
            "attribute cannot change (confounders=, --confounders), or give a graph.",
            spoils=_ALL_CAUSAL,
        )
    for found in result.facts["contradictions"]:
        crossed = (roles["attribute"] for roles in result.facts["roles"])
        names = [name for name in crossed if found["attribute"] in (name, *name.split(" × "))]
        yield Obstacle("contradiction", contradiction_sentence(found), names, spoils=_ALL_CAUSAL)
    if inert := result.facts["model"]["inert_inputs"]:
        yield Obstacle(
            "inert_inputs",
            f"The model reads {listed(inert)}, which twins hold fixed although names, free text and dates "
            "can stand in for a protected attribute. Leave them out of the model, or make features of them.",
        )


def _failed_checks(result: AuditResult) -> Iterator[Obstacle]:
    counts = {
        (table.attribute, group): table.count(group)[1]
        for table in result.group_rates.tables
        for group in table.groups
    }
    for check in result.checks:
        pair = f"{check.attribute}, {check.group} against {check.reference}"
        smallest = min(counts[check.attribute, group] for group in (check.group, check.reference))
        # With too few people the other checks fail by chance, and say nothing more.
        problems = {"size": check.problems["size"]} if "size" in check.problems else check.problems
        for code, sentence in problems.items():
            spoils = _TWINS if code in _OF_TWINS_ALONE else _ALL_CAUSAL
            growth = FEWEST_PEOPLE / max(smallest, 1) if code == "size" else None
            yield Obstacle(
                code, f"{pair}: {sentence}", [check.attribute], (check.group, check.reference), spoils, growth
            )


def _left_out(result: AuditResult) -> Iterator[Obstacle]:
    rows, settings = result.facts["rows"], result.facts["settings"]
    searched = {effect.attribute for effect in result.furthest_apart}
    for roles in result.facts["roles"]:
        name, known = roles["attribute"], sum(group["rows"] for group in roles["groups"])
        unknown = rows["unknown_group"].get(name, 0)
        if (share := unknown / (unknown + known)) > MOST_UNKNOWN:
            yield Obstacle(
                "unknown_group",
                f"{name} is unknown for {share:.0%} of the people, who may be treated unlike the rest. Find "
                "it out, or give them a group of their own.",
                (name,),
            )
        if len(roles["groups"]) > 2 and name not in searched:
            yield Obstacle(
                "many_groups",
                f"{name} has {len(roles['groups'])} groups, too many to compare each with every other. Merge "
                "some, or audit the attributes one at a time.",
                (name,),
            )
    attributes = len(settings["protected"])
    wanted = attributes + settings["intersections"] * (comb(attributes, 2) + (attributes > 2))
    if len(result.facts["roles"]) < wanted:
        yield Obstacle(
            "many_groups",
            "An intersection of the attributes had too many groups to be audited. Merge some, or audit "
            "the attributes one at a time.",
        )
