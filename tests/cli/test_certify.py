import json

import pytest

import causalfair as cf

WORLD = cf.datasets.make_world("linear", 400)
ROLES = ("--protected", "attribute", "--target", "y", "--confounders", "")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WORLD.data.to_csv("people.csv", index=False)
    return tmp_path


def test_from_a_table_to_a_verified_certificate(cli, folder):
    (folder / "proxy_model.py").write_text("def score(rows):\n    return 1 / (1 + 2.0 ** -rows['x1'])\n")
    (folder / "policy.toml").write_text("tolerance = 0.01\n")
    model = ("--model", "proxy_model:score")
    assert cli("keygen", "auditor.key")[0] == 0
    options = ("--policy", "policy.toml", "--key", "auditor.key", "--out", "out", "--include", "proxies")
    status, out, _ = cli(
        "certify", "people.csv", "--protected", "attribute", "--confounders", "", *model, *options
    )
    assert status == 1 and out.startswith("Violated")
    assert "What the features give away" in (folder / "out/report.html").read_text(encoding="utf-8")

    WORLD.data.to_parquet("people.parquet")
    status, out, _ = cli(
        "verify", "out", "--public-key", "auditor.key.pub", "--data", "people.parquet", *model
    )
    assert status == 0 and out.startswith("Verified.")
    assert "not checked: data, scores, figures" in cli("verify", "out", "--public-key", "auditor.key.pub")[1]
    assert cli("verify", "out")[0] == 2
    path = folder / "out/certificate.json"
    path.write_bytes(path.read_bytes().replace(b'"violated"', b'"certified"', 1))
    assert cli("verify", path, "--public-key", "auditor.key.pub")[0] == 1


def test_a_saved_audit_is_a_gate_with_three_statuses(cli):
    result = cf.audit(WORLD.score, WORLD.data, "attribute", graph=WORLD.graph)
    result.save("audit")
    limits = (0.9, 0.01, result.effect().mae.value)
    assert [cli("certify", "audit", "--tolerance", limit)[0] for limit in limits] == [0, 1, 3]
    status, _, error = cli("certify", "audit/audit.json", "--confounders", "x1")
    assert status == 2 and "--confounders has no effect" in error


def test_the_data_certificate(cli, folder):
    status, out, _ = cli("certify", "people.csv", *ROLES[:4], "--data-only", "--out", "out")
    assert status == 1 and out.startswith("Violated")
    assert json.loads((folder / "out/data_certificate.json").read_bytes())["verdict"] == "violated"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--key", "none.key"], "Cannot read the key"),
        (["--tolerance", "-1"], "above 0"),
        (["--include", "ranknig", "--out", "out"], "Did you mean 'ranking'"),
        (["--include", "ranking"], "--out DIR"),
        (["--data-only", "--tolerance", "0.1"], "has no effect"),
        (["--least-rate", "0.1"], "--data-only"),
    ],
)
def test_bad_options_are_refused_before_the_audit(cli, options, message, monkeypatch):
    monkeypatch.delattr("causalfair.auditing.audit")
    status, _, error = cli("certify", "people.csv", *ROLES, *options)
    assert status == 2 and message in error


def test_a_certificate_replaces_neither_its_audit_nor_another_kind_of_file(cli, folder):
    cf.audit(WORLD.score, WORLD.data, "attribute", graph=WORLD.graph).save("audit")
    for kept in (folder / "audit/audit.json", folder / "people.csv"):
        before = kept.read_bytes()
        assert cli("certify", "audit", "--out", kept)[0] == 2
        assert kept.read_bytes() == before


@pytest.mark.parametrize("command", ["audit", "certify"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--model", "math:exp", "--budget", 900, "--include", "ranking", "--out", "out"],
            "the whole --budget",
        ),
        (["--model", "math:exp", "--scores", "rows.csv"], "only one of --model and --scores"),
        (["--score-column", "p"], "--score-column has no effect"),
        (["--task", "regression"], "--task has no effect"),
        (["--out", "people.csv/out"], "inside the input"),
    ],
)
def test_audit_and_certify_refuse_alike(cli, command, options, message):
    status, _, error = cli(command, "people.csv", *ROLES, *options)
    assert status == 2 and message in error


@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", "out", "--drop", "x1"],
        ["twins", "people.csv", *ROLES, "--swap", "--draws", 3],
        ["audit", "people.csv", *ROLES, "--write-rows", "rows.csv", "--people", "changes.csv"],
    ],
)
def test_an_idle_option_is_refused(cli, arguments):
    status, _, error = cli(*arguments)
    assert status == 2 and f"{arguments[-2]} has no effect" in error
