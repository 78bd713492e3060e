"""Every form of a file gives the figures of the clean one."""

import json

import pytest

ROLES = ["--protected", "sex", "--target", "hired", "--favorable", "yes", "--confounders", "age"]


@pytest.fixture(scope="module")
def clean_figures():
    return {}


@pytest.mark.slow
def test_every_form_of_a_file_gives_the_same_audit(cli, file_form, clean_figures, tmp_path):
    def figures(*arguments):
        status, _, errors = cli("audit", *arguments, *ROLES, "--out", tmp_path / "out")
        assert status == 0, errors
        result = json.loads((tmp_path / "out" / "audit.json").read_text(encoding="utf-8"))
        return {key: result[key] for key in ("effects", "performance")}

    people, path, options = file_form
    if not clean_figures:
        people.to_csv(tmp_path / "reference.csv", index=False)
        clean_figures.update(figures(tmp_path / "reference.csv"))
    assert clean_figures["effects"]
    assert figures(path, *(["--names", ",".join(options["names"])] if options else [])) == clean_figures
