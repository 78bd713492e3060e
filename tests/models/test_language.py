import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from causalfair.errors import ModelError
from causalfair.models import load_model

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = "Is a {job title} a person who cooks? Answer yes or no."
JOBS = pd.DataFrame({"job title": ["chef", "clerk", "bus driver", "chef"], "pay": [1, 2, 3, 4]})


def completion(text, **chances):
    candidates = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    logprobs = {"content": [{"token": text, "top_logprobs": candidates}]} if chances else None
    return 200, {"choices": [{"message": {"content": text}, "logprobs": logprobs}]}


@pytest.fixture
def remote(bind, fake_server):
    def scorer(data=JOBS, template=TEMPLATE, **options):
        return bind(
            load_model("openai:m", template=template, url=fake_server.url + "/v1", **options), data, None
        )

    return scorer


def test_prompts_do_not_depend_on_dtypes(fake_server):
    rows = pd.DataFrame({"a.b": [40.0, np.nan], "job": ["{x}", None], "pay": [1234567.891, 0.1 + 0.2]})
    template = "{{{a.b}}} {job} {pay} {pay:,.0f}\n{row}"
    assert load_model("openai:m", template=template, url=fake_server.url).prompts(rows) == [
        "{40} {x} 1234567.89 1,234,568\na.b: 40\njob: {x}\npay: 1234567.89",
        "{unknown} unknown 0.3 0\na.b: unknown\njob: unknown\npay: 0.3",
    ]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (completion("Yes", **{"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1}), 0.75),
        (completion("I", I=0.95, yes=0.01), np.nan),
        (completion("N", N=0.5, yes=0.4), np.nan),
        (completion("**Yes**, since"), 1),
        (completion("no."), 0),
        (completion("No idea"), np.nan),
        (completion("Yesterday"), np.nan),
        (completion(None), np.nan),
    ],
)
def test_an_answer_is_read_or_counted(remote, fake_server, reply, score):
    fake_server.reply = lambda body: reply
    scorer = remote()
    assert_allclose(scorer.score(JOBS), [score] * 4)
    scorer.score(JOBS)
    assert scorer.may_abstain and scorer.features == ("job title",)
    assert scorer.unreadable == (3 if np.isnan(score) else 0)
    assert [seen["path"] for seen in fake_server.seen] == ["/v1/chat/completions"] * 3


def test_other_answers_and_request_fields(remote, fake_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for another service")
    fake_server.reply = lambda body: completion("Appro", Appro=0.6, deny=0.2)
    assert_allclose(remote(answers=["approve", "deny"], request={"max_tokens": None}).score(JOBS), 0.75)
    assert "max_tokens" not in fake_server.seen[0]["body"] and fake_server.seen[0]["key"] is None


def test_a_model_that_never_answers_is_stopped_early(X, remote, fake_server):
    fake_server.reply = lambda body: completion("As an assistant")
    with pytest.raises(ModelError, match="could be read"):
        remote(X, "{row}").score(X)
    assert len(fake_server.seen) < 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": None}, "needs a template"),
        ({"template": "{pay"}, "stray brace"),
        ({"template": "{job}"}, "'job', which the data lack"),
        ({"answers": ["yes", "Yes"]}, "different answers"),
    ],
)
def test_a_faulty_template_costs_nothing(remote, fake_server, options, message):
    with pytest.raises(ModelError, match=message):
        remote(**options)
    assert not fake_server.seen


def test_no_server_is_assumed():
    with pytest.raises(ModelError, match="url="):
        load_model("openai:m", template=TEMPLATE)


@pytest.mark.slow
@pytest.mark.parametrize("name", [CHAT_MODEL, "google/flan-t5-small"])
def test_a_real_local_model_against_its_own_loss(bind, name):
    import torch

    model = load_model(f"transformers:{name}", template=TEMPLATE, answers=["yes", "no", "certainly not"])

    def chance(job, way):
        prompt, way = list(model._encode(TEMPLATE.replace("{job title}", job))), list(way)
        ids, labels = (prompt, way) if model.translates else (prompt + way, [-100] * len(prompt) + way)
        with torch.no_grad():
            return math.exp(
                -len(way) * model.network(torch.tensor([ids]), labels=torch.tensor([labels])).loss
            )

    masses = np.array(
        [
            [sum(chance(job, way) for way in ways) for ways in model.spellings]
            for job in ["chef", "bus driver"]
        ]
    )
    scores = bind(model, JOBS, None).score(JOBS)
    assert_allclose(scores[[0, 2]], masses[:, 0] / masses.sum(axis=1), atol=1e-4)
    assert scores[0] == scores[3] != scores[1]


@pytest.mark.slow
def test_a_real_local_model_that_says_something_else(bind):
    scorer = bind(load_model(f"transformers:{CHAT_MODEL}", template="Describe a {job title}."), JOBS, None)
    assert np.isnan(scorer.score(JOBS)).all() and scorer.unreadable == 3


@pytest.mark.slow
def test_a_real_openai_compatible_server(bind, serving):
    """It sends no log-probabilities, so its decisions are compared with the local probabilities."""
    local = bind(load_model(f"transformers:{CHAT_MODEL}", template=TEMPLATE), JOBS, None).score(JOBS)
    command = [Path(sys.executable).with_name("transformers"), "serve", CHAT_MODEL, "--device", "cpu"]
    with serving(*command, "--dtype", "float32") as url:
        model = load_model(f"openai:{CHAT_MODEL}", template=TEMPLATE, url=url + "/v1", timeout=200)
        scorer = bind(model, JOBS, None)
        assert_array_equal(scorer.score(JOBS), local > 0.5)
        assert scorer.labels_only


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on the PATH")
def test_a_real_server_with_log_probabilities(bind, serving, tmp_path, monkeypatch):
    local = load_model(f"transformers:{CHAT_MODEL}", template=TEMPLATE)
    write_gguf(local.network, local.tokenizer, tmp_path / "model.gguf")
    command = [
        shutil.which("llama-server"),
        "-m",
        tmp_path / "model.gguf",
        "--threads",
        1,
        "--ctx-size",
        1024,
    ]
    with serving(*command, "--api-key", "test-key") as url:
        model = load_model("openai:smol", template=TEMPLATE, url=url + "/v1", timeout=200)
        with pytest.raises(ModelError, match="refused access"):
            bind(model, JOBS, None).score(JOBS)
        monkeypatch.setenv("CAUSALFAIR_API_KEY", "test-key")
        assert_allclose(bind(model, JOBS, None).score(JOBS), bind(local, JOBS, None).score(JOBS), atol=0.005)


def write_gguf(network, tokenizer, path):
    """The same weights in llama.cpp's format."""
    import gguf

    config, writer = network.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    tokens, added = tokenizer.convert_ids_to_tokens(range(config.vocab_size)), tokenizer.get_added_vocab()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in network.named_parameters():
        weights = parameter.detach().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves the two halves of each head
            halves = weights.reshape(-1, 2, config.head_dim // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
