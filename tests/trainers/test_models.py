import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.stats import chisquare
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from formsense.trainers import TrainConfig, TrainerError, hidden_states, sample, train_model
from formsense.trainers.data.batching import make_batch
from formsense.trainers.data.rows import Sentences
from formsense.trainers.learners.drawing import Drawer
from formsense.trainers.learners.own import recurrent_outputs
from formsense.trainers.models import build_model
from formsense.trainers.models.portable import formsense_recurrent
from formsense.trainers.runs.folder import run_id


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("small-lstm", 190_715),
        ("medium-lstm", 545_599),
        ("small-gru", 190_715 - 32 * (4 + 32 + 2)),  # an LSTM less one gate
        ("medium-gru", 545_599 - 64 * (32 + 64 + 2) - 64 * (64 + 64 + 2)),
        ("small-rnn", 190_715 - 3 * 32 * (4 + 32 + 2)),
        ("medium-rnn", 545_599 - 3 * 64 * (32 + 64 + 2) - 3 * 64 * (64 + 64 + 2)),
        ("small-transformer", 46_759),
        ("small-transformer-released", 345_071),
        ("medium-transformer", 377_311),
    ],
)
def test_parameter_counts_and_initial_embeddings(name, count):
    model = build_model(TrainConfig(model=name, recipe="tuned"), 5023)
    assert model.num_parameters() == count
    assert model.embedding.weight.abs().max() <= 0.1
    assert model.embedding.weight.std().item() == pytest.approx(0.2 / 12**0.5, rel=0.02)


def test_a_new_process_loads_the_same_logits(corpus, tmp_path):
    names = ["medium-transformer", "medium-lstm", "medium-rnn"]
    wanted = []
    for name in names:
        config = TrainConfig(model=name, layers=2, max_steps=2)
        train_model(corpus, tmp_path / name, config)
        model = build_model(config, 8).eval()
        model.load_state_dict(load_file(tmp_path / name / "model.safetensors"))
        wanted.append(model(torch.tensor([[1, 3, 5]])).logits)
    script = (
        "import sys, formsense.trainers\n"
        "assert 'torch' not in sys.modules\n"
        "from transformers import AutoModelForCausalLM as M, AutoTokenizer as T\n"
        "for run in sys.argv[1:]:\n"
        "    inputs = T.from_pretrained(run)('( &2', return_tensors='pt')\n"
        "    print(M.from_pretrained(run)(**inputs).logits.tolist())"
    )
    command = [sys.executable, "-c", script, *(tmp_path / name for name in names)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    torch.testing.assert_close([torch.tensor(json.loads(line)) for line in printed.splitlines()], wanted)


def test_the_tokenizer_splits_at_spaces_only_and_refuses_unknown_words(run):
    tokenizer = AutoTokenizer.from_pretrained(run)
    assert tokenizer("( &2  will-eat").input_ids == [1, 3, 5, 6]
    assert tokenizer.decode([1, 3, 5, 4, 2], skip_special_tokens=True) == "( &2 )"
    with pytest.raises(Exception, match="UNK"):
        tokenizer("zebra")


@pytest.mark.parametrize("options", [{}, {"use_cache": True}])
def test_generate_on_a_padded_batch_equals_greedy_decoding_of_each_prompt(run, options):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run)
    prompts = ["( ( ( c", "( &2", "c"]
    inputs = tokenizer(prompts, padding=True, return_tensors="pt")
    for prompt, generated in zip(prompts, model.generate(**inputs, max_new_tokens=8, **options), strict=True):
        ids = tokenizer(prompt).input_ids
        for _ in range(8):
            if ids[-1] != 2:
                ids.append(model(torch.tensor([ids])).logits[0, -1].argmax().item())
        assert [i for i in generated.tolist() if i] == ids


def test_padding_on_either_side_does_not_count_in_the_loss(run):
    model = AutoModelForCausalLM.from_pretrained(run)
    plain, left, right = (
        torch.tensor([[0] * a + [1, 3, 5, 4, 2] + [0] * b]) for a, b in ((0, 0), (3, 0), (0, 2))
    )
    for padded in (left, right):
        torch.testing.assert_close(model(padded, labels=padded).loss, model(plain, labels=plain).loss)


def test_samples_follow_the_models_own_probabilities(run):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run)
    drawn = sample(run, 4000, seed=1)
    counts = Counter(drawn.sentences)
    sentences = ["( " * n + word + " )" * n for n in range(4) for word in ("c", "&2")]
    expected = []
    for sentence in sentences:
        ids = torch.tensor([[*tokenizer(sentence).input_ids, 2]])
        expected.append(4000 * torch.exp(-model(ids, labels=ids).loss * (ids.shape[1] - 1)).item())
    observed = [counts[sentence] for sentence in sentences]
    assert sum(expected) > 400
    assert chisquare([*observed, 4000 - sum(observed)], [*expected, 4000 - sum(expected)]).pvalue > 0.001
    assert drawn == sample(run, 4000, seed=1) != sample(run, 4000, seed=2)


