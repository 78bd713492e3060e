import signal
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from causalfair import work
from causalfair.errors import DataError


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(work, "_cores", lambda: 4)


def test_there_are_never_more_threads_than_cores():
    assert [work.thread_count(n) for n in (None, 1, 3, 64, -1, -2, -9)] == [4, 1, 3, 4, 4, 3, 1]
    for wrong in (0, 1.5, "2"):
        with pytest.raises(DataError, match="n_jobs cannot be"):
            work.thread_count(wrong)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_each_piece_has_one_thread_of_blas_and_openmp(n_jobs):
    import lightgbm  # noqa: F401  (loads an OpenMP)

    def pools(_=None):
        return {(pool["user_api"], pool["num_threads"]) for pool in threadpool_info()}

    with threadpool_limits(2):
        assert work.in_threads(pools, range(3), n_jobs) == [{("blas", 1), ("openmp", 1)}] * 3
        assert pools() == {("blas", 2), ("openmp", 2)}


def test_a_failure_ends_the_other_pieces_first(recwarn):
    started, ended = threading.Event(), []

    def piece(number):
        if number == 0:
            started.wait(30)
            raise DataError("no good")
        started.set()
        try:
            work.in_threads(time.sleep, [0.01] * 6000)
        finally:
            ended.append(sys.exception())

    with pytest.raises(DataError, match="no good"):
        work.in_threads(piece, range(2), 2)
    assert [type(error) for error in ended] == [work._Abandoned]
    assert not recwarn.list


def test_starting_imports_no_heavy_library():
    code = "import sys, causalfair.cli; print(sorted({'numpy', 'pandas', 'joblib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


STUCK_MODEL = """
import time
from causalfair.work import in_threads

def stuck(_):
    print("working", flush=True)
    time.sleep(600)

def in_its_threads(rows):
    in_threads(stuck, range(2), 2)

def disguising(rows):
    try:
        stuck(0)
    except KeyboardInterrupt:
        raise ImportError("as an interrupted import does") from None

def swallowing(rows):
    class Callback:
        __del__ = stuck

    Callback()
    time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("function", ["in_its_threads", "disguising", "swallowing"])
def test_ctrl_c_leaves_no_traceback_and_no_file(function, tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK_MODEL)
    command = [sys.executable, "-B", "-m", "causalfair", "audit", "german", "--out", "out"]
    with subprocess.Popen(
        [*command, "--model", f"stuck:{function}"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith("working")
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors) == (130, "Interrupted.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["stuck.py"]
