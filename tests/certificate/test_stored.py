"""Files of format 1, as the first release wrote them. Never make them again: users hold such files."""

from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd

import causalfair as cf

STORED = Path(__file__).with_name("format_1")


def model(rows):
    return 1 / (1 + np.exp(1 - rows["skill"] - 0.3 * rows["visits"] - (rows["job"] == "chef")))


def test_a_stored_certificate_verifies_in_full():
    data = pd.read_csv(STORED / "people.csv")
    found = cf.verify(STORED, public_key=STORED / "auditor.pub", data=data, model=model)
    assert found.problems == [] and set(found.statuses.values()) == {"passed"}
    jsonschema.validate(cf.Certificate.load(STORED).to_dict(), cf.Certificate.schema())


def test_a_stored_audit_is_certified_and_reported(tmp_path):
    certificate = cf.certify(STORED, tolerance=0.02)
    certificate.save(tmp_path)
    assert certificate.verdict == cf.Certificate.load(STORED).verdict == "violated"
    assert "Violated" in (tmp_path / "report.html").read_text(encoding="utf-8")
