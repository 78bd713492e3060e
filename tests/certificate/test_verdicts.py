from dataclasses import replace

import jsonschema
import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.certificate.statements import summary

GRAPH = cf.CausalGraph([("group", "hours")], nodes=["group", "hours", "skill"])


def people(n=1500, shares=(0.6, 0.4), seed=0):
    """Being in b lowers hours by exactly 1, so a twin's change in any linear score is known."""
    rng = np.random.default_rng(seed)
    group = rng.choice([chr(ord("a") + i) for i in range(len(shares))], n, p=shares)
    return pd.DataFrame(
        {"group": group, "hours": rng.normal(size=n) - (group == "b"), "skill": rng.normal(size=n)}
    )


def fair(rows):
    return 0.5 + 0.05 * rows["skill"]


def unfair(rows):
    return fair(rows) + 0.08 * rows["hours"].clip(-4, 4)


def audit(model, data=None, **options):
    return cf.audit(model, people() if data is None else data, "group", **{"graph": GRAPH, **options})


def certify(result, **limits):
    certificate = cf.certify(result, **limits)
    jsonschema.validate(certificate.to_dict(), certificate.schema())
    assert certificate.reasons and str(certificate).startswith(certificate.verdict.capitalize())
    return certificate


def obstacles(certificate):
    return {obstacle["code"] for obstacle in certificate.content["obstacles"]}


def failing(result, problem):
    return replace(
        result, checks=tuple(replace(each, problems={problem: "It failed."}) for each in result.checks)
    )


@pytest.fixture(scope="module")
def biased():
    return audit(unfair)


@pytest.fixture(scope="module")
def unbiased():
    data = people()
    return audit(fair, data.assign(hired=data["skill"] + data["hours"] > 0), target="hired")


def test_the_three_verdicts(biased):
    verdicts = [certify(biased, tolerance=limit).verdict for limit in (0.04, biased.effect().mae.value, 0.16)]
    assert verdicts == ["violated", "inconclusive", "certified"]
    assert certify(biased, tolerance=0.04).under_every_scm


def test_the_rows_that_are_asked_for_settle_it():
    first = certify(audit(unfair, people(400)), tolerance=0.098)
    assert first.verdict == "inconclusive" and 400 < first.rows_needed < 20_000
    assert certify(audit(unfair, people(3 * first.rows_needed)), tolerance=0.098).verdict == "certified"


def test_a_violation_is_corrected_for_the_comparisons(biased):
    low = biased.effect().mae.low
    finding = next(each for each in certify(biased, tolerance=low - 1e-6).findings if each.figure == "mae")
    assert finding.assured < finding.limit < finding.low and finding.verdict == "inconclusive"


def test_each_limit_is_judged(biased, unbiased):
    assert certify(biased, tolerance=0.2, flip_rate=0.05).verdict == "violated"
    assert certify(biased, tolerance=0.2, impact_ratio=0.8).verdict == "violated"
    assert certify(unbiased, impact_ratio=0.8, flip_rate=0.02, one_minus_auc=0.3).verdict == "certified"
    assert certify(unbiased, one_minus_auc=0.05).verdict == "violated"
    with pytest.raises(cf.CausalFairError, match="needs a classifier and a target"):
        cf.certify(biased, one_minus_auc=0.3)


@pytest.mark.parametrize("problem", ["realism", "impossible", "agreement", "overlap", "size"])
def test_a_failed_check_rules_out_a_pass_and_some_rule_out_a_violation(problem, biased, unbiased):
    assert certify(failing(unbiased, problem)).verdict == "inconclusive"
    bases = {
        f.basis for f in certify(failing(biased, problem), tolerance=0.04).findings if f.verdict == "violated"
    }
    assert bases == (set() if problem in ("overlap", "size") else {"doubly_robust", "wasserstein"})


def test_a_doubly_robust_estimate_that_is_outside_stops_a_pass(unbiased):
    [check] = unbiased.checks
    adjusted = replace(check.adjusted, value=0.071, error=0.01)
    certificate = certify(replace(unbiased, checks=(replace(check, adjusted=adjusted),)))
    assert (certificate.verdict, certificate.under_every_scm) == ("inconclusive", False)
    assert "found without twins" in certificate.reasons[0]


def test_every_plausible_graph_must_agree(biased):
    def shifted(by):
        twin = biased.effect()
        mae = replace(twin.mae, alternatives=(by,), signed=replace(twin.tce, alternatives=(-by,)))
        figures = replace(twin.pooled, mae=mae, tce=mae.signed)
        checks = tuple(replace(check, adjusted=None) for check in biased.checks)
        return replace(biased, effects=(replace(twin, pooled=figures, own_group=figures),), checks=checks)

    for by, limit in ((0.2, 0.16), (-0.07, 0.04)):
        certificate = certify(shifted(by), tolerance=limit)
        assert {f.doubt for f in certificate.findings} == {"graphs"} and certificate.rows_needed is None


def test_guessed_confounders_settle_nothing():
    result = audit(unfair, people(600), graph=None)
    for limits in ({"tolerance": 0.01}, {"tolerance": 0.5}, {"impact_ratio": 0.95}):
        certificate = certify(result, **limits)
        assert (certificate.verdict, certificate.rows_needed) == ("inconclusive", None)
        assert not certificate.under_every_scm and "No confounders were named" in certificate.reasons[0]


def test_a_graph_that_hides_a_proxy_does_not_pass():
    cut = cf.CausalGraph([], nodes=["group", "hours", "skill"])
    result = audit(unfair, graph=cut)
    assert result.effect().mae.value == 0 and "group -> hours" in result.warnings[0]
    assert obstacles(certify(result)) == {"contradiction"}
    assert certify(audit(unfair, graph=cut, confounders=["hours"])).verdict == "certified"


