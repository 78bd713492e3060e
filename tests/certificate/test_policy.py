import pytest

import causalfair as cf


def test_options_are_laid_over_a_file(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text('tolerance = 0.02\nmae = false\nimpact_ratio = 0.8\nallowed = ["hours"]\n')
    policy = cf.Policy.of(path, flip_rate=0.1, confidence=0.99, tce=None)
    assert policy.limits == {"tce": 0.02, "flip_rate": 0.1, "impact_ratio": 0.8}
    assert (policy.confidence, policy.allowed) == (0.99, ("hours",))
    assert cf.Policy(**policy.to_dict()) == policy


def test_a_written_policy_that_names_no_mediator_allows_none():
    assert cf.Policy.of(tolerance=0.1).allowing(["hours"]).allowed == ("hours",)
    with pytest.raises(cf.CausalFairError, match="allows no mediator, but the audit allowed 'hours'"):
        cf.Policy.of({"tolerance": 0.1}).allowing(["hours"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tolerence = 0.05", "Did you mean 'tolerance'"),
        ("tolerance = '5%'", "must be a number"),
        ("tolerance = nan", "must be a number"),
        ("tolerance = true", "must be a number"),
        ("tolerance = 0", "above 0"),
        ("impact_ratio = 80", "between 0 and 1"),
        ("confidence = 95", "under 1"),
        ("tolerance = false", "needs a limit"),
        ("# nothing", "is empty"),
        ("allowed = 3", "names of columns"),
        ("tolerance: 0.05", "is not TOML"),
    ],
)
def test_a_wrong_policy_is_refused(text, message, tmp_path):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(cf.CausalFairError, match=message):
        cf.Policy.of(tmp_path / "policy.toml")
