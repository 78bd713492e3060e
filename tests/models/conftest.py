import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from causalfair.models import as_scorer, resolve_outcome


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CAUSALFAIR_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CAUSALFAIR_API_KEY", raising=False)


@pytest.fixture
def loans():
    """The favourable outcome sorts first, so that reading "the second column" is wrong."""
    rng, n = np.random.default_rng(0), 600
    data = pd.DataFrame(
        {
            "sex": rng.choice(["Male", "Female"], n),
            "job title": rng.choice(["clerk", "chef", "nurse"], n),
            "hours-worked": rng.integers(10, 60, n),
            "pay": rng.normal(50, 10, n),
        }
    )
    odds = (data["pay"] - 50) / 5 + (data["sex"] == "Male") - 2 * (data["job title"] == "chef")
    data["loan"] = np.where(odds + rng.logistic(size=n) > 0, "approved", "denied")
    return data.set_axis(rng.permutation(n))


@pytest.fixture
def X(loans):
    return loans.drop(columns="loan")


@pytest.fixture
def fit(X):
    """Fit a Pipeline that encodes the text columns."""

    def fitted(y, last=None, features=X):
        encode = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), ["sex", "job title"]),
            (StandardScaler(), ["hours-worked", "pay"]),
        )
        return make_pipeline(encode, LogisticRegression() if last is None else last).fit(features, y)

    return fitted


@pytest.fixture
def pipeline(fit, loans):
    return fit(loans["loan"])


@pytest.fixture
def truth(pipeline, X):
    return pipeline.predict_proba(X)[:, 0]


@pytest.fixture
def bind(loans):
    def bound(model, data=loans, target="loan", favorable=None):
        return as_scorer(model, data, resolve_outcome(data, target, favorable, model))

    return bound


@pytest.fixture
def fake_server():
    """A loopback server whose `reply(body)` gives (status, content), for faults that real ones hide."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append({"path": self.path, "key": self.headers["Authorization"], "body": body})
            status, content = server.reply(body)
            self.send_response(status)
            self.send_header("Location", server.url + "/elsewhere")
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *arguments: None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def serving(tmp_path):
    """Run a real server on a free loopback port, until its /health answers; the port ends the command."""

    @contextmanager
    def serve(*command):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        url, log = f"http://127.0.0.1:{port}", tmp_path / "server.log"
        path = os.path.dirname(command[0]) + os.pathsep + os.environ["PATH"]  # noqa: PTH120
        environment = {**os.environ, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}
        with log.open("w") as output:
            process = psutil.Popen(
                [*map(str, command), "--host", "127.0.0.1", "--port", str(port)],
                stdout=output,
                stderr=subprocess.STDOUT,
                env=environment,
                cwd=tmp_path,
            )
        try:
            deadline = time.monotonic() + 240
            while not _healthy(url):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            yield url
        finally:
            if process.poll() is None:
                for member in [*process.children(recursive=True), process]:
                    member.kill()
            process.wait()

    return serve


def _healthy(url):
    try:
        return requests.get(url + "/health", timeout=5).ok
    except requests.RequestException:
        return False
