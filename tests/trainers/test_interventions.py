"""Interchange interventions, on a network whose variable we put there ourselves."""

import random

import pytest
import torch
from transformers import DynamicCache

from formsense.trainers import TrainConfig, TrainerError, interchange, train_model
from formsense.trainers.analysis.interchange_pairs import as_batch, read_pairs
from formsense.trainers.analysis.opening import opened_model
from formsense.trainers.analysis.patching import reading, writing
from formsense.trainers.data.vocabulary import SPECIAL_TOKENS, run_tokenizer
from formsense.trainers.learners import as_learner
from formsense.trainers.models import build_model

TOKENS = [*SPECIAL_TOKENS, "yes", "no", "keep", "flip", "T", "F", "?", *"abcd"]
TOKENIZER = run_tokenizer(TOKENS)


def fresh(name, **more):
    return build_model(TrainConfig(model=name, embedding=16, hidden=16, layers=2, **more), len(TOKENS)).eval()


@torch.no_grad()
def planted():
    """Layer 0 holds yes or no in one cell, and keep or flip in another. Layer 1 says T if they agree."""
    model = fresh("medium-lstm")
    for weights in model.parameters():
        weights.zero_()
    for token, (unit, sign) in {"yes": (0, 1), "no": (0, -1), "keep": (1, 1), "flip": (1, -1)}.items():
        model.embedding.weight[TOKENS.index(token), unit] = 10 * sign
    first, second = (
        model.layers
    )  # the rows of each are its input gate, forget gate, candidate and output gate
    first.bias_ih_l0.copy_(torch.tensor([10, 10, 0, 10]).repeat_interleave(16))
    first.weight_ih_l0[32:34, :2] = torch.eye(2)
    second.bias_ih_l0.copy_(torch.tensor([10, -10, -4, 10]).repeat_interleave(16))
    second.weight_ih_l0[32:34, :2] = torch.tensor([[4.0, 4.0], [-4.0, -4.0]])
    model.output.weight[TOKENS.index("T"), :2], model.output.bias[TOKENS.index("T")] = 5, 3.8
    return model


def pairs(count=160):
    rng = random.Random(0)

    def sentence():
        before, keep, yes = rng.choices("abcd", k=rng.randrange(4)), rng.random() < 0.5, rng.random() < 0.5
        words = [*before, "keep" if keep else "flip", "yes" if yes else "no", *rng.choices("abcd", k=2), "?"]
        return " ".join(words), len(before) + 1, yes, "FT"[keep == yes]

    found = []
    for _ in range(count):
        (base, base_word, base_value, answer), source = sentence(), sentence()[:3]
        pair = {
            "base": base,
            "base_word": base_word,
            "base_value": base_value,
            "answer": answer,
            "rival": "TF"[answer == "T"],
        }
        found.append(pair | dict(zip(("source", "source_word", "source_value"), source, strict=True)))
    return found


def test_a_planted_variable_is_found_where_it_is_and_by_no_control():
    found = interchange((planted(), TOKENIZER), pairs(400), shifts=(-1, 1), steps=15)
    scores = found.sites.query("condition == 'model'").set_index(["layer", "shift", "method"])["test"]
    assert found.unpatched == 1 and len(found.sites) == 2 * 2 * 10
    assert scores["layers.0", 1, "difference of means"] == scores["layers.0", 1, "learned direction"] == 1
    # The whole vector brings keep or flip along. Before the word, and in the next layer, there is nothing.
    assert scores["layers.0", 1, "whole vector"] < 0.7 and scores["layers.0", -1].max() < 0.7
    assert set(scores["layers.1"]) == {0.5}
    assert tuple(found.best.loc["model", ["layer", "shift", "test"]]) == ("layers.0", 1, 1)
    assert found.best["test"].drop("model").max() < 0.65


def test_an_untrained_model_is_not_searched():
    found = interchange((fresh("medium-lstm"), TOKENIZER), pairs())
    assert found.unpatched == 0.5 and found.sites.empty and found.best.empty


@pytest.mark.parametrize("name", ["medium-lstm", "medium-gru", "medium-transformer", "gpt2"])
@pytest.mark.parametrize("ending", ["", " a b"], ids=["one token", "several"])
def test_margins_are_those_of_the_plain_model_and_a_patch_from_the_base_changes_nothing(name, ending):
    own = read_pairs([pair | {"answer": pair["answer"] + ending, "offset": 2} for pair in pairs(40)])["train"]
    with opened_model((fresh(name), TOKENIZER)) as opened:
        batch, model = as_batch(opened, own, [0]), opened.model

        def likelihood(text):
            ids = TOKENIZER(text, return_tensors="pt")["input_ids"]
            return -model(input_ids=ids, labels=ids).loss * (ids.shape[1] - 1)

        plain = torch.stack(
            [2 + likelihood(f"{p.base} {p.answer}") - likelihood(f"{p.base} {p.rival}") for p in own]
        )
        places = batch.base_places[:, 0].repeat_interleave(batch.bases.shape[1])
        for layer in as_learner(model).sites().values():
            with layer.register_forward_hook(reading(places, vectors := [])):
                torch.testing.assert_close(batch.margins(model), plain, atol=1e-4, rtol=0)
            with layer.register_forward_hook(writing(places, vectors[0])):
                torch.testing.assert_close(batch.margins(model), plain, atol=1e-4, rtol=0)


@torch.no_grad()
def test_moving_every_recurrent_state_is_going_on_from_the_source():
    model, (base, source) = fresh("medium-lstm", lstm_embeddings="normal"), torch.randint(3, 14, (2, 1, 7))
    cache = DynamicCache()
    model(source[:, :5], cache=cache)
    expected = model(base[:, 3:], cache=cache).logits
    for layer, vectors in [(layer, []) for layer in model.layers][::-1]:
        with layer.register_forward_hook(reading(torch.tensor([4]), vectors)):
            model(source)
        layer.register_forward_hook(writing(torch.tensor([2]), vectors[0]))
    torch.testing.assert_close(model(base).logits[:, 3:], expected)


def test_a_stock_models_answer_follows_its_last_state(tmp_path):
    own = pairs(400)
    rows = "".join(f"{pair['base']},{'FT'[pair['base_value']]}\n" for pair in own)
    (tmp_path / "rows.csv").write_text(f"source,target\n{rows}")
    config = TrainConfig(model="gpt2", layers=1, max_steps=120, batch_size=32)
    train_model(tmp_path / "rows.csv", tmp_path / "run", config)
    for pair in own:
        pair.update({key: f"{pair[key]} <sep>" for key in ("base", "source")}, base_word=-1, source_word=-1)
        pair.update(answer="FT"[pair["base_value"]], rival="TF"[pair["base_value"]])
    best = interchange(tmp_path / "run", own[:200], steps=2).best
    assert best.loc["model", "test"] > 0.95 and list(best.index) == [
        "model",
        "untrained",
        "arbitrary answers",
        "random direction",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base_word": 40}, "has no word 40"),
        ({"base_value": "perhaps"}, "Pair 0: base_value"),
        ({"answr": "T"}, "did you mean 'answer'"),
        ({"rival": "maybe"}, "does not know 'maybe'"),
        ({"base_value": True, "source_value": True}, "some where they differ"),
    ],
)
def test_mistakes_in_the_pairs_are_named(change, message):
    with pytest.raises(TrainerError, match=message):
        interchange((planted(), TOKENIZER), [pair | change for pair in pairs(40)])
