import json
import os
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

import causalfair as cf
from causalfair.auditing.fingerprints import digest
from causalfair.certificate import verifying

WORLD = cf.datasets.make_world("counts", 300)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    private = tmp_path_factory.mktemp("keys") / "auditor.key"
    return private, cf.generate_key(private)


@pytest.fixture(scope="module")
def certificate(keys):
    result = cf.audit(WORLD.score, WORLD.data, "attribute", "y", graph=WORLD.graph, draws=1)
    return cf.certify(result, tolerance=0.01, key=keys[0])


def check(certificate, data=WORLD.data, model=WORLD.score):
    return cf.verify(certificate, data=data, model=model)


def resealed(content):
    body = {name: part for name, part in content.items() if name not in ("digest", "signature")}
    return {**content, "digest": digest(body)}


def places(node):
    """Every container in JSON data, with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_a_saved_certificate_verifies_without_fitting(certificate, keys, tmp_path, monkeypatch):
    certificate.save(tmp_path)
    monkeypatch.delattr(cf.SCM, "fit")
    found = cf.verify(tmp_path, public_key=keys[1], data=WORLD.data, model=WORLD.score)
    assert found and set(found.statuses.values()) == {"passed"} and found.verdict == certificate.verdict
    assert cf.Certificate.load(tmp_path).to_dict() == certificate.to_dict()


def test_changing_any_field_fails(certificate, keys):
    content, key, tried = certificate.to_dict(), load_pem_public_key(keys[1].read_bytes()), 0
    for node, name in places(content):
        kept = node[name]
        if not isinstance(kept, dict | list):
            node[name] = np.nextafter(kept, 9e9) if isinstance(kept, float) else f"{kept}0"
            assert not cf.verify(content, public_key=key), name
            node[name], tried = kept, tried + 1
    assert tried > 500 and cf.verify(content, public_key=key)


def test_a_new_digest_does_not_get_past_the_signature(certificate, keys):
    changes = [{"date": "2001-01-01T00:00:00Z"}, {"summary": "Fair."}, {"note": ""}, {"signature": None}]
    signature = certificate.content["signature"]
    changes += [
        {"signature": signature | change} for change in ({"by": "x"}, {"value": signature["value"].upper()})
    ]
    for change in changes:
        assert (
            cf.verify(resealed(certificate.to_dict() | change), public_key=keys[1]).statuses["signature"]
            == "failed"
        )


def test_the_signature_is_plain_ed25519_over_the_documented_bytes(certificate, keys):
    content = certificate.to_dict()
    value = bytes.fromhex(content.pop("signature")["value"])
    message = json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    assert load_pem_public_key(keys[1].read_bytes()).verify(value, message) is None


def test_another_signer_fails(certificate, keys, tmp_path):
    cf.generate_key(tmp_path / "other")
    assert (
        "not signed by the key"
        in cf.verify(certificate.sign(tmp_path / "other"), public_key=keys[1]).problems[0]
    )


def test_layout_is_free_but_a_repeated_field_is_not(certificate, keys, tmp_path):
    path, text = tmp_path / "c.json", json.dumps(certificate.content, sort_keys=True, indent=7)
    path.write_text(text)
    assert cf.verify(path, public_key=keys[1])
    path.write_text('{"verdict": "certified",' + text[1:])
    with pytest.raises(cf.CausalFairError, match="gives a field twice"):
        cf.verify(path, public_key=keys[1])
    path.write_text(json.dumps(certificate.to_dict() | {"verdict": "certified"}))
    with pytest.raises(cf.CausalFairError, match="was changed"):
        cf.Certificate.load(path)


def test_nothing_to_check_against_is_not_a_pass(certificate):
    with pytest.raises(cf.CausalFairError, match="nothing to check it against"):
        cf.verify(certificate)


def test_a_verdict_or_a_figure_that_does_not_follow_is_named(certificate):
    forged = resealed(certificate.to_dict() | {"verdict": "certified"})
    assert "gives the verdict violated" in cf.verify(forged, data=WORLD.data).problems[0]
    content = certificate.to_dict()
    content["evidence"]["effects"][0]["evidence"]["pooled"]["flip_rate"]["value"] += 0.05
    [problem] = check(cf.Certificate(resealed(content), certificate.scm)).problems
    assert "pooled flip rate for B against A" in problem


def test_changed_data_are_named(certificate):
    cell = WORLD.data.copy()
    cell.loc[123, "x4"] += 1e-7
    assert check(certificate, cell).problems == ["Cells differ in 'x4'."]
    assert "299 rows" in check(certificate, WORLD.data[1:]).problems[0]
    assert "lack the column 'y'" in check(certificate, WORLD.data.drop(columns="y")).problems[0]
    assert "another order" in check(certificate, WORLD.data[::-1]).problems[0]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_same_table_in_another_format_verifies(certificate, suffix, tmp_path):
    cf.write_table(WORLD.data.iloc[:, ::-1], tmp_path / f"table.{suffix}")
    assert check(certificate, cf.read_table(tmp_path / f"table.{suffix}")).problems == []


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_point_mass_survives_a_file_that_cuts_its_digits(dtype, tmp_path):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=200)
    share = np.where(rng.random(200) < 0.5, 0.1, rng.random(200)) + 0.2 * group
    data = pd.DataFrame({"group": group, "share": share.astype(dtype)})

    def model(rows):
        return rows["share"].astype(float) / 2

    certificate = cf.certify(cf.audit(model, data, "group", graph=[("group", "share")], draws=1))
    data.to_csv(tmp_path / "table.csv", float_format="%.9g" if dtype == "float32" else "%.15g", index=False)
    assert check(certificate, pd.read_csv(tmp_path / "table.csv"), model).problems == []


def test_float32_noise_verifies(certificate):
    assert check(certificate, model=lambda rows: WORLD.score(rows).astype(np.float32)).problems == []


@pytest.mark.parametrize("whose", ["people in the data", "their twins", "their swaps"])
def test_one_changed_score_is_named(certificate, whose):
    person = WORLD.data.iloc[[7]]
    other = {"attribute": "A" if person["attribute"].item() == "B" else "B"}
    twin = cf.SCM.from_dict(certificate.scm).counterfactual(WORLD.data, other).iloc[[7]]
    row = {"people in the data": person, "their twins": twin, "their swaps": person.assign(**other)}[whose]

    def nudged(rows):
        hit = (rows[WORLD.features] == row[WORLD.features].iloc[0]).all(axis=1)
        return WORLD.score(rows) + 1.1e-6 * hit

    assert whose in check(certificate, model=nudged).problems[0]


def test_a_release_that_refits_otherwise_still_verifies(certificate, monkeypatch):
    refit = verifying.refit

    def shuffled(study, n_jobs):
        refits = refit(study, n_jobs)
        return replace(refits, replicates=refits.replicates[:0:-1])

    monkeypatch.setattr(verifying, "refit", shuffled)
    assert check(certificate).problems == []


def test_a_reversed_model_is_a_mismatch(certificate):
    assert check(certificate, model=lambda rows: 1 - WORLD.score(rows)).statuses["scores"] == "failed"


def test_another_scm_is_named(certificate):
    scm = deepcopy(certificate.scm) | {"seed": 1}
    assert check(cf.Certificate(certificate.content, scm)).statuses["scm"] == "failed"
    with pytest.raises(cf.CausalFairError, match="stored SCM"):
        check(cf.Certificate(certificate.content))


def test_a_reference_model_is_trained_again_and_its_training_rows_count():
    certificate = cf.certify(cf.audit(None, WORLD.data, "attribute", "y", confounders=[], max_rows=100))
    assert cf.verify(certificate, data=WORLD.data).statuses["figures"] == "passed"
    assert certificate.content["fingerprints"]["data"]["rows"] == 300


def test_an_audit_from_a_file_of_scores_verifies(tmp_path):
    path, plan = (
        tmp_path / "rows.csv",
        cf.plan_audit(WORLD.data, "attribute", "y", graph=WORLD.graph, max_rows=80),
    )
    plan.write_rows(path)
    pd.read_csv(path).assign(score=WORLD.score).to_csv(path, index=False)
    certificate = cf.certify(plan.finish(path))
    assert cf.verify(certificate, data=WORLD.data, scores=path).statuses["figures"] == "passed"
    assert check(certificate).statuses["scores"] == "passed"


@pytest.mark.skipif(os.name != "posix", reason="file modes")
def test_a_private_key_is_its_owners_alone_and_is_never_replaced(tmp_path):
    mask = os.umask(0)
    try:
        cf.generate_key(tmp_path / "key")
    finally:
        os.umask(mask)
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
    with pytest.raises(cf.CausalFairError, match="never overwritten"):
        cf.generate_key(tmp_path / "key")


def test_keys_of_the_wrong_kind_and_passphrases(certificate, keys, tmp_path, monkeypatch):
    with pytest.raises(cf.CausalFairError, match="not an Ed25519 private key"):
        certificate.sign(keys[1])
    with pytest.raises(cf.CausalFairError, match="not an Ed25519 public key"):
        cf.verify(certificate, public_key=keys[0])
    monkeypatch.setenv("CAUSALFAIR_KEY_PASSPHRASE", "open sesame")
    public = cf.generate_key(tmp_path / "locked")
    assert cf.verify(certificate.sign(tmp_path / "locked"), public_key=public)
    monkeypatch.delenv("CAUSALFAIR_KEY_PASSPHRASE")
    with pytest.raises(cf.CausalFairError, match="is encrypted"):
        certificate.sign(tmp_path / "locked")


def test_a_verification_is_also_a_table(certificate):
    found = cf.verify(certificate, data=WORLD.data)
    assert found.to_frame().set_index("check")["status"].to_dict() == found.statuses