def test_two_stage_draw_is_the_softmax():
    torch.manual_seed(0)
    output, x = torch.nn.Linear(4, 70), torch.randn(1, 4)
    with torch.no_grad():
        tokens = Drawer(output, torch.Generator().manual_seed(0))(x.repeat(50_000, 1))
        shares = output(x)[0].double().softmax(0).numpy()
    assert chisquare(np.bincount(tokens, minlength=70), shares * 50_000).pvalue > 0.001


def test_a_sample_is_capped_only_if_it_goes_on_past_the_cap(run):
    short, full = sample(run, 300, max_tokens=3), sample(run, 300)
    assert short.capped == [len(sentence.split()) > 3 for sentence in full.sentences]
    assert short.sentences == [" ".join(sentence.split()[:3]) for sentence in full.sentences]
    assert 0 < sum(short.capped) < 300


def test_hidden_states_are_those_of_the_chosen_token(run):
    model, sentences = AutoModelForCausalLM.from_pretrained(run), ["( ( c ) )", "&2", "( c )"]
    states = hidden_states(run, sentences, [3, 0, 1])
    alone = model(torch.tensor([[1, 3, 3, 7, 4]]), output_hidden_states=True).hidden_states
    assert len(states) == 3
    for ours, theirs in zip(states, alone, strict=True):
        np.testing.assert_allclose(ours[0], theirs[0, -1].detach(), atol=1e-5)
    np.testing.assert_allclose(hidden_states(run, sentences)[2][1], states[2][1], atol=1e-5)
    assert not np.allclose(hidden_states(run, sentences, [3, 0, 1], untrained=True)[2], states[2], atol=0.01)
    with pytest.raises(TrainerError, match="'zebra'"):
        hidden_states(run, ["( zebra )"])
    with pytest.raises(TrainerError, match="places"):
        hidden_states(run, ["c"], [1])


def test_slots_model_loads_and_its_cached_decoding_agrees_with_recomputing(slot_run):
    model, tokenizer = AutoModel.from_pretrained(slot_run), AutoTokenizer.from_pretrained(slot_run)
    inputs = tokenizer(["same b z", "other a x please"], padding=True, return_tensors="pt")
    assert model.produce(**inputs)[0] == "yes b z"

    settings = TrainConfig(model="small-slots", decoder_layers=3)
    untrained, source = build_model(settings, 12, model.config.slots).eval(), torch.randint(3, 12, (200, 4))
    source[::2, -1] = 0
    chosen = untrained.greedy(untrained.encode(source, source > 0))
    logits = untrained(source, target=chosen).logits
    assert torch.equal(logits.view(200, 3, 3).argmax(2) + torch.tensor([0, 3, 6]), chosen)


@pytest.mark.parametrize("name", ["medium-transformer", "small-slots"])
def test_attention_gain_scales_the_first_stacks_queries_and_keys_alone(name):
    slots = [{"name": "answer", "words": ["yes", "no"]}]
    configs = [TrainConfig(model=name, layers=1, attention_gain=gain) for gain in (1, 4)]
    plain, sharp = (build_model(config, 9, slots).state_dict() for config in configs)
    (key,) = (key for key in plain if not torch.equal(plain[key], sharp[key]))
    assert key in ("layers.0.self_attn.in_proj_weight", "encoder.0.self_attn.in_proj_weight")
    assert [part.unique().item() for part in (sharp[key] / plain[key]).chunk(3)] == [4, 4, 1]
    with pytest.raises(ValueError, match="attention_gain does not apply"):
        TrainConfig(model="medium-lstm", attention_gain=4)


@pytest.mark.parametrize("layers", [1, 2])
def test_the_authors_lstm_has_large_embeddings_and_dropout_only_between_layers(layers, monkeypatch):
    theirs = {"lstm_embeddings": "normal", "lstm_dropout": "between-layers"}
    model = build_model(TrainConfig(model="medium-lstm", layers=layers, dropout=0.2, **theirs), 1000).train()
    assert model.embedding.weight.std().item() == pytest.approx(1, abs=0.02)
    rates = []
    monkeypatch.setattr(formsense_recurrent, "dropout", lambda x, rate: rates.append(rate) or x)
    model(torch.tensor([[1, 5, 6]]))
    batch = make_batch(Sentences(np.array([5, 6]), np.array([0]), np.array([2])), np.arange(1), "tiers")
    recurrent_outputs(model, batch)
    assert rates == 2 * [0, *[0.2] * (layers - 1), 0]


def test_the_lstm_settings_rename_no_other_run():
    theirs = {"lstm_embeddings": "normal", "lstm_dropout": "between-layers"}
    assert TrainConfig(model="medium-transformer", **theirs) == TrainConfig(model="medium-transformer")
    assert run_id(TrainConfig(model="small-lstm", **theirs), "") != run_id(
        TrainConfig(model="small-lstm"), ""
    )
