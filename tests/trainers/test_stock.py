"""Architectures from `transformers`, trained from scratch."""

import json

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer, GPT2Config, pipeline
from typer.testing import CliRunner

from formsense.trainers import (
    TrainConfig,
    TrainerError,
    evaluate,
    hidden_states,
    sample,
    score_pairs,
    surprisals,
    train_model,
)
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.rows import Sentences
from formsense.trainers.models import build_model
from formsense.trainers.runs.folder import open_run
from formsense.trainers.tasks import language_model, masked
from formsense.trainers.train import app

LENGTHS = np.array([1, 2, 3, 3, 7, 20, 90, *[5] * 30])
SENTENCES = Sentences(
    np.random.default_rng(0).integers(3, 49, LENGTHS.sum()), np.cumsum(LENGTHS) - LENGTHS, LENGTHS
)
ROWS = np.arange(len(LENGTHS))


@pytest.fixture(scope="module")
def runs(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("stock")
    for name, steps in (("gpt2", 80), ("roberta", 300)):
        train_model(corpus, out / name, TrainConfig(model=name, layers=2, batch_size=16, max_steps=steps))
    return out


# Gemma 2 caps its logits and Cohere scales them, so their heads cannot be left to our loss.
@pytest.mark.parametrize("name", ["gpt2", "llama", "gpt_neox", "opt", "gptj", "gemma2", "cohere"])
def test_loss_and_gradients_equal_those_of_transformers(name):
    config = TrainConfig(model=name, layers=2)
    model = build_model(config, 50)
    model.get_output_embeddings().weight.data *= 100
    batch = language_model.prepare(model, SENTENCES, ROWS, config)
    rows = [torch.tensor([[1, *row, 2]]) for row in np.split(SENTENCES.ids, SENTENCES.starts[1:])]
    ours = language_model.summed_loss(model, batch)
    theirs = sum(model(ids, labels=ids).loss * (ids.shape[1] - 1) for ids in rows)
    assert len(batch.shapes) > 1
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=0)
    a, b = (
        torch.cat([g.flatten() for g in torch.autograd.grad(x, list(model.parameters()))])
        for x in (ours, theirs)
    )
    assert (a - b).norm() < 2e-3 * b.norm()


def test_sizes_give_a_parameter_count_worked_by_hand():
    shape = {"embedding": 12, "hidden": 20, "layers": 3, "heads": 2, "dropout": 0.25}
    gpt2, llama = (build_model(TrainConfig(model=name, **shape), 50) for name in ("GPT2", "llama"))
    assert gpt2.num_parameters() == (50 + 512) * 12 + 3 * (4 * 13 * 12 + 13 * 20 + 21 * 12 + 48) + 24
    assert llama.num_parameters() == 2 * 50 * 12 + 3 * (4 * 144 + 3 * 240 + 24) + 12
    assert {module.p for module in gpt2.modules() if isinstance(module, torch.nn.Dropout)} == {0.25}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "mamba"}, "cannot be sized.*Give the path of a config.json"),
        ({"model": "mixtral"}, "its other sizes would give it.*config.json"),
        ({"model": "t5"}, "neither a causal nor a masked"),
        ({"model": "gpt-2"}, "not one of small-lstm.*such as gpt2"),
        ({"model": "openai-community/gpt2"}, "trained from scratch"),
        ({"model": "bloom", "hidden": 50}, "no setting for hidden"),
        ({"model": "gpt2", "attention_gain": 2}, "does not apply"),
    ],
)
def test_a_model_that_cannot_be_built_is_refused_before_anything_is_written(
    settings, message, corpus, tmp_path
):
    with pytest.raises(ValueError, match=message):
        train_model(corpus, tmp_path / "run", TrainConfig(**settings))
    assert not (tmp_path / "run").exists()


def test_a_config_file_sets_the_shape_and_the_run_outlives_it(corpus, tmp_path):
    GPT2Config(n_embd=16, n_layer=3, n_head=2, n_positions=20, attn_pdrop=0.3).save_pretrained(
        tmp_path / "Tiny"
    )
    (tmp_path / "settings.toml").write_text('model = "Tiny/config.json"\nlayers = 1\nmax_steps = 3')
    command = [
        "--corpus",
        str(corpus),
        "--out",
        str(tmp_path / "run"),
        "--config",
        str(tmp_path / "settings.toml"),
    ]
    assert CliRunner().invoke(app, command).exit_code == 0
    saved = json.loads((tmp_path / "run/config.json").read_text())
    assert [saved[key] for key in ("n_embd", "n_layer", "vocab_size", "attn_pdrop", "resid_pdrop")] == [
        16,
        1,
        8,
        0.3,
        0.1,
    ]
    assert "Tiny" not in (tmp_path / "run/run.json").read_text()

    GPT2Config(n_embd=16, n_layer=3, n_head=2, n_positions=13).save_pretrained(tmp_path / "Tiny")
    assert "needs 14 positions, and tiny.json has 13" in CliRunner().invoke(app, command).stderr
    GPT2Config(n_embd=16, n_layer=3, n_head=2, n_positions=14).save_pretrained(tmp_path / "Tiny")
    assert "holds a different run" in CliRunner().invoke(app, command).stderr
    (tmp_path / "Tiny/config.json").unlink()
    drawn = sample(tmp_path / "run", 100)
    assert max(len(text.split()) for text in drawn.sentences) == 19 and any(drawn.capped)


