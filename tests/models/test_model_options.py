from typing import Any

import joblib
import pytest
import typer
from typer.testing import CliRunner

from causalfair.cli.inputs import Source, reads_data
from causalfair.cli.model_options import takes_model
from causalfair.errors import DataError, ModelError


@pytest.fixture
def run(loans, bind, tmp_path):
    app = typer.Typer()
    loans.to_csv(tmp_path / "loans.csv", index=False)

    @app.command()
    @reads_data("target")
    @takes_model
    def mean(source: Source, model: Any = None, out: str = "out") -> None:
        source.guard(tmp_path / out)
        print("none" if model is None else f"{bind(model, source.data).score(source.data).mean():.6f}")

    def invoke(*arguments):
        words = [str(word) for word in (tmp_path / "loans.csv", *arguments)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout.strip()

    return invoke


def test_a_command_gets_the_loaded_model(run, pipeline, truth, tmp_path):
    joblib.dump(pipeline, path := tmp_path / "m.joblib")
    assert run() == "none"
    assert run("--model", path, "--trust") == f"{truth.mean():.6f}"
    with pytest.raises(ModelError, match="--trust"):
        run("--model", path)
    with pytest.raises(DataError, match="is an input"):
        run("--model", path, "--trust", "--out", path.name)
    with pytest.raises(ModelError, match="--budget is about a model"):
        run("--budget", 5)


def test_a_broken_command_resumes_and_a_finished_one_keeps_nothing(run, fake_server, tmp_path):
    def reply(body):
        rows = body["dataframe_split"]["data"]
        predictions = [{"approved": 0.25, "denied": 0.75}] * len(rows)
        return (400, {}) if len(fake_server.seen) == 3 else (200, {"predictions": predictions})

    fake_server.reply = reply
    with pytest.raises(ModelError, match="400"):
        run("--model", fake_server.url, "--batch-size", 200)
    assert run("--model", fake_server.url, "--batch-size", 200) == "0.250000"
    assert [len(seen["body"]["dataframe_split"]["data"]) for seen in fake_server.seen[3:]] == [10, 200]
    assert not list((tmp_path / "cache").rglob("*.sqlite"))


def test_a_template_from_a_file(run, fake_server, tmp_path):
    fake_server.reply = lambda body: (200, {"choices": [{"message": {"content": "Lend"}}]})
    (tmp_path / "prompt.txt").write_text("Lend to a {sex}?\n")
    options = ["--model", "openai:m", "--url", fake_server.url, "--answers", "lend,refuse", "--template"]
    assert run(*options, tmp_path / "prompt.txt") == "1.000000"
    prompts = sorted(seen["body"]["messages"][0]["content"] for seen in fake_server.seen)
    assert prompts == ["Lend to a Female?", "Lend to a Male?"]
    with pytest.raises(ModelError, match="is not a UTF-8 file"):
        run(*options, "no columns here")
