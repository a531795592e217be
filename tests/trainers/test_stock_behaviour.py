"""A stock model does what its run records: in its dropout, its sizes, its padding and its saved weights."""

import json

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, GPTNeoConfig

from formsense.trainers import TrainConfig, TrainerError, evaluate, export_run, model_types, train_model
from formsense.trainers.data.rows import Sentences
from formsense.trainers.earlier_releases import build_mark
from formsense.trainers.learners import as_learner
from formsense.trainers.models import build_model, stock
from formsense.trainers.models.behaviour import check_behaviour, looks_ahead, works_in_bfloat16
from formsense.trainers.runs import folder
from formsense.trainers.tasks import masked
from formsense.trainers.training import update

IDS = torch.tensor([[1, 5, 6, 7, 8, 2]])
SMALL = {"hidden_size": 8, "num_hidden_layers": 1}
NEOX = SMALL | {"model_type": "gpt_neox", "intermediate_size": 16, "num_attention_heads": 1}
GPT2 = {"model_type": "gpt2", "n_embd": 16, "n_layer": 1, "n_head": 2}
RWKV = {"model_type": "rwkv", "hidden_size": 8, "num_hidden_layers": 3, "rescale_every": 1}
FNET = SMALL | {"model_type": "fnet", "intermediate_size": 16}
MOBILEBERT = NEOX | {"model_type": "mobilebert", "embedding_size": 4, "intra_bottleneck_size": 4}


@pytest.fixture
def configured(tmp_path):
    """Settings for a model type, or for a config.json with the given content."""

    def make(model, **settings):
        if isinstance(model, str):
            return TrainConfig(model=model, **{"layers": 1} | settings)
        (tmp_path / "mine.json").write_text(json.dumps(model))
        return TrainConfig(model=str(tmp_path / "mine.json"), **settings)

    return make


@pytest.mark.parametrize(("given", "recorded"), [({}, 0), ({"dropout": 0.1}, 0.1)])
@pytest.mark.parametrize("content", [NEOX, GPT2 | {"attn_pdrop": 0, "resid_pdrop": 0, "embd_pdrop": 0}])
def test_two_training_passes_differ_just_when_the_run_records_dropout(content, given, recorded, configured):
    config = configured(content, **given)
    model = build_model(config, 20)
    assert config.dropout == recorded
    assert torch.equal(model(IDS).logits, model(IDS).logits) == (recorded == 0)


def test_a_dropout_that_is_given_replaces_all_of_a_files_rates(configured):
    for given, rates in (({}, {0.1, 0.3}), ({"dropout": 0.3}, {0.3})):
        stored = configured(GPT2 | {"attn_pdrop": 0.3}, **given).model_dump()
        model = build_model(TrainConfig(**stored), 20)
        assert {each.p for each in model.modules() if isinstance(each, torch.nn.Dropout)} == rates


def test_a_dropout_that_would_do_nothing_is_refused(configured):
    with pytest.raises(TrainerError, match=r"would have no effect on mpt\. Set dropout = 0"):
        build_model(configured("mpt", dropout=0.2), 20)


@pytest.mark.parametrize(("given", "width"), [({}, 32), ({"hidden": 64}, 64)])
def test_the_recorded_hidden_is_the_one_that_is_built(given, width, configured):
    config = configured(GPT2, embedding=8, **given)
    assert config.hidden == build_model(config, 20).transformer.h[0].mlp.c_fc.nf == width


def test_sizes_carry_over_to_what_depends_on_them(configured):
    gemma = build_model(configured("gemma2", embedding=32, heads=2), 20)
    assert gemma.model.layers[0].self_attn.scaling == 1 / 4
    for model in ("gpt_neo", GPTNeoConfig(hidden_size=16).to_dict()):
        layers = build_model(configured(model, layers=3), 20).transformer.h
        assert [layer.attn.attention_type for layer in layers] == ["global", "local", "global"]


@pytest.mark.parametrize("name", [FNET, MOBILEBERT, "convbert", "bert"])
def test_a_sentences_loss_does_not_depend_on_its_neighbours(name, configured):
    config = configured(name)
    model = build_model(config, 20).eval()
    torch.manual_seed(0)
    for weight in model.parameters():  # as after training, when the padding's vector is no longer zeros
        weight.data += 0.3 * torch.randn_like(weight)
    lengths = np.array([2, 9, 4, 4])
    sentences = Sentences(np.arange(19) % 15 + 3, np.cumsum(lengths) - lengths, lengths)
    batch = masked.prepare(model, sentences, np.arange(4), config)
    alone = [masked.prepare(model, sentences, np.array([row]), config) for row in range(4)]
    theirs = sum(model(one.tokens[None], labels=one.targets[None]).loss for one in alone)
    torch.testing.assert_close(masked.summed_loss(model, batch), theirs, rtol=1e-5, atol=0)
    assert (batch.tokens == 0).any() == (name == "bert")


