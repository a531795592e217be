"""Kinds of positions, convolutions, Elman networks and budgets of parameters."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from formsense.trainers import TrainConfig, TrainerError, evaluate, load_model, train_model
from formsense.trainers.analysis.opening import open_model
from formsense.trainers.analysis.rows import greedy
from formsense.trainers.data.batching import make_batch
from formsense.trainers.data.rows import Sentences
from formsense.trainers.learners import as_learner
from formsense.trainers.models import build_model
from formsense.trainers.sizing import Extent, count_parameters, sized
from formsense.trainers.tasks.language_model import summed_loss

TINY = {"embedding": 8, "hidden": 12, "heads": 2, "layers": 2}
VARIANTS = {
    "learned": TINY | {"positions": "learned"},
    "offset": TINY | {"positions": "offset"},
    "rotary": TINY | {"positions": "rotary"},
    "none": TINY | {"positions": "none"},
    "convolution": TINY | {"convolution": 4},
    "rnn": {"model": "medium-rnn", "embedding": 5, "hidden": 7},
}
LENGTHS = np.array([9, 1, 2, 5, 5])
SENTENCES = Sentences(
    np.random.default_rng(0).integers(3, 11, LENGTHS.sum()), np.cumsum(LENGTHS) - LENGTHS, LENGTHS
)
ROWS = [[1, *row.tolist()] for row in np.split(SENTENCES.ids, SENTENCES.starts[1:])]


def variant(name, **more):
    return build_model(TrainConfig(**VARIANTS[name] | more), 11, longest=12).eval()


def elman_by_definition(weights, ids):
    xs = [weights["embedding.weight"][token] for token in ids]
    for layer in range(2):
        own = {name: weights[f"layers.{layer}.{name}_l0"] for name in ("weight_ih", "weight_hh")}
        bias = weights[f"layers.{layer}.bias_ih_l0"] + weights[f"layers.{layer}.bias_hh_l0"]
        state = torch.zeros(7)
        for place, x in enumerate(xs):
            xs[place] = state = torch.tanh(own["weight_ih"] @ x + own["weight_hh"] @ state + bias)
    return torch.stack(xs)


def turned(vector, place):
    """Su et al.'s block-diagonal matrix of rotations, for a head of four units."""
    angles = [place / 10_000 ** (pair / 2) for pair in range(2)]
    blocks = [torch.tensor([[math.cos(a), -math.sin(a)], [math.sin(a), math.cos(a)]]) for a in angles]
    return torch.block_diag(*blocks) @ vector