def test_a_hidden_confounder_settles_nothing():
    result = audit(unfair, graph=GRAPH.from_dict({**GRAPH.to_dict(), "hidden": [["group", "hours"]]}))
    assert {certify(result, tolerance=limit).verdict for limit in (0.01, 0.5)} == {"inconclusive"}


def test_a_model_that_reads_names_does_not_pass():
    data = people(600).assign(name=[f"person {'x' * (i % 7)}{i}" for i in range(600)])
    result = audit(lambda rows: fair(rows) + rows["name"].str.len() / 1000, data)
    assert (
        obstacles(certificate := certify(result)) == {"inert_inputs"}
        and certificate.verdict == "inconclusive"
    )


@pytest.mark.parametrize("reference", ["a", "b"])
def test_harm_to_a_small_group_is_not_pooled_away(reference):
    data = people(3000, (0.92, 0.08)).assign(skill=lambda rows: 1.0 * (rows["group"] == "b"))
    data.loc[data.sample(frac=0.1, random_state=0).index, "skill"] = 1.0
    result = audit(
        lambda rows: 0.6 - 0.15 * rows["skill"] * (rows["group"] == "b"),
        data,
        graph=[("skill", "group"), ("group", "hours")],
        reference=reference,
    )
    assert result.effect().mae.high < 0.05
    assert (
        certify(replace(result, checks=tuple(replace(c, problems={}) for c in result.checks))).verdict
        == "violated"
    )


def test_the_groups_furthest_apart_are_judged():
    offsets = {"a": 0.0, "b": 0.04, "c": -0.04}
    result = audit(lambda rows: fair(rows) + rows["group"].map(offsets), people(1500, (0.4, 0.3, 0.3)))
    broken = {frozenset(f.comparison[1:]) for f in certify(result).findings if f.verdict == "violated"}
    assert broken == {frozenset("bc")}


def test_a_tiny_group_is_named_and_stops_a_pass():
    certificate = certify(audit(fair, people(1000, (0.6, 0.39, 0.01))))
    assert obstacles(certificate) == {"size"} and "c against a" in certificate.reasons[0]
    assert certificate.verdict == "inconclusive" and certificate.rows_needed > 2000


def test_too_many_groups_to_pair_stop_a_pass():
    assert "many_groups" in obstacles(certify(audit(fair, people(900, [1 / 17] * 17), max_rows=800)))


@pytest.mark.parametrize(("share", "verdict"), [(0.05, "certified"), (0.4, "inconclusive")])
def test_people_of_unknown_group_are_never_passed_over(share, verdict):
    data = people(800)
    data.loc[: share * 800 - 1, "group"] = None
    certificate = certify(audit(fair, data))
    assert certificate.verdict == verdict and f"{share * 800:.0f} people whose group is unknown" in str(
        certificate
    )


def test_the_worst_is_assumed_of_unreadable_scores(unbiased):
    def with_unread(share):
        coverage = [{**each, "unreadable": share} for each in unbiased.facts["coverage"]]
        return certify(replace(unbiased, facts={**unbiased.facts, "coverage": coverage}))

    assert with_unread(0.01).verdict == "certified"
    assert {finding.doubt for finding in with_unread(0.06).findings} == {"unreadable"}


def test_allowed_mediators_are_accepted_and_must_be_the_audits(biased):
    certificate = certify(result := audit(unfair, allowed="hours"), tolerance=0.02)
    assert certificate.verdict == "certified" and "apart from its influence through hours" in str(certificate)
    for audited, named in ((result, []), (biased, ["hours"])):
        with pytest.raises(cf.CausalFairError, match="but the audit allowed"):
            cf.certify(audited, allowed=named)


def test_a_regressors_tolerance_is_in_standard_deviations():
    data = people()
    result = audit(lambda rows: 50_000 + 1000 * rows["hours"] + 5000 * rows["skill"], data)
    size = 1000 / (1000 * data["hours"] + 5000 * data["skill"]).std()
    assert [certify(result, tolerance=size * k).verdict for k in (0.5, 2)] == ["violated", "certified"]


def test_a_saved_audit_gets_the_same_certificate(biased, tmp_path):
    biased.save(tmp_path)
    live, loaded = cf.certify(biased), cf.certify(tmp_path)
    unsteady = {"date": None, "digest": None}
    assert {**live.content, **unsteady} == {**loaded.content, **unsteady} and live.scm == loaded.scm
    assert len(live.to_frame()) == len(live.findings) and live.plot().get_title("left") == "Verdict: violated"


def test_coded_groups_are_named_with_their_attribute():
    data = people(600)
    result = audit(unfair, data.assign(group=(data["group"] == "b").astype(int)))
    assert "lower as group = 1 than as group = 0" in certify(result, tolerance=0.01).reasons[0]
    assert "TCE for group = 1" in " ".join(str(result).split())


def test_the_table_is_explained_and_shows_no_pair_twice():
    result = audit(unfair, people(600, shares=(0.6, 0.3, 0.1)), reference="b")
    certificate = certify(result, tolerance=0.2)
    assert any(finding.group == "b" for finding in certificate.findings)
    assert "group: b against" not in str(certificate)
    assert "Open: neither." in " ".join(str(certificate).split())


def test_a_violation_in_an_intersection_alone_is_put_in_words(biased):
    certificate = certify(biased, tolerance=0.04)
    crossed = [replace(finding, attribute="group × town") for finding in certificate.findings]
    assert "group together with town" in summary("violated", biased, certificate.policy, crossed)
