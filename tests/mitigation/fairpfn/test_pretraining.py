import numpy as np
import pytest

from causalfair.errors import ModelError

pytestmark = pytest.mark.slow

SMALL = {"width": 8, "blocks": 1, "held_out": 1}


@pytest.fixture
def training():
    from causalfair.mitigation.fairpfn import training

    return training


def weights(folder):
    from causalfair.mitigation.fairpfn.network import load_network

    parameters = load_network(folder / "weights.safetensors").parameters()
    return np.concatenate([each.detach().numpy().ravel() for each in parameters])


def test_a_resumed_run_equals_an_unbroken_one(training, tmp_path):
    training.train(tmp_path / "whole", steps=4, **SMALL)
    training.train(tmp_path / "parts", steps=2, **SMALL)
    halfway = weights(tmp_path / "parts")
    training.train(tmp_path / "parts", steps=4, **SMALL)
    np.testing.assert_array_equal(weights(tmp_path / "parts"), weights(tmp_path / "whole"))
    assert not np.array_equal(halfway, weights(tmp_path / "whole"))
    with pytest.raises(ModelError, match="another folder"):
        training.train(tmp_path / "parts", steps=6, seed=1, **SMALL)


def test_training_lowers_the_loss_on_held_out_draws(training):
    run = training.Run(training.Size(width=8, blocks=1), seed=0, device="cpu")
    before = training.validate(run.network, 10)
    for _ in range(40):
        run.step(1000)
    assert training.validate(run.network, 10)["loss"] < before["loss"]


def test_the_shipped_weights_beat_untrained_ones_on_the_prior(training):
    from causalfair.mitigation.fairpfn.network import load_network
    from causalfair.mitigation.fairpfn.prediction import WEIGHTS

    assert WEIGHTS.stat().st_size < 10_000_000
    shipped = training.validate(load_network(WEIGHTS), 20)
    untrained = training.validate(training.Run(training.Size(), seed=0, device="cpu").network, 20)
    assert shipped["mae"] < 0.75 * untrained["mae"]
    assert shipped["error"] < 0.85 * untrained["error"]


def test_queries_get_the_same_answer_from_the_context_as_from_its_memory(training):
    import torch

    network = training.Run(training.Size(), seed=0, device="cpu").network
    batch = training.draw_batch(np.random.default_rng(0))
    rows = batch.context.group.shape[1]
    together = network(batch.channels, batch.context)[0][-1][:, rows:]
    memories = network(batch.channels[:, :rows], batch.context)[1]
    torch.testing.assert_close(
        network(batch.channels[:, rows:], memories)[0][-1], together, atol=1e-3, rtol=0
    )