def transformer_by_definition(weights, ids, name):
    def linear(prefix, x):
        return x @ weights[f"{prefix}weight"].T + weights[f"{prefix}bias"]

    def norm(prefix, x):
        return F.layer_norm(x, [8], weights[f"{prefix}.weight"], weights[f"{prefix}.bias"])

    def convolved(number, x):
        if name != "convolution":
            return x
        taps = weights[f"convolutions.{number}.weight"][:, 0]
        return x + torch.stack([sum(taps[k] * x[t - k] for k in range(min(4, t + 1))) for t in places])

    def attended(q, k, v):
        if name == "rotary":
            q, k = (torch.stack([turned(each[t], t) for t in places]) for each in (q, k))
        return torch.stack([(k[: t + 1] @ q[t] / 2).softmax(0) @ v[: t + 1] for t in places])

    places = range(len(ids))
    x = weights["embedding.weight"][ids] * math.sqrt(8)
    if name in ("learned", "offset"):
        x = x + weights["positions.weight"][: len(ids)]
    if name == "convolution":
        waves = [(math.cos if i % 2 else math.sin, 10_000 ** (i // 2 / 4)) for i in range(8)]
        x = x + torch.tensor([[wave(t / period) for wave, period in waves] for t in places])
    for layer in range(2):
        at = f"layers.{layer}."
        parts = linear(f"{at}self_attn.in_proj_", convolved(2 * layer, x)).split(4, 1)
        heads = torch.cat([attended(*parts[head::2]) for head in range(2)], 1)
        x = norm(f"{at}norm1", x + linear(f"{at}self_attn.out_proj.", heads))
        hidden = linear(f"{at}linear1.", convolved(2 * layer + 1, x)).relu()
        x = norm(f"{at}norm2", x + linear(f"{at}linear2.", hidden))
    return x


def by_definition(model, ids, name):
    weights = dict(model.named_parameters())
    x = elman_by_definition(weights, ids) if name == "rnn" else transformer_by_definition(weights, ids, name)
    return x @ weights["output.weight"].T + weights["output.bias"]


def assert_same_gradients(model, ours, plain):
    torch.testing.assert_close(ours, plain)
    weights = list(model.parameters())
    found, wanted = (torch.autograd.grad(loss, weights, retain_graph=True) for loss in (ours, plain))
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", VARIANTS)
def test_forward_pass_and_training_step_follow_the_definition(name):
    model = variant(name)
    loss = 0
    for row in ROWS:
        logits = by_definition(model, row, name)
        torch.testing.assert_close(model(torch.tensor([row])).logits[0], logits)
        loss = loss + F.cross_entropy(logits, torch.tensor([*row[1:], 2]), reduction="sum")
    for device in ("cpu", "cuda"):  # the layout alone, since both run on the CPU here
        layout = as_learner(model).layout(torch.device(device))
        assert_same_gradients(model, summed_loss(model, make_batch(SENTENCES, np.arange(5), layout)), loss)


def test_what_a_gpu_would_compile_is_one_graph_with_the_same_gradients():
    model = variant("rotary", convolution=3, layers=1)
    batch = make_batch(SENTENCES, np.arange(5), "packed")
    compiled = torch.compile(summed_loss, backend="eager", fullgraph=True, dynamic=False)
    assert_same_gradients(model, compiled(model, batch), summed_loss(model, batch))


@pytest.mark.parametrize("name", VARIANTS)
@torch.no_grad()
def test_cached_decoding_of_padded_prompts_equals_reading_each_row_whole(name):
    model = variant(name)
    prompts = torch.tensor([[1, 4, 5, 6, 7], [0, 0, 0, 1, 9], [1, 0, 8, 0, 3]])
    options = {"max_new_tokens": 5, "min_new_tokens": 5, "suppress_tokens": [0], "output_logits": True}
    for ids in (prompts, prompts[:1]):
        out = model.generate(ids, attention_mask=ids != 0, return_dict_in_generate=True, **options)
        for row, cached in zip(out.sequences, torch.stack(out.logits, 1), strict=True):
            torch.testing.assert_close(cached, model(row[row != 0][None, :-1]).logits[0, -5:])


def test_a_seed_gives_every_variant_the_default_weights_in_what_they_share():
    default = build_model(TrainConfig(**TINY), 11).state_dict()
    other = variant("offset", convolution=4).state_dict()
    assert all(torch.equal(weight, other[name]) for name, weight in default.items())
    assert TrainConfig(positions="sinusoidal") == TrainConfig()


def test_offsets_train_every_readable_position_and_do_not_give_a_rows_length_away():
    model = build_model(TrainConfig(**VARIANTS["offset"]), 11, longest=20, longest_trained=9)
    lengths = np.repeat([9, 1], 300)
    sentences = Sentences(np.full(lengths.sum(), 3), np.cumsum(lengths) - lengths, lengths)
    seen = []
    model.positions.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0]))
    torch.manual_seed(0)
    summed_loss(model, make_batch(sentences, np.arange(600), "unpadded"))
    long, short = seen[0][:3000].view(300, 10), seen[0][3000:3600].view(300, 2)
    for rows in (long, short):
        assert (rows.diff() == 1).all()
        assert set(rows[:, 0].tolist()) == set(range(1 + 20 + 16))