def test_rounding_is_not_taken_for_looking_ahead_and_a_faint_look_is_seen():
    model = build_model(TrainConfig(model="gpt2", layers=1), 20).eval()

    def rounding(module, inputs, output):
        return output + 1e-6 * output[:, -1:].detach().roll(1, 2)

    with model.transformer.ln_f.register_forward_hook(rounding), torch.inference_mode():
        assert not looks_ahead(model)
    with model.transformer.ln_f.register_forward_hook(lambda _, __, x: x + 1e-6 * x[:, -1:]), torch.no_grad():
        assert looks_ahead(model)


def test_the_checks_leave_weights_and_random_numbers_alone():
    config = TrainConfig(model="bert", layers=1, dropout=0.2, seed=3)
    before = torch.get_rng_state()
    model = build_model(config, 20)
    assert works_in_bfloat16(model, masked=True)
    assert torch.equal(before, torch.get_rng_state())
    assert all(weight.grad is None for weight in model.parameters())
    torch.manual_seed(3)
    torch.testing.assert_close(model.state_dict(), type(model)(model.config).state_dict(), rtol=0, atol=0)


def test_a_model_whose_weights_change_in_scoring_is_refused():
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**RWKV, vocab_size=20))
    with pytest.raises(ValueError, match="changes its weights"):
        check_behaviour(model, "rwkv", masked=False, dropout=0, positions=None)


@pytest.mark.parametrize("divided", [False, True])
def test_a_deep_rwkv_scores_as_recorded(divided, configured, corpus, tmp_path, monkeypatch):
    if divided:  # as in a stored run whose config.json has rescale_every
        sized = model_types.sized_content
        monkeypatch.setattr(model_types, "sized_content", lambda config: sized(config) | RWKV)
        monkeypatch.setattr(stock, "check_behaviour", lambda *_: None)
    done = train_model(corpus, tmp_path / "run", configured(RWKV, max_steps=8, warmup_steps=0))
    copy = AutoModelForCausalLM.from_pretrained(export_run(tmp_path / "run", tmp_path / "copy"))
    for model in (tmp_path / "run", copy):
        assert evaluate(model, corpus)["loss"]["all"] == pytest.approx(done["test"]["loss"], rel=1e-4)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_model_that_fails_in_bfloat16_is_trained_in_float32(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(update, "cpu_has_bf16", lambda: True)
    train_model(
        corpus, tmp_path, TrainConfig(model="deberta", layers=1, max_steps=1, cpu_bf16=True), device="cpu"
    )
    assert json.loads((tmp_path / "run.json").read_text())["methods"][0]["precision"] == "float32"


def test_each_use_of_a_shared_layer_is_a_site():
    model = build_model(TrainConfig(model="albert", layers=3), 20).eval()
    seen = []
    for site in as_learner(model).sites().values():
        site.register_forward_hook(lambda _, __, output: seen.append(output))
    states = model(IDS, output_hidden_states=True).hidden_states
    torch.testing.assert_close(seen, list(states[1:]))


@pytest.mark.parametrize(
    ("model", "settings", "marked"),
    [
        ("gpt2", {"dropout": 0.1}, False),
        ("bert", {}, False),
        ("gemma2", {}, True),
        ("gemma2", {"embedding": 256, "heads": 1}, False),
        ("convbert", {}, True),
        (NEOX, {"dropout": 0.1}, True),
        (NEOX, {"dropout": 0.2}, False),
        (NEOX, {"dropout": 0}, False),
        (GPT2, {"dropout": 0.1}, False),
        (GPT2, {"embedding": 8, "hidden": 64}, True),
        (GPT2, {"embedding": 8, "hidden": 32}, False),
        (RWKV, {}, True),
        (RWKV, {"layers": 1}, False),
    ],
)
def test_only_settings_that_once_gave_another_model_are_marked(model, settings, marked, configured):
    assert bool(build_mark(configured(model, **settings))) == marked


def test_a_stored_run_of_another_model_is_not_taken_for_the_new_one(
    configured, corpus, tmp_path, monkeypatch
):
    config = configured(NEOX, dropout=0.1, max_steps=1)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "build_mark", lambda _: {})
        train_model(corpus, tmp_path / "run", config)
    with pytest.raises(TrainerError, match=r"holds a different run \(an earlier release"):
        train_model(corpus, tmp_path / "run", config)
    assert train_model(corpus, tmp_path / "new", config) == train_model(corpus, tmp_path / "new", config)
