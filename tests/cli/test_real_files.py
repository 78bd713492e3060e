"""Files as their publishers saved them go through `causalfair audit`."""

import json

import pytest

ADULT = (
    "age,workclass,fnlwgt,education,education-num,marital-status,occupation,relationship,race,sex,"
    "capital-gain,capital-loss,hours-per-week,native-country,income"
)
GERMAN = (
    "checking,duration,history,purpose,amount,savings,employment,rate,status_sex,debtors,residence,property,"
    "age,plans,housing,credits,job,dependents,telephone,foreign,risk"
)
HEART = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"


def heavy(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def audit(cli, path, options, out):
    status, printed, errors = cli("audit", path, *options.split(), "--out", out)
    assert status == 0, errors
    return json.loads((out / "audit.json").read_text(encoding="utf-8")), printed + errors


@pytest.mark.parametrize(
    ("file", "rows", "options"),
    [
        ("ricci/ricci.csv", 118, "--protected Race --target Combine"),
        (
            "heart/processed.cleveland.data",
            303,
            f"--names {HEART} --protected sex --target num --favorable 0",
        ),
        heavy("student/student-mat.csv", 395, "--protected sex --target G3"),
        heavy("student/student-por.csv", 649, "--protected sex --target G3"),
        heavy(
            "german/german.data", 1000, f"--names {GERMAN} --protected status_sex --target risk --favorable 1"
        ),
        heavy(
            "adult/adult.data.gz", 32_561, f"--names {ADULT} --protected sex --target income --favorable >50K"
        ),
        heavy(
            "adult/adult.test.gz",
            16_281,
            f"--names {ADULT} --protected sex --target income --favorable >50K.",
        ),
        heavy("bank/bank.csv.gz", 4521, "--protected marital --target y --favorable yes"),
        heavy("bank/bank-full.csv.gz", 45_211, "--protected marital --target y --favorable yes"),
        heavy("law_school/law_data.csv.gz", 21_791, "--protected race --target first_pf --favorable 1"),
    ],
    ids=lambda value: value if "/" in str(value) else "",
)
def test_a_published_file_is_audited(cli, shared_data, tmp_path, file, rows, options):
    result, _ = audit(cli, shared_data / file, options, tmp_path)
    assert result["rows"]["read"] == rows
    assert {effect["method"] for effect in result["effects"]} == {"scm", "swap"}
    for effect in result["effects"]:
        assert abs(effect["tce"]["value"]) <= effect["mae"]["value"] + 1e-9


def test_berkeleys_counts_show_simpsons_paradox(cli, shared_data, tmp_path):
    options = "--counts Freq --protected Gender --target Admit --favorable Admitted"
    result, _ = audit(cli, shared_data / "berkeley/berkeley.csv", options, tmp_path)
    tce = {effect["method"]: effect["tce"]["value"] for effect in result["effects"]}
    assert result["rows"]["read"] == 4526
    assert tce["scm"] == pytest.approx(0.3035 - 0.4452, abs=0.04)  # the published gap, through departments
    assert tce["swap"] > -0.01  # within departments, women did no worse


@pytest.mark.slow
def test_compas_is_audited_and_its_leak_is_named(cli, shared_data, tmp_path):
    options = "--protected race --target two_year_recid --favorable 0"
    result, printed = audit(cli, shared_data / "compas/compas-scores-two-years.csv.gz", options, tmp_path)
    assert result["rows"]["read"] == 7214
    assert any("'is_recid'" in warning and "can all but be read" in warning for warning in result["warnings"])
    assert "'is_recid'" in printed