@pytest.fixture
def longer_test(tmp_path):
    (tmp_path / "corpus").mkdir()
    for split, text in {"train": "a b\nb a b\n" * 4, "validation": "a a\n", "test": "a b " * 10}.items():
        (tmp_path / "corpus" / f"{split}.txt").write_text(text)
    return tmp_path / "corpus"


def test_learned_positions_refuse_longer_rows_before_training_unless_told(longer_test, tmp_path):
    settings = VARIANTS["learned"] | {"max_steps": 1}
    with pytest.raises(TrainerError, match=r"training row \(3 tokens\) would never be trained.* row of 20"):
        train_model(longer_test, tmp_path / "run", TrainConfig(**settings))
    with pytest.raises(TrainerError, match="max_length = 19, and the longest row has 20"):
        train_model(longer_test, tmp_path / "run", TrainConfig(**settings, max_length=19))
    assert not (tmp_path / "run").exists()
    train_model(longer_test, tmp_path / "run", TrainConfig(**settings, max_length=20))
    (tmp_path / "longer.txt").write_text("a " * 21)
    with pytest.raises(TrainerError, match="reads up to 21"):
        evaluate(tmp_path / "run", tmp_path / "longer.txt")
    opened = open_model(tmp_path / "run", False, "cpu")
    opened.model.output.bias.data[3] = 100  # so that it never ends a row
    assert greedy(opened, [[3] * 18, [4]], np.array([9, 9])) == [[3] * 3, [3] * 9]


def test_random_offsets_resume_exactly_and_cover_a_longer_test(longer_test, tmp_path, killed):
    config = TrainConfig(**VARIANTS["offset"], convolution=4, max_steps=4, eval_every=2)
    whole = train_model(longer_test, tmp_path / "whole", config)
    killed(longer_test, tmp_path / "broken", config)
    train_model(longer_test, tmp_path / "broken", config)
    assert len({(tmp_path / run / "model.safetensors").read_bytes() for run in ("whole", "broken")}) == 1
    assert evaluate(tmp_path / "broken", longer_test)["loss"]["all"] == whole["test"]["loss"]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "small-lstm"},
        {"model": "medium-gru"},
        {"model": "medium-rnn", "layers": 3},
        {"model": "small-transformer", "positions": "rotary"},
        {"positions": "offset", "convolution": 4},
        {"model": "small-slots", "decoder_layers": 2},
    ],
)
def test_a_budget_is_met_by_the_model_that_is_built(settings):
    config = TrainConfig(**settings, parameters=64_000)
    extent = Extent(50, [{"name": "one", "words": ["a", "b"]}, {"name": "two", "words": ["c"]}], 30, 20)
    built = sum(weight.numel() for weight in build_model(config, *extent).parameters())
    chosen = sized(config, extent)
    assert built == count_parameters(config, extent, chosen.embedding, chosen.hidden)
    assert built == pytest.approx(64_000, rel=0.02)


def test_a_run_records_the_widths_that_its_budget_gave(corpus, tmp_path):
    done = train_model(corpus, tmp_path / "run", TrainConfig(model="small-gru", parameters=2000, max_steps=1))
    model = load_model(tmp_path / "run")[0]
    assert done["widths"] == {"embedding": model.embedding.embedding_dim, "hidden": model.output.in_features}
    assert done["parameters"] == sum(weight.numel() for weight in model.parameters())
    with pytest.raises(TrainerError, match="no size of medium-transformer comes within 10%"):
        train_model(corpus, tmp_path / "other", TrainConfig(parameters=100))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "small-slots", "positions": "rotary"}, "positions applies to our Transformer"),
        ({"model": "small-rnn", "convolution": 4}, "convolution applies to our Transformer"),
        ({"positions": "rotary", "embedding": 12}, "even multiple of heads"),
        ({"max_length": 50}, "max_length applies only"),
        ({"parameters": 64_000, "hidden": 128}, "either it or them"),
        ({"parameters": 64_000, "model": "gpt2"}, "only our own models"),
        ({"arguments": {"width": 3}}, "applies to a module of your own"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        TrainConfig(**settings)
