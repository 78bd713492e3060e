"""Audits on a real cluster of worker processes, on this machine's loopback."""

import os
import signal
import threading
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import causalfair as cf

pytestmark = pytest.mark.slow
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

ROLES = {"protected": "sex", "target": "hired", "confounders": ["age", "race"], "plausible_graphs": 1}


@pytest.fixture(scope="module")
def client():
    shape = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    shape["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**shape) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def people(staff):
    """More rows than any step samples. Only the last has the job "pilot"."""
    many = pd.concat([staff] * 40, ignore_index=True)
    many["hours"] += np.random.default_rng(0).normal(0, 0.1, len(many))
    job = np.where(many.index == len(many) - 1, "pilot", np.where(many["age"] > 40, "chef", "clerk"))
    return many.assign(job=job)


@pytest.fixture(scope="module")
def score():
    """Defined here, so that it travels whole: the workers cannot import this file."""
    return lambda rows: 0.5 - 0.05 * (rows["sex"] == "F").astype(float) + 0.01 * (rows["hours"] - 42)


@pytest.fixture(scope="module")
def alone(people, score):
    return cf.audit(score, people, **ROLES)


def without_model(result):
    return {**result.to_dict(), "model": None}


def test_a_cluster_gives_the_result_of_one_machine(client, people, score, alone):
    frame = dd.from_pandas(people, npartitions=7)
    result = cf.audit(score, frame, **ROLES)
    assert result.to_dict() == alone.to_dict()
    pd.testing.assert_frame_equal(result.people(), alone.people())
    assert cf.verify(cf.certify(result), data=frame, model=score).ok


def test_a_worker_that_is_killed_part_way_changes_nothing(client, people, score, alone, tmp_path):
    home = os.getpid()

    def fatal(rows):
        """The worker that makes the fourth call is killed, with the results that it holds."""
        if os.getpid() != home:
            (tmp_path / str(time.time_ns())).touch()
            if len(list(tmp_path.iterdir())) >= 4:
                with suppress(FileExistsError):
                    (tmp_path / "killed").mkdir()
                    os.kill(os.getpid(), signal.SIGKILL)
        return score(rows)

    before = set(client.run(os.getpid).values())
    result = cf.audit(fatal, dd.from_pandas(people, npartitions=12), **ROLES)
    client.wait_for_workers(2, timeout=120)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert without_model(result) == without_model(alone)


def test_empty_partitions_and_unknown_categories(client, staff, score):
    frame = dd.from_pandas(staff.sort_values("race", ignore_index=True), npartitions=6)
    frame = frame.map_partitions(lambda rows: rows[rows.index // 500 != 1]).astype({"race": "category"})
    assert (
        cf.audit(score, frame, **ROLES).to_dict()
        == cf.audit(score, frame.compute().astype({"sex": str}), **ROLES).to_dict()
    )


def test_rows_that_come_in_another_order_each_time_are_refused(client, staff, score):
    frame = dd.from_pandas(staff, npartitions=3)
    with pytest.raises(cf.CausalFairError, match="another order"):
        cf.audit(score, frame.map_partitions(lambda rows: rows.sample(frac=1), meta=frame._meta), **ROLES)


def test_a_model_that_cannot_travel_scores_here(client, staff, score, capsys):
    lock = threading.Lock()

    def locked(rows):
        with lock:
            return score(rows)

    result = cf.audit(locked, dd.from_pandas(staff, npartitions=3), **ROLES)
    assert "cannot be sent to the workers" in capsys.readouterr().err
    assert without_model(result) == without_model(cf.audit(score, staff, **ROLES))


@pytest.mark.parametrize("name", ["staff.parquet", "staff.csv"])
def test_the_command_takes_a_scheduler(client, staff, cli, tmp_path, name):
    cf.write_table(staff, tmp_path / name)
    command = ["audit", tmp_path / name, "--protected", "sex", "--target", "hired", "--out"]
    with distributed.get_task_stream(client) as tasks:
        assert cli(*command, tmp_path / "there", "--scheduler", client.scheduler.address)[0] == 0
    assert tasks.data
    assert cli(*command, tmp_path / "here")[0] == 0
    here, there = (cf.AuditResult.load(tmp_path / folder).to_dict() for folder in ("here", "there"))
    assert there == here
