"""An audit gives the same result wherever its rows lie."""

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.auditing import overview, planning
from causalfair.data import parquet, sources
from causalfair.discovery import features
from causalfair.scm import fitting

ROLES = {"protected": "sex", "target": "hired", "confounders": ["age", "race"], "plausible_graphs": 1}


@pytest.fixture(autouse=True)
def every_step_samples(monkeypatch):
    for module, name, value in [
        (overview, "_MOST_ROWS", 400),
        (fitting, "MOST_ROWS", 800),
        (features, "_MOST_ENCODED_ROWS", 800),
        (planning, "_MAIN_TWINS", 1000),
        (sources, "_CHUNK_CELLS", 1),
        (parquet, "_PART_CELLS", 5000),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.fixture(scope="module")
def people(staff):
    """Only the last rows have a gap in `grade`, the job "pilot" and a third sex."""
    last = staff.index >= len(staff) - 2
    return staff.assign(
        sex=staff["sex"].mask(staff.index >= len(staff) - 40, "X"),
        job=np.where(last, "pilot", np.where(staff["hours"] > 42, "chef", "clerk")),
        grade=(staff["rating"] // 2).mask(last),
        person_id=np.arange(len(staff)) * 7,
    )


@pytest.fixture(scope="module")
def folder(people, tmp_path_factory):
    """Twelve files, of which all but the last store `grade` as integers."""
    folder = tmp_path_factory.mktemp("people")
    for number, rows in enumerate(np.array_split(np.arange(len(people)), 12)):
        part = people.iloc[rows]
        part = part if part["grade"].hasnans else part.astype({"grade": int})
        part.to_parquet(folder / f"part.{number}.parquet", row_group_size=100, index=False)
    return folder


@pytest.mark.parametrize("own_model", [True, False])
def test_streamed_parquet_gives_the_result_of_the_frame(people, folder, model, own_model):
    model = model if own_model else None
    in_memory, streamed = (cf.audit(model, data, **ROLES) for data in (people, folder))
    assert streamed.to_dict() == in_memory.to_dict()
    pd.testing.assert_frame_equal(streamed.people(), in_memory.people())
    assert cf.verify(cf.certify(in_memory), data=cf.read_table(folder, stream=True), model=model).ok


def test_sampling_loses_no_rare_value_and_keeps_the_truth(people, model):
    result = cf.audit(model, people, **ROLES, reference="M")
    assert result.scm.columns_["job"].levels[-1] == "pilot"
    assert result.to_dict()["rows"]["used"] == len(people)
    assert result.effect(group="X").rows["group"] == 40
    tce = result.effect(group="F").tce
    assert tce.low < -0.12 < tce.high
    seen = overview.overview(sources.as_rows(people), seed=0)
    assert len(seen) < 500
    assert seen["grade"].hasnans and "pilot" in set(seen["job"])
    assert seen["hours"].max() == people["hours"].max()


def test_the_graph_is_the_one_that_discover_finds(people, folder, model):
    graph = cf.discover(people, "sex", "hired", ["age", "race"])
    assert cf.audit(model, folder, **ROLES, max_rows=50).graph.to_dict() == graph.to_dict()


def test_commands_take_a_folder(people, folder, cli, tmp_path):
    roles = ["--protected", "sex", "--target", "hired", "--confounders", "age,race", "--max-rows", 300]
    assert cli("certify", folder, *roles, "--out", tmp_path / "out")[0] in (0, 1, 3)
    people.to_csv(tmp_path / "same.csv", index=False)
    people.assign(job=people["job"].replace("pilot", "chef")).to_parquet(tmp_path / "other.parquet")
    assert cli("verify", tmp_path / "out", "--data", tmp_path / "same.csv")[0] == 0
    status, out, _ = cli("verify", tmp_path / "out", "--data", tmp_path / "other.parquet")
    assert status == 1 and "Cells differ in 'job'" in out


def test_categories_that_the_fit_never_saw_get_real_twins(people, model):
    jobs = people["job"].mask(people.index < 30, "rare " + people.index.astype(str))
    data, asked = people.assign(job=jobs, job_code=jobs.str.upper()).drop(columns="person_id"), []

    def watched(rows):
        asked.append(rows)
        return model(rows)

    edges = [("sex", "hours"), ("hours", "rating"), ("sex", "rating"), ("hours", "job"), ("job", "job_code")]
    result = cf.audit(watched, data.drop(columns=["age", "race", "grade"]), "sex", "hired", graph=edges)
    assert set(result.scm.columns_["job"].levels) == set(jobs)
    twins = pd.concat(asked)
    assert set(twins["job"]) == set(jobs)
    assert (twins["job"].str.upper() == twins["job_code"]).all()