def test_a_config_file_serves_for_a_type_without_attention(corpus, tmp_path):
    shape = {"model_type": "mamba", "hidden_size": 8, "num_hidden_layers": 1, "state_size": 2}
    (tmp_path / "mamba.json").write_text(json.dumps(shape))
    done = train_model(corpus, tmp_path / "run", TrainConfig(model=str(tmp_path / "mamba.json"), max_steps=2))
    assert evaluate(AutoModelForCausalLM.from_pretrained(tmp_path / "run"), corpus)["loss"][
        "all"
    ] == pytest.approx(done["test"]["loss"], rel=1e-5)
    assert len(sample(tmp_path / "run", 9, max_tokens=5).sentences) == 9


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"model_type": "nothing"}', '{"model_type": "gpt2", "n_embd": "x"}']
)
def test_a_bad_config_file(text, tmp_path):
    (tmp_path / "mine.json").write_text(text)
    with pytest.raises(
        ValueError, match=r"not valid JSON|no model_type|no stock model_type|refuses this config"
    ):
        TrainConfig(model=str(tmp_path / "mine.json"))


def test_the_run_folder_is_a_stock_one_and_remembers_how_it_began(runs):
    assert not list(runs.glob("*/*.py"))
    assert (
        pipeline("text-generation", str(runs / "gpt2"))("( c ", do_sample=False)[0]["generated_text"]
        == "( c )"
    )
    assert pipeline("fill-mask", str(runs / "roberta"))("( c <mask>")[0]["token_str"] == ")"
    for name in ("gpt2", "roberta"):
        began = open_run(runs / name, untrained=True).model.get_input_embeddings().weight.detach()
        np.testing.assert_array_equal(np.load(runs / name / "embeddings.npz")["initial"], began)


def test_samples_follow_a_stock_models_own_probabilities(runs):
    sentences = ["( " * n + word + " )" * n for n in range(4) for word in ("c", "&2")]
    expected = 3000 * 2 ** -surprisals(runs / "gpt2", sentences).groupby("sentence")["surprisal"].sum()
    drawn = sample(runs / "gpt2", 3000, max_tokens=8).sentences
    observed = [drawn.count(sentence) for sentence in sentences]
    assert sum(expected) > 300
    assert chisquare([*observed, 3000 - sum(observed)], [*expected, 3000 - sum(expected)]).pvalue > 0.001


@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_a_masked_batch_hides_words_alone_and_padding_changes_no_loss(name):
    config = TrainConfig(model=name, layers=1)
    model = build_model(config, 50).eval()
    batch = masked.prepare(model, SENTENCES, ROWS, config)
    hidden = batch.targets >= 0
    assert hidden.sum() == masked.units(SENTENCES, ROWS) == 35 + 3 + 14
    assert (batch.tokens[hidden] == 49).all() and (batch.targets[hidden] >= 3).all()
    alone = [masked.prepare(model, SENTENCES, ROWS[[row]], config) for row in ROWS]
    assert all(one.tokens[[0, -1]].tolist() == [1, 2] for one in alone)
    theirs = sum(
        model(one.tokens[None], labels=one.targets[None]).loss * (one.targets >= 0).sum() for one in alone
    )
    torch.testing.assert_close(masked.summed_loss(model, batch), theirs, rtol=1e-5, atol=0)

    torch.manual_seed(0)
    batches = [masked.prepare(model.train(), SENTENCES, ROWS, config) for _ in range(100)]
    shown, wanted = (
        torch.cat([getattr(b, part)[b.targets >= 0] for b in batches]) for part in ("tokens", "targets")
    )
    assert [(shown == 49).float().mean(), (shown == wanted).float().mean()] == pytest.approx(
        [0.8, 0.1], abs=0.02
    )
    assert not torch.equal(batches[0].targets, batches[1].targets)


def test_a_masked_model_scores_pairs_by_pseudo_log_likelihood(runs, corpus):
    run = runs / "roberta"
    model, tokenizer = AutoModelForMaskedLM.from_pretrained(run), AutoTokenizer.from_pretrained(run)

    def by_hand(sentence):
        words, total = sentence.split(), 0
        for i, word in enumerate(words):
            inputs = tokenizer(" ".join([*words[:i], "<mask>", *words[i + 1 :]]), return_tensors="pt")
            total += model(**inputs).logits[0, i + 1].log_softmax(0)[tokenizer.vocab[word]].item()
        return total

    (margin,) = score_pairs(run, [{"sentence_good": "( c )", "sentence_bad": "( ( c"}]).margins
    assert margin == pytest.approx(by_hand("( c )") - by_hand("( ( c"), abs=1e-4) and margin > 0
    assert evaluate(run, corpus) == {
        k: {"all": v} for k, v in json.loads((run / "done.json").read_text())["test"].items()
    }
    left, right = hidden_states(run, ["( c )", "( c ("], [0, 0])[-1]
    assert not np.allclose(left, right)  # it reads what follows too
    with pytest.raises(TrainerError, match="is a masked model"):
        sample(run)


def test_a_corpus_may_not_use_the_mask_token(tmp_path):
    (tmp_path / "mine.txt").write_text("a <mask>\n" * 30)
    assert "<mask>" in load_corpus(tmp_path / "mine.txt").tokens
    with pytest.raises(TrainerError, match="<mask> is reserved"):
        train_model(tmp_path / "mine.txt", tmp_path / "run", TrainConfig(model="bert"))
